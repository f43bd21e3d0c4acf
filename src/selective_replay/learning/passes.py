"""A network's forward and backward passes, with its weights and gradients each in one vector."""

import numpy as np
import torch
from torch import Tensor, nn


class Passes:
    """Works for any stack of layers, through autograd."""

    def __init__(self, network: nn.Sequential, rng: np.random.Generator) -> None:
        self.network = network.eval()
        self._rng = rng
        parameters = list(network.parameters())
        # One vector, so that the optimiser and the target's copy take a few calls in all.
        self.weights = nn.utils.parameters_to_vector(parameters).detach()
        nn.utils.vector_to_parameters(self.weights, parameters)
        self.gradient = torch.zeros_like(self.weights)
        parts = self.gradient.split([each.numel() for each in parameters])
        for parameter, part in zip(parameters, parts, strict=True):
            parameter.grad = part.view_as(parameter)

    def values(self, observation: Tensor) -> Tensor:
        """Return Q-values without dropout."""
        with torch.no_grad():
            return self.network(observation)

    def forward(self, observation: Tensor) -> Tensor:
        """Return Q-values with dropout, and remember what `backward` needs."""
        x = observation
        for layer in self.network:
            x = x * self._mask(x, layer.p) if isinstance(layer, nn.Dropout) else layer(x)
        self._output = x
        return x.detach()

    def backward(self, slope: Tensor) -> None:
        """Set `gradient`, given the loss's slope with respect to the last `forward`'s values."""
        self.gradient.zero_()
        self._output.backward(slope)

    def _mask(self, like: Tensor, dropout: float) -> Tensor:
        # Sixteen raw bits for each unit cost a tenth of torch's own dropout.
        count = like.numel()
        draws = self._rng.bit_generator.random_raw(-(-count // 4)).view(np.uint16)[:count]
        mask = (draws >= int(dropout * 2**16)).astype(np.float32)
        mask *= 1 / (1 - dropout)
        return torch.from_numpy(mask.reshape(like.shape)).to(like.device)


class DensePasses(Passes):
    """The same results for an MLP, at half the cost: its layers are so small that autograd's
    bookkeeping outweighs their arithmetic."""

    def __init__(self, network: nn.Sequential, rng: np.random.Generator) -> None:
        super().__init__(network, rng)
        linear = [layer for layer in network if isinstance(layer, nn.Linear)]
        self._layers = [(each.bias.data, each.weight.data.t()) for each in linear]
        self._gradients = [(each.bias.grad, each.weight.grad, each.weight.data) for each in linear]
        self._dropout = next(layer.p for layer in network if isinstance(layer, nn.Dropout))

    def values(self, observation: Tensor) -> Tensor:
        x = observation
        for bias, weight in self._layers[:-1]:
            x = torch.addmm(bias, x, weight).relu_()
        bias, weight = self._layers[-1]
        return torch.addmm(bias, x, weight)

    def forward(self, observation: Tensor) -> Tensor:
        self._inputs = [x := observation]
        for bias, weight in self._layers[:-1]:
            x = torch.addmm(bias, x, weight).relu_()
            self._inputs.append(x.mul_(self._mask(x, self._dropout)))
        bias, weight = self._layers[-1]
        return torch.addmm(bias, x, weight)

    def backward(self, slope: Tensor) -> None:
        for index in reversed(range(len(self._layers))):
            x = self._inputs[index]
            bias_gradient, weight_gradient, weight = self._gradients[index]
            torch.sum(slope, 0, out=bias_gradient)
            torch.mm(slope.t(), x, out=weight_gradient)
            if index:
                # A unit passes the slope back only if it was both active and kept: then x > 0.
                slope = slope.mm(weight).mul_(x.sign_()).mul_(1 / (1 - self._dropout))


def passes_for(network: nn.Sequential, rng: np.random.Generator) -> Passes:
    return (DensePasses if isinstance(network[0], nn.Linear) else Passes)(network, rng)
