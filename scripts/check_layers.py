#!/usr/bin/env python3
"""Fail if an #include goes against the layers in docs/design.md, or if folders form a cycle."""

import graphlib
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

# What each part may use, besides its own folders, the public headers and SHARED.
LAYERS = {
    "lib/base": [],
    "lib/unicode": [],
    "lib/indicator": [],
    "lib/list": [],
    "lib/match": [],
    "lib/driver": [],
    "lib/regex": ["lib/match"],
    "lib/dictionary": ["lib/match", "lib/regex"],
    "lib/engine": ["lib/dictionary", "lib/match", "lib/regex"],
    "lib/engine/cpu": ["lib/engine", "lib/dictionary", "lib/match", "lib/regex"],
    "lib/engine/cuda": ["lib/engine", "lib/dictionary", "lib/match", "lib/regex", "lib/driver"],
    "lib/scan": ["lib/engine", "lib/dictionary", "lib/match", "lib/regex"],
    "io": ["io/gpu"],
    "io/gpu": ["io", "lib/driver"],
    "app": ["io"],
    "cli": ["app", "io", "io/gpu"],
    "ids": ["app", "io"],
    "solve": ["app", "io"],
    "python": ["io"],
}
SHARED = ["lib/base", "lib/unicode", "lib/indicator"]


def part_of(path: str) -> str:
    """The longest name in LAYERS that holds the path; empty for tests, benchmarks and examples."""
    return max((part for part in LAYERS if path.startswith(f"{part}/")), key=len, default="")


def main() -> int:
    listing = ["git", "ls-files", "*.[ch]", "*.cu", "*.cuh", "*.cpp"]
    files = subprocess.run(listing, check=True, capture_output=True, text=True).stdout.split()
    faults = []
    uses: dict[str, set[str]] = defaultdict(set)
    for file in files:
        part = part_of(file)
        if not part and not file.startswith(("tests/", "bench/", "examples/", "include/")):
            faults.append(f"{file}: its folder is in no layer")
        for header in re.findall(r'^#include "(.+/.+)"', Path(file).read_text(), re.M):
            if part and part_of(header) not in [part, *SHARED, *LAYERS[part]]:
                faults.append(f"{file}: {part} may not use {header}")
            if part and Path(header).parent != Path(file).parent:
                uses[str(Path(file).parent)].add(str(Path(header).parent))
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as cycle:
        faults.append("these folders form a cycle: " + " uses ".join(reversed(cycle.args[1])))
    print(*faults, sep="\n", end="\n" * bool(faults))
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
