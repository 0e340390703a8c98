"""Captures and rules as people have them, and what is written."""

import functools
import gzip
import hashlib
import lzma
import os
import re
import signal
import struct
import subprocess
from datetime import datetime, timedelta

import pytest
import scenarios
from craft import CLIENT, CLIENT6, ICMP, SERVER, SERVER6, Capture, datagram, ethernet, icmp, ip
from messages import get
from recording import HERE, numbered

NEEDLE = numbered('ip (content:"needle";)')
PACKET = datagram(1, 9, b"needle")


def needles(count):
    return Capture().add(*(datagram(port + 1, 9, b"needle") for port in range(count)))


@pytest.mark.parametrize(
    ("link", "header"),
    [
        (0, b"\2\0\0\0"),
        (108, b"\0\0\0\2"),
        (101, b""),
        (228, b""),
        (778, b""),
        (9, b"\xff\3\0\x2f"),
        (9, b"\xff\3\0\x21"),
        (104, b"\x0f\0\x08\0"),
        (113, bytes(14) + b"\x08\0"),
        (276, b"\x08\0" + bytes(18)),
    ],
)
def test_link_types(ids, link, header):
    capture = Capture(link)
    capture.frame(header + PACKET)
    assert ids(capture, NEEDLE).sids == [1]


@pytest.mark.parametrize("form", [Capture.pcap, Capture.pcapng])
@pytest.mark.parametrize("packer", ["cat", "gzip", "xz", "zstd"])
def test_formats_from_a_file_or_stdin(ids, tmp_path, form, packer):
    data = subprocess.run(packer, input=form(needles(3)), capture_output=True, check=True).stdout
    (tmp_path / "capture").write_bytes(data)
    expected = ids(needles(3), NEEDLE)
    assert expected.sids == [1, 1, 1]
    named = expected.stdout.replace(b"(standard input)", b"capture")
    assert ids(b"", NEEDLE, "-r", "capture").stdout == named
    assert ids(data, NEEDLE, "-r", "-").stdout == expected.stdout


def test_a_folder_of_captures_includes_its_folders(ids, tmp_path):
    (tmp_path / "week/day").mkdir(parents=True)
    (tmp_path / "week/empty").mkdir()
    for name in ("week/a", "week/day/b"):
        (tmp_path / name).write_bytes(needles(1).pcap())
    assert ids(b"", NEEDLE, "-r", "week").sids == [1, 1]


def test_flows_go_on_through_several_files(ids, tmp_path):
    capture = Capture()
    connection = capture.connect(1, 9)
    (tmp_path / "day").mkdir()
    for name, data in [("day/9", b"nee"), ("day/10", b"dle")]:
        connection.send(0, data)
        (tmp_path / name).write_bytes(capture.pcap())
        capture.frames.clear()
    for options in (["-r", "day/9", "-r", "day/10"], ["-r", "day/9", "day/10"], ["-r", "day"]):
        assert ids(b"", NEEDLE, *options).sids == [1]


@pytest.mark.parametrize("data", [needles(3).pcap(), needles(3).pcapng()], ids=["pcap", "pcapng"])
@pytest.mark.parametrize("missing", [1, 60])
def test_a_truncated_capture_gives_the_alerts_so_far(ids, data, missing):
    run = ids(data[:-missing], NEEDLE, status=2)
    assert run.sids == [1, 1]
    assert "(standard input): after packet 2: truncated" in run.stderr


def test_a_truncated_archive_is_trouble_even_between_packets(ids):
    run = ids(gzip.compress(needles(3).pcap())[:-8], NEEDLE, status=2)
    assert run.sids == [1, 1, 1] and "gzip" in run.stderr


@pytest.mark.parametrize("damage", ["none", "cut", "packet", "archive", "packet and archive"])
def test_a_long_file_reads_the_same_with_a_thread_reading_ahead(ids, tmp_path, damage):
    count, size = 6000, 1000
    data = Capture().add(*[datagram(1, 9, b"needle".ljust(size))] * count).pcap()
    record = (len(data) - 24) // count
    if damage == "cut":
        data, count = data[:-1], count - 1
    if "packet" in damage:
        count -= 1000
        length_at = 24 + count * record + 8
        data = data[:length_at] + b"\x7f" * 4 + data[length_at + 4 :]
    if "archive" in damage:
        data = gzip.compress(data, 0)[:-8]
    (tmp_path / "long").write_bytes(data)
    status = 0 if damage == "none" else 2
    one, two = (ids(b"", NEEDLE, "-r", "long", "--threads", n, status=status) for n in "12")
    assert len(one.sids) == count
    assert (two.stdout, two.stderr) == (one.stdout, one.stderr)


