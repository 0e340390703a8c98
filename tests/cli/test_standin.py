"""The commands on the GPU engine, and its failures, through tests/standin."""

import gzip
import json
import os
import re

import pytest
from support import GILLNET, ROOT, run, until_clean, write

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
        "grep --decompress --field a -nv",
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


GPU_JOBS = {
    "scan": ["scan", "--threads", "1", "-i", *ON_GPU, "sea"],
    "grep": ["grep", "--threads", "1", "-n", *ON_GPU, "sea"],
    "devices": ["devices", "--self-test"],
    "ptx": ["ptx", ROOT / "tests/gpu/store.ptx"],
}
# grep makes the same calls to the driver as scan.
FAULTS = [(name, "allocation") for name in GPU_JOBS]
FAULTS += [(name, "driver call") for name in GPU_JOBS if name != "grep"]


@pytest.mark.parametrize(("name", "kind"), FAULTS)
def test_each_call_fails_in_turn(name, kind):
    write("sea", TEXT[:300])
    expected = run(*GPU_JOBS[name])
    assert (expected.returncode, expected.stderr) == (0, b"")

    def strikes(turn):
        number = turn * (13 if name == "devices" else 1)  # a whole self-test is slow here
        if kind == "allocation":
            fault = {"GILLNET_FAIL_CALL": str(number)}
        else:
            fault = {"GILLNET_STANDIN": f"leaks=1,announce=1,fail={number}"}
        done = run(*GPU_JOBS[name], program=f"{GILLNET}-faulty", env=fault)
        if done.returncode == 2:
            assert re.search(b"gillnet: .*(CUDA_ERROR|memory)", done.stderr), (number, done.stderr)
            assert name == "devices" or expected.stdout.startswith(done.stdout)
        else:
            assert (done.returncode, done.stdout) == (0, expected.stdout), (number, done.stderr)
        return b"injected fault" in done.stderr

    assert until_clean(strikes) > 2


@pytest.mark.parametrize("setting", ["driver=11000", "memory=1000", "lose_launch=1"])
def test_auto_finishes_on_the_cpu_with_one_warning(setting):
    """The file is long enough for the GPU to be wanted, and -m ends the search long before that."""
    with open("sea", "wb") as file:
        file.write((b"a cod".ljust(999) + b"\n") * 30_000)
        file.truncate(1 << 40)
    words = write("words", "cod\n" + "".join(f"word {i}\n" for i in range(5000)))
    search = ["grep", "-anb", "-m", "30000", "--threads", "1", "-f", words, "sea"]
    done = run(*search, env={"GILLNET_STANDIN": setting, "GILLNET_INSTRUCTION_SET": "portable"})
    assert (done.returncode, done.stdout) == (0, run(*search, "--engine", "cpu").stdout)
    assert re.fullmatch(b"gillnet: warning: .*; the CPU does the work\n", done.stderr)


@pytest.mark.parametrize(
    ("engine", "used"), [("gpu:all", "012"), ("gpu:2,0", "02"), ("gpu:1", "1")]
)
def test_the_gpus_that_are_named_share_a_file(engine, used):
    arguments = ["scan", *ON_GPU, "--threads", "3", write("sea", TEXT * 20)]
    env = SMALL_BLOCKS | {"GILLNET_STANDIN": "devices=3,announce=2,leaks=1"}
    done = run(*arguments, "--engine", engine, env=env)
    assert (done.returncode, done.stdout) == (0, run(*arguments, "--engine", "cpu").stdout)
    assert set(re.findall(r"GPU (\d): gn_fetch", done.stderr.decode())) == set(used)


@pytest.mark.parametrize("engine", ["gpu:0,3", "gpu:0,", "gpu:0,64", "gpu:every"])
def test_a_gpu_that_is_not_there_is_an_error(engine):
    done = run("scan", "-e", "a", "--engine", engine, env={"GILLNET_STANDIN": "devices=3"})
    assert (done.returncode, done.stdout) == (2, b"")
    assert re.search(b"GPU 3|--engine gpu", done.stderr)
