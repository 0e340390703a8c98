#!/usr/bin/env python3
"""Time whole commands: gillnet grep beside ripgrep and GNU grep, then gillnet scan.

Times are the medians of interleaved runs on files in the page cache, start-up included. Output goes
to a file, and a row whose outputs differ is refused; one that no peer finished is marked unchecked.
RIPGREP names the ripgrep to use; without it, conda-forge's is installed beside the workloads if
there is micromamba, or else the PATH's is used.
"""

import argparse
import hashlib
import math
import os
import resource
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from run import Cell, print_table
from workloads import CLIFFS, read_manifest

Command = Sequence[str | Path]
PARTS = ["small", "grep", "expressions", "unicode", "pipes", "engines"]
LATIN = "abcdefghijklmnopqrstuvwxyz"
CYRILLIC = "абцдефгхийклмнопярстувшжыз"
TO_CYRILLIC = str.maketrans(LATIN + LATIN.upper(), CYRILLIC + CYRILLIC.upper())
# By the workload whose text they are tried on. Each means the same to -E, -P and ripgrep.
EVERYDAY_EXPRESSIONS = {
    "domains-100k": [
        r"[0-9]{1,3}(\.[0-9]{1,3}){3}",
        r"[Ee]rror|[Ww]arn|[Ff]ail",
        r"[0-9a-f]{32}",
        r"https?://[^ ]+\.php",
        r"user [a-z]+ from",
        r"[0-9]+ ?ms$",
    ],
    "names-5": [
        r"[A-Z][a-z]+ [A-Z][a-z]+",
        r"[a-z]+ingly",
        r"^(CHAPTER|Chapter) [IVX0-9]+",
        r"[A-Za-z0-9._]+@[a-z]+\.(com|org)",
        r"love.*money",
        r"[a-z]{15,}",
    ],
}
# A peer that needs this long is not run again: its noise is small beside its time.
SLOW_SECONDS = 5


@dataclass
class Timing:
    runs: list[float] = field(default_factory=list)
    answer: bytes | None = None  # None if it failed or ran out of time
    failed: bool = False

    @property
    def seconds(self) -> float:
        return math.nan if self.failed else statistics.median(self.runs)

    def cell(self, figure: float) -> Cell:
        if self.failed:
            return "failed"
        return figure if self.answer else f"over {figure:.3g}"


def childrens_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def find_ripgrep(workloads: Path) -> str | None:
    if named := os.environ.get("RIPGREP"):
        return named
    prefix = workloads / "ripgrep"
    if not prefix.exists() and shutil.which("micromamba"):
        print(f"Installing conda-forge's ripgrep in {prefix}", file=sys.stderr)
        create = ["micromamba", "create", "-qy", "-c", "conda-forge", "-p", str(prefix), "ripgrep"]
        subprocess.run(create, stdout=sys.stderr)
    return shutil.which(prefix / "bin/rg") or shutil.which("rg")


