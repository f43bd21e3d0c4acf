"""The replay memory as a `replay_buffer_class` for Stable-Baselines3's DQN."""

from importlib.util import find_spec
from typing import Any

import numpy as np
from gymnasium import spaces

from selective_replay.errors import InputError, missing_extra
from selective_replay.memory.replay import ReplayMemory

if find_spec("stable_baselines3") is None:
    raise missing_extra("stable_baselines3", "sb3")

from stable_baselines3.common.buffers import BaseBuffer, ReplayBuffer
from stable_baselines3.common.type_aliases import ReplayBufferSamples
from stable_baselines3.common.vec_env import VecNormalize

__all__ = ["SelectiveReplayBuffer"]


class SelectiveReplayBuffer(ReplayBuffer):
    """`buffer_size` is the transitions of both stores. By default, a tenth of them are the FIFO's.

    `replay_buffer_kwargs` go to `ReplayMemory`, which is then the attribute `memory`.
    """

    handle_timeout_termination = True  # SB3 takes a loaded buffer without it for one of its own.

    def __init__(
        self,
        buffer_size: int,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        device: Any = "auto",
        n_envs: int = 1,
        optimize_memory_usage: bool = False,
        handle_timeout_termination: bool = True,
        **options: Any,
    ) -> None:
        if not isinstance(action_space, spaces.Discrete) or observation_space.shape is None:
            raise InputError("the memory needs discrete actions, and observations of one array")
        if optimize_memory_usage:
            raise InputError("optimize_memory_usage needs rows in order: use `precision` instead")
        # Not ReplayBuffer's own, which would allocate a ring beside ours.
        BaseBuffer.__init__(self, buffer_size, observation_space, action_space, device, n_envs)
        if "budget" not in options:
            options.setdefault("fifo", buffer_size - options.get("episodic", buffer_size * 9 // 10))
            options.setdefault("episodic", buffer_size - options["fifo"])
        # SB3 seeds only the global generator.
        options.setdefault("seed", int(np.random.randint(2**31)))  # noqa: NPY002
        self._options = options
        self.handle_timeout_termination = handle_timeout_termination
        self.reset()
        for name in self.memory.needs:
            raise InputError(f"Stable-Baselines3 gives no {name}: use a strategy that needs none")

    def reset(self) -> None:
        self.memory = ReplayMemory(self.obs_shape, **self._options)

    def size(self) -> int:
        return len(self.memory)

    def add(
        self,
        obs: np.ndarray,
        next_obs: np.ndarray,
        action: np.ndarray,
        reward: np.ndarray,
        done: np.ndarray,
        infos: list[dict[str, Any]],
    ) -> None:
        cut_off = [
            self.handle_timeout_termination and info.get("TimeLimit.truncated", False)
            for info in infos
        ]
        self.memory.add(
            observation=np.reshape(obs, (self.n_envs, *self.obs_shape)),
            action=np.ravel(action),
            reward=np.ravel(reward),
            discount=np.logical_not(done) | cut_off,  # SB3 applies its own gamma.
            next_observation=np.reshape(next_obs, (self.n_envs, *self.obs_shape)),
        )

    def sample(self, batch_size: int, env: VecNormalize | None = None) -> ReplayBufferSamples:
        batch = self.memory.sample(batch_size)
        columns: tuple[Any, ...] = (
            self._normalize_obs(batch.observation, env),
            batch.action[:, None],
            self._normalize_obs(batch.next_observation, env),
            1 - batch.discount[:, None],
            self._normalize_reward(batch.reward[:, None], env),
        )
        return ReplayBufferSamples(*map(self.to_torch, columns))
