"""The two stores, each a window on the memory's preallocated columns."""

import numpy as np

from selective_replay.memory.batch import Batch, Columns
from selective_replay.memory.layout import OBSERVATIONS
from selective_replay.memory.precision import Precision
from selective_replay.memory.strategy import Strategy


def gather(columns: Columns, slots: np.ndarray, precision: Precision) -> Batch:
    rows = {name: column.take(slots, 0) for name, column in columns.items()}
    if precision.compact:
        for name in OBSERVATIONS:
            rows[name] = precision.unpack(rows[name])
    return Batch(rows)


class Store:
    def __init__(self, columns: Columns, precision: Precision) -> None:
        self._columns = columns
        self._precision = precision
        self._size = 0
        self.capacity = len(columns["id"])

    def __len__(self) -> int:
        return self._size

    def contents(self) -> Batch:
        """Return a copy of what is kept, oldest first."""
        order = np.argsort(self._columns["id"][: self._size])
        return gather(self._columns, order, self._precision)


class FifoStore(Store):
    """The newest rows, in a ring."""

    _next = 0

    def _offer(self, rows: Columns) -> None:
        count, capacity = len(rows["id"]), self.capacity
        row = max(0, count - capacity)
        while row < count:
            slot = (self._next + row) % capacity
            run = min(count - row, capacity - slot)
            for name, column in self._columns.items():
                column[slot : slot + run] = (
                    rows[name] if run == count else rows[name][row : row + run]
                )
            row += run
        self._size = min(self._size + count, capacity)
        self._next = (self._next + count) % (capacity or 1)


class EpisodicStore(Store):
    """The rows that a strategy chooses to keep."""

    def __init__(self, columns: Columns, precision: Precision, strategy: Strategy | None) -> None:
        super().__init__(columns, precision)
        self._strategy = strategy

    def _offer(self, rows: Columns) -> None:
        if self._strategy is None:
            return
        pairs = [(column, rows[name]) for name, column in self._columns.items()]
        for row, slot in self._strategy.place(rows):
            for column, offered in pairs:
                column[slot] = offered[row]
            if slot == self._size:
                self._size += 1
