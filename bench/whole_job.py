#!/usr/bin/env python3
"""Time the whole job: `gillnet scan --count` with a saved index, over logs as people keep them.

Rates are in GB/s of plain text: the medians of interleaved runs on files in the page cache, with
start-up. The peer only unpacks, or takes out the field, and is timed on a part. A row is refused
if a count, or the number of matches printed, differs from the CPU's on the plain text.

One haystack is packed once and repeated, since packing all of it would take longer than the runs.
"""

import ctypes
import gzip
import json
import os
import re
import struct
import subprocess
import sys
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from run import Cell, print_table
from unpack import Bench, is_installed, make_parser, run_parts
from workloads import read_manifest

FRAME = 4 << 20
SMALL = 1 << 20


def write_repeated(
    name: str, piece: bytes, times: int, head: bytes = b"", tail: bytes = b""
) -> None:
    with open(name, "wb", buffering=0) as file, ThreadPoolExecutor() as threads:
        file.write(head)
        places = range(len(head), len(head) + times * len(piece), len(piece))
        list(threads.map(lambda at: os.pwrite(file.fileno(), piece, at), places))
        os.pwrite(file.fileno(), tail, places.stop)


def through(command: str, data: bytes) -> bytes:
    return subprocess.run(command.split(), input=data, capture_output=True, check=True).stdout


def deflate(text: bytes) -> bytes:
    """Blocks of the size that GNU gzip writes, which end on a byte and can be repeated."""
    packer = zlib.compressobj(6, zlib.DEFLATED, -15, 9)
    return packer.compress(text) + packer.flush(zlib.Z_SYNC_FLUSH)


def write_gzip(name: str, text: bytes, blocks: bytes, times: int) -> None:
    combine = ctypes.CDLL("libz.so.1").crc32_combine
    combine.restype, combine.argtypes = ctypes.c_ulong, [ctypes.c_ulong] * 3
    crc, of_text = 0, zlib.crc32(text)
    for _ in range(times):
        crc = combine(crc, of_text, len(text))
    tail = b"\3\0" + struct.pack("<II", crc, times * len(text) % 2**32)
    write_repeated(name, blocks, times, b"\x1f\x8b\x08\0\0\0\0\0\0\x03", tail)


def write_files(name: str, packed: list[bytes], times: int) -> None:
    with ThreadPoolExecutor() as threads:
        paths = (Path(f"{name}.{i}") for i in range(times * len(packed)))
        list(threads.map(Path.write_bytes, paths, packed * times))


def write_rotated(name: str, text: bytes, blocks: bytes, times: int) -> None:
    write_gzip(f"{name}.0", text, blocks, 1)
    write_files(name, [Path(f"{name}.0").read_bytes()], times)


def small_gzips(text: bytes) -> list[bytes]:
    cuts = [0, *(text.rindex(b"\n", 0, at) + 1 for at in range(SMALL, len(text), SMALL)), len(text)]
    with ThreadPoolExecutor() as threads:
        return list(threads.map(lambda at, end: gzip.compress(text[at:end], 6), cuts, cuts[1:]))


def zstd_frames(text: bytes) -> bytes:
    frames = [text[at : at + FRAME] for at in range(0, len(text), FRAME)]
    with ThreadPoolExecutor() as threads:
        return b"".join(
            threads.map(lambda f: through(f"zstd -q --stream-size={len(f)}", f), frames)
        )


