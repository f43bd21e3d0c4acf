from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from selective_replay.memory.fields import Columns
from selective_replay.memory.strategies.base import Options, Strategy
from selective_replay.memory.strategies.neighbours import Neighbours
from selective_replay.persistence.storage import State

FEWEST_WITH_NEIGHBOURS = 0.1


class Coverage(Strategy):
    """Keep the most varied transitions: the one with the most neighbours leaves, ties at random.

    A store larger than `coverage_group` is split into groups, and each offer competes in one
    of them, chosen at random. That bounds the cost of an offer, whatever the store's size.
    """

    compares = True
    slot_bytes = 8  # A count of neighbours, and a squared length.

    def __init__(self, stored: Columns, rng: np.random.Generator, options: Options) -> None:
        super().__init__(stored, rng, options)
        count = -(-self.capacity // (options.coverage_group or self.capacity))
        # Interleaved, so that the transitions that first fill the store are dealt out evenly.
        self._groups = [slice(first, None, count) for first in range(count)]
        self._neighbours = Neighbours(stored, options)
        self._compared = options.observation, options.action
        self._automatic = not options.coverage_distance
        self._counts = np.zeros(self.capacity, np.int32)
        self._filled = 0

    def place(self, rows: Columns) -> Iterator[tuple[int, int]]:
        neighbours = self._neighbours
        observations, actions = (rows[name] for name in self._compared)
        for row, point in enumerate(zip(observations, actions, strict=True)):
            if self._filled < self.capacity:
                yield row, self._filled
                neighbours.refresh(self._filled)
                self._filled += 1
                if self._filled == self.capacity:
                    self._count_all()
                continue
            group = self._groups[int(self.rng.random() * len(self._groups))]
            near = neighbours.near(*point, group)
            counts = self._counts[group] + near
            own_count = np.count_nonzero(near)
            most = max(own_count, counts.max())
            crowded = np.flatnonzero(counts == most)
            choice = int(self.rng.random() * (len(crowded) + (own_count == most)))
            if choice == len(crowded):
                continue
            leaver = int(crowded[choice])
            slot = group.start + leaver * group.step
            counts -= neighbours.near_slot(slot, group)
            counts[leaver] = own_count - near[leaver]
            self._counts[group] = counts
            yield row, slot
            neighbours.refresh(slot)
            if self._automatic and self._outgrown(counts):
                neighbours.distance = 0
                self._count_all()

    def _outgrown(self, group_counts: np.ndarray) -> bool:
        """Without neighbours every choice is a tie, and the store forgets like a FIFO."""
        if len(group_counts) == 1 or group_counts.any():
            return False
        return bool(np.count_nonzero(self._counts) < FEWEST_WITH_NEIGHBOURS * self.capacity)

    def _count_all(self) -> None:
        neighbours = self._neighbours
        neighbours.distance = neighbours.distance or neighbours.typical_distance(self._groups)
        for group in self._groups:
            for slot in range(self.capacity)[group]:
                self._counts[slot] = np.count_nonzero(neighbours.near_slot(slot, group)) - 1

    def state(self) -> State:
        distance = self._neighbours.distance
        return {"counts": self._counts, "filled": self._filled, "distance": distance}

    def restore(self, state: State) -> None:
        self._counts[:] = state["counts"]
        self._filled = state["filled"]
        self._neighbours.distance = state["distance"]
        for slot in range(self._filled):
            self._neighbours.refresh(slot)
