"""The learning rule: double DQN with a target network, a Huber loss and dropout.

With `average`, the target network is a running average of the weights, and is the policy too.
"""

import copy

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softshrink

from selective_replay.learning.adam import Adam
from selective_replay.learning.averaging import move_average
from selective_replay.learning.passes import passes_for
from selective_replay.memory.fields import Batch
from selective_replay.persistence.storage import State
from selective_replay.settings.sections import LearnerSettings

GUARD_TEMPERATURE = 0.1


class DoubleDqn:
    def __init__(
        self, network: nn.Sequential, settings: LearnerSettings, rng: np.random.Generator
    ) -> None:
        self._target = passes_for(copy.deepcopy(network), rng)
        self._online = passes_for(network, rng)
        self._adam = Adam(self._online.weights, settings.learning_rate)
        self._input_weights = self._online.weights[: next(network.parameters()).numel()]
        self._settings, self._rng = settings, rng
        self.policy_network = self._target.network if settings.average else network
        self.updates = 0

    def update(self, batch: Batch) -> Tensor:
        """Take one step on rows whose reward and discount already span n actions.

        Return their TD errors.
        """
        online, target, settings = self._online, self._target, self._settings
        with torch.inference_mode(not online.uses_autograd):
            observation, action, reward, discount, next_observation = self._tensors(batch)

            values, next_values = online.forward(observation, next_observation)
            best = next_values.argmax(1, keepdim=True)
            wanted = reward.addcmul(discount, target.values(next_observation).gather(1, best))
            error = values.gather(1, action).sub_(wanted)
            huber_slope = error.clamp(-1, 1)
            drift = values - target.values(observation) if settings.consistency else None
            if settings.guard:
                slope = self._guard_slope(values, action, batch).scatter_add_(
                    1, action, huber_slope
                )
            else:
                slope = values.zero_().scatter_(1, action, huber_slope)
            if drift is not None:
                slope.add_(drift.clamp_(-1, 1), alpha=settings.consistency / slope.shape[1])
            online.backward(slope)

            self.updates += 1
            self._adam.step(online.gradient, self.updates)
            if shrinkage := settings.sparsity * settings.learning_rate:
                self._input_weights.copy_(softshrink(self._input_weights, shrinkage))
            if settings.average:
                move_average(target.weights, online.weights, self.updates, settings.average)
            elif self.updates % settings.target_every == 0:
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

    def take_weights(self, weights: np.ndarray, updates: int) -> None:
        """Go on from a policy alone. The optimiser starts afresh."""
        for vector in self._vectors().values():
            vector.zero_()
        for network in (self._online.network, self._target.network):
            parameters = [each.data for each in network.parameters()]
            parts = torch.tensor(weights).split([each.numel() for each in parameters])
            for parameter, values in zip(parameters, parts, strict=True):
                parameter.copy_(values.view(parameter.shape))
        self.updates = updates

    def _guard_slope(self, values: Tensor, action: Tensor, batch: Batch) -> Tensor:
        """Conservative Q-learning: lower the actions that look best, and raise the recorded one.

        Nobody chose a derived row's action, so that row says nothing of what was left untried.
        """
        weight = self._settings.guard * (1 - torch.from_numpy(batch.derived[:, None]).to(values))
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
