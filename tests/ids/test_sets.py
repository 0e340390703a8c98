"""Sets that rules load, change and save, and the files that a rule may name."""

import base64
import os
import tarfile

import pytest
from craft import Capture, datagram
from messages import der, dns, get, ok
from recording import numbered


def queries(*names):
    """Each from a host of its own, so that they go to different threads."""
    numbers = enumerate(names, 1)
    return Capture().add(*(datagram(n, 53, dns(name), f"10.0.1.{n}") for n, name in numbers))


def alerts(run):
    return [(e["alert"]["signature_id"], e["src_port"]) for e in run.events]


def encoded(*names):
    return "".join(base64.b64encode(name.encode()).decode() + "\n" for name in names)


def test_sets_change_in_capture_order_and_outlast_the_run(ids, tmp_path):
    rules = numbered(
        'dns (dns.query; content:"a"; dataset:isset,seen,type string,state seen.lst;)',
        "dns (dns.query; dataset:set,seen;)",
        "dns any 5 -> any any (dns.query; dataset:unset,seen;)",
    )
    run = ids(queries("a", "b", "a", "b", "b"), rules, "--threads", "4")
    assert alerts(run) == [(2, 1), (2, 2), (1, 3), (3, 5)]
    assert (tmp_path / "seen.lst").read_text() == encoded("a")
    assert alerts(ids(queries("a", "c"), rules)) == [(1, 1), (2, 2)]


def test_a_rule_that_does_not_run_saves_nothing(ids, tmp_path):
    (tmp_path / "kept").write_text(encoded("a"))
    rules = numbered(
        "dns (dns.query; dataset:set,s,type string,save kept; lua:x;)", "udp (dsize:1;)"
    )
    ids(queries("b"), rules, "--skip-unsupported")
    assert (tmp_path / "kept").read_text() == encoded("a")


def test_a_full_set_is_counted(ids):
    rules = numbered("dns (dns.query; dataset:set,seen,type string,memcap 100;)")
    run = ids(queries("a", "b", "b", "a"), rules, status=2)
    assert alerts(run) == [(1, 1), (1, 2), (1, 3)] and run.count("dataset values not kept, at") == 2


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("load ../secret", "outside the rule's own folder"),
        ("load {}/secret", "outside the rule's own folder"),
        ("load link", "outside the rule's own folder"),
        ("load up/secret", "outside the rule's own folder"),
        ("save up/new", "outside the rule's own folder"),
        ("save link", "outside the rule's own folder"),
        ("save dangling", "No such file"),
        ("save own.rules", "in place of rules"),
        ("save .profile", "holds no such set"),
        ("save pipe", "not a regular file"),
        ("load pipe", "not a regular file"),
        ("load missing", "No such file"),
        ("load own.rules", "own.rules:1: this is not base64"),
    ],
)
def test_a_rule_names_files_only_in_its_folder(ids, tmp_path, option, message):
    folder = tmp_path / "set"
    folder.mkdir()
    (tmp_path / "secret").write_text(encoded("a"))
    (folder / ".profile").write_text("umask 077\n")
    os.mkfifo(folder / "pipe")
    for name, target in [("link", "../secret"), ("up", ".."), ("dangling", "../new")]:
        (folder / name).symlink_to(target)
    rule = f"dns (dns.query; dataset:isnotset,s,type string,{option.format(tmp_path)};)"
    (folder / "own.rules").write_text(numbered(rule))
    run = ids(queries("b"), None, "-S", "set/own.rules", status=2)
    assert message in run.stderr and not run.events and not (tmp_path / "new").exists()
    assert (tmp_path / "secret").read_text() == encoded("a")


def test_an_archive_holds_its_rules_sets(ids, tmp_path):
    (tmp_path / "set/lists").mkdir(parents=True)
    (tmp_path / "set/lists/bad.lst").write_text(encoded("b"))
    rule = "dns (dns.query; dataset:isset,bad,type string,load lists/bad.lst;)"
    (tmp_path / "set/own.rules").write_text(numbered(rule))
    with tarfile.open(tmp_path / "set.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "set", "packed")
    assert alerts(ids(queries("a", "b"), None, "-S", "set.tar.gz")) == [(1, 2)]


def test_a_changed_set_cannot_decide_a_flows_bits(ids):
    rules = numbered(
        "dns (dns.query; dataset:isset,s,type string; flowbits:set,a;)",
        "dns (dns.query; dataset:set,s;)",
    )
    assert "rules:1: rule skipped" in ids(queries("a"), rules, status=2).stderr


def test_a_rule_for_other_engines_is_no_fault(ids):
    rules = numbered(
        "future (novel:1; requires:version >= 9;)",
        "udp (requires:feature lua;)",
        "udp (requires:keyword geoip;)",
        "udp (requires:something new;)",
        "udp (requires:version >= 8 < 9;)",
    )
    run = ids(queries("a"), rules)
    assert run.sids == [5] and run.stderr.count("it requires") == 4
    assert "cannot run" in ids(queries("a"), numbered("udp (requires:version 8;)"), status=2).stderr


def test_a_file_that_was_cut_has_no_digest_and_no_known_size(ids, tmp_path):
    (tmp_path / "none").write_text("0" * 32)
    rules = numbered("http (filemd5:!none;)", "http (filesize:<500;)", "http (filesize:>50;)")
    capture = Capture().talk(1, 80, get("/"), ok(bytes(1000)))
    assert ids(capture, rules, "--body-limit", "100").sids == [3]


def test_asn1_finds_a_long_decimal_real(ids):
    values = [der(9, b"\1" + bytes(299)), der(9, b"\x80" + bytes(299)), der(9, b"\1" + bytes(99))]
    capture = Capture().add(*(datagram(n, 9, der(0x30, v)) for n, v in enumerate(values, 1)))
    assert alerts(ids(capture, numbered("udp (asn1:double_overflow;)"))) == [(1, 1)]


def test_no_rule_runs_on_a_flow_after_one_has_dropped_it(ids):
    rules = 'drop http any any -> any any (http.uri; content:"/a"; sid:1;)\n'
    rules += 'alert http any any -> any any (http.uri; content:"/"; sid:2;)\n'
    capture = Capture().talk(1, 80, get("/a"), ok(), get("/b"), ok(b"word"))
    assert ids(capture, rules, "-e", "word").sids == [1, 2, 9000000]
