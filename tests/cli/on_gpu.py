"""For the tests of files that the GPU unpacks."""

import os
import re
import zlib

import pytest
from support import ENGINE, run, write

ON_STANDIN = "GILLNET_STANDIN" in os.environ
needs_driver = pytest.mark.skipif(not ENGINE.startswith("gpu"), reason="this needs a GPU's driver")
SMALL = {"GILLNET_BLOCK_SIZE": "1024"}  # batches of 64 KiB


def deflated(text, level=6, memory=1, strategy=zlib.Z_DEFAULT_STRATEGY):
    """The least memory gives blocks of about 128 tokens."""
    packer = zlib.compressobj(level, zlib.DEFLATED, 31, memory, strategy)
    return packer.compress(text) + packer.flush()


def unpacked_on_gpu(done):
    found = re.search(rb"unpacked  (\d+) bytes on the gpu", done.stderr)
    return int(found[1]) if found else 0


def messages(done):
    return [line for line in done.stderr.splitlines() if line.startswith(b"gillnet")]


def on_both(arguments, packed, reference, env=SMALL):
    """The same name holds each in turn, so that the outputs can be equal."""
    write("sea", reference)
    cpu = run(*arguments, "--engine", "cpu", "sea")
    write("sea", packed)
    gpu = run(*arguments, "--stats", "sea", env=env)
    assert (gpu.returncode, messages(gpu)) == (cpu.returncode, messages(cpu))
    assert gpu.stdout == cpu.stdout
    return gpu
