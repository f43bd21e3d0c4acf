"""Moving NumPy arrays into and out of message fields without a Python loop."""

import array
from collections.abc import Mapping
from typing import Any

import numpy as np

from selective_replay.errors import InputError

# NumPy calls a 64-bit integer a long, and rclpy a long long.
_CODES = {"l": "q", "L": "Q"}


def to_field(values: np.ndarray) -> Any:
    if values.dtype.kind == "b":  # rclpy has no array type for these.
        return values.tolist()
    code = _CODES.get(values.dtype.char, values.dtype.char)
    return array.array(code, values.tobytes())


def build(kind: Any, fields: Mapping[str, Any]) -> Any:
    return kind(
        **{name: to_field(v) if isinstance(v, np.ndarray) else v for name, v in fields.items()}
    )


def stacked_fields(message: Any, names: list[str], length: int) -> np.ndarray:
    """Return parallel float64 fields as the rows of one array."""
    fields = [getattr(message, name) for name in names]
    for name, field in zip(names, fields, strict=True):
        if len(field) != length:
            raise InputError(f"{name} has {len(field)} values, but should have {length}")
    return np.frombuffer(b"".join(fields)).reshape(len(names), length)
