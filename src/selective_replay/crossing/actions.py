"""The actions, their outcomes, and the rewards for those."""

import math
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from selective_replay.errors import InputError
from selective_replay.memory.transitions import Transitions
from selective_replay.settings.sections import RewardSettings
from selective_replay.settings.spaces import PAPER_ACTIONS

STEP_SECONDS = 0.2

ACTIONS = PAPER_ACTIONS
WAIT_STEPS = (0, 1, 2, 4, 8)
GO = 0
BRAKE = SHORTEST_WAIT = 1
"""Stop at the line, or at once where it is too late for that. The paper's shortest wait is this."""
LONGEST_WAIT = 4
CREEP = 5
NO_VALUES = np.empty(0, np.float32)


class Decision(NamedTuple):
    """What a driver tells the vehicle to do, and why."""

    action: int
    exploratory: bool = False
    q_values: np.ndarray = NO_VALUES
    """Empty where no Q-network judged the scene."""
    reason: str = ""
    """Why the vehicle is not to go, or why the policy was not followed."""
    shielded: bool = False
    risk: float = math.nan
    """The predicted chance that going now collides. NaN where the policy predicts none."""
    cause: int | None = None
    """The id of the object that decided a wait or a brake."""
    revocable: bool = False
    """Whether the driver wants to be asked again during a `go`. If not, that is final."""
    stop_within: float = math.inf
    """The most metres to roll on: to something before the line, or in a creep to the first lane."""
    faulty: bool = False
    """Whether it waits because the driver could not judge the scene."""


def action_name(action: int) -> str:
    return {GO: "go", CREEP: "creep"}.get(action, "brake")


class Result(IntEnum):
    ONGOING = 0
    SUCCESS = 1
    COLLISION = 2
    TIMEOUT = 3

    @property
    def terminated(self) -> bool:
        """A time-out only truncates, so the learner bootstraps past it."""
        return self in (Result.SUCCESS, Result.COLLISION)


class Outcome(NamedTuple):
    """The action that was really carried out, the steps that it took, and how it ended."""

    action: int
    steps: float
    result: Result
    reward: float | None = None
    """Only from a world that has rewards of its own."""


class Verdict(NamedTuple):
    """How an episode counts in a score."""

    result: Result
    seconds: float
    """Outside driving, the steps."""
    total_reward: float | None = None
    """Only outside driving, where it may say more than the result."""
    waited: float | None = None
    """Only in driving: the seconds for which it was held back."""
    stood_inside: bool | None = None
    """Only in driving: whether it came to a stand in another road user's lane."""


def reward_of(outcome: Outcome, rewards: RewardSettings) -> float:
    if outcome.reward is not None:
        return outcome.reward
    ending = {Result.SUCCESS: rewards.success, Result.COLLISION: rewards.collision}
    return ending.get(outcome.result, 0.0) + rewards.step * outcome.steps


def transition_of(
    observation: np.ndarray,
    outcome: Outcome,
    next_observation: np.ndarray,
    rewards: RewardSettings,
    **further: Any,
) -> Transitions:
    """`further` are other fields of the transition, such as its `episode` and `step`."""
    further.setdefault("truncated", outcome.result is Result.TIMEOUT)
    return Transitions.one(
        observation=observation,
        action=outcome.action,
        reward=reward_of(outcome, rewards),
        duration=outcome.steps,
        next_observation=next_observation,
        terminated=outcome.result.terminated,
        result=outcome.result,
        **further,
    )


def counterfactual_transitions(
    waits: Transitions, outcomes: Sequence[Outcome | None], rewards: RewardSettings
) -> Iterator[Transitions]:
    """Yield a `go` for each wait whose step has an outcome."""
    for observation, episode, step in zip(
        waits.observation, waits.episode, waits.step, strict=True
    ):
        if step < len(outcomes) and (outcome := outcomes[step]):
            place = {"episode": episode, "step": step, "derived": True}
            yield transition_of(observation, outcome, observation, rewards, **place)


def check_action(action: int, last: int = CREEP) -> None:
    if action not in range(last + 1):
        raise InputError(f"action {action} is out of range: use 0 to {last}")
