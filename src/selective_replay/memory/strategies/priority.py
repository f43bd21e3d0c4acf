import numpy as np

from selective_replay.memory.fields import Columns
from selective_replay.memory.strategies.base import RankedStrategy


class Surprise(RankedStrategy):
    """Keep what the network predicted worst when it happened: the largest absolute TD errors."""

    needs = ("td_error",)

    def rank(self, rows: Columns) -> np.ndarray:
        return np.abs(rows["td_error"])


TIE_BREAK = 1e-9


class Reward(RankedStrategy):
    """Keep what mattered most: the largest absolute discounted returns."""

    needs = ("returns",)

    def rank(self, rows: Columns) -> np.ndarray:
        # Many transitions share a return. Without noise the oldest of them would stay for ever.
        noise = TIE_BREAK * self.rng.random(len(rows["returns"]))
        return np.abs(rows["returns"]) + noise
