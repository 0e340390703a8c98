"""A Matcher as SQL functions of DuckDB. They need PyArrow and NumPy."""

from __future__ import annotations

import re
import uuid
from collections.abc import Callable
from functools import lru_cache
from threading import get_ident
from typing import Any

import duckdb
import pyarrow as pa  # type: ignore[import-untyped, unused-ignore]
import pyarrow.compute as pc  # type: ignore[import-untyped, unused-ignore]

from gillnet import _arrow
from gillnet._matcher import Matcher, check_request
from gillnet._types import Replacing, Selection

__all__ = ["register"]

_MATCHES = 'STRUCT("start" BIGINT, "end" BIGINT, pattern_id BIGINT)[]'


@lru_cache(maxsize=1024)
def _reusable_answers(thread: int, count: int) -> tuple[memoryview[bool], Any]:
    """Flags, and a table that shows them. DuckDB casts it to booleans before its thread goes on."""
    flags = bytearray(count)
    column = pa.Array.from_buffers(pa.uint8(), count, [None, pa.py_buffer(flags)])
    return memoryview(flags).cast("?"), pa.table([column], ["contains"])


def _contains_for_strings(matcher: Matcher) -> Callable[[Any], Any]:
    """DuckDB calls for only 2,048 rows at a time, so the common case makes no Arrow object."""
    search = matcher._searcher.contains

    def contains(rows: Any) -> Any:
        if rows.null_count:
            return _arrow.contains(rows, matcher)
        hits = search(rows.__arrow_c_stream__(), "all", None)
        flags, table = _reusable_answers(get_ident(), len(hits))
        flags[:] = hits
        return table

    return contains


def _replace(rows: Any, replacements: Any, matcher: Matcher, match: Replacing) -> Any:
    """Each row has its own replacement: the rows that share one are searched together."""
    rows, replacements = _arrow.whole(rows), _arrow.whole(replacements)
    parts, places = [], []
    for new in replacements.unique():
        if new.is_valid:
            places.append(pc.indices_nonzero(pc.equal(replacements, new)))
            some = rows if len(places[-1]) == len(rows) else rows.take(places[-1])
            text = new.as_py()
            parts.append(
                _arrow.map_strings(some, lambda texts: matcher.replace(texts, text, match))  # noqa: B023
            )
    if not parts:
        return pa.nulls(len(rows), rows.type)
    if len(parts[0]) == len(rows):
        return parts[0]
    every_row = pa.array(range(len(rows)), pa.uint64())
    return pa.concat_arrays(parts).take(pc.index_in(every_row, pa.concat_arrays(places)))


def register(
    connection: duckdb.DuckDBPyConnection, matcher: Matcher, name: str, *, match: Selection = "all"
) -> None:
    """Gives the connection NAME_contains(s), NAME_count(s), NAME_find(s) and NAME_replace(s, t).

    `s` is a VARCHAR, a BLOB or a list of either, and NULL gives NULL. For a list, the first two
    answer for the whole row, and the others for each item. With match="all", NAME_replace covers
    every match. Registering a name again replaces its functions.
    """
    check_request(matcher, match)
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise ValueError(f"name must be of ASCII letters, digits and _, not {name!r}")
    replacing: Replacing = "cover" if match == "all" else match
    # By name: the function, its parameters, and the type that it gives for one of `s`.
    functions: dict[str, tuple[Callable[..., Any], str, str]] = {
        "contains": (lambda s: _arrow.contains(s, matcher), "s", "BOOLEAN"),
        "count": (lambda s: _arrow.count(s, matcher, match), "s", "BIGINT"),
        "find": (lambda s: _arrow.find(s, matcher, match), "s", _MATCHES + "{list}"),
        "replace": (lambda s, t: _replace(s, t, matcher, replacing), "st", "{item}{list}"),
    }
    # A Python function has a single signature, so a macro chooses among several by type.
    kinds = [(item, brackets) for item in ("VARCHAR", "BLOB") for brackets in ("", "[]")]
    options: dict[str, Any] = {"type": "arrow", "null_handling": "special"}
    for job, (function, parameters, result) in functions.items():
        overloads = []
        for item, brackets in kinds:
            hidden = f"gillnet_{uuid.uuid4().hex}"
            types = [item + brackets, item][: len(parameters)]
            connection.create_function(
                hidden,
                _contains_for_strings(matcher) if job == "contains" and not brackets else function,
                list(map(connection.sqltype, types)),
                connection.sqltype(result.format(item=item, list=brackets)),
                **options,
            )
            declared = ", ".join(map(" ".join, zip(parameters, types, strict=True)))
            overloads.append(f"({declared}) AS {hidden}({', '.join(parameters)})")
        connection.execute(f"CREATE OR REPLACE TEMP MACRO {name}_{job}{', '.join(overloads)}")
