"""Searches a column of a Spark DataFrame, or files.

contains, count, find and replace are column expressions, which give null for null; the other
functions give a DataFrame. The Matcher is broadcast once and opened once in each Python worker.
A task runs on the GPU that Spark assigned it, or else on its share of the CPU cores.
"""

from __future__ import annotations

import os
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any
from weakref import WeakKeyDictionary

import pyarrow as pa  # type: ignore[import-untyped, unused-ignore]
import pyarrow.compute as pc  # type: ignore[import-untyped, unused-ignore]
from pyspark import Broadcast, SparkContext, TaskContext
from pyspark.sql import Column, DataFrame, SparkSession, functions, types
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_type

from gillnet import _arrow, _driver, _files
from gillnet._matcher import Matcher, check_request
from gillnet._options import encode_each
from gillnet._results import Strings
from gillnet._types import Names, Paths, Replacement, Replacing, Selection

__all__ = [
    "contains",
    "count",
    "count_by_pattern",
    "explode",
    "filter",
    "find",
    "flag",
    "replace",
    "scan_files",
]

# How many Matchers a Python worker keeps open between tasks.
_MOST_OPEN = 4
# Exploding repeats a row for each of its matches: this bounds the size of a batch of them.
_EXPLODED_BYTES = 64 << 20


class _Opened:
    """A Matcher in a worker."""

    def __init__(self, matcher: Matcher, patterns_are_binary: bool) -> None:
        self._matcher = matcher
        self._patterns_are_binary = patterns_are_binary
        self._by_engine: dict[tuple[str, int], Matcher] = {}

    def for_this_task(self) -> Matcher:
        task = TaskContext.get()
        assert task is not None
        place = _engine_of(task), task.cpus()
        if place not in self._by_engine:
            self._by_engine[place] = self._matcher.with_engine(*place)
        return self._by_engine[place]

    @cached_property
    def _patterns(self) -> Any:
        return pa.array(Strings(self._matcher._dictionary.patterns(self._patterns_are_binary)))

    def patterns(self, ids: Any) -> Any:
        return self._patterns.take(ids).cast("binary" if self._patterns_are_binary else "string")


def _engine_of(task: TaskContext) -> str:
    gpus = task.resources().get("gpu")
    if gpus is None or not gpus.addresses:
        return "cpu"
    try:
        return f"gpu:{_driver.ordinal_of_name(gpus.addresses[0])}"
    except RuntimeError as error:
        if gpus.addresses[0].startswith("MIG-"):
            error.add_note("A worker keeps its first MIG instance: give each executor only one.")
        raise


_opened: dict[str, _Opened] = {}  # in a worker, the most recently used last


@dataclass(frozen=True)
class _Shipped:
    """What a task carries in place of the Matcher."""

    key: str
    broadcast: Broadcast[Matcher]
    patterns_are_binary: bool

    def open(self) -> _Opened:
        # Spark drops its own copy whenever the worker runs a task that does not use it.
        opened = _opened.pop(self.key, None)
        _opened[self.key] = opened or _Opened(self.broadcast.value, self.patterns_are_binary)
        if len(_opened) > _MOST_OPEN:
            del _opened[next(iter(_opened))]
        return _opened[self.key]


_shipped: WeakKeyDictionary[Matcher, tuple[SparkContext, _Shipped]] = WeakKeyDictionary()
_shipping = threading.Lock()


def _ship(session: SparkSession, matcher: Matcher, match: Selection = "all") -> _Shipped:
    check_request(matcher, match)
    context = session.sparkContext
    with _shipping:
        if matcher not in _shipped or _shipped[matcher][0] is not context:
            # Copies, so that neither the key nor its patterns as objects are kept alive.
            broadcast = context.broadcast(matcher.with_engine("cpu"))
            is_binary = bytes in map(type, matcher.with_engine("cpu").patterns[:1])
            _shipped[matcher] = context, _Shipped(uuid.uuid4().hex, broadcast, is_binary)
        return _shipped[matcher][1]


def _text_of(frame: DataFrame, column: str | Column) -> Column:
    if isinstance(column, str):
        # A column's own name wins over the struct field that it may spell.
        quoted = "`" + column.replace("`", "``") + "`"
        column = functions.col(quoted if column in frame.columns else column)
    found = [field.dataType for field in frame.select(column).schema]
    if len(found) != 1 or not isinstance(found[0], types.StringType | types.BinaryType):
        names = ", ".join(kind.simpleString() for kind in found)
        raise TypeError(f"the column must be string or binary, not {names}")
    return column


