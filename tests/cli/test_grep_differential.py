"""gillnet grep beside GNU grep -F, on random lists, inputs and flags.

The cases avoid the three documented differences: lists are clean or read with --raw-patterns,
no entry starts with a non-word character where -w shows matches, and NULs come early. Other seeds
meet the slips at boundaries that docs/grep.md lists, in about one of 2,000 small cases.
"""

import itertools
import os
import shlex
import shutil
import subprocess

import pytest
from support import GNU_GREP, TIMEOUT, rounds, run, write

ALPHABETS = [
    [b"a", b"b", b" "],
    [b"a", b"A", b"b", b"_", b"-", b" ", b"1", b"."],
    [b"a", b"b", b"\r", b"\t", b" "],
    [each.encode() for each in "aяЯéÉ —"],
    [each.encode() for each in "sSſiIıİkKK "],
    [each.encode() for each in "σςΣßǅǆ中😀 "],
    [b"a", b"B", b" ", b"\xc3\xa9", b"\xff", b"\xc3", b"\xa9"],
]
SWITCHES = {
    "-i": 0.3, "--no-ignore-case": 0.03, "-v": 0.25, "-w": 0.25, "-x": 0.15, "-c": 0.12,
    "-l": 0.05, "-L": 0.05, "-o": 0.25, "-q": 0.03, "-s": 0.05, "-b": 0.2, "-H": 0.1, "-h": 0.1,
    "-n": 0.35, "-T": 0.1, "-Z": 0.08, "-z": 0.08, "-a": 0.15, "-I": 0.05, "-U": 0.02, "-F": 0.1,
    "--label=in put": 0.1, "--no-group-separator": 0.04, "--group-separator=::": 0.06,
    "--group-separator=": 0.02, "--color=always": 0.2, "--color=auto": 0.02,
    "--line-buffered": 0.05, "--binary-files=text": 0.02, "--binary-files=without-match": 0.02,
    "--binary-files=binary": 0.02,
}  # fmt: skip
COUNTED = {"-m": 0.2, "-A": 0.15, "-B": 0.15, "-C": 0.08, "-": 0.05}
LONG_FORMS = {
    "-i": "--ignore-case", "-v": "--invert-match", "-w": "--word-regexp", "-x": "--line-regexp",
    "-c": "--count", "-l": "--files-with-matches", "-L": "--files-without-match",
    "-o": "--only-matching", "-q": "--silent", "-s": "--no-messages", "-b": "--byte-offset",
    "-H": "--with-filename", "-h": "--no-filename", "-n": "--line-number", "-T": "--initial-tab",
    "-Z": "--null", "-z": "--null-data", "-a": "--text", "-U": "--binary", "-F": "--fixed-strings",
    "-m": "--max-count=", "-A": "--after-context=", "-B": "--before-context=", "-C": "--context=",
}  # fmt: skip
COLORS = ["", "", "ms=4:mc=5", "sl=1:cx=2", "sl=1:cx=2:rv", "mt=7:ne:fn=:se=33", "ms=:ln=1;2:bn=3"]


def choose_flags(rng):
    chosen = [flag for flag, chance in (SWITCHES | COUNTED).items() if rng.random() < chance]
    rng.shuffle(chosen)
    spelled = [
        (LONG_FORMS.get(flag, flag) if rng.random() < 0.2 else flag)
        + (str(rng.choice([0, 1, 1, 2, 3, 12])) if flag in COUNTED else "")
        for flag in chosen
    ]
    return set(chosen), spelled


def choose_patterns(rng, letters, flags, count, longest):
    patterns = [b"".join(rng.choices(letters, k=rng.randint(1, longest))) for _ in range(count)]
    if "-w" in flags and flags & {"-o", "--color=always"}:
        patterns = [each if each[:1].isalnum() else b"a" + each for each in patterns]
    return patterns + [b""] * (rng.random() < 0.06)


