"""Finding the lowest of many ranks that change one at a time."""

import heapq

import numpy as np

# A heap entry takes about 120 bytes, so this many slots share one.
SLOTS_FOR_EACH_ENTRY = 64


class MinHeap:
    """Ranks in an array, and only the lowest few in a heap, which is refilled when it runs out.

    A slot that was never set has rank minus infinity. Ties go to the first slot, so empty slots
    are taken first, in order.
    """

    def __init__(self, size: int) -> None:
        self.ranks = np.full(size, -np.inf)
        self.reindex()

    def reindex(self) -> None:
        """Call after writing to `ranks` directly."""
        ranks = self.ranks
        count = min(len(ranks), max(64, len(ranks) // SLOTS_FOR_EACH_ENTRY))
        cut = np.partition(ranks, count - 1)[count - 1]
        below = np.flatnonzero(ranks < cut)
        slots = np.concatenate((below, np.flatnonzero(ranks == cut)[: count - len(below)]))
        self._heap = sorted(zip(ranks[slots].tolist(), slots.tolist(), strict=True))
        self._bound, self._longest = self._heap[-1], count + count // 8
        self.rank: float = self._heap[0][0]

    def insert(self, slot: int, rank: float) -> None:
        """Give a rank to a slot that stood aside with rank infinity."""
        self.ranks[slot] = rank
        if (rank, slot) <= self._bound:
            heapq.heappush(self._heap, (rank, slot))
            self.rank = self._heap[0][0]
            if len(self._heap) > self._longest:
                self.reindex()

    def replace(self, rank: float) -> int:
        """Give the slot with the lowest rank a new one, and return that slot."""
        heap = self._heap
        slot: int = heapq.heappop(heap)[1]
        self.ranks[slot] = rank
        if (rank, slot) <= self._bound:
            heapq.heappush(heap, (rank, slot))
        if heap:
            self.rank = heap[0][0]
        else:
            self.reindex()
        return slot