@functools.cache
def long_capture(form):
    packets = [datagram(1, 9, b"needle".ljust(900 + n % 200)) for n in range(5000)]
    capture = Capture().add(*packets)
    capture.frames = [(time + n % 1000, data) for n, (time, data) in enumerate(capture.frames)]
    return getattr(capture, form)()


def block(kind, body):
    return struct.pack(f"<II{len(body)}sI", kind, len(body) + 12, body, len(body) + 12)


def mixed_interfaces(order, links):
    """A section with a needle on each link, whose port is its place, at 1.5 s after START."""

    def part(kind, form, *fields, data=b""):
        body = struct.pack(order + form, *fields) + data + bytes(-len(data) % 4)
        size = struct.pack(order + "I", len(body) + 12)
        return struct.pack(order + "I", kind) + size + body + size

    blocks = [part(0x0A0D0D0A, "IHHq", 0x1A2B3C4D, 1, 0, -1)]
    for n, link in enumerate(links):
        clock = 9, 1, n + 1, 14, 8, 1_700_000_000
        blocks.append(part(1, "HxxIHHB3xHHq", link, 1000 + n, *clock))
    for n, link in enumerate(links):
        head = {1: bytes(12) + b"\x08\0", 113: bytes(14) + b"\x08\0"}.get(link, b"")
        data = head + datagram(n + 1, 9, b"needle")
        kind, form = (2, "Hxx4I") if n % 2 else (6, "5I")
        blocks.append(part(kind, form, n, 0, 15 * 10**n, len(data), len(data), data=data))
    return b"".join([*blocks, part(0xBAD, "I", 0, data=bytes(600_000))])


@pytest.mark.parametrize("source", ["-", "mapped"])
def test_pcapng_whose_interfaces_differ(ids, tmp_path, source):
    data = mixed_interfaces("<", [1, 113, 101]) + mixed_interfaces(">", [101, 127, 1])
    (tmp_path / "mapped").write_bytes(data)
    run = ids(data, NEEDLE, "-r", source, status=2)
    assert [event["src_port"] for event in run.events] == [1, 2, 3, 1, 3]
    assert {event["timestamp"] for event in run.events} == {"2023-11-14T22:13:21.500000+0000"}
    assert run.stderr.count("its link type, 802.11") == 1
    run = ids(data, NEEDLE, "-r", source, "--filter", "not port 1", status=2)
    assert [event["src_port"] for event in run.events] == [2, 3, 3]


def with_clock(data, options):
    """Gives the interface of a pcapng capture these options."""
    return data[:28] + block(1, data[36:44] + options + bytes(4)) + data[48:]


def amid(data, change):
    """Changes a pcapng capture from a block in its middle on."""
    at = 0
    while at < len(data) // 2:
        at += int.from_bytes(data[at + 4 : at + 8], "little")
    return data[:at] + change(data[at:])


