"""Matcher.scan_files: a thread searches the files, while the caller takes the batches."""

from __future__ import annotations

import os
import queue
import stat
import threading
import warnings
import weakref
from array import array
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from importlib import import_module
from itertools import islice
from typing import TYPE_CHECKING, Any

from gillnet import _native
from gillnet._progress import ProgressBar
from gillnet._results import Column, FileMatches, Strings
from gillnet._types import FileRequest, Selection

if TYPE_CHECKING:
    from gillnet._matcher import Matcher

MOST_NAMED = 5  # of what could not be searched
PATIENCE = 0.1  # seconds between looks at the progress bar, or at whether to stop
PARQUET_MATCHES = 1 << 13  # in a batch; each may bring 4 KiB of text


class _Stopped(Exception):
    """The caller wants no more."""


def readable(name: bytes) -> str:
    return name.decode(errors="backslashreplace")


def walk(path: bytes, on_error: Callable[[OSError], None]) -> Iterator[tuple[bytes, int]]:
    """Each file and its size, in the order of `scan -r`, which passes over links and devices."""
    info = os.stat(path)
    if not stat.S_ISDIR(info.st_mode):
        yield path, info.st_size
        return
    waiting = [path]  # the next is last
    while waiting:
        found = waiting.pop()
        try:
            info = os.stat(found, follow_symlinks=found == path)
            names = os.listdir(found) if stat.S_ISDIR(info.st_mode) else []
        except OSError as error:
            on_error(error)
            continue
        waiting += (os.path.join(found, name) for name in sorted(names, reverse=True))
        if stat.S_ISREG(info.st_mode):
            yield found, info.st_size


def _text_column(values: list[bytes], errors: str) -> Strings:
    return Strings(_native.collect([value.decode(errors=errors) for value in values]))


def _repeated(name: bytes | None, count: int) -> Strings:
    if name is not None:
        return Strings(_native.collect([readable(name)] * count))
    offsets, kinds = _native.Vector(bytes(8 * count + 8), "q"), _native.Vector(bytes(count), "B")
    return Strings((_native.Vector(b"", "B"), offsets, kinds, False))


