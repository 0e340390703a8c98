"""Files that the GPU unpacks give what their plain text gives on the CPU, or zlib where they are
damaged. A block size makes the batches small, and sends any file to the GPU."""

import math
import re
import subprocess
import zlib

import pytest
from on_gpu import ON_STANDIN, SMALL, deflated, messages, needs_driver, on_both, unpacked_on_gpu
from packing import flip, log, through
from support import GILLNET, SCALE, rounds, run, until_clean, write

pytestmark = needs_driver

SIZE = 220_000 if ON_STANDIN else 2_000_000
TEXT = log(SIZE)


COPY = ["scan", "--encoding", "bytes", "-e", "not there", "--replace", "x"]


def random_text(rng, size):
    """Prose, noise, runs, and copies from as far back as deflate reaches."""
    text = bytearray(b"\n" * 8)
    while len(text) < size:
        length, kind = rng.choice([3, 300, 9000]), rng.randrange(5)
        start = rng.randrange(max(0, len(text) - 32768), len(text))
        text += [
            TEXT[start % 100_000 :][:length],
            rng.randbytes(length),
            rng.randbytes(rng.randint(1, 5)) * length,
            text[start : start + length],
            bytes(min(255, int(rng.expovariate(0.3))) for _ in range(length // 4)),
        ][kind]
    return bytes(text)


def random_gzip(rng, text):
    strategies = [zlib.Z_FILTERED, zlib.Z_HUFFMAN_ONLY, zlib.Z_RLE, zlib.Z_FIXED, 0, 0, 0]
    packed, at = b"", 0
    while at < len(text):
        end = at + rng.choice([0, 50, 20_000, len(text)])
        packer = zlib.compressobj(
            rng.randint(1, 9), 8, 31, rng.randint(1, 2), rng.choice(strategies)
        )
        while at < min(end, len(text)):
            step = min(end - at, rng.choice([1, 700, 15_000]))
            packed += packer.compress(text[at : at + step])
            packed += packer.flush(rng.choice([zlib.Z_BLOCK, zlib.Z_SYNC_FLUSH, zlib.Z_FULL_FLUSH]))
            at += step
        packed += packer.flush()
    return packed


def test_any_stream_of_zlib_s_is_unpacked_whole():
    for number, rng in rounds(30 if ON_STANDIN else 100):
        text = random_text(rng, SIZE // 2)
        done = run(*COPY, "--stats", write("sea", random_gzip(rng, text)), env=SMALL)
        assert (done.stdout == text, unpacked_on_gpu(done)) == (True, len(text)), number


@pytest.mark.parametrize("writer", ["gzip", "pigz", "bgzip", "igzip"])
def test_the_usual_tools_files_are_unpacked_whole(writer):
    packed = subprocess.run([writer, "-c"], input=TEXT, capture_output=True, check=True).stdout
    done = run(*COPY, "--stats", write("sea", packed), env={"GILLNET_BLOCK_SIZE": "65536"})
    assert (done.stdout == TEXT, unpacked_on_gpu(done)) == (True, len(TEXT))


def test_what_looks_like_a_block_inside_a_stored_one_is_passed_over():
    text = deflated(TEXT)[10:60_000]
    packer = zlib.compressobj(0, zlib.DEFLATED, 31)
    parts = (
        packer.compress(text[at : at + 5000]) + packer.flush(2) for at in range(0, 60_000, 5000)
    )
    done = run(*COPY, "--stats", write("sea", b"".join(parts) + packer.flush()), env=SMALL)
    assert (done.stdout == text, unpacked_on_gpu(done)) == (True, len(text))


def test_zeros_may_follow_the_last_member():
    done = run(*COPY, "--stats", write("sea", deflated(TEXT) + bytes(1000)), env=SMALL)
    assert (done.stdout == TEXT, unpacked_on_gpu(done)) == (True, len(TEXT))


@pytest.mark.skipif(not ON_STANDIN, reason="only the stand-in can be small on purpose")
def test_files_that_the_gpu_has_no_room_for_are_unpacked_by_the_cpu():
    names = [write("sea", deflated(log(120_000)))] * 4
    env = SMALL | {"GILLNET_STANDIN": f"memory={(32 << 20) + (1200 << 10)},leaks=1"}
    done = run("scan", "--threads", "4", "-c", "-e", "herring", *names, env=env)
    assert (done.returncode, done.stdout) == (0, b"960\n"), done.stderr


def test_batches_shrink_to_the_free_memory():
    text = log(700_000)
    memory = f"memory={(32 << 20) + (3 << 20)},leaks=1"
    env = {"GILLNET_BLOCK_SIZE": str(1 << 20), "GILLNET_STANDIN": memory}
    search = ["scan", "-c", "-i", "-e", "herring", "-e", "мачта"]
    assert unpacked_on_gpu(on_both(search, deflated(text), text, env)) == len(text)


def sparse_text():
    """Few matches, on short and long lines, and characters that batches cut."""
    line = "мачта и парус 0123456789\n".encode()
    rare = [b"a Cod.com eel\n", b"x" * 5000 + b" eel\n", b"eel " + b"y" * 70_000 + b"\n"]
    return b"".join(line * (SIZE // 250) + each for each in [*rare, *rare[:2], b"cod.com"])


SEARCHES = [
    "scan --json -i -e cod -e eel -e щука",
    "scan --boundary indicator --json --show-line -e cod.com -e eel",
    "scan --per-pattern -e eel -e 9",
    "grep --decompress -nb -w -e eel -e com",
    "grep --decompress -on -e eel",
    "grep --decompress -c -e eel",
    "grep --decompress -C1 -e Cod",
]


@pytest.mark.parametrize("search", SEARCHES)
def test_all_that_is_printed_is_as_from_plain_text(search):
    text = sparse_text()
    assert unpacked_on_gpu(on_both(search.split(), deflated(text), text)) == len(text)


@pytest.mark.parametrize(
    ("search", "byte"), [("grep --decompress -n -e eel", b"\0"), ("scan -e eel -e щука", b"\xd1 ")]
)
def test_a_nul_or_a_stray_byte_far_into_the_text_is_noticed(search, byte):
    text = sparse_text()
    at = text.rindex(b"0123")
    text = text[:at] + byte + text[at:] + b"\neel\n"
    assert messages(on_both(search.split(), deflated(text), text))


def test_damage_gives_what_it_gives_on_the_cpu():
    packed = deflated(TEXT[: SIZE * 3 // 4]) + deflated(TEXT[SIZE * 3 // 4 :])
    for number, rng in rounds(40 if ON_STANDIN else 160):
        at = rng.randrange(len(packed) // 2, len(packed))
        damaged = [
            flip(packed, at, rng.randrange(8)),
            packed[:at],
            packed[:at] + rng.randbytes(500) + packed[at + 500 :],
            flip(packed, len(packed) - rng.randint(1, 8)) if number % 8 == 3 else packed + b"\0x",
        ][number % 4]
        search = rng.choice(["scan", "scan --per-pattern", "grep --decompress -an", "scan -c"])
        done = on_both([*search.split(), "-e", "herring"], damaged, damaged)
        assert done.returncode == 2 and unpacked_on_gpu(done), number


def test_many_files_keep_their_order():
    texts = [log(SIZE // 2, seed) for seed in range(3)]
    names = [write(f"{i}.log", text) for i, text in enumerate(texts)]
    expected = run("scan", "--engine", "cpu", "-e", "herring", *names).stdout
    for name, text in zip(names, texts, strict=True):
        write(name, deflated(text))
    env = SMALL | {"GILLNET_STANDIN": "devices=2,leaks=1"}
    done = run("scan", "--engine=gpu:all", "--threads=3", "--stats", "-eherring", *names, env=env)
    assert (done.stdout, unpacked_on_gpu(done)) == (expected, sum(map(len, texts)))


@pytest.mark.skipif(not ON_STANDIN, reason="only the stand-in can fail on purpose")
@pytest.mark.parametrize(
    "search", ["grep --decompress -n", "scan --per-pattern", "scan --replace x"]
)
def test_under_auto_a_lost_gpu_loses_nothing(search):
    arguments = [*search.split(), "-e", "herring", "--threads", "1"]
    text = log(400_000)
    expected = run(*arguments, "--engine", "cpu", write("sea", text)).stdout
    write("sea", deflated(text))
    for _, rng in rounds(30):
        env = {"GILLNET_BLOCK_SIZE": "1024", "GILLNET_STANDIN": f"lose_launch={rng.randint(1, 48)}"}
        done = run(*arguments, "--engine", "auto", "sea", env=env)
        assert (done.returncode, done.stdout) == (0, expected)
        assert done.stderr.count(b"the CPU does the work") == 1


@pytest.mark.skipif(not ON_STANDIN, reason="only the stand-in can fail on purpose")
@pytest.mark.parametrize("kind", ["allocation", "driver call"])
@pytest.mark.parametrize(
    ("more", "count"), [("", 6000), ("--field a", 3000), ("sea sea", 600)], ids=str
)
def test_any_call_may_fail(kind, more, count):
    arguments = ["grep", "--decompress", "-hn", "--threads=1", "-eherring", "sea", *more.split()]
    write("sea", deflated(b'{"a": "some other"}\n' * count + b'{"a": "herring"}\n'))
    expected = b'%d:{"a": "herring"}\n' % (count + 1) * arguments.count("sea")
    step = math.ceil((1.1 if kind == "allocation" else 4.1) / SCALE)  # every call, at a scale of 5

    def strikes(turn):
        fault = {"GILLNET_STANDIN": f"leaks=1,announce=1,fail={turn * step}"}
        fault = {"GILLNET_FAIL_CALL": str(turn * step)} if kind == "allocation" else fault
        done = run(*arguments, program=f"{GILLNET}-faulty", env=SMALL | fault)
        if done.returncode == 2:
            assert re.search(b"gillnet: .*(CUDA_ERROR|memory)", done.stderr), done.stderr
        else:
            assert (done.returncode, done.stdout) == (0, expected), done.stderr
        return b"injected fault" in done.stderr

    assert until_clean(strikes) > 2


FRAMES = {"GILLNET_BLOCK_SIZE": "16384"}  # batches of 1 MiB, with room for 320 KiB packed


def random_zstd(rng, text):
    packed, at = b"", 0
    while at < len(text):
        frame = text[at : at + rng.choice([0, 20, 900, 30_000, 300_000])]
        options = [
            rng.choice(["--fast=5", "-1", "-3", "-9", "-19"]),
            rng.choice(["--check", "--no-check"]),
            rng.choice([f"--stream-size={len(frame)}", "-q"]),
            rng.choice(["--zstd=wlog=12", "--zstd=wlog=15", "-q", "-q"]),  # small blocks
        ]
        if "-19" in options:  # its many blocks could otherwise hold more than a batch
            options.append(f"--stream-size={len(frame)}")
        packed += through(" ".join(["zstd", *options]))(frame)
        packed += rng.choice([b"", b"\x5a\x2a\x4d\x18\3\0\0\0abc"])  # a skippable frame
        at += len(frame)
    return packed


def test_any_frames_of_zstd_s_are_unpacked_whole():
    for number, rng in rounds(30 if ON_STANDIN else 100):
        text = random_text(rng, SIZE // 2)
        done = run(*COPY, "--stats", write("sea", random_zstd(rng, text)), env=FRAMES)
        assert (done.stdout == text, unpacked_on_gpu(done)) == (True, len(text)), number


def test_damaged_frames_give_what_they_give_on_the_cpu():
    for _, rng in rounds(60 if ON_STANDIN else 160):
        packed = random_zstd(rng, random_text(rng, rng.choice([600, 20_000])))
        for _ in range(rng.choice([1, 1, 20])):
            packed = flip(packed, rng.randrange(4, len(packed)), rng.randrange(8))
        on_both(COPY, packed, packed, FRAMES)
