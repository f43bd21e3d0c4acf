"""Raw experience: one row for each action that was carried out."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from selective_replay.errors import InputError
from selective_replay.memory.layout import all_finite, check_range

MAX_REWARD = 1e12


class Steps(NamedTuple):
    """One-step rows from one source, as columns of equal length."""

    episode: np.ndarray
    step: np.ndarray
    observation: np.ndarray
    action: np.ndarray
    reward: np.ndarray
    duration: np.ndarray
    """How long the action took, in the steps that the discount applies to."""
    next_observation: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    derived: np.ndarray
    """The action was not carried out: its outcome was worked out afterwards."""

    @property
    def size(self) -> int:
        return len(self.action)

    def rows(self, start: int, stop: int) -> "Steps":
        return Steps(*(column[start:stop] for column in self))

    def only(self, which: np.ndarray) -> "Steps":
        return Steps(*(column[which] for column in self))

    def run_ends(self) -> np.ndarray:
        """Return which rows no next step of their episode follows."""
        ends = self.terminated | self.truncated
        ends[:-1] |= (self.episode[1:] != self.episode[:-1]) | (self.step[1:] != self.step[:-1] + 1)
        ends[-1:] = True
        return ends

    def check(self, observation_shape: tuple[int, ...], num_actions: int) -> None:
        for name, column in zip(self._fields, self, strict=True):
            shape = (self.size, *(observation_shape if name.endswith("observation") else ()))
            if column.shape != shape:
                raise InputError(f"{name} has shape {column.shape}, but should have {shape}")
            if column.dtype.kind == "f" and not all_finite(column):
                raise InputError(f"{name} holds NaN or an infinity")
        if self.size:
            check_range("action", self.action, num_actions - 1)
            check_range("duration", self.duration, np.inf)
            # Sums of rewards must still fit a float32.
            check_range("the size of reward", np.abs(self.reward), MAX_REWARD)


STEP_TYPES = dict(
    zip(
        Steps._fields,
        map(np.dtype, ("u8", "u4", "f4", "i4", "f4", "f4", "f4", "?", "?", "?")),
        strict=True,
    )
)


def steps_from_rows(rows: Iterable[tuple[object, ...]]) -> Steps:
    """Return rows, each in the order of the fields, as columns."""
    return Steps(*map(np.array, zip(*rows, strict=True), STEP_TYPES.values()))


def joined(parts: Iterable[Steps]) -> Steps:
    return Steps(*map(np.concatenate, zip(*parts, strict=True)))