@pytest.mark.parametrize(
    "form, change, status",
    [
        ("pcap", lambda data: data, 0),
        ("pcap", lambda data: b"\x4d\x3c" + data[2:], 0),  # nanoseconds
        ("pcap", lambda data: data[:16] + struct.pack("<I", 1100) + data[20:], 0),  # too long
        ("pcap", lambda data: data[:27] + b"\xf0" + data[28:], 0),  # after 2038
        ("pcap", lambda data: data + bytes(16) + data[24:], 0),
        ("pcap", lambda data: data + bytes(7), 2),
        ("pcapng", lambda data: data, 0),
        ("pcapng", lambda data: with_clock(data, struct.pack("<HHI", 9, 1, 9)), 0),
        ("pcapng", lambda data: with_clock(data, struct.pack("<HHI", 9, 1, 0x94)), 0),
        ("pcapng", lambda data: with_clock(data, struct.pack("<HHq", 14, 8, 3600)), 0),
        ("pcapng", lambda data: amid(data, lambda rest: block(5, bytes(12)) + rest), 0),
        ("pcapng", lambda data: data + with_clock(data, struct.pack("<HHI", 9, 1, 9)), 0),
        ("pcapng", lambda data: amid(data, lambda rest: rest[:8] + b"\1" + rest[9:]), 2),
        ("pcapng", lambda data: data[:-4] + bytes(4), 2),
        ("pcapng", lambda data: data[:-1], 2),
    ],
)
def test_a_mapped_file_reads_as_a_pipe_does(ids, tmp_path, form, change, status):
    data = change(long_capture(form))
    (tmp_path / "long").write_bytes(data)
    piped, mapped = ids(data, NEEDLE, status=status), ids(b"", NEEDLE, "-r", "long", status=status)
    assert len(piped.sids) > 2000
    assert mapped.stdout == piped.stdout.replace(b"(standard input)", b"long")
    assert mapped.stderr == piped.stderr.replace("(standard input)", "long")


@pytest.mark.parametrize("threads", "12")
def test_a_file_that_shrinks_is_trouble(command, tmp_path, threads):
    data = long_capture("pcap")
    path = tmp_path / "long"
    path.write_bytes(data + data[24:] * 16)
    start = [*command, "--threads", threads, "-e", "needle", "-r", path]
    with subprocess.Popen(start, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0) as run:
        run.stdout.read(1)  # the full pipe then holds it up
        path.write_bytes(b"")
        assert b"truncated" in run.communicate()[1]
        assert run.returncode == 2


def test_other_files_are_read_after_a_bad_one(ids, tmp_path):
    (tmp_path / "good").write_bytes(needles(1).pcap())
    (tmp_path / "radio").write_bytes(Capture(127).pcap())
    run = ids(b"", NEEDLE, "-r", "missing", "rules", "radio", "good", status=2)
    assert run.sids == [1]
    for message in ["missing: No such file", "rules: not a pcap", "radio: its link type"]:
        assert message in run.stderr


def test_filter(ids):
    assert [e["src_port"] for e in ids(needles(3), NEEDLE, "--filter", "port 2").events] == [2]
    assert "the filter 'prot 2'" in ids(needles(3), NEEDLE, "--filter", "prot 2", status=2).stderr


def test_checksums_are_checked_only_when_asked(ids):
    capture = scenarios.streams().add(PACKET + b"", PACKET.replace(b"\0\1\0\x09", b"\0\2\0\x09"))
    plain, checked = ids(capture, NEEDLE), ids(capture, NEEDLE, "--checksums")
    assert len(plain.sids) == len(checked.sids) + 1 and checked.count("bad checksum") == 1


def test_eve(ids):
    """The Community IDs are those that Suricata gives."""
    capture = Capture().add(PACKET, ip(SERVER, CLIENT, ICMP, icmp(0, data=b"needle")))
    capture.add(datagram(1, 9, b"needle", SERVER6, CLIENT6))
    rule = b'alert ip any any -> any any (msg:"a \\"b\\" \xc3\xa9\x1b\xff"; content:"needle"; '
    first, *others = ids(capture, rule + b"classtype:trojan-activity; gid:3; sid:4; rev:5;)").events
    assert 0 < first.pop("flow_id") < 2**53
    assert first.pop("flow")["bytes_toserver"] == len(capture.frames[0][1])
    assert first == {
        "pcap_filename": "(standard input)",
        "timestamp": "2023-11-14T22:13:20.001000+0000",
        "pcap_cnt": 1,
        "event_type": "alert",
        "src_ip": CLIENT,
        "src_port": 1,
        "dest_ip": SERVER,
        "dest_port": 9,
        "proto": "UDP",
        "ip_v": 4,
        "community_id": "1:C+Ax/3hwcDIBYoOuADiR6AKmYYc=",
        "app_proto": "failed",
        "direction": "to_server",
        "alert": {
            "action": "allowed",
            "gid": 3,
            "signature_id": 4,
            "rev": 5,
            "signature": 'a "b" é\x1b\ufffd',
            "category": "A Network Trojan was detected",
            "severity": 1,
        },
    }
    assert [event["community_id"] for event in others] == [
        "1:afGqeKi8ACmGcKdRg46htKKiyJc=",
        "1:eHWR/g4E+LhSFWy58MeE82BQiVg=",
    ]


