"""The Q-networks: an MLP for flat observations, with two convolutions before it for pictures."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


def q_network(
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
