"""The output file, the signals, and the files that tune rules."""

import json
import signal
import subprocess
import time

import pytest
from craft import CLIENT, SERVER, Capture, datagram
from messages import get, ok
from recording import numbered

NEEDLE = numbered('udp (content:"needle";)')


def sids_in(text):
    return [json.loads(line)["alert"]["signature_id"] for line in text.splitlines()]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


class Sensor:
    """Reads a capture from a pipe, as it is made."""

    def __init__(self, process, log):
        self.process, self.log = process, log
        self.capture, self.sent = Capture(), 0

    def catch_up(self):
        """Returns when the traffic so far has been inspected: a last datagram has alerted."""
        before = self.log.read_text().count("9000000") if self.log.exists() else 0
        data = self.capture.add(datagram(9, 9, b"marker")).pcap()
        self.process.stdin.write(data[self.sent :])
        self.sent = len(data)
        wait_until(lambda: self.log.exists() and self.log.read_text().count("9000000") > before)

    def finish(self):
        stderr = self.process.communicate(timeout=60)[1].decode()
        assert self.process.returncode == 0, stderr
        return [sid for sid in sids_in(self.log.read_text()) if sid != 9000000], stderr


@pytest.fixture
def sensor(command, tmp_path):
    (tmp_path / "rules").mkdir()
    (tmp_path / "words").write_text("marker\n")
    started = []

    def start(rules, *options):
        (tmp_path / "rules/a.rules").write_text(rules)
        line = [*command, "--threads", "2", "-S", "rules", "-f", "words", "-o", "log", *options]
        pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(subprocess.Popen(line, cwd=tmp_path, bufsize=0, **pipes))
        return Sensor(started[-1], tmp_path / "log")

    yield start
    for process in started:
        process.kill()
        process.wait()


def test_the_output_is_appended_to_in_whole_lines(ids, tmp_path):
    (tmp_path / "log").write_text('{"cut": ')
    for _ in range(2):
        assert ids(Capture().add(datagram(1, 9, b"needle")), NEEDLE, "-o", "log").stdout == b""
    assert sids_in((tmp_path / "log").read_text().partition("\n")[2]) == [1, 1]


@pytest.mark.parametrize(
    ("path", "message"),
    [("/dev/full", "No space left"), ("no/log", "no/log: No such"), ("rules", "one of the inputs")],
)
def test_an_output_that_cannot_be_written(ids, tmp_path, path, message):
    run = ids(Capture().add(datagram(1, 9, b"needle")), NEEDLE, "-o", path, status=2)
    assert message in run.stderr and (tmp_path / "rules").read_text() == NEEDLE


def test_sighup_reopens_the_output(sensor, tmp_path):
    running = sensor(NEEDLE)
    running.capture.add(datagram(1, 9, b"needle"))
    running.catch_up()
    running.log.rename(tmp_path / "log.1")
    running.process.send_signal(signal.SIGHUP)
    running.capture.add(*[datagram(1, 9, b"needle")] * 2)
    running.catch_up()
    assert running.finish()[0] == [1, 1]
    assert sids_in((tmp_path / "log.1").read_text()) == [1, 9000000]


def test_a_reload_keeps_flows_bits_and_what_has_alerted(sensor, tmp_path):
    def rule(sid, options):
        return f"alert http any any -> any any ({options} sid:{sid};)\n"

    kept = rule(5, 'http.uri; content:"first"; flowbits:set,seen;')
    kept += rule(6, 'http.uri; content:"first"; http.user_agent; content:"b"; fast_pattern;')
    kept += rule(7, 'http.uri; content:"/first"; fast_pattern; http.user_agent; content:"b";')
    running = sensor(kept + rule(8, 'file.data; content:"body";'))
    web, request = running.capture.connect(1, 80), get("/first", "User-Agent: boat")
    web.send(0, request[:25])
    web.acknowledge(0)
    running.catch_up()

    (tmp_path / "rules/a.rules").write_text(rule(1, 'http.uri; content:"x"; flowbits:set,other;'))
    (tmp_path / "rules/b.rules").write_text(
        kept + rule(2, 'flowbits:isset,seen; http.stat_code; content:"200";')
    )
    (tmp_path / "words").write_text("marker\nbody\n")
    running.process.send_signal(signal.SIGUSR2)
    web.send(0, request[25:])
    web.send(1, ok(b"body"))
    web.close()
    running.catch_up()
    sids, stderr = running.finish()
    assert sorted(sids) == [2, 5, 6, 7, 9000001]
    assert "reloaded; rules: 5, list entries: 2" in stderr


@pytest.mark.parametrize(
    ("rules", "options"),
    [
        ("", []),
        (NEEDLE.replace("needle", "x") + "alert oops\n", []),
        ("<html>", ["--skip-unsupported"]),
    ],
    ids=["empty", "one bad rule", "no good rule"],
)
def test_bad_new_rules_leave_the_old_ones_running(sensor, tmp_path, rules, options):
    running = sensor(NEEDLE, *options)
    running.catch_up()
    (tmp_path / "rules/a.rules").write_text(rules)
    running.process.send_signal(signal.SIGUSR2)
    running.capture.add(datagram(1, 9, b"needle"))
    running.catch_up()
    sids, stderr = running.finish()
    assert sids == [1] and "not reloaded" in stderr


