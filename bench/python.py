#!/usr/bin/env python3
"""Measure the Python package beside Polars, ahocorasick_rs and pyahocorasick, on one core.

It needs `pip install . -r python/requirements-bench.txt`, and exits 1 if any answers differ.
Times are the process's CPU seconds, the least of several runs.
"""

import argparse
import ctypes
import os
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.metadata import version
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from python_contest import add_workloads_argument, contest, find_workloads, lines_of
from workloads import Workload

# Before Polars counts the cores.
os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
PACKAGES = ["gillnet", "polars", "ahocorasick_rs", "pyahocorasick"]
gillnet = import_module("gillnet")
polars = import_module("polars")
ahocorasick_rs = import_module("ahocorasick_rs")
ahocorasick = import_module("ahocorasick")


def build_automaton(patterns: list[str]) -> Any:
    automaton = ahocorasick.Automaton(ahocorasick.STORE_INTS)
    for number, pattern in enumerate(patterns):
        automaton.add_word(pattern, number)
    automaton.make_automaton()
    return automaton


def flag_with_polars(patterns: Any, column: Any) -> Any:
    flags = polars.col("text").str.contains_any(polars.lit(patterns).implode())
    return column.to_frame("text").select(flags).to_series()


def flag_with_rs(automaton: Any, rows: list[str]) -> list[bool]:
    return list(map(bool, map(automaton.find_matches_as_indexes, rows)))


def flag_with_pyahocorasick(automaton: Any, rows: list[str]) -> list[bool]:
    return [next(matches, None) is not None for matches in map(automaton.iter, rows)]


def resident_bytes() -> int:
    ctypes.CDLL(None).malloc_trim(0)  # so that what was freed does not count
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def weigh(name: str, build: Callable[[], Any]) -> Any:
    before = resident_bytes()
    built = build()
    print(f"  {name:46}{(resident_bytes() - before) / 1e6:10.1f}")
    return built


def search(workload: Workload, row_count: int, runs: int) -> None:
    patterns = lines_of(workload.patterns)
    rows = list(islice(cycle(lines_of(workload.haystack)), row_count))
    column, pattern_column = polars.Series(rows), polars.Series(patterns)
    build = partial(gillnet.Matcher, patterns, engine="cpu", threads=1)
    print(f"\nresident memory that a matcher adds: {workload.name} (MB)")
    matcher = weigh("gillnet", build)
    rs = weigh("ahocorasick_rs", partial(ahocorasick_rs.AhoCorasick, patterns))
    py = weigh("pyahocorasick", partial(build_automaton, patterns))

    size = f"{len(rows):,} rows, {sum(map(len, rows)) / 1e6:.0f} MB"
    contest(
        f"contains: {workload.name}, {size} (seconds)",
        1,
        runs,
        {
            "gillnet, list": (lambda: matcher.contains(rows), list),
            "ahocorasick_rs, list": (lambda: flag_with_rs(rs, rows), list),
            "pyahocorasick, list": (lambda: flag_with_pyahocorasick(py, rows), list),
        },
    )
    contest(
        "the same as a Polars column, with compiling, which Polars does in each call (seconds)",
        1,
        runs,
        {
            "gillnet": (lambda: build().contains(column), list),
            "Polars contains_any": (lambda: flag_with_polars(pattern_column, column), list),
        },
    )

    texts = [(row * 100)[:100] for row in rows[:20_000]]
    hits = [(pattern + " " + text)[:100] for pattern, text in zip(cycle(patterns), texts)]
    for title, some in [("rows cut to 100 characters", texts), ("each with a match", hits)]:
        contest(
            f"one call for all the matches: {title} (microseconds)",
            1e-6 * len(some),
            runs * 2,
            {
                "gillnet find": (
                    partial(call_each, matcher.find, some),
                    lambda found: [[(m.pattern_id, m.start, m.end) for m in f] for f in found],
                ),
                "ahocorasick_rs find_matches_as_indexes": (
                    partial(call_each_overlapping, rs.find_matches_as_indexes, some),
                    lambda found: [sorted(f, key=lambda m: (m[1], m[0])) for f in found],
                ),
            },
        )


def call_each(find: Callable[[str], object], texts: list[str]) -> list[object]:
    return [find(text) for text in texts]


def call_each_overlapping(find: Callable[[str, bool], object], texts: list[str]) -> list[object]:
    return [find(text, True) for text in texts]


def compile_all(workload: Workload, runs: int) -> None:
    patterns = lines_of(workload.patterns)
    rows = lines_of(workload.haystack)[:2000] + patterns[::1000]
    column, pattern_column = polars.Series(rows), polars.Series(patterns)
    contest(
        f"build: {workload.name}, {len(patterns):,} patterns (seconds)",
        1,
        runs,
        {
            "gillnet": (
                lambda: gillnet.Matcher(patterns, engine="cpu", threads=1),
                lambda matcher: list(matcher.contains(rows)),
            ),
            f"Polars contains_any, on {len(rows):,} rows": (
                lambda: flag_with_polars(pattern_column, column),
                list,
            ),
            "ahocorasick_rs": (
                lambda: ahocorasick_rs.AhoCorasick(patterns),
                partial(flag_with_rs, rows=rows),
            ),
            "pyahocorasick": (
                lambda: build_automaton(patterns),
                partial(flag_with_pyahocorasick, rows=rows),
            ),
        },
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_workloads_argument(parser)
    parser.add_argument("--search", default="domains-100k", help="a workload, or '' for none")
    parser.add_argument("--build", default="ioc-1m", help="a workload, or '' for none")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=3, help="of a search; a build runs once")
    args = parser.parse_args()
    workloads = find_workloads(parser, args.workloads, filter(None, (args.search, args.build)))

    print(", ".join(f"{name} {version(name)}" for name in PACKAGES))
    if args.search:
        search(workloads[args.search], args.rows, args.runs)
    if args.build:
        compile_all(workloads[args.build], 1)


if __name__ == "__main__":
    main()
