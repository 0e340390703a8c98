"""The types that annotations name. They exist at run time too, for typing.get_type_hints."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, Protocol, TypeAlias

from gillnet._native import Vector

Syntax: TypeAlias = Literal["fixed", "regex", "glob"]
Boundary: TypeAlias = Literal["none", "word", "text", "line", "indicator"]
Selection: TypeAlias = Literal["all", "longest", "first", "cover"]
Replacing: TypeAlias = Literal["cover", "longest", "first"]
ListFormat: TypeAlias = Literal["auto", "list", "hosts", "adblock", "csv", "zeek", "misp", "stix"]


class Buffer(Protocol):
    """collections.abc.Buffer, which Python 3.11 lacks."""

    def __buffer__(self, flags: int, /) -> memoryview: ...


class ArrowArray(Protocol):
    def __arrow_c_array__(self) -> object: ...


class ArrowStream(Protocol):
    def __arrow_c_stream__(self) -> object: ...


class DLPackArray(Protocol):
    def __dlpack_device__(self) -> object: ...


class CudaArray(Protocol):
    @property
    def __cuda_array_interface__(self) -> object: ...


Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Paths: TypeAlias = Path | Iterable[Path]
Names: TypeAlias = str | Iterable[str]
Text: TypeAlias = str | bytes | Buffer
Texts: TypeAlias = Iterable[Text] | ArrowArray | ArrowStream
Data: TypeAlias = Text | Texts | Iterable[Text | None] | DLPackArray | CudaArray
Replacement: TypeAlias = Text | Texts | Mapping[Any, Text] | Callable[[Any], str | bytes]

# What the extension takes and gives.

# Bytes, offsets, each row's kind (0 is null), and whether any row is bytes.
Table: TypeAlias = tuple[Vector, Vector, Vector, bool]
# Name, format, length, buffers and children.
Field: TypeAlias = tuple[str, str, int, tuple[Vector | None, ...], tuple[Any, ...]]
# ignore_case, boundary, forms, normalization, threads, and the kind of expressions.
Options: TypeAlias = tuple[bool, int, int, int, int, int]
# Lists to find and to allow, columns, label columns, comment, format, escapes, refang and skipping.
Encoded: TypeAlias = tuple[bytes, ...]
Lists: TypeAlias = tuple[Encoded, Encoded, Encoded, Encoded, str | None, int, bool, bool, bool]
# Fields, encoding, whether to obey a BOM, to check for UTF-16 and for UTF-8, and to give the text.
FileRequest: TypeAlias = tuple[Encoded, str | None, bool, bool, bool, bool]
# start, end, pattern_id and row; then the forms, if the matcher has any.
Columns: TypeAlias = tuple[Vector, ...]
