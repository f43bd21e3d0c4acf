"""The two stores, each a window on the memory's preallocated columns."""

import numpy as np

from selective_replay.memory.fields import OBSERVATIONS, Batch, Columns
from selective_replay.memory.precision import Precision
from selective_replay.memory.strategies.base import Strategy
from selective_replay.persistence.storage import State


def gather(columns: Columns, slots: np.ndarray, precision: Precision) -> Batch:
    rows = {name: column.take(slots, 0) for name, column in columns.items()}
    if precision.compact:
        for name in OBSERVATIONS:
            rows[name] = precision.unpack(rows[name])
    return Batch(rows)


class Store:
    def __init__(self, columns: Columns, precision: Precision) -> None:
        self.columns = columns
        self._precision = precision
        self._size = 0
        self.capacity = len(columns["id"])

    def __len__(self) -> int:
        return self._size

    def contents(self) -> Batch:
        """Return a copy of what is kept, oldest first."""
        return self.take(np.argsort(self.ids))

    @property
    def ids(self) -> np.ndarray:
        """Those of the slots in use, as a view."""
        return self.columns["id"][: self._size]

    def take(self, slots: np.ndarray) -> Batch:
        return gather(self.columns, slots, self._precision)


class FifoStore(Store):
    """The newest transitions, in a ring."""

    next_slot = 0

    def restore(self, size: int, next_slot: int) -> None:
        self._size, self.next_slot = size, next_slot

    def offer(self, rows: Columns) -> None:
        count, capacity = len(rows["id"]), self.capacity
        row = max(0, count - capacity)
        while row < count:
            slot = (self.next_slot + row) % capacity
            run = min(count - row, capacity - slot)
            for name, column in self.columns.items():
                column[slot : slot + run] = (
                    rows[name] if run == count else rows[name][row : row + run]
                )
            row += run
        self._size = min(self._size + count, capacity)
        self.next_slot = (self.next_slot + count) % (capacity or 1)


class EpisodicStore(Store):
    """The transitions that a strategy chooses to keep."""

    def __init__(self, columns: Columns, precision: Precision, strategy: Strategy | None) -> None:
        super().__init__(columns, precision)
        self.strategy = strategy

    def state(self) -> State:
        return self.strategy.state() if self.strategy else {}

    def restore(self, size: int, state: State) -> None:
        """Take up the strategy's state, once the first `size` slots of the columns are filled."""
        self._size = size
        if self.strategy:
            self.strategy.restore(state)

    def offer(self, rows: Columns) -> None:
        if self.strategy is None:
            return
        pairs = [(column, rows[name]) for name, column in self.columns.items()]
        for row, slot in self.strategy.place(rows):
            for column, offered in pairs:
                column[slot] = offered[row]
            if slot == self._size:
                self._size += 1
