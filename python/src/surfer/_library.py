"""Calls libsurfer through the C interface of cmd/libsurfer/surfer.h. ctypes releases the GIL."""

import ctypes
import functools
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray


class ConvergenceError(ArithmeticError):
    """The tolerance was not reached."""


class _Array(ctypes.Structure):
    _fields_ = [("data", ctypes.c_void_p), ("length", ctypes.c_int64), ("kind", ctypes.c_char), ("element_size", ctypes.c_uint8)]


class _Message(ctypes.Structure):
    _fields_ = [
        ("handle", ctypes.c_size_t),
        ("json", ctypes.c_void_p),
        ("json_length", ctypes.c_int64),
        ("array_count", ctypes.c_int32),
        ("arrays", _Array * 6),
    ]


_OK, _PENDING = 0, 1
_EXCEPTIONS: dict[int, type[Exception]] = {2: ValueError, 3: ConvergenceError, 4: FileNotFoundError, 5: OSError, 6: MemoryError}
_POLL_INTERVAL_MS = 50
_is_forked = False


def _mark_forked() -> None:
    global _is_forked
    _is_forked = True


@functools.cache
def _load_library() -> ctypes.CDLL:
    """Starts the Go runtime. That is deferred to the first call, so that a process may import surfer and then fork."""
    library = ctypes.CDLL(str(Path(__file__).with_name("libsurfer.so")))
    library.surfer_call.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_char_p, ctypes.c_int32, ctypes.POINTER(_Message)]
    library.surfer_wait.argtypes = [ctypes.POINTER(_Message), ctypes.c_int32]
    library.surfer_release.argtypes = [ctypes.c_size_t]
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_mark_forked)
    return library


class Handle:
    """Owns an object of the library, and releases it when the last reference goes."""

    __slots__ = ("value", "_release")

    def __init__(self, value: int) -> None:
        self.value, self._release = value, _load_library().surfer_release

    def release(self) -> None:
        value, self.value = self.value, 0
        if value and not _is_forked:
            self._release(value)

    __del__ = release

    def __reduce__(self) -> NoReturn:
        raise TypeError("a surfer graph cannot be pickled or copied: build it in the process that uses it")


class _ResultBuffer:
    """Exposes an array of the library to NumPy without a copy, and keeps its owner alive."""

    __slots__ = ("__array_interface__", "owner")

    def __init__(self, array: _Array, owner: Handle) -> None:
        self.owner = owner
        self.__array_interface__ = {
            "version": 3,
            "shape": (array.length,),
            "typestr": f"={array.kind.decode()}{array.element_size}",
            "data": (array.data or 1, False),
        }


def _convert_to_json(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise TypeError(f"an argument of type {type(value).__name__} is not supported")


_encode_json = json.JSONEncoder(allow_nan=False, default=_convert_to_json).encode


def call(
    method: str, target: Handle | None, arguments: object, arrays: Sequence[NDArray[Any] | None] = (), *, quick: bool = False
) -> tuple[Any, list[NDArray[Any]]]:
    """Returns the JSON result and the arrays of a method. The input arrays must be contiguous.

    A quick call runs on this thread. Any other runs in the background while this
    thread polls, so that Ctrl-C cancels it and raises KeyboardInterrupt.
    """
    if _is_forked:
        raise RuntimeError(
            "surfer cannot be used after fork, because the parent process has already used it: "
            'use the "spawn" or "forkserver" start method of multiprocessing, or threads'
        )
    if target is not None and not target.value:
        raise ValueError("the graph is closed")
    try:
        arguments_json = _encode_json(arguments).encode()
    except ValueError:
        raise ValueError(f"expected finite numbers, got {arguments}") from None
    library, message, owner = _load_library(), _Message(array_count=len(arrays)), Handle(0)
    for i, array in enumerate(arrays):
        if array is not None:
            message.arrays[i] = (array.__array_interface__["data"][0], array.size, array.dtype.kind.encode(), array.itemsize)
    try:
        status = library.surfer_call(method.encode(), target.value if target else 0, arguments_json, not quick, message)
        while status == _PENDING:
            status = library.surfer_wait(message, _POLL_INTERVAL_MS)
    except BaseException:
        Handle(message.handle).release()  # waits until the call no longer reads the input arrays
        raise
    owner.value = message.handle
    text = ctypes.string_at(message.json, message.json_length).decode(errors="replace")
    if status != _OK:
        raise _EXCEPTIONS.get(status, RuntimeError)(text)
    return json.loads(text), [np.asarray(_ResultBuffer(message.arrays[i], owner)) for i in range(message.array_count)]
