from __future__ import annotations

import os
import re
import warnings
from collections.abc import Callable, Generator
from functools import cache, cached_property
from typing import Any, Self, overload

from gillnet import _frames, _inputs, _lists, _native, _ngrams, _replacements
from gillnet._inputs import Form, Input
from gillnet._options import (
    BOUNDARY_NAMES,
    EXPRESSION_KINDS,
    NORMALIZATIONS,
    compile_options,
    encode_each,
    parse_engine,
    parse_normalization,
    thread_count,
)
from gillnet._results import (
    NO_MATCHES,
    PICKLE_VERSION,
    Column,
    FileMatches,
    Matches,
    Strings,
    check_pickle_version,
)
from gillnet._types import (
    Boundary,
    Data,
    ListFormat,
    Names,
    Path,
    Paths,
    Replacement,
    Replacing,
    Selection,
    Syntax,
    Table,
    Texts,
)

TYPE_NAMES = (None, "string", "domain", "ip", "network", "endpoint", "url", "hash", "email")


def _decode(text: bytes) -> str:
    return text.decode(errors="surrogateescape")


def _describe_refusals(refusals: bytes, table: Table, allowed: Table, syntax: str) -> list[str]:
    entries, count = _native.to_list(table) + _native.to_list(allowed), len(table[2])
    messages = []
    for line in refusals.splitlines():
        number, byte, reason = line.decode(errors="replace").split(" ", 2)
        index, column = int(number), int(byte)
        entry = entries[index]
        if isinstance(entry, str):
            before = entry.encode(errors="surrogatepass")[: column - 1]
            column = len(before.decode(errors="ignore")) + 1
        name = f"pattern {index}" if index < count else f"allow entry {index - count}"
        place = "" if syntax == "fixed" else f", column {column}"
        messages.append(f"{name}, {entry[:200]!r}{place}: {reason}")
    return messages


