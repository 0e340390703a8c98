"""Hostile traffic meets a limit, under caps on memory and time: it is counted, the rest is
still inspected, and the status is 2. And whatever allocation fails, the run is right or says
that it is not."""

import gzip
import itertools
import lzma
import os
import re
import struct
import subprocess

import pytest
import scenarios
from craft import ACK, CLIENT, SERVER, Capture, datagram, fragments, ip, ipv4
from messages import dns, dns_name, get, http, ok
from recording import numbered

CAP = "-d 400000"
TOO_LARGE = r": the file of rules is too large for .* memory, .* is 1073741824\)"
SENTINEL = 'udp (content:"sentinel";)'


def meet(ids, capture, rule, *options, status=2):
    capture.add(datagram(1, 9, b"sentinel", "10.9.9.9"))
    run = ids(capture, numbered(SENTINEL, rule), *options, limit=CAP, status=status)
    assert 1 in run.sids
    return run


def test_flows(ids):
    capture = Capture()
    for port in range(1, 301):
        capture.connect(port, 9).send(0, b"needle")
    run = meet(ids, capture, 'tcp (content:"needle";)', "--max-flows", "100", "--threads", "1")
    assert (run.count("limit on flows"), run.sids.count(2)) == (201, 300)


def test_reassembly_memory(ids):
    capture = Capture()
    for port in range(1, 101):
        capture.connect(port, 9).put(0, 1, b"needle".ljust(60_000))
    run = meet(ids, capture, 'tcp (content:"needle";)', "--max-memory", "1M")
    assert run.count("limit on memory") > 80 and run.sids.count(2) == 100


def test_waiting_segments(ids):
    capture = Capture()
    connection = capture.connect(1, 9)
    for offset in range(9000, 0, -1):
        connection.put(0, 2 * offset, b"x")
    assert meet(ids, capture, 'tcp (content:"needle";)').count("limit on waiting segments") > 0


def test_waiting_bytes(ids):
    capture = Capture()
    connection = capture.connect(1, 9)
    for number in range(300):
        connection.put(0, 1 + 60_000 * number, bytes(60_000))
    assert meet(ids, capture, 'tcp (content:"needle";)').count("limit on waiting segments") == 1


def test_waiting_fragments(ids):
    first = fragments(datagram(1, 9, bytes(65_000)), [64_000])[0]
    capture = Capture().add(*(first[:4] + struct.pack(">H", n) + first[6:] for n in range(1100)))
    assert meet(ids, capture, 'udp (content:"needle";)').count("limit on waiting fragments") > 0


def test_nesting(ids):
    packet = datagram(1, 9, b"needle")
    for _ in range(40):
        packet = ipv4(CLIENT, SERVER, 4, packet)
    assert (
        meet(ids, Capture().add(packet), 'udp (content:"needle";)').count("limit on nesting") == 1
    )


def test_a_decompression_bomb(ids):
    inner = gzip.compress(b"start" + bytes(10**7), 1)
    bomb = ok(gzip.compress(inner * 300), "Content-Encoding: gzip, gzip")
    capture = Capture().talk(1, 80, get("/"), bomb, get("/"), ok(b"start"))
    run = meet(ids, capture, 'http (file.data; content:"start";)', status=0)
    assert (run.count("bodies cut"), run.sids.count(2)) == (1, 2)


@pytest.mark.parametrize("coding", ["lzma", "gzip, gzip, gzip"])
def test_bombs_of_other_kinds(ids, coding):
    padding = gzip.compress(b"start")[:10] + b"\0\0\0\xff\xff" * 10**6
    huge_dictionary = b"\x5d\xff\xff\xff\xff" + lzma.compress(bytes(10**6), lzma.FORMAT_ALONE)[5:]
    body = huge_dictionary if coding == "lzma" else gzip.compress(gzip.compress(padding))
    bomb = ok(body, f"Content-Encoding: {coding}")
    capture = Capture().talk(1, 80, get("/"), bomb, get("/"), ok(b"start"))
    run = meet(ids, capture, 'http (file.data; content:"start";)', status=0)
    assert (run.count("bodies cut"), run.sids.count(2)) == (1, 1)


@pytest.mark.parametrize(
    "headers", [["A: " + "a" * 300_000], ["A: a"] * 2000], ids=["long", "many"]
)
def test_huge_http_heads(ids, headers):
    capture = Capture().talk(1, 80, get("/needle", *headers), ok(), get("/needle"), ok())
    run = meet(ids, capture, 'http (http.uri; content:"needle";)')
    assert (run.count("HTTP heads cut"), run.sids.count(2)) == (1, 2)


def test_many_small_bombs(ids):
    bomb = ok(gzip.compress(bytes(99_000) + b"end"), "Content-Encoding: gzip")
    capture = Capture()
    for port in range(1, 7):
        connection = capture.connect(port, 80)
        connection.send(0, get("/") * 900, 60_000)
        connection.send(1, bomb * 900, 60_000)
    run = meet(ids, capture, 'http (file.data; content:"end";)', "--max-memory", "16M")
    assert run.sids.count(2) == 5400
    assert run.count("limit on memory") > 0  # bodies that await their sender's next packet count


