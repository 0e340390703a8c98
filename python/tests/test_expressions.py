"""Polars expressions and DuckDB functions, on the real engines, beside the naive matcher."""

import random

import duckdb
import gillnet
import gillnet.duckdb
import gillnet.polars as gp
import naive
import polars as pl
import pyarrow as pa
import pytest

PATTERNS = ["cod", "codling", "ling", "é😀"]
MATCHER = gillnet.Matcher(PATTERNS)
RANDOM = random.Random(7)
WORDS = [*PATTERNS, "plaice", " ", "a long word that no view holds inline"]
# More rows than DuckDB has in a vector.
TEXTS = [
    "".join(RANDOM.choices(WORDS, k=k)) if k >= 0 else None
    for k in RANDOM.choices(range(-1, 3), k=2100)
]
LISTS = [RANDOM.choices(TEXTS, k=k) if k >= 0 else None for k in RANDOM.choices(range(-1, 3), k=99)]
BYTES = [text and text.encode() if text != "" else b"" for text in TEXTS[:99]]
COLUMNS = {"strings": TEXTS, "lists": LISTS, "bytes": BYTES}


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
@pytest.mark.parametrize("kind", COLUMNS)
def test_polars(kind, engine):
    rows = COLUMNS[kind]
    frame = pl.concat([pl.DataFrame({"s": rows[:50]}), pl.DataFrame({"s": rows[50:]})]).slice(3)
    query = frame.lazy().select(
        contains=gp.contains("s", MATCHER),
        count=gp.count(pl.col("s"), MATCHER),
        find=gp.find("s", MATCHER),
        replace=gp.replace("s", MATCHER, "X"),
    )
    found = query.collect(engine=engine)
    assert found.rows() == [naive.answers(PATTERNS, row, "X") for row in rows[3:]]
    assert query.collect_schema() == found.schema == query.head(0).collect(engine=engine).schema


def test_polars_streams(monkeypatch):
    sizes, matcher = [], gillnet.Matcher(["cod"])
    monkeypatch.setattr(matcher, "contains", lambda s: sizes.append(len(s)) or MATCHER.contains(s))
    rows = pl.LazyFrame({"s": pl.repeat("cod", 500_000, eager=True)})
    assert (
        rows.select(gp.contains("s", matcher).sum()).collect(engine="streaming").item() == 500_000
    )
    assert max(sizes) < 500_000


def test_polars_composes(tmp_path):
    source, kept = tmp_path / "in.parquet", tmp_path / "out.parquet"
    pl.DataFrame({"s": ["COD", "dab", None, "Codling"] * 50}).write_parquet(
        source, row_group_size=8
    )
    lower = pl.col("s").str.to_lowercase()
    query = pl.scan_parquet(source).filter(gp.contains(lower, MATCHER))
    query = query.select(gp.replace(lower, MATCHER, mask="*"))
    query.sink_parquet(kept)
    assert pl.read_parquet(kept)["s"].to_list() == ["***", "*******"] * 50
    frame = pl.DataFrame({"k": [1, 1, 2], "s": ["cod", "codling", None]})
    sums = frame.group_by("k").agg(gp.count("s", MATCHER, match="longest").sum()).sort("k")
    assert sums.rows() == [(1, 2), (2, 0)]


@pytest.mark.parametrize(
    ("rows", "dtype", "replaced"),
    [
        (["cod", None], pl.Categorical, ["1", None]),
        (["cod", None], pl.Enum(["dab", "cod"]), ["1", None]),
        ([None], pl.Null, [None]),
        ([["cod", None], None], pl.Array(pl.String, 2), [["1", None], None]),
        ([[["cod"], None]], pl.List(pl.List(pl.String)), [[["1"], None]]),
    ],
)
def test_other_polars_types(rows, dtype, replaced):
    matcher = gillnet.Matcher({"cod", "ling"})
    found = pl.DataFrame({"s": rows}, {"s": dtype}).select(
        gp.replace("s", matcher, {"cod": "1", "ling": "2"}), n=gp.count("s", matcher)
    )
    assert found.rows() == [(row, row and 1) for row in replaced]


def test_polars_mistakes_show_at_once():
    with pytest.raises(TypeError, match="expected a gillnet"):
        gp.contains("s", ["cod"])
    with pytest.raises(ValueError, match="match must be"):
        gp.find("s", MATCHER, match="shortest")
    with pytest.raises(ValueError, match="1 replacements were given for 4"):
        gp.replace("s", MATCHER, ["x"])
    with pytest.raises(TypeError, match="string"):
        pl.DataFrame({"s": [1]}).select(gp.contains("s", MATCHER))


@pytest.fixture(scope="module")
def connection():
    with duckdb.connect() as connection:
        gillnet.duckdb.register(connection, gillnet.Matcher(["replaced below"]), "fish")
        gillnet.duckdb.register(connection, MATCHER, "fish")
        yield connection


@pytest.mark.parametrize("choices", [["X"], ["X", "", "yy", None]])
@pytest.mark.parametrize("kind", COLUMNS)
def test_duckdb(connection, kind, choices):
    rows = COLUMNS[kind]
    news = random.Random(1).choices(choices, k=len(rows))
    column = pa.array(news, pa.binary() if kind == "bytes" else pa.string())
    connection.register("rows", pa.table({"s": rows, "t": column}))
    query = "SELECT fish_contains(s), fish_count(s), fish_find(s), fish_replace(s, t) FROM rows"
    expected = [naive.answers(PATTERNS, *pair) for pair in zip(rows, news, strict=True)]
    assert connection.sql(query).fetchall() == expected


def test_duckdb_constants(connection):
    query = "SELECT fish_contains(NULL), fish_count('codling'), fish_replace('cod', NULL)"
    assert connection.sql(query).fetchall() == [(None, 3, None)]
    with pytest.raises(ValueError, match="name must be"):
        gillnet.duckdb.register(connection, MATCHER, "a b")


@pytest.mark.parametrize("threads", [1, 4])
def test_duckdb_answers_outlive_the_next_call(threads):
    """Columns without nulls take the path that reuses its table. Each row group has a thread."""
    numbers = range(400_000)
    with duckdb.connect(config={"threads": threads}) as connection:
        for name, pattern in ("a", "1"), ("b", "23"):
            gillnet.duckdb.register(connection, gillnet.Matcher([pattern]), name)
        connection.sql(f"CREATE TABLE t AS SELECT range::VARCHAR AS s FROM range({len(numbers)})")
        found = connection.sql("SELECT a_contains(s), b_contains(s::BLOB) FROM t").fetchall()
    assert found == [("1" in s, "23" in s) for s in map(str, numbers)]