def test_digests_ignore_the_systems_openssl_policy(ids, tmp_path):
    policy = "openssl_conf = a\n[a]\nalg_section = b\n[b]\ndefault_properties = fips=yes\n"
    (tmp_path / "policy").write_text(policy)
    rule = numbered(f'http (http.uri; to_md5; content:"|{hashlib.md5(b"/").hexdigest()}|";)')
    capture = Capture().talk(1, 80, get("/"))
    assert ids(capture, rule, OPENSSL_CONF="policy").sids == [1]


def test_fast(ids):
    rule = numbered('udp (msg:"hi\x1b"; classtype:bad-unknown; rev:2;)')
    assert ids(needles(1), rule, "--format", "fast").stdout.decode() == (
        "11/14/2023-22:13:20.001000  [**] [1:1:2] hi\\x1b [**] [Classification: Potentially Bad "
        "Traffic] [Priority: 2] {UDP} 10.0.0.1:1 -> 203.0.113.5:9\n"
    )


def test_the_summary_counts_what_was_left_out(ids):
    capture = needles(1).add(PACKET[:15], *scenarios.fragments(PACKET, [8])[:1])
    capture.frame(ethernet(bytes(28), b"\x08\x06"))
    capture.connect(1, 9, handshake=False).send(0, b"unopened")
    run = ids(capture, NEEDLE + "alert tcp any any -> any any (lua:x; sid:2;)", status=2)
    assert "alerts: 1, packets: 6, " in run.stderr
    for left_out in [
        "rules skipped",
        "malformed",
        "not IP",
        "never completed",
        "without a handshake",
    ]:
        assert run.count(left_out) == 1


SAVED = '# note\nalert udp any any -> any any (msg:"é"; \\\n    content:"needle"; sid:1;)\n\n'


@pytest.mark.parametrize(
    "rules",
    [
        SAVED.encode("utf-8-sig"),
        SAVED.replace("\n", "\r\n").encode("utf-16"),
        SAVED.replace("\n", "\r").encode(),
        SAVED.replace("\n", "\r", 1).encode(),
        SAVED.replace("\n", " \t\n").encode(),
        SAVED.strip().encode() + b"  # why",
        lzma.compress(SAVED.encode()),
    ],
    ids=["bom", "utf-16", "cr", "mixed", "spaces", "comment", "xz"],
)
def test_rules_as_people_save_them(ids, rules):
    assert [event["alert"]["signature"] for event in ids(needles(1), rules).events] == ["é"]


def test_variables_and_classes_from_files_and_options(ids, tmp_path):
    (tmp_path / "set").mkdir()
    (tmp_path / "set/classification.config").write_text(
        "config classification: own,Our own, too,4\n"
    )
    rule = numbered("udp $BOATS any -> any $NETS (classtype:own;)")
    (tmp_path / "set/a.rules").write_text("ipvar BOATS 10.0.0.0/8\nportvar NETS [1:8]\n" + rule)
    assert ids(needles(1), None, "-S", "set").sids == []
    (event,) = ids(needles(1), None, "-S", "set", "--var", "NETS=9").events
    assert (event["alert"]["category"], event["alert"]["severity"]) == ("Our own, too", 4)


