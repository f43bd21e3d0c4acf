"""Reservoir sampling: uniform as in the paper, or stratified by outcome."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache, partial

import numpy as np

from selective_replay.memory.fields import Columns
from selective_replay.memory.strategies.base import Options, RankedStrategy, Strategy
from selective_replay.memory.strategies.calibration import offers_stood_for, say_of_each
from selective_replay.memory.strategies.rank_queue import NO_SLOT, RankQueue
from selective_replay.memory.strategies.simhash import MOST, SimHash, Whole, counter_of
from selective_replay.persistence.storage import State


class Distribution(RankedStrategy):
    """Keep a uniform sample of all that was ever offered: the highest of random keys."""

    def rank(self, rows: Columns) -> np.ndarray:
        return self.rng.random(len(rows["reward"]))


STRATA = 3
REWEIGH_AFTER = 1 / 16
"""Weighing reads every slot, so it waits until a stratum or the offers have changed this much."""
HASHED_AT_ONCE = 256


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
    Room that a rare outcome does not need goes to the others. Draws come with weights that give
    each bucket's outcomes their offered shares again.
    """

    compares, reads_back = True, False
    # 43 bytes are held, and the rest is room to work in. Stored memories were sized by this figure.
    slot_bytes = 57

    @classmethod
    def fixed_bytes(cls, observation_shape: tuple[int, ...]) -> int:
        return SimHash.nbytes(observation_shape)

    def __init__(self, stored: Columns, rng: np.random.Generator, options: Options) -> None:
        super().__init__(stored, rng, options)
        self._unpack, self._options = options.precision.unpack, options
        self._hash = SimHash(stored[options.observation].shape[1:])
        self._ranks = np.full(self.capacity, -np.inf)
        self._strata = np.full(self.capacity, -1, np.int8)
        self._positions = np.zeros(self.capacity, np.int32)
        self._members = np.zeros((STRATA, self.capacity), np.int32)
        self._buckets = np.zeros(self.capacity, np.uint16)
        self._arrivals = np.ones(self.capacity, np.uint16)
        """Which transition of its bucket and kind each one was."""
        self._inherited = np.full(self.capacity, np.inf, np.float32)
        """The threshold that each one passed in the memory that it was merged from."""
        self._weights = np.ones(self.capacity, np.float32)
        self._lowest = [
            RankQueue(self._ranks, partial(np.equal, self._strata, own)) for own in range(STRATA)
        ]
        self.restore({})

    def __setstate__(self, state: State) -> None:
        vars(self).update(state)
        if "_weights" not in state:  # Stable-Baselines3 pickled it, before there were weights.
            Stratified.__init__(self, self.stored, self.rng, self._options)
            arrays = {"ranks": state["_ranks"], "positions": state["_positions"]}
            self.restore(arrays | {"counts": state["_buckets"].counts})

    def place(self, rows: Columns) -> Iterator[tuple[int, int]]:
        sizes, lowest = self._sizes, self._lowest
        noises = self.rng.standard_exponential(len(rows["id"]))
        columns = rows["discount"], rows["reward"], rows[self._options.action]
        listed = (each.tolist() for each in (*columns, self._buckets_of(rows), noises))
        self._offers += len(noises)
        for row, (discount, reward, action, bucket, noise) in enumerate(zip(*listed, strict=True)):
            own, arrival = 0 if discount else 1 + (reward > 0), 1
            if self._options.buckets:
                arrival = self._hash.count(counter_of(bucket, own + STRATA * action))
            rank = -noise * arrival
            if (slot := sum(sizes)) < self.capacity:
                self._join(own, slot, rank)
            elif (most := max(sizes)) > sizes[own] + 1:
                slot = lowest[donor := sizes.index(most)].replace(np.inf)
                self._leave(donor, [slot])
                self._join(own, slot, rank)
            elif rank > lowest[own].rank:
                slot = lowest[own].replace(rank)
            else:
                continue
            self._note(own, slot, bucket, arrival)
            self._placed[own] += 1
            yield row, slot

    def place_many(self, rows: Columns) -> np.ndarray:
        strata, buckets = strata_of(rows), self._buckets_of(rows)
        arrivals = np.ones(len(strata), np.uint16)
        if self._options.buckets:
            kinds = strata + STRATA * rows[self._options.action]
            arrivals = self._hash.count_many(counter_of(buckets, kinds))
        ranks = -self.rng.standard_exponential(len(strata)) * arrivals
        slots, filled = np.full(len(strata), NO_SLOT), sum(self._sizes)
        free = min(len(strata), self.capacity - filled)
        slots[:free] = np.arange(filled, filled + free)
        donors, turns = self._plan_transfers(strata, free)
        joins = donors >= 0
        joins[:free] = True
        for own in turns:
            is_own, gives = strata == own, donors == own
            if len(joining := (is_own & joins).nonzero()[0]):
                self._join_many(own, slots[joining], ranks[joining])
            # To give up its lowest slot, a stratum takes an offer of infinite rank.
            if len(offers := (is_own & ~joins | gives).nonzero()[0]):
                offered = np.where(gives, np.inf, ranks)[offers]
                slots[offers] = self._lowest[own].offer_many(offered)[0]
                self._leave(own, slots[gives].tolist())
            kept = (is_own & (slots != NO_SLOT)).nonzero()[0]
            self._note(own, slots[kept], buckets[kept], arrivals[kept])
            self._placed[own] += len(kept)
        self._offers += len(strata)
        return slots

    def _plan_transfers(self, strata: np.ndarray, free: int) -> tuple[np.ndarray, list[int]]:
        """Return which stratum gives each transition a slot, or -1, after `free` took empty ones.

        Also return the strata in an order in which each comes after those that give to it. There
        is one, because a stratum that has caught up with the largest never falls behind again.
        """
        sizes = self._sizes + np.bincount(strata[:free], minlength=STRATA)
        donors, caught_up = np.full(len(strata), -1), np.full(STRATA, -1)
        start, each = free, np.arange(STRATA)[:, None]
        while (is_behind := sizes + 1 < sizes.max()).any():
            rows = start + is_behind[strata[start:]].nonzero()[0]
            if not len(rows):
                break
            # The largest give in turn, a level at a time, until a taker has caught up with them.
            levels = sizes.max() - np.arange(len(rows))
            depths, givers = (sizes >= levels[:, None]).nonzero()
            takes = strata[rows] == each
            before = sizes[:, None] + takes.cumsum(axis=1) - takes
            count = np.count_nonzero(
                before[is_behind].max(axis=0) + 1 < levels[depths[: len(rows)]]
            )
            donors[rows[:count]], start = givers[:count], rows[count - 1] + 1
            sizes += takes[:, :count].sum(axis=1) - np.bincount(givers[:count], minlength=STRATA)
            caught_up[is_behind] = start
        return donors, caught_up.argsort().tolist()

    def _buckets_of(self, rows: Columns) -> np.ndarray:
        observations = rows[self._options.observation]
        if not self._options.buckets:
            return np.zeros(len(observations), np.int64)
        return self._hash.buckets_of(self._unpack(observations))

    def _join(self, stratum: int, slot: int, rank: float) -> None:
        self._positions[slot] = position = self._sizes[stratum]
        self._members[stratum, position], self._strata[slot] = slot, stratum
        self._sizes[stratum] += 1
        self._ranks[slot] = rank
        self._lowest[stratum].reindex()

    def _join_many(self, stratum: int, slots: np.ndarray, ranks: np.ndarray) -> None:
        self._positions[slots] = positions = self._sizes[stratum] + np.arange(len(slots))
        self._members[stratum, positions], self._strata[slots] = slots, stratum
        self._sizes[stratum] += len(slots)
        self._ranks[slots] = ranks
        self._lowest[stratum].reindex()

    def _leave(self, stratum: int, slots: list[int]) -> None:
        """Fill each one's place in the stratum's list with the last of that list."""
        members, positions = self._members[stratum].data, self._positions.data
        size = self._sizes[stratum]
        for slot in slots:
            size -= 1
            last, position = members[size], positions[slot]
            members[position], positions[last] = last, position
        self._sizes[stratum] = size

    def _note(self, stratum: int, slots: Whole, buckets: Whole, arrivals: Whole) -> None:
        self._buckets[slots], self._arrivals[slots] = buckets, arrivals
        self._inherited[slots] = np.inf
        self._weights[slots] = self._mean_weights[stratum]  # Until the next weighing.

    def skew_draws(self, slots: np.ndarray, chances: np.ndarray) -> None:
        sizes, starts = _spans(tuple(self._sizes), self.capacity)
        scaled = chances * len(sizes)
        which = scaled.astype(np.intp)
        positions = ((scaled - which) * sizes[which]).astype(np.intp)
        slots[:] = self._members.take(starts[which] + positions)

    def weights_of(self, slots: np.ndarray) -> np.ndarray:
        changes = zip(self._placed, self._sizes, strict=True)
        if len(slots) and (
            self._offers > (1 + REWEIGH_AFTER) * self._offers_weighed
            or any(placed > REWEIGH_AFTER * size for placed, size in changes)
        ):
            self._weigh()
        return self._weights.take(slots)

    def thresholds(self) -> np.ndarray:
        """Return, for each slot in use, how far below 0 its rank could have been and still stay."""
        sizes, filled = np.array(self._sizes), sum(self._sizes)
        # Only a stratum that can get no more room has dropped anything.
        drops = (sizes + 1 >= sizes.max()) & (filled == self.capacity)
        own = [
            -each.rank if full else np.inf for each, full in zip(self._lowest, drops, strict=True)
        ]
        return np.minimum(np.take(own, self._strata[:filled]), self._inherited[:filled])

    def _weigh(self) -> None:
        sizes, filled = np.array(self._sizes), sum(self._sizes)
        strata, arrivals = self._strata[:filled].astype(np.intp), self._arrivals[:filled]
        thresholds, buckets = self.thresholds(), self._buckets[:filled].astype(np.int64)
        kinds, counts = STRATA * self.stored[self._options.action][:filled], self._hash.counts
        counters = counter_of(buckets, kinds + strata)
        # A counter stops at its largest value, and without buckets it stays at 0.
        counted = np.where(arrivals < MOST, counts[counters], 0)
        weights = offers_stood_for(arrivals, thresholds, counters, counted)
        if self._options.buckets:
            offered = np.zeros(filled)
            for own in np.flatnonzero(sizes):
                offered += counts[counter_of(buckets, kinds + own)]
            weights *= say_of_each(np.maximum(offered, 1), thresholds.min())
        # A stratum's draws are shared among its transitions, so its total is its mean weight.
        totals = np.bincount(strata, weights, STRATA)
        scale = np.count_nonzero(sizes) / totals.sum()
        self._weights[:filled] = weights * (scale * sizes)[strata]
        self._mean_weights = (scale * totals).tolist()
        self._placed, self._offers_weighed = [0] * STRATA, self._offers

    def state(self) -> State:
        return {
            "ranks": self._ranks,
            "positions": self._positions,
            "counts": self._hash.counts,
            "arrivals": self._arrivals,
            "inherited": self._inherited,
            "weights": self._weights,
            "mean_weights": list(self._mean_weights),
            "placed": list(self._placed),
            "offers": [self._offers, self._offers_weighed],
        }

    def restore(self, state: State) -> None:
        """What `state` lacks, as after a merge or in format 1, is as in a new memory."""
        self._mean_weights = list(state.get("mean_weights", [1.0] * STRATA))
        self._placed = list(state.get("placed", [0] * STRATA))
        self._offers, self._offers_weighed = state.get("offers", (0, -1))
        for name, own in self.state().items():
            if isinstance(own, np.ndarray) and name in state:
                own[:] = state[name]
        self._strata[:] = np.where(self._ranks > -np.inf, strata_of(self.stored), -1)
        self._sizes: list[int] = []
        for stratum, lowest in enumerate(self._lowest):
            slots = np.flatnonzero(self._strata == stratum)
            self._members[stratum, self._positions[slots]] = slots
            self._sizes.append(len(slots))
            lowest.reindex()
        for start in range(0, sum(self._sizes), HASHED_AT_ONCE):
            part = slice(start, start + HASHED_AT_ONCE)
            self._buckets[part] = self._buckets_of({n: c[part] for n, c in self.stored.items()})
