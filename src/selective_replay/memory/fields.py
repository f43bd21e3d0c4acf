"""The columns of a memory, and the checks that transitions pass before they are stored."""

import math
from collections.abc import Container, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from selective_replay.errors import InputError

Columns = dict[str, np.ndarray]


class Batch:
    """Experiences as arrays with one row each.

    It has `observation`, `action`, `reward`, `discount`, `next_observation`, any further columns
    given to `add`, and `id`: the transition's number among all that were ever offered, from 0.
    A sample of a `stratified` memory also has `weight`: see `ReplayMemory.sample`.
    """

    def __init__(self, columns: Mapping[str, Any]) -> None:
        self.__dict__.update(columns)

    def __getattr__(self, name: str) -> np.ndarray:
        raise AttributeError(f"the batch has no column '{name}', only {', '.join(vars(self))}")

    def __len__(self) -> int:
        return len(self.reward)

    def __repr__(self) -> str:
        return f"Batch({_shapes(vars(self))})"


def _shapes(columns: Any) -> Any:
    return (
        {k: _shapes(v) for k, v in columns.items()} if isinstance(columns, dict) else columns.shape
    )


class Column(NamedTuple):
    dtype: np.dtype
    shape: tuple[int, ...] = ()

    @property
    def nbytes(self) -> int:
        return self.dtype.itemsize * math.prod(self.shape)


Layout = dict[str, Column]

FLOAT = np.dtype(np.float32)
INTEGER = np.dtype(np.int64)
OBSERVATIONS = ("observation", "next_observation")


def standard_layout(observation_shape: tuple[int, ...], next_observations: bool = True) -> Layout:
    """Without next observations, their column is still there, but holds no values."""
    return {
        "observation": Column(FLOAT, observation_shape),
        "action": Column(INTEGER),
        "reward": Column(FLOAT),
        "discount": Column(FLOAT),
        "next_observation": Column(FLOAT, observation_shape if next_observations else (0,)),
    }


def layout_from(saved: Mapping[str, Any]) -> Layout:
    return {name: Column(np.dtype(kind), tuple(shape)) for name, (kind, shape) in saved.items()}


def column_like(name: str, values: ArrayLike) -> Column:
    """Return the column that stores further values of this kind."""
    if name == "id":
        raise InputError("'id' is given by the memory: use another name for the column")
    array = numbers(name, values)
    return Column(array.dtype, array.shape[1:])


def checked_columns(
    layout: Layout,
    given: Mapping[str, ArrayLike],
    num_actions: float | None,
    rounded: Container[str],
) -> Columns:
    """Return `given` as arrays of the layout's types, or refuse all of it.

    Only the columns in `rounded` may lose precision. With no `num_actions`, an action is any value.
    """
    if given.keys() != layout.keys():
        raise InputError(
            f"give the first transitions' columns ({', '.join(layout)}), not {', '.join(given)}"
        )
    rows: Columns = {}
    count = -1
    for name, (dtype, shape) in layout.items():
        array = given[name]
        if type(array) is not np.ndarray or array.dtype is not dtype:
            array = _converted(name, numbers(name, array), dtype, name in rounded)
        if count < 0 and array.ndim == len(shape) + 1:
            count = len(array)
        if array.shape != (count, *shape):
            expected = ", ".join(map(str, ("n" if count < 0 else count, *shape)))
            raise InputError(f"{name} has shape {array.shape}, but should have ({expected})")
        if dtype.kind == "f" and not all_finite(array):
            raise InputError(f"{name} holds NaN, an infinity or a value beyond {dtype}")
        rows[name] = array
    if count and num_actions is not None:
        check_range("action", rows["action"], num_actions - 1)
    if count:
        check_range("discount", rows["discount"], 1)
    return rows


def all_finite(values: np.ndarray) -> bool:
    # A sum of squares is one quick call. It misleads only when it overflows.
    return math.isfinite(np.vdot(values, values)) or bool(np.isfinite(values).all())


def check_range(name: str, values: np.ndarray, highest: float) -> None:
    if len(values) < 64:  # For a few values, this is far quicker than NumPy.
        listed = sorted(values.tolist())
        low, high = listed[0], listed[-1]
    else:
        low, high = values.min().item(), values.max().item()
    if low < 0 or high > highest:
        raise InputError(f"{name} {low if low < 0 else high} is out of range: use 0 to {highest}")


def numbers(name: str, values: ArrayLike) -> np.ndarray:
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{name} has rows of different shapes") from None
    if array.dtype.kind not in "fiub":
        raise InputError(f"{name} should hold real numbers, not {array.dtype}")
    return array


def _converted(name: str, array: np.ndarray, dtype: np.dtype, may_round: bool) -> np.ndarray:
    if array.dtype == dtype:
        return array
    with np.errstate(over="ignore", invalid="ignore"):
        converted = array.astype(dtype)
        if may_round and dtype.kind == "f":
            return converted
        # Both ways, since NumPy compares large integers with floats as floats.
        exact = (converted == array).all() and (converted.astype(array.dtype) == array).all()
    if not exact and dtype.kind != "f":
        raise InputError(f"{name} should hold whole numbers that fit {dtype}")
    if not exact and all_finite(converted):
        raise InputError(f"{name} would be rounded to {dtype}, the type of its first transitions")
    return converted