def test_bombs_in_one_segment(ids):
    bomb = ok(gzip.compress(gzip.compress(bytes(2_000_000))), "Content-Encoding: gzip, gzip")
    capture = Capture()
    connection = capture.connect(1, 80)
    connection.send(0, get("/") * 300, 60_000)
    connection.send(1, bomb * 300, 60_000)
    run = ids(capture, numbered('http (file.data; content:"end";)'), "--body-limit", "2M", status=2)
    assert run.count("parser's limit") > 250  # 64 MiB hold 33


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("padding", [b" \n", b"\r\r"])
def test_heads_of_blank_lines_take_linear_time(ids, side, padding):
    messages = [get("/", "A: b"), ok(b"end", "A: b")]
    messages[side] = messages[side].replace(b"A: b\r", b"A: b\n" + padding * 125_000 + b"C: d\r")
    capture = Capture().talk(1, 80, *messages * 3)
    assert meet(ids, capture, 'http (file.data; content:"end";)', status=0).sids.count(2) == 3


def test_many_messages_end_behind_many_that_are_open(ids):
    capture = Capture()
    connection = capture.connect(1, 80)
    connection.send(0, get("/"))
    connection.send(1, ok())
    for side, data in [(1, b"HTTP 102\n\n" * 6000), (0, b"GET /\n\n" * 8000)]:
        for number in range(4):  # never acknowledged, so all are parsed at once
            offset = connection.sent[side] + number * len(data)
            capture.add(connection.packet(side, offset, data, ACK))
    meet(ids, capture, 'http (http.uri; content:"needle";)', status=0)


def test_records_do_not_repeat_a_huge_url_without_end(ids):
    names = [f"host{number}.example" for number in range(100)]
    parts = b"--B\nContent-Type: a/b\n\nx\n" * 100
    request = http(f"POST /?{'&'.join(names * 5)} HTTP/1.1", "Host: a", body=parts)
    request = request.replace(b"Host", b"Content-Type: multipart/mixed; boundary=B\r\nHost")
    options = ["--boundary", "indicator", *(f"-e{name}" for name in names), "--payload"]
    capture = Capture()
    capture.connect(1, 80).send(0, request, 60_000)
    run = ids(capture, None, *options, "--events", "alert,fileinfo")
    for kind, key in [("alert", "http"), ("alert", "payload"), ("fileinfo", "http")]:
        has_key = [key in event for event in run.events if event["event_type"] == kind]
        assert has_key == [True] * 16 + [False] * 84


def test_depth_and_body_limits_can_be_raised(ids):
    capture = Capture().talk(1, 80, get("/"), ok(b"." * 1_200_000 + b"end"), get("/"), ok(b"end"))
    rule = 'http (file.data; content:"end";)'
    run = meet(ids, capture, rule, status=0)
    assert (run.count("limit on depth"), run.count("bodies cut"), run.sids.count(2)) == (1, 1, 0)
    run = meet(ids, capture, rule, "--stream-depth", "0", "--body-limit", "2M", status=0)
    assert run.sids.count(2) == 2


def test_an_ftp_transfer_is_read_past_the_body_limit(ids):
    lines = [b"USER a", b"230 In", b"PASV", b"227 Ok (203,0,113,5,19,136)", b"RETR a", b"150 Ok"]
    capture = Capture().talk(1, 21, *(line + b"\r\n" for line in lines))
    capture.talk(2, 5000, b"", b"." * 150_000 + b"end")
    assert ids(capture, numbered('ftp-data (file.data; content:"end";)')).sids == [1]


def test_unanswered_requests(ids):
    capture = Capture()
    capture.connect(1, 80).send(0, get("/needle") * 5000, 10 * len(get("/needle")))
    run = meet(ids, capture, 'http (http.uri; content:"needle";)')
    assert run.count("limit on unanswered") > 0 and run.sids.count(2) == 5000


def test_fields_and_name_loops(ids):
    many = dns("a", flags=0x8180, sections=([("a", 1, b"")] * 5000, (), ()))
    loop = dns("a").replace(dns_name("a"), b"\xc0\x0c")
    capture = Capture().add(datagram(1, 53, dns("a")), datagram(1, 53, loop))
    capture.add(datagram(53, 1, many, SERVER, CLIENT))
    run = meet(ids, capture, 'dns (dns.answers.rrname; content:"b";)')
    dropped = 5000 + 1 - 4096  # the message itself is a field, for its alerts
    assert (run.count("fields dropped"), run.count("could not be parsed")) == (dropped, 1)


def test_regular_expression_work(ids):
    capture = Capture().add(datagram(1, 9, b"a" * 60 + b"!b"))
    run = meet(ids, capture, 'udp (pcre:"/^(a|aa)+(?=bb|b)/";)')
    assert run.count("regular-expression work") == 1
    assert "rules:2: sid 2 was given up at a limit on its work, first in packet 1" in run.stderr


