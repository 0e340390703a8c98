"""A capture's blocks are decoded in any order, and searched as they lie. Neither changes a byte of
the output. The reference has blocks too small to be searched, so it puts every stream together."""

import base64
import functools
import os
import random
import re
import struct

import pytest
from conftest import ENGINE
from craft import ACK, CLIENT, FIN, SERVER, URG, Capture, datagram, fragments, ip
from recording import numbered

SEED = int(os.environ.get("GILLNET_TEST_SEED", "1"))
ROUNDS = max(1, int(float(os.environ.get("GILLNET_TEST_SCALE", "1"))))
MAPPED = 1 << 20  # a smaller file is copied
WORDS = [b"needle", b"needles", b"dle.ex", b"kiosk", b"evil.example", b"0123456789abcdef" * 4]
LISTS = {
    "plain": (WORDS, []),
    "short": ([b"\x7f", b"q~", *WORDS], []),
    "words": (WORDS, ["--boundary", "word"]),
    "folded": (WORDS, ["--ignore-case"]),
    "accents": (
        ["café".encode(), "Straße".encode(), *WORDS],
        ["--ignore-case", "--boundary", "word"],
    ),
    "lines": (WORDS, ["--boundary", "line"]),
    "encoded": (WORDS, ["--also", "base64,utf16"]),
}
SPELLINGS = [
    *LISTS["short"][0],
    *(text.encode() for text in ("NeeDLE", "\u212aio\u017fk", "cafe\u0301", "CAFÉ", "STRA\u1e9eE")),
    base64.b64encode(b"a needle in it"),
    "needle".encode("utf-16-le"),
    b"needl",
]
NEIGHBOURS = [b"", b"", b" ", b"\n", b"\r\n", b"x", b"\0", "é".encode(), "\ufeff".encode()]
NOISE = bytes.maketrans(b"\x7f~", b"..")


def segments_of(rng):
    """One direction's segments, as (offset, bytes). Most words lie at a cut, or across one."""
    text, cuts = b"", {0}
    for _ in range(rng.randrange(1, 12)):
        size = rng.choice([0, 3, 100, 3000, 6000])
        filler = rng.randbytes(size).translate(NOISE)
        text += filler if rng.random() < 0.7 else filler.hex(" ", 5).encode()[:size]
        word = rng.choice(NEIGHBOURS) + rng.choice(SPELLINGS) + rng.choice(NEIGHBOURS)
        cuts |= {len(text) + rng.randrange(-2, len(word) + 3) for _ in range(rng.randrange(5))}
        text += word
    cuts |= set(range(0, len(text), rng.choice([150, 536, 1400])))
    edges = sorted(cut for cut in cuts if 0 <= cut < len(text))
    return [(at, text[at:end]) for at, end in zip(edges, [*edges[1:], len(text)], strict=True)]


def damage(rng, segments):
    """Loses, repeats, overlaps and delays some. An overlap may have other bytes."""
    text, sent = b"".join(data for _, data in segments), []
    for at, data in segments:
        fault = rng.randrange(30)
        if fault == 0:
            start = max(at - rng.randrange(80), 0)
            sent.append((start, text[start : at + len(data) + rng.randrange(80)]))
        elif fault == 1:
            sent.append((max(at + rng.randrange(-9, 9), 0), rng.choice(SPELLINGS)))
        if fault != 2:
            sent.insert(
                max(len(sent) - rng.randrange(4), 0) if fault == 3 else len(sent), (at, data)
            )
        if fault == 4:
            sent.append(rng.choice(sent))
    return sent


def conversation(rng, capture, port, streams):
    """Yields after each packet. `streams` gets the bytes of each direction that is not damaged."""
    hosts = (f"10.0.{rng.randrange(3)}.{rng.randrange(9)}", SERVER)
    is_damaged = rng.random() < 0.7
    link = capture.connect(port, 80, hosts=hosts, handshake=not is_damaged or rng.random() < 0.8)
    sides = [segments_of(rng), segments_of(rng)]
    if is_damaged:
        sides = [damage(rng, segments) for segments in sides]
    else:
        streams[port, 80], streams[80, port] = (b"".join(d for _, d in each) for each in sides)
    while any(sides):
        side = rng.choice([side for side in (0, 1) if sides[side]])
        at, data = sides[side].pop(0)
        flags = ACK | (URG if is_damaged and rng.random() < 0.01 else 0)
        flags |= FIN if not sides[side] and rng.random() < 0.5 else 0
        packet = link.packet(side, at, data, flags, urgent=len(data))
        link.sent[side] = max(link.sent[side], at + len(data))
        parts = fragments(packet, [24], port) if len(data) > 9 and rng.random() < 0.02 else [packet]
        capture.add(*rng.sample(parts, len(parts)))
        if rng.random() < 0.3:
            link.acknowledge(1 - side)
        if rng.random() < 0.05:
            word = rng.choice(SPELLINGS) * rng.randrange(2) + rng.choice(NEIGHBOURS)
            inner = rng.choice([datagram(7, 9, word, hosts[0]), ip(CLIENT, SERVER, 253, word)])
            capture.add(rng.choice([inner, ip("192.0.2.1", "192.0.2.2", 4, inner)]))
        yield


