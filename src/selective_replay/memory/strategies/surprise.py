import numpy as np

from selective_replay.memory.batch import Columns
from selective_replay.memory.strategy import RankedStrategy


class Surprise(RankedStrategy):
    """Keep what the network predicted worst when it happened: the largest absolute TD errors."""

    needs = ("td_error",)

    def rank(self, rows: Columns) -> np.ndarray:
        return np.abs(rows["td_error"])
