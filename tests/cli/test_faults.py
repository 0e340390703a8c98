"""Status 0 or 1 means that all input was searched, and a file is written whole or not at all."""

import gzip
import lzma
import os
import resource
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest
from packing import COUNT, as_7z, as_tar, as_zip, log, pack
from support import (
    GILLNET,
    TIMEOUT,
    next_line,
    output,
    refusal,
    run,
    start,
    until_clean,
    write,
)

LINES = "a cod\n" * 400_000
SEARCHES = [["scan", "-e", "cod"], ["grep", "cod"], ["scan", "-e", "cod", "--replace", "x"]]
SUMMARIES = [["scan", "-c", "-e", "cod"], ["scan", "--unmatched", "-e", "x"], ["grep", "-c", "cod"]]
WRITERS = [
    ["generate", "--size", "1M", "--pattern", "cod", "-o"],
    ["compile", "-e", "cod" * 9000, "-o"],
]


def limited(what, most):
    def apply():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(what, (most, most))

    return {"preexec_fn": apply}


@pytest.mark.parametrize("search", SEARCHES + SUMMARIES)
def test_a_full_disk_under_stdout(search):
    with open("/dev/full", "wb") as full:
        message = refusal(*search, write("sea", LINES), "sea", stdout=full)
    assert message == "gillnet: cannot write the output: No space left on device\n"


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("signal_is_ignored", [False, True])
def test_a_closed_pipe_ends_an_endless_search_quietly(search, signal_is_ignored):
    with (
        subprocess.Popen(["yes", "a cod"], stdout=subprocess.PIPE) as source,
        start(*search, stdin=source.stdout, restore_signals=not signal_is_ignored) as process,
    ):
        next_line(process)
        process.stdout.close()
        assert process.wait(TIMEOUT) == (2 if signal_is_ignored else -signal.SIGPIPE)
        assert process.stderr.read() == b""


def test_pipes_that_do_not_block():
    def unblock():
        os.set_blocking(0, False)
        os.set_blocking(1, False)

    assert output("grep", "cod", stdin=LINES, preexec_fn=unblock) == LINES


@pytest.mark.parametrize("search", SEARCHES[:2])
@pytest.mark.parametrize("grows", [False, True])
def test_a_file_that_changes_size_during_the_search(search, grows):
    """The search cannot get far until its output is read."""
    with open(write("sea", LINES), "r+b") as file:
        for megabytes in range(4, 256, 4):
            file.seek(megabytes << 20)
            file.write(b"\n")
        with start(*search, "--threads", "2", "sea") as process:
            next_line(process)
            if grows:
                file.write(b"." * 100_000 + b"\n")
                file.flush()
            else:
                file.truncate(8 << 20)
            printed, message = process.communicate(timeout=TIMEOUT)
    assert printed.count(b"\n") == LINES.count("\n") - 1
    assert (process.returncode, b"truncated" in message) == (0 if grows else 2, not grows)