def _map_rows(
    frame: DataFrame,
    column: str | Column,
    added: list[tuple[str, types.DataType]],
    transform: Callable[[list[Any], Any], Iterable[list[Any]]],
) -> DataFrame:
    """Runs `transform(columns, text)` on each batch, to give the columns and the added ones."""
    names = frame.columns + [name for name, _ in added]
    for name, _ in added:
        if name.lower() in map(str.lower, frame.columns):
            raise ValueError(f"the DataFrame already has a column {name!r}")

    width = len(frame.columns)
    text = _text_of(frame, column)
    if isinstance(column, str) and column in frame.columns:
        position, source = frame.columns.index(column), frame
    else:
        position, source = width, frame.select("*", text)

    # mapInArrow looks columns up by name, which fails for repeated and dotted ones.
    plain = [f"c{i}" for i in range(len(names) + 1)]
    source = source.toDF(*plain[: len(source.columns)])
    plain = plain[: len(names)]
    fields = source.schema.fields[:width] + [
        types.StructField(name, kind) for name, (_, kind) in zip(plain[width:], added, strict=True)
    ]

    def run(batches: Iterable[Any]) -> Iterator[Any]:
        for batch in batches:
            for columns in transform(batch.columns[:width], batch.column(position)):
                yield pa.RecordBatch.from_arrays(columns, plain)

    return source.mapInArrow(run, types.StructType(fields)).toDF(*names)


def _pattern_type(shipped: _Shipped) -> types.DataType:
    return types.BinaryType() if shipped.patterns_are_binary else types.StringType()


def flag(
    frame: DataFrame, column: str | Column, matcher: Matcher, *, output: str = "matched"
) -> DataFrame:
    """Adds the boolean column `output`: whether the row holds a match. A null row does not."""
    shipped = _ship(frame.sparkSession, matcher)

    def transform(columns: list[Any], text: Any) -> Iterator[list[Any]]:
        yield [*columns, pa.array(shipped.open().for_this_task().contains(text))]

    return _map_rows(frame, column, [(output, types.BooleanType())], transform)


def filter(
    frame: DataFrame, column: str | Column, matcher: Matcher, *, invert: bool = False
) -> DataFrame:
    """Keeps the rows that hold a match or, with `invert`, all the others."""
    shipped = _ship(frame.sparkSession, matcher)

    def transform(columns: list[Any], text: Any) -> Iterator[list[Any]]:
        hits = pa.array(shipped.open().for_this_task().contains(text))
        kept = pc.indices_nonzero(pc.invert(hits) if invert else hits)
        yield [values.take(kept) for values in columns]

    return _map_rows(frame, column, [], transform)


