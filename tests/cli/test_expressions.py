"""--syntax in scan, compile and inspect. Python's re gives the expected matches."""

import gzip
import json
import random
import re
import resource

import pytest
from support import (
    costly,
    objects,
    on_terminal,
    output,
    refusal,
    rounds,
    run,
    unsanitized,
    write,
)

REGEX = ["--syntax", "regex"]
EXPRESSIONS = [r"\d+", r"^a.", r"b+?$", r"(?i)é\w", r"a[^b]*b", r"\bab\b", r"^\S+$", r"1\s+a"]


def spans(text):
    return [(each["offset"], each["length"], each["id"]) for each in objects(text)]


def matches_in(unit, chosen):
    found = []
    for number, expression in enumerate(chosen):
        expression = expression.replace("$", r"\Z").replace("(?i)é", "[éÉ]")
        found += [(m.start(), number, m[0]) for m in re.finditer(expression, unit, re.ASCII)]
    return sorted(found)


def choose_units(rng, letters):
    return ["".join(rng.choices(letters, k=rng.choice([0, 2, 9]))) for _ in range(30)]


def each_e(chosen):
    return [part for expression in chosen for part in ("-e", expression)]


def test_lines():
    for number, rng in rounds(16):
        chosen, lines = rng.sample(EXPRESSIONS, 3), choose_units(rng, "aab1 éÉ")
        text = "".join(line + rng.choice(["\n", "\r\n"]) for line in lines).encode()
        search = [*REGEX, *each_e(chosen)]
        if number % 2:
            output("compile", *search, "-o", "index")
            search = ["--index", "index"]
        search.append(write("text", rng.choice([bytes, gzip.compress])(text)))
        env = {"GILLNET_BLOCK_SIZE": str(rng.choice([0, 3, 50]))}
        found = objects(run("scan", "--json", "--show-line", *search, env=env).stdout)
        assert [(m["line"], m["id"], m["match"], m["text"]) for m in found] == [
            (at, pattern, hit, line)
            for at, line in enumerate(lines, 1)
            for _, pattern, hit in matches_in(line, chosen)
        ], number
        assert all(text[m["offset"] :][: m["length"]].decode() == m["match"] for m in found)


def test_a_bom_is_no_part_of_the_first_line():
    for number, rng in rounds(8):
        chosen = [r"^a.", r"^\S+$", r"^[^a]", rng.choice(EXPRESSIONS)]
        lines = ["".join(rng.choices("aab1", k=3)), *choose_units(rng, "aab1 éÉ")]
        text = write("text", "\ufeff" + "\n".join(lines))
        search = ["scan", *REGEX, *each_e(dict.fromkeys(chosen)), text]
        env = {"GILLNET_BLOCK_SIZE": str(rng.choice([0, 1, 50]))}
        expected = [
            (at, hit)
            for at, line in enumerate(lines, 1)
            for *_, hit in matches_in(line, dict.fromkeys(chosen))
        ]
        found = objects(output(*search, "--json", env=env))
        assert [(m["line"], m["match"]) for m in found] == expected, number
        assert found[0]["offset"] == 3
        assert output(*search, "--replace", "", env=env).startswith("\ufeff\n")


def test_a_field_is_one_unit():
    for number, rng in rounds(10):
        chosen, values = rng.sample(EXPRESSIONS, 3), choose_units(rng, 'aab1 é\n"')
        text = "".join(json.dumps({"other": "ab", "v": value}) + "\n" for value in values)
        search = ["scan", *REGEX, *each_e(chosen), "--field", "v"]
        found = objects(run(*search, "--json", stdin=text).stdout)
        assert [(m["line"], m["id"], m["match"]) for m in found] == [
            (at, pattern, hit)
            for at, value in enumerate(values, 1)
            for _, pattern, hit in matches_in(value, chosen)
        ], number
        for value, copy in zip(
            values, objects(run(*search, "--replace", "", stdin=text).stdout), strict=True
        ):
            hits = matches_in(value, chosen)
            gone = {at + i for at, _, hit in hits for i in range(len(hit))}
            assert copy["v"] == "".join(c for at, c in enumerate(value) if at not in gone), number


def test_a_string_that_is_read_in_pieces_is_one_unit():
    text = json.dumps({"v": "a\n" + "#" * (9 << 20) + "\nb\nc"})
    search = ["scan", *REGEX, *each_e([r"^a\n", "^b", r"b\sc$"]), "--field", "v", "--json"]
    assert [m["match"] for m in objects(output(*search, write("long", text)))] == ["a\n", "b\nc"]


