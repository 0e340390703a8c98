#!/usr/bin/env python3
"""Time `grep -v --field --output-dir` on shards of .jsonl.zst, beside `zstd -d` piped to `zstd`.

Rates are in GB/s of plain text, on the CPU: the medians of interleaved runs, start-up included. The
peer has a pipe for each core, and only copies. A row is refused, and the status is 1, if the shards
that are written differ from those that Python's json and re keep.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import chain
from pathlib import Path

from commands import childrens_cpu_seconds
from run import Cell, print_table
from workloads import Workload, read_manifest

OURS = (
    "$G grep --decompress --engine cpu --threads $T -v -i -w -f list --field text "
    "--output-dir kept shards/*"
)
PEER = """ls shards | xargs -P $T -I{} sh -c 'zstd -dcq shards/{} | zstd -qfo copied/{}'"""
DOCUMENT_CHARACTERS = 2000
PIECE_CHARACTERS = 16 << 20  # far beyond zstd's window, so repeating it does not help the packer


def make_piece(workload: Workload) -> tuple[bytes, bytes]:
    """JSON Lines of documents, and those of its lines that have none of the words."""
    prose = workload.haystack.read_text(errors="ignore")[:PIECE_CHARACTERS]
    entries = workload.patterns.read_text().splitlines()
    words = {word.lower() for word in entries if word.isalpha() and word.isascii()}
    starts = range(0, len(prose), DOCUMENT_CHARACTERS)
    texts = [prose[at : at + DOCUMENT_CHARACTERS] for at in starts]
    found = [words.intersection(re.findall(r"\w+", text.lower())) for text in texts]
    # Packing is most of the work, so the hard case is that nearly everything is kept.
    words -= {word for word, count in Counter(chain(*found)).items() if count > len(texts) / 500}
    Path("list").write_text("".join(f"{word}\n" for word in sorted(words)))
    records = ({"id": number, "text": text} for number, text in enumerate(texts))
    lines = [json.dumps(record, ensure_ascii=False) + "\n" for record in records]
    kept = [line for line, its in zip(lines, found, strict=True) if words.isdisjoint(its)]
    return "".join(lines).encode(), "".join(kept).encode()


def timed(command: str, threads: int, args: argparse.Namespace) -> tuple[float, float]:
    """Seconds, and the peak in megabytes."""
    subprocess.run("rm -rf kept copied; mkdir copied", shell=True, check=True)
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:threads]))
    clock = childrens_cpu_seconds if args.cpu_time else time.perf_counter
    start = clock()
    done = subprocess.run(
        ["time", "-f", "%M", "taskset", "-c", cores, "sh", "-c", command],
        env=os.environ | {"G": str(args.gillnet), "T": str(threads), "LC_ALL": "C.UTF-8"},
        stderr=subprocess.PIPE,
        check=True,
    )
    return clock() - start, int(done.stderr.split()[-1]) * 1024 / 1e6


def race(
    piece: bytes, kept: bytes, threads: int, shards: int, copies: int, args: argparse.Namespace
) -> list[Cell]:
    subprocess.run("rm -rf shards; mkdir shards", shell=True, check=True)
    packed = subprocess.check_output(["zstd", "-qT0"], input=piece * copies)
    for number in range(shards):
        Path(f"shards/{number}.jsonl.zst").write_bytes(packed)
    runs = [[timed(c, threads, args) for c in (PEER, OURS)] for _ in range(args.runs)]
    row: list[Cell] = [threads, shards, len(piece) * copies // 10**6]
    for number in range(shards):
        written = subprocess.check_output(["zstd", "-dcq", f"kept/shards/{number}.jsonl.zst"])
        if written != kept * copies:
            return [*row, "REFUSED"]
    size = shards * copies * len(piece) / 1e9
    theirs, ours = (size / statistics.median(run[i][0] for run in runs) for i in (0, 1))
    return [*row, ours, theirs, ours / theirs, max(run[1][1] for run in runs)]


def main() -> int:
    build = Path(__file__).resolve().parent.parent / "build"
    cores = len(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--gillnet", type=Path, default=os.environ.get("GILLNET", build / "bin/gillnet"))
    add(
        "--workloads", type=Path, default=os.environ.get("GILLNET_WORKLOADS", build / "workloads-1")
    )
    add("--copies", type=int, default=4, help="of 16 MiB in a small shard; a large one has 4 times")
    add("--threads", type=int, nargs="+", default=sorted({min(2, cores), cores}))
    add("--runs", type=int, default=3)
    add("--cpu-time", action="store_true", help="count CPU seconds, for a busy machine")
    args = parser.parse_args()
    args.gillnet = args.gillnet.resolve()
    named = [w for w in read_manifest(args.workloads.resolve()) if w.name == "badwords-403"]
    if not named:
        print("The shards are left out: they need the workload badwords-403.")
        return 0
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        piece, kept = make_piece(named[0])
        rows = [
            race(piece, kept, threads, shards, copies, args)
            for threads in args.threads
            for shards, copies in [(1, args.copies), (1, 4 * args.copies), (threads, args.copies)]
        ]
    title = f"Shards of .jsonl.zst, of which {len(kept) / len(piece):.0%} is kept"
    headings = ["cores", "shards", "MB each", "gillnet", "zstd, piped", "of that", "peak, MB"]
    print_table(title, headings, rows)
    return int(any("REFUSED" in row for row in rows))


if __name__ == "__main__":
    sys.exit(main())
