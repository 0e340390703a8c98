"""Small gzip files that share a batch on the GPU give what they give on the CPU."""

import os
import re

import pytest
from on_gpu import ON_STANDIN, deflated, messages, needs_driver, unpacked_on_gpu
from packing import as_tar, flip, log
from support import TIMEOUT, rounds, run, start, write

pytestmark = needs_driver

BLOCKS = {"GILLNET_BLOCK_SIZE": "4096"}  # batches of 256 KiB, for files of under 8 KiB
COUNT = 24 if ON_STANDIN else 300


def on_both(search, threads, env, engine="gpu:all"):
    arguments = [*search.split(), "-e", "herring", "-r", "sea", f"--threads={threads}"]
    cpu = run(*arguments, "--engine", "cpu")
    gpu = run(*arguments, "--engine", engine, "--stats", env=BLOCKS | env)
    assert (gpu.returncode, gpu.stdout) == (cpu.returncode, cpu.stdout)
    assert [each for each in messages(gpu) if b"the CPU does the work" not in each] == messages(cpu)
    return gpu


def write_logs():
    texts = [log(9000 + 100 * (seed % 50), seed) for seed in range(COUNT)]
    for number, text in enumerate(texts):
        write(f"sea/{number:03}.gz", deflated(text))
    return sum(map(len, texts))


def test_sound_files_share_batches():
    size = write_logs()
    done = on_both("scan", 3, {"GILLNET_STANDIN": "devices=2,leaks=1,announce=2"})
    assert unpacked_on_gpu(done) == size
    launches = re.findall(rb"GPU (\d): io_inflate_pieces", done.stderr)
    assert not ON_STANDIN or (len(launches) < COUNT / 4 and set(launches) == {b"0", b"1"})


@pytest.mark.skipif(not ON_STANDIN, reason="only the stand-in names its launches")
def test_batches_go_on_after_files_that_pack_very_well():
    """The first three batches are planned before any ratio is known."""
    for number in range(4):
        write(f"sea/0/{number}.gz", deflated(b"a line\n" * 8000, memory=8))
    for number in range(20):
        write(f"sea/1/{number:02}", bytes(8000))
    for number in range(12):
        write(f"sea/2/{number:02}.gz", deflated(log(3000, number)))
    done = on_both("scan", 1, {"GILLNET_STANDIN": "leaks=1,announce=2"})
    assert done.stderr.count(b"io_inflate_pieces") < 8


def test_a_required_gpu_gets_the_first_batch():
    """Padding makes a batch of the true size that is quick to unpack."""
    text = log(3000)
    names = [write(f"{number}.gz", deflated(text) + bytes(850_000)) for number in range(5)]
    done = run("scan", "-c", "-eherring", "--stats", *names, env={"GILLNET_BLOCK_SIZE": "0"})
    assert (done.stdout, unpacked_on_gpu(done)) == (b"30\n", 5 * len(text))


def random_file(rng):
    text = log(rng.choice([30, 3000, 15_000]), rng.randrange(100))
    packed = deflated(text, rng.choice([1, 6]), rng.choice([1, 8]))
    at = rng.randrange(2, len(packed))
    return rng.choice(
        [
            *[packed] * 5,
            packed + deflated(b"a herring with no end"),
            packed + bytes(rng.randint(1, 300)),
            deflated(b""),
            deflated(b"herring\n" + b"more than a batch holds\n" * 12_000, memory=8),
            deflated(text + b"\0 herring\n"),
            deflated(as_tar({"inner": text})),
            deflated(packed),
            deflated("a herring\n".encode("utf-16")),
            text,
            packed[:at],
            packed + b"x",
            flip(packed, at, rng.randrange(8)),
            flip(packed, len(packed) - rng.randint(1, 8)),
        ]
    )


def test_a_file_is_not_affected_by_its_neighbours():
    for _, rng in rounds(40):
        for number in range(COUNT):
            write(f"sea/{number % 3}/{number}", random_file(rng))
        search = ["scan", "scan --json --show-line", "scan --per-pattern", "grep --decompress -n"]
        assert unpacked_on_gpu(on_both(rng.choice(search), rng.choice([1, 4]), {}))


def test_a_search_that_ends_early_leaves_nothing_behind():
    write_logs()
    on_both("grep --decompress -q", 2, {"GILLNET_STANDIN": "leaks=1"})


def test_a_file_that_changes_after_it_was_unpacked_is_read_again():
    """The search waits for a pipe, between the first file and the rest."""
    for name in "abc":
        write(name, deflated(b"a herring\n" * 50))
    os.mkfifo("pipe")
    arguments = ["scan", "-c", "-eherring", "--threads=1", "a", "pipe", "b", "c"]
    search = start(*arguments, env=os.environ | BLOCKS)
    with open("pipe", "w"):
        write("new", deflated(b"a harring\n" * 50))
        os.replace("new", "b")
    assert search.communicate(timeout=TIMEOUT)[0] == b"100\n"


@pytest.mark.skipif(not ON_STANDIN, reason="only the stand-in can fail on purpose")
def test_under_auto_a_lost_gpu_loses_nothing():
    write_logs()
    for _, rng in rounds(60):
        env = {"GILLNET_STANDIN": f"lose_launch={rng.randint(1, 30)}"}
        assert b"the CPU does the work" in on_both("scan", 2, env, "auto").stderr
