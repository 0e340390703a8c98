"""Byte arrays that come through DLPack or the CUDA array interface."""

import ctypes
from functools import cache
from math import prod
from typing import Any, NamedTuple

from gillnet import _native

HOST = -1
LEGACY_DEFAULT_STREAM = 1  # in both protocols, and as a CUstream
DLPACK_HOST_DEVICES = (1, 3)  # CPU, pinned
DLPACK_CUDA_DEVICES = (2, 13)  # CUDA, managed
CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9


class Memory(NamedTuple):
    """native/rows.c reads these fields by position."""

    address: int
    size: int
    device: int
    stream: int
    owner: object


def _size(shape: tuple[int, ...], strides: tuple[int, ...] | None, holds_bytes: bool) -> int:
    if not holds_bytes:
        raise TypeError("the array must hold bytes (uint8 or int8)")
    size = prod(shape)
    for axis, stride in enumerate(strides or ()):
        if size and shape[axis] > 1 and stride != prod(shape[axis + 1 :]):
            raise ValueError("the array must be contiguous, in row-major order")
    return size


def from_dlpack(array: Any) -> tuple[Memory, tuple[int, ...]]:
    kind, device = array.__dlpack_device__()
    if kind not in DLPACK_HOST_DEVICES + DLPACK_CUDA_DEVICES:
        raise TypeError(f"the array is on DLPack device type {int(kind)}, not the CPU or CUDA")
    on_host = kind in DLPACK_HOST_DEVICES
    # The producer makes the stream that it is given wait for its own pending work.
    stream = None if on_host else LEGACY_DEFAULT_STREAM
    try:
        capsule = array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # how a producer from before DLPack 1 answers max_version
        capsule = array.__dlpack__(stream=stream)
    address, shape, strides, holds_bytes = _native.describe_dlpack(capsule)
    size = _size(shape, strides, holds_bytes)
    return Memory(address, size, HOST if on_host else device, stream or 0, capsule), shape


@cache
def _get_pointer_attributes() -> Any:
    entry = ctypes.c_void_p()
    ctypes.CDLL("libcuda.so.1").cuGetProcAddress_v2(
        b"cuPointerGetAttributes", ctypes.byref(entry), 7000, ctypes.c_uint64(0), None
    )
    if not entry.value:
        raise RuntimeError("the NVIDIA driver has no cuPointerGetAttributes")
    arguments = (ctypes.c_uint, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_uint64)
    return ctypes.CFUNCTYPE(ctypes.c_int, *arguments)(entry.value)


def _device_of(address: int) -> int:
    attribute = ctypes.c_int(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
    device = ctypes.c_int(HOST)
    outputs = ctypes.pointer(ctypes.pointer(device))
    result = _get_pointer_attributes()(1, ctypes.byref(attribute), outputs, address)
    if result:
        raise RuntimeError(f"finding the array's GPU failed with CUDA error {result}")
    if device.value < 0:
        raise ValueError("the array's address is not in any GPU's memory")
    return device.value


def from_cuda_array_interface(array: Any) -> tuple[Memory, tuple[int, ...]]:
    interface = array.__cuda_array_interface__
    if interface.get("mask") is not None:
        raise TypeError("a masked array cannot be searched")
    # Work queued on the producer's own stream runs after whatever fills the array.
    stream = interface.get("stream")
    if stream == 0:
        raise ValueError("the CUDA array interface does not allow stream 0")
    shape = tuple(interface["shape"])
    size = _size(shape, interface.get("strides"), interface["typestr"][1:] in ("u1", "i1"))
    address = interface["data"][0]
    device = _device_of(address) if size else HOST
    return Memory(address, size, device, stream or LEGACY_DEFAULT_STREAM, array), shape
