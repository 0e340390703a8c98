#!/usr/bin/env python3
"""Measure the Python package on a GPU beside all the CPU's cores.

It needs gillnet built with nvcc, PyTorch, CuPy and PyArrow, and exits 1 if any answers differ.
Times are by the clock, the least of several runs.
"""

import argparse
import os
import time
from functools import partial
from importlib import import_module
from typing import Any

from python_contest import add_workloads_argument, contest, find_workloads, lines_of
from workloads import Workload

gillnet, cupy, numpy, pyarrow, torch = map(
    import_module, ["gillnet", "cupy", "numpy", "pyarrow", "torch"]
)
race = partial(contest, clock=time.perf_counter)
RECORD_SIZE = 128


def as_is(result: object) -> object:
    return result


def as_bytes(column: Any) -> bytes:
    return bytes(memoryview(column))


def search_arrays(workload: Workload, matcher: Any, size: int, runs: int) -> None:
    host = numpy.resize(numpy.fromfile(workload.haystack, numpy.uint8), size)
    tensor = torch.from_numpy(host).cuda()
    places = {
        "PyTorch tensor on the GPU": (matcher, tensor),
        "CuPy array on the GPU": (matcher, cupy.from_dlpack(tensor)),
        **{f"NumPy array, {e}": (matcher.with_engine(e), host) for e in ("gpu", "auto", "cpu")},
    }
    for method, options, to_answer in [
        ("count", {}, as_is),
        ("find", {}, as_is),
        ("contains", {"record_size": RECORD_SIZE}, as_bytes),
    ]:
        contestants: dict[str, Any] = {
            name: (partial(getattr(searcher, method), data, **options), to_answer)
            for name, (searcher, data) in places.items()
        }
        title = f"{method}: {workload.name}, {size / 1e9:.2f} GB (milliseconds)"
        race(title, 1e-3, runs, contestants)

    contestants = {
        name: (partial(searcher.count, data[:4096]), as_is)
        for name, (searcher, data) in places.items()
    }
    race("count: 4 KiB (microseconds)", 1e-6, runs * 20, contestants)


def search_column(workload: Workload, matcher: Any, size: int, runs: int) -> None:
    chunk = pyarrow.array(lines_of(workload.haystack), pyarrow.large_string())
    column = pyarrow.concat_arrays([chunk] * max(1, size // chunk.nbytes))
    race(
        f"contains: an Arrow column of {len(column):,} rows (milliseconds)",
        1e-3,
        runs,
        {
            engine: (partial(matcher.with_engine(engine).contains, column), as_bytes)
            for engine in ("gpu", "auto", "cpu")
        },
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_workloads_argument(parser)
    parser.add_argument("--search", default="domains-100k", help="a workload")
    parser.add_argument("--size", type=int, default=1024, help="of the data, in MiB (1024)")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    workload = find_workloads(parser, args.workloads, [args.search])[args.search]

    print(f"{torch.cuda.get_device_name()}, {len(os.sched_getaffinity(0))} cores")
    matcher = gillnet.Matcher.from_file(workload.patterns)
    search_arrays(workload, matcher, args.size << 20, args.runs)
    search_column(workload, matcher, args.size << 20, args.runs)


if __name__ == "__main__":
    main()
