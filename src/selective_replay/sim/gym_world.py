"""Episodes in Gymnasium environments that have discrete actions."""

from collections.abc import Callable, Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete, flatdim

from selective_replay.driving.actions import Result, Verdict
from selective_replay.errors import InputError
from selective_replay.memory.steps import Steps, steps_from_rows
from selective_replay.sim.task_files import GymTask
from selective_replay.space import Space, plain_space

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

    def play(
        self, name: str, seed: int, episode: int, decide: Callable[[np.ndarray, int], int]
    ) -> tuple[Steps, Verdict]:
        """`decide` is given the observation and the step's number."""
        env, rows = self._envs[name], list[tuple[object, ...]]()
        before = np.asarray(env.reset(seed=seed)[0], np.float32)
        first_action = int(getattr(env.action_space, "start", 0))
        # Others use that key as they please, often for the steps so far.
        timed = getattr(env.unwrapped.spec, "namespace", "") == "selective_replay"
        for step in range(MAX_STEPS):
            action = decide(before, step)
            seen, reward, terminated, truncated, info = env.step(first_action + action)
            after, truncated = np.asarray(seen, np.float32), truncated or step == MAX_STEPS - 1
            ending = terminated, truncated and not terminated
            duration = info.get("steps", 1) if timed else 1
            rows.append((episode, step, before, action, reward, duration, after, *ending, False))
            if terminated or truncated:
                break
            before = after
        steps = steps_from_rows(rows)
        steps.check(self.space.shape, len(self.space.actions))
        total = float(steps.reward.sum(dtype=np.float64))
        failure = Result.COLLISION if terminated else Result.TIMEOUT
        result = Result.SUCCESS if self._succeeded(name, total, info) else failure
        return steps, Verdict(result, steps.size, total)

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
