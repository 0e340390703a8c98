"""Cuts a passage into its runs of words."""

import re
import unicodedata
from functools import cache

_WORD = re.compile(r"\S+")
_INVISIBLE_LETTERS = "\u115f\u1160\u3164\uffa0"  # Hangul's fillers


@cache
def _simplified(character: str, at_punctuation: bool) -> str:
    """A space between words, "-" for what is no word by itself, and otherwise "a"."""
    category = unicodedata.category(character)
    if character.isspace() or (at_punctuation and category[0] == "P"):
        return " "
    return "-" if category == "Cf" or category[0] == "M" or character in _INVISIBLE_LETTERS else "a"


def runs_of_words(passage: str, n: int, at_punctuation: bool) -> list[str]:
    """Each once, as the passage spells it, so that only the library decides what is equal."""
    outline = passage.translate({ord(c): _simplified(c, at_punctuation) for c in set(passage)})
    words = [word.span() for word in _WORD.finditer(outline) if "a" in word[0]]
    spans = zip(words, words[n - 1 :], strict=False)
    return list(dict.fromkeys(passage[start:end] for (start, _), (_, end) in spans))
