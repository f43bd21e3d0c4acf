"""One-step transitions as they come from an agent, before n-step returns are summed."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from selective_replay.errors import InputError
from selective_replay.memory.fields import all_finite, check_range

MAX_REWARD = 1e12


class Transitions(NamedTuple):
    """Transitions from one source, as columns of equal length."""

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
    """Counterfactual: the action was not carried out, and its outcome was computed afterwards."""
    result: np.ndarray
    """How the action ended, as the agent's `Result`. A risk is learned from it."""
    alternatives: np.ndarray
    """What each action would have done from the same observation, as bits. 0 says nothing."""

    @classmethod
    def one(
        cls,
        *,
        observation: np.ndarray,
        action: int,
        reward: float,
        next_observation: np.ndarray,
        duration: float = 1,
        terminated: bool = False,
        truncated: bool = False,
        derived: bool = False,
        result: int = 0,
        alternatives: int = 0,
        episode: int = 0,
        step: int = 0,
    ) -> "Transitions":
        given = locals()
        return cls(*(np.array([given[name]], dtype) for name, dtype in DTYPES.items()))

    @classmethod
    def joined(cls, parts: Iterable["Transitions"]) -> "Transitions":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def size(self) -> int:
        return len(self.action)

    def only(self, which: np.ndarray | slice) -> "Transitions":
        return Transitions(*(column[which] for column in self))

    def run_ends(self) -> np.ndarray:
        """Return which transitions no next step of their episode follows."""
        ends = self.terminated | self.truncated
        ends[:-1] |= (self.episode[1:] != self.episode[:-1]) | (self.step[1:] != self.step[:-1] + 1)
        ends[-1:] = True
        return ends

    def check(
        self, observation_shape: tuple[int, ...], num_actions: int, next_observations: bool = True
    ) -> None:
        """Without `next_observations`, that column is empty and all transitions are terminal."""
        if not (next_observations or self.terminated.all()):
            raise InputError("a transition without a next observation must be terminated")
        shapes = {
            "observation": observation_shape,
            "next_observation": observation_shape if next_observations else (0,),
        }
        for name, column in zip(self._fields, self, strict=True):
            shape = (self.size, *shapes.get(name, ()))
            if column.shape != shape:
                raise InputError(f"{name} has shape {column.shape}, but should have {shape}")
            if column.dtype.kind == "f" and not all_finite(column):
                raise InputError(f"{name} holds NaN or an infinity")
        if self.size:
            check_range("action", self.action, num_actions - 1)
            check_range("duration", self.duration, np.inf)
            # Sums of rewards must still fit a float32.
            check_range("the size of reward", np.abs(self.reward), MAX_REWARD)


DTYPES = dict(
    zip(
        Transitions._fields,
        map(np.dtype, ("u8", "u4", "f4", "i4", "f4", "f4", "f4", "?", "?", "?", "u1", "u1")),
        strict=True,
    )
)