@pytest.mark.parametrize(
    "options",
    [
        'pcre:"/(a|aa)+b/";',
        'pcre:"/(a|aa)*$/"; isdataat:!1,relative;',
        'pcre:!"/^(a|aa)+b/";',
        'content:"a"; pcre:"/^(a|aa)+b/R";',
    ],
)
def test_the_linear_engine_never_gives_up(ids, options):
    capture = Capture().add(datagram(1, 9, b"a" * 60 + b"!aab"))
    assert 2 in meet(ids, capture, f"udp ({options})", status=0).sids


def test_backtracking(ids):
    rule = (
        "udp (" + 'content:"a"; within:50; ' * 12 + 'content:"aab"; within:50; content:"aaaaaaaa";)'
    )
    capture = Capture().add(datagram(1, 9, b"aab" + b"a" * 1400))
    run = meet(ids, capture, rule)
    assert run.count("limit on backtracking") == 1 and "rules:2: sid 2 was given up" in run.stderr


def test_host_records(ids):
    capture = Capture().add(*(ip(f"10.1.{n >> 8}.{n & 255}", SERVER, 99, b"") for n in range(1100)))
    bits = "".join(f"xbits:set,{n},track ip_src,expire 99; " for n in range(1000))
    assert meet(ids, capture, f"ip (ip_proto:99; {bits})").count("values not kept, at") == 100_000


@pytest.mark.parametrize(
    ("options", "limit"),
    [
        (f'content:"{"a" * 70_000}";', "65536 bytes"),
        ("isdataat:1; " * 257, "256 payload keywords"),
        ("".join(f"byte_extract:1,0,v{n}; " for n in range(17)), "16 variables"),
        ("file.data; " + "to_lowercase; " * 9 + 'content:"a";', "8 transforms"),
    ],
    ids=["length", "keywords", "variables", "transforms"],
)
def test_one_rule(ids, options, limit):
    assert f"limit of {limit}" in meet(ids, Capture(), f"tcp ({options})").stderr


@pytest.mark.skipif("GILLNET_SANITIZED" in os.environ, reason="sanitizers need more memory")
@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("truncate -s 2G big; ids -S big", "big: past the limit of 1073741824 bytes"),
        ("ids -S /dev/zero", TOO_LARGE),
        ("yes 'alert ip (sid:1;)' | ids -S -", TOO_LARGE),
        ("truncate -s 400M big; ids -S big", TOO_LARGE),
        ("seq -f 'alert ip (sid:%.0f;)' 3e6 | ids -S -", "not enough memory for the rules in -"),
    ],
    ids=["huge", "endless", "piped", "large", "many"],
)
def test_a_file_of_rules(command, tmp_path, source, message):
    script = f'ulimit -t 20; ulimit -d 200000; ids() {{ "$0" ids --check "$@"; }}; {source}'
    done = subprocess.run(["sh", "-c", script, command[0]], cwd=tmp_path, capture_output=True)
    assert done.returncode == 2 and re.search(message, done.stderr.decode())


@pytest.mark.parametrize("source", ["-", "capture.gz"])
def test_each_read(ids, tmp_path, source):
    capture, rules = scenarios.demo(), numbered('tcp (content:"uid=0(root)";)', "ip (ttl:>0;)")
    (tmp_path / "capture.gz").write_bytes(gzip.compress(capture.pcap()))
    expected = ids(capture, rules, "-r", source)
    run = ids(capture, rules, "-r", source, faulty=True, GILLNET_STUTTER="1")
    assert run.stdout == expected.stdout and "injected fault" in run.stderr
    for number in itertools.count(1):
        fault = {"status": None, "faulty": True, "GILLNET_FAIL_READ": str(number)}
        run = ids(capture, rules, "-r", source, **fault)
        if "injected fault" not in run.stderr:
            break
        assert run.status == 2 and "Input/output error" in run.stderr, run.stderr
    assert run.stdout == expected.stdout and number > 3


@pytest.mark.parametrize("threads", ["1", "2"])
def test_each_allocation_and_thread_start(ids, threads):
    capture = scenarios.demo().add(*fragments(datagram(1, 9, b"a long needle"), [16]))
    rules = numbered(
        'http (file.data; content:"MZ"; flowbits:set,a;)',
        'tls (tls.sni; dotprefix; pcre:"/c2/"; '
        "threshold:type limit,track by_src,count 1,seconds 9;)",
        'tcp (content:"uid=0(root)";)',
    )
    options = ["-e", "needle", "--threads", threads]
    expected = ids(capture, rules, *options)
    assert len(expected.sids) == 4
    stride = 7 if "GILLNET_SANITIZED" in os.environ else 1
    for number in itertools.count(1, stride):
        run = ids(capture, rules, *options, status=None, faulty=True, GILLNET_FAIL_CALL=str(number))
        if run.status == 0:
            assert run.stdout == expected.stdout
        else:
            assert run.status == 2 and ("memory" in run.stderr or "thread" in run.stderr), (
                run.stderr
            )
            assert expected.stdout.startswith(run.stdout)
        if "injected fault" not in run.stderr:
            break
    assert run.status == 0 and number > 100
