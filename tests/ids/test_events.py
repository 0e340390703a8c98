"""Events, and what alerts carry. The expected records are those of Suricata 8.0.9."""

import base64
import json
import os
import random
import struct

import pytest
import scenarios
from craft import CLIENT, GRE, SERVER, Capture, datagram, ip, packed
from messages import chunked, counted, dns, dns_name, get, http, ok
from recording import HERE, numbered

RECORDED = HERE / "recorded/events.jsonl"
# What depends on the engine's timing or its numbering of flows, and what only one of them writes.
UNCOMPARED = {"timestamp", "flow_id", "pcap_cnt", "pkt_src", "community_id", "pcap_filename"}
UNCOMPARED |= {"tx_id", "reason", "ts_max_regions", "tc_max_regions", "ts_progress", "tc_progress"}
RULES = numbered(
    'http (http.uri; content:"/form"; metadata:tag b, by me, tag a; metadata:k\\"y v;)',
    'dns (dns.query; content:"mail"; flow:to_server; target:src_ip;)',
)


def traffic():
    soa = dns_name("ns.example") + dns_name("me.example") + struct.pack(">5I", 1, 2, 3, 4, 5)
    answers = [
        ("mail.example", 5, dns_name("mx.example")),
        ("mx.example", 1, packed("192.0.2.1")),
        ("mx.example", 28, packed("2001:db8::1")),
        ("mx.example", 15, b"\0\5" + dns_name("in.example")),
        ("mx.example", 16, counted(1, b"one") + counted(1, b"two")),
        ("mx.example", 33, struct.pack(">3H", 1, 2, 25) + dns_name("in.example")),
        ("mx.example", 44, b"\1\2\xab\xcd"),
    ]
    reply = dns("mail.example", 255, 0x8583, (answers, [("example", 6, soa)], ()))
    capture = Capture().add(datagram(1, 53, dns("mail.example", 255)))
    capture.add(datagram(53, 1, reply, SERVER, CLIENT))
    headers = ["User-Agent: a", "Referer: /r", "X-Forwarded-For: 192.0.2.9"]
    moved = http("HTTP/1.1 302 Found", "Location: /x", "Transfer-Encoding: chunked")
    capture.talk(
        2,
        80,
        get("/a%20b?c", *headers, host="Example.com:8080"),
        ok(b"body", "Content-Type: text/plain; charset=x", "Content-Range: bytes 0-3/4"),
        http("POST /form HTTP/1.0", "Host: h", "Connection: keep-alive", body=b"a=1"),
        moved + chunked(b"gone"),
    )
    hello = scenarios.tls_record(scenarios.client_hello("shop.example", more=b"\0\r\0\4\0\2\4\3"))
    flight = scenarios.tls_record(scenarios.server_flight(scenarios.CERTIFICATE))
    finish = scenarios.tls_record(b"\1", 20) + scenarios.tls_record(bytes(20), 23)
    capture.talk(3, 443, hello, flight, finish, finish)
    return capture.talk(4, 22, b"SSH-2.0-One x\r\n", b"SSH-1.99-Two\r\n")


def comparable(value):
    if isinstance(value, list):
        return list(map(comparable, value))
    if isinstance(value, dict):
        return {key: comparable(value[key]) for key in sorted(value.keys() - UNCOMPARED)}
    return value


def lines_of(events):
    return sorted(json.dumps(comparable(event)) for event in events)


def test_events_are_suricatas(ids):
    events = ids(traffic(), RULES, "--events", "alert,dns,http,tls,ssh,fileinfo,flow").events
    assert lines_of(events) == RECORDED.read_text().splitlines()


def test_alerts_and_flows_have_their_bits_and_counters(ids):
    rules = numbered(
        "udp (dsize:1; flowbits:set,a.b; flowbits:unset,c; flowint:n,+,2; noalert;)",
        "udp (dsize:2;)",
    )
    capture = Capture().add(*(datagram(1, 9, data) for data in [b"x", b"xx", b"x"]))
    assert [e["metadata"] for e in ids(capture, rules, "--events", "alert,flow").events] == [
        {"flowbits": ["a.b"], "flowints": {"n": n}} for n in (2, 4)
    ]


def test_only_the_named_kinds_are_written_and_they_need_no_rules(ids):
    assert [e["event_type"] for e in ids(traffic(), RULES, "--events", "tls").events] == ["tls"]
    run = ids(traffic(), None, "--events", "ssh", "--events", "stats")
    assert [e["event_type"] for e in run.events] == ["ssh", "stats"]
    stats = run.events[1]["stats"]
    assert (stats["decoder"]["pkts"], stats["flow"]["total"]) == (len(traffic().frames), 4)


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--events", "dns,nfs"], "not 'nfs'"), (["--payload", "--format", "fast"], "--format eve")],
)
def test_bad_options_are_refused(ids, options, message):
    assert message in ids(traffic(), RULES, *options, status=2).stderr