class Bench:
    def __init__(self, args: argparse.Namespace, scratch: Path) -> None:
        self.args = args
        self.scratch = scratch
        self.refused = False
        self.workloads = {
            w.name: w
            for w in read_manifest(args.workloads)
            if (w.name in args.only if args.only else w.name not in [*CLIFFS, "ioc-10m"])
        }
        self.two_cores = sorted(os.sched_getaffinity(0))[:2]

    def run_once(self, command: Command, timing: Timing) -> None:
        with tempfile.TemporaryFile(dir=self.scratch) as output:
            clock = childrens_cpu_seconds if self.args.cpu_time else time.perf_counter
            start = clock()
            with subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL) as process:
                # Popen.wait() with a timeout polls, which would blur short times.
                limit = threading.Timer(self.args.patience, process.kill)
                limit.start()
                status = process.wait()
                timing.runs.append(clock() - start)
                limit.cancel()
            timing.failed |= status not in (0, 1, -signal.SIGKILL)
            if status in (0, 1) and not timing.answer:
                output.seek(0)
                digest = hashlib.blake2b()
                while piece := output.read(1 << 20):
                    digest.update(piece)
                timing.answer = digest.digest()

    def race(self, *commands: Command, runs: int = 0, every_core: bool = False) -> list[Timing]:
        all_cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, all_cores if every_core else self.two_cores)
        timings = [Timing() for _ in commands]
        for _ in range(runs or self.args.runs):
            for command, timing in zip(commands, timings, strict=True):
                if not timing.runs or (timing.answer and timing.runs[0] < SLOW_SECONDS):
                    self.run_once(command, timing)
        os.sched_setaffinity(0, all_cores)
        return timings

    def row(self, name: str, timings: list[Timing], *cells: Cell) -> list[Cell]:
        answers = [t.answer for t in timings if t.answer]
        agree = timings[0].answer and len(set(answers)) == 1
        self.refused |= not agree
        if not agree:
            return [name, "REFUSED"]
        return [name if len(answers) > 1 or len(timings) == 1 else f"{name} (unchecked)", *cells]

    def repeated(self, piece: bytes, size: int) -> Path:
        """The one large input that is kept at a time."""
        path = self.scratch / "input"
        with path.open("wb") as file:
            for done in range(0, size, len(piece)):
                file.write(piece[: size - done])
            file.flush()
            os.fsync(file.fileno())
        return path

    def scan(self, engine: str, *arguments: str | Path) -> Command:
        return [self.args.gillnet, "scan", "--engine", engine, *arguments]

    def greps(self, name: str, arguments: Command, unit: float = 1, runs: int = 0) -> list[Cell]:
        commands: list[Command] = [[self.args.gillnet, "grep", "--engine", "cpu"], ["grep", "-F"]]
        if self.args.ripgrep:
            room = ["--regex-size-limit", "4G", "--dfa-size-limit", "1G"]
            commands.append([self.args.ripgrep, "-F", "--no-config", "--include-zero", *room])
        timings = self.race(*([*command, *arguments] for command in commands), runs=runs)
        ours = timings[0].seconds
        cells: list[Cell] = [ours / unit]
        for peer in timings[1:]:
            cells += [peer.cell(peer.seconds / unit), peer.cell(peer.seconds / ours)]
        return self.row(name, timings, *cells)

    def small(self) -> None:
        rows = []
        for w in self.workloads.values():
            size = w.patterns.stat().st_size
            if size < 5_000_000:
                text = self.repeated(w.haystack.read_bytes()[:1024], 1024)
                runs = 101 if size < 100_000 else 3
                rows.append(
                    self.greps(w.name, ["-c", *w.flags, "-f", w.patterns, text], 1e-3, runs)
                )
        headings = ["workload", "gillnet, ms", "GNU grep", "times", "ripgrep", "times"]
        print_table("grep -c on 1 KB", headings, rows)

    def grep(self) -> None:
        rows = []
        for w in self.workloads.values():
            text = self.repeated(w.haystack.read_bytes(), self.args.size << 20)
            for flag in ("-c", "-n"):
                rows.append(
                    self.greps(f"{w.name} {flag}", [flag, *w.flags, "-f", w.patterns, text])
                )
        headings = ["workload", "gillnet, s", "GNU grep", "times", "ripgrep", "times"]
        print_table(f"grep on {self.args.size} MiB, on two cores", headings, rows)

    def expressions(self) -> None:
        rows = []
        for name, expressions in EVERYDAY_EXPRESSIONS.items():
            if name not in self.workloads or not self.args.ripgrep:
                continue
            text = self.repeated(self.workloads[name].haystack.read_bytes(), self.args.size << 20)
            ours: Command = [self.args.gillnet, "grep", "--engine", "cpu", "--threads", "1"]
            theirs: Command = [self.args.ripgrep, "--no-config", "--include-zero"]
            for expression, flag in product(expressions, ["-c", "-n"]):
                search: Command = ["-a", flag, "-e", expression, text]
                programs = [*ours, "-E"], [*ours, "-P"], theirs
                timings = self.race(*([*program, *search] for program in programs))
                rates = [text.stat().st_size / t.seconds / 1e9 for t in timings]
                title = f"{flag} `{expression}`".replace("|", "\\|")
                rows.append(self.row(title, timings, *rates, min(rates[:2]) / rates[2]))
        headings = ["search", "-E, GB/s", "-P", "ripgrep", "the slower, of that"]
        print_table(f"One expression on {self.args.size} MiB, on one thread", headings, rows)

    def unicode(self) -> None:
        if not (w := self.workloads.get("words-43k")):
            return
        words, text = self.scratch / "words", self.scratch / "input"
        chosen = "\n".join(w.patterns.read_text().splitlines()[::4][:10_000])
        prose = w.haystack.read_text(errors="ignore")[: 16 << 20]
        choices: list[list[str]] = [[], ["-i"], ["-i", "-w"]]
        commands = [self.scan("cpu", "-c", *c, "-f", words, text) for c in choices]
        counts = []
        for letters in ({}, TO_CYRILLIC):
            words.write_text(chosen.translate(letters))
            text.write_text(prose.translate(letters))
            counts.append([subprocess.check_output(command) for command in commands])
        if counts[0] != counts[1]:
            self.refused = True
            print("\nREFUSED: the counts in Cyrillic letters differ from those in Latin ones.")
            return
        self.repeated(text.read_bytes(), self.args.size << 20)
        timings = self.race(*commands)
        rows: list[list[Cell]] = [
            [
                " ".join(c) or "none",
                text.stat().st_size / t.seconds / 1e9,
                timings[0].seconds / t.seconds,
            ]
            for c, t in zip(choices, timings, strict=True)
        ]
        title = "scan --count, 10,000 words over prose, both in Cyrillic letters, on two cores"
        print_table(title, ["flags", "GB/s", "of the first"], rows)

    def pipes(self) -> None:
        if not (w := self.workloads.get("domains-100k")):
            return
        piece = w.haystack.read_bytes()
        copies = max(1, (self.args.size << 20) // len(piece))
        plain = self.repeated(piece, copies * len(piece))
        count = self.scan("cpu", "-c", "-f", w.patterns)
        through_cat = ["sh", "-c", 'cat "$0" | "$@"']
        forms: dict[str, Command] = {
            "a file": [*count, plain],
            "a pipe from cat": [*through_cat, plain, *count],
        }
        timings = self.race(*forms.values())
        rows = [
            self.row(name, [t, timings[0]], copies * len(piece) / t.seconds / 1e9)
            for name, t in zip(forms, timings, strict=True)
        ]
        print_table("scan --count, domains-100k over logs, on two cores", ["input", "GB/s"], rows)

    def engines(self) -> None:
        probe = subprocess.run(self.scan("gpu", "-e", "a"), input=b"a", capture_output=True)
        if probe.returncode:
            print(f"\nThe engines are not compared. {probe.stderr.decode().strip()}")
            return
        searches: dict[str, Command] = {"grep -c": ["grep", "-c"], "scan": ["scan"]}
        chosen = [self.workloads[n] for n in ("domains-100k", "ioc-1m") if n in self.workloads]
        rows = []
        for size in (
            (1 << 10, 64 << 20, self.args.size << 20, self.args.size << 23) if chosen else ()
        ):
            text = self.repeated(chosen[0].haystack.read_bytes(), size)
            for w in chosen:
                for name, search in searches.items():
                    command = [self.args.gillnet, *search, *w.flags, "-f", w.patterns, text]
                    each = ([*command, "--engine", engine] for engine in ("cpu", "gpu", "auto"))
                    timings = self.race(*each, every_core=True)
                    self.refused |= any(t.failed for t in timings)
                    cpu, gpu, auto = (t.seconds for t in timings)
                    cells = [size, *(t.cell(t.seconds) for t in timings), auto / min(cpu, gpu)]
                    rows.append(self.row(f"{w.name}, {name}", timings, *cells))
        headings = ["command", "bytes", "cpu, s", "gpu, s", "auto, s", "times the better"]
        print_table("Whole commands on each engine, with every core", headings, rows)


def parse_arguments() -> argparse.Namespace:
    build = Path(__file__).resolve().parent.parent / "build"
    workloads = os.environ.get("GILLNET_WORKLOADS", build / "workloads-1")
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"some of {', '.join(PARTS)}; by default all")
    add("--gillnet", type=Path, default=os.environ.get("GILLNET", build / "bin/gillnet"))
    add("--workloads", type=Path, default=workloads)
    add("--only", nargs="+", metavar="NAME", help="just these workloads")
    add("--size", type=int, default=1024, metavar="MIB", help="of the input; for the GPU, 8 times")
    add("--runs", type=int, default=3)
    add("--cpu-time", action="store_true", help="count CPU seconds, for a busy machine")
    add("--patience", type=float, default=90, metavar="SECONDS", help="before a run is stopped")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    if not read_manifest(args.workloads):
        parser.error(f"{args.workloads} holds no workloads; bench/workloads.py writes them")
    args.parts = args.parts or PARTS
    args.ripgrep = (
        find_ripgrep(args.workloads) if {"small", "grep", "expressions"} & set(args.parts) else None
    )
    return args


def main() -> int:
    args = parse_arguments()
    os.environ["LC_ALL"] = "C.UTF-8"
    for peer in ["grep", args.ripgrep]:
        version = subprocess.check_output([peer, "--version"], text=True) if peer else "no ripgrep"
        print(version.splitlines()[0], flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(args, Path(scratch))
        for part in args.parts:
            getattr(bench, part)()
    return int(bench.refused)


if __name__ == "__main__":
    sys.exit(main())
