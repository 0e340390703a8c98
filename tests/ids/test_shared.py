"""Public rule sets, captures and cases, with Suricata's alerts for them, from ../shared."""

import ipaddress
import json
import re
from collections import Counter

import pytest
from recording import SHARED

pytestmark = pytest.mark.skipif(not SHARED.exists(), reason=f"{SHARED} is not there")

# Every rule of these cases needs a keyword that is not supported.
UNSUPPORTED = {
    "detect-ftp-ftp-reply-received-01": {"ftp.reply_received"},
    "domain-keyword": {"domain", "tld"},
}
# The sids of which Suricata has other counts, for reasons that docs/ids.md states.
COUNTED_DIFFERENTLY = {
    "dns-over-http2": {70, 71},  # `absent` on HTTP/2's frames that hold no DNS
    "ja4-rules-requires": {2},  # a rule without keywords, when the flow ends
    "ja4-rules-requires-off": {2},
}
CASES = sorted(path.parent for path in SHARED.glob("*cases/*/expected.json"))


def key(sid, record):
    ends = (
        (ipaddress.ip_address(record[f"{e}_ip"]), record.get(f"{e}_port", 0))
        for e in ("src", "dest")
    )
    return (sid, record["proto"], *ends)


def found_in(run):
    return Counter(key(event["alert"]["signature_id"], event) for event in run.events)


def expected_in(record):
    return Counter({key(alert["sid"], alert): alert["count"] for alert in record["alerts"]})


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(ids, case):
    record = json.loads((case / "expected.json").read_text())
    options = ["-r", case / "input.pcap", "-S", case / "test.rules", *record["flags"]]
    if case.name in UNSUPPORTED:
        run = ids(b"", None, *options, status=2)
        refused = re.findall(r"rule skipped: (\S+): this keyword is not supported", run.stderr)
        assert set(refused) == UNSUPPORTED[case.name] and run.events == []
    else:
        found = found_in(ids(b"", None, "--skip-unsupported", *options))
        expected = expected_in(record)
        assert found.keys() == expected.keys()
        differing = {each[0] for each in found if found[each] != expected[each]}
        assert differing == COUNTED_DIFFERENTLY.get(case.name, set())


@pytest.mark.parametrize("setting", [0, 1], ids=["stock", "midstream"])
def test_et_open(ids, setting):
    """Loading the rules takes longer than any capture, so one run reads them all."""
    records = json.loads((SHARED / "captures/expected-et-open.json").read_text())
    captures = [SHARED / f"captures/{name}.xz" for name in records]
    (flags,) = {tuple(runs[setting]["flags"]) for runs in records.values()}
    rules = SHARED / "rules/et-open.rules.xz"
    run = ids(b"", None, "--skip-unsupported", *flags, "-S", rules, "-r", *captures)
    assert found_in(run) == sum(
        (expected_in(runs[setting]) for runs in records.values()), Counter()
    )


@pytest.mark.parametrize(
    ("name", "share"), [("et-open", 0.999), ("snort2-community", 0.99), ("snort3-community", 0.97)]
)
def test_rules_load(ids, name, share):
    run = ids(b"", None, "--check", "--skip-unsupported", "-S", SHARED / f"rules/{name}.rules.xz")
    last = run.stdout.splitlines()[-1]
    loaded, skipped = map(int, last.split()[::2])
    assert loaded >= share * (loaded + skipped) > 0
