#!/usr/bin/env python3
"""Compares the events of gillnet ids and Suricata on the public captures, kind by kind.

Two events are equal if their endpoints and main fields are. The status is 1 if, of some kind, fewer
than 90% of Suricata's or of gillnet's have an equal, or if an event does not fit the schema.
"""

import argparse
import importlib
import json
import lzma
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from run import Cell, print_table

from ids import GILLNET, SHARED, find_suricata

Event = dict[str, Any]

ENDPOINTS = "proto src_ip src_port dest_ip dest_port"
# A name stands for all that lies below it.
MAIN_FIELDS = {
    "alert": "alert.signature_id alert.signature alert.severity alert.metadata app_proto direction "
    "tunnel.src_ip http.hostname http.url dns.queries tls.sni flow.start",
    "dns": "dns.type dns.id dns.flags dns.rcode dns.queries dns.answers dns.authorities "
    "dns.grouped",
    "http": "http.hostname http.http_port http.url http.http_user_agent http.http_method "
    "http.http_refer http.protocol http.status http.http_content_type http.redirect http.length",
    "tls": "tls.sni tls.version tls.subject tls.issuerdn tls.serial tls.fingerprint tls.notbefore "
    "tls.notafter tls.subjectaltname tls.session_resumed tls.ja4 tls.client_alpns tls.server_alpns",
    "ssh": "ssh.client.proto_version ssh.client.software_version ssh.server.proto_version "
    "ssh.server.software_version",
    "quic": "quic.version quic.sni quic.ja3 quic.ja3s quic.ja4",
    "smb": "smb.command smb.status smb.dialect smb.session_id smb.tree_id smb.share smb.named_pipe "
    "smb.filename smb.ntlmssp smb.dcerpc.request smb.dcerpc.response smb.dcerpc.opnum",
    "krb5": "krb5",
    "fileinfo": "app_proto fileinfo.filename fileinfo.size fileinfo.state fileinfo.gaps",
    "flow": "app_proto flow.pkts_toserver flow.pkts_toclient flow.bytes_toserver "
    "flow.bytes_toclient flow.start flow.end flow.state tcp.tcp_flags",
}


def look_up(event: Event, path: str) -> str:
    value: Any = event
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return json.dumps(value, sort_keys=True)


def run_both(suricata: str, capture: Path, rules: Path, folder: Path) -> list[list[Event]]:
    """Suricata's events, then gillnet's."""
    log = folder / "eve.json"
    if not log.exists():
        plain = folder / "input"
        data = capture.read_bytes()
        plain.write_bytes(lzma.decompress(data) if capture.suffix == ".xz" else data)
        command: list[str | Path] = [suricata, "-c", SHARED / "oracle/events.yaml", "-k", "none"]
        command += ["--set", f"classification-file={SHARED}/rules/classification.config"]
        command += ["--runmode", "single", "-S", rules, "-r", plain, "-l", folder]
        subprocess.run(command, capture_output=True, check=True)
    command = [GILLNET, "ids", "--events", "all", "--payload", "-S", rules, "-r", capture]
    ours = subprocess.run(command, capture_output=True, check=True).stdout
    return [list(map(json.loads, text.splitlines())) for text in (log.read_bytes(), ours)]


def rules_that_fire() -> str:
    """Those of ET Open that alert on the captures, or set bits: Suricata loads them quickly."""
    expected = (SHARED / "captures/expected-et-open.json").read_text()
    text = b"".join(lzma.decompress(path.read_bytes()) for path in SHARED.glob("rules/et-*.xz"))
    return "".join(
        f"{line}\n"
        for line in text.decode().splitlines()
        if line.startswith("alert")
        and ("bits:set" in line or line.split("sid:")[-1].split(";")[0] in expected)
    )


def count_misfits(schema: Path, events: list[Event]) -> int:
    validator = importlib.import_module("jsonschema").Draft7Validator(
        json.loads(schema.read_text())
    )
    errors = Counter(
        f"{error.json_path}: {error.message[:100]}"
        for event in events
        for error in validator.iter_errors(event)
    )
    for message, count in errors.most_common(10):
        print(f"{count} events do not fit the schema at {message}")
    print(f"{len(events)} events were checked against the schema: {errors.total()} errors")
    return errors.total()


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--captures", type=Path, nargs="+", help="in place of the public ones")
    parser.add_argument("--schema", type=Path, help="Suricata's etc/schema.json; needs jsonschema")
    parser.add_argument("--show", metavar="KIND", help="print the events that have no equal")
    parser.add_argument("--keep", type=Path, help="a folder in which Suricata's logs are reused")
    args = parser.parse_args()
    suricata = find_suricata() if SHARED.exists() else None
    if not suricata:
        sys.exit(f"This needs Suricata, and the captures in {SHARED}.")
    seen: list[dict[str, Counter[tuple[str, ...]]]] = [
        {kind: Counter() for kind in MAIN_FIELDS} for _ in range(2)
    ]
    written = []
    with tempfile.TemporaryDirectory() as scratch:
        rules = Path(scratch) / "firing.rules"
        rules.write_text(rules_that_fire())
        for capture in args.captures or sorted(SHARED.glob("captures/*.xz")):
            folder = (args.keep or Path(scratch)) / capture.parent.name / capture.name
            folder.mkdir(parents=True, exist_ok=True)
            both = run_both(suricata, capture, rules, folder)
            written += both[1]
            for by_kind, events in zip(seen, both, strict=True):
                for event in events:
                    if (kind := event["event_type"]) in MAIN_FIELDS:
                        paths = f"{ENDPOINTS} {MAIN_FIELDS[kind]}".split()
                        by_kind[kind][(capture.name, *(look_up(event, p) for p in paths))] += 1
    rows: list[list[Cell]] = []
    ok = not args.schema or count_misfits(args.schema, written) == 0
    for kind in MAIN_FIELDS:
        theirs, ours = (by_kind[kind] for by_kind in seen)
        equal, most = (theirs & ours).total(), max(theirs.total(), ours.total())
        if most:
            rows.append([kind, theirs.total(), ours.total(), equal, f"{equal / most:.1%}"])
        ok &= equal >= 0.9 * most
        if kind == args.show:
            lone = [(*key, "(Suricata)") for key in theirs - ours]
            for key in sorted(lone + [(*key, "(gillnet)") for key in ours - theirs]):
                print(*key)
    print_table("Events", ["kind", "Suricata's", "gillnet's", "equal", "share of the larger"], rows)
    return 0 if ok else 1


if __name__ == "__main__":
    sys.exit(main())
