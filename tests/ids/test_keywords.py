"""Each keyword, firing and not, against the alerts recorded from Suricata."""

import re

import pytest
import scenarios
from recording import HERE, RECORDINGS, numbered, read, rules_of, summarize

SNORT_3 = dict(read(HERE / "snort3.txt").values())

# What gillnet gives instead, where docs/ids.md says that it differs.
KNOWN_DIFFERENCES = {
    'tcp-stream (content:"after";)': "4>9",
    'http (content:"user="; http_server_body;)': "nothing",
    'ftp-data (file.data; content:"soundings";)': "5000>2",
    'tls (ssl_state:client_hello; tls.sni; content:"old";)': "2>443",
    "tls (ssl_state:server_keyx;)": "8443>1",
    "tls (ssl_state:client_keyx;)": "1>8443",
    "tls (ssl_state:server_hello;)": "443>2, 443>3, 443>5, 8443>1",
}


def keywords_in(rule):
    return set(re.findall(r"[(;] ?([\w.-]+)(?=[:;])", rule))


@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: path.stem)
def test_alerts_are_suricatas(ids, path):
    options = ["--midstream"] * (path.stem == "midstream")
    run = ids(getattr(scenarios, path.stem)(), rules_of(path), *options)
    assert "skipped" not in run.stderr
    events = run.events
    differences = [
        f"{rule}: {summarize(events, sid)}, not {expected}"
        for sid, (rule, expected) in read(path).items()
        if summarize(events, sid) != KNOWN_DIFFERENCES.get(rule, expected)
    ]
    assert not differences, "\n".join(differences)


def test_snort_3_means_the_same(ids):
    ours, theirs = (ids(scenarios.web(), numbered(*rules)) for rules in (SNORT_3, SNORT_3.values()))
    assert ours.stdout == theirs.stdout
    assert set(ours.sids) == set(range(1, len(SNORT_3) + 1))


def test_snort_3_layout(ids):
    rule = 'alert http\n(\n  msg:"a; b";\n  # why\n  http_uri;\n  content:"/form";\n  sid:7;\n)\n'
    assert [e["alert"]["signature"] for e in ids(scenarios.web(), rule).events] == ["a; b"]


def test_every_keyword_has_a_firing_and_a_quiet_rule(ids):
    table = ids(b"", None, "--keywords").stdout.decode()
    cells = [cell for row in table.splitlines() for cell in row.split("|")[1:-2]]
    supported = set(re.findall(r"`([^`]+)`", " ".join(cells)))
    firing, quiet = set(), set()
    for rule, alerts in (line for path in RECORDINGS for line in read(path).values()):
        (quiet if alerts == "nothing" else firing).update(keywords_in(rule))
    snort_only = set().union(*map(keywords_in, SNORT_3)) - firing
    assert supported - (firing & quiet) - snort_only == {"sid"}


def test_the_docs_have_the_table_of_keywords(ids):
    table = ids(b"", None, "--keywords").stdout.decode()
    assert table in (HERE.parents[1] / "docs/ids.md").read_text()
