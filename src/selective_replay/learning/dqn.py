"""The learning rule: double DQN with a target network, a Huber loss and dropout."""

import copy

import numpy as np
import torch
from torch import Tensor, nn

from selective_replay.learning.adam import Adam
from selective_replay.learning.passes import passes_for
from selective_replay.memory.batch import Batch
from selective_replay.storage import State

GUARD_TEMPERATURE = 0.1


class DoubleDqn:
    def __init__(
        self,
        network: nn.Sequential,
        learning_rate: float,
        target_every: int,
        rng: np.random.Generator,
        guard: float = 0.0,
    ) -> None:
        self._target = passes_for(copy.deepcopy(network), rng)
        self._online = passes_for(network, rng)
        self._adam = Adam(self._online.weights, learning_rate)
        self._target_every = target_every
        self._rng = rng
        self._guard = guard
        self.updates = 0

    def update(self, batch: Batch) -> Tensor:
        """Take one step on rows whose reward and discount already span n actions.

        Return their TD errors.
        """
        online, target = self._online, self._target
        with torch.inference_mode(not online.uses_autograd):
            observation, action, reward, discount, next_observation = self._tensors(batch)

            values, next_values = online.forward(observation, next_observation)
            best = next_values.argmax(1, keepdim=True)
            wanted = reward.addcmul(discount, target.values(next_observation).gather(1, best))
            error = values.gather(1, action).sub_(wanted)
            huber_slope = error.clamp(-1, 1)
            if self._guard:
                slope = self._guard_slope(values, action, batch).scatter_add_(
                    1, action, huber_slope
                )
            else:
                slope = values.zero_().scatter_(1, action, huber_slope)
            online.backward(slope)

            self.updates += 1
            self._adam.step(online.gradient, self.updates)
            if self.updates % self._target_every == 0:
                target.weights.copy_(online.weights)
        return error

    def state(self) -> State:
        vectors = {name: vector.numpy(force=True) for name, vector in self._vectors().items()}
        return {**vectors, "updates": self.updates, "rng": self._rng.bit_generator.state}

    def restore(self, state: State) -> None:
        for name, vector in self._vectors().items():
            vector.copy_(torch.tensor(state[name]))
        self.updates = state["updates"]
        self._rng.bit_generator.state = state["rng"]

    def _guard_slope(self, values: Tensor, action: Tensor, batch: Batch) -> Tensor:
        """Conservative Q-learning: lower the actions that look best, and raise the recorded one.

        Nobody chose a derived row's action, so that row says nothing of what was left untried.
        """
        weight = self._guard * (1 - torch.from_numpy(batch.derived[:, None]).to(values))
        chances = torch.softmax(values / GUARD_TEMPERATURE, 1)
        return (weight * chances).scatter_add_(1, action, -weight)

    def _vectors(self) -> dict[str, Tensor]:
        return {
            "online": self._online.weights,
            "target": self._target.weights,
            "adam_mean": self._adam.mean,
            "adam_square": self._adam.square,
        }

    def _tensors(self, batch: Batch) -> list[Tensor]:
        scalars = (column[:, None] for column in (batch.action, batch.reward, batch.discount))
        columns = (batch.observation, *scalars, batch.next_observation)
        tensors, weights = list(map(torch.from_numpy, columns)), self._online.weights
        return tensors if weights.is_cpu else [each.to(weights.device) for each in tensors]
