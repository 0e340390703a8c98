#!/usr/bin/env python3
"""Run the benchmarks and print each figure beside its peer or ceiling.

Rates are in GB/s, the medians of interleaved runs. A row whose answers differ is refused, and
the status is then 1. `make bench BENCH_FLAGS='...'` passes options here.
"""

import argparse
import math
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from chart import draw
from figures import Figures
from workloads import CLIFFS, EVERYDAY, MANIFEST, Workload, read_manifest

BENCH = Path(__file__).resolve().parent
REFERENCE_WORKLOADS = BENCH.parent.parent / "shared/bench/workloads.py"
REFERENCE_EVERYDAY = REFERENCE_WORKLOADS.with_name("everyday_lists.py")
SCRIPTS = ["whole_job", "commands", "indicators", "loose", "expressions", "shards", "ids", "growth"]
PARTS = ["matching", "everyday", "cliffs", "rows", "auto", "start-up", "string-table", *SCRIPTS]
PARTS += ["unpack", "solve", "python"]
# Hyperscan needs many minutes and gigabytes for a longer list, and then refuses it.
HYPERSCAN_MOST_PATTERNS = 2_000_000

Cell = str | int | float


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    """Print Markdown that also lines up in a terminal. Empty columns are left out."""

    def text(cell: Cell) -> str:
        if isinstance(cell, str):
            return cell
        if math.isnan(cell):
            return ""
        return f"{cell:,.0f}" if isinstance(cell, int) or cell >= 100 else f"{cell:.3g}"

    cells = [[text(cell) for cell in row] + [""] * (len(headings) - len(row)) for row in rows]
    columns = [column for column in zip(headings, *cells, strict=True) if any(column[1:])]
    if not columns:
        return
    widths = [max(3, *map(len, column)) for column in columns]
    lines = [list(line) for line in zip(*columns, strict=True)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    print(f"\n## {title}\n")
    for first, *rest in lines:
        padded = map(str.rjust, rest, widths[1:])
        print("|", " | ".join([first.ljust(widths[0]), *padded]), "|", flush=True)


class Bench:
    def __init__(self, args: argparse.Namespace, workloads: list[Workload]) -> None:
        self.args = args
        self.workloads = workloads
        self.gillnet = args.build / "bin/gillnet"
        self.figures = Figures()
        self.lines: list[str] = []
        self.failed = False
        probe = [self.gillnet, "scan", "--engine", "gpu", "--count", "-e", "a"]
        self.has_gpu = subprocess.run(probe, input=b"a", capture_output=True).returncode == 0

    def measure(self, w: Workload, measures: list[str], *options: str) -> None:
        count = w.patterns.read_bytes().count(b"\n")
        if count > HYPERSCAN_MOST_PATTERNS:
            measures = [measure for measure in measures if measure != "hyperscan"]
        if sys.stderr.isatty():
            print(f"{w.name}: {', '.join(measures)}", file=sys.stderr)
        command = [self.args.build / "bin/bench_matching", "-n", w.name, "-m", ",".join(measures)]
        command += ["-r", str(self.args.runs), "-s", str(self.args.gpu_size), *options]
        command += ["-c", self.args.workloads / "hyperscan", *w.flags, w.patterns, w.haystack]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
        self.failed |= done.returncode != 0
        lines = [f"{w.name}\tpatterns\t{count}", *done.stdout.splitlines()]
        self.lines += lines
        self.figures.add(lines)

    def row(self, name: str, *cells: Cell) -> list[Cell]:
        return [name, "REFUSED"] if self.figures.is_refused(name) else [name, *cells]

    def compare(self, title: str, workloads: list[Workload]) -> None:
        on_gpu = ["device", "file"] if self.has_gpu else []
        for w in workloads:
            self.measure(w, ["compile", "core", "hyperscan", "threads", *on_gpu])
        self.print_cpu(f"{title}: CPU", [w.name for w in workloads])
        if self.has_gpu:
            self.print_gpu(f"{title}: GPU", [w.name for w in workloads])

    def print_cpu(self, title: str, names: list[str]) -> None:
        def row(name: str) -> list[Cell]:
            get = self.figures.get
            core, cores = self.figures.one_core(name).rate, self.figures.all_cores(name).rate
            peer, avx2 = get(name, "hyperscan").rate, get(name, "avx2").rate
            rates = [core, peer, core / peer, avx2, avx2 / peer, cores, cores / core]
            rates.append(get(name, "apart").rate / core)
            compiles = [get(name, "compile").seconds, get(name, "hs-compile").seconds]
            return self.row(name, self.figures.list_sizes[name], *rates, *compiles)

        headings = ["workload", "patterns", "one core", "Hyperscan", "times", "AVX2", "times"]
        headings += [f"{len(os.sched_getaffinity(0))} cores", "times one", "ceiling"]
        print_table(title, [*headings, "compile, s", "Hyperscan's, s"], map(row, names))

    def print_gpu(self, title: str, names: list[str]) -> None:
        def row(name: str) -> list[Cell]:
            measures = ["gpu-device", "file-read", "pinned-copy", "gpu-file", "gpu-file-print"]
            device, read, link, file, listed = (self.figures.get(name, m).rate for m in measures)
            return self.row(name, device, read, link, file, file / link, listed, listed / link)

        headings = ["workload", "on the device", "only reading", "pinned copy", "file, counting"]
        print_table(
            title, [*headings, "of the copy", "file, printing", "of the copy"], map(row, names)
        )

    def matching(self) -> None:
        ordinary = [w for w in self.workloads if w.name not in CLIFFS]
        if not ordinary:
            return
        self.measure(ordinary[0], ["ceiling"])
        ceilings = {"memory-read": "one core reading memory", "device-copy": "the GPU's memory"}
        rates = [(text, self.figures.get(ordinary[0].name, m).rate) for m, text in ceilings.items()]
        print_table("Ceilings", ["ceiling", "GB/s"], (r for r in rates if not math.isnan(r[1])))
        self.compare("Matching", ordinary)

    def everyday(self) -> None:
        # Some phrases begin like comments.
        raw = (replace(w, flags=[*w.flags, "--raw-patterns"]) for w in prepare_everyday(self.args))
        self.compare("Everyday lists", list(raw))

    def cliffs(self) -> None:
        cliffs = [w for w in self.workloads if w.name in CLIFFS]
        self.compare("Cliffs", cliffs)
        rows = []
        for w in cliffs:
            with tempfile.NamedTemporaryFile() as longer:
                longer.write(w.haystack.read_bytes() * 10)
                longer.flush()
                tenfold = Workload(f"{w.name}*10", w.patterns, Path(longer.name), w.flags)
                self.measure(tenfold, ["core"])
            once, ten_times = (self.figures.one_core(x.name).seconds for x in (w, tenfold))
            rows.append(self.row(w.name, once, ten_times, ten_times / once))
        headings = ["workload", "the input, s", "ten times as much, s", "times"]
        print_table("Cliffs: growth with the input", headings, rows)

    def typical(self, *others: str) -> list[Workload]:
        """The lists that stand for all where a measure does not depend much on the list."""
        named = [w for w in self.workloads if w.name in ("domains-100k", *others)]
        return named or self.workloads[:1]

    def rows(self) -> None:
        for w in self.typical() if self.has_gpu else []:
            self.measure(w, ["rows"])
            rows: list[list[Cell]] = []
            for size in (64, 1500):
                taken = [self.figures.get(w.name, f"{e}-rows-{size}") for e in ("gpu", "cpu")]
                rows.append([size, *("REFUSED" if f.refused else 8 * f.rate for f in taken)])
            headings = ["row, bytes", "GPU, Gbit/s", "CPU, Gbit/s"]
            print_table(f"Batches from host memory: {w.name}", headings, rows)

    def auto(self) -> None:
        for w in self.typical("names-5", "ioc-1m") if self.has_gpu else []:
            self.measure(w, ["auto"], "-s", str(4 * self.args.gpu_size))
            engines = (self.figures.all(w.name, f"cold-{e}") for e in ("cpu", "gpu", "auto"))
            rows: list[list[Cell]] = []
            for cpu, gpu, auto in zip(*engines, strict=True):
                better = min(cpu.seconds, gpu.seconds)
                cells = [cpu.seconds, gpu.seconds, auto.seconds, auto.seconds / better]
                is_refused = cpu.refused or gpu.refused or auto.refused
                rows.append([cpu.size, "REFUSED"] if is_refused else [cpu.size, *cells])
            headings = ["bytes", "cpu, s", "gpu, s", "auto, s", "times the better"]
            print_table(f"The choice of engine, from a cold start: {w.name}", headings, rows)

    def time_command(self, *arguments: str | Path) -> tuple[float, float]:
        """Seconds and peak megabytes, on two cores."""
        cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
        seconds, peaks = [], []
        for _ in range(min(self.args.runs, 3)):
            # A child of this process would inherit its peak; one of GNU time starts small.
            command = ["time", "-f", "%M", "taskset", "-c", cores, self.gillnet, *arguments]
            start = time.perf_counter()
            done = subprocess.run(command, input=b"x\n", capture_output=True)
            seconds.append(time.perf_counter() - start)
            if done.returncode > 1:
                raise SystemExit(done.stderr.decode())
            peaks.append(int(done.stderr.split()[-1]) * 1024 / 1e6)
        return statistics.median(seconds), max(peaks)

    def start_up(self) -> None:
        def row(w: Workload) -> list[Cell]:
            scan = ["scan", "--engine", "cpu", "--count"]
            with tempfile.TemporaryDirectory() as folder:
                index = Path(folder, "index")
                save = [self.gillnet, "compile", *w.flags, "-f", w.patterns, "-o", index]
                subprocess.run(save, check=True, stdout=subprocess.DEVNULL)
                from_list = self.time_command(*scan, *w.flags, "-f", w.patterns)
                return [w.name, *from_list, *self.time_command(*scan, "--index", index)]

        large = [w for w in self.workloads if w.patterns.stat().st_size > 1e6]
        headings = ["workload", "from the list, s", "MB", "from an index, s", "MB"]
        print_table("Start-up, to the first byte scanned, on two cores", headings, map(row, large))

    def string_table(self) -> None:
        print("\n## String tables\n", flush=True)
        self.failed |= subprocess.run([self.args.build / "bin/bench_string_table"]).returncode != 0

    def install_peers(self) -> Path:
        """Returns the programs' folder of an environment that has the peers written for Python."""
        venv = Path(self.args.build, "venv-bench")
        peers = BENCH.parent / "python/requirements-bench.txt"
        subprocess.run([BENCH.parent / "scripts/install-requirements", venv, peers], check=True)
        return venv / "bin"

    def unpack(self) -> None:
        os.environ["PATH"] += f"{os.pathsep}{self.install_peers()}"
        self.script("unpack")

    def solve(self) -> None:
        self.script("solve", python=self.install_peers() / "python")

    def python(self) -> None:
        programs = self.install_peers()
        subprocess.run([programs / "pip", "install", "--quiet", BENCH.parent], check=True)
        search = self.typical()[0].name
        build = "ioc-1m" if any(w.name == "ioc-1m" for w in self.workloads) else ""
        self.script("python", "--search", search, "--build", build, python=programs / "python")
        self.script("python_frames", "--search", search, python=programs / "python")

    def script(self, name: str, *options: str, python: str | Path = sys.executable) -> None:
        print(f"\n## bench/{name}.py\n", flush=True)
        given = {"GILLNET": str(self.gillnet), "GILLNET_WORKLOADS": str(self.args.workloads)}
        done = subprocess.run(
            [python, BENCH / f"{name}.py", *options], env=os.environ | given, cwd=BENCH.parent
        )
        self.failed |= done.returncode != 0


def prepare_workloads(args: argparse.Namespace) -> list[Workload]:
    """Write what the folder lacks, from real texts and lists where they are at hand."""
    options = [args.workloads, "--seed", str(args.seed)]
    options += ["--ten-million"] if not args.only or "ioc-10m" in args.only else []
    is_new = not (args.workloads / MANIFEST).exists()
    if is_new and not args.corpus and REFERENCE_WORKLOADS.exists():
        subprocess.run([sys.executable, REFERENCE_WORKLOADS, *options], check=True)
    options += ["--corpus", args.corpus] if args.corpus else []
    options += ["--only", *args.only] if args.only else []
    subprocess.run([sys.executable, BENCH / "workloads.py", *options], check=True)
    workloads = [w for w in read_manifest(args.workloads) if not args.only or w.name in args.only]
    if not workloads and set(args.only or []).isdisjoint(EVERYDAY):
        raise SystemExit(f"{args.workloads / MANIFEST} names none of these workloads")
    return workloads


def prepare_everyday(args: argparse.Namespace) -> list[Workload]:
    """They have a folder to themselves, since the other parts take every workload of theirs."""
    names = [name for name in EVERYDAY if not args.only or name in args.only]
    if args.corpus or not names:
        return []
    folder, seed = args.workloads / "everyday", str(args.seed)
    if REFERENCE_EVERYDAY.exists() and not (folder / MANIFEST).exists():
        subprocess.run(
            [sys.executable, REFERENCE_EVERYDAY, args.workloads, folder, seed], check=True
        )
    options = ["--everyday", "--seed", seed, "--only", *names]
    subprocess.run([sys.executable, BENCH / "workloads.py", folder, *options], check=True)
    return [w for w in read_manifest(folder) if w.name in names]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"some of {', '.join(PARTS)}; by default all")
    add("--build", type=Path, default=BENCH.parent / "build", help="the build folder")
    add("--workloads", type=Path, help="where they are kept (BUILD/workloads-SEED)")
    add("--corpus", type=Path, help="a folder of your own *.list, *.txt and *.log files")
    add("--only", nargs="+", metavar="NAME", help="just these workloads")
    add("--seed", type=int, default=1)
    add("--runs", type=int, default=5)
    add("--gpu-size", type=int, default=4096, metavar="MIB", help="of the GPU's input (4096)")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    args.build = args.build.resolve()
    folder = f"workloads-{args.corpus.resolve().name if args.corpus else args.seed}"
    args.workloads = (args.workloads or args.build / folder).resolve()
    return args


def main() -> int:
    args = parse_arguments()
    bench = Bench(args, prepare_workloads(args))
    print(f"# gillnet on {platform.machine()}; rates in GB/s\n", flush=True)
    subprocess.run([bench.gillnet, "devices"])
    if not bench.has_gpu:
        print("\nNo usable GPU: its figures, the batches and the choice of engine are left out.")
    for part in args.parts or PARTS:
        if part in SCRIPTS:
            bench.script(part)
        else:
            getattr(bench, part.replace("-", "_"))()
    if chart := draw(bench.figures):
        (args.build / "bench.tsv").write_text("".join(f"{line}\n" for line in bench.lines))
        (args.build / "bench.svg").write_text(chart)
        print(
            f"\nEvery measure is in {args.build}/bench.tsv, and the chart in bench.svg beside it."
        )
    return int(bench.failed)


if __name__ == "__main__":
    sys.exit(main())
