"""Writes a C++ file that includes a CUDA file and registers its kernels with the stand-in.

Usage: list_kernels.py SOURCE.cu PREPROCESSED OUTPUT.cpp
"""

import re
import sys
from pathlib import Path

KERNEL = re.compile(
    r'extern\s+"C"\s+__global__\s+(?:void\s+)?'
    r"(?:__launch_bounds__\s*\((?P<bounds>[^{};]*?)\)\s*)?(?:void\s+)?"
    r"(?P<name>\w+)\s*\([^{};]*\)\s*\{"
)


def main(source: str, preprocessed: str, output: str) -> None:
    lines = ['#include "cuda_shim.hpp"', f'#include "{source}"']
    for kernel in KERNEL.finditer(Path(preprocessed).read_text(encoding="utf-8")):
        name = kernel["name"]
        bounds = kernel["bounds"] or "fake::MAX_BLOCK_THREADS"
        lines.append(
            f"[[maybe_unused]] static const bool has_{name} = "
            f'fake::add_kernel<{name}>({name}, "{name}", {bounds});'
        )
    Path(output).write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
