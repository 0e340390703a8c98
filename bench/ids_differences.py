#!/usr/bin/env python3
"""Compares the alerts of gillnet ids and Suricata on seeded traffic and rules.

rules    rules made at random from the bytes of the public captures
damage   those rules, on the captures with packets dropped, repeated and reordered
http     malformed HTTP messages, with a rule for each size of each buffer

The status is 1 if the first has over 0.5% of its rules miss a flow, or the second misses over 1% of
the alerts. The third only reports.
"""

import argparse
import ipaddress
import json
import lzma
import random
import re
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ids import (
    GILLNET,
    PCAP_HEADER,
    SHARED,
    SURICATA_SETTINGS,
    address_ends,
    ethernet_frames,
    find_suricata,
)

Alert = tuple[int, str, int, str, int]

# Each buffer, and where a message has the bytes that go into it.
REQUEST = rb"(?s)\A[A-Z]{3,8} "
RESPONSE = rb"(?s)\AHTTP/1\.. "
SOURCES = {
    "http.uri": REQUEST + rb"(\S+)",
    "http.uri.raw": REQUEST + rb"(\S+)",
    "http.request_line": REQUEST + rb"([^\r]+)",
    "http.host": REQUEST + rb".*?\nHost: ([a-z.]+)",
    "http.user_agent": REQUEST + rb".*?\nUser-Agent: ([^\r]+)",
    "http.cookie": REQUEST + rb".*?\nCookie: ([^\r]+)",
    "http.header": rb"(?s)\A[^\n]*HTTP/1[^\n]*\n(.*?)\r\n\r\n",
    "http.start": rb"(?s)\A([^\n]*HTTP/1.*?\r\n\r\n)",
    "http.request_body": REQUEST + rb".*?\r\n\r\n(.+)",
    "http.server": RESPONSE + rb".*?\nServer: ([^\r]+)",
    "file.data": RESPONSE + rb".*?\r\n\r\n(.+)",
    "dns.query": rb"(?s)\A..\x01\x00\x00\x01\x00{5}..([a-z0-9-]+)",
    "tls.sni": rb"(?s)\A\x16\x03...\x01.*?\x00([a-z0-9-]+\.[a-z0-9.-]{5,})",
    "tls.certs": rb"(?s)\A\x16\x03.*?\x55\x04\x03..(.{8})",
    "flow:established": rb"(?s)(.+)",
}
HTTP_BUFFERS = [
    *(
        f"flow:to_server; http.{name}"
        for name in [
            "method",
            "uri",
            "uri.raw",
            "protocol",
            "host",
            "host.raw",
            "request_line",
            "start",
            "header",
            "header.raw",
            "header_names",
            "cookie",
            "user_agent",
            "request_body",
        ]
    ),
    *(
        f"flow:to_client; http.{name}"
        for name in ["stat_code", "stat_msg", "response_line", "start", "header", "header.raw"]
    ),
    "flow:to_client; file.data",
]
ODD_BYTES = [
    b" ",
    b"\t",
    b"\r",
    b"\n",
    b"\r\n",
    b"\r\n ",
    b":",
    b"\0",
    b"/",
    b"/.",
    b"/..",
    b"\\",
    b"%",
    b"%2f",
    b"%u0041",
    b"%c0%af",
    b"\xe9",
    b"?",
    b"#",
    b"@",
    b";",
    b"0",
]


def public_frames() -> list[bytes]:
    """Each capture gets its own addresses, so that no two share a flow."""
    frames = []
    for number, path in enumerate(sorted(SHARED.glob("captures/*.xz"))):
        for frame, _ in ethernet_frames(lzma.decompress(path.read_bytes())):
            fresh = bytearray(frame)
            for at in address_ends(frame):
                fresh[at] ^= number
            frames.append(bytes(fresh))
    return frames


