#!/usr/bin/env python3
"""Time `gillnet scan --count` on packed logs, beside each format's own tools only unpacking them.

Rates are in GB/s of plain text, on the CPU: the medians of interleaved runs on files in the page
cache, start-up included. Each row is run on two cores and on all. A row whose count differs from
that of the plain text, or of a peer that searches, is refused. A peer that is missing is left out.
"""

import argparse
import json
import math
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from run import Cell, print_table
from workloads import read_manifest

PARTS = ["streams", "records", "archives"]
LISTS = ["names-5", "domains-100k"]
# A command that needs this long is not run again: its noise is small beside its time.
SLOW_SECONDS = 4


@dataclass(frozen=True)
class Stream:
    name: str
    pack: str  # shell commands, in which $T is the number of threads and $F the file
    peers: list[str]
    share: float = 1  # of --size, for the formats that are slow to pack


STREAMS = [
    Stream("one .gz", "pigz -6 -p $T", ["rapidgzip -d -c -P $T $F", "igzip -d -c $F"]),
    Stream("BGZF", "bgzip -@ $T", ["bgzip -d -c -@ $T $F", "rapidgzip -d -c -P $T $F"]),
    Stream("zstd, many frames", "pzstd -q -p $T", ["pzstd -d -c -q -p $T $F"]),
    Stream("zstd, one frame", "zstd -q -T$T", ["zstd -d -c -q $F"]),
    Stream("xz, many blocks", "xz -1 -T$T", ["xz -d -c -T$T $F"], 1 / 4),
    Stream("bzip2", "lbzip2 -n $T", ["lbzip2 -d -c -n $T $F", "pbzip2 -d -c -p$T $F"], 1 / 4),
    Stream("lz4", "lz4 -q", ["lz4 -d -c -q $F"]),
]
# ripgrep opens no zip file, and reads a tar as one text.
ARCHIVES = {
    "gz": "gzip <$F >$F.gz",
    "zst": "zstd -q <$F >$F.zst",
    "xz": "xz -1 <$F >$F.xz",
    "bz2": "bzip2 <$F >$F.bz2",
    "lz4": "lz4 -q <$F >$F.lz4",
    "tar.gz": "tar -czf $F.tar.gz $F",
    "zip": "zip -q $F.zip $F",
}


@dataclass
class Timing:
    runs: list[float] = field(default_factory=list)
    megabytes: float = 0
    count: int | None = None  # the sum of the numbers that end the lines of its output

    @property
    def seconds(self) -> float:
        return statistics.median(self.runs)


def is_installed(command: str) -> bool:
    return all(shutil.which(part.split()[0]) for part in command.split(" | "))