def test_grep_selects_empty_values():
    records = '{"a":""}\n{"a":"x"}\n{"b":""}\n{"a":["y",""]}\n{"a":" "}\n'
    search = ["grep", "-n", "--field", "a", "-E"]
    assert re.findall(r"(?m)^\d", output(*search, "^ *$", stdin=records)) == ["1", "4", "5"]
    assert re.findall(r"(?m)^\d", output(*search, "-v", "^$", stdin=records)) == ["2", "3", "5"]
    assert output(*search, "^$", stdin='a,b\nx,\n,y\n"",z\n') == '3:,y\n4:"",z\n'
    assert output(*search, ".", stdin="a,b\nx,\n,y\n") == "2:x,\n"


@pytest.mark.parametrize(
    ("options", "text", "expected"),
    [
        (["-e", "ab", "-e", "b+"], "abb", [(0, 2, 0), (1, 2, 1)]),
        (["-e", "ab", "-e", "b+", "--match", "first"], "abb", [(0, 2, 0), (2, 1, 1)]),
        (["-e", "a", "-e", "ab?", "--match", "longest"], "ab", [(0, 2, 1)]),
        (["-e", "b*"], "abba", [(1, 2, 0)]),
        (["-e", "a|ab", "-w"], "ab abc", [(0, 2, 0)]),
        (["-e", "É.", "-i", "-x"], "éa\r\néab", [(0, 3, 0)]),
        (["-e", "^."], "é", [(0, 2, 0)]),
        (["-e", "^.", "--encoding", "bytes"], "é", [(0, 1, 0)]),
        (["-e", r"\xff", "--encoding", "bytes"], b"\xc3\xbf\xff", [(2, 1, 0)]),
        (["-e", r"^a\sb", "--record-size", "3"], "a\nbxa ", [(0, 3, 0)]),
        (["-e", r"\d+", "--allow", "allowed"], "12 ok 34", [(0, 2, 0)]),
        (["--syntax", "glob", "-e", "*a*c?"], "xabcdcd", [(1, 4, 0)]),
        (["--syntax", "glob", "-e", r"*.tx\?", "-x"], "a.txt\nb.tx?", [(7, 4, 0)]),
    ],
)
def test_options(options, text, expected):
    write("allowed", "ok 34\n")
    assert spans(output("scan", "--json", *REGEX, *options, stdin=text)) == expected


@pytest.mark.parametrize(
    ("option", "expression", "column"),
    [("-P", "[[=a=]]", 2), ("-P", "[x[.-.]]", 3), ("-P", "[[:Alpha:]]", 2), ("-E", "[a-c-e]", 2)],
)
def test_brackets_that_gnu_grep_refuses(option, expression, column):
    assert f"column {column}: " in refusal("grep", option, "-e", expression)


def test_grep_prints_matches_without_the_cr_under_a_crlf_list():
    search = ["grep", "-o", "-E", "-f", write("list", "fo+$\r\nx.*\r\n")]
    assert output(*search, stdin="foo\r\nxy\r\n") == "foo\nxy\n"
    assert output(*search, "-x", stdin="foo\r\nxy\r\n") == "foo\nxy\n"


@unsanitized
def test_an_expression_with_no_rival_in_its_line_is_not_tried_from_every_start():
    """That would pass the limit on a line's matches."""
    search = ["scan", "-c", *REGEX, "-e", "a+", "-e", "b", "--match", "first", "--engine", "cpu"]
    assert output(*search, write("long", b"a" * (33 << 20) + b"\nb\n")) == "2\n"


@pytest.mark.parametrize("syntax", ["fixed", "regex"])
def test_lines_with_rare_matches_are_counted_once(syntax, monkeypatch):
    rng = random.Random(1)
    pieces = ["ab", "cd", "\n", "\n", "." * 3000, "." * 9000]
    text = "".join(rng.choices(pieces, k=600))
    count = sum("ab" in line or "cd" in line for line in text.split("\n"))
    search = ["scan", "-c", "--match", "line", "--syntax", syntax, "-e", "ab", "-e", "cd"]
    for block_size in ["4096", "50000"]:
        monkeypatch.setenv("GILLNET_BLOCK_SIZE", block_size)
        assert output(*search, write("text", text)) == f"{count}\n"
        assert output(*search, "--allow", write("allowed", "zz"), stdin=text) == f"{count}\n"


