"""Rows of experience, column by column."""

from collections.abc import Mapping
from typing import Any

import numpy as np

Columns = dict[str, np.ndarray]


class Batch:
    """Experiences as arrays with one row each.

    It has `observation`, `action`, `reward`, `discount`, `next_observation`, any further columns
    given to `add`, and `id`: the row's number among all that were ever offered, from 0.
    """

    def __init__(self, columns: Mapping[str, np.ndarray]) -> None:
        self.__dict__.update(columns)

    def __getattr__(self, name: str) -> np.ndarray:
        raise AttributeError(f"the batch has no column '{name}', only {', '.join(vars(self))}")

    def __len__(self) -> int:
        return len(self.action)

    def __repr__(self) -> str:
        shapes: dict[str, Any] = {name: column.shape for name, column in vars(self).items()}
        return f"Batch({shapes})"
