"""Compiles the lists and feeds of Matcher.from_file."""

import os
import warnings
from typing import get_args

from gillnet import _native
from gillnet._types import Boundary, Encoded, ListFormat, Options, Syntax

LIST_FORMATS = get_args(ListFormat)  # in the order of list_format

# The library's messages about a list name the options of the command line.
LIST_ARGUMENTS = {
    "--comment '#'": "comment='#'",
    "--raw-patterns": "escapes=True",
    "--skip-unsupported": "skip_unsupported=True",
    **{f"--list-format {name}": f"list_format={name!r}" for name in LIST_FORMATS},
    "--list-format": "list_format",
    "--column": "column",
    "--label-column": "label_column",
    "--boundary indicator": "boundary='indicator'",
    "--index": "Matcher.load",
}


def _name_arguments(message: str) -> str:
    for option, argument in LIST_ARGUMENTS.items():
        message = message.replace(f" {option}", f" {argument}")
    return message


def compile_files(
    paths: Encoded,
    options: Options,
    *,
    syntax: Syntax,
    boundary: Boundary,
    comment: str | None,
    escapes: bool,
    refang: bool,
    columns: Encoded,
    label_columns: Encoded,
    list_format: ListFormat,
    allowlists: Encoded,
    skip_unsupported: bool,
) -> _native.Dictionary:
    if not paths:
        raise ValueError("no list was named")
    if list_format not in LIST_FORMATS:
        known = ", ".join(LIST_FORMATS)
        raise ValueError(f"list_format must be one of {known}, not {list_format!r}")
    if syntax != "fixed" and (escapes or refang or list_format not in ("auto", "list", "csv")):
        raise ValueError("escapes, refang and the formats of feeds need syntax='fixed'")
    if label_columns and not columns and boundary != "indicator" and list_format != "zeek":
        raise ValueError("label_column needs column")
    names = paths, allowlists, columns, label_columns
    lists = *names, comment, LIST_FORMATS.index(list_format), escapes, refang, skip_unsupported
    try:
        dictionary, messages = _native.Dictionary.compile_files(lists, options)
    except ValueError as error:
        raise ValueError(_name_arguments(str(error))) from None
    for message in (messages or b"").split(b"\0")[:-1]:
        warnings.warn(_name_arguments(os.fsdecode(message)), stacklevel=3)
    return dictionary
