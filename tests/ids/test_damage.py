"""Traffic with lost packets and false labels. Each needle that the capture holds must be found."""

import base64
import gzip
import hashlib

import pytest
from craft import Capture
from messages import chunked, client_hello, counted, dns, get, http, ok, server_hello, tls_record
from recording import numbered
from scenarios import CERTIFICATE, handshake

LOST = b"LOST"
URI, DATA = 'http (http.uri; content:"needle";)', 'http (file.data; content:"needle";)'
AFTERWARDS = [(0, get("/needle")), (1, ok(b"needle"))] * 3


def lossy(port, *turns):
    """A connection of (side, bytes), without the segments that hold LOST."""
    capture = Capture()
    connection = capture.connect(1, port)
    for side, data in turns:
        connection.send(side, data)
    connection.close()
    capture.frames = [frame for frame in capture.frames if LOST not in frame[1]]
    return capture


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("framing", ["length", "chunks"])
def test_http_goes_on_wherever_a_message_loses_bytes(ids, side, framing):
    first_line = "HTTP/1.1 200 OK" if side else "POST / HTTP/1.1"
    message = http(first_line, "A: b", body=b"x" * 30)
    if framing == "chunks":
        message = http(first_line, "Transfer-Encoding: chunked") + chunked(b"x" * 20, b"y" * 9)
    cuts = [(at, size) for at in range(0, len(message), 3) for size in (4, 25, 999)]
    capture = Capture()
    for port, (at, size) in enumerate(cuts, 1000):
        connection = capture.connect(port, 80)
        lost = len(message[at : at + size])
        for turn, data in enumerate([get("/"), ok(), *[get("/")] * side]):
            connection.send(turn % 2, data)
        connection.send(side, message[:at])
        connection.sent[side] += lost
        connection.send(side, message[at + lost :])
        for turn, data in [*[(1, ok())] * (1 - side), *AFTERWARDS]:
            connection.send(turn, data)
        connection.close()
    sids = ids(capture, numbered(URI, DATA)).sids
    assert (sids.count(1), sids.count(2)) == (3 * len(cuts), 3 * len(cuts))


def test_a_gap_in_a_body_keeps_offsets_and_joins_nothing(ids):
    head = ok(bytes(16))[:-16]
    capture = lossy(80, (0, get("/")), (1, head + b"nee"), (1, LOST), (1, b"dle after"))
    assert ids(
        capture, numbered(DATA, 'http (file.data; content:"after"; offset:11; depth:5;)')
    ).sids == [2]


def test_responses_keep_their_requests_after_one_is_lost(ids):
    turns = [(0, get("/a")), (1, ok(b"a")), (0, get("/LOST")), (1, ok(b"b"))]
    turns += [(0, b"HEAD /c HTTP/1.1\r\n\r\n"), (1, ok(b"ccc")[:-3]), *AFTERWARDS]
    assert ids(lossy(80, *turns), numbered(DATA)).sids == [1] * 3


def test_tls_finds_the_next_record(ids):
    chain = tls_record(handshake(11, counted(3, counted(3, CERTIFICATE))))
    hello = tls_record(server_hello())
    turns = [
        (0, tls_record(client_hello("a"))),
        (1, hello[:20]),
        (1, LOST),
        (1, hello[24:] + chain),
    ]
    rule = 'tls (tls.cert_subject; content:"shop.example";)'
    assert ids(lossy(443, *turns), numbered(rule)).sids == [1]


def test_dns_finds_the_next_message(ids):
    query = counted(2, dns("needle.example"))
    for at in range(0, len(query) - 4, 5):
        capture = lossy(
            53, (0, query), (0, query[:at]), (0, LOST), (0, query[at + 4 :] + query * 2)
        )
        assert ids(capture, numbered('dns (dns.query; content:"needle";)')).sids == [1] * 3


def test_ssh_reads_one_banner_after_the_other_side_has_a_gap(ids):
    turns = [(0, b"SSH-2.0-a\r\n"), (1, b"one\r\n"), (1, LOST), (1, b"SSH-2.0-needle\r\n")]
    assert ids(lossy(22, *turns), numbered('ssh (ssh.software; content:"needle";)')).sids == [1]