class Bench:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.refused = False
        self.cores = sorted(os.sched_getaffinity(0))
        self.thread_counts = args.threads or sorted({min(2, len(self.cores)), len(self.cores)})
        workloads = {w.name: w for w in read_manifest(args.workloads)}
        self.logs = workloads["domains-100k"].haystack.read_bytes().rpartition(b"\n")[0] + b"\n"
        for name in LISTS:
            Path(name).symlink_to(workloads[name].patterns)
        os.environ["G"] = str(args.gillnet)

    def shell(self, command: str, file: str = "") -> None:
        given = os.environ | {"T": str(len(self.cores)), "F": file}
        subprocess.run(command, shell=True, check=True, env=given)

    def race(self, threads: int, file: str, commands: list[str]) -> list[Timing]:
        os.sched_setaffinity(0, self.cores[:threads])
        given = os.environ | {"T": str(threads), "F": file}
        timings = [Timing() for _ in commands]
        for _ in range(self.args.runs):
            for command, timing in zip(commands, timings, strict=True):
                if timing.runs and timing.runs[0] > SLOW_SECONDS:
                    continue
                start = time.perf_counter()
                timed = ["time", "-q", "-f", "%M", "sh", "-c", command]
                done = subprocess.run(timed, env=given, capture_output=True, text=True)
                timing.runs.append(time.perf_counter() - start)
                if done.returncode > 1:
                    raise SystemExit(f"{command}: {done.stderr}")
                timing.megabytes = max(timing.megabytes, int(done.stderr.split()[-1]) * 1024 / 1e6)
                timing.count = sum(map(int, re.findall(r"\d+$", done.stdout, re.MULTILINE)))
        os.sched_setaffinity(0, self.cores)
        return timings

    def row(self, name: str, counts: list[int | None], *cells: Cell) -> list[Cell]:
        agree = len(set(counts)) == 1
        self.refused |= not agree
        return [name, *cells] if agree else [name, "REFUSED"]

    def repeat(self, piece: bytes, share: float = 1) -> int:
        with open("plain", "wb") as file:
            for _ in range(max(1, round(share * (self.args.size << 20) / len(piece)))):
                file.write(piece)
            return file.tell()

    def stream_rows(self, stream: Stream) -> Iterator[list[Cell]]:
        size = self.repeat(self.logs, stream.share) / 1e9
        self.shell(f"{stream.pack} <plain >packed.gz")  # igzip wants that ending
        scans = [f"$G scan --engine cpu --threads $T -c -f {name} $F" for name in LISTS]
        peers = [peer for peer in stream.peers if is_installed(peer)]
        plain = self.race(len(self.cores), "plain", scans)
        for threads in self.thread_counts:
            timings = self.race(threads, "packed.gz", scans + [f"{p} >/dev/null" for p in peers])
            ours, theirs = timings[: len(scans)], timings[len(scans) :]
            is_right = [t.count for t in ours] == [t.count for t in plain]
            cells: list[Cell] = [threads, *(size / t.seconds for t in ours)]
            cells.append(ours[0].megabytes / threads)
            for peer, timing in zip(peers, theirs, strict=True):
                ratios = [timing.seconds / t.seconds for t in ours]
                cells += [peer.split()[0], size / timing.seconds, *ratios]
            yield self.row(stream.name, [True, is_right], *cells)

    def streams(self) -> None:
        chosen = [s for s in STREAMS if is_installed(s.pack) and re.search(self.args.only, s.name)]
        rows = [row for stream in chosen for row in self.stream_rows(stream)]
        headings = ["kept as", "threads", *LISTS, "MB a thread"]
        headings += ["peer", "only unpacking", *(f"times, {name}" for name in LISTS)] * 2
        print_table("One stream", headings, rows)

    def records(self) -> None:
        lines = self.logs.decode(errors="ignore")[: 32 << 20].splitlines()
        events = ({"n": n, "event": {"kind": "log", "text": line}} for n, line in enumerate(lines))
        piece = "".join(f"{json.dumps(event)}\n" for event in events).encode()
        Path("piece").write_bytes(piece)
        size = self.repeat(piece)
        scan = "$G scan --engine cpu --threads $T -c --match line -f domains-100k"
        peer = "jq -r .event.text $F | rg -c -F --dfa-size-limit 1G -f domains-100k"
        # The peer is timed on one piece, less its start, since it would take minutes on them all.
        Path("empty").touch()
        rows = []
        for threads in self.thread_counts:
            field, text = self.race(
                threads, "plain", [f"{scan} --field event.text $F", f"{scan} $F"]
            )
            counts, theirs = [field.count], math.nan
            if is_installed(peer):
                once, start = (self.race(threads, file, [peer])[0] for file in ("piece", "empty"))
                theirs = start.seconds + (once.seconds - start.seconds) * size / len(piece)
                counts.append((once.count or 0) * size // len(piece))
            rates = [size / seconds / 1e9 for seconds in (field.seconds, text.seconds, theirs)]
            cells = [rates[0], rates[1], rates[0] / rates[1], rates[2], rates[0] / rates[2]]
            rows.append(self.row(str(threads), counts, *cells, field.megabytes / threads))
        headings = ["threads", "--field", "as plain text", "of that", "jq and ripgrep", "times"]
        print_table("JSON Lines, domains-100k", [*headings, "MB a thread"], rows)

    def archives(self) -> None:
        kinds = [kind for kind, command in ARCHIVES.items() if is_installed(command)]
        lines = self.logs.splitlines(keepends=True)
        Path("folder").mkdir()
        count, size = 4 * len(kinds), 0
        for number in range(count):
            file = f"folder/{number}.log"
            size += Path(file).write_bytes(b"".join(lines[number % 8 :: 8]))
            self.shell(ARCHIVES[kinds[number % len(kinds)]] + " && rm $F", file)
        ours = "$G grep --decompress --engine cpu --threads $T -r -a -c -f domains-100k"
        peers = {
            "ugrep -z -F -J $T -r -a -c -f domains-100k $F": f"{ours} $F",
            "rg -z -F -j $T --no-ignore -a -c --dfa-size-limit 1G -g '!*.zip' -f domains-100k $F": (
                f"{ours} --exclude '*.zip' $F"
            ),
        }
        rows = []
        for threads in self.thread_counts:
            for peer in filter(is_installed, peers):
                mine, theirs = self.race(threads, "folder", [peers[peer], peer])
                cells = [threads, mine.seconds, theirs.seconds, theirs.seconds / mine.seconds]
                rows.append(self.row(peer.split()[0], [mine.count, theirs.count], *cells))
        title = f"A folder of {count} mixed archives, {size / 1e6:.0f} MB of text, domains-100k"
        print_table(title, ["peer", "threads", "gillnet, s", "the peer, s", "times"], rows)


def make_parser(description: str, parts: list[str], mib_a_core: int) -> argparse.ArgumentParser:
    build = Path(__file__).resolve().parent.parent / "build"
    workloads = os.environ.get("GILLNET_WORKLOADS", build / "workloads-1")
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"some of {', '.join(parts)}; by default all")
    add("--gillnet", type=Path, default=os.environ.get("GILLNET", build / "bin/gillnet"))
    add("--workloads", type=Path, default=workloads)
    add("--only", default="", metavar="REGEX", help="just the streams so named")
    add("--size", type=int, default=mib_a_core * len(os.sched_getaffinity(0)), metavar="MIB")
    add("--threads", type=int, nargs="+")
    add("--runs", type=int, default=3)
    return parser


def run_parts(parser: argparse.ArgumentParser, kind: type[Bench], parts: list[str]) -> int:
    args = parser.parse_args()
    if unknown := set(args.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    args.gillnet, args.workloads = args.gillnet.resolve(), args.workloads.resolve()
    if set(LISTS) - {w.name for w in read_manifest(args.workloads)}:
        parser.error(f"{args.workloads} lacks {' or '.join(LISTS)}; bench/workloads.py writes them")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        bench = kind(args)
        for part in args.parts or parts:
            getattr(bench, part)()
    return int(bench.refused)


if __name__ == "__main__":
    sys.exit(run_parts(make_parser(__doc__, PARTS, 128), Bench, PARTS))
