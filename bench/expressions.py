#!/usr/bin/env python3
"""Count the lines that match sets of expressions beside Hyperscan, and globs beside their literal
parts. commands.py times single expressions.

Rates are in GB/s: on one core by CPU time, the best of interleaved runs, and on the GPU the median.
A row whose answers differ is refused; the status is then 1.
"""

import argparse
import math
import os
import random
import statistics
import subprocess
import sys
from pathlib import Path

from run import REFERENCE_WORKLOADS, Cell, print_table

GENERATOR = REFERENCE_WORKLOADS.with_name("regex_workloads.py")
# With many anchors or wide gaps, one call for the haystack takes Hyperscan minutes.
ONLY_BY_LINE = {"uap", "crs", "et-open"}
GLOBS = 60_000

Rows = dict[str, list[float]]


def measure(args: argparse.Namespace, measures: str, *arguments: str | Path) -> Rows | None:
    """Each measure's seconds, median rate, best rate and best rate by CPU time."""
    command = [args.gillnet.with_name("bench_matching"), "-t", "1", "-r", str(args.runs)]
    command += ["-s", "1024", "-c", "hyperscan", "-m", measures, *arguments]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        return None
    rows = (line.split()[1:6] for line in done.stdout.splitlines()[1:])
    return {name: [*map(float, figures)] for name, *figures in rows}


def by_cpu_time(rows: Rows, *names: str) -> float:
    return max((rows[name][3] for name in names if name in rows), default=math.nan)


def on_one_core(rows: Rows) -> float:
    return by_cpu_time(rows, "avx512", "avx2", "neon", "portable")


def compare_set(args: argparse.Namespace, name: str, *files: str) -> list[Cell]:
    measures = "compile,core,hyperscan,device" + ",multiline" * (name not in ONLY_BY_LINE)
    if not (rows := measure(args, measures, "--regex", *files)):
        return [name, "REFUSED"]
    ours, peer = on_one_core(rows), by_cpu_time(rows, "hyperscan", "hs-multiline")
    missing = [math.nan] * 2
    compiles = [rows.get(row, missing)[0] for row in ("compile", "hs-compile")]
    on_gpu = rows.get("gpu-device", missing)[1]
    return [name, ours, peer, ours / peer, by_cpu_time(rows, "avx2"), on_gpu, *compiles]


def compare_globs(args: argparse.Namespace) -> list[Cell]:
    """Keywords as threat lists have them: names with wildcards round and between their parts."""
    rng = random.Random(1)
    names = Path("domains-100k.list").read_text().split()
    shapes = ["*{}*", "*{}/*.{}*", "*{} *--{}*", "{}?{}"]
    parts = [(name, rng.choice(names).split(".")[0]) for name in rng.sample(names, GLOBS)]
    globs = [(rng.choice(shapes), pair) for pair in parts]
    Path("globs.list").write_text("".join(shape.format(*pair) + "\n" for shape, pair in globs))
    literals = (part for shape, pair in globs for part in pair[: shape.count("{}")])
    Path("glob-parts.list").write_text("".join(f"{part}\n" for part in literals))
    ours = measure(args, "compile,core", "--glob", "globs.list", "logs.txt")
    plain = measure(args, "core", "--lines", "glob-parts.list", "logs.txt")
    if not ours or not plain:
        return [f"{GLOBS:,}", "REFUSED"]
    rate, ceiling = on_one_core(ours), on_one_core(plain)
    return [f"{GLOBS:,}", ours["compile"][0], rate, ceiling, rate / ceiling]


def main() -> int:
    build = Path(__file__).resolve().parent.parent / "build"
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", default=["sets", "globs"], help="sets, globs or both")
    add("--gillnet", type=Path, default=os.environ.get("GILLNET", build / "bin/gillnet"))
    workloads = os.environ.get("GILLNET_WORKLOADS", build / "workloads-1")
    add("--workloads", type=Path, default=workloads, help="the folder that run.py has filled")
    add("--runs", type=int, default=3)
    args = parser.parse_args()
    args.gillnet = args.gillnet.resolve()
    os.chdir(args.workloads)
    manifest = Path("regex-workloads.tsv")
    sets: list[list[Cell]] = []
    if "sets" in args.parts and not GENERATOR.exists():
        print(f"The sets are left out: {GENERATOR} is missing.")
    elif "sets" in args.parts:
        if not manifest.exists():
            subprocess.run([sys.executable, GENERATOR, "."], check=True)
        sets = [compare_set(args, *line.split("\t")) for line in manifest.read_text().splitlines()]
        times = [float(row[3]) for row in sets if len(row) > 3]
        sets.append(["geometric mean", "", "", statistics.geometric_mean(times or [math.nan])])
    headings = ["set", "one core", "Hyperscan", "times", "AVX2", "on the GPU", "compile, s"]
    print_table("Sets of expressions", [*headings, "Hyperscan's, s"], sets)
    globs = [compare_globs(args)] if "globs" in args.parts else []
    print_table("Globs", ["globs", "compile, s", "one core", "their literal parts", "times"], globs)
    return int(any("REFUSED" in row for row in [*sets, *globs]))


if __name__ == "__main__":
    sys.exit(main())
