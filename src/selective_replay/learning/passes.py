"""A network's forward and backward passes, with its weights and gradients each in one vector."""

from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from selective_replay.learning.dropout import Masks


def _shaped(vector: Tensor, like: Tensor) -> Tensor:
    """Lay matrices out by columns, which makes the forward products a fifth quicker."""
    return vector.view(like.shape[::-1]).t() if like.ndim == 2 else vector.view(like.shape)


class Passes:
    """Works for any stack of layers, through autograd."""

    uses_autograd = True

    def __init__(self, network: nn.Sequential, rng: np.random.Generator) -> None:
        self.network = network.eval()
        dropout = next(layer.p for layer in network if isinstance(layer, nn.Dropout))
        self._masks = Masks(dropout, rng)
        parameters = list(network.parameters())
        # One vector, so that the optimiser and the target's copy take a few calls in all.
        self.weights = parameters[0].new_empty(sum(sizes := [each.numel() for each in parameters]))
        self.gradient = torch.zeros_like(self.weights)
        parts = self.weights.split(sizes), self.gradient.split(sizes)
        for parameter, weights, gradient in zip(parameters, *parts, strict=True):
            parameter.data = _shaped(weights, parameter).copy_(parameter.data)
            parameter.grad = _shaped(gradient, parameter)

    def values(self, observation: Tensor) -> Tensor:
        """Return Q-values without dropout."""
        with torch.no_grad():
            return self.network(observation)

    def forward(self, observation: Tensor, other: Tensor) -> tuple[Tensor, Tensor]:
        """Return Q-values with dropout, for `backward` to follow, and `other`'s without."""
        x = observation
        for layer in self.network:
            x = x * self._masks.like(x) if isinstance(layer, nn.Dropout) else layer(x)
        self._output = x
        return x.detach(), self.values(other)

    def backward(self, slope: Tensor) -> None:
        """Set `gradient`, given the loss's slope with respect to the last `forward`'s values."""
        self.gradient.zero_()
        self._output.backward(slope)


class DensePasses(Passes):
    """The same results for an MLP, at half the cost: its layers are so small that autograd's
    bookkeeping outweighs their arithmetic."""

    uses_autograd = False

    def __init__(self, network: nn.Sequential, rng: np.random.Generator) -> None:
        super().__init__(network, rng)
        linear = [layer for layer in network if isinstance(layer, nn.Linear)]
        self._layers = [(each.bias.data, each.weight.data.t()) for each in linear]
        self._gradients = [
            (each.bias.grad, cast(Tensor, each.weight.grad).t(), each.weight.data)
            for each in linear
        ]

    def values(self, observation: Tensor) -> Tensor:
        x = observation
        for bias, weight in self._layers[:-1]:
            x = torch.addmm(bias, x, weight).relu_()
        bias, weight = self._layers[-1]
        return torch.addmm(bias, x, weight)

    def forward(self, observation: Tensor, other: Tensor) -> tuple[Tensor, Tensor]:
        self._inputs, rows = [observation], observation.shape[0]
        x = torch.cat((observation, other))
        for bias, weight in self._layers[:-1]:
            x = torch.addmm(bias, x, weight).relu_()
            learning = x[:rows]
            self._inputs.append(learning.mul_(self._masks.like(learning)))
        bias, weight = self._layers[-1]
        x = torch.addmm(bias, x, weight)
        return x[:rows], x[rows:]

    def backward(self, slope: Tensor) -> None:
        for index in reversed(range(len(self._layers))):
            x = self._inputs[index]
            bias_gradient, weight_gradient, weight = self._gradients[index]
            torch.sum(slope, 0, out=bias_gradient)
            torch.mm(x.t(), slope, out=weight_gradient)
            if index:
                # A unit passes the slope back only if it was both active and kept: then x > 0.
                slope = torch.addmm(x, slope, weight, beta=0, alpha=self._masks.gain)
                slope.mul_(x.sign_())


def passes_for(network: nn.Sequential, rng: np.random.Generator) -> Passes:
    return (DensePasses if isinstance(network[0], nn.Linear) else Passes)(network, rng)