def choose_text(rng, letters, patterns, line_count, terminators):
    lines = [
        b"".join(rng.choices(rng.choice([letters, letters + patterns]), k=length))
        for length in rng.choices([0, 1, 1, 2, 3, 6, 15], k=line_count)
    ]
    text = b"".join(line + rng.choice(terminators) for line in lines)
    return text[:-1] if rng.random() < 0.2 else text


def compare(number, arguments, env, stdin=b"", ours=(), syntax="-F"):
    # PCRE2 10.42's machine code misses matches of \W and \S beyond ASCII. Its interpreter does not.
    theirs = [*arguments]
    if syntax == "-P" and not {"-w", "-x", "--word-regexp", "--line-regexp"} & {*arguments}:
        at = theirs.index("-e") + 1
        theirs[at] = "(*NO_JIT)" + theirs[at]
    gnu = subprocess.run(
        [GNU_GREP, syntax, *theirs],
        input=stdin,
        env=os.environ | env,
        capture_output=True,
        timeout=TIMEOUT,
    )
    done = run("grep", *[syntax][: syntax != "-F"], *ours, *arguments, stdin=stdin, env=env)
    case = f"round {number} in {os.getcwd()}: {env} {shlex.join(map(os.fsdecode, arguments))}"
    assert (done.returncode, done.stdout) == (gnu.returncode, gnu.stdout), case
    note = b"binary file matches"
    assert done.stderr.count(note) == gnu.stderr.count(note), case


def choose_environment(rng, block_sizes):
    return {
        "LC_ALL": rng.choice(["C", "C.UTF-8", "C.UTF-8"]),
        "GREP_COLORS": rng.choice(COLORS),
        "GILLNET_BLOCK_SIZE": str(rng.choice(block_sizes)),
    }


def test_small_inputs():
    for number, rng in rounds(1500):
        flags, arguments = choose_flags(rng)
        letters = rng.choice(ALPHABETS)
        patterns = choose_patterns(rng, letters, flags, rng.choice([0, 1, 1, 1, 2, 2, 3, 5, 20]), 4)
        terminators = [b"\0", b"\0", b"\n"] if "-z" in flags else [b"\n"]
        terminators = terminators * 9 + [b"\0"] * (rng.random() < 0.1)
        texts = [
            choose_text(rng, letters, patterns, rng.choice([0, 1, 5, 30]), terminators)
            for _ in range(4)
        ]
        names = [write(f"file{i}", text) for i, text in enumerate(texts)]
        operands = rng.sample([*names[1:] * 2, "-", "missing"], rng.choice([0, 1, 1, 1, 2, 4]))
        arguments = rng.choice([arguments + operands, operands + arguments])
        if patterns and rng.random() < 0.3:
            arguments += ["-e", b"\n".join(patterns[:2])]
            patterns = patterns[2:]
        arguments += ["-f", write("list", b"".join(each + b"\n" for each in patterns))]
        is_clean = all(
            each.decode(errors="replace").strip() and b"\r" not in each for each in patterns
        )
        ours = [] if is_clean else ["--raw-patterns"]
        compare(number, arguments, choose_environment(rng, [0, 1, 5, 16, 64]), texts[0], ours)


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_corners_that_chance_seldom_reaches(locale):
    """Empty patterns, split characters and withheld lines, under GNU grep's two engines."""
    text = "a—a\n\nb\naé\néb\n—b\ns\nя\n".encode() + b"\xff\n\xff\nc\n"
    lists = [b"", b"\n", b"b\n", b"\ns\n", "b\nя\n".encode(), b"a\xc3\n\xa9b\n\x94b\n"]
    searches = ["-n", "-wn", "-wxo", "-wxT", "-wxvC1", "-v", "-vC1"]
    env = {"LC_ALL": locale, "GREP_COLORS": "sl=1:cx=2:rv"}
    for entries, search, case in itertools.product(lists, searches, ["-F", "-i"]):
        arguments = [search, case, "--color=always", "-f", write("list", entries)]
        compare(entries, arguments, env, text, ["--raw-patterns"])