@functools.cache
def traffic(seed):
    rng, capture, streams, talking = random.Random(seed), Capture(), {}, []
    for port in range(1024, 1090):
        talking.append(conversation(rng, capture, port, streams))
        while len(talking) > (8 if port < 1089 else 0):
            if next(chosen := rng.choice(talking), "ended"):
                talking.remove(chosen)
            capture.wait(rng.choice([0, 0.02]))
    assert len(capture.pcap()) > MAPPED
    return capture, streams


@pytest.fixture
def read(ids, tmp_path):
    def run(rules, *options, block_size=0, status=0):
        options = ("-r", "capture", "--stats", *options)
        done = ids(b"", rules, *options, status=status, GILLNET_BLOCK_SIZE=str(block_size))
        done.summary = done.stderr[done.stderr.index("alerts: ") :]
        done.cleared = done.count("cleared in place")
        done.redone = int(re.search(r"decoded twice: (\d+)", done.stderr)[1])
        return done

    return run


def compare_with_reference(read, rng, *options, status=0):
    expected = read(
        None, *options, "--engine", "cpu", "--threads", "1", block_size=4096, status=status
    )
    assert expected.stdout and not expected.cleared
    ways = [("--threads", "1"), ("--threads", str(rng.choice([2, 5]))), ("--filter", "len > 0")]
    is_slow = {"GILLNET_STANDIN", "GILLNET_SANITIZED"} & set(os.environ)
    for way in [rng.choice(ways[1:])] if is_slow else ways:
        run = read(None, *options, *way, block_size=rng.choice([0, 50_000, 300_001]), status=status)
        assert run.cleared > MAPPED // 4
        assert (run.stdout, run.summary) == (expected.stdout, expected.summary)
    return expected


@pytest.mark.parametrize("seed", range(SEED, SEED + ROUNDS))
@pytest.mark.parametrize("name", LISTS)
def test_lists_alert_as_if_every_stream_were_put_together(read, tmp_path, name, seed):
    rng, (words, options) = random.Random(f"{name}{seed}"), LISTS[name]
    capture, streams = traffic(seed)
    (tmp_path / "capture").write_bytes(rng.choice([capture.pcap, capture.pcapng])())
    (tmp_path / "list").write_bytes(b"\n".join(words))
    run = compare_with_reference(read, rng, "-f", "list", *options)
    if not options:
        found = {
            ((event.get("src_port"), event.get("dest_port")), event["alert"]["signature"].encode())
            for event in run.events
        }
        assert {each for each in found if each[0] in streams} == {
            (ports, word) for ports, text in streams.items() for word in words if word in text
        }


@pytest.mark.parametrize("limit", [("--max-flows", "900"), ("--max-memory", "1M")])
def test_the_same_flows_are_ended_at_a_limit(read, tmp_path, limit):
    if ENGINE != "cpu":
        pytest.skip("every checkpoint would be a launch")
    rng, capture, waiting = random.Random(SEED), Capture(), []
    for port in range(1024, 4024):
        waiting.append(capture.connect(port, 80, hosts=(f"10.0.0.{port % 50}", SERVER)))
        waiting[-1].put(0, 0, bytes(rng.randrange(900)) + b"nee")
        if rng.random() < 0.3:
            waiting.pop(rng.randrange(len(waiting))).send(0, b"dle")
    for connection in reversed(waiting):
        connection.send(0, b"dle")
    (tmp_path / "capture").write_bytes(capture.pcap())
    run = compare_with_reference(read, rng, "-e", "needle", *limit, status=2)
    assert limit[0] in run.summary and 900 < len(run.sids) < 3000


def frames_that_alert(run):
    return [event["pcap_cnt"] for event in run.events]


@pytest.mark.parametrize("form", [Capture.pcap, Capture.pcapng])
def test_a_capture_within_a_capture_costs_only_time(read, tmp_path, form):
    inner = form(Capture().add(*[datagram(1, 53, b"pin")] * 600))
    capture = Capture().add(*[datagram(1, 9, b"xx" + inner), datagram(1, 53, b"pin")] * 30)
    (tmp_path / "capture").write_bytes(form(capture))
    run = read(numbered("udp any any -> any 53 (dsize:3;)"), "--threads", "3", block_size=20_000)
    assert frames_that_alert(run) == list(range(2, 61, 2)) and run.redone


@pytest.mark.parametrize("form", [Capture.pcap, Capture.pcapng])
def test_records_are_found_from_anywhere_in_ordinary_traffic(read, tmp_path, form):
    (tmp_path / "capture").write_bytes(form(traffic(SEED)[0]))
    assert read(numbered("udp (dsize:6;)"), "--engine", "cpu", block_size=1027).redone < 10


@pytest.mark.parametrize("sections", [3, 40])
def test_sections_may_begin_anywhere_in_a_mapped_file(read, tmp_path, sections):
    data, count = b"", 1200 // sections
    for link in [1, 101] * (sections // 2) + [1] * (sections % 2):
        capture = Capture(link)
        for _ in range(count):
            (capture.add if link == 1 else capture.frame)(datagram(1, 9, bytes(1000)))
        data += capture.pcapng() + struct.pack("<III", 99, 12, 12)
    (tmp_path / "capture").write_bytes(data)
    run = read(numbered("udp (dsize:1000;)"), "--threads", "3", block_size=30_000)
    assert frames_that_alert(run) == list(range(1, 1201))