def test_replacing():
    search = ["scan", *REGEX, "-e", r"\d{3}-\d+", "-e", r"\d+ x", "--replace", "#"]
    assert output(*search, stdin="a 555-12 xy\r\n1\n") == "a #y\r\n1\n"


def test_a_terminal_shows_what_matched():
    shown = on_terminal("scan", *REGEX, "-e", r"\d+", "--color=never", write("t", "a 42"))
    assert shown == "t:1:2: \\d+ (42)\n"


def test_lines_of_a_list_are_never_trimmed():
    write("list", "\ufeff a \r\n\n \r# note\nb\t\n a \n")
    assert "list:4: this line could be a comment" in refusal("scan", *REGEX, "-f", "list")
    output("compile", *REGEX, "--comment", "#", "-f", "list", "-o", "index")
    assert output("inspect", "--patterns", "index") == " a \n \nb\t\n"
    write("table", 'name,rule\none, a+\ntwo,"b{1,2} "\n')
    search = ["scan", *REGEX, "-f", "table", "--column", "rule", "--label-column", "name"]
    assert output(*search, stdin="a ab ") == "-\t1\t1\t a+\tone\n-\t1\t3\tb{1,2} \ttwo\n"


def test_every_refusal_is_named_with_its_place():
    write("one", "a+\n\na+\né(a)\\1\n")
    write("two.gz", gzip.compress(b"b\nx{1001}\n"))
    search = ["scan", *REGEX, "-f", "one", "-e", "ab(?=cd)", "-f", "two.gz", "-c"]
    places = [r"one:4:5: .*back", r"'ab\(\?=cd\)', column 3: .*look", r"two.gz:2:2: .*1,?000"]
    messages = refusal(*search).splitlines()
    skipped = run(*search, "--skip-unsupported", stdin="aa b")
    assert (skipped.returncode, skipped.stdout) == (0, b"2\n")
    warnings = skipped.stderr.decode().splitlines()
    for place, message, warning in zip(places, messages, warnings, strict=True):
        assert re.search(place + ".*--skip-unsupported", message, re.IGNORECASE)
        assert re.search(place + ".*skipped", warning, re.IGNORECASE)
    write("table", "rule,n\na,1\n(,2\n")
    assert "table:3:" in refusal("scan", *REGEX, "-f", "table", "--column", "rule")
    assert "one:4:5: " in refusal("grep", "-E", "-f", "one")


@pytest.mark.parametrize(
    "option",
    ["--normalize=space", "--also=base64", "--boundary=indicator", "--escapes", "--refang"],
)
def test_options_for_fixed_strings(option):
    assert "is for fixed strings" in refusal("scan", *REGEX, option, "-e", "a")


def test_an_index_keeps_its_syntax():
    run("compile", *REGEX, "-e", "^.", "-e", "(", "--skip-unsupported", "-o", "text")
    output("compile", *REGEX, "-e", "^.", "--encoding", "bytes", "-o", "bytes")
    for name, characters, length in [("text", "utf-8", 2), ("bytes", "bytes", 1)]:
        (facts,) = objects(output("inspect", "--json", name))
        assert (facts["syntax"], facts["characters"]) == ("regex", characters)
        search = ["scan", "--index", name, "--allow", write("allowed", "x"), "--json"]
        assert spans(output(*search, stdin="é\nx")) == [(0, length, 0)]
    assert output("grep", "-o", "--index", "text", stdin="ab\n") == "a\n"
    assert "has the syntax regex" in refusal("scan", "--index", "text", "--syntax", "glob")
    assert "--encoding bytes" in refusal("scan", "--index", "text", "--encoding", "bytes")


@costly
@unsanitized
@pytest.mark.parametrize("expression", ["(a+)+b", "[ab]*a[ab]{30}c", ".*[^A-Z]|[A-Z]"])
def test_time_and_memory_are_bounded_on_a_long_line(expression):
    """Each line nearly matches everywhere. Quadratic time would take days."""
    size = 16 << 20
    mixed = random.Random(1).randbytes(size).translate(b"ab" * 128)
    line, count = {
        "(a+)+b": (b"b" + b"a" * size, 0),
        "[ab]*a[ab]{30}c": (mixed + b"a" + b"b" * 30 + b"c", 1),
        ".*[^A-Z]|[A-Z]": (b"A" * size, size),
    }[expression]

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    search = ["-e", expression, "--threads", "2", write("line", line)]
    options = {"status": int(not count), "preexec_fn": limit}
    assert output("scan", "-c", *REGEX, *search, **options) == f"{count}\n"
