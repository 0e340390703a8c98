#!/usr/bin/env python3
"""Measure each kind of job at a usual size and at ten times that, on one CPU thread.

The status is 1 if an answer is wrong, or if time or memory grew far faster than the job.
"""

import gzip
import hashlib
import os
import random
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

from run import Cell, print_table

GILLNET = Path(os.environ.get("GILLNET", Path(__file__).parents[1] / "build/bin/gillnet")).resolve()
# Ten times the work may cost this much more: caches and noise explain some, and a square costs 100.
MOST_TIME_GROWTH = 35
MOST_MEMORY_GROWTH = 15
LEAST_SECONDS = 0.1  # below this, a time is mostly the clock's error
PCAP_HEADER = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 262144, 101)
SYN, ACK = 2, 16


@dataclass
class Job:
    arguments: str
    is_right: Callable[[str], bool]  # given the output
    stdin: Iterable[bytes] = ()


def prints(answer: object) -> Callable[[str], bool]:
    return lambda printed: printed == f"{answer}\n"


def domain(number: int) -> str:
    return hashlib.md5(b"%d" % number).hexdigest()[: 12 + number % 20] + ".com"


def write(name: str, lines: Iterable[str]) -> None:
    with open(name, "w") as file:
        file.writelines(f"{line}\n" for line in lines)


def log_block() -> bytes:
    """10,000 lines of JSON, a megabyte, of which one in a hundred has a domain of the list."""
    write("list", map(domain, range(100_000)))
    names = (domain(n if n % 100 == 0 else -n) for n in range(10_000))
    return "".join(f'{{"host":"{name}","path":"'.ljust(97, "x") + '"}\n' for name in names).encode()


def long_list(size: int) -> Job:
    write("list", (f"{n * 0x9E3779B97F4A7C15 % 2**96:024x}.com" for n in range(size)))
    return Job("scan --count -f list list", prints(size))


def feed(size: int) -> Job:
    write("feed", ["ioc,threat", *(f'{domain(n)},"kind {n % 9}"' for n in range(size))])
    return Job("scan --count -w --column ioc --label-column threat -f feed feed", prints(size))


def log(size: int) -> Job:
    return Job("scan --count -w -f list", prints(100 * size), [log_block()] * size)


def packed_log(size: int) -> Job:
    return Job("scan --count -w -f list", prints(100 * size), [gzip.compress(log_block())] * size)


def json_log(size: int) -> Job:
    return Job("scan --count -x --field host -f list", prints(100 * size), [log_block()] * size)


def one_line(size: int) -> Job:
    return Job("grep -c -w -e cod", prints(1), [b"codling " * 125_000] * size + [b"cod"])


def nested(size: int) -> Job:
    """The list and the text both grow, so a cost for each nested match would be a square."""
    write("list", ("-" * length for length in range(1, size + 1)))
    lines = [(b"-" * size + b"\n") * 20_000]
    return Job("scan --count --match longest -f list", prints(20_000), lines)


def periodic(size: int) -> Job:
    write("list", ["ab" * size])
    return Job("scan --count -f list", prints(9 * size + 1), [b"ab" * 10 * size])


def sparse_rows(size: int) -> Job:
    rng = random.Random(1)
    rows: set[str] = set()
    while len(rows) < size:
        ones = rng.sample(range(100), 4)
        rows.add(",".join("1" if column in ones else "0" for column in range(100)))
    write("list", sorted(rows))
    return Job("scan --count -f list list", prints(size))


def segment(client: int, is_reply: bool, sequence: int, flags: int, data: bytes = b"") -> bytes:
    """A record of a capture of raw IP."""
    hosts, ports = (0x0A000000 + client, 0xCB007105), (1024, 80)
    way = -1 if is_reply else 1
    ip = struct.pack(">BxH4xBB2xII", 0x45, 40 + len(data), 64, 6, *hosts[::way])
    tcp = struct.pack(">HHIIBBH4x", *ports[::way], sequence, 1, 0x50, flags, 65535)
    return struct.pack("<4I", 1, 0, 40 + len(data), 40 + len(data)) + ip + tcp + data


