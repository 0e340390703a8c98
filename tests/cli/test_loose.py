"""--normalize, against Python's unicodedata and a naive search."""

import json
import re
import unicodedata

import pytest
from support import next_line, objects, output, refusal, rounds, run, start, write

NAMES = ["space", "punctuation", "accents", "compatibility"]
SETS = [{n for bit, n in enumerate(NAMES) if number >> bit & 1} for number in range(1, 16)]
INVISIBLE = "\u00ad\u200b\u2060"
SPACES = " \t\r\n\u00a0\u2003\u3000"
# No mark stands alone, so each piece is changed by itself.
LETTERS = [
    *"aaabAefikséÉøέйЙ中ﬁﬀＡ²ſK+",
    "e\u0301",
    "a\u0323\u0302",
    "и\u0306",
    "か\u3099",
    "\u1112\u1161",
]
PIECES = [*LETTERS, *SPACES, *" \n\n", *INVISIBLE, *",_—…「⑴"]


def changed(piece, changes):
    if "compatibility" in changes:
        piece = unicodedata.normalize("NFKC", piece)
    if "accents" in changes:
        piece = unicodedata.normalize("NFD", piece)
        if unicodedata.name(piece[0], "").startswith(("LATIN", "GREEK", "CYRILLIC")):
            piece = "".join(c for c in piece if not unicodedata.category(c).startswith("M"))
        piece = unicodedata.normalize("NFC", piece)
    return piece


def normalized(pieces, changes, keeps_lines=False, trims=False):
    """Each character, with the first byte and the end of what it came from."""
    result, at = [], 0
    spaces = changes & {"space", "punctuation"}
    for piece in pieces:
        begin, at, new = at, at + len(piece.encode()), changed(piece, changes)
        for number, c in enumerate(new):
            own = (begin + len(new[:number].encode()), begin + len(new[: number + 1].encode()))
            is_punctuation = "punctuation" in changes and unicodedata.category(c)[0] == "P"
            if spaces and (c in SPACES or is_punctuation) and not (keeps_lines and c == "\n"):
                c = " "
            if not spaces or not (c in INVISIBLE or (c == " " and result and result[-1][0] == c)):
                result.append((c, *(own if new == piece else (begin, at))))
    text = "".join(c for c, _, _ in result)
    edges = {m.start() for m in re.finditer("(?m)^ | $", text)} if spaces and trims else ()
    return [each for number, each in enumerate(result) if number not in edges]


def is_word(c):
    return c.isalpha() or unicodedata.category(c) in ("Mn", "Pc", "Nd")


def expected(entries, pieces, changes, option):
    characters = normalized(pieces, changes, option == "-x", option == "-x")
    fold = str.casefold if option == "-i" else str
    text = [fold(c) for c, _, _ in characters]
    found = set()
    for number, entry in enumerate(entries):
        wanted = "".join(c for c, _, _ in normalized(entry, changes, trims=True))
        for spelling in {wanted, *(unicodedata.normalize(f, wanted) for f in ("NFC", "NFD"))}:
            folded = [*map(fold, spelling)]
            for at in range(len(text)):
                end = at + len(folded)
                if text[at:end] != folded:
                    continue
                beside = text[max(at - 1, 0) : at] + text[end : end + 1]
                if option == "-w" and any(map(is_word, beside)):
                    continue
                if option != "-x" or set(beside) <= {"\r", "\n"}:
                    first = characters[at][1]
                    found.add((first, number, characters[end - 1][2] - first))
    return sorted(found)


@pytest.mark.parametrize("changes", SETS, ids=lambda changes: ",".join(sorted(changes)))
def test_matches_agree_with_unicodedata(changes):
    for number, rng in rounds(1):
        pieces = rng.choices(PIECES, k=500)
        entries = {}
        for at in rng.sample(range(490), 40):
            entry = pieces[at : at + rng.randint(1, 4)]
            if set(entry) & set(LETTERS):
                entries.setdefault("".join(entry), entry)
                pieces += ["\n", *rng.choices(" ,\u200b", k=rng.randint(0, 1)), *entry, "\n"]
        write("text", "".join(pieces))
        given = [word for entry in entries for word in ("-e", entry)]
        for option in ("--no-ignore-case", "-i", "-w", "-x"):
            done = run("scan", "--json", "--normalize", ",".join(changes), option, *given, "text")
            assert done.returncode == 0, done.stderr
            got = [(m["offset"], m["id"], m["length"]) for m in objects(done.stdout)]
            assert got == expected(entries.values(), pieces, changes, option), (number, option)


@pytest.mark.parametrize("changes", [{"space"}, {"punctuation"}], ids=min)
def test_every_printable_ascii_character(changes):
    for _, rng in rounds(1):
        pieces = rng.choices([*map(chr, range(32, 127)), *" \t\r\n" * 9], k=3000)
        entries = {"".join(pieces[at : at + 40]): None for at in range(0, 3000, 40)}
        given = [word for entry in entries for word in ("-e", entry)]
        found = run("scan", "--json", "--normalize", *changes, *given, stdin="".join(pieces))
        got = [(m["offset"], m["id"], m["length"]) for m in objects(found.stdout)]
        assert got == expected(entries, pieces, changes, None)


