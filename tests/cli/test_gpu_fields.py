"""--field over JSON Lines that the GPU unpacks and checks, beside Python's json."""

import json
import re

import pytest
from on_gpu import ON_STANDIN, deflated, needs_driver, on_both, unpacked_on_gpu
from random_json import SEARCH, dumps, is_json, matches_in, mutated, random_value
from support import objects, rounds, run, write

pytestmark = needs_driver

BLOCKS = {"GILLNET_BLOCK_SIZE": "4096"}  # batches of 256 KiB, of which a fifth is checked at once
COUNT = 2000 if ON_STANDIN else 20_000
FIRST = {"a": {"b": 0}}  # the host reads on until it has seen each path


def was_searched_whole(done, text):
    """Otherwise the GPU would only have been sent the fields' values, or nothing."""
    return int(re.search(rb"\(cpu \d+, gpu (\d+)\)", done.stderr)[1]) > 0.7 * len(text)


def filler(rng):
    return json.dumps({"z": "z" * rng.randint(0, 300)})


@pytest.mark.parametrize("flag", ["", "-w", "-x"])
def test_every_hit_in_a_field_is_found(flag):
    for number, rng in rounds(20):
        records = [FIRST] + [{"z": "z" * 90} | random_value(rng, 0.03) for _ in range(COUNT)]
        text = rng.choice(["\n", "\r\n", "\n \n"]).join(dumps(rng, each) for each in records)
        step, path = 1 + ("\n \n" in text), rng.choice(["a", "a.b"])
        expected = [
            (1 + step * index, *found)
            for index, record in enumerate(records)
            for found in matches_in(record, path, flag)
        ]
        search = ["scan", *SEARCH, *flag.split(), "--field", path, "--json", "--stats"]
        done = run(*search, write("sea", deflated(text.encode())), env=BLOCKS)
        found = [
            (each["line"], each["field"], each["id"]) for each in objects(done.stdout.decode())
        ]
        assert (found, was_searched_whole(done, text)) == (expected, True), number


def test_escapes_are_decoded():
    units = ["\\ud83d", "\\uDE00", "\\u00e9", "\\u20AC", "\\u0000", "\\\\", '\\"', "\\/", "u"]
    units += ["\\b", "\\f", "\\n", "\\r", "\\t"]
    sought = ["😀é", "\ufffd€", "\\u", '"/', "\b\f", "\r\t"]
    for number, rng in rounds(10):
        values = ["".join(rng.choices(units, k=rng.randint(0, 5))) for _ in range(COUNT)]
        text = "".join(f'{{"z":"{"z" * 90}","a":"{each}"}}\n' for each in values)
        decoded = [re.sub("[\ud800-\udfff]", "\ufffd", json.loads(f'"{v}"')) for v in values]
        expected = [i for i, value in enumerate(decoded, 1) if any(s in value for s in sought)]
        search = ["grep", "--decompress", "-n", "--field", "a", "--stats"]
        name = write("sea", deflated(text.encode()))
        done = run(*search, *(f"-e{each}" for each in sought), name, env=BLOCKS)
        found = [int(line.split(b":")[0]) for line in done.stdout.splitlines()]
        assert (found, was_searched_whole(done, text)) == (expected, True), number


def test_every_malformed_line_is_reported():
    for number, rng in rounds(20):
        lines = [json.dumps(FIRST)]
        for _ in range(COUNT):
            lines += [mutated(rng, dumps(rng, random_value(rng, 0))), filler(rng), filler(rng)]
        text = "\n".join(lines)
        name = write("sea", deflated(text.encode()))
        done = run("scan", "-e", "absent", "--field", "a", "--stats", name, env=BLOCKS)
        reported = [int(each) for each in re.findall(rb"^gillnet: sea:(\d+):", done.stderr, re.M)]
        expected = [i for i, line in enumerate(lines, 1) if not is_json(line)]
        assert (reported, was_searched_whole(done, text)) == (expected, True), number


def unusual_lines():
    """What the GPU leaves to the host: long, deep, dense and lenient lines."""
    plain = [b'{"a":"cod","b":"an eel","z":"%s"}' % (b"z" * 200)] * (COUNT // 10)
    unusual = [
        b'{"a":"an eel"}',
        b'{"z":"%s","a":"eel"}' % (b"z" * 70_000),
        b"[" * 70 + b'{"a":"e\\u0065l"}' + b"]" * 70,
        b'\xef\xbb\xbf{"a":[NaN,"eel"]}',
        b'{"a":"eel"',
        b'{"a":"%s"}' % (b"eel " * 500),
        b"\n" * 9000 + b'{"late":"eel"}',
    ]
    return b"\n".join(line for each in unusual for line in [*plain, each])


@pytest.mark.parametrize(
    "search",
    [
        "scan --json --show-line",
        "scan --per-pattern --field late",
        "scan --replace x",
        "grep --decompress -nb",
        "grep --decompress -cv",
        "grep --decompress -m 3",
    ],
)
def test_all_that_is_printed_is_as_from_plain_text(search):
    text = unusual_lines()
    done = on_both([*search.split(), "--field", "a", "-e", "eel"], deflated(text), text, BLOCKS)
    assert done.stdout and unpacked_on_gpu(done)


@pytest.mark.skipif(ON_STANDIN, reason="the stand-in would need minutes")
def test_a_line_too_long_for_a_task():
    text = unusual_lines().replace(b"z" * 70_000, b"z" * 1_500_000)
    search = ["scan", "--field", "a", "-e", "eel"]
    assert on_both(search, deflated(text), text, {"GILLNET_BLOCK_SIZE": "1000000"}).stdout
