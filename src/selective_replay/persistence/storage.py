"""Stored state: its bytes, its checksum and its format's version."""

import json
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from enum import Enum, auto
from pathlib import Path
from typing import Any

import numpy as np

from selective_replay.errors import InputError

State = dict[str, Any]
"""JSON values and NumPy arrays, nested freely."""


class Damaged(InputError):
    def __init__(self, path: Path, cause: object) -> None:
        super().__init__(f"{path} is damaged ({str(cause)[:120]})")


class Unavailable(InputError):
    """A file or a folder cannot be used now, but may be later."""


class Copy(Enum):
    """What a write leaves in `copy_before`, for when the file itself is damaged."""

    NONE = auto()
    PREVIOUS = auto()
    SAME = auto()
    """Where an older version would undo a person's order."""


def copy_before(path: Path) -> Path:
    return path.with_stem(f"{path.stem}.previous")


def write_file(path: Path, data: bytes, copy: Copy = Copy.NONE) -> None:
    """The one way in which a whole file is written."""
    with replacing(path, copy_before(path) if copy is Copy.PREVIOUS else None) as partial:
        partial.write_bytes(data)
    if copy is Copy.SAME:
        write_file(copy_before(path), data)


@contextmanager
def replacing(path: Path, keep_as: Path | None = None) -> Iterator[Path]:
    """Yield a file to write. Whenever the power fails, the old one or the new one is left whole."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        yield partial
        _flush(partial)
        if keep_as and path.exists():
            path.replace(keep_as)
        partial.replace(path)
        _flush(path.parent)
    finally:
        if partial.exists():
            partial.unlink()


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def pack(state: State) -> bytes:
    """Return a safetensors file of the arrays, with the rest as JSON in the tensor `json`."""
    import safetensors.numpy  # Here, since the driver stores nothing.

    arrays: dict[str, np.ndarray] = {}

    def refer_to(array: np.ndarray) -> dict[str, str]:
        name = str(len(arrays))
        arrays[name] = np.asarray(array, order="C")
        return {"$array": name}

    text = json.dumps(state, default=refer_to)
    arrays["json"] = np.frombuffer(text.encode(), np.uint8)
    return safetensors.numpy.save({**arrays, "crc32": np.array([_checksum(arrays)], np.uint32)})


def unpack(data: bytes, origin: Path) -> State:
    import safetensors.numpy

    try:
        arrays = safetensors.numpy.load(data)
        if arrays.pop("crc32").tolist() != [_checksum(arrays)]:
            raise ValueError("its checksum is wrong")
        return json.loads(
            arrays["json"].tobytes(),
            object_hook=lambda value: arrays[value["$array"]] if "$array" in value else value,
        )
    except (safetensors.SafetensorError, KeyError, ValueError) as error:
        raise Damaged(origin, error) from None


def _checksum(arrays: Mapping[str, np.ndarray]) -> int:
    total = 0
    for name, array in sorted(arrays.items()):
        total = zlib.crc32(f"{name}{array.dtype.str}{array.shape}".encode(), total)
        total = zlib.crc32(array.data, total)
    return total


def write_state(path: Path, state: State, version: int, copy: Copy = Copy.NONE) -> None:
    write_file(path, pack({"format": version, **state}), copy)


def read_state(path: Path, newest: int, oldest: int | None = None) -> State:
    state = unpack(path.read_bytes(), path)
    check_format(state.get("format"), newest, path, oldest)
    return state


def check_format(found: object, newest: int, origin: Path | str, oldest: int | None = None) -> None:
    """Formats from `oldest` up are those that the caller migrates."""
    if str(found) not in map(str, range(newest if oldest is None else oldest, newest + 1)):
        raise InputError(
            f"{origin} has format {found}, and this release reads format {newest}: "
            "upgrade selective_replay"
        )