def test_check_names_each_rule_that_cannot_run(ids):
    reasons = {
        'udp (content:"needle"; lua:x;)': "lua: this keyword is not supported",
        'udp (content:"|4|";)': "odd number",
        'udp (pcre:"/(/";)': "missing closing parenthesis",
        "udp $NOWHERE any -> any any (dsize:1;)": "not defined",
        "modbus (dsize:1;)": "protocol 'modbus'",
        'tls (http.uri; content:"a";)': "different protocols",
        "udp (dsize:1;\xa0ttl:1;)": "no-break space",
        "udp (nocase;)": "no content",
        'udp (msg:"a" content:"b";)': "semicolon is missing before 'content'",
        'udp (msg:"a\\"b"dsize:1;)': "semicolon is missing before 'dsize'",
        'udp (classtype:misc-activity pcre:"/b/";)': "semicolon is missing before 'pcre'",
        "udp (reference:url,a.example/id:1 ttl:1;)": "semicolon is missing before 'ttl'",
        'udp (content:"a"; nocase:content:"b";)': "semicolon is missing before 'content'",
        'udp (content:"a"; fast_pattern:only nocase;)': "semicolon is missing before 'nocase'",
        "udp (threshold:type both,track by_src,count 2;)": "count and seconds",
        "udp (xbits:isset,a,track ip_src; flowbits:set,b;)": "host's bits",
        f'udp (content:"{"a" * 70_000}";)': "limit of 65536 bytes",
        f"udp ({'isdataat:1; ' * 300})": "limit of 256",
    }
    rules = numbered(*reasons, 'udp (msg:"an id: \\" ttl:"; content:"ab"; fast_pattern:0, 1;)')
    *lines, last = ids(b"", rules, "--check", status=2).stdout.decode().splitlines()
    assert last == f"1 loaded, {len(reasons)} skipped"
    for number, (line, reason) in enumerate(zip(lines, reasons.values(), strict=True), 1):
        assert line.startswith(f"rules:{number}: ") and reason in line


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("alert udp any any -> any any (lua:x; sid:2;)", "lua: this keyword"),
        ("alret udp any any -> any any (sid:2;)", "'alret' is not one of"),
        ("include more.rules", "'include' is not one of"),
        ("alert udp any any -> any any (dsize:6; sid:1;)", "sid 1 is also at rules:1"),
        ("config classification: own,Our own", "a classification must be"),
        ("ipvar HOME_NET 203.0.113.0/24", "HOME_NET is set too late"),
    ],
)
def test_a_rule_that_cannot_run_is_trouble_unless_that_is_allowed(ids, statement, reason):
    rules = f'alert udp any any -> $EXTERNAL_NET any (content:"needle"; sid:1;)\n{statement}\n'
    message = f"rules:2: rule skipped: {reason}"
    run = ids(needles(1), rules, status=2)
    assert run.sids == [1] and f"gillnet: {message}" in run.stderr
    assert "--skip-unsupported" in run.stderr.splitlines()[-1]
    run = ids(needles(1), rules, "--skip-unsupported")
    assert run.sids == [1] and f"gillnet: warning: {message}" in run.stderr
    assert "--skip-unsupported" in ids(b"", rules, "--check", status=2).stderr
    assert reason.encode() in ids(b"", rules, "--check", "--skip-unsupported").stdout


@pytest.mark.parametrize("revisions", [(1, 2), (2, 1)])
def test_a_later_revision_replaces_a_rule(ids, revisions):
    run = ids(needles(1), "".join(f"alert udp (sid:1; rev:{n};)\n" for n in revisions))
    assert [event["alert"]["rev"] for event in run.events] == [2] and "warning" in run.stderr


@pytest.mark.parametrize(
    ("rules", "settings"),
    [
        ("", ["SQL_SERVERS=10.0.0.1"]),
        ("", ["LAN=10.0.0.0/8", "SQL_SERVERS=[$LAN,::1]"]),
        ("portvar OWN 1", ["OWN=2"]),
        ("ipvar ALL [!$LAN]", ["$LAN=10.0.0.0/8"]),
        ("alert udp any any -> any [1,$OWN] (sid:2;)", ["OWN=2"]),
        ("alert modbus $PLC any -> any any (sid:2;)", ["PLC=10.0.0.1"]),
    ],
)
def test_a_variable_must_be_stock_or_named(ids, rules, settings):
    options = ["--skip-unsupported", *(f"--var={setting}" for setting in settings)]
    assert ids(needles(1), NEEDLE + rules, *options).sids == [1]
    for name in ("HOMENET", "home_net", "OW"):
        run = ids(needles(1), NEEDLE + rules, *options, f"--var={name}=any", status=2)
        assert run.sids == [] and f"no rule uses ${name}," in run.stderr


