"""Reads the kinds of replacement that Matcher.replace takes."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from gillnet import _inputs
from gillnet._types import Replacement, Table

if TYPE_CHECKING:
    from gillnet._matcher import Matcher

# The metadata of a dictionary whose ids follow a set's order, which differs from run to run.
FROM_A_SET = b"patterns from a set"


def _look_up(mapping: Any, pattern: str | bytes) -> Any:
    """Matcher.patterns can give as bytes a key that is a str, and the other way round."""
    if pattern in mapping:
        return mapping[pattern]
    other: str | bytes
    if isinstance(pattern, str):
        other = pattern.encode(errors="surrogatepass")
    else:
        other = pattern.decode(errors="surrogateescape")
    return mapping[other if other in mapping else pattern]


class InOrder(tuple[Any, ...]):
    """Replacements that are known to be in the order of the ids."""


def on_bytes(function: Callable[[Any], object], errors: str) -> Callable[[bytes, int], bytes]:
    """A user's replacing function, as the extension calls it."""

    def call(run: bytes, is_text: int) -> bytes:
        new = function(run.decode(errors="surrogatepass") if is_text else run)
        if isinstance(new, str):
            return new.encode(errors=errors)
        if is_text or not isinstance(new, bytes | bytearray):
            wanted = "str" if is_text else "bytes or str"
            raise TypeError(f"the function must return {wanted}, not {type(new).__name__}")
        return bytes(new)

    return call


def read(replacement: Replacement, matcher: Matcher) -> tuple[Table, bool]:
    """The strings by id, and whether it is one string for all the patterns."""
    is_by_pattern = _inputs.is_mapping(replacement)
    if is_by_pattern:
        replacement = [_look_up(replacement, pattern) for pattern in matcher.patterns]
    table, is_one = _inputs.read_replacements(replacement)
    if not is_one and len(table[2]) != len(matcher):
        raise ValueError(f"{len(table[2])} replacements were given for {len(matcher)} patterns")
    is_ordered = is_by_pattern or isinstance(replacement, InOrder)
    if len(table[2]) > 1 and not is_ordered and matcher._metadata == FROM_A_SET:
        raise TypeError(
            "the patterns came from a set, which has no order: "
            "pass a dict from each pattern to its replacement"
        )
    return table, is_one
