"""Searches the values of a Parquet file, through PyArrow."""

from __future__ import annotations

import heapq
from bisect import bisect_right
from collections.abc import Callable, Iterator
from operator import itemgetter
from typing import Any

import pyarrow as pa  # type: ignore[import-untyped, unused-ignore]
import pyarrow.parquet as pq  # type: ignore[import-untyped, unused-ignore]

from gillnet import _arrow
from gillnet._matcher import Matcher
from gillnet._types import Selection

ERRORS = OSError, pa.ArrowException
BATCH_ROWS = 8192  # a guess: whole documents are common as rows
LONGEST_EXCERPT = 4096  # as for a line

# Where a value is: its row, and its path with indexes.
Place = Callable[[int], tuple[int, str]]
# line, offset, length, pattern_id, field, match and text.
Found = tuple[int, int, int, int, bytes, bytes, bytes]


def _is_within(path: str, field: str) -> bool:
    return field in (".", path) or path.startswith(field + ".")


def _leaves(values: Any, path: str, place: Place) -> Iterator[tuple[Any, str, Place]]:
    if isinstance(values, pa.ExtensionArray):
        yield from _leaves(values.storage, path, place)
    elif isinstance(values, pa.MapArray):
        entry = pa.struct([values.type.key_field, values.type.item_field])
        yield from _leaves(values.cast(pa.list_(entry)), path, place)
    elif isinstance(values, pa.StructArray):
        for field, child in zip(values.type, values.flatten(), strict=True):

            def in_struct(index: int, name: str = field.name) -> tuple[int, str]:
                row, outer = place(index)
                return row, f"{outer}.{name}"

            yield from _leaves(child, f"{path}.{field.name}", in_struct)
    elif _arrow.is_list(values.type):
        starts = _arrow.item_offsets(values).to_pylist()

        def in_list(index: int) -> tuple[int, str]:
            parent = bisect_right(starts, index) - 1
            row, outer = place(parent)
            return row, f"{outer}[{index - starts[parent]}]"

        yield from _leaves(values.flatten(), path, in_list)
    elif not pa.types.is_boolean(values.type):
        yield values, path, place


def _excerpt(value: memoryview, start: int, end: int) -> bytes:
    """The value, or the whole characters of a long one that are round the match."""
    before = max(0, LONGEST_EXCERPT - (end - start)) // 2
    first = max(0, min(start - before, len(value) - LONGEST_EXCERPT))
    last = first + LONGEST_EXCERPT
    for _ in range(3):
        first += first > 0 and value[first] & 0xC0 == 0x80
        last -= last < len(value) and value[last] & 0xC0 == 0x80
    return bytes(value[first:last])


def _find(
    matcher: Matcher, values: Any, match: Selection, place: Place, wants_text: bool
) -> Iterator[Found]:
    if isinstance(values, pa.DictionaryArray):
        values = values.dictionary_decode()
    if pa.types.is_primitive(values.type) or pa.types.is_decimal(values.type):
        values = values.cast(pa.large_string())
    values = values.cast(pa.large_binary())  # for offsets in bytes
    for start, end, pattern_id, index in matcher.find(values, match):
        row, name = place(index)
        texts = b"", b""
        if wants_text:
            value = memoryview(values[index].as_buffer())
            texts = bytes(value[start:end]), _excerpt(value, start, end)
        yield row + 1, start, end - start, pattern_id, name.encode(), *texts


def scan(
    matcher: Matcher, path: bytes, match: Selection, fields: list[str], wants_text: bool
) -> Iterator[tuple[int, int, Iterator[Found]]]:
    """For each batch of rows: its size, a bit for each field that it has, and its matches."""
    fields = fields or ["."]
    with pa.OSFile(path) as source, pq.ParquetFile(source, pre_buffer=False) as file:
        names = file.schema_arrow.names
        wanted = [n for n in names if any(_is_within(n, f) or _is_within(f, n) for f in fields)]
        first_row = 0
        for batch in file.iter_batches(BATCH_ROWS, columns=None if wanted == names else wanted):
            seen, found = 0, []
            for name, column in zip(batch.schema.names, batch.columns, strict=True):

                def at_top(index: int, first: int = first_row, name: str = name) -> tuple[int, str]:
                    return first + index, name

                for values, leaf, place in _leaves(column, name, at_top):
                    bits = sum(1 << i for i, field in enumerate(fields) if _is_within(leaf, field))
                    if bits:
                        seen |= bits
                        found.append(_find(matcher, values, match, place, wants_text))
            yield batch.nbytes, seen, heapq.merge(*found, key=itemgetter(0))
            first_row += batch.num_rows
