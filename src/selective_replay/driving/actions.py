"""What the ego may do, and what comes of it."""

from enum import IntEnum
from typing import NamedTuple

from selective_replay.errors import InputError

STEP_SECONDS = 0.2

ACTIONS = ("go", "wait_1", "wait_2", "wait_4", "wait_8")
WAIT_STEPS = (0, 1, 2, 4, 8)
GO = 0
SHORTEST_WAIT = 1
LONGEST_WAIT = 4


class Result(IntEnum):
    ONGOING = 0
    SUCCESS = 1
    COLLISION = 2
    TIMEOUT = 3

    @property
    def terminated(self) -> bool:
        """A time-out is not an end of the world: the learner looks past it."""
        return self in (Result.SUCCESS, Result.COLLISION)


class Outcome(NamedTuple):
    """The action that was really carried out, the steps that it took, and how it ended."""

    action: int
    steps: float
    result: Result


class Verdict(NamedTuple):
    """How an episode counts in a score."""

    result: Result
    seconds: float
    """Outside driving, the steps."""
    total_reward: float | None = None
    """Only outside driving, where it may say more than the result."""


def check_action(action: int) -> None:
    if action not in range(len(ACTIONS)):
        raise InputError(f"action {action} is out of range: use 0 to {len(ACTIONS) - 1}")