def payload_of(frame: bytes) -> bytes:
    if frame[12:15] != b"\x08\0\x45" or len(frame) < 54 or frame[23] not in (6, 17):
        return b""
    return frame[34 + (8 if frame[23] == 17 else frame[46] // 16 * 4) :]


def random_rules(frames: list[bytes], count: int, chance: random.Random) -> Iterator[str]:
    payloads = list(filter(None, map(payload_of, frames)))
    for keyword, pattern in SOURCES.items():
        found = (match[1] for match in map(re.compile(pattern).match, payloads) if match)
        texts = sorted({text for text in found if len(set(text)) >= 6})
        for text in chance.choices(texts, k=count // len(SOURCES)):
            size = chance.randint(6, min(len(text), 24))
            part = text[chance.randint(0, len(text) - size) :][:size]
            yield f'{keyword}; content:"|{part.hex()}|";'


def damaged(frames: list[bytes], chance: random.Random) -> list[bytes]:
    """Of the frames, 2% are dropped, 2% come twice and 2% come up to three places late."""
    placed = []
    for place, frame in enumerate(frames):
        late = place + chance.randint(1, 3) + 0.5
        fates: list[list[float]] = [[], [place, late], [late], [place]]
        placed += [(at, frame) for at in chance.choices(fates, [2, 2, 2, 94])[0]]
    return [frame for _, frame in sorted(placed)]


def connection(port: int, messages: list[bytes]) -> Iterator[bytes]:
    hosts, ports, sent = [b"\n\0\0\1", b"\n\0\0\2"], [port, 80], [100, 900]
    steps = [(0, b"", 2), (1, b"", 18), (0, b"", 16)]
    for turn, message in enumerate(messages):
        steps += [(turn % 2, message, 24), (1 - turn % 2, b"", 16)]
    for who, data, flags in [*steps, (0, b"", 17), (1, b"", 17), (0, b"", 16)]:
        ack = sent[1 - who] if flags & 16 else 0
        ip = (
            struct.pack(">BBHIBBH", 69, 0, 40 + len(data), 0, 64, 6, 0)
            + hosts[who]
            + hosts[1 - who]
        )
        tcp = struct.pack(
            ">HHIIBBHI", ports[who], ports[1 - who], sent[who], ack, 80, flags, 65535, 0
        )
        yield bytes(12) + b"\x08\0" + ip + tcp + data
        sent[who] += len(data) + bool(flags & 3)


def malformed_http(count: int, chance: random.Random) -> Iterator[list[bytes]]:
    """A request and a response, with one or two changes to either."""
    bodies = [
        b"Content-Length: 4\r\n\r\nbody",
        b"Transfer-Encoding: chunked\r\n\r\n4\r\nbody\r\n0\r\n\r\n",
    ]
    for _ in range(count):
        target = chance.choice([b"/ab/cd/e?f=g", b"http://h.i:80/ab/c"])
        messages = [
            b"POST %s HTTP/1.1\r\nHost: a.b\r\nUser-Agent: c d\r\nCookie: e\r\n%s"
            % (target, chance.choice(bodies)),
            b"HTTP/1.1 200 OK\r\nServer: a\r\n" + chance.choice(bodies),
        ]
        side = chance.random() < 0.25
        for _ in range(chance.randint(1, 2)):
            text = messages[side]
            at = chance.randrange(8 if side else 5, len(text))
            messages[side] = (
                text[:at] + chance.choice([b"", *ODD_BYTES]) + text[at + chance.randint(0, 1) :]
            )
        yield messages


def alerts_in(output: bytes) -> Counter[Alert]:
    return Counter(
        (
            e["alert"]["signature_id"],
            str(ipaddress.ip_address(e["src_ip"])),
            e.get("src_port", 0),
            str(ipaddress.ip_address(e["dest_ip"])),
            e.get("dest_port", 0),
        )
        for e in map(json.loads, output.splitlines())
    )


def run_both(
    suricata: str, folder: Path, frames: list[bytes], rules: list[str]
) -> tuple[Counter[Alert], Counter[Alert]]:
    """Suricata's alerts, then gillnet's. A rule's sid is its place, from 1."""
    folder.mkdir(parents=True, exist_ok=True)
    capture, rule_file, log = (folder / name for name in ("input.pcap", "test.rules", "eve.json"))
    records = (
        struct.pack("<4I", *divmod(1_700_000_000 * 10**6 + 200 * n, 10**6), len(f), len(f)) + f
        for n, f in enumerate(frames)
    )
    capture.write_bytes(PCAP_HEADER + b"".join(records))
    rule_file.write_text(
        "".join(
            f"alert {proto} any any -> any any ({rule} sid:{sid};)\n"
            for sid, rule in enumerate(rules, 1)
            for proto in ["tcp" if rule.startswith("flow:established") else "ip"]
        )
    )
    log.unlink(missing_ok=True)
    command: list[str | Path] = [suricata, "-c", SHARED / "oracle/suricata.yaml", "-k", "none"]
    for setting in [*SURICATA_SETTINGS, "packet-alert-max=255"]:
        command += ["--set", setting]
    command += ["--runmode", "single", "-S", rule_file, "-r", capture, "-l", folder]
    subprocess.run(command, capture_output=True, check=True)
    ours = subprocess.run(
        [GILLNET, "ids", "-S", rule_file, "-r", capture], capture_output=True, check=True
    )
    return alerts_in(log.read_bytes()), alerts_in(ours.stdout)


def report(
    name: str, rules: list[str], theirs: Counter[Alert], ours: Counter[Alert]
) -> tuple[float, float]:
    """The shares of Suricata's alerts that are missed, and of the rules that miss a whole flow."""
    missed, extra = theirs - ours, ours - theirs
    blind = {alert[0] for alert in theirs.keys() - ours.keys()}
    shares = missed.total() / theirs.total(), len(blind) / len(rules)
    print(
        f"{name}: of {theirs.total()} alerts, {missed.total()} are missed ({shares[0]:.2%}), and "
        f"{extra.total()} are added; "
        f"of {len(rules)} rules, {len(blind)} miss a flow ({shares[1]:.2%})"
    )
    for label, alerts in [("missed", missed), ("added", extra)]:
        kinds = Counter(rules[alert[0] - 1].rsplit("; ", 1)[0] for alert in alerts.elements())
        print(f"  {label}:", ", ".join(f"{count} {kind}" for kind, count in kinds.most_common()))
    return shares


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("trials", nargs="*", default=["rules", "damage", "http"])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=1500, help="of rules, or of messages (1500)")
    parser.add_argument(
        "--keep", type=Path, help="a folder for the captures, rules and Suricata's logs"
    )
    args = parser.parse_args()
    suricata = find_suricata() if SHARED.exists() else None
    if not suricata:
        sys.exit(f"This needs Suricata, and the captures in {SHARED}.")
    ok = True
    for trial in args.trials:
        chance = random.Random(args.seed)
        if trial == "http":
            talks = enumerate(malformed_http(args.count, chance), 1024)
            frames = [frame for port, messages in talks for frame in connection(port, messages)]
            rules = [f"{name}; bsize:{size};" for name in HTTP_BUFFERS for size in range(1, 140)]
        else:
            frames = public_frames()
            rules = list(random_rules(frames, args.count, chance))
            rules += [f"flow:to_server; http.{name}; absent;" for name in ("host", "user_agent")]
        with tempfile.TemporaryDirectory() as scratch:
            folder = args.keep or Path(scratch)
            found = whole = run_both(
                suricata, folder / trial.replace("damage", "rules"), frames, rules
            )
            if trial == "damage":
                found = run_both(suricata, folder / trial, damaged(frames, chance), rules)
        of_alerts, of_rules = report(trial, rules, *found)
        if trial == "damage":
            unseen = found[1] - (found[0] | whole[0])
            invented = unseen - whole[1]
            print(
                f"  without the damage, Suricata gives all but {unseen.total()} of the added "
                f"alerts, and gillnet all but {invented.total()} of those"
            )
        ok &= {"rules": of_rules <= 0.005, "damage": of_alerts <= 0.01}.get(trial, True)
    return 0 if ok else 1


if __name__ == "__main__":
    sys.exit(main())
