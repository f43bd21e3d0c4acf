"""A priority queue over slots, which takes offers one at a time or many at once."""

import math
from collections.abc import Callable

import numpy as np

NO_SLOT = -1
OFFERS_AT_ONCE = 1024
"""At worst each is compared with every other, so more are taken in parts."""


class RankQueue:
    """Ranks in an array, with a sorted index of the lowest few that is refilled when it runs out.

    Ties go to the first slot, so empty slots, of rank minus infinity, are taken in order. A slot
    of rank infinity has left the queue. Queues may share `ranks`, if `holds` gives each its mask.
    """

    def __init__(self, ranks: np.ndarray, holds: Callable[[], np.ndarray] | None = None) -> None:
        self.ranks, self._holds = ranks, holds
        # A longer index is refilled less often, but each insertion copies it.
        self._indexed = max(64, min(len(ranks) // 8, 16 * math.isqrt(len(ranks))))
        self.reindex()

    @property
    def rank(self) -> float:
        """The lowest."""
        if not len(self._index):
            self._refill()
        return self._index.item(0).real if len(self._index) else math.inf

    def reindex(self) -> None:
        """Call after writing to `ranks` directly. The work waits until the index is needed."""
        self._index = np.empty(0, complex)

    def _refill(self, at_least: int = 0) -> None:
        held = self.ranks < np.inf
        slots = np.flatnonzero(held & self._holds() if self._holds else held)
        ranks, count = self.ranks[slots], max(self._indexed, at_least)
        if count < len(slots):
            cut = np.partition(ranks, count - 1)[count - 1]
            below = np.flatnonzero(ranks < cut)
            lowest = np.append(below, np.flatnonzero(ranks == cut)[: count - len(below)])
            ranks, slots = ranks[lowest], slots[lowest]
        self._index = _sorted_keys(ranks, slots)

    def replace(self, rank: float) -> int:
        """Give the slot with the lowest rank a new one, and return that slot."""
        if not len(self._index):
            self._refill()
        slot, last = int(self._index.item(0).imag), self._index.item(-1)
        self.ranks[slot], index = rank, self._index[1:]
        if (rank, slot) < (last.real, last.imag):
            at = index.searchsorted(key := complex(rank, slot))
            index = np.concatenate((index[:at], (key,), index[at:]))
        self._index = index
        return slot

    def offer_many(self, ranks: np.ndarray) -> tuple[np.ndarray, float]:
        """Do as `replace` would for each rank in turn that is then above the lowest.

        Return the slot that each one took, or `NO_SLOT`, and the highest rank that was pushed out.
        """
        slots, pushed_out = np.full(len(ranks), NO_SLOT), -math.inf
        for start in range(0, len(ranks), OFFERS_AT_ONCE):
            rows = start + np.flatnonzero(ranks[start : start + OFFERS_AT_ONCE] > self.rank)
            if len(rows):
                if len(rows) >= len(self._index):
                    self._refill(at_least=len(rows) + 1)
                lowest = self._index[: len(rows) + 1]
                rows = rows[_accepted(ranks[rows], lowest.real)]
                slots[rows], pushed_out = self._replace_many(ranks[rows], lowest)
        return slots, pushed_out

    def _replace_many(self, ranks: np.ndarray, lowest: np.ndarray) -> tuple[np.ndarray, float]:
        """The nth offer pushes out the nth lowest of the old ranks and the offers together."""
        count, old = len(ranks), len(lowest)
        rivals = np.flatnonzero(ranks <= (lowest[count].real if count < old else np.inf))
        together = np.concatenate((lowest.real, ranks[rivals]))
        order = together.argsort(kind="stable")
        leaving, is_offer = together[order], order >= old
        slots, highest = np.empty(count, np.intp), float(leaving[count - 1])
        if ((leaving[1:] == leaving[:-1]) & is_offer[1:] & (leaving[1:] <= highest)).any():
            # Slots decide a tie, and an offer's slot is known only when its turn has come.
            slots[:] = [self.replace(rank) for rank in ranks.tolist()]
            return slots, highest
        order, is_offer = order[:count], is_offer[:count]
        slots[~is_offer] = lowest.imag[order[~is_offer]]
        heirs, gone = np.flatnonzero(is_offer), rivals[order[is_offer] - old]
        for heir, earlier in zip(heirs.tolist(), gone.tolist(), strict=True):
            slots[heir] = slots[earlier]
        stays = np.ones(count, bool)
        stays[gone] = False
        self.ranks[slots[stays]] = ranks[stays]
        last, index = self._index[-1], self._index[count - len(gone) :]
        low = stays & (ranks <= last.real)
        keys = _sorted_keys(ranks[low], slots[low])
        keys = keys[: keys.searchsorted(last)]
        self._index = np.insert(index, index.searchsorted(keys), keys)[: self._indexed]
        return slots, highest


def _accepted(ranks: np.ndarray, lowest: np.ndarray) -> np.ndarray:
    """An offer gets in if more old ranks are below it than earlier offers have used up."""
    turns, accepted = np.arange(len(ranks)), np.ones(len(ranks), bool)
    doubtful = np.flatnonzero(ranks <= lowest.take(turns, mode="clip"))
    if len(ranks) > len(lowest):
        doubtful = np.union1d(doubtful, turns[len(lowest) :])
    ahead = (ranks >= ranks[doubtful, None]) & (turns < doubtful[:, None])
    accepted[doubtful] = ahead.sum(axis=1) < lowest.searchsorted(ranks[doubtful])
    return accepted


def _sorted_keys(ranks: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """Return `rank + slot * i`, since NumPy orders complex numbers as it would such pairs."""
    order = ranks.argsort()  # Far quicker than sorting the keys, and leaves them only the ties.
    keys = np.empty(len(order), complex)
    keys.real, keys.imag = ranks[order], slots[order]
    keys.sort(kind="stable")
    return keys