def json_lines(text: bytes) -> bytes:
    lines = text[: len(text) // 2].decode(errors="ignore").splitlines()
    events = ({"n": n, "event": {"kind": "log", "text": line}} for n, line in enumerate(lines))
    return "".join(f"{json.dumps(event)}\n" for event in events).encode()


@dataclass(frozen=True)
class Form:
    name: str
    text: bytes
    write: Callable[[str, int], None]  # so many times the text, as files that start with that name
    peer: str
    options: str = ""
    peer_share: int = 16  # the peer is timed on one part in so many


def forms_of(text: bytes) -> list[Form]:
    with ThreadPoolExecutor() as threads:
        jobs = [deflate, lambda t: through("bgzip -@ 4", t), zstd_frames, json_lines]
        small = threads.submit(small_gzips, text)
        event_blocks = threads.submit(lambda: deflate(json_lines(text)))
        blocks, bgzf, frames, events = threads.map(lambda job: job(text), jobs)
    each_file = "ls $F | xargs -n 16 -P $T pigz -d -c"
    return [
        Form("plain", text, lambda f, n: write_repeated(f, text, n), "cat $F"),
        Form("one .gz", text, lambda f, n: write_gzip(f, text, blocks, n), "pigz -d -c $F"),
        Form("BGZF", text, lambda f, n: write_repeated(f, bgzf, n), "bgzip -d -c -@ $T $F"),
        Form(
            "rotated .gz",
            text,
            lambda f, n: write_rotated(f, text, blocks, n),
            "ls $F | xargs -n 1 -P $T pigz -d -c",
        ),
        Form("1 MiB in each .gz", text, lambda f, n: write_files(f, small.result(), n), each_file),
        Form(
            "zstd, 4 MiB frames", text, lambda f, n: write_repeated(f, frames, n), "zstd -d -c $F"
        ),
        Form(
            "JSON Lines, --field",
            events,
            lambda f, n: write_repeated(f, events, n),
            "jq -r .event.text $F",
            "--field event.text",
            256,
        ),
        Form(
            "one .gz of JSON Lines, --field",
            events,
            lambda f, n: write_gzip(f, events, event_blocks.result(), n),
            "pigz -d -c $F | jq -r .event.text",
            "--field event.text",
            256,
        ),
    ]


class WholeJob(Bench):
    def measure(self, form: Form, engines: list[str]) -> list[Cell]:
        times = max(1, round((self.args.size << 20) / len(form.text)))
        threads, scan = len(self.cores), f"$G scan {form.options} --index ioc.gn"
        Path("once").write_bytes(form.text)
        once = self.race(threads, "once", [f"{scan} --engine cpu -c $F"])[0].count or 0
        form.write("logs.gz", times)
        commands = [f"{scan} --engine {engine} -c $F" for engine in engines]
        timings = self.race(threads, "logs*", [*commands, f"{scan} $F | wc -l"])
        cells: list[Cell] = [times * len(form.text) / each.seconds / 1e9 for each in timings]
        if form.peer and is_installed(form.peer) and not self.args.without_peers:
            few = max(1, times // form.peer_share)
            form.write("some.gz", few)  # bgzip wants that ending
            peer = self.race(threads, "some*", [f"{form.peer} >/dev/null"])
            cells += [
                re.split(r" -P \$T | \| ", form.peer)[-1].split()[0],
                few * len(form.text) / peer[0].seconds / 1e9,
            ]
        for file in [*Path().glob("logs*"), *Path().glob("some*")]:
            file.unlink()
        return self.row(form.name, [once * times, *(each.count for each in timings)], *cells)

    def whole(self) -> None:
        workload = next(w for w in read_manifest(self.args.workloads) if w.name == "ioc-1m")
        self.shell(f"$G compile {' '.join(workload.flags)} -f $F -o ioc.gn", str(workload.patterns))
        probe = [self.args.gillnet, "scan", "--engine", "gpu", "-e", "a", os.devnull]
        has_gpu = subprocess.run(probe, capture_output=True).returncode == 1
        engines = [each for each in self.args.engines if each != "gpu" or has_gpu]
        chosen = [form for form in forms_of(self.logs) if re.search(self.args.only, form.name)]
        headings = ["kept as", *engines, "auto, printing", "peer", "its rate"]
        title = f"ioc-1m over {self.args.size} MiB of logs, {len(self.cores)} threads"
        print_table(title, headings, [self.measure(form, engines) for form in chosen])


def main() -> int:
    parser = make_parser(__doc__, ["whole"], 1024)
    parser.add_argument("--engines", nargs="+", default=["cpu", "gpu", "auto"])
    parser.add_argument("--without-peers", action="store_true")
    return run_parts(parser, WholeJob, ["whole"])


if __name__ == "__main__":
    sys.exit(main())
