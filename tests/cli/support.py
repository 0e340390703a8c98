"""Runs the program that GILLNET names. The environment also chooses:

GILLNET_TEST_ENGINES  the --engine of every search (the first, if it names several)
GILLNET_REQUIRE_GPU   if set, a missing GPU is a failure and not a skip
GILLNET_TEST_SCALE    multiplies the rounds of random tests; below 0.5, skips the costly cases
GILLNET_TEST_SEED     another set of cases
GILLNET_TEST_ROUND    only this round of each
GILLNET_TEST_GREP     the GNU grep to compare with
"""

import itertools
import json
import os
import pty
import random
import select
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
GILLNET = os.path.abspath(os.environ.get("GILLNET", ROOT / "build/bin/gillnet"))
GNU_GREP = os.environ.get("GILLNET_TEST_GREP", "grep")
ENGINE = os.environ.get("GILLNET_TEST_ENGINES", "auto").split(",")[0]
REQUIRES_GPU = "GILLNET_REQUIRE_GPU" in os.environ
SCALE = float(os.environ.get("GILLNET_TEST_SCALE", "1"))
TIMEOUT = 120

unsanitized = pytest.mark.skipif(
    "GILLNET_SANITIZED" in os.environ or ENGINE.startswith("gpu"),
    reason="sanitizers and the GPU's driver have their own use for memory",
)

costly = pytest.mark.skipif(
    SCALE < 0.5 and not ENGINE.startswith("gpu"), reason="only from a GILLNET_TEST_SCALE of 0.5"
)


def rounds(count):
    """A numbered random generator for each round."""
    seed = os.environ.get("GILLNET_TEST_SEED", "1")
    only = os.environ.get("GILLNET_TEST_ROUND")
    scaled = max(1, int(count * SCALE))
    for number in [int(only)] if only else range(scaled):
        yield number, random.Random(f"{seed} {number}")


def as_bytes(text):
    return text.encode() if isinstance(text, str) else text


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(as_bytes(content))
    return name


def command(name, *arguments, program=GILLNET):
    engine = ["--engine", ENGINE] if name in ("scan", "grep") else []
    return [program, name, *engine, *arguments]


def run(*arguments, stdin=b"", env=None, program=GILLNET, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    options |= {"input": as_bytes(stdin)} if isinstance(stdin, str | bytes) else {"stdin": stdin}
    line = command(*arguments, program=program)
    return subprocess.run(line, env=os.environ | (env or {}), timeout=TIMEOUT, **options)


def output(*arguments, status=0, **options):
    """The stdout of a run that has nothing to complain of."""
    done = run(*arguments, **options)
    assert (done.returncode, done.stderr) == (status, b"")
    return done.stdout.decode(errors="surrogateescape")


def refusal(*arguments, **options):
    """The message of a run that gives no result."""
    done = run(*arguments, **options)
    assert (done.returncode, done.stdout or b"") == (2, b"")
    return done.stderr.decode()


def until_clean(strikes):
    """Tries fault 1, 2 and so on, and gives the number of the first that was never reached."""
    return next(number for number in itertools.count(1) if not strikes(number))


def objects(text):
    return [json.loads(line) for line in as_bytes(text).splitlines()]


def start(*arguments, **options):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen(command(*arguments), bufsize=0, **(pipes | options))


def next_line(process):
    assert select.select([process.stdout], [], [], TIMEOUT)[0], "no answer came"
    return process.stdout.readline()


def on_terminal(*arguments, env=None):
    """What a terminal on stdout receives; short enough to fit its buffer."""
    screen, terminal = pty.openpty()
    run(*arguments, stdout=terminal, env={"TERM": "xterm"} | (env or {}))
    os.close(terminal)
    shown = b""
    with open(screen, "rb", buffering=0) as reader, pytest.raises(OSError):
        while True:
            shown += reader.read(4096)
    return shown.decode().replace("\r\n", "\n")
