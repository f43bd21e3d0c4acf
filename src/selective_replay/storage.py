"""Writing state so that a kill at any moment leaves a copy that opens."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from selective_replay.errors import InputError

State = dict[str, Any]
"""JSON values and NumPy arrays, nested freely."""


def write_atomically(path: Path, data: bytes) -> None:
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def pack(state: State) -> bytes:
    """Return a safetensors file of the arrays, with the rest as JSON in the tensor `json`."""
    import safetensors.numpy  # Here, since the driver stores nothing.

    arrays: dict[str, np.ndarray] = {}

    def set_aside(array: np.ndarray) -> dict[str, str]:
        name = str(len(arrays))
        arrays[name] = np.asarray(array, order="C")
        return {"$array": name}

    text = json.dumps(state, default=set_aside)
    return safetensors.numpy.save({**arrays, "json": np.frombuffer(text.encode(), np.uint8)})


def unpack(data: bytes, origin: Path) -> State:
    import safetensors.numpy

    try:
        arrays = safetensors.numpy.load(data)
        return json.loads(
            arrays["json"].tobytes(),
            object_hook=lambda value: arrays[value["$array"]] if "$array" in value else value,
        )
    except (safetensors.SafetensorError, KeyError, ValueError) as error:
        raise damaged(origin, error) from None


def damaged(path: Path, cause: object) -> InputError:
    return InputError(f"{path} is damaged ({cause}): restore it, or use another folder")


def check_format(found: object, known: int, origin: Path | str) -> None:
    if str(found) != str(known):
        raise InputError(
            f"{origin} has format {found}, and this release reads format {known}: "
            "upgrade selective_replay"
        )
