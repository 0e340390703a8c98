"""Threads, signals and fork."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import gillnet
import pytest

# A terabyte of zeros that takes no memory, and far longer to search than a test may run.
ENDLESS = """
import mmap, os, signal, threading, time, gillnet
endless = mmap.mmap(-1, 1 << 40, mmap.MAP_PRIVATE, mmap.PROT_READ)
"""


def test_threads_share_a_matcher():
    matcher = gillnet.Matcher(["cod", "é"], threads=2)

    def work(number):
        rows = ["é cod " * number, None, "x" * 5000] * 20
        return all(
            matcher.count(rows) == len(matcher.find(rows)) == 40 * number
            and matcher.replace(rows[0], str(number)) == f"{number} {number} " * number
            for _ in range(10)
        )

    with ThreadPoolExecutor(40) as pool:
        assert all(pool.map(work, range(120)))


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("call", ["count(endless)", "find([endless])", "contains(endless)"])
def test_ctrl_c_ends_a_scan(run_python, threads, call):
    """The timer's thread can only send the signal if the scan has released the GIL."""
    program = f"""{ENDLESS}
signal.signal(signal.SIGINT, signal.default_int_handler)
matcher = gillnet.Matcher(["cod"], engine="cpu", threads={threads})
threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    matcher.{call}
except KeyboardInterrupt:
    print(matcher.count("cod" * 1_000_000))
endless.close()
"""
    assert run_python(program) == "1000000"


def test_a_signal_handler_may_use_the_matcher_that_it_interrupts(run_python):
    program = f"""{ENDLESS}
matcher = gillnet.Matcher(["cod"], engine="cpu")
def handle(*_):
    raise LookupError(matcher.count("cod" * 5000))
signal.signal(signal.SIGALRM, handle)
signal.setitimer(signal.ITIMER_REAL, 0.05)
try:
    matcher.count(endless)
except LookupError as error:
    print(error)
"""
    assert run_python(program) == "5000"


def test_fork_and_exit_during_another_thread_s_scan(run_python):
    program = f"""{ENDLESS}
matcher = gillnet.Matcher(["cod"], engine="cpu", threads=2)
data = b"cod....." * 1_000_000
threading.Thread(target=matcher.count, args=[endless], daemon=True).start()
time.sleep(0.05)
assert matcher.count(data) == 1_000_000
for use in (True, False):
    child = os.fork()
    if child == 0:
        correct = not use or matcher.count(data) == 1_000_000
        os._exit(0 if correct else 1)
    print(os.waitpid(child, 0)[1], matcher.count(data))
"""
    assert run_python(program, PYTHONWARNINGS="ignore") == "0 1000000\n0 1000000"


def test_a_forked_child_frees_its_parent_s_matcher(run_python):
    program = """
import os, gillnet
matcher = gillnet.Matcher(["cod"], threads=3)
matcher.count(b"cod....." * 1_000_000)
if os.fork():
    print(os.wait()[1])
del matcher
"""
    assert run_python(program, PYTHONWARNINGS="ignore") == "0"


def test_process_pool():
    matcher = gillnet.Matcher(["cod"])
    texts = ["cod", "", "é cod cod"]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert list(pool.map(matcher.find, texts)) == list(map(matcher.find, texts))
