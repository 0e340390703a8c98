"""Regular expressions and globs, beside Python's re."""

import pickle
import re

import duckdb
import gillnet
import gillnet.duckdb
import gillnet.polars as gp
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

EXPRESSIONS = [r"\d+", r"^a.", r"b+?\Z", r"é\w", r"a[^b]*b", r"\bab\b", r"1\s+a", r"(?s).1"]
SETS = st.lists(st.sampled_from(EXPRESSIONS), min_size=1, max_size=3)
ROWS = st.lists(st.none() | st.text("ab1 é\n", max_size=12), max_size=6)


def matcher_for(expressions):
    """What re writes as \\Z is \\z elsewhere."""
    return gillnet.Matcher([each.replace(r"\Z", "$") for each in expressions], syntax="regex")


@given(SETS, ROWS)
def test_each_row_is_one_unit(expressions, rows):
    matcher = pickle.loads(pickle.dumps(matcher_for(expressions)))
    expected = sorted(
        (row, m.start(), number, m.end())
        for row, text in enumerate(rows)
        for number, expression in enumerate(expressions)
        for m in re.finditer(expression, text or "", re.ASCII)
    )
    for data in rows, pa.array(rows, pa.string()):
        assert [(m.row, m.start, m.pattern_id, m.end) for m in matcher.find(data)] == expected
        assert matcher.contains(data) == [
            any(m[0] == r for m in expected) for r in range(len(rows))
        ]
    either = re.compile("|".join(e.replace("(?s).", "(?s:.)") for e in expressions), re.ASCII)
    for text in filter(None, rows):
        assert matcher.contains(text) == bool(either.search(text))
        assert matcher.replace(text, "#", "first") == either.sub("#", text)


def test_bytes_are_characters_in_expressions_of_bytes():
    data = "ÿ".encode() + b"\xff"
    assert gillnet.Matcher([rb"\xff"], syntax="regex").find(data).start == [2]
    assert gillnet.Matcher([r"\xff"], syntax="regex").find(data).start[0] == 0
    assert gillnet.Matcher([b"^a"], syntax="regex").count(b"aaba", record_size=1) == 3
    with pytest.raises(TypeError, match="all str or all bytes"):
        gillnet.Matcher(["a", b"b"], syntax="regex")


def test_refusals(tmp_path):
    with pytest.raises(ValueError, match=r"pattern 1, .*, column 5: .*skip_unsupported"):
        gillnet.Matcher(["a", r"é(a)\1"], syntax="regex")
    with pytest.warns(UserWarning, match="pattern 0"):
        matcher = gillnet.Matcher(["(", "a+"], syntax="regex", skip_unsupported=True)
    assert pickle.loads(pickle.dumps(matcher)).count_by_pattern("(aa") == [0, 1]
    (path := tmp_path / "rules").write_text(" a+\n\né(a)\\1\n")
    with pytest.raises(ValueError, match="rules:3:5: "):
        gillnet.Matcher.from_file(path, syntax="regex")
    with pytest.warns(UserWarning, match="rules:3:5: "):
        matcher = gillnet.Matcher.from_file(path, syntax="regex", skip_unsupported=True)
    assert matcher.replace("a aa", "#") == "a#"
    for options in {"syntax": "perl"}, {"syntax": "glob", "normalize": "space"}:
        with pytest.raises(ValueError, match="syntax"):
            gillnet.Matcher(["a"], **options)


def test_globs_in_an_index_and_in_files(tmp_path):
    gillnet.Matcher(["*.ex?"], True, "line", syntax="glob").save(tmp_path / "index")
    matcher = gillnet.Matcher.load(tmp_path / "index")
    assert (matcher.syntax, gillnet.Matcher(["a"]).syntax) == ("glob", "fixed")
    (tmp_path / "names").write_text("a.txt\nb.EXE\r\nc.exe.gz\n")
    (batch,) = matcher.scan_files(tmp_path / "names", text=True)
    assert [(row["line"], row["match"]) for row in batch.tolist()] == [(2, ".EXE")]


def test_frames():
    matcher = gillnet.Matcher([r"\d{2,}"], syntax="regex")
    frame = pl.DataFrame({"s": ["1 22 333", "1", None]})
    expected = [("1 # #",), ("1",), (None,)]
    assert frame.select(gp.replace("s", matcher, "#")).rows() == expected
    connection = duckdb.connect()
    connection.register("frame", frame)
    gillnet.duckdb.register(connection, matcher, "m")
    assert connection.sql("SELECT m_replace(s, '#') FROM frame").fetchall() == expected
