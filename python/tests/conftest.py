import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("naive")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("GILLNET_EXAMPLES", "60")),
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def build():
    """The build folder of python/check, which has the stand-in driver and a faulty extension."""
    if "GILLNET_BUILD" not in os.environ:
        pytest.skip("GILLNET_BUILD is not set: run python/check")
    return Path(os.environ["GILLNET_BUILD"])


@pytest.fixture
def run_python(tmp_path):
    """Runs a program in a process of its own, and gives what it printed."""

    def run(program, *arguments, **environment):
        done = subprocess.run(
            [sys.executable, "-c", program, *map(str, arguments)],
            env=os.environ | {name: str(value) for name, value in environment.items()},
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=90,
        )
        assert (done.returncode, done.stderr) == (0, ""), done.stdout
        return done.stdout.strip()

    return run
