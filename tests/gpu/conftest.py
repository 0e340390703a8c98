"""These tests run twice: with the machine's own driver, if any, and with the stand-in."""

import json
import os
import subprocess

import pytest


@pytest.fixture(scope="session")
def run():
    def run(*arguments, program=os.environ["GILLNET"], standin=None, stdin="", cwd=None):
        environment = dict(os.environ)
        if standin:
            if "GILLNET_STANDIN" not in environment:
                pytest.skip("needs the stand-in driver")
            environment["GILLNET_STANDIN"] += f",{standin}"
        options = {"capture_output": True, "text": True, "timeout": 120}
        return subprocess.run(
            [program, *arguments], input=stdin, env=environment, cwd=cwd, **options
        )

    return run


@pytest.fixture(scope="session")
def machine(run):
    return json.loads(run("devices", "--json").stdout)


@pytest.fixture
def gpu(machine):
    if not machine["gpus"]:
        needed = {"GILLNET_REQUIRE_GPU", "GILLNET_STANDIN"} & set(os.environ)
        (pytest.fail if needed else pytest.skip)(machine["problem"])
    return machine["gpus"][0]


@pytest.fixture
def real_gpu(gpu):
    if "GILLNET_STANDIN" in os.environ:
        pytest.skip("needs a real GPU")
    return gpu


@pytest.fixture
def no_driver(machine):
    if machine["driver"]:
        pytest.skip("needs a machine with no driver")
