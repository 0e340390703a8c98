"""The four searches of a data frame, from a PyArrow array to another, with null for null.

For a column of lists, `contains` and `count` answer for the whole row, the others for each item.
"""

from collections.abc import Callable
from typing import Any

import pyarrow as pa  # type: ignore[import-untyped, unused-ignore]
import pyarrow.compute as pc  # type: ignore[import-untyped, unused-ignore]

from gillnet._matcher import Matcher
from gillnet._results import MatchesByRow
from gillnet._types import Selection


def whole(rows: Any) -> Any:
    if not isinstance(rows, pa.ChunkedArray):
        return rows
    return rows.chunk(0) if rows.num_chunks == 1 else rows.combine_chunks()


def is_list(kind: Any) -> bool:
    return hasattr(kind, "value_field")  # large, of a fixed size, or a view


def _running_sums(counts: Any) -> Any:
    """From 0, and so one longer."""
    zero = pa.array([0], pa.int64())
    return pc.cumulative_sum(pa.concat_arrays([zero, counts.cast(pa.int64()).fill_null(0)]))


def item_offsets(lists: Any) -> Any:
    """Where each list starts in lists.flatten(), and where the last ends."""
    return _running_sums(pc.list_value_length(lists))


def _keep_nulls(rows: Any, answers: Any) -> Any:
    return pc.if_else(rows.is_valid(), answers, None) if rows.null_count else answers


def _sum_items(lists: Any, counts: Any) -> Any:
    sums = _running_sums(counts).take(item_offsets(lists))
    return pc.subtract(sums[1:], sums[:-1])


def map_strings(rows: Any, search: Callable[[Any], Any]) -> Any:
    """Puts the answer for each string in its place."""
    rows = whole(rows)
    if not is_list(rows.type):
        return _keep_nulls(rows, pa.array(search(rows)))
    answers = map_strings(rows.flatten(), search)
    return pa.LargeListArray.from_arrays(item_offsets(rows), answers, mask=rows.is_null())


def contains(rows: Any, matcher: Matcher) -> Any:
    rows = whole(rows)
    if is_list(rows.type):
        return _keep_nulls(rows, pc.greater(_sum_items(rows, contains(rows.flatten(), matcher)), 0))
    return _keep_nulls(rows, pa.array(matcher.contains(rows)))


def count(rows: Any, matcher: Matcher, match: Selection) -> Any:
    rows = whole(rows)
    if is_list(rows.type):
        return _keep_nulls(rows, _sum_items(rows, count(rows.flatten(), matcher, match)))
    return _keep_nulls(rows, pa.array(matcher.count_by_row(rows, match)))


def find(rows: Any, matcher: Matcher, match: Selection) -> Any:
    return map_strings(rows, lambda texts: MatchesByRow(matcher.find(texts, match), len(texts)))