@pytest.mark.parametrize("form", [Capture.pcap, Capture.pcapng])
@pytest.mark.parametrize("options", [["-"], ["long"], ["long", "--filter", "ip"]], ids=" ".join)
@pytest.mark.parametrize("start", [2**31 - 20, 2**32 - 200])
def test_times_after_2038(ids, tmp_path, form, options, start):
    """The first of these starts has flows, fragments and a threshold that span 2^31 seconds."""
    capture = Capture()
    capture.now = start * 10**6
    capture.add(*[datagram(2, 9, bytes(60_000))] * 20)  # enough to be mapped
    first, second = scenarios.fragments(datagram(3, 9, b"in two parts"), [16])
    capture.add(first)
    for pause in (25, 25, 50, 0):
        capture.add(PACKET).wait(pause)
        if len(capture.frames) == 22:
            capture.add(second)
    rules = numbered(
        'udp (content:"needle";)',
        'udp (content:"needle"; threshold:type limit,track by_src,count 1,seconds 60;)',
        'udp (content:"two parts";)',
    )
    (tmp_path / "long").write_bytes(form(capture))
    run = ids(form(capture), rules, "-r", *options)
    assert run.sids == [1, 2, 3, 1, 1, 1, 2]
    assert len({event["flow_id"] for event in run.events if event["src_port"] == 1}) == 2
    for event in run.events:
        time = datetime(1970, 1, 1) + timedelta(
            microseconds=capture.frames[event["pcap_cnt"] - 1][0]
        )
        assert event["timestamp"] == f"{time:%Y-%m-%dT%H:%M:%S.%f}+0000"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "give rules with -S"),
        (["-S", "missing"], "missing: No such file"),
        (["-S", "/dev/null"], "there is no rule in /dev/null"),
        (["-f", "missing"], "missing"),
        (["-e", "a", "--var", "HOME_NET"], "NAME=VALUE"),
        (["-e", "a", "--var", "HOME_NET=10.0.0/8"], "is not an address"),
        (["-e", "a", "--var", "HOME_NET=80"], "is not an address"),
        (["-e", "a", "--var", "HTTP_PORTS=10.0.0.1"], "is not a port"),
        (["-e", "a", "--filter", "tcp", "--filter", "udp"], "only once"),
        (["-e", "a", "--format", "xml"], "eve, fast"),
        (["-e", "a", "capture.pcap"], "must follow -r"),
        (["--check"], "needs rules"),
        (["-i", "-e", "a"], "--ignore-case"),
        (["-iw", "-e", "a"], "--ignore-case"),
        (["-e", "a", "-i"], "--ignore-case"),
        (["-w", "-e", "a"], "--boundary word"),
        (["-x", "-e", "a"], "--boundary line"),
    ],
)
def test_mistakes(ids, options, message):
    assert message in ids(needles(1), None, *options, status=2).stderr


def test_a_full_disk_is_trouble(command):
    with open("/dev/full", "wb") as full:
        done = subprocess.run(
            [*command, "-e", "needle"], input=needles(3).pcap(), stdout=full, stderr=subprocess.PIPE
        )
    assert done.returncode == 2 and b"No space left" in done.stderr


@pytest.mark.parametrize("signal_is_ignored", [False, True])
def test_a_closed_pipe_is_no_success(command, signal_is_ignored):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed:
        options = {"stdout": closed, "restore_signals": not signal_is_ignored, "timeout": 120}
        done = subprocess.run([*command, "-e", "needle"], input=needles(3).pcap(), **options)
    assert done.returncode == (2 if signal_is_ignored else -signal.SIGPIPE)


def test_a_pipe_is_answered_before_it_ends(command):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*command, "-e", "needle"], **pipes) as process:
        process.stdin.write(needles(1).pcap())
        process.stdin.flush()
        assert b"needle" in process.stdout.readline()


def test_the_demo(ids):
    demo = HERE.parents[1] / "examples/demo"
    assert (demo / "traffic.pcap").read_bytes() == scenarios.demo().pcap()
    run = ids(b"", None, "-r", demo / "traffic.pcap", "-S", demo / "local.rules")
    assert sorted(run.sids) == [
        int(sid) for sid in re.findall(r"sid:(\d+)", (demo / "local.rules").read_text())
    ]