def test_events_change_no_alert_and_threads_change_no_event(ids):
    rules = numbered('http (http.uri; content:"/";)', 'tcp (content:"HTTP";)')
    kinds = ["--events", "alert,http,fileinfo,flow", "--payload"]
    one, many = (ids(scenarios.web(), rules, *kinds, "--threads", n) for n in "15")
    assert one.stdout == many.stdout
    alerts = [(e["pcap_cnt"], e["alert"]) for e in one.events if e["event_type"] == "alert"]
    assert alerts == [(e["pcap_cnt"], e["alert"]) for e in ids(scenarios.web(), rules).events]


@pytest.mark.parametrize("wanted", [["-S", "/dev/null", "-S", "rules"], ["-e", "needle"]])
def test_payloads(ids, tmp_path, wanted):
    data = b'a "needle"\r\n\0\xff' + bytes(range(256)) * 4
    (tmp_path / "rules").write_text(numbered('ip (content:"needle";)'))
    capture = Capture().add(datagram(1, 9, data)).talk(2, 9, data)
    events = ids(capture, None, *wanted, "--payload").events
    assert [base64.b64decode(event["payload"]) for event in events] == [data, data]
    assert events[0]["payload_printable"].startswith('a "needle"\r\n............\n')


def test_an_alert_names_its_tunnel_and_its_place_in_its_file(ids, tmp_path):
    inner = datagram(1, 9, b"needle")
    tunnelled = ip("192.0.2.1", "192.0.2.2", GRE, b"\0\0\x08\0" + inner)
    (tmp_path / "a").write_bytes(Capture().add(datagram(2, 9, b"x"), inner).pcap())
    (tmp_path / "empty").write_bytes(Capture().pcap())
    (tmp_path / 'b"').write_bytes(Capture().add(tunnelled).pcapng())
    first, second = ids(b"", None, "-e", "needle", "-r", "a", "empty", 'b"').events
    assert (first["pcap_filename"], first["pcap_cnt"]) == ("a", 2) and "tunnel" not in first
    assert (second["pcap_filename"], second["pcap_cnt"]) == ('b"', 1)
    outer = {"src_ip": "192.0.2.1", "dest_ip": "192.0.2.2", "proto": "GRE", "depth": 1}
    assert second["tunnel"] == outer


def test_a_dns_record_is_not_much_larger_than_its_message(ids):
    name = ".".join(["\1" * 60] * 16)
    message = dns(name, 1, 0x8180, ([(name, 5, b"\xc0\x0c")] * 3000, (), ()))
    run = ids(Capture().add(datagram(53, 1, message)), None, "--events", "dns")
    assert run.events[0]["dns"]["answers"] and len(run.stdout) < 300 * len(message)


def test_odd_bytes_leave_every_record_valid(ids):
    def refuse_repeated_keys(pairs):
        assert len(dict(pairs)) == len(pairs), pairs
        return dict(pairs)

    rng = random.Random(int(os.environ.get("GILLNET_TEST_SEED", "1")))
    capture, odd = Capture(), b'"\\\0\n\x7f\x80\xc0\xe2\xed\xf4\xff'
    for name in ["web", "mail", "names", "secure", "domain", "http2", "quic", "fingerprints"] * 3:
        for _, frame in getattr(scenarios, name)().frames:
            changed = bytearray(frame)
            for _ in range(rng.randrange(3) if len(frame) > 70 else 0):
                changed[rng.randrange(62, len(frame))] = rng.choice(odd)
            capture.frame(bytes(changed))
        capture.wait(700)
    rule = numbered("ip (dsize:>0;)")
    lines = ids(capture, rule, "--events", "all", "--payload", status=None).stdout.splitlines()
    records = [json.loads(line.decode(), object_pairs_hook=refuse_repeated_keys) for line in lines]
    assert {"dns", "http", "tls", "fileinfo", "stats"} <= {each["event_type"] for each in records}


@pytest.mark.parametrize("kinds", ["alert", "flow", "stats"])
def test_a_full_disk_is_an_error(ids, kinds):
    run = ids(traffic(), RULES, "--events", kinds, "-o", "/dev/full", status=2)
    assert "No space left" in run.stderr


if __name__ == "__main__":
    from recording import suricata

    recorded = suricata(traffic().pcap(), RULES, settings="events.yaml")
    RECORDED.write_text("".join(f"{line}\n" for line in lines_of(recorded)))
