"""The Q-networks: one over objects, and an MLP, with two convolutions before it for pictures."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from selective_replay.settings.sections import RewardSettings

FIRST_WAITING_COST = -3.0
"""Before the softplus: about 0.05."""


class Judgement(NamedTuple):
    log_odds: Tensor
    """That going now collides."""
    safe: Tensor
    """The value of going, if it does not collide."""
    waiting: Tensor
    """What each wait costs beyond the next shorter one."""


class ObjectNetwork(nn.Module):
    """One MLP judges each object, and pooling makes their order irrelevant.

    The objects' odds of a collision add up. The Q-values have the form that the task gives them:
    no wait beats a safe crossing, and no wait beats a shorter one, which can be repeated.
    """

    costs: Tensor

    def __init__(
        self,
        features: int,
        num_actions: int,
        hidden: Sequence[int],
        dropout: float,
        crash_cost: float,
    ) -> None:
        super().__init__()
        self.body = nn.Sequential(*list(dense_network((features,), 1, hidden, dropout))[:-1])
        self.risk, self.values = nn.Linear(hidden[-1], 1), nn.Linear(hidden[-1], num_actions)
        nn.init.constant_(self.values.bias[1:], FIRST_WAITING_COST)
        waits = torch.ones(num_actions - 1, num_actions - 1).triu()
        self.register_buffer("costs", torch.block_diag(torch.tensor([[crash_cost]]), waits))

    def judge(self, rows: Tensor, training: bool = False) -> Judgement:
        each = forward(self.body, rows, training)
        values = self.values(each.amax(1))
        return Judgement(self.risk(each).logsumexp(1), values[:, :1], softplus(values[:, 1:]))

    def q_values(self, risk: Tensor, judgement: Judgement) -> Tensor:
        return judgement.safe - torch.cat((risk, judgement.waiting), 1) @ self.costs

    def forward(self, rows: Tensor) -> Tensor:
        judgement = self.judge(rows)
        return self.q_values(judgement.log_odds.sigmoid(), judgement)


Network = nn.Sequential | ObjectNetwork


def q_network(
    observation_shape: tuple[int, ...],
    num_actions: int,
    hidden: Sequence[int],
    dropout: float,
    crash_cost: float = RewardSettings().crash_cost,
) -> Network:
    if len(observation_shape) == 2:
        return ObjectNetwork(observation_shape[1], num_actions, hidden, dropout, crash_cost)
    return dense_network(observation_shape, num_actions, hidden, dropout)


def dense_network(
    observation_shape: tuple[int, ...], num_actions: int, hidden: Sequence[int], dropout: float
) -> nn.Sequential:
    network = nn.Sequential()
    if len(observation_shape) == 3:
        network.append(nn.Conv2d(observation_shape[0], 16, kernel_size=4, stride=2, padding=1))
        network.append(nn.ReLU())
        network.append(nn.Conv2d(16, 32, kernel_size=3, stride=2, padding=1))
        network.append(nn.ReLU())
        network.append(nn.Flatten())
    width = network(torch.zeros(1, *observation_shape)).shape[1]
    for size in hidden:
        network.extend((nn.Linear(width, size), nn.ReLU(), nn.Dropout(dropout)))
        width = size
    return network.append(nn.Linear(width, num_actions))


def forward(network: nn.Sequential, values: Tensor, training: bool = False) -> Tensor:
    """Like calling it, but `train`, `eval` and torch's own dropout add half to an update's time."""
    for layer in network:
        if not isinstance(layer, nn.Dropout):
            values = layer.forward(values)
        elif training:
            values = values * torch.rand_like(values).ge_(layer.p).div_(1 - layer.p)
    return values
