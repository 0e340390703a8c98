"""Brings each kind of data into one of the forms that the extension reads."""

from collections.abc import Iterable
from enum import Enum, auto
from typing import Any, NamedTuple

from gillnet import _arrays, _frames


class Form(Enum):
    SINGLE = auto()  # one str, or one run of bytes
    LIST = auto()
    ARROW = auto()


class Input(NamedTuple):
    native: object
    form: Form
    record_size: int | None = None


def _from_array(memory: object, shape: tuple[int, ...], item_size: int) -> Input:
    if len(shape) > 2:
        raise ValueError(f"an array must have one or two dimensions, not {len(shape)}")
    if len(shape) < 2:
        return Input(memory, Form.SINGLE)
    if shape[1] == 0:
        return Input([b""] * shape[0], Form.LIST)
    return Input(memory, Form.SINGLE, shape[1] * item_size)


def _classify(data: Any) -> Input:
    if isinstance(data, str | bytes):
        return Input(data, Form.SINGLE)
    if isinstance(data, list):
        return Input(data, Form.LIST)
    if _frames.is_instance(data, "pandas", "Series", "Index") or _frames.is_instance(
        data, "pandas.api.extensions", "ExtensionArray"
    ):
        return _classify(_frames.pandas_rows(data))
    if hasattr(data, "__arrow_c_stream__"):
        return Input(data.__arrow_c_stream__(), Form.ARROW)
    if hasattr(data, "__arrow_c_array__"):
        return Input(tuple(data.__arrow_c_array__()), Form.ARROW)
    if _frames.is_instance(data, "numpy", "ndarray") and data.dtype.kind in "OSTU":
        return _classify(data.tolist())

    try:
        view = memoryview(data)
    except TypeError:
        pass
    else:
        contiguous = view if view.c_contiguous else view.tobytes()
        return _from_array(contiguous, view.shape or (), view.itemsize)

    if hasattr(data, "__dlpack__"):
        return _from_array(*_arrays.from_dlpack(data), 1)
    if hasattr(data, "__cuda_array_interface__"):
        return _from_array(*_arrays.from_cuda_array_interface(data), 1)
    if isinstance(data, Iterable):
        return Input(list(data), Form.LIST)
    raise TypeError(f"expected str, bytes, or a list or column of them, not {type(data).__name__}")


def prepare(data: object, record_size: int | None = None) -> Input:
    found = _classify(data)
    if record_size is None:
        return found
    if found.record_size is not None:
        raise ValueError("record_size cannot be given for a two-dimensional array")
    return found._replace(record_size=record_size)
