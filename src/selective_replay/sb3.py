"""The replay memory as a `replay_buffer_class` for Stable-Baselines3's DQN, SAC and TD3."""

from importlib.util import find_spec
from typing import Any

import numpy as np
from gymnasium import spaces

from selective_replay.errors import InputError, missing_extra
from selective_replay.memory.replay import ReplayMemory

if find_spec("stable_baselines3") is None:
    raise missing_extra("stable_baselines3", "sb3")

from stable_baselines3.common.buffers import BaseBuffer, ReplayBuffer
from stable_baselines3.common.preprocessing import get_obs_shape
from stable_baselines3.common.type_aliases import DictReplayBufferSamples, ReplayBufferSamples
from stable_baselines3.common.vec_env import VecNormalize

__all__ = ["SelectiveReplayBuffer"]


class SelectiveReplayBuffer(ReplayBuffer):
    """`buffer_size` is the transitions of both stores. By default, a tenth of them are the FIFO's.

    `replay_buffer_kwargs` go to `ReplayMemory`, which is then the attribute `memory`.
    As in SB3's own buffer, the attributes `buffer_size` and `pos`, and `size()`, count steps of
    all environments together.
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

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._count_steps()

    def reset(self) -> None:
        self.memory = self._new_memory()
        self._count_steps()

    def _count_steps(self) -> None:
        slots = self.memory.fifo.capacity + self.memory.episodic.capacity
        self.buffer_size, steps = max(slots // self.n_envs, 1), self.memory.offered // self.n_envs
        self.pos, self.full = steps % self.buffer_size, steps >= self.buffer_size

    def _new_memory(self) -> ReplayMemory:
        is_plain = self.observation_space.dtype == np.float32 or "precision" in self._options
        is_discrete = isinstance(self.action_space, spaces.Discrete)
        if is_plain and is_discrete and not isinstance(self.obs_shape, dict):
            return ReplayMemory(self.obs_shape, **self._options)
        observation = _zeros(self.observation_space)
        action = np.zeros((1, self.action_dim), self._maybe_cast_dtype(self.action_space.dtype))
        example = {
            "observation": observation,
            "action": self._stored_action(action),
            **dict.fromkeys(("reward", "discount"), np.zeros(1, np.float32)),
            "next_observation": observation,
        }
        return ReplayMemory.like(example, **self._options)

    def add(
        self,
        obs: Any,
        next_obs: Any,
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
            observation=self._shaped(obs),
            action=self._stored_action(np.reshape(action, (-1, self.action_dim))),
            reward=np.ravel(reward),
            discount=np.logical_not(done) | cut_off,  # SB3 applies its own gamma.
            next_observation=self._shaped(next_obs),
        )
        self.n_envs = len(infos)  # A loaded buffer may go on with another number of them.
        self._count_steps()

    def sample(self, batch_size: int, env: VecNormalize | None = None) -> Any:
        batch = self.memory.sample(batch_size)
        columns: tuple[Any, ...] = (
            self._normalize_obs(self._keyed(batch.observation), env),
            batch.action.reshape(batch_size, -1),
            self._normalize_obs(self._keyed(batch.next_observation), env),
            1 - batch.discount[:, None],
            self._normalize_reward(batch.reward[:, None], env),
        )
        kind = DictReplayBufferSamples if isinstance(self.obs_shape, dict) else ReplayBufferSamples
        return kind(*map(self._tensors, columns))

    def _shaped(self, observation: Any) -> Any:
        shapes: Any = self.obs_shape
        if isinstance(shapes, dict):
            return {
                _escaped(key): np.reshape(observation[key], (-1, *shapes[key])) for key in shapes
            }
        return np.reshape(observation, (-1, *shapes))

    def _keyed(self, observation: Any) -> Any:
        if isinstance(self.obs_shape, dict):
            return {key: observation[_escaped(key)] for key in self.obs_shape}
        return observation

    def _stored_action(self, action: np.ndarray) -> np.ndarray:
        return action[:, 0] if isinstance(self.action_space, spaces.Discrete) else action

    def _tensors(self, arrays: Any) -> Any:
        if isinstance(arrays, dict):
            return {key: self.to_torch(each) for key, each in arrays.items()}
        return self.to_torch(arrays)


def _escaped(key: str) -> str:
    """The memory keeps `/` for nesting."""
    return key.replace("%", "%25").replace("/", "%2F")


def _zeros(space: spaces.Space[Any]) -> Any:
    """Return one observation, as SB3's own buffers store it."""
    if isinstance(space, spaces.Dict):
        return {_escaped(key): _zeros(each) for key, each in space.spaces.items()}
    shape: Any = get_obs_shape(space)
    return np.zeros((1, *shape), space.dtype)
