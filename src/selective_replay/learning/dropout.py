"""Dropout masks for the price of one random number each."""

import numpy as np
import torch
from torch import Tensor

WINDOWS = 2**14


class Masks:
    """Each mask is a window, at a random place, on one long strip of random keeps and drops.

    Drawing every unit afresh would cost more than a small layer's matrix product.
    """

    def __init__(self, dropout: float, rng: np.random.Generator) -> None:
        self._dropout, self._rng = dropout, rng
        self.gain = 1 / (1 - dropout)
        self._strips: dict[torch.Size, Tensor] = {}

    def like(self, x: Tensor) -> Tensor:
        """Return 0 for each dropped unit, and for the others the `gain` that keeps the mean."""
        shape = x.shape
        if shape not in self._strips:
            # Always the same strip, so that a checkpoint need not hold it.
            kept = np.random.default_rng(0).random(WINDOWS + x.numel()) >= self._dropout
            self._strips[shape] = torch.tensor(kept * self.gain).to(x)
        start = self._rng.bit_generator.random_raw() % WINDOWS
        return self._strips[shape].as_strided(shape, x.stride(), start)
