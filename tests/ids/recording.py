"""The files in recorded/: rules, each with the alerts that Suricata gave for it.

A line is `RULE ==> ALERTS`. A rule may leave out `alert`, the header `any any -> any any` and the
sid, which is its line's number. Alerts are grouped by their ports, or without ports by their
addresses. Each is `@` and its packet's number, or `@?` where Suricata gives none.

Where docs/ids.md gives a rule another meaning than Suricata does, the line is
`RULE <=> OTHER ==> ALERTS`: Suricata ran OTHER, which says the same in other keywords.

Run this file to record them again: it needs Suricata 8 (scripts/install-suricata) as the command
in SURICATA, and its configuration in ../shared.
"""

import ipaddress
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import scenarios

HERE = Path(__file__).resolve().parent
SHARED = Path(os.environ.get("GILLNET_SHARED", HERE.parents[2] / "shared")) / "ids"
RECORDINGS = sorted((HERE / "recorded").glob("*.txt"))
SETS = HERE / "recorded/sets"
ARROW, SAME_AS = " ==> ", " <=> "


def read(path):
    """Maps each sid to its rule as written and its alerts."""
    lines = enumerate(path.read_text().splitlines(), 1)
    return {sid: line.partition(ARROW)[::2] for sid, line in lines if line and line[0] != "#"}


def complete(sid, rule):
    header, _, options = rule.partition(" (")
    header = header if header.startswith("pass ") else f"alert {header}"
    header += "" if ">" in header else " any any -> any any"
    return f"{header} ({options[:-1]} sid:{sid};)\n"


def numbered(*rules):
    return "".join(complete(sid, rule) for sid, rule in enumerate(rules, 1))


def rules_of(path, for_suricata=False):
    return "".join(
        complete(sid, rule.split(SAME_AS)[-1 if for_suricata else 0])
        for sid, (rule, _) in read(path).items()
    )


def summarize(events, sid):
    def end(event, side):
        return event.get(f"{side}_port") or ipaddress.ip_address(event[f"{side}_ip"])

    packets = defaultdict(str)
    for event in events:
        if event["alert"]["signature_id"] == sid:
            packets[f"{end(event, 'src')}>{end(event, 'dest')}"] += (
                f" @{event.get('pcap_cnt', '?')}"
            )
    return ", ".join(ends + numbers for ends, numbers in sorted(packets.items())) or "nothing"


def alerts_in(summary):
    """Each alert as its ends and its packet."""
    groups = (group.split(" @") for group in summary.split(", "))
    return [(ends, number) for ends, *numbers in groups for number in numbers]


def suricata(capture, rules, midstream=False, settings="suricata.yaml"):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "capture").write_bytes(capture)
        Path(folder, "rules").write_text(rules)
        shutil.copytree(SETS, Path(folder, "sets"))
        command = [os.environ.get("SURICATA", "suricata"), "-c", SHARED / "oracle" / settings]
        command += ["-k", "none", "--runmode", "single", "-r", "capture", "-S", "rules", "-l", "."]
        command += ["--set", f"stream.midstream={midstream}", "--set", "packet-alert-max=255"]
        command += ["--set", f"classification-file={SHARED}/rules/classification.config"]
        for setting in [
            "default-rule-path=.",
            "default-reputation-path=sets",
            "reputation-categories-file=sets/categories.txt",
            "reputation-files.0=reputation.list",
        ]:
            command += ["--set", setting]
        done = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)
        if "error parsing signature" in done.stdout + done.stderr:
            sys.exit(done.stderr)
        return [json.loads(line) for line in Path(folder, "eve.json").read_text().splitlines()]


def record(path):
    capture = getattr(scenarios, path.stem)().pcap()
    events = suricata(capture, rules_of(path, for_suricata=True), path.stem == "midstream")
    lines = path.read_text().splitlines()
    for sid, (rule, _) in read(path).items():
        lines[sid - 1] = rule + ARROW + summarize(events, sid)
    path.write_text("".join(f"{line}\n" for line in lines))


if __name__ == "__main__":
    for each in map(Path, sys.argv[1:] or RECORDINGS):
        record(each)
