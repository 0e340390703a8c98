"""Threads share the limits on flows and memory: their number changes no byte of the output."""

import gzip
import os
import random

import pytest
from craft import CLIENT, SERVER, Capture, datagram
from messages import get, ok
from recording import numbered

SEED = int(os.environ.get("GILLNET_TEST_SEED", "1"))
THREADS = (1, 3) if "GILLNET_SANITIZED" in os.environ else (1, 2, 7, 64)
AGENT = 'http (http.user_agent; content:"needle";)'


def on_any_threads(ids, capture, rules, *options, status):
    data = capture.pcap()
    first, *others = (
        ids(data, rules, *options, "--threads", str(n), status=status) for n in THREADS
    )
    assert all((run.stdout, run.stderr) == (first.stdout, first.stderr) for run in others)
    return first


def open_requests(count, hosts_of):
    """All are begun before any is finished."""
    capture = Capture()
    connections = [capture.connect(1024 + n, 80, hosts=hosts_of(n)) for n in range(count)]
    for part in (b"GET / HTTP/1.1\r\nHost: a\r\n", b"User-Agent: needle\r\n\r\n"):
        for connection in connections:
            connection.send(0, part)
    return capture


@pytest.mark.parametrize("limit", [("--max-flows", "300"), ("--max-memory", "4M")])
def test_one_pair_of_hosts_may_use_a_whole_limit(ids, limit):
    capture = open_requests(300, lambda _: (CLIENT, SERVER))
    run = on_any_threads(ids, capture, numbered(AGENT), *limit, status=0)
    assert run.sids == [1] * 300


@pytest.fixture(scope="module")
def lingering_requests():
    rng, capture, waiting = random.Random(SEED), Capture(), []
    for port in range(1024, 2524):
        hosts = (f"10.0.0.{int(rng.paretovariate(1)) % 250}", SERVER)
        waiting.append(capture.connect(port, 80, hosts=hosts))
        waiting[-1].send(0, b"GET /%s HTTP/1.1\r\n" % (b"a" * rng.randrange(3000)))
        if rng.random() < 0.5:
            back = min(int(rng.expovariate(rng.choice([1, 0.003]))), len(waiting) - 1)
            waiting.pop(-1 - back).send(0, b"User-Agent: needle\r\n\r\n")
    return capture


@pytest.mark.parametrize(
    ("option", "value"), [("--max-flows", "7"), ("--max-flows", "700"), ("--max-memory", "2M")]
)
def test_the_same_flows_are_lost_on_any_threads(ids, lingering_requests, option, value):
    rules = numbered(AGENT, 'http (http.uri; content:"/aaa";)')
    whole = ids(lingering_requests, rules)
    run = on_any_threads(ids, lingering_requests, rules, option, value, status=2)
    assert 0 < run.sids.count(1) < whole.sids.count(1)
    assert f"(see {option})" in run.stderr.splitlines()[-1]


def test_the_longest_idle_flow_of_all_threads_is_ended(ids):
    rng, capture, by_use, expected = random.Random(SEED), Capture(), [], []
    for number in range(1, 3001):
        host = rng.randrange(1, 60)
        capture.add(datagram(1, 9, b"x", f"10.0.0.{host}"))
        if host in by_use:
            by_use.remove(host)
        else:
            expected.append(number)
        by_use = [*by_use, host][-40:]
    rule = numbered("udp (flow.pkts_toserver:1;)")
    run = on_any_threads(ids, capture, rule, "--max-flows", "40", status=2)
    assert [event["pcap_cnt"] for event in run.events] == expected


def test_a_flow_that_has_timed_out_is_no_loss(ids):
    capture = Capture()
    for port in range(1, 20):
        capture.add(datagram(port, 9, b"needle")).wait(31)
    assert len(ids(capture, None, "-e", "needle", "--max-flows", "2").sids) == 19


@pytest.mark.parametrize("threads", [1, 2])
def test_bodies_that_inflate_between_checkpoints_meet_a_ceiling(ids, threads):
    """A connection's bodies take 15 MB, and the ceiling is 80 MiB. All are between the same two
    hosts, so one worker gets them together, and passes it however the threads run."""
    bomb = ok(gzip.compress(bytes(99_000) + b"end"), "Content-Encoding: gzip")
    capture, connections = Capture(), 6
    for port in range(1, 1 + connections):
        connection = capture.connect(port, 80)
        connection.send(0, get("/") * 150, 60_000)
        connection.send(1, bomb * 150, 60_000)
    rule = numbered('http (file.data; content:"end";)')
    run = ids(capture, rule, "--max-memory", "16M", "--threads", str(threads), status=2)
    assert run.sids == [1] * 150 * connections and run.count("limit on memory")


def test_indicators_that_have_alerted_count_as_their_flows_memory(ids, tmp_path):
    names = [f"host{number}.example" for number in range(25)]
    (tmp_path / "list").write_text("\n".join(names))
    options = "--boundary", "indicator", "-f", "list", "--max-memory", "1M", "--format", "fast"
    for payload, status in [(" ".join(names), 2), ("x".join(names), 0)]:
        capture = Capture()
        for port in range(1, 800):
            capture.add(datagram(port, 9, payload.encode(), f"10.0.0.{port % 250}"))
        run = on_any_threads(ids, capture, None, *options, status=status)
        assert bool(run.count("limit on memory")) == bool(status)


def announce_transfers(capture, client, ports):
    control = capture.connect(1, 21, hosts=(client, SERVER))
    control.send(0, b"USER a\r\n")
    for start in range(0, len(ports), 100):
        batch = ports[start : start + 100]
        control.send(0, b"".join(b"EPRT |1|a|%d|\r\nRETR f\r\n" % port for port in batch), 9000)
        control.send(1, b"200 ok\r\n" * 2 * len(batch), 9000)


def test_announced_transfers_are_limited_only_by_memory(ids):
    capture = Capture()
    for client in ("10.0.0.1", "10.0.0.2"):
        announce_transfers(capture, client, range(2000, 9000))
    capture.talk(20, 8999, b"needle", hosts=(SERVER, "10.0.0.2"))
    rule = numbered('ftp-data (file.data; content:"needle";)')
    assert on_any_threads(ids, capture, rule, status=0).sids == [1]
    assert on_any_threads(ids, capture, rule, "--max-memory", "1M", status=2).count("on memory")
