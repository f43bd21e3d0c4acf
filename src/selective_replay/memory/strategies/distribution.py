import numpy as np

from selective_replay.memory.batch import Columns
from selective_replay.memory.strategy import RankedStrategy


class Distribution(RankedStrategy):
    """Keep a uniform sample of all that was ever offered: the highest of random keys."""

    def rank(self, rows: Columns) -> np.ndarray:
        return self.rng.random(len(rows["action"]))
