"""Finding the lowest of many ranks that change one at a time."""

import math

import numpy as np


class Lowest:
    """Ranks in about sqrt(n) blocks, each with its minimum: a change scans two short arrays.

    A slot that was never set has rank minus infinity, so empty slots are taken first, in order.
    """

    def __init__(self, size: int) -> None:
        self.ranks = np.full(size, -np.inf)
        self._width = max(1024, math.isqrt(size))
        self.reindex()

    def reindex(self) -> None:
        """Call after writing to `ranks` directly."""
        starts = np.arange(0, len(self.ranks), self._width)
        self._minima = np.minimum.reduceat(self.ranks, starts)
        self._find()

    def replace(self, rank: float) -> int:
        """Give the slot with the lowest rank a new one, and return that slot."""
        slot = self._slot
        self.ranks[slot] = rank
        if len(self._minima) > 1:
            block = slot // self._width
            members = self.ranks[block * self._width : (block + 1) * self._width]
            self._minima[block] = members[members.argmin()]
        self._find()
        return slot

    def _find(self) -> None:
        start = int(self._minima.argmin()) * self._width
        self._slot = start + int(self.ranks[start : start + self._width].argmin())
        self.rank: float = self.ranks.item(self._slot)
