"""Reservoir sampling: uniform as in the paper, or stratified by outcome."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from selective_replay.memory.fields import Columns
from selective_replay.memory.strategies.base import Options, RankedStrategy, Strategy
from selective_replay.memory.strategies.min_heap import MinHeap
from selective_replay.memory.strategies.simhash import SimHash
from selective_replay.persistence.storage import State


class Distribution(RankedStrategy):
    """Keep a uniform sample of all that was ever offered: the highest of random keys."""

    def rank(self, rows: Columns) -> np.ndarray:
        return self.rng.random(len(rows["reward"]))


STRATA = 3


def strata_of(rows: Columns) -> np.ndarray:
    """Return 0 where the episode goes on, 1 where it ends badly, and 2 where it ends well."""
    return np.where(rows["discount"], 0, 1 + (rows["reward"] > 0))


def positions_in(strata: np.ndarray) -> np.ndarray:
    """Return how many transitions of its own stratum come before each."""
    own = strata[:, None] == np.arange(STRATA)
    return own.cumsum(axis=0)[own] - 1


@lru_cache(maxsize=8)
def _spans(sizes: tuple[int, ...], capacity: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the size of each stratum that has transitions, and where its list of slots starts."""
    present = [stratum for stratum, size in enumerate(sizes) if size]
    return np.array([sizes[each] for each in present], float), np.array(present) * capacity


class Stratified(Strategy):
    """Give each outcome the same room and the same draws, and within it, favour what is unusual.

    A stratum is a weighted reservoir: the nth transition of a SimHash bucket has weight 1 / n.
    Room that a rare outcome does not need goes to the others.
    """

    compares, reads_back = True, False
    # A rank and a position, and for each stratum a rank and two indexes.
    slot_bytes = 12 + 15 * STRATA

    @classmethod
    def fixed_bytes(cls, observation_shape: tuple[int, ...]) -> int:
        return SimHash.nbytes(observation_shape)

    def __init__(self, stored: Columns, rng: np.random.Generator, options: Options) -> None:
        super().__init__(stored, rng, options)
        self._unpack, self._options = options.precision.unpack, options
        self._buckets = SimHash(stored[options.observation].shape[1:])
        self._ranks = np.full(self.capacity, -np.inf)
        self._positions = np.zeros(self.capacity, np.int32)
        self._members = np.zeros((STRATA, self.capacity), np.int32)
        self._lowest = [MinHeap(self.capacity) for _ in range(STRATA)]
        self.restore(self.state())

    def place(self, rows: Columns) -> Iterator[tuple[int, int]]:
        sizes, lowest = self._sizes, self._lowest
        # `strata_of`, which for a few transitions is quicker in plain Python.
        endings = zip(rows["discount"].tolist(), rows["reward"].tolist(), strict=True)
        strata = [0 if discount else 1 + (reward > 0) for discount, reward in endings]
        counts = self._counts_of(rows, strata)
        for row, noise in enumerate(self.rng.standard_exponential(len(strata)).tolist()):
            own, rank = strata[row], -noise * counts[row]
            if (slot := sum(sizes)) < self.capacity:
                self._join(own, slot, rank)
            elif (most := max(sizes)) > sizes[own] + 1:
                slot = self._release(sizes.index(most))
                self._join(own, slot, rank)
            elif rank > lowest[own].rank:
                slot = lowest[own].replace(rank)
            else:
                continue
            self._ranks[slot] = rank
            yield row, slot

    def skew_draws(self, slots: np.ndarray, chances: np.ndarray) -> None:
        sizes, starts = _spans(tuple(self._sizes), self.capacity)
        scaled = chances * len(sizes)
        which = scaled.astype(np.intp)
        positions = ((scaled - which) * sizes[which]).astype(np.intp)
        slots[:] = self._members.take(starts[which] + positions)

    def _counts_of(self, rows: Columns, strata: list[int]) -> list[int]:
        if not self._options.buckets:
            return [1] * len(strata)
        actions = rows[self._options.action].tolist()
        kinds = [own + STRATA * action for own, action in zip(strata, actions, strict=True)]
        return self._buckets.count(self._unpack(rows[self._options.observation]), kinds)

    def _join(self, stratum: int, slot: int, rank: float) -> None:
        self._positions[slot] = position = self._sizes[stratum]
        self._members[stratum, position] = slot
        self._sizes[stratum] += 1
        self._lowest[stratum].insert(slot, rank)

    def _release(self, stratum: int) -> int:
        """Take a stratum's lowest transition from it, and return the slot."""
        slot = self._lowest[stratum].replace(np.inf)
        self._sizes[stratum] -= 1
        last, position = self._members[stratum, self._sizes[stratum]], self._positions[slot]
        self._members[stratum, position], self._positions[last] = last, position
        return slot

    def state(self) -> State:
        return {"ranks": self._ranks, "positions": self._positions, "counts": self._buckets.counts}

    def restore(self, state: State) -> None:
        for name, array in self.state().items():
            array[:] = state[name]
        self._sizes: list[int] = []
        strata = np.where(self._ranks > -np.inf, strata_of(self.stored), -1)
        for stratum, lowest in enumerate(self._lowest):
            slots = np.flatnonzero(strata == stratum)
            self._members[stratum, self._positions[slots]] = slots
            self._sizes.append(len(slots))
            lowest.ranks[:] = np.where(strata == stratum, self._ranks, np.inf)
            lowest.reindex()
