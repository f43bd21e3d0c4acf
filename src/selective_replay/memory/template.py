"""The fields of a memory that is made `like` an example: any nesting, shapes and dtypes."""

import hashlib
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from selective_replay.errors import InputError
from selective_replay.memory.fields import FLOAT, Batch, Columns, Layout, column_like, numbers

STANDARD = "observation", "action", "reward", "discount", "next_observation"
REAL_VALUED = {"reward", "discount", "td_error", "returns"}
"""These are floats, even where the example happens to have a whole number."""
SEPARATOR = "/"
SKETCH, KIND = "/sketch", "/kind"
"""Columns of the memory's own, by which a strategy compares transitions."""
SKETCH_VALUES = 32
MAX_DEPTH = 8


class Template:
    """A dictionary's arrays are columns of their own, with names such as `observation/image`."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        roots = {name: name.partition(SEPARATOR)[0] for name in layout}
        if missing := [each for each in STANDARD if each not in roots.values()]:
            raise InputError(f"the example lacks {', '.join(missing)}")
        for name in ("reward", "discount"):
            if name not in layout or layout[name].shape:
                raise InputError(f"{name} should be one number for each transition")
        self.standard = {name for name, root in roots.items() if root in STANDARD}
        action = layout.get("action")
        self.is_discrete = bool(action and not action.shape and action.dtype.kind in "iu")
        compared = ("observation",) if self.is_discrete else ("observation", "action")
        self._sizes = {n: math.prod(layout[n].shape) for n in layout if roots[n] in compared}
        self.sketch_size = sum(min(size, SKETCH_VALUES) for size in self._sizes.values())
        if not self.sketch_size:
            raise InputError("the example's observation holds no values")
        # From a hash, since saved sketches depend on them.
        noise = hashlib.shake_256(b"signs").digest(max(self._sizes.values()))
        self.signs = np.frombuffer(noise, np.int8) | 1
        np.sign(self.signs, out=self.signs)

    @classmethod
    def of(cls, example: Mapping[str, Any]) -> "Template":
        """If its reward is a lone number, the example is one transition and not a batch."""
        if not isinstance(example, Mapping):
            raise InputError("the example should be a dictionary of the arguments of `add`")
        arrays = {name: numbers(name, values) for name, values in flattened(example).items()}
        reward = arrays.get("reward", np.empty(0))
        for name, array in arrays.items():
            if reward.ndim and reward.size and array.shape[:1] != reward.shape[:1]:
                raise InputError(f"{name} should have a row for each of the example's rewards")
        rows = {name: array if reward.ndim else array[None] for name, array in arrays.items()}
        layout = {name: column_like(name, array) for name, array in rows.items()}
        for name in REAL_VALUED & layout.keys():
            if layout[name].dtype.kind != "f":
                layout[name] = layout[name]._replace(dtype=FLOAT)
        return cls(layout)

    def summaries(self, rows: Columns) -> Columns:
        """Return a short vector for each transition, and its action where that is discrete.

        A large array becomes a count sketch, which keeps distances. Each array weighs the same,
        and bytes, as of an image, run from -1 to 1.
        """
        count, parts = len(rows["reward"]), []
        for name, size in self._sizes.items():
            values = rows[name].reshape(count, size).astype(np.float32)
            if rows[name].dtype == np.uint8:
                values = values / 127.5 - 1
            if size > SKETCH_VALUES:
                padded = np.pad(values * self.signs[:size], ((0, 0), (0, -size % SKETCH_VALUES)))
                values = padded.reshape(count, -1, SKETCH_VALUES).sum(axis=1)
            parts.append(values / math.sqrt(size or 1))
        kinds = rows["action"] if self.is_discrete else np.zeros(count)
        return {SKETCH: np.hstack(parts).clip(-1e15, 1e15), KIND: kinds.astype(np.int64)}

    def batch_of(self, rows: Columns) -> Batch:
        nested: dict[str, Any] = {}
        for name, column in rows.items():
            if name not in (SKETCH, KIND):
                *parents, leaf = name.split(SEPARATOR)
                level = nested
                for parent in parents:
                    level = level.setdefault(parent, {})
                level[leaf] = column
        return Batch(nested)


def flattened(given: Mapping[str, Any]) -> dict[str, Any]:
    return dict(_leaves(given, ""))


def _leaves(given: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    if prefix.count(SEPARATOR) > MAX_DEPTH:
        raise InputError(f"{prefix} is nested deeper than the limit of {MAX_DEPTH}")
    for key, value in given.items():
        if not isinstance(key, str) or not key or SEPARATOR in key:
            raise InputError(f"the key {key!r} should be text, with no {SEPARATOR}")
        if isinstance(value, Mapping):
            yield from _leaves(value, f"{prefix}{key}{SEPARATOR}")
        else:
            yield prefix + key, value
