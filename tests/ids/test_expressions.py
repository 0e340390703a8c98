"""Lists of expressions, which see each line whole however it was cut into segments."""

import random
import re

import pytest
from craft import Capture, datagram

EXPRESSIONS = [rb"^id=\d+$", rb"k[a-z]{3,}9", rb"a\s*b$", rb"\xff\x00+"]
LIST = ["--syntax", "regex", "--encoding", "bytes", *(f"-e{each.decode()}" for each in EXPRESSIONS)]


def alerts(run):
    return {(e["src_port"], e["alert"]["signature_id"] - 9_000_000) for e in run.events}


@pytest.mark.parametrize("rules", [None, 'alert http any any -> any any (content:"no"; sid:1;)'])
def test_streams_and_datagrams(ids, rules):
    rng = random.Random(1)
    parts = [b"id=", b"12", b"k", b"abc" * 40, b"9", b"a", b" b", b"\n", b"\r\n", b"\xff", b"\0"]
    capture, expected = Capture(), set()
    for port in range(1, 400):
        text = b"".join(rng.choices(parts, k=rng.randint(1, 12)))
        for number, expression in enumerate(EXPRESSIONS):
            if any(re.search(expression, line) for line in re.split(rb"\r?\n", text)):
                expected.add((port, number))
        if port % 4 == 0:
            capture.add(datagram(port, 9, text))
            continue
        connection = capture.connect(port, 9)
        while text:
            size = rng.choice([1, 2, 7, 200])
            connection.send(0, text[:size])
            text = text[size:]
    assert {number for _, number in expected} == {0, 1, 2, 3}
    assert alerts(ids(capture, rules, *LIST)) == expected


def test_a_line_alerts_once_and_tells_what_matched(ids):
    capture = Capture()
    connection = capture.connect(1, 9)
    for piece in (b"kab", b"cd9 and", b" more\r", b"\n", b"rest"):
        connection.send(0, piece)
    (event,) = ids(capture, None, *LIST).events
    assert event["alert"]["metadata"]["match"] == ["kabcd9"]


def test_the_limit_on_a_line(ids):
    capture = Capture()
    connection = capture.connect(1, 9)
    for _ in range(290):
        connection.send(0, b"#" * 60_000)
    connection.send(0, b"\nid=1\n")
    run = ids(capture, None, *LIST, status=2)
    assert (alerts(run), run.count("lines cut at the limit")) == ({(1, 0)}, 1)
