from functools import cached_property

import numpy as np

from selective_replay import RankedStrategy
from selective_replay.memory.strategies.reservoir import STRATA
from selective_replay.memory.strategies.simhash import SimHash


class NoStrata(RankedStrategy):
    """One reservoir for all outcomes, which still favours what is unusual."""

    @cached_property
    def _buckets(self) -> SimHash:
        return SimHash(self.stored["observation"].shape[1:])

    def rank(self, rows: dict[str, np.ndarray]) -> np.ndarray:
        counts = self._buckets.count(rows["observation"], (STRATA * rows["action"]).tolist())
        return -self.rng.exponential(counts)
