#!/usr/bin/env python3
"""Time `gillnet ids` on public captures repeated under fresh addresses: with ET Open beside
Suricata, and with a list of a million strings. The status is 1 if engines or thread counts differ
in a byte, or Suricata in an alert.

Suricata is the command in SURICATA, or else scripts/install-suricata puts it in the build folder.
"""

import argparse
import ipaddress
import json
import lzma
import os
import re
import struct
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from run import Cell, print_table

ROOT = Path(__file__).resolve().parent.parent
SHARED = Path(os.environ.get("GILLNET_SHARED", ROOT.parent / "shared")) / "ids"
GILLNET = Path(os.environ.get("GILLNET", ROOT / "build/bin/gillnet"))
WORKLOADS = Path(os.environ.get("GILLNET_WORKLOADS", ROOT / "build/workloads-1"))
PCAP_HEADER = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 262144, 1)
MICROSECONDS_APART = 200
# It logs no more than gillnet does, and has the same 1 GiB for streams: with less it loses alerts.
SURICATA_SETTINGS = [
    f"classification-file={SHARED}/rules/classification.config",
    *(
        f"outputs.0.eve-log.types.0.alert.{x}=no"
        for x in ("packet", "payload", "payload-printable")
    ),
    "stream.memcap=1gb",
    "stream.reassembly.memcap=1gb",
]


def ethernet_frames(capture: bytes) -> Iterator[tuple[bytes, int]]:
    """With their original sizes. Nothing comes of a big-endian capture, or another link type."""
    if capture[:4] == PCAP_HEADER[:4] and capture[20:24] == PCAP_HEADER[20:]:
        at = 24
        while at < len(capture):
            size, original = struct.unpack_from("<II", capture, at + 8)
            yield capture[at + 16 : at + 16 + size], original
            at += 16 + size
    elif capture[8:12] == b"\x4d\x3c\x2b\x1a":
        at = 0
        while at < len(capture):
            kind, length = struct.unpack_from("<II", capture, at)
            if kind == 6:
                size, original = struct.unpack_from("<II", capture, at + 20)
                yield capture[at + 28 : at + 28 + size], original
            at += length


def address_ends(frame: bytes) -> tuple[int, ...]:
    """Where the last two bytes of each address are: changing them keeps a host in its network."""
    at = 16 if frame[12:14] == b"\x81\x00" else 12
    ends = {b"\x08\x00": (16, 20), b"\x86\xdd": (24, 40)}.get(frame[at : at + 2], ())
    return tuple(at + end for end in ends if at + end + 2 <= len(frame))


def write_traffic(path: Path, size: int) -> None:
    captures = [lzma.decompress(file.read_bytes()) for file in sorted(SHARED.glob("captures/*.xz"))]
    frames = [
        (number, frame, original, address_ends(frame))
        for number, capture in enumerate(captures)
        for frame, original in ethernet_frames(capture)
    ]
    now, first = 1_700_000_000 * 10**6, 0
    partial = path.with_suffix(".partial")
    with partial.open("wb") as out:
        out.write(PCAP_HEADER)
        while out.tell() < size:
            for number, frame, original, ends in frames:
                mask = (first + number) * 40503 % 65536
                fresh = bytearray(frame)
                for at in ends:
                    fresh[at] ^= mask >> 8
                    fresh[at + 1] ^= mask & 255
                now += MICROSECONDS_APART
                out.write(struct.pack("<IIII", *divmod(now, 10**6), len(frame), original) + fresh)
            first += len(captures)
    partial.rename(path)


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: bytes
    working_seconds: float = 0  # from the first packet on


