"""Adam on one vector. `torch.optim` takes seconds to import and longer to step than to learn."""

import math

import torch
from torch import Tensor

from selective_replay.learning.averaging import flush_denormals

BETA_1 = 0.9
BETA_2 = 0.999
EPSILON = 1e-12


class Adam:
    def __init__(self, weights: Tensor, learning_rate: float) -> None:
        self._weights = weights
        self._learning_rate = learning_rate
        # Decaying sums: the usual two moments, but for constant factors.
        self.mean = torch.zeros_like(weights)
        self.square = torch.zeros_like(weights)
        self._floor = weights.new_tensor(EPSILON**2)

    def step(self, gradient: Tensor, number: int) -> None:
        """Take the step with this number, counted from 1. The gradient's scale is moot.

        The cost is the passes over the weights. So constant factors ride on other operations,
        and epsilon stands under the root, where it matters only to gradients of its own size.
        `gradient` is overwritten.
        """
        torch.add(gradient, self.mean, alpha=BETA_1, out=self.mean)
        torch.add(self._floor, self.square, alpha=BETA_2, out=self.square)
        scale = torch.rsqrt(self.square.addcmul_(gradient, gradient), out=gradient)
        correction = math.sqrt((1 - BETA_2**number) / (1 - BETA_2))
        size = self._learning_rate * correction * (1 - BETA_1) / (1 - BETA_1**number)
        self._weights.addcmul_(self.mean, scale, value=-size)
        flush_denormals(self.mean, number)