LOOSE = ["--normalize", "punctuation", "-e", "Jane Eyre"]
NOVEL = "to Jane\n  Eyre.\nJane, Eyre\nJane\n"


def test_a_match_crosses_lines_and_is_reported_as_its_entry():
    assert output("scan", *LOOSE, stdin=NOVEL) == "-\t1\t3\tJane Eyre\n-\t3\t16\tJane Eyre\n"
    assert output("scan", *LOOSE, "--replace", "X", stdin=NOVEL) == "to X.\nX\nJane\n"
    assert output("scan", *LOOSE, "--match", "line", "--count", stdin=NOVEL) == "2\n"
    shown = objects(output("scan", *LOOSE, "--show-line", "--json", stdin=NOVEL))
    assert [match["text"] for match in shown] == ["to Jane", "Jane, Eyre"]


def test_grep_keeps_lines_apart():
    assert output("grep", *LOOSE, "-nbo", stdin=NOVEL) == "3:16:Jane, Eyre\n"
    assert output("grep", *LOOSE, "-vc", stdin=NOVEL) == "3\n"
    assert output("grep", *LOOSE, "-x", stdin=" Jane  Eyre!\r\na Jane Eyre\n") == " Jane  Eyre!\r\n"
    assert output("grep", *LOOSE, "-zo", stdin="Jane\nEyre\0Jane\0Eyre\0") == "Jane\nEyre\0"


def test_a_match_crosses_the_lines_of_a_field_but_not_fields():
    records = [{"a": "Jane\n\u00a0Eyre"}, {"a": ["Jane", "Eyre"]}, {"a": "Jane " + "x" * 99}] * 300
    lines = [json.dumps(record) + "\n" for record in records]
    write("shard.jsonl", "".join(lines))
    search = [*LOOSE, "--field", "a", "shard.jsonl"]
    assert output("grep", "-v", *search) == "".join(lines[1:3] * 300)
    assert objects(output("scan", "--replace", "X", *search)) == [{"a": "X"}, *records[1:3]] * 300


def test_a_field_that_is_searched_in_pieces():
    write("long.jsonl", json.dumps({"a": ("Jane\n" + " " * 999 + "Eyre é") * 9000}) + "\n")
    replaced = output("scan", *LOOSE, "--field", "a", "--replace", "X", "long.jsonl")
    assert objects(replaced) == [{"a": "X é" * 9000}]


def test_an_index_keeps_the_changes():
    output("compile", *LOOSE, "-o", "index")
    assert re.search("normalize: +space,punctuation\n", output("inspect", "index"))
    assert json.loads(output("inspect", "--json", "index"))["normalize"] == NAMES[:2]
    count = ["scan", "--index", "index", "--count"]
    assert output(*count, "--normalize", "space,punctuation", stdin=NOVEL) == "2\n"
    assert output(*count, "--allow", write("allowed", "to-Jane-Eyre\n"), stdin=NOVEL) == "1\n"
    assert "not compiled with that --normalize" in refusal(*count, "--normalize", "accents")


def test_an_entry_in_ascii_is_not_silently_missed_in_latin_1():
    search = ["--normalize", "accents", "-e", "Zoe", write("latin", b"Zo\xeb\n")]
    assert "byte 2 is not UTF-8" in refusal("scan", *search)
    copied = run("scan", "--replace", "X", *search)
    assert copied.returncode == 2 and b"\xeb" not in copied.stdout
    assert output("scan", "--replace", "X", "--encoding", "latin1", *search) == "X\n"
    assert b"not all of this is UTF-8" in run("grep", *search).stderr
    search = ["--normalize", "space", "-e", "a b", write("decomposed", "e\u0301 a  b\n")]
    assert output("grep", "-c", *search) == "1\n"


def test_the_inspector_refuses_it():
    if run("ids", "--help").returncode:
        pytest.skip("built without gillnet ids")
    output("compile", *LOOSE, "-o", "index")
    assert "--normalize" in refusal("ids", *LOOSE)
    assert "compiled with --normalize" in refusal("ids", "--index", "index")


def test_an_entry_of_which_nothing_is_left():
    search = ["scan", "--normalize", "punctuation", "--json", "-f", write("l", "a-b\n--\na b\n")]
    assert "l:2: normalizing leaves nothing" in refusal(*search)
    done = run(*search, "--skip-unsupported", stdin="a_b")
    assert [(m["id"], m["pattern"]) for m in objects(done.stdout)] == [(0, "a-b"), (1, "a b")]


def test_options_that_cannot_be_used():
    assert "not 'spaces'" in refusal("scan", "-e", "a", "--normalize", "spaces")
    assert "cannot go with --also" in refusal("scan", *LOOSE, "--also", "utf16")
    assert "cannot go with --boundary" in refusal("scan", *LOOSE, "--boundary", "indicator")


def test_a_pipe_is_answered_before_it_ends():
    with start("grep", *LOOSE, "--line-buffered") as process:
        process.stdin.write(b"Jane-Eyre\n")
        assert next_line(process) == b"Jane-Eyre\n"
    with start("scan", *LOOSE) as process:
        process.stdin.write(b"Jane\nEyre was written by Charlotte Bronte\n")
        assert next_line(process) == b"-\t1\t0\tJane Eyre\n"