def measure(command: Sequence[str | Path], runs: int, **variables: str) -> Cost:
    """The run of median length. Like Suricata, it writes to a file."""
    costs = []
    for _ in range(runs):
        with tempfile.TemporaryFile() as log:
            timed = ["time", "-f", "%e %U %S %M", *command, "--stats"]
            done = subprocess.run(
                timed, stdout=log, stderr=subprocess.PIPE, text=True, env=os.environ | variables
            )
            working = re.search(r"inspected in ([\d.]+) s", done.stderr)
            if done.returncode or not working:
                sys.exit(done.stderr)
            seconds, user, system, peak = map(float, done.stderr.splitlines()[-1].split())
            log.seek(0)
            output = b"".join(line for line in log if b'"event_type":"stats"' not in line)
        costs.append(Cost(seconds, user + system, peak * 1024 / 1e6, output, float(working[1])))
    return sorted(costs, key=lambda cost: cost.working_seconds)[runs // 2]


def find_suricata() -> str | None:
    if "SURICATA" in os.environ:
        return os.environ["SURICATA"]
    folder = GILLNET.parent.parent / "suricata"
    done = subprocess.run([ROOT / "scripts/install-suricata", folder], capture_output=True)
    if done.returncode:
        print(f"Suricata is left out: {done.stderr.decode().strip()[-300:]}")
    return None if done.returncode else str(folder / "suricata")


def cpu_seconds_of(process: int) -> float:
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure_suricata(program: str, rules: Path, capture: Path, setup: str) -> tuple[Cost, Cost]:
    """The cost until it says that it has started, and in all. Its start is too long and uneven to
    be taken from another run."""
    with tempfile.TemporaryDirectory() as logs:
        command: list[str | Path] = [program, "-c", SHARED / "oracle" / setup, "-k", "none"]
        for setting in SURICATA_SETTINGS:
            # events.yaml gives its alerts no options, and to set one there crashes Suricata.
            if setup != "events.yaml" or not setting.startswith("outputs."):
                command += ["--set", setting]
        command += ["--runmode", "single", "-S", rules, "-r", capture, "-l", logs]
        began, start, said = time.monotonic(), None, b""
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        for line in process.stdout or []:
            said += line
            if b"Engine started" in line:
                start = Cost(time.monotonic() - began, cpu_seconds_of(process.pid), 0, b"")
        _, status, usage = os.wait4(process.pid, 0)
        if status or not start:
            sys.exit(said.decode(errors="replace"))
        seconds = time.monotonic() - began
        return start, Cost(
            seconds,
            usage.ru_utime + usage.ru_stime,
            usage.ru_maxrss * 1024 / 1e6,
            Path(logs, "eve.json").read_bytes(),
            seconds - start.seconds,
        )


def alerts_in(output: bytes) -> list[bytes]:
    return [line for line in output.splitlines() if b'"event_type":"alert"' in line]


def count_alerts(output: bytes) -> Counter[tuple[object, ...]]:
    return Counter(
        (
            event["alert"]["signature_id"],
            *(ipaddress.ip_address(event[name]) for name in ("src_ip", "dest_ip")),
            *(event.get(name, 0) for name in ("src_port", "dest_port")),
        )
        for event in map(json.loads, alerts_in(output))
    )


def print_costs(title: str, capture: Path, costs: dict[str, tuple[Cost, Cost]], by: int) -> None:
    """Each has its start, which the rates leave out, and its whole. The last row is the peer of
    the others, by the first or the second rate."""
    size = capture.stat().st_size
    rates = [
        (size / 1e6 / (full.cpu_seconds - start.cpu_seconds), 8e-9 * size / full.working_seconds)
        for start, full in costs.values()
    ]
    rows: list[list[Cell]] = [
        [name, start.seconds, full.seconds, *rate, rate[by] / rates[-1][by], full.megabytes]
        for (name, (start, full)), rate in zip(costs.items(), rates, strict=True)
    ]
    for row, (_, full) in zip(rows, costs.values(), strict=True):
        row += [len(alerts_in(full.output)), full.output.count(b"\n")]
    units = ["MB a CPU-second", "Gbit/s"]
    headings = ["program", "start, s", "in all, s", *units, f"{units[by]}, times the last"]
    print_table(
        f"{title}, on {size / 1e6:,.0f} MB", [*headings, "peak MB", "alerts", "events"], rows
    )


class Contest:
    def __init__(self, args: argparse.Namespace) -> None:
        self.runs: int = args.runs
        self.problems: list[str] = []
        self.cores = len(os.sched_getaffinity(0))
        self.empty = WORKLOADS / "empty.pcap"
        self.empty.write_bytes(PCAP_HEADER + struct.pack("<IIII", 0, 0, 60, 60) + bytes(60))
        probe: list[str | Path] = [GILLNET, "ids", "--engine", "gpu", "-e", "a", "-r", self.empty]
        self.has_gpu = subprocess.run(probe, capture_output=True).returncode == 0

    def run(
        self, capture: Path, options: Sequence[str | Path], ways: Sequence[tuple[str, int]]
    ) -> dict[str, tuple[Cost, Cost]]:
        """gillnet's start is what a run on an empty capture costs."""
        costs = {}
        for engine, threads in ways:
            way = ["--engine", engine, "--threads", str(threads)]
            if engine != "gpu" or self.has_gpu:
                command = [GILLNET, "ids", *options, *way, "-r"]
                start, full = (measure([*command, c], self.runs) for c in (self.empty, capture))
                costs[" ".join(["gillnet", *way])] = start, full
        if len({full.output for _, full in costs.values()}) > 1:
            self.problems.append("the output depends on the engine or the threads")
        return costs

    def et_open(self, capture: Path, suricata: str | None, logs_events: bool) -> None:
        rules = WORKLOADS / "et-open.rules"
        rules.write_bytes(lzma.decompress((SHARED / "rules/et-open.rules.xz").read_bytes()))
        options: list[str | Path] = ["-S", rules, "--skip-unsupported"]
        options += ["--events", "all"] * logs_events
        others = [] if logs_events else [("gpu", self.cores), ("auto", self.cores)]
        costs = self.run(capture, options, [*others, ("cpu", self.cores), ("cpu", 1)])
        if suricata:
            ours = count_alerts(next(iter(costs.values()))[1].output)
            setup = "events.yaml" if logs_events else "suricata.yaml"
            peer = costs["Suricata, one thread"] = measure_suricata(suricata, rules, capture, setup)
            theirs = count_alerts(peer[1].output)
            for who, only in [("gillnet", ours - theirs), ("Suricata", theirs - ours)]:
                if sids := ", ".join(sorted({str(key[0]) for key in only})):
                    self.problems.append(f"{only.total()} alerts only from {who}: sids {sids}")
        print_costs("ET Open" + ", with all events" * logs_events, capture, costs, by=0)

    def long_list(self, capture: Path, words: Path) -> None:
        """The alerts are checked against a run whose blocks are too small to be searched as they
        lie, so that it puts every stream together."""
        ways = [(engine, self.cores) for engine in ("gpu", "auto", "cpu")]
        costs = self.run(capture, ["-f", words], ways)
        command: list[str | Path] = [GILLNET, "ids", "--engine", "cpu", "-f", words, "-r", capture]
        reassembled = measure(command, 1, GILLNET_BLOCK_SIZE="15000")
        if any(full.output != reassembled.output for _, full in costs.values()):
            self.problems.append("searching the blocks as they lie changes the alerts")
        print_costs(f"The list {words.stem}", capture, costs, by=1)


def traffic_of(megabytes: int) -> Path:
    path = WORKLOADS / f"traffic-{megabytes}.pcap"
    if not path.exists():
        write_traffic(path, megabytes * 10**6)
    return path


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["alerts", "events", "list"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--megabytes", type=int, help="of traffic (500 for each core, up to 8,000)")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--alone", action="store_true", help="leave Suricata out")
    parser.add_argument("--list", type=Path, default=WORKLOADS / "ioc-1m.list")
    args = parser.parse_args()
    if not SHARED.exists():
        print(f"Left out: the rules and captures in {SHARED} are not there.")
        return 0
    WORKLOADS.mkdir(parents=True, exist_ok=True)
    contest = Contest(args)
    capture = traffic_of(args.megabytes or min(500 * contest.cores, 8000))
    suricata = None if args.alone or args.parts == ["list"] else find_suricata()
    for part in args.parts:
        if part != "list":
            contest.et_open(capture, suricata, logs_events=part == "events")
        elif args.list.exists():
            contest.long_list(capture, args.list)
        else:
            print(f"The list is left out: {args.list} is not there, and bench/run.py makes it.")
    verdicts = [f"DIFFERENT: {text}" for text in contest.problems] or ["The alerts are equal."]
    print("", *verdicts, sep="\n")
    return int(bool(contest.problems))


if __name__ == "__main__":
    sys.exit(main())
