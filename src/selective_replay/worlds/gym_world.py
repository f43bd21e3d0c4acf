"""Episodes in Gymnasium environments that have discrete actions."""

from collections.abc import Mapping
from typing import Any, NoReturn

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete, flatdim

from selective_replay.crossing.actions import Decision, Outcome, Result, Verdict
from selective_replay.errors import InputError
from selective_replay.settings.spaces import Space, plain_space
from selective_replay.worlds.task_files import GymTask

MAX_STEPS = 10_000
"""An episode that goes on for longer is truncated."""

Env = gymnasium.Env[Any, Any]


def make_environment(task: GymTask) -> Env:
    try:
        env = gymnasium.make(task.environment, **task.arguments)  # type: ignore[arg-type]
    except Exception as error:  # Each environment has errors of its own.
        raise InputError(f"cannot make {task.environment}: {error}") from None
    if not (isinstance(env.action_space, Discrete) and env.observation_space.is_np_flattenable):
        raise InputError(
            f"{task.environment} should have discrete actions, and observations of a fixed size"
        )
    for name, value in task.attributes.items():
        if not hasattr(env.unwrapped, name):
            raise InputError(f"{task.environment} has no attribute '{name}'")
        setattr(env.unwrapped, name, value)
    return gymnasium.wrappers.FlattenObservation(env)


class GymWorld:
    def __init__(self, tasks: Mapping[str, GymTask]) -> None:
        self._tasks = tasks
        self._envs = {name: make_environment(task) for name, task in tasks.items()}
        spaces = {name: _space_of(env) for name, env in self._envs.items()}
        (first, self.space), *others = spaces.items()
        for name, space in others:
            if space != self.space:
                raise InputError(f"{first} has {self.space}, but {name} has {space}")

    def reset(self, task: GymTask, seed: int) -> np.ndarray:
        self._name = next(name for name, each in self._tasks.items() if each == task)
        self._steps, self._total = 0, 0.0
        return np.asarray(self._envs[self._name].reset(seed=seed)[0], np.float32)

    def step(self, action: int | Decision) -> tuple[Outcome, np.ndarray]:
        action = action.action if isinstance(action, Decision) else action
        env = self._envs[self._name]
        first_action = int(getattr(env.action_space, "start", 0))
        seen, reward, self._terminated, truncated, self._info = env.step(first_action + action)
        self._steps += 1
        self._total += float(reward)
        result = Result.TIMEOUT if truncated or self._steps == MAX_STEPS else Result.ONGOING
        # Others use that key as they please, often for the steps so far.
        timed = getattr(env.unwrapped.spec, "namespace", "") == "selective_replay"
        duration = self._info.get("steps", 1) if timed else 1
        ending = self.verdict().result if self._terminated else result
        return Outcome(action, duration, ending, float(reward)), np.asarray(seen, np.float32)

    def verdict(self) -> Verdict:
        failure = Result.COLLISION if self._terminated else Result.TIMEOUT
        succeeded = self._succeeded(self._name, self._total, self._info)
        return Verdict(Result.SUCCESS if succeeded else failure, self._steps, self._total)

    def trace(self) -> None:
        return None

    def clip(self, run_on: float = 0.0) -> NoReturn:
        raise InputError("only junctions have clips")

    def close(self) -> None:
        for env in self._envs.values():
            env.close()

    def _succeeded(self, name: str, total: float, info: Mapping[str, Any]) -> bool:
        needed, spec = self._tasks[name].success_return, self._envs[name].unwrapped.spec
        if needed is None and "is_success" in info:
            return bool(info["is_success"])
        if needed is None and spec:
            needed = spec.reward_threshold
        return total > 0 if needed is None else total >= needed


def _space_of(env: Env) -> Space:
    return plain_space((flatdim(env.observation_space),), flatdim(env.action_space))