class Matcher:
    """Compiled patterns. A Matcher never changes, so threads may share one; it also pickles.

    patterns: non-empty str or bytes, in any iterable or column. A pattern's id is its position.
        A str also matches its composed and its decomposed spelling; bytes are exact.
    ignore_case: by Unicode's simple case folding.
    boundary: what must lie beside a match: "none", "word", "text", "line" or "indicator".
        With the last, each pattern is read for its meaning: a domain, a network, a URL and so on.
    engine: "auto", "cpu", "gpu" or "gpu:N". Without a usable GPU the last two are an error.
    threads: for one call; None means every core.
    syntax: "fixed", "regex" or "glob". A str, a row or a record is one unit for an expression, so
        ^ and $ are its edges. In expressions given as bytes, each byte is a character.
    skip_unsupported: an expression that is refused, or an entry that `normalize` leaves nothing
        of, gives a warning and never matches.
    labels: a string for each pattern, which is kept with it.
    allow: entries that are never reported, and drop the matches that they cover.
    also: "utf16", "base64" or both; each pattern is found in those forms too.
    normalize: any of "space", "punctuation", "accents" and "compatibility": differences between
        a pattern and the text that do not count. Offsets still refer to the text as given.

    The methods take as `data` a str (offsets in characters), a bytes-like object (offsets in
    bytes), a list or an Arrow, pandas or Polars column of them, or a byte array on a GPU.
    `match` is "all" (overlaps included), or without overlaps, leftmost and then "longest" or
    "first" in the list; "cover" is those that `replace` uses. `record_size` cuts one run of
    bytes into rows of that size.
    """

    def __init__(
        self,
        patterns: Texts,
        ignore_case: bool = False,
        boundary: Boundary = "none",
        engine: str = "auto",
        threads: int | None = None,
        *,
        labels: Texts | None = None,
        syntax: Syntax = "fixed",
        allow: Texts | None = None,
        also: Names = (),
        normalize: Names | None = None,
        skip_unsupported: bool = False,
    ) -> None:
        options = compile_options(ignore_case, boundary, also, normalize, threads, syntax)
        table = _inputs.read_patterns(patterns)
        labelled = _inputs.read_labels(labels, patterns, len(table[2]))
        allowed = _inputs.read_patterns([] if allow is None else allow, "allow")
        metadata = _replacements.FROM_A_SET if isinstance(patterns, set | frozenset) else b""
        if syntax != "fixed" and table[3] and str in map(type, _native.to_list(table)):
            raise TypeError("expressions must be all str or all bytes")
        dictionary, refusals = _native.Dictionary.compile(
            table, labelled, allowed, options, metadata
        )
        for message in _describe_refusals(refusals, table, allowed, syntax) if refusals else ():
            if not skip_unsupported:
                raise ValueError(f"{message} (skip_unsupported=True leaves it out)")
            warnings.warn(message, stacklevel=2)
        self._open(dictionary, table[3], engine, threads)
        self._searcher.count("", "all", None)  # so that an unusable engine shows now

    def _open(
        self, dictionary: _native.Dictionary, is_binary: bool, engine: str, threads: int | None
    ) -> None:
        self._dictionary = dictionary
        self._count, self._ignore_case, self._boundary, self._normalization, self._metadata = (
            dictionary.describe()
        )
        self._is_binary = is_binary
        self._engine = engine
        self._threads = threads
        self._searcher = _native.Searcher(dictionary, *parse_engine(engine), thread_count(threads))
        self._last_replacement: tuple[object, tuple[Table, bool]] | None = None

    @classmethod
    def _of(
        cls, dictionary: _native.Dictionary, is_binary: bool, engine: str, threads: int | None
    ) -> Self:
        matcher = cls.__new__(cls)
        matcher._open(dictionary, is_binary, engine, threads)
        matcher._searcher.count("", "all", None)  # so that an unusable engine shows now
        return matcher

    @classmethod
    def from_file(
        cls,
        path: Paths,
        ignore_case: bool = False,
        boundary: Boundary = "none",
        engine: str = "auto",
        threads: int | None = None,
        *,
        syntax: Syntax = "fixed",
        comment: str | None = None,
        escapes: bool = False,
        refang: bool = False,
        column: Names | None = None,
        label_column: Names | None = None,
        list_format: ListFormat = "auto",
        allow: Paths | None = None,
        also: Names = (),
        normalize: Names | None = None,
        skip_unsupported: bool = False,
    ) -> Self:
        r"""Compiles one or more lists, feeds or folders, read as `gillnet scan -f` reads them.

        Repeats count once, and spaces round a fixed string are dropped, as are lines that start
        with `comment`.
        `escapes` takes entries as exact bytes, and reads \xNN, \n, \t and \\;
        `refang` turns evil[.]com and hxxp:// back. The other keywords are the command's options,
        so `allow` names lists too.
        """
        options = compile_options(ignore_case, boundary, also, normalize, threads, syntax)
        paths = encode_each(path)
        dictionary = _lists.compile_files(
            paths,
            options,
            syntax=syntax,
            boundary=boundary,
            comment=comment,
            escapes=escapes,
            refang=refang,
            columns=encode_each(column),
            label_columns=encode_each(label_column),
            list_format=list_format,
            allowlists=encode_each(allow),
            skip_unsupported=skip_unsupported,
        )
        matcher = cls._of(dictionary, False, engine, threads)
        if len(matcher) == 0:
            others = ", and neither have the others" if len(paths) > 1 else ""
            raise ValueError(f"{os.fsdecode(paths[0])}: the list has no entries{others}")
        return matcher

    @classmethod
    def from_ngrams(
        cls,
        passages: Texts,
        n: int = 13,
        *,
        ignore_case: bool = True,
        boundary: Boundary = "word",
        normalize: Names | None = ("space", "punctuation"),
        engine: str = "auto",
        threads: int | None = None,
    ) -> Self:
        """Compiles every run of `n` words. Its label is its passage's number, from "0".

        A passage with fewer words has no such run, and there is a warning.
        """
        names = normalize if normalize is None or isinstance(normalize, str) else list(normalize)
        at_punctuation = bool(parse_normalization(names) & NORMALIZATIONS["punctuation"])
        patterns, labels = _ngrams.cut_passages(passages, n, at_punctuation)
        return cls(patterns, ignore_case, boundary, engine, threads, labels=labels, normalize=names)

    @classmethod
    def load(cls, path: Path, engine: str = "auto", threads: int | None = None) -> Self:
        """Opens an index that `save` or `gillnet compile` wrote, in this or an earlier release."""
        return cls._of(_native.Dictionary.load(os.fsencode(path)), False, engine, threads)

    def save(self, path: Path) -> None:
        """Writes an index, which appears whole or not at all."""
        self._dictionary.save(os.fsencode(path))

    def with_engine(self, engine: str = "auto", threads: int | None = None) -> Self:
        """A Matcher that shares these compiled patterns and runs elsewhere."""
        return self._of(self._dictionary, self._is_binary, engine, threads)

    def __getstate__(self) -> tuple[Any, ...]:
        index = self._dictionary.serialize()
        return PICKLE_VERSION, index, self._is_binary, self._engine, self._threads

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        # The engine starts at the first search, so a pickle opens on a machine without its GPU.
        check_pickle_version(state[0])
        _, index, is_binary, engine, threads = state
        self._open(_native.Dictionary.deserialize(index), is_binary, engine, threads)

    def __len__(self) -> int:
        return self._count

    def __repr__(self) -> str:
        options = f"ignore_case={self.ignore_case}, boundary={self.boundary!r}"
        return f"<gillnet.Matcher of {len(self)} patterns, {options}, engine={self._engine!r}>"

    @property
    def ignore_case(self) -> bool:
        return self._ignore_case

    @property
    def boundary(self) -> Boundary:
        return BOUNDARY_NAMES[self._boundary]

    @cached_property
    def syntax(self) -> str:
        """As it was given. An index that a C program made may also be "mixed"."""
        names = {EXPRESSION_KINDS.get(kind, "fixed") for kind in self._dictionary.kinds() or b"\0"}
        return names.pop() if len(names) == 1 else "mixed"

    @property
    def normalize(self) -> tuple[str, ...]:
        return tuple(name for name, bit in NORMALIZATIONS.items() if self._normalization & bit)

    @cached_property
    def patterns(self) -> tuple[Any, ...]:
        """By id: all str, or all bytes if any was given as bytes or is not UTF-8."""
        try:
            return tuple(_native.to_list(self._dictionary.patterns(self._is_binary)))
        except UnicodeDecodeError:
            return tuple(_native.to_list(self._dictionary.patterns(True)))

    @cached_property
    def labels(self) -> tuple[str, ...] | None:
        """By id, or None if no pattern has one."""
        table = self._dictionary.labels(True)
        if table is None:
            return None
        return tuple(map(_decode, _native.to_list(table)))

    @cached_property
    def types(self) -> tuple[str | None, ...] | None:
        """By id, for indicators: "domain", "ip", "network", "endpoint", "url" and so on."""
        types = self._dictionary.types()
        return None if types is None else tuple(TYPE_NAMES[each] for each in types)

    @cached_property
    def feeds(self) -> tuple[tuple[tuple[str, str], ...], ...]:
        """By id: a (name, label) for each feed that has the pattern."""

        @cache  # most of a feed's entries can share one tuple
        def decoded(*pairs: tuple[bytes, bytes]) -> tuple[tuple[str, str], ...]:
            return tuple((_decode(name), _decode(label)) for name, label in pairs)

        return tuple(decoded(*self._dictionary.listings(each)) for each in range(len(self)))

    @cached_property
    def _can_span_lines(self) -> bool:
        if {"space", "punctuation"} & set(self.normalize):
            return self.boundary != "line"
        return self.syntax == "fixed" and bool(re.search(b"\n", self._dictionary.patterns(True)[0]))

    def _prepare(self, data: object, record_size: int | None = None) -> Input:
        found = _inputs.prepare(data, record_size)
        if found.form is Form.LINES and self._can_span_lines:
            raise TypeError(
                "a match may hold a line end, which cuts a file into rows: pass file.read(), "
                "or list(file) to keep its lines apart"
            )
        return found

    # A str or bytes skips _prepare(), which takes longer than the search of a short one.

    def count(self, data: Data, match: Selection = "all", *, record_size: int | None = None) -> int:
        """The number of matches, in all the rows together."""
        if type(data) is str or type(data) is bytes:
            return self._searcher.count(data, match, record_size)
        rows, _, record_size = self._prepare(data, record_size)
        return self._searcher.count(rows, match, record_size)

    def find(
        self, data: Data, match: Selection = "all", *, record_size: int | None = None
    ) -> Matches:
        """Each match's start, end, pattern_id and row. Offsets count from the row's start."""
        rows: object = data
        if type(data) is not str and type(data) is not bytes:
            rows, _, record_size = self._prepare(data, record_size)
        columns = self._searcher.find(rows, match, record_size)
        return Matches(columns) if columns else NO_MATCHES

    def count_by_pattern(
        self, data: Data, match: Selection = "all", *, record_size: int | None = None
    ) -> Column[int]:
        """The number of matches of each pattern, by id."""
        rows, _, record_size = self._prepare(data, record_size)
        return Column(self._searcher.count_by_pattern(rows, match, record_size), "q")

    def count_by_row(
        self, rows: Data, match: Selection = "all", *, record_size: int | None = None
    ) -> Any:
        """The number of matches in each row: a Series for a Series, and otherwise a Column."""
        native, _, record_size = self._prepare(rows, record_size)
        counts: Column[int] = Column(self._searcher.count_by_row(native, match, record_size), "q")
        return _frames.series_like(rows, counts) if _frames.is_series(rows) else counts

    @overload
    def contains(self, rows: str | bytes | bytearray) -> bool: ...
    @overload
    def contains(self, rows: list[Any] | tuple[Any, ...]) -> Column[bool]: ...
    @overload
    def contains(self, rows: Data, *, record_size: int) -> Column[bool]: ...
    @overload
    def contains(self, rows: Data, *, record_size: int | None = None) -> Any: ...
    def contains(self, rows: Data, *, record_size: int | None = None) -> Any:
        """Whether each row holds a match; a null row does not.

        One str or run of bytes gives a bool, a pandas or Polars Series gives a Series, and
        other rows give a Column.
        """
        if record_size is None and (type(rows) is str or type(rows) is bytes):
            return self._searcher.contains_any(rows, "all", None)
        native, form, record_size = self._prepare(rows, record_size)
        if form is Form.SINGLE and record_size is None:
            return self._searcher.contains_any(native, "all", None)
        hits: Column[bool] = Column(self._searcher.contains(native, "all", record_size), "?")
        return _frames.series_like(rows, hits) if _frames.is_series(rows) else hits

    @overload
    def replace(
        self,
        data: str,
        replacement: Replacement | None = None,
        match: Replacing = ...,
        *,
        mask: str | bytes | None = None,
    ) -> str: ...
    @overload
    def replace(
        self,
        data: bytes | bytearray,
        replacement: Replacement | None = None,
        match: Replacing = ...,
        *,
        mask: str | bytes | None = None,
    ) -> bytes: ...
    @overload
    def replace(
        self,
        data: Data,
        replacement: Replacement | None = None,
        match: Replacing = ...,
        *,
        mask: str | bytes | None = None,
    ) -> Any: ...
    def replace(
        self,
        data: Data,
        replacement: Replacement | None = None,
        match: Replacing = "cover",
        *,
        mask: str | bytes | None = None,
    ) -> Any:
        """A copy of `data` with its matches replaced; null rows stay null.

        `replacement` is one for all the patterns, a sequence with one for each, a mapping from
        each pattern, or a function from the text that matched to the new text. In its place,
        `mask` is a character to put for each that matched.

        A str, bytes, list or Series gives the same; an Arrow column, Strings.

        With "cover", no byte of any match is left: overlapping matches form a run, which gets
        the one replacement once, or else that of each match that lengthens it.
        """
        rows: object = data
        form = Form.SINGLE
        if type(data) is not str and type(data) is not bytes:
            rows, form, record_size = self._prepare(data)
            if record_size is not None:
                raise ValueError("replace cannot change the rows of a two-dimensional array")
        if (replacement is None) == (mask is None):
            raise TypeError("replace takes either a replacement or a mask")
        how: bool | Callable[[bytes, int], bytes] | None = None
        if callable(replacement):
            how = _replacements.on_bytes(
                replacement, "strict" if form is Form.ARROW else "surrogatepass"
            )
            replacement = ""
        elif replacement is None:
            if not isinstance(mask, str | bytes) or len(mask) != 1:
                raise ValueError(f"mask must be a single character, not {mask!r}")
            how, replacement = True, mask
        replacements, is_one = self._read_replacements(replacement)
        table = self._searcher.replace(rows, match, None, replacements, is_one, how)
        if form is Form.SINGLE:
            return _native.to_list(table)[0]
        if form is Form.ARROW and not table[3] and re.search(rb"\xed[\xa0-\xbf]", replacements[0]):
            raise ValueError("a replacement holds a surrogate, which an Arrow column cannot")
        if _frames.is_series(data):
            return _frames.series_like(data, Strings(table))
        return Strings(table) if form is Form.ARROW else _native.to_list(table)

    def scan_files(
        self,
        paths: Paths,
        field: Names | None = None,
        *,
        match: Selection = "all",
        text: bool = False,
        encoding: str | None = None,
        skip_unsupported: bool = False,
    ) -> Generator[FileMatches, None, None]:
        """Searches files and folders as `gillnet scan -r` does, and Parquet files too.

        It yields batches of path, member, line, offset, length and pattern_id; also `field` if
        any is named. With `text`, the column `match` has what was hit, and `text` has its line.
        What cannot be searched is named in an OSError after the last batch, or with
        `skip_unsupported` in a warning.
        """
        # Its imports would be most of the time that importing gillnet takes.
        from gillnet._files import FileScan

        check_request(self, match)
        fields = encode_each(field)
        if field is not None and not (fields and all(fields)):
            raise ValueError("field is empty")
        checks = self._text_checks if encoding is None else (False, False)
        named = None if encoding == "bytes" else encoding
        request = fields, named, encoding != "bytes", *checks, text
        return FileScan(self, encode_each(paths), match, request, skip_unsupported).batches()

    @cached_property
    def _text_checks(self) -> tuple[bool, bool]:
        """Whether a file in UTF-16, and one in any other encoding but UTF-8, could hide a match."""
        is_text = self._dictionary.has_text()
        is_ascii = bytes(self._dictionary.patterns(True)[0]).isascii()
        return is_text, is_text and (not is_ascii or bool(self._normalization))

    def _settle(
        self, replacement: Replacement | None, match: Replacing, mask: str | bytes | None
    ) -> Replacement | None:
        """Checks the arguments of replace, and gives a replacement that can serve many calls."""
        if replacement is not None and not callable(replacement):
            table, is_one = self._read_replacements(replacement)
            parts = _native.to_list(table)
            replacement = parts[0] if is_one else _replacements.InOrder(parts)
        self.with_engine("cpu").replace("", replacement, match, mask=mask)
        return replacement

    def _read_replacements(self, replacement: Replacement) -> tuple[Table, bool]:
        last = self._last_replacement
        if last and last[0] is replacement:
            return last[1]
        table, is_one = _replacements.read(replacement, self)
        # What cannot change is read once, however many calls it serves.
        parts = replacement if isinstance(replacement, tuple) else (replacement,)
        if set(map(type, parts)) <= {str, bytes}:
            self._last_replacement = replacement, (table, is_one)
        return table, is_one


def check_request(matcher: object, match: Selection = "all") -> None:
    """For a lazy search: fails where it is written, and not later in every batch."""
    if not isinstance(matcher, Matcher):
        raise TypeError(f"expected a gillnet.Matcher, not {type(matcher).__name__}")
    Matcher([], engine="cpu").count("", match)