def test_ftp_goes_on_in_both_connections(ids):
    lines = [b"USER a", b"331 LOST", b"PASS LOST", b"230 In", b"PASV"]
    lines += [b"227 Ok (203,0,113,5,19,136)", b"RETR needle", b"150 Ok"]
    capture = lossy(21, *((n % 2, line + b"\r\n") for n, line in enumerate(lines)))
    rule = 'ftp (ftp.command_data; content:"needle";)'
    assert ids(capture, numbered(rule)).sids == [1]
    capture = Capture().talk(1, 21, *(line + b"\r\n" for line in lines))
    capture.frames += lossy(5000, (1, b"first"), (1, LOST), (1, b"needle")).frames
    assert ids(capture, numbered('ftp-data (file.data; content:"needle"; offset:9;)')).sids == [1]


@pytest.mark.parametrize("lost", range(1, 8))
def test_smtp_goes_on_wherever_a_mail_loses_a_segment(ids, lost):
    encoded = base64.b64encode(b"some text, and then a needle")
    head = b"Content-Type: a/b; name=c\r\nContent-Transfer-Encoding: base64\r\n\r\n"
    mail = [b"MAIL FROM:<a>\r\n", b"RCPT TO:<b>\r\n", b"DATA\r\n", head, encoded[:5]]
    mail += [encoded[5:] + b"\r\n", b".\r\n"]
    pieces = [b"EHLO a\r\n", *mail, *mail]
    pieces[lost] = LOST.ljust(len(pieces[lost]))
    found = ids(lossy(25, *((0, each) for each in pieces)), numbered(DATA.replace("http", "smtp")))
    assert len(found.sids) == (1 if lost in (4, 6) else 2)


@pytest.mark.parametrize(
    "preamble",
    [
        [b"", b"* OK IMAP ready\r\n", b"a STARTTLS\r\n", b"a OK\r\n"],
        [b"", b"+OK POP3 ready\r\n", b"STLS\r\n", b"+OK\r\n"],
        [b"\5\1\0", b"\5\0", b"\5\1\0\1\x16\3\0\1\1\xbb", b"\5\0\0\1" + bytes(6)],
        [bytes.fromhex("0000000804d2162f"), b"S"],
        [get("/", "Upgrade: TLS/1.2"), http("HTTP/1.1 101 Switching", "Upgrade: TLS/1.2")],
        [http("CONNECT a:443 HTTP/1.1"), http("HTTP/1.1 200 OK")],
    ],
    ids=["imap", "pop3", "socks", "postgresql", "upgrade", "connect"],
)
def test_tls_after_another_protocol(ids, preamble):
    hellos = tls_record(client_hello("needle")), tls_record(server_hello())
    rules = 'tls (tls.sni; content:"needle";)', 'tls (ja3s.string; content:"771,";)'
    assert ids(Capture().talk(1, 9, *preamble, *hellos), numbered(*rules)).sids == [1, 2]