def flows(size: int) -> Job:
    def capture() -> Iterator[bytes]:
        yield PCAP_HEADER
        for n in range(size):
            request = b"GET /%s HTTP/1.1\r\n\r\n" % (b"cod" if n == size - 1 else b"eel")
            handshake = segment(n, False, 0, SYN) + segment(n, True, 0, SYN | ACK)
            yield handshake + segment(n, False, 1, ACK, request)

    write("rules", ['alert http any any -> any any (msg:"found"; http.uri; content:"cod"; sid:1;)'])
    return Job("ids -S rules", lambda printed: printed.count('"found"') == 1, capture())


def rules(size: int) -> Job:
    rule = 'alert dns any any -> any any (dns.query; content:"{}"; nocase; sid:{};)'
    write("rules", (rule.format(domain(n), n + 1) for n in range(size)))
    return Job("ids --check -S rules", prints(f"{size} loaded, 0 skipped"))


def matrix(size: int) -> Job:
    order = round(size**0.5)
    rows = ("0.25 " * n + f"{order} " + "0.25 " * (order - 1 - n) for n in range(order))
    write("matrix", (f"{row}{7 * (order + (order - 1) / 4)}" for row in rows))
    return Job(
        "solve --x-only matrix",
        lambda printed: [round(float(x), 9) for x in printed.split()] == [7] * order,
    )


JOBS: list[tuple[str, Callable[[int], Job], int]] = [
    ("compile 500,000 indicators, and search the list itself", long_list, 500_000),
    ("the same for a CSV feed of 200,000 rows", feed, 200_000),
    ("search 100 MB of logs from a pipe for 100,000 domains", log, 100),
    ("the same, gzipped", packed_log, 100),
    ("the same, with `--field`", json_log, 100),
    ("`grep -c -w` on a line of 20 MB, full of near misses", one_line, 20),
    ("the longest of 200 nested entries, on 20,000 lines", nested, 200),
    ("a periodic entry of 200 KB, in a run ten times as long", periodic, 100_000),
    ("5,000 rows that are nearly all zeros, in themselves", sparse_rows, 5_000),
    ("inspect 50,000 HTTP flows that stay open", flows, 50_000),
    ("load 20,000 rules", rules, 20_000),
    ("solve a matrix of 400,000 numbers", matrix, 400_000),
]


def measure(job: Job) -> tuple[float, float]:
    """CPU seconds and peak megabytes."""
    command = [GILLNET, *job.arguments.split(), "--engine", "cpu", "--threads", "1"]
    with open("out", "wb") as out, open("err", "wb") as err:
        timed = ["time", "-f", "%U %S %M", *map(str, command)]
        with subprocess.Popen(timed, stdin=subprocess.PIPE, stdout=out, stderr=err) as process:
            assert process.stdin
            process.stdin.writelines(job.stdin)
    printed, messages = Path("out").read_text(), Path("err").read_text()
    if process.returncode or not job.is_right(printed):
        sys.exit(f"gillnet {job.arguments} gave a wrong answer: {printed[-200:]}{messages}")
    user, system, peak = map(float, messages.splitlines()[-1].split())
    return user + system, peak * 1024 / 1e6


def main() -> int:
    rows: list[list[Cell]] = []
    too_fast = []
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name, make, size in JOBS:
            usual, tenfold = measure(make(size)), measure(make(10 * size))
            allowed = MOST_TIME_GROWTH * max(usual[0], LEAST_SECONDS), MOST_MEMORY_GROWTH * usual[1]
            # A virtual machine's first touch of its memory can double a time.
            if tenfold[0] > allowed[0]:
                tenfold = measure(make(10 * size))
            rows.append([name, *(f"{s:.2f} s, {mb:,.0f} MB" for s, mb in (usual, tenfold))])
            if tenfold[0] > allowed[0] or tenfold[1] > allowed[1]:
                too_fast.append(name)
    print_table("Growth", ["job", "usual size", "ten times that"], rows)
    for name in too_fast:
        print(f"grew faster than the job: {name}", file=sys.stderr)
    return int(bool(too_fast))


if __name__ == "__main__":
    sys.exit(main())
