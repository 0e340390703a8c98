"""What python.py and python_gpu.py share: their workloads, and timing with the answers compared."""

import argparse
import os
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from workloads import Workload, read_manifest

# What is timed, and what turns its result into an answer that all contestants must share.
Contestant = tuple[Callable[[], Any], Callable[[Any], object]]


def contest(
    title: str,
    unit: float,
    runs: int,
    contestants: dict[str, Contestant],
    clock: Callable[[], float] = time.process_time,
) -> None:
    """Prints each one's least time, in `unit` seconds, and as a multiple of the first's."""
    print(f"\n{title}")
    first: tuple[float, object] | None = None
    for name, (work, to_answer) in contestants.items():
        times = []
        for _ in range(runs):
            result = None  # frees the last one outside the timed part
            start = clock()
            result = work()
            times.append(clock() - start)
        seconds, answer = min(times), to_answer(result)
        first = first or (seconds, answer)
        print(f"  {name:46}{seconds / unit:10.3f}{seconds / first[0]:8.1f}x", flush=True)
        if answer != first[1]:
            sys.exit(f"{name} gives another answer")


def lines_of(path: Path) -> list[str]:
    return path.read_text("utf-8").splitlines()


def add_workloads_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "workloads",
        nargs="?",
        type=Path,
        default=os.environ.get("GILLNET_WORKLOADS"),
        help="a folder written by workloads.py (default: $GILLNET_WORKLOADS)",
    )


def find_workloads(
    parser: argparse.ArgumentParser, folder: Path | None, names: Iterable[str]
) -> dict[str, Workload]:
    if not folder:
        parser.error("name the folder of workloads")
    workloads = {workload.name: workload for workload in read_manifest(folder)}
    for name in names:
        if name not in workloads:
            parser.error(f"{folder} has no workload {name}")
    return workloads