TEXT = b"some text, and a needle in it" * 3


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize(
    ("header", "body"),
    [
        *((f"Content-Encoding: {name}", TEXT) for name in ("gzip", "deflate", "br", "lzma")),
        ("Content-Encoding: gzip, gzip", gzip.compress(TEXT)),
        ("Content-Encoding: identity gzip", gzip.compress(TEXT)),
        ("Content-Encoding: gzip, gzip", gzip.compress(gzip.compress(TEXT))),
        ("Content-Encoding: gzip\r\nContent-Encoding: x-gzip", gzip.compress(gzip.compress(TEXT))),
        ("Transfer-Encoding: gzip, chunked", chunked(gzip.compress(TEXT))),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_false_and_doubled_codings(ids, side, header, body):
    coded = [(0, http("POST / HTTP/1.1", header, body=body)), (1, ok())]
    if side:
        coded = [(0, get("/")), (1, ok(body, header))]
    assert ids(lossy(80, *coded, *AFTERWARDS), numbered(DATA)).sids == [1] * 4


@pytest.mark.parametrize("lost", range(4))
def test_what_was_lost_is_not_absent(ids, lost):
    pieces = [
        (0, b"GET / HTTP/1.1\r\nA: b\r\n"),
        (0, b"Host: a\r\n\r\n"),
        (1, ok(b"", "Server: s")),
    ]
    turns = [*pieces, *pieces[:2]]
    at = [0, 1, 2, 4][lost]
    turns[at] = (turns[at][0], LOST + turns[at][1])
    rules = numbered(
        "http (http.host; absent;)",
        "http (http.server; absent;)",
        'http (flow:to_server; http.header_names; content:!"Host";)',
    )
    assert ids(lossy(80, *turns), rules).sids == []


ENCODED = b"Content-Transfer-Encoding: base64\r\n\r\n" + base64.b64encode(TEXT)
PART = b'--B\r\nContent-Disposition: attachment; size="1"; filename="a.exe"\r\n' + ENCODED + b"\r\n"
MULTIPART = b"Content-Type: multipart/mixed; boundary=B\r\n\r\n"
ENVELOPE = b"EHLO a\r\nMAIL FROM:<a>\r\nRCPT TO:<b>\r\nDATA\r\n"


@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        (b"=B", b"=B; boundary*=other"),
        (b"; boundary", b", boundary"),
        (b"; boundary", b" boundary"),
        (b"--B\r", b"--Band more\r"),
        (b'"1";', b'"1"'),
        (b"Encoding:", b"Encoding :"),
        (b"base64", b'"base64"'),
        (b"base64", b"(comment) base64"),
        (b"--B\r", b"--B\r\n\r\n" + b"." * 200_000 + b"\r\n--B\r"),
        (b"base64\r\n\r\n", b"base64\r\n\r\n" + b"A" * 100_000),
    ],
    ids=lambda value: value[:20].decode(),
)
def test_odd_mime_hides_no_file(ids, usual, odd):
    mail = ENVELOPE + (MULTIPART + PART).replace(usual, odd) + b"--B--\r\n.\r\n"
    rules = numbered(DATA.replace("http", "smtp"), 'smtp (file.name; content:"a.exe";)')
    assert ids(lossy(25, (0, mail), (0, mail)), rules).sids == [1, 2] * 2


@pytest.mark.parametrize("port", [25, 80])
@pytest.mark.parametrize("rest", [[], [LOST, b"AAAA\r\n--B--\r\n.\r\n"]], ids=["end", "gap"])
def test_only_the_whole_files_of_a_damaged_message_have_digests(ids, tmp_path, port, rest):
    (tmp_path / "none").write_text("0" * 32)
    start = ENVELOPE if port == 25 else b"POST / HTTP/1.1\r\nContent-Length: 9999\r\n"
    capture = lossy(port, *((0, each) for each in [start + MULTIPART + PART * 2, *rest]))
    run = ids(capture, numbered("tcp (filemd5:none;)"), "--events", "fileinfo")
    files = [(event["fileinfo"]["state"], event["fileinfo"].get("md5")) for event in run.events]
    assert files == [("CLOSED", hashlib.md5(TEXT).hexdigest()), ("TRUNCATED", None)]


@pytest.mark.parametrize(
    ("middle", "state"),
    [(b"a", "CLOSED"), (LOST, "TRUNCATED"), (bytes(2000), "TRUNCATED")],
    ids=["whole", "gap", "deep"],
)
def test_a_file_that_ends_with_its_connection_is_known_to_be_cut(ids, middle, state):
    lines = [b"USER a", b"230 In", b"PASV", b"227 Ok (203,0,113,5,19,136)", b"RETR a", b"150 Ok"]
    capture = Capture().talk(1, 21, *(line + b"\r\n" for line in lines))
    pieces = [(1, b"first"), (1, middle), (1, b"last")]
    capture.frames += lossy(5000, *pieces).frames
    capture.frames += lossy(80, (0, get("/")), (1, http("HTTP/1.0 200 OK")), *pieces).frames
    run = ids(capture, None, "--events", "fileinfo", "--stream-depth", "1000")
    assert [event["fileinfo"]["state"] for event in run.events] == [state] * 2
