import json
import os
import subprocess
from pathlib import Path

import pytest

ENGINE = os.environ.get("GILLNET_TEST_ENGINES", "cpu").split(",")[0]
GILLNET = Path(os.environ.get("GILLNET", Path(__file__).parents[2] / "build/bin/gillnet"))


class Run:
    def __init__(self, done):
        self.status, self.stdout, self.stderr = done.returncode, done.stdout, done.stderr.decode()

    @property
    def events(self):
        return [json.loads(line) for line in self.stdout.splitlines()]

    @property
    def sids(self):
        return [event["alert"]["signature_id"] for event in self.events]

    def count(self, description):
        """The figure on the summary's line with these words."""
        lines = [line for line in self.stderr.splitlines() if description in line]
        return int(lines[0].split()[-1]) if lines else 0


@pytest.fixture(scope="session")
def command():
    start = [GILLNET, "ids", "--engine", ENGINE]
    probe = subprocess.run([*start, "-e", "a"], input=b"", capture_output=True)
    if b"it is empty" not in probe.stderr:
        needed = ENGINE == "cpu" or {"GILLNET_REQUIRE_GPU", "GILLNET_STANDIN"} & set(os.environ)
        (pytest.fail if needed else pytest.skip)(probe.stderr.decode())
    return start


@pytest.fixture
def ids(command, tmp_path):
    """Runs in a scratch folder, with a capture on stdin and rules in the file `rules`."""

    def run(capture, rules, *options, status=0, limit=None, faulty=False, **variables):
        start = [GILLNET.with_name("gillnet-ids-faulty"), *command[2:]] if faulty else command
        if limit and "GILLNET_SANITIZED" not in os.environ and ENGINE == "cpu":
            start = ["sh", "-c", f'ulimit -t 20; ulimit {limit}; exec "$@"', "sh", *start]
        if rules is not None:
            (tmp_path / "rules").write_bytes(rules.encode() if isinstance(rules, str) else rules)
            options = ("-S", "rules", *options)
        done = subprocess.run(
            [*start, "--threads", "2", *options],
            input=capture if isinstance(capture, bytes) else capture.pcap(),
            cwd=tmp_path,
            env=os.environ | {"TZ": "UTC"} | variables,
            capture_output=True,
            timeout=300,
        )
        assert status is None or done.returncode == status, done.stderr.decode()
        return Run(done)

    return run