def test_inputs_of_many_blocks():
    for number, rng in rounds(40):
        flags, arguments = choose_flags(rng)
        letters = rng.choice(ALPHABETS[:2] + ALPHABETS[3:6])
        patterns = choose_patterns(rng, letters, flags, rng.choice([1, 3, 50]), 9)
        terminator = b"\0" if "-z" in flags else b"\n"
        pieces = [choose_text(rng, letters, patterns, 40, [terminator]) for _ in range(10)]
        pieces += [(b"#" * 70 + terminator) * 300, b"#" * 150_000]
        text = b"".join(rng.choices(pieces, k=rng.choice([40, 150])))
        arguments += ["-f", write("list", b"\n".join(patterns))]
        arguments += rng.choice([[], [write("text", text)], ["text", "text"]])
        env = choose_environment(rng, [0, 0, 4096, 50_000])
        compare(number, arguments, env, text, ["--raw-patterns", "--threads", "3"])


@pytest.mark.parametrize("search", ["-nb", "-ob", "-vn", "-C1", "-zn", "-m2"])
def test_lines_of_megabytes(search):
    """The first and the last end with a page, and the file's end has no terminator."""
    lines = [b"cod".rjust(3 << 20, b"#"), b"cod", b"#" * 2_500_001, b"cod".ljust(2_000_000, b"#")]
    text = (b"\0" if "z" in search else b"\n").join([*lines, b"#\xff" * 1_000_000, b"cod"])
    compare(0, [search, "cod", write("text", text.ljust(12 << 20, b"#"))], {})


@pytest.mark.parametrize("place", [0, 900_000, 1 << 20, 2_500_000, 5 << 20])
def test_a_line_of_megabytes_with_one_bad_byte_is_withheld(place):
    text = b"cod\n" + (b"#" * place + b"\xff").ljust(5 << 20, b"#") + b"cod\ncod\n"
    compare(0, ["-n", "cod", write("text", text)], {})


def test_folders():
    names = ["a.c", "b.h", "ab", ".hid", "x y", "d", "e"]
    globs = [*names, "*.c", "*.[ch]", "a*", "?", "*", "d/", "top", "top/d", "*/a.c", "."]
    for number, rng in rounds(200):
        shutil.rmtree("top", ignore_errors=True)
        for folder in ["top", "top/d", "top/d/e", "top/e"]:
            for name in ["a.c", *rng.sample(names[1:5], 2)]:
                write(f"{folder}/{name}", rng.choice(["cod\n", "eel\ncod\n", "eel\n"]))
        for link, target in [
            ("top/l", "d"),
            ("top/l.c", "a.c"),
            ("top/e/up", ".."),
            ("top/no", "?"),
        ]:
            if rng.random() < 0.4:
                os.symlink(target, link)
        write("globs", "\n".join(rng.sample(globs, 2)))
        arguments = rng.choices(
            ["-r", "-r", "-r", "-R", "-R", "--directories=recurse", "-dskip", "-dread", "-Dskip"],
            k=2,
        )
        arguments += rng.sample(
            ["-c", "-l", "-L", "-h", "-n", "-s", "-C1", "-Z", "--exclude-from=globs"], 1
        )
        for _ in range(rng.choice([0, 1, 1, 3])):
            arguments += [
                rng.choice(["--include", "--exclude", "--exclude-dir"]),
                rng.choice(globs),
            ]
        operands = [
            ".",
            "top",
            "top/",
            "top//",
            "top/d",
            "./top/a.c",
            "top/l",
            "top/l.c",
            "/dev/null",
        ]
        compare(number, [*arguments, "cod", *rng.sample(operands, rng.choice([0, 1, 1, 2]))], {})