def explode(
    frame: DataFrame,
    column: str | Column,
    matcher: Matcher,
    match: Selection = "all",
    *,
    prefix: str = "",
) -> DataFrame:
    """Gives a row for each match, with start, end, pattern_id and pattern added after `prefix`."""
    shipped = _ship(frame.sparkSession, matcher, match)

    def transform(columns: list[Any], text: Any) -> Iterator[list[Any]]:
        opened = shipped.open()
        matches = pa.record_batch(opened.for_this_task().find(text, match))
        if matches.num_rows == 0:
            return
        step = max(1, _EXPLODED_BYTES // sum(map(_largest_row, [*columns, text])))
        for first in range(0, matches.num_rows, step):
            start, end, ids, rows = matches.slice(first, step).columns
            yield [
                *(values.take(rows) for values in columns),
                start,
                end,
                ids,
                opened.patterns(ids),
            ]

    added: list[tuple[str, types.DataType]]
    added = [(prefix + name, types.LongType()) for name in ("start", "end", "pattern_id")]
    return _map_rows(
        frame, column, [*added, (prefix + "pattern", _pattern_type(shipped))], transform
    )


def _largest_row(values: Any) -> int:
    """In bytes: exact for strings, and the mean for other types."""
    if values.type in (pa.string(), pa.binary(), pa.large_string(), pa.large_binary()):
        return int(pc.max(pc.binary_length(values)).as_py() or 0) + 8
    return int(values.nbytes // len(values)) + 1


def count_by_pattern(
    frame: DataFrame, column: str | Column, matcher: Matcher, match: Selection = "all"
) -> DataFrame:
    """Gives pattern_id, pattern and count for each pattern that occurs, most frequent first."""
    shipped = _ship(frame.sparkSession, matcher, match)
    schema = types.StructType().add("pattern_id", "long").add("pattern", _pattern_type(shipped))
    schema = schema.add("count", "long")

    def run(batches: Iterable[Any]) -> Iterator[Any]:
        opened = shipped.open()
        totals = None
        for batch in batches:
            counts = pa.array(opened.for_this_task().count_by_pattern(batch.column(0), match))
            totals = counts if totals is None else pc.add(totals, counts)
        if totals is not None:
            ids = pc.indices_nonzero(totals).cast("int64")
            yield pa.RecordBatch.from_arrays(
                [ids, opened.patterns(ids), totals.take(ids)], ["pattern_id", "pattern", "count"]
            )

    parts = frame.select(_text_of(frame, column).alias("text")).mapInArrow(run, schema)
    summed = parts.groupBy("pattern_id", "pattern").agg(functions.sum("count").alias("count"))
    return summed.orderBy(functions.desc("count"), "pattern_id")


_MATCHES = types.ArrayType(
    types.StructType().add("start", "long").add("end", "long").add("pattern_id", "long")
)
_COLUMN_TYPES = ("string", "binary", "array<string>", "array<binary>")


def _expression(
    name: str,
    column: str | Column,
    shipped: _Shipped,
    result: types.DataType,
    search: Callable[[Any, Matcher], Any],
) -> Column:
    if not hasattr(functions, "arrow_udf"):
        raise RuntimeError(f"gillnet.spark.{name} needs PySpark 4.1 or later")

    def run(rows: pa.Array) -> pa.Array:
        return search(rows, shipped.open().for_this_task()).cast(to_arrow_type(result))

    run.__name__ = name  # Spark names the column after it
    udf: Callable[[str | Column], Column] = functions.arrow_udf(run, result)
    return udf(column)


def _for_each_string(column_type: str, answer: types.DataType) -> types.DataType:
    if column_type not in _COLUMN_TYPES:
        raise ValueError(f"column_type must be one of {', '.join(_COLUMN_TYPES)}")
    return types.ArrayType(answer) if column_type.startswith("array") else answer


def _of_type(rows: Any, column_type: str) -> Any:
    """Spark needs an expression's type before it knows the column's, so the caller states it."""
    is_array = _arrow.is_list(rows.type)
    item = str(rows.type.value_type if is_array else rows.type).removeprefix("large_")
    found = f"array<{item}>" if is_array else item
    if found != column_type:
        raise TypeError(f"the column is {found}, but column_type is {column_type!r}")
    return rows


def contains(column: str | Column, matcher: Matcher) -> Column:
    """Whether the string, or any in the array, holds a match."""
    shipped = _ship(SparkSession.active(), matcher)
    return _expression("contains", column, shipped, types.BooleanType(), _arrow.contains)


def count(column: str | Column, matcher: Matcher, *, match: Selection = "all") -> Column:
    """How many matches the string or the whole array holds."""
    shipped = _ship(SparkSession.active(), matcher, match)
    return _expression(
        "count", column, shipped, types.LongType(), partial(_arrow.count, match=match)
    )


def find(
    column: str | Column, matcher: Matcher, *, match: Selection = "all", column_type: str = "string"
) -> Column:
    """An array of each string's matches, as structs of start, end and pattern_id."""
    shipped = _ship(SparkSession.active(), matcher, match)

    def search(rows: Any, opened: Matcher) -> Any:
        return _arrow.find(_of_type(rows, column_type), opened, match)

    return _expression("find", column, shipped, _for_each_string(column_type, _MATCHES), search)


def replace(
    column: str | Column,
    matcher: Matcher,
    replacement: Replacement | None = None,
    *,
    match: Replacing = "cover",
    mask: str | bytes | None = None,
    column_type: str = "string",
) -> Column:
    """Each string with its matches replaced, as by Matcher.replace."""
    shipped = _ship(SparkSession.active(), matcher)
    kept = matcher._settle(replacement, match, mask)

    def search(rows: Any, opened: Matcher) -> Any:
        return _arrow.map_strings(
            _of_type(rows, column_type), lambda texts: opened.replace(texts, kept, match, mask=mask)
        )

    item = types.BinaryType() if "binary" in column_type else types.StringType()
    return _expression("replace", column, shipped, _for_each_string(column_type, item), search)


def _raise(error: OSError) -> None:
    raise error


def scan_files(
    session: SparkSession,
    paths: Paths,
    matcher: Matcher,
    field: Names | None = None,
    *,
    match: Selection = "all",
    text: bool = False,
    encoding: str | None = None,
    skip_unsupported: bool = False,
) -> DataFrame:
    """The rows of Matcher.scan_files, with a file to a task. Every executor must see the files."""
    shipped = _ship(session, matcher, match)
    roots = map(os.path.abspath, encode_each(paths))
    files = [file for root in roots for file, _ in _files.walk(root, _raise)]
    options: dict[str, Any] = {
        "field": None if field is None else encode_each(field),
        "match": match,
        "text": text,
        "encoding": encoding,
        "skip_unsupported": skip_unsupported,
    }
    (empty,) = matcher.scan_files([], **options)
    schema = from_arrow_schema(pa.record_batch(empty).schema)

    def run(batches: Iterable[Any]) -> Iterator[Any]:
        mine = [files[index] for batch in batches for index in batch.column(0).to_pylist()]
        arrow_schema = pa.schema((each.name, to_arrow_type(each.dataType)) for each in schema)
        for found in shipped.open().for_this_task().scan_files(mine, **options):
            yield pa.record_batch(found).cast(arrow_schema)

    return session.range(len(files), numPartitions=max(len(files), 1)).mapInArrow(run, schema)
