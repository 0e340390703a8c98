#!/usr/bin/env python3
"""Measure `gillnet solve --x-only` on each engine, beside numpy.loadtxt and numpy.linalg.solve.

Each is a whole process reading a cached file; times are medians. Every x is checked here, and
the status is 1 unless each scaled residual is under 1.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path
from typing import Any

numpy = import_module("numpy")

PEER = """
import sys, numpy
m = numpy.loadtxt(sys.argv[1])
numpy.savetxt(sys.stdout, numpy.linalg.solve(m[:, :-1], m[:, -1]))
"""


def write_system(path: Path, order: int, seed: int) -> Any:
    """Normal numbers in numpy.savetxt's digits, from a pool: formatting each takes minutes."""
    random = numpy.random.default_rng([seed, order])
    pool = random.standard_normal(1 << 16)
    texts = numpy.array([f"{value: .18e} " for value in pool], dtype="S26")
    picks = random.integers(len(pool), size=(order, order + 1), dtype="uint16")
    with path.open("wb") as file:
        for row in picks:
            file.write(texts.take(row).data.cast("B")[:-1])
            file.write(b"\n")
    return pool[picks]


def measure(command: list[str], system: Any, runs: int) -> tuple[float, float]:
    """Seconds, and |Ax - b| / (|A| |x| N epsilon) in the infinity norm."""
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        done = subprocess.run(command, capture_output=True, text=True)
        seconds.append(time.perf_counter() - start)
        if done.returncode:
            raise SystemExit(done.stderr)
    a, b, x = system[:, :-1], system[:, -1], numpy.array(done.stdout.split(), dtype=float)
    scale = max(abs(row).sum() for row in a) * abs(x).max() * len(x) * sys.float_info.epsilon
    return statistics.median(seconds), abs(a @ x - b).max() / scale


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("orders", nargs="*", type=int, default=[10, 1000, 4000], metavar="N")
    parser.add_argument("--peer-up-to", type=int, default=4000, metavar="N")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    gillnet = os.environ.get("GILLNET", str(Path(__file__).parent.parent / "build/bin/gillnet"))
    solve = [gillnet, "solve", "--x-only", "--engine"]
    commands = {"cpu": [*solve, "cpu"]}
    if subprocess.run([*solve, "gpu"], input=b"2 1", capture_output=True).returncode == 0:
        commands["gpu"] = [*solve, "gpu"]

    print(f"{len(os.sched_getaffinity(0))} cores, NumPy {numpy.__version__}\n")
    print("| N | solver | seconds | scaled residual |\n|--:|---|--:|--:|")
    failed = False
    for order in args.orders:
        peer = {"NumPy": [sys.executable, "-c", PEER]} if order <= args.peer_up_to else {}
        with tempfile.NamedTemporaryFile() as file:
            system = write_system(Path(file.name), order, args.seed)
            for name, command in (commands | peer).items():
                seconds, residual = measure([*command, file.name], system, args.runs)
                print(f"| {order} | {name} | {seconds:.3f} | {residual:.1e} |", flush=True)
                failed |= not residual < 1
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
