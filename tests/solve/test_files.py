"""Matrices as people save them, and their mistakes."""

import pytest

CLEAN = "2.5 1 5.5\n-1 3 8\n"
OUTPUT = "2.5\t1\t5.5\n-1\t3\t8\n1\n3\n"
SAME = {
    "clean": CLEAN,
    "aligned": "   2.5    1   5.5  \n  -1\t\t3 \t 8",
    "commas": "2.5,1,5.5\n-1, 3, 8\n",
    "decimal commas": "2,5;1;5,5\n-1;3;8\n",
    "decimal commas and tabs": "2,5\t1\t5,5\n-1\t3\t8\n",
    "quoted": '"2,5","1","5,5"\n-1,3,8\n',
    "semicolons and points": "2.5;1;5.5\n-1;3;8\n",
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "UTF-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "comments": "# a\n\n% b\n2.5 1 5.5 # c\n  \n// 1 2 3\n-1 3 8\n\n",
    "title and header": "Trial 3 of 2024\n\nx1 x2 b\n" + CLEAN,
    "Latin-1 title": b"Gr\xf6\xdfe\n" + CLEAN.encode(),
    "padded by a spreadsheet": "Title,,,\nx,y,b,\n2.5,1,5.5,\n,,,\n-1,3,8,\n",
    "order first": "2\n" + CLEAN,
    "shape first": "2 3\n" + CLEAN,
    "notations": "+.25E1 1. 55d-1\n\u22121 003 8.000\n",
}
MISTAKES = [
    ("", "line 1, column 1: the file ends with no matrix"),
    ("1 2 3\n\n4 5\n", "line 3, column 3: this row has 2 numbers, but the first row (line 1)"),
    ("1 2 3\n4 5 6 7\n", "line 2, column 4: this row has 4 numbers"),
    ("1 2 3\n4 5x 6\n", "line 2, column 2: '5x' is not a number"),
    ("1 2 O\n4 5 6\n", "line 1, column 3: 'O' is not a number"),
    ("1 NaN 3\n4 5 6\n", "line 1, column 2: 'NaN' is not a finite number"),
    ("1 2 3\n4 5 -inf\n", "line 2, column 3: '-inf' is not a finite number"),
    ("1 2 3\n1.#INF 5 6\n", "line 2, column 1: '1.#INF' is not a number"),
    ("1 2 3\n4 1e999 6\n", "line 2, column 2: '1e999' is too large"),
    ("1,2,3\n#DIV/0!,5,6\n", "line 2, column 1: '#DIV/0!' is not a number"),
    ("about 1\t2\t3\n4\t5\t6\n", "line 1, column 1: 'about' is not a number"),
    ('1,2,3\n4,"1,250.5",6\n', """line 2, column 2: '"1,250.5"' is not a number"""),
    ("1,2,3\n4,,6\n", "line 2, column 2: the cell is empty"),
    ("1 2 3\n4 \x1b[2J 6\n", r"line 2, column 2: '\x1b[2J' is not"),
    ("1 2 3\n4 5 6\n7 8 9\n", "line 3, column 1: too many rows"),
    ("1 2 3 4\n5 6 7 8\n", "line 3, column 1: too few rows"),
    ("3\n" + CLEAN, "line 1, column 2: this is neither a row of 3 numbers"),
    ("1.5 2 3\n4 1,234 6\n", "line 2, column 2: this number has a comma"),
    ("1 2 3\n4 1,234 6\n", "line 2, column 2: the comma in this number may be a decimal mark"),
    ("1;2;3\n4;1.234;6\n", "line 2, column 2: the point in this number may be a decimal mark"),
    (CLEAN.encode("utf-16")[:-1], "not valid UTF-16"),
]


@pytest.mark.parametrize("name", SAME)
def test_every_form_gives_the_clean_result(solve, name):
    assert solve(SAME[name]).stdout == OUTPUT


@pytest.mark.parametrize(("text", "message"), MISTAKES)
def test_a_mistake_is_named_and_leaves_no_file(solve, tmp_path, text, message):
    matrix = tmp_path / "matrix.txt"
    matrix.write_bytes(text.encode() if isinstance(text, str) else text)
    done = solve("", matrix, "-o", tmp_path / "out.txt")
    assert done.returncode == 2
    assert f"{matrix}: {message}" in done.stderr
    assert list(tmp_path.iterdir()) == [matrix]


def test_a_stated_decimal_mark_settles_the_doubt(solve):
    assert solve("2 1,250\n", "--decimal", "comma").stdout == "2\t1.25\n0.625\n"
    assert "line 1, column 2" in solve("2 1,250\n", "--decimal", "point").stderr


def test_one_equation_is_not_taken_for_a_size(solve):
    assert solve("4 5\n", "--x-only").stdout == "1.25\n"


def test_the_output_may_replace_the_input(solve, tmp_path):
    matrix = tmp_path / "matrix.txt"
    matrix.write_text(CLEAN)
    done = solve("", matrix, "-o", matrix)
    assert (done.returncode, done.stdout, matrix.read_text()) == (0, "", OUTPUT)


@pytest.mark.parametrize(("name", "cause"), [("absent", "No such file"), (".", "Is a directory")])
def test_an_unreadable_input_is_named(solve, tmp_path, name, cause):
    assert f"{tmp_path / name}: {cause}" in solve("", tmp_path / name).stderr