@pytest.mark.parametrize("flags", ["-H", "-n", "-o", "-v", "-C1"])
@pytest.mark.parametrize(
    "line", ["a cod and more text\nan eel\n", "a cod " * 500_000 + "\n"], ids=len
)
def test_grep_names_a_file_that_shrinks_and_goes_on(flags, line):
    write("sea", line * ((16 << 20) // len(line)) + "eel\n" * 100_000)
    write("lake", "cod\neel\n")
    with start("grep", "--threads", "2", flags, "cod", "sea", "lake") as process:
        printed = process.stdout.read(1)
        os.truncate("sea", 0)
        rest, message = process.communicate(timeout=TIMEOUT)
    assert (printed + rest).splitlines()[-1].startswith(b"lake") and b"\0" not in rest
    if flags != "-v" or len(line) < 100:
        assert process.returncode == 2 and b"sea: " in message and b"truncated" in message


@pytest.mark.parametrize("flags", ["-n", "-o"])
def test_a_file_that_is_cut_while_its_long_line_is_printed(flags):
    with start("grep", flags, "cod", write("sea", "a cod " * 2_000_000)) as process:
        process.stdout.read(1)
        os.truncate("sea", 0)
        message = process.communicate(timeout=TIMEOUT)[1]
    assert (process.returncode, b"truncated" in message) == (2, True)


def test_an_index_that_is_replaced_during_the_search():
    output("compile", "-e", "cod", "-o", "index")
    with start("grep", "--index", "index") as process:
        for replace in (lambda: output("compile", "-e", "eel", "-o", "index"), lambda: None):
            process.stdin.write(b"eel\ncod\n")
            assert next_line(process) == b"cod\n"
            replace()


@pytest.mark.parametrize("writer", WRITERS)
def test_a_full_disk_leaves_the_old_file(writer):
    message = refusal(*writer, write("old", "precious"), **limited(resource.RLIMIT_FSIZE, 4096))
    assert "old: File too large" in message
    assert (os.listdir(), Path("old").read_text()) == (["old"], "precious")
    assert "missing/new: No such file" in refusal(*writer, "missing/new")


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("name", ["old", "new"])
def test_a_writer_that_is_killed_leaves_nothing_behind(writer, name):
    def die_while_writing():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    write("old", "precious")
    assert run(*writer, name, preexec_fn=die_while_writing).returncode == -signal.SIGXFSZ
    assert (os.listdir(), Path("old").read_text()) == (["old"], "precious")


@pytest.mark.parametrize("writer", WRITERS)
def test_a_link_is_written_through(writer):
    os.symlink(write("old", "precious"), "link")
    os.chmod("old", 0o600)
    output(*writer, "link")
    assert Path("link").is_symlink() and os.stat("old").st_size > 9000
    assert os.stat("old").st_mode & 0o777 == 0o600


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_while_writing_leaves_the_old_file(number):
    def is_writing(pid):
        return "wchar: 0\n" not in Path(f"/proc/{pid}/io").read_text()

    recipe = ["generate", "--size", "8G", "--pattern", "cod", "-o", write("old", "precious")]
    with start(*recipe, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        while not is_writing(process.pid):
            time.sleep(0.005)
        process.send_signal(number)
        assert process.wait(TIMEOUT) == -number
    assert (os.listdir(), Path("old").read_text()) == (["old"], "precious")


def test_more_files_than_descriptors():
    names = [write(f"{i}/{i}", "cod\n") for i in range(300)]
    few = limited(resource.RLIMIT_NOFILE, 128)
    assert output("scan", "-c", "--threads", "4", "-e", "cod", *names, **few) == "300\n"
    assert output("scan", "-cr", "--threads", "4", "-e", "cod", **few) == "300\n"


JOBS = [
    "scan --per-pattern -r -f feed --column a --label-column b sea",
    "scan -f table --column a sea/lines",
    "scan --json --boundary indicator -f feeds --allow list sea/lines name",
    "scan --field a --index index sea/lines sea/lines.gz",
    "scan --field a --json --show-line -e cod table document",
    "scan --field a --per-pattern --json -e cod events",
    "grep --field a -v eel document table",
    "scan --syntax regex --json -f list -e 'e+l$' sea/lines",
    "grep -E --field a c.d document",
    "scan --replace x -i -f list large sea/lines.xz",
    "grep -n -C1 --color=always -f list --exclude-from list large",
    "grep -R --decompress -o -i -e cod -e '' sea",
    "compile -f list -o -",
    "compile -f list -o made",
    "generate --size 4K --pattern cod -o made",
    "inspect --patterns index",
]


@pytest.fixture(params=JOBS)
def job(request):
    """Runs it with a fault, and says whether that struck. The result is right, or an error."""
    lines = b'{"a":"cod"}\n{"a":"eel"}\n{"a":"\\u0063od"}'
    write("sea/lines", lines)
    write("sea/lines.gz", gzip.compress(lines))
    write("sea/lines.xz", lzma.compress(lines))
    write("large", ("eel\n" * 50_000 + "x" * 70_000 + "cod\n") * 6)
    write("events", ('{"a":"eel","b":"%s"}\n' % ("x" * 999) * 200 + '{"a":"\\u0063od"}\n') * 4)
    write("document", '[{"a":"cod"},\n{"a":"eel"}]')
    write("feed", "a,b\ncod,fish\n".encode("utf-16"))
    write("feeds/adblock", "||bücher.example^\n@@||a.example^\n")
    write("feeds/misp", '{"Attribute":[{"type":"text","value":"eel","to_ids":1,"comment":"x"}]}')
    write("feeds/stix", '{"type":"indicator","id":"a--1","pattern":"[url:value = \'eel\']"}')
    write("name", "xn--bcher-kva.example")
    write("table", 'a\tb\n"cod"\tfish\n')
    output("compile", "-f", write("list", "cod\n"), "-o", "index")
    arguments = shlex.split(request.param)
    arguments += ["--threads", "3"] * (arguments[0] in ("scan", "grep"))

    def attempt(**options):
        write("made", "old")
        return run(*arguments, **options), Path("made").read_bytes()

    expected, expected_file = attempt()
    assert (expected.returncode, expected.stderr) == (0, b"")
    names = sorted(os.listdir())

    def with_fault(causes, **fault):
        done, file = attempt(program=f"{GILLNET}-faulty", env=fault)
        if done.returncode == 2:
            assert any(cause in done.stderr for cause in causes), (fault, done.stderr)
            assert file == b"old"
        else:
            assert (done.returncode, done.stdout, file) == (0, expected.stdout, expected_file), (
                fault
            )
        assert sorted(os.listdir()) == names
        return b"injected fault" in done.stderr

    return with_fault


reading_jobs = pytest.mark.parametrize(
    "job", [j for j in JOBS if "generate" not in j], indirect=True
)


def test_each_allocation_and_thread_fails_in_turn(job):
    assert until_clean(lambda n: job([b"memory", b"thread"], GILLNET_FAIL_CALL=str(n))) > 1


@reading_jobs
def test_each_read_fails_in_turn(job):
    assert until_clean(lambda n: job([b"Input/output error"], GILLNET_FAIL_READ=str(n))) > 1


@reading_jobs
def test_short_and_interrupted_calls_change_nothing(job):
    assert job([], GILLNET_STUTTER="1")


PACKED = {
    **{
        writer: lambda writer=writer: pack(writer, log(400_000))
        for writer in (
            "bgzip",
            "zstd frames",
            "xz blocks",
            "bzip2",
            "lz4",
            "legacy lz4",
            "compress",
        )
    },
    "gzip": lambda: pack("gzip", log(5_000_000)),
    "utf-16": lambda: log(200_000).decode().encode("utf-16"),
    "tar": lambda: as_tar({"a": "herring", "b": as_zip({"c": "herring", "d": log(99_000)})}),
    "zip": lambda: as_zip({"a": log(99_000), "b": pack("gzip", "herring"), "c": log(99_000)}),
    "zip after text": lambda: log(200_000) + as_zip({"a": "herring"}),
    "7z": lambda: pack("gzip", as_7z({"a": "herring", "b": "herring"})),
}
FAULTS = ["GILLNET_FAIL_CALL", "GILLNET_FAIL_READ"]


@pytest.mark.parametrize("kind", PACKED)
@pytest.mark.parametrize("fault", FAULTS)
def test_packed_input_gives_the_right_count_or_an_error(kind, fault):
    search = [*COUNT, "--threads", "3", write("sea", PACKED[kind]())]
    expected = output(*search).encode()

    def strikes(number):
        done = run(*search, program=f"{GILLNET}-faulty", env={fault: str(number)})
        is_refused = done.returncode == 2 and b"gillnet: " in done.stderr
        assert is_refused or (done.returncode, done.stdout) == (0, expected), (number, done.stderr)
        return b"injected fault" in done.stderr

    assert until_clean(strikes) > 1
    stuttered = run(*search, program=f"{GILLNET}-faulty", env={"GILLNET_STUTTER": "1"})
    assert (stuttered.returncode, stuttered.stdout) == (0, expected)


@pytest.mark.parametrize("writer", ["gzip", "xz", "bzip2", "lz4", "compress"])
def test_a_rewritten_file_is_whole_or_absent(writer):
    """zstd is left out: libarchive crashes if that library cannot make its context."""
    write("sea", pack(writer, "a herring".encode("utf-16")))
    search = ["scan", "-e", "herring", "--replace", "x", "sea", "--output-dir", "out"]
    output(*search)
    expected = Path("out/sea").read_bytes()

    def with_fault(**fault):
        write("out/sea", "old")
        done = run(*search, program=f"{GILLNET}-faulty", env=fault)
        result = (done.returncode, Path("out/sea").read_bytes())
        assert result in [(0, expected), (2, b"old")], (fault, done.stderr)
        assert os.listdir("out") == ["sea"]
        return b"injected fault" in done.stderr

    assert until_clean(lambda number: with_fault(GILLNET_FAIL_CALL=str(number))) > 1
    assert with_fault(GILLNET_STUTTER="1") and Path("out/sea").read_bytes() == expected
