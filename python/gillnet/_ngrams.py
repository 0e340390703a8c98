"""Cuts passages into their runs of words."""

import operator
import re
import unicodedata
import warnings
from functools import cache

from gillnet import _inputs, _native
from gillnet._types import Texts

_WORD = re.compile(r"\S+")
_INVISIBLE_LETTERS = "\u115f\u1160\u3164\uffa0"  # Hangul's fillers


@cache
def _simplified(character: str, at_punctuation: bool) -> str:
    """A space between words, "-" for what is no word by itself, and otherwise "a"."""
    category = unicodedata.category(character)
    if character.isspace() or (at_punctuation and category[0] == "P"):
        return " "
    return "-" if category == "Cf" or category[0] == "M" or character in _INVISIBLE_LETTERS else "a"


def _runs_of_words(passage: str, n: int, at_punctuation: bool) -> list[str]:
    """Each once, as the passage spells it, so that only the library decides what is equal."""
    outline = passage.translate({ord(c): _simplified(c, at_punctuation) for c in set(passage)})
    words = [word.span() for word in _WORD.finditer(outline) if "a" in word[0]]
    spans = zip(words, words[n - 1 :], strict=False)
    return list(dict.fromkeys(passage[start:end] for (start, _), (_, end) in spans))


def cut_passages(passages: Texts, n: int, at_punctuation: bool) -> tuple[list[str], list[str]]:
    """The runs, and for each its passage's number."""
    if operator.index(n) < 1:
        raise ValueError(f"n must be at least 1, not {n}")
    if isinstance(passages, str):
        raise TypeError("passages must be a list or a column: write [passage] for just one")
    if _inputs.is_mapping(passages):  # its keys would be taken for the passages
        raise TypeError("this is a mapping: pass its values(), or the one that has the passages")
    table = _inputs.read_patterns(passages, "passages")
    if table[3]:
        raise TypeError("passages must be str, not bytes")
    if isinstance(passages, set | frozenset):
        raise TypeError("a set has no order, so its passages have no numbers: pass a list")
    patterns: list[str] = []
    labels: list[str] = []
    short = []
    for number, passage in enumerate(_native.to_list(table)):
        runs = _runs_of_words(passage, n, at_punctuation)
        patterns += runs
        labels += [str(number)] * len(runs)
        if not runs:
            short.append(number)
    if short:
        warnings.warn(
            f"{len(short)} of the passages have fewer than {n} words, and will not be found; "
            f"the first is number {short[0]}",
            stacklevel=3,
        )
    return patterns, labels
