"""What a selection strategy is."""

from __future__ import annotations  # Or naming `np.random` would load it into the driver.

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from selective_replay.errors import InputError
from selective_replay.memory.fields import Columns, all_finite
from selective_replay.memory.precision import Precision
from selective_replay.memory.strategies.rank_queue import NO_SLOT, RankQueue
from selective_replay.persistence.storage import State


@dataclass(frozen=True)
class Options:
    """Settings that only some strategies read."""

    coverage_distance: float = 0.0
    coverage_group: int = 1000
    precision: Precision = field(default_factory=Precision)
    """Strategies see observations as they are stored. Its `unpack` gives their values."""
    observation: str = "observation"
    """With `action`, the columns by which to compare transitions: a vector and a whole number."""
    action: str = "action"
    buckets: bool = True


class Strategy(ABC):
    """Chooses which offered transitions the episodic store keeps, and whose place they take."""

    needs: ClassVar[tuple[str, ...]] = ()
    """Further columns that offered transitions must have, each with one number a transition."""
    compares: ClassVar[bool] = False
    """Whether it compares transitions with each other, by the columns that `Options` names."""
    reads_back: ClassVar[bool] = True
    """Whether `place` looks at a transition in `self.stored` after it has placed it."""
    slot_bytes: ClassVar[int]
    """What the strategy itself keeps for each slot. It counts against a budget."""

    @classmethod
    def fixed_bytes(cls, observation_shape: tuple[int, ...]) -> int:
        """Return what it keeps whatever the number of slots. That counts too."""
        return 0

    def __init__(self, stored: Columns, rng: np.random.Generator, options: Options) -> None:
        self.stored = stored
        self.capacity = len(stored["reward"])
        self.rng = rng

    @abstractmethod
    def place(self, rows: Columns) -> Iterator[tuple[int, int]]:
        """Yield the index and slot of each one to keep. Empty slots are to be filled in order.

        With `reads_back`, the transition is in `self.stored` by the time the iterator goes on.
        """

    def place_many(self, rows: Columns) -> np.ndarray:
        """Do as `place` does, and return each one's slot or `NO_SLOT`. Not with `reads_back`."""
        slots = np.full(len(rows["id"]), NO_SLOT)
        for row, slot in self.place(rows):
            slots[row] = slot
        return slots

    def weights_of(self, slots: np.ndarray) -> np.ndarray | None:
        """Return what a loss should multiply these draws by, if it should."""
        return None

    def skew_draws(self, slots: np.ndarray, chances: np.ndarray) -> None:  # noqa: B027
        """Change `slots`, if not all are to be equally likely. Each has a number from 0 to 1."""

    @abstractmethod
    def state(self) -> State:
        """Return numbers, and arrays of one dimension. The arrays are the strategy's own."""

    @abstractmethod
    def restore(self, state: State) -> None: ...


class RankedStrategy(Strategy):
    """A bounded priority queue: a transition is ranked once, and the lowest leaves first."""

    reads_back = False
    slot_bytes = 10  # A rank, and a share of the index over the ranks.

    def __init__(self, stored: Columns, rng: np.random.Generator, options: Options) -> None:
        super().__init__(stored, rng, options)
        self._lowest = RankQueue(np.full(self.capacity, -np.inf))
        # Only above this rank does the store hold everything offered, which a merge must know.
        self._highest_dropped = -np.inf

    @abstractmethod
    def rank(self, rows: Columns) -> np.ndarray:
        """Return a finite rank for each transition.

        `rows` has the columns given to `add`, and `id`. Draw random numbers from `self.rng`.
        """

    def place(self, rows: Columns) -> Iterator[tuple[int, int]]:
        lowest = self._lowest
        for row, rank in enumerate(self._checked_ranks(rows).tolist()):
            dropped = rank
            # After a merge, slots stay free for the ranks that every part would have kept.
            if rank > lowest.rank and rank > self._highest_dropped:
                dropped = lowest.rank
                yield row, lowest.replace(rank)
            if dropped > self._highest_dropped:
                self._highest_dropped = dropped

    def place_many(self, rows: Columns) -> np.ndarray:
        ranks = self._checked_ranks(rows)
        ranks = np.where(ranks > self._highest_dropped, ranks, -np.inf)
        slots, pushed_out = self._lowest.offer_many(ranks)
        refused = float(ranks[slots == NO_SLOT].max(initial=-np.inf))
        self._highest_dropped = max(self._highest_dropped, pushed_out, refused)
        return slots

    def _checked_ranks(self, rows: Columns) -> np.ndarray:
        ranks = np.asarray(self.rank(rows), float)
        if ranks.shape != rows["id"].shape or not all_finite(ranks):
            raise InputError(
                f"{type(self).__name__}.rank should give one finite number a transition"
            )
        return ranks

    def state(self) -> State:
        return {"ranks": self._lowest.ranks, "highest_dropped": self._highest_dropped}

    def restore(self, state: State) -> None:
        self._lowest.ranks[:] = state["ranks"]
        self._lowest.reindex()
        self._highest_dropped = state["highest_dropped"]