class FileScan:
    """One call of scan_files. The extension calls take, refuse and note_parquet."""

    def __init__(
        self,
        matcher: Matcher,
        paths: tuple[bytes, ...],
        match: Selection,
        request: FileRequest,
        skip_unsupported: bool,
    ) -> None:
        self._matcher, self._match, self._request = matcher, match, request
        self._fields, *_, self._wants_text = request
        self._skip_unsupported = skip_unsupported
        self._problems: list[str] = []
        self._problem_count = 0
        self._fields_seen = 0  # a bit for each
        self._has_records = False
        self._path = b""
        self._is_parquet = False
        self._files = [file for path in paths for file in walk(path, self._refuse_unreadable)]
        self._bar = ProgressBar([size for _, size in self._files])
        # None ends it. Its bound keeps memory small when the caller is the slower.
        self._batches: queue.Queue[FileMatches | BaseException | None] = queue.Queue(2)
        self._stopping = threading.Event()

    # On the searching thread.

    def _put(self, item: FileMatches | BaseException | None) -> None:
        while not self._stopping.is_set():
            with suppress(queue.Full):
                return self._batches.put(item, timeout=PATIENCE)
        raise _Stopped

    def _batch(
        self, member: bytes | None, numbers: list[_native.Vector], strings: list[list[bytes]]
    ) -> FileMatches:
        names, matched, lines = strings
        count = len(numbers[0])
        columns: dict[str, Column[int] | Strings]
        columns = {"path": _repeated(self._path, count), "member": _repeated(member, count)}
        for name, vector in zip(("line", "offset", "length", "pattern_id"), numbers, strict=True):
            columns[name] = Column(vector, "q")
        if self._fields:
            columns["field"] = _text_column(names, "backslashreplace")
        if self._wants_text:
            columns["match"] = _text_column(matched, "replace")
            columns["text"] = _text_column(lines, "replace")
        return FileMatches(columns)

    def take(self, member: bytes | None, bytes_searched: int, found: tuple[Any, ...]) -> None:
        self._bar.advance(bytes_searched)
        if len(found[0]):
            self._put(self._batch(member, [*found[:4]], [*map(_native.to_list, found[4:])]))
        elif self._stopping.is_set():
            raise _Stopped

    def refuse(self, member: bytes | None, line: int, why: bytes) -> None:
        place = self._path + (b"" if member is None else b"{%s}" % member)
        reason = readable(why).replace("--encoding", "encoding=")
        self._note(f"{readable(place)}{f':{line}' if line else ''}: {reason}")

    def note_parquet(self) -> None:
        self._is_parquet = True

    def _refuse_unreadable(self, error: OSError) -> None:
        self._note(f"{readable(error.filename)}: {error.strerror}")

    def _note(self, problem: str) -> None:
        self._problem_count += 1
        if len(self._problems) < MOST_NAMED:
            self._problems.append(problem)

    def _search_parquet(self) -> None:
        try:
            parquet = import_module("gillnet._parquet")
        except ImportError:
            return self.refuse(None, 0, b"a Parquet file needs PyArrow: pip install pyarrow")
        fields = [readable(field) for field in self._fields]
        try:
            request = self._match, fields, self._wants_text
            for size, seen, matches in parquet.scan(self._matcher, self._path, *request):
                self._bar.advance(size)
                self._fields_seen |= seen
                self._has_records = True
                while some := list(islice(matches, PARQUET_MATCHES)):
                    columns = [*map(list, zip(*some, strict=True))]
                    vectors = [_native.Vector(array("q", n).tobytes(), "q") for n in columns[:4]]
                    self._put(self._batch(None, vectors, columns[4:]))
                if self._stopping.is_set():
                    raise _Stopped
        except parquet.ERRORS as error:
            self.refuse(None, 0, str(error).strip().encode(errors="backslashreplace"))

    def _search_all(self) -> None:
        with suppress(_Stopped):
            try:
                for path, _ in self._files:
                    if self._stopping.is_set():
                        return
                    self._path, self._is_parquet = path, False
                    seen, has_records = self._matcher._searcher.scan_file(
                        self._path, self._match, None, self._request, self
                    )
                    self._fields_seen |= seen
                    self._has_records |= bool(has_records)
                    if self._is_parquet:
                        self._search_parquet()
                    self._bar.finish_file()
            except BaseException as error:
                self._put(error)
            self._put(None)

    # On the caller's thread, which waits where Ctrl-C reaches it.

    def _report(self) -> None:
        for bit, field in enumerate(self._fields if self._has_records else ()):
            if not self._fields_seen >> bit & 1:
                message = f"no record has the field {readable(field)}"
                if self._fields_seen:
                    warnings.warn(message, stacklevel=3)
                else:
                    self._note(message)
        if self._problems:
            more = self._problem_count - len(self._problems)
            lines = ["not all could be searched:", *self._problems, *[f"and {more} more"][:more]]
            if not self._skip_unsupported:
                raise OSError("\n  ".join(lines) + "\nskip_unsupported=True makes this a warning")
            warnings.warn("\n  ".join(lines), stacklevel=3)

    def _stop(self, thread: threading.Thread) -> None:
        self._stopping.set()
        if thread is not threading.current_thread():  # the collector may run on any
            thread.join(10 * PATIENCE)  # a pipe with nothing to read can hold it for ever

    def batches(self) -> Generator[FileMatches, None, None]:
        thread = threading.Thread(target=self._search_all, name="gillnet", daemon=True)
        thread.start()
        stop = weakref.finalize(self, self._stop, thread)  # also called at exit
        has_given = False
        try:
            while True:
                self._bar.draw()
                try:
                    item = self._batches.get(timeout=PATIENCE)
                except queue.Empty:
                    continue
                if item is None:
                    break
                if isinstance(item, BaseException):
                    raise item
                self._bar.clear()
                has_given = True
                yield item
        finally:
            self._bar.clear()
            stop()
        if not has_given:  # so that the columns are known
            yield self._batch(None, [_native.Vector(b"", "q")] * 4, [[]] * 3)
        self._report()
