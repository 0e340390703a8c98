"""Each keyword, firing and not, against the alerts recorded from Suricata."""

import re
import shutil
from collections import Counter

import pytest
import scenarios
from recording import (
    HERE,
    RECORDINGS,
    SAME_AS,
    SETS,
    alerts_in,
    numbered,
    read,
    rules_of,
    summarize,
)

SNORT_3 = dict(read(HERE / "snort3.txt").values())

# Alerts that Suricata gives with another packet, for reasons that docs/ids.md states. All else
# about them is compared.
ENDED_AT_THE_SECOND_FIN = {("2>9", "24"), ("3>9", "33")}
TIMED_DIFFERENTLY = {
    "streams": ENDED_AT_THE_SECOND_FIN,
    "midstream": ENDED_AT_THE_SECOND_FIN,
    "oddities": {("12>80", "86"), ("23>80", "220"), ("20>80", "177")},  # not HTTP; after CONNECT
    "transfers": {("1>21", "32")},  # the end of an FTP command
    "http2": {("2>80", "24")},  # the request that asked for the upgrade
    "domain": {("445>2", "115")},  # a file is inspected when it is closed
    "web": {("80>9", "172")},  # a long body
}


def agree(found, recorded, untimed):
    timed = Counter(alert for alert in recorded if alert[1] != "?" and alert not in untimed)
    same_ends = Counter(ends for ends, _ in found) == Counter(ends for ends, _ in recorded)
    return same_ends and timed <= Counter(found)


def keywords_in(rule):
    return set(re.findall(r"[(;] ?([\w.-]+)(?=[:;])", rule))


@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: path.stem)
def test_alerts_are_suricatas(ids, path, tmp_path):
    shutil.copytree(SETS, tmp_path / "sets")
    options = ["--midstream"] * (path.stem == "midstream")
    options += ["--iprep", "sets/categories.txt", "--iprep", "sets/reputation.list"]
    run = ids(getattr(scenarios, path.stem)(), rules_of(path), *options)
    assert "skipped" not in run.stderr
    events, untimed = run.events, TIMED_DIFFERENTLY.get(path.stem, ())
    differences = [
        f"{rule}: {summarize(events, sid)}, not {expected}"
        for sid, (rule, expected) in read(path).items()
        if not agree(alerts_in(summarize(events, sid)), alerts_in(expected), untimed)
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
        (quiet if alerts == "nothing" else firing).update(keywords_in(rule.split(SAME_AS)[0]))
    snort_only = set().union(*map(keywords_in, SNORT_3)) - firing
    assert supported - (firing & quiet) - snort_only == {"sid"}


def test_the_docs_have_the_table_of_keywords(ids):
    table = ids(b"", None, "--keywords").stdout.decode()
    assert table in (HERE.parents[1] / "docs/ids-keywords.md").read_text()
