import numpy as np

from selective_replay.memory.strategies.reservoir import Stratified


class NoCells(Stratified):
    """Every transition has the same weight, so each stratum is a uniform sample."""

    def _counts_of(self, rows: dict[str, np.ndarray], strata: list[int]) -> list[int]:
        return [1] * len(strata)
