"""The commands on the GPU engine, and its failures, through tests/standin."""

import gzip
import json
import os

import pytest
from support import run, write

pytestmark = pytest.mark.skipif(
    "GILLNET_STANDIN" not in os.environ, reason="CTest runs this, with the stand-in driver"
)

EVENTS = [json.dumps({"a": f"{i} {'Cod eel' if i % 7 else 'мачта'}"}) for i in range(400)]
TEXT = "\n".join(EVENTS)
ON_GPU = ["--engine", "gpu", "-e", "cod", "-e", "Cod", "-e", "eel", "-e", "МАЧТА"]
SMALL_BLOCKS = {"GILLNET_BLOCK_SIZE": "4096"}


@pytest.mark.parametrize(
    "search",
    [
        "scan --json -i",
        "scan --per-pattern --match first",
        "scan -c --record-size 10",
        "scan --replace x -iw",
        "scan --field a -i",
        "grep --decompress -c",
        "grep --decompress -nbo -iw",
        "grep --decompress -v -C1",
    ],
)
def test_both_engines_print_the_same(search):
    files = [write("plain", TEXT), write("packed", gzip.compress(TEXT.encode())), "-"]
    arguments = [*search.split(), *ON_GPU, "--stats", *files]
    gpu = run(*arguments, stdin=TEXT, env=SMALL_BLOCKS)
    cpu = run(*arguments, "--engine", "cpu", stdin=TEXT)
    assert b"engine    gpu " in gpu.stderr and b"engine    cpu " in cpu.stderr
    assert (gpu.returncode, gpu.stdout) == (0, cpu.stdout)


@pytest.mark.parametrize("setting", ["devices=0", "driver=11000", "memory=1000", "lose_launch=3"])
def test_a_gpu_that_fails_is_an_error(setting):
    env = SMALL_BLOCKS | {"GILLNET_STANDIN": setting}
    done = run("scan", "-c", *ON_GPU, write("sea", TEXT), env=env)
    assert done.returncode == 2
    assert b"GPU" in done.stderr or b"driver" in done.stderr


def test_a_small_search_never_calls_the_driver():
    done = run("scan", "-c", "-e", "eel", stdin=TEXT, env={"GILLNET_STANDIN": "fail=1"})
    assert (done.returncode, done.stdout, done.stderr) == (0, b"342\n", b"")
