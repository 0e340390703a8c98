"""What a comparison of two finished runs cannot show, and the differences from GNU grep."""

import os
import re
import subprocess

import pytest
from support import (
    ENGINE,
    GNU_GREP,
    TIMEOUT,
    costly,
    next_line,
    on_terminal,
    output,
    refusal,
    run,
    start,
    write,
)


@pytest.mark.parametrize("flags", ["-EF", "-GP", "-PE"])
def test_there_is_only_one_syntax(flags):
    assert "choose one of" in refusal("grep", flags, "a", stdin="a")


@pytest.mark.parametrize("arguments", [[], ["-A", "x", "a"], ["-d", "eat", "a"], ["-f", "missing"]])
def test_mistakes_on_the_command_line(arguments):
    assert refusal("grep", *arguments)


def test_a_list_from_windows_matches_whole_lines_of_either_kind():
    write("list", "\ufeffcod\r\n\r\neel\r\n")
    text = "cod\r\neel\ncod \r\n\r\n"
    assert output("grep", "-x", "-f", "list", stdin=text) == "cod\r\neel\n"
    assert run("grep", "-x", "--raw-patterns", "-f", "list", stdin=text).stdout == b"\r\n"
    done = run("grep", "-x", "cod", stdin=text)
    assert done.returncode == 1 and b"lines end in CRLF" in done.stderr


def test_whole_words_always_have_their_real_neighbours():
    assert output("grep", "-wo", "-e", "a", "-e", "-b", stdin="a-b -b\n") == "a\n-b\n"


@pytest.mark.parametrize("block_size", ["0", "4096"])
def test_where_a_nul_makes_a_file_binary(block_size):
    def lines_before(nul_offset):
        lines = (nul_offset - 4) // 4
        write("file", "cod\n" * lines + "cod".ljust(nul_offset - 4 * lines) + "\0\ncod\n")
        done = run("grep", "cod", "file", env={"GILLNET_BLOCK_SIZE": block_size})
        assert (done.returncode, done.stderr) == (0, b"gillnet: file: binary file matches\n")
        return done.stdout.count(b"\n")

    assert lines_before(96 * 1024 - 1) == 0
    assert lines_before(96 * 1024) == 96 * 256 - 1
    assert lines_before(3_000_000) == 749_999


@pytest.mark.parametrize("flags", ["-nb", "-cx", "-nx", "-vn", "-onC1", "-an", "-cI"])
def test_a_mapped_file_with_a_late_nul_gives_what_a_copied_one_does(flags):
    """Files are mapped when there are few threads."""
    lines = (b"cod\n" + b"." * 200 + b" cod\n" + b"eel\n") * 30_000
    for nul in [1 << 20, (1 << 22) + 1, 5_000_003, len(lines)]:
        write("sea", lines[: nul - 4] + b"\ncod\0cod\n" + lines[nul:])
        mapped, copied = (run("grep", flags, "--threads", n, "cod", "sea") for n in "25")
        assert (mapped.returncode, mapped.stderr) == (copied.returncode, copied.stderr)
        assert mapped.stdout == copied.stdout


def test_other_boundaries():
    text = "www.evil.com/x\nnotevil.com\n"
    assert output("grep", "--boundary", "indicator", "EVIL.com", stdin=text) == "www.evil.com/x\n"


def test_colour_comes_on_a_terminal_when_asked_for():
    write("sea", "a cod\n")
    assert on_terminal("grep", "cod", "sea") == "a cod\n"
    assert on_terminal("grep", "--color", "cod", "sea") == "a \033[01;31m\033[Kcod\033[m\033[K\n"


@pytest.mark.parametrize(
    ("search", "answer"),
    [
        (["grep", "cod"], b'{"a":"cod"}\n'),
        (["grep", "-iwo", "-C1", "-e", "cod", "-e", "x" * 500], b"cod\n"),
        (["grep", "-v", "eel"], b'{"a":"cod"}\n'),
        (["scan", "-e", "cod"], b"cod\n"),
        (["scan", "-e", "cod", "--field", "a"], b"cod\n"),
        (["scan", "-e", "cod", "--replace", "*"], b'{"a":"*"}\n'),
    ],
)
def test_a_followed_log_is_answered_at_once(search, answer):
    with start(*search) as process:
        for _ in range(3):
            process.stdin.write(b'{"a":"cod"}\n')
            assert next_line(process).endswith(answer)
        process.stdin.close()
        assert process.wait(TIMEOUT) == 0


@pytest.mark.parametrize("flag", ["-q", "-l", "-m1", "-cm1"])
def test_the_first_match_ends_the_wait_for_a_pipe(flag):
    with start("grep", flag, "cod") as process:
        process.stdin.write(b"eel\ncod\n")
        assert process.wait(TIMEOUT) == 0


def test_quiet_does_not_open_what_follows_a_match():
    os.mkfifo("fifo")
    assert output("grep", "-q", "cod", write("sea", "cod\n"), "fifo", "missing") == ""


@pytest.mark.parametrize("filler", [0, 100_000])
def test_max_count_leaves_stdin_after_the_last_selected_line(filler):
    with open(
        write("sea", "cod 0\ncod 1\neel\ncod 2\n" + "eel\n" * filler), "rb", buffering=0
    ) as file:
        file.seek(6)
        assert output("grep", "-m1", "-A1", "-b", "cod", stdin=file) == "0:cod 1\n6-eel\n"
        assert file.tell() == 12


def test_an_input_that_is_the_output_is_refused():
    with open(write("sea", "cod\n"), "ab") as file:
        assert "sea: input file is also the output" in refusal("grep", "cod", "sea", stdout=file)


def test_files_that_claim_to_be_empty():
    assert output("grep", "-c", "Name:", "/proc/self/status") == "1\n"


@costly
@pytest.mark.skipif(ENGINE.startswith("gpu"), reason="it would start the GPU hundreds of times")
def test_every_spelling_that_gnu_grep_takes():
    """Each beginning of each long option, and the letters and values that its help leaves out."""
    manual = subprocess.run([GNU_GREP, "--help"], capture_output=True, text=True).stdout
    values = {"directories": "rec", "devices": "skip", "binary-files": "text", "file": "list"}
    values |= {"exclude-from": "list", "color": "never", "colour": "never"}
    spellings = {("-u",), ("--unix",), ("-y",), ("-dsk",), ("-X", "fgrep"), ("--fixed-r",)}
    for name, takes_value in re.findall(r"--([a-z][a-z-]+)(=?)", manual):
        if name not in ("help", "version", "extended-regexp", "basic-regexp", "perl-regexp"):
            value = [values.get(name, "1")] if takes_value else []
            spellings |= {(f"--{name[:end]}", *value) for end in range(1, len(name) + 1)}
    write("list", "eel\n")
    write("sea", "a cod\nan eel\n")
    compared = 0
    for spelling in sorted(spellings):
        arguments = [*spelling, "-e", "cod", "sea"]
        theirs = subprocess.run([GNU_GREP, "-F", *arguments], capture_output=True)
        if theirs.returncode != 2:
            ours = run("grep", *arguments)
            assert (ours.returncode, ours.stdout) == (theirs.returncode, theirs.stdout), spelling
            compared += 1
    assert compared > 200
