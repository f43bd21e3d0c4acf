"""The Q-networks: one over objects, and an MLP, with two convolutions before it for pictures."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from selective_replay.settings.sections import RewardSettings
from selective_replay.settings.spaces import Space

FIRST_WAITING_COST = -3.0
"""Before the softplus: about 0.05."""


class Dropout(nn.Dropout):
    """Torch's own draws other numbers, with which no published seed would give its result."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training:
            return input
        return input * torch.rand_like(input).ge_(self.p).div_(1 - self.p)


class Judgement(NamedTuple):
    each_log_odds: Tensor
    """That each action collides with each object."""
    log_odds: Tensor
    """That each action collides at all. Of the paper's actions, only going can."""
    safe: Tensor
    """The value of going, if it does not collide."""
    waiting: Tensor
    """What each further action costs in time, beyond the one before it."""


class ObjectNetwork(nn.Module):
    """One MLP judges each object, and pooling makes their order irrelevant.

    The objects' odds of a collision add up. The Q-values have the form that the task gives them:
    an action is worth a safe crossing, less the time that it loses, less its risk of a crash.
    """

    costs: Tensor

    def __init__(
        self, space: Space, hidden: Sequence[int], dropout: float, crash_cost: float
    ) -> None:
        super().__init__()
        actions = len(space.actions)
        self.body = _hidden_layers(space.shape[1], hidden, dropout)
        self.risk, self.values = nn.Linear(hidden[-1], space.risks), nn.Linear(hidden[-1], actions)
        nn.init.constant_(self.values.bias[1:], FIRST_WAITING_COST)
        costs = np.vstack((crash_cost * np.eye(space.risks, actions), np.tri(actions).T[1:]))
        self.register_buffer("costs", torch.from_numpy(costs).float())

    def judge(self, rows: Tensor) -> Judgement:
        each = self.body(rows)
        odds, values = self.risk(each), self.values(each.amax(1))
        return Judgement(odds, odds.logsumexp(1), values[:, :1], softplus(values[:, 1:]))

    def q_values(self, risks: Tensor, judgement: Judgement) -> Tensor:
        return judgement.safe - torch.cat((risks, judgement.waiting), 1) @ self.costs

    def forward(self, rows: Tensor) -> Tensor:
        judgement = self.judge(rows)
        return self.q_values(judgement.log_odds.sigmoid(), judgement)


Network = nn.Sequential | ObjectNetwork


def q_network(
    space: Space,
    hidden: Sequence[int],
    dropout: float,
    crash_cost: float = RewardSettings().crash_cost,
) -> Network:
    if space.network == "objects":
        return ObjectNetwork(space, hidden, dropout, crash_cost)
    first = nn.Sequential()
    width = space.shape[0]
    if space.network == "convolutional":
        width = 32 * math.prod((side // 2 + 1) // 2 for side in space.shape[1:])
        first.append(nn.Conv2d(space.shape[0], 16, kernel_size=4, stride=2, padding=1))
        first.append(nn.ReLU())
        first.append(nn.Conv2d(16, 32, kernel_size=3, stride=2, padding=1))
        first.append(nn.ReLU())
        first.append(nn.Flatten())
    return first + dense_network(width, len(space.actions), hidden, dropout)


def dense_network(
    inputs: int, outputs: int, hidden: Sequence[int], dropout: float
) -> nn.Sequential:
    return _hidden_layers(inputs, hidden, dropout).append(nn.Linear(hidden[-1], outputs))


def _hidden_layers(width: int, hidden: Sequence[int], dropout: float) -> nn.Sequential:
    layers = nn.Sequential()
    for size in hidden:
        layers.extend((nn.Linear(width, size), nn.ReLU(inplace=True)))
        if dropout:
            layers.append(Dropout(dropout))
        width = size
    return layers
