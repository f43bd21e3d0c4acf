"""Adam on one vector. `torch.optim` takes seconds to import and longer to step than to learn."""

import math

import torch
from torch import Tensor

BETA_1 = 0.9
BETA_2 = 0.999
EPSILON = 1e-8


class Adam:
    def __init__(self, weights: Tensor, learning_rate: float) -> None:
        self._weights = weights
        self._learning_rate = learning_rate
        self.mean = torch.zeros_like(weights)
        self.square = torch.zeros_like(weights)
        self._scale = torch.empty_like(weights)

    def step(self, gradient: Tensor, number: int) -> None:
        """Take the step with this number, counted from 1."""
        self.mean.lerp_(gradient, 1 - BETA_1)
        self.square.mul_(BETA_2).addcmul_(gradient, gradient, value=1 - BETA_2)
        correction = math.sqrt(1 - BETA_2**number)
        torch.sqrt(self.square, out=self._scale).add_(EPSILON * correction)
        size = self._learning_rate * correction / (1 - BETA_1**number)
        self._weights.addcdiv_(self.mean, self._scale, value=-size)
        if number % 100 == 0:
            # Unused weights' moments decay into denormals, which many CPUs handle very slowly.
            for moment in (self.mean, self.square):
                moment.masked_fill_(moment.abs() < 1e-30, 0)
