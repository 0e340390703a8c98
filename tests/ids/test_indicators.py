"""Lists of indicators in payloads and fields, with allowlists and encoded forms."""

import base64
import hashlib
import random

import pytest
from craft import CLIENT, CLIENT6, SERVER, SERVER6, Capture, datagram, packed
from messages import client_hello, dns, dns_name, get, http, ok, tls_record

HUNT = ["--boundary", "indicator", "-f", "feeds", "--allow", "ours", "--also", "utf16,base64"]


@pytest.fixture(autouse=True)
def feeds(tmp_path):
    (tmp_path / "feeds").mkdir()
    (tmp_path / "feeds/drop.txt").write_text("11.0.0.0/8 ; SBL1\nevil.com\n2001:db8::1\n")
    (tmp_path / 'feeds/"kits\x1b.txt').write_text("evil[.]com # a\tkit\n")
    (tmp_path / "ours").write_text("good.evil.com\nevil.com/" + "long" * 30 + "\n")


def test_an_alert_tells_of_its_indicator(ids):
    payloads = [b"11.1.2.3 11.4.5.6", b"good.evil.com", base64.b64encode(b"//evil.com/x")]
    run = ids(Capture().add(*(datagram(1, 9, each) for each in payloads)), None, *HUNT)
    network, domain = (event["alert"] for event in run.events)
    assert (network["signature"], network["label"]) == ("11.0.0.0/8", "SBL1")
    assert network["metadata"] == {
        "type": ["network"],
        "match": ["11.1.2.3"],
        "field": ["payload"],
        "form": ["plain"],
        "feeds": ["drop"],
        "feed_labels": ["SBL1"],
    }
    assert domain["metadata"]["form"] == ["base64"]
    assert domain["metadata"]["feeds"] == ['"kits\x1b', "drop"]
    assert domain["metadata"]["feed_labels"] == ["a\tkit", ""]
    assert "list entries: 3\n" in run.stderr


def test_a_plain_word_has_no_metadata(ids):
    run = ids(Capture().add(datagram(1, 9, b"word")), None, "-e", "word")
    assert "metadata" not in run.events[0]["alert"]


CASES = {
    b"to www.evil.com.": ["evil.com"],
    b"evil.com%252Eau": [],
    b"evil.com\x1b[01;31m\x1b[Kx": [],
    b"x\x1b[01;31m\x1b[Kevil.com": [],
    b"https%3A%2F%2Fevil.com": ["evil.com"],
    b"good.evil.com": [],
    b"evil.com/" + b"long" * 30: [],
    b"evil.com/" + b"long" * 30 + b"er": ["evil.com"],
    b"2001:0db8:0000:0000:0000:0000:0000:0001": ["2001:0db8:0000:0000:0000:0000:0000:0001"],
    b"2001:db8::1:5": [],
    b"111.1.2.3 11.1.2.345": [],
    b"11.200.100.250": ["11.200.100.250"],
}


@pytest.mark.parametrize("options", [HUNT, HUNT[:-2]])
def test_segments_do_not_change_what_is_found(ids, options):
    rng, capture, expected = random.Random(1), Capture(), {}
    for port, (text, hits) in enumerate(list(CASES.items()) * 12, 1):
        before, after = (rng.choice([b"", b"\n", b" " * 900, b" \0 "]) for _ in range(2))
        connection = capture.connect(port)
        connection.send(0, before + text + after, rng.choice([1, 2, 7, 50, 455]))
        connection.close()
        expected[port] = hits
    found = {port: [] for port in expected}
    for event in ids(capture, None, *options).events:
        found[event["src_port"]] += event["alert"]["metadata"]["match"]
    assert found == expected


def test_an_allow_entry_may_end_in_a_later_segment_with_any_boundary(ids, tmp_path):
    (tmp_path / "ours").write_text("bad weather\n")
    capture = Capture()
    for port, text in enumerate([b"bad weather", b"bad weasel"], 1):
        capture.connect(port).send(0, text, 1)
    run = ids(capture, None, "-e", "bad", "--allow", "ours")
    assert [event["src_port"] for event in run.events] == [2]


def test_an_alert_does_not_wait_beyond_its_lines_end(ids):
    capture = Capture()
    connection = capture.connect(1)
    connection.send(0, b"Host: evil.com\r\n")
    packet = len(capture.frames) - 1
    connection.send(0, b"more " * 200)
    assert [event["pcap_cnt"] for event in ids(capture, None, *HUNT[:-2]).events] == [packet]


