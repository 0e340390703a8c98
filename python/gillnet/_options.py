"""Checks a Matcher's arguments, and puts them as the extension takes them."""

import operator
import os
import re
from collections.abc import Iterable
from typing import get_args

from gillnet._results import FORM_NAMES
from gillnet._types import Boundary, Names, Options, Paths, Syntax

# By gillnet_boundary. The first "word", "text" and "line" are grep's, which a saved index may have.
BOUNDARY_NAMES: tuple[Boundary, ...] = (
    "none",
    "word",
    "text",
    "line",
    "indicator",
    "word",
    "text",
    "line",
)
BOUNDARIES = {name: value for value, name in enumerate(BOUNDARY_NAMES)}
ENGINES = ("auto", "cpu", "gpu")  # in the order of gillnet_engine
NORMALIZATIONS = {"space": 1, "punctuation": 2, "accents": 4, "compatibility": 8}
# By gillnet_pattern_kind. Only a C program's index has the last two.
EXPRESSION_KINDS = {4: "regex", 5: "glob", 6: "posix-extended", 7: "posix-basic"}
SYNTAXES = {"fixed": 0, "regex": 4, "glob": 5}


def thread_count(threads: int | None) -> int:
    if threads is not None and operator.index(threads) < 1:
        raise ValueError(f"threads must be at least 1, or None for every core, not {threads}")
    return threads or 0


def _parse_forms(also: Names) -> int:
    names = set(also.split(",") if isinstance(also, str) else also)
    if not names <= {"utf16", "base64"}:
        raise ValueError(f"also must be 'utf16', 'base64' or both, not {also!r}")
    return sum(map(FORM_NAMES.index, names))


def parse_normalization(normalize: Names | None) -> int:
    names = set(normalize.split(",") if isinstance(normalize, str) else normalize or ())
    if not names <= NORMALIZATIONS.keys():
        raise ValueError(f"normalize takes any of {', '.join(NORMALIZATIONS)}, not {normalize!r}")
    return sum(NORMALIZATIONS[name] for name in names)


def encode_each(names: Paths | None) -> tuple[bytes, ...]:
    if isinstance(names, str | bytes | os.PathLike):
        return (os.fsencode(names),)
    return () if names is None else tuple(map(os.fsencode, names))


def compile_options(
    ignore_case: bool,
    boundary: str,
    also: Names,
    normalize: Names | None,
    threads: int | None,
    syntax: str,
) -> Options:
    if isinstance(ignore_case, Iterable):  # such as a boundary or a list in the wrong place
        raise TypeError(f"ignore_case must be True or False, not {ignore_case!r}")
    if boundary not in BOUNDARY_NAMES:
        raise ValueError(f"boundary must be one of {', '.join(BOUNDARIES)}, not {boundary!r}")
    if syntax not in get_args(Syntax):
        raise ValueError(f"syntax must be one of {', '.join(SYNTAXES)}, not {syntax!r}")
    forms, changes = _parse_forms(also), parse_normalization(normalize)
    if syntax != "fixed" and (forms or changes or boundary == "indicator"):
        raise ValueError("also, normalize and boundary='indicator' need syntax='fixed'")
    kind = SYNTAXES[syntax]
    return ignore_case, BOUNDARIES[boundary], forms, changes, thread_count(threads), kind


def parse_engine(engine: str) -> tuple[int, int]:
    if not isinstance(engine, str) or not re.fullmatch("auto|cpu|gpu(:[0-9]{1,9})?", engine):
        raise ValueError(f"engine must be 'auto', 'cpu', 'gpu' or 'gpu:N', not {engine!r}")
    name, _, device = engine.partition(":")
    return ENGINES.index(name), int(device or 0)