TUNED = numbered(
    'udp (msg:"ET INFO one"; content:"needle"; flowbits:set,a;)',
    'udp (msg:"two"; content:"needle"; flowbits:isset,a; metadata:a b, deployment Perimeter;)',
    'udp (content:"needle"; gid:7; threshold:type limit,track by_rule,count 2,seconds 60;)',
)


@pytest.mark.parametrize(
    ("lines", "left"),
    [
        ("# nothing\n\n", [1, 2, 3]),
        ("1 # its flowbit is still set\r\n", [2, 3]),
        ("1:2, 7:3\n", [1]),
        ("3\n", [1, 2, 3]),
        ("re:et info\n", [2, 3]),
        ("metadata: deployment perimeter\n", [1, 3]),
        ("group:tuned.rules\n", []),
        ("group: tun*d\n", []),
    ],
)
def test_disable(ids, tmp_path, lines, left):
    (tmp_path / "tuned.rules").write_text(TUNED)
    (tmp_path / "disable").write_text(lines + "\n9")
    others = 'alert udp any any -> any any (content:"x"; sid:8;)\nalert no (such; sid:9;)\n'
    packet = Capture().add(datagram(1, 9, b"needle"))
    assert sorted(ids(packet, others, "-S", "tuned.rules", "--disable", "disable").sids) == left


# The counts for sids 1, 2 and 3 are Suricata's.
THRESHOLDS = [
    ("suppress gen_id 1, sig_id 1", [0, 6, 2]),
    (f"suppress gen_id 1, sig_id 2, track by_src, ip {CLIENT}", [6, 2, 2]),
    ("suppress gen_id 1, sig_id 2, track by_dst, ip $HOME_NET", [6, 4, 2]),
    (f"suppress gen_id 0, sig_id 0, track by_either, ip [{SERVER},::1]", [0, 0, 0]),
    ("threshold gen_id 1, sig_id 2, type limit, \\\n track by_src, count 1, seconds 60", [6, 2, 2]),
    (
        "event_filter gen_id 7, sig_id 3, type threshold, track by_rule, count 2, seconds 9",
        [6, 6, 3],
    ),
    ("threshold gen_id 0, sig_id 0, type limit, track by_dst, count 3, seconds 60", [5, 5, 2]),
]


def both_ways():
    capture = Capture().add(*[datagram(1, 9, b"needle")] * 4)
    return capture.add(*[datagram(9, 1, b"needle", SERVER, CLIENT)] * 2)


@pytest.mark.parametrize(("line", "counts"), THRESHOLDS)
def test_thresholds(ids, tmp_path, line, counts):
    (tmp_path / "thresholds").write_text(f"# why\n{line}\n")
    sids = ids(both_ways(), TUNED, "--threshold-file", "thresholds").sids
    assert [sids.count(sid) for sid in (1, 2, 3)] == counts


def test_a_list_entry_can_be_suppressed(ids, tmp_path):
    (tmp_path / "thresholds").write_text("suppress gen_id 1, sig_id 9000000")
    run = ids(both_ways(), None, "-e", "nee", "-e", "dle", "--threshold-file", "thresholds")
    assert run.sids == [9000001] * 6


@pytest.mark.parametrize(
    ("option", "line"),
    [
        ("--disable", "emerging-info"),
        ("--disable", "re:("),
        ("--threshold-file", "suppress sig_id 1"),
        ("--threshold-file", "suppress gen_id 1, sig_id 1, track by_src, ip 10.0.0.300"),
        ("--threshold-file", "threshold gen_id 1, sig_id 1, type limit"),
        ("--threshold-file", "rate_filter gen_id 1, sig_id 1"),
    ],
)
def test_a_bad_line_is_named(ids, tmp_path, option, line):
    (tmp_path / "tuning").write_text(f"\n{line}\n")
    assert "tuning:2: " in ids(both_ways(), TUNED, option, "tuning", status=2).stderr


def test_a_reload_keeps_changed_sets_and_reads_loaded_ones_again(sensor, tmp_path):
    (tmp_path / "rules/hosts").write_text("192.0.2.1\n")
    running = sensor(
        numbered(
            "udp any 1 -> any any (ip.dst; dataset:set,seen,type ipv4;)",
            "udp any 1 -> any any (ip.dst; dataset:isset,bad,type ipv4,load hosts;)",
        )
    )
    running.capture.add(datagram(1, 9, b"x"))
    running.catch_up()
    (tmp_path / "rules/hosts").write_text(f"{SERVER}\n")
    running.process.send_signal(signal.SIGUSR2)
    running.catch_up()
    running.capture.add(datagram(1, 9, b"x"))
    running.catch_up()
    assert running.finish()[0] == [1, 2]


def test_a_reload_matches_open_flows_to_new_indicators_only(sensor, tmp_path):
    (tmp_path / "words").write_text(f"marker\n{SERVER}:7\n")
    running = sensor(NEEDLE, "--boundary", "indicator")
    for port, entries in enumerate([[], [f"{CLIENT}:1"], []], 20):
        running.capture.add(datagram(1, 7, b"x"), datagram(port, 9, b"marker"))
        running.catch_up()
        with (tmp_path / "words").open("a") as words:
            words.writelines(f"{entry}\n" for entry in entries)
        running.process.send_signal(signal.SIGUSR2)
    assert running.finish()[0] == [9000001, 9000002]