def hits(ids, capture, entries, *options, rules=None):
    """Each alert's client port, entry, field and text."""
    options += tuple(word for entry in entries for word in ("-e", entry))
    return [
        (
            event["flow"]["src_port"],
            event["alert"]["signature"],
            *event["alert"]["metadata"]["field"],
            *event["alert"]["metadata"]["match"],
        )
        for event in ids(capture, rules, "--boundary", "indicator", *options).events
    ]


def test_addresses_alert_once_a_flow(ids):
    capture = Capture().talk(1, 443, b"a", b"b").talk(2, 444, b"a", b"b")
    capture.add(*[datagram(3, 9, b"x", CLIENT6, SERVER6)] * 2)
    entries = ["10.0.0.0/30", f"{SERVER}:443", f"[{SERVER6}]:9", "444", "10.0.0.11"]
    assert hits(ids, capture, entries) == [
        (1, "10.0.0.0/30", "src_ip", CLIENT),
        (1, f"{SERVER}:443", "dest_ip", f"{SERVER}:443"),
        (2, "10.0.0.0/30", "src_ip", CLIENT),
        (3, f"[{SERVER6}]:9", "dest_ip", f"[{SERVER6}]:9"),
    ]


def test_dns_names_and_answers(ids):
    answers = [("www.evil.com", 5, dns_name("cdn.worse.org"))]
    answers += [("cdn.worse.org", 1, packed("198.51.100.7")), ("x", 28, packed("2001:db8:7::7"))]
    capture = Capture().add(
        datagram(1, 53, dns("www.evil.com")),
        datagram(53, 1, dns("www.evil.com", 1, 0x8180, (answers, (), ())), SERVER, CLIENT),
        datagram(2, 53, dns("notevil.com")),
        datagram(3, 53, dns("198.51.100.7.in-addr.arpa", 12)),
    )
    entries = ["evil.com", "worse.org", "198.51.100.0/24", "2001:db8:7:0::7"]
    assert [hit[:3] for hit in hits(ids, capture, entries)] == [
        (1, "evil.com", "dns.query"),
        (1, "worse.org", "dns.answer"),
        (1, "198.51.100.0/24", "dns.answer"),
        (1, "2001:db8:7:0::7", "dns.answer"),
    ]


@pytest.mark.parametrize("rules", [None, 'alert tcp any any -> any any (content:"zz"; sid:1;)'])
@pytest.mark.parametrize("size", [20, 1400])
def test_hosts_urls_and_server_names_name_their_field(ids, size, rules):
    messages = [
        get("/", host="WWW.Evil.com") * 2,
        get("/a/../%6Bit.php", host="site.example:80"),
        http("GET http://site.example/kit.php HTTP/1.1"),
        get("/kit.php", host="other.example"),
        get("/", "Referer: http://evil.com/"),
        tls_record(client_hello("evil.com")),
        get("/", host="good.evil.com"),
        get("/kit.php", host="site.example."),
    ]
    capture = Capture()
    for port, message in enumerate(messages, 1):
        connection = capture.connect(port)
        connection.send(0, message, size)
        connection.close()
    entries = ["evil.com", "https://site.example/kit.php"]
    assert [hit[:3] for hit in hits(ids, capture, entries, "--allow", "ours", rules=rules)] == [
        (1, entries[0], "http.host"),
        (2, entries[1], "http.url"),
        (3, entries[1], "http.url"),
        (5, entries[0], "payload"),
        (6, entries[0], "tls.sni"),
        (8, entries[1], "http.url"),
    ]


def test_files_are_known_by_their_digests_past_the_usual_limits(ids):
    body = random.Random(1).randbytes(1_200_000)
    capture = Capture().talk(1, 80, get("/a.exe"), ok(body)).talk(2, 80, get("/"), ok(b"other"))
    kinds = ["md5", "sha1", "sha256"]
    entries = [hashlib.new(kind, body).hexdigest().upper() for kind in kinds]
    assert [hit[::2] for hit in hits(ids, capture, entries)] == [(1, f"file.{k}") for k in kinds]
    assert hits(ids, capture, entries, "--body-limit", "100K") == []


def test_bytes_after_a_download_do_not_hide_its_digest(ids):
    capture = Capture().talk(1, 80, get("/a.exe"), ok(b"program") + b"\r\n")
    entry = hashlib.sha256(b"program").hexdigest()
    assert hits(ids, capture, [entry]) == [(1, entry, "file.sha256", entry)]


def test_a_pass_rule_covers_indicators(ids):
    capture = Capture().add(datagram(1, 9, b"x"), datagram(2, 9, b"x"))
    found = hits(ids, capture, [SERVER], rules="pass udp any 1 -> any any (dsize:1; sid:1;)")
    assert found == [(2, SERVER, "dest_ip", SERVER)]
