"""The two stores, each a window on the memory's preallocated columns."""

import numpy as np

from selective_replay.memory.fields import Batch, Columns
from selective_replay.memory.precision import Precision
from selective_replay.memory.strategies.base import Strategy
from selective_replay.memory.strategies.rank_queue import NO_SLOT
from selective_replay.memory.template import Template
from selective_replay.persistence.storage import State

MANY_ROWS = 48
"""From here on, placing and copying transitions all at once is quicker than one by one."""
Form = Precision | Template
"""What makes a batch of stored rows."""


def gather(columns: Columns, slots: np.ndarray, form: Form) -> Batch:
    return form.batch_of({name: column.take(slots, 0) for name, column in columns.items()})


class Store:
    def __init__(self, columns: Columns, form: Form) -> None:
        self.columns = columns
        self._form = form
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
        return gather(self.columns, slots, self._form)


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

    def __init__(self, columns: Columns, form: Form, strategy: Strategy | None) -> None:
        super().__init__(columns, form)
        self.strategy = strategy

    def state(self) -> State:
        return self.strategy.state() if self.strategy else {}

    def arrays(self) -> Columns:
        """Return those of the strategy's state, which are its own and not copies."""
        return {name: each for name, each in self.state().items() if isinstance(each, np.ndarray)}

    def restore(self, size: int, state: State) -> None:
        """Take up the strategy's state, once the first `size` slots of the columns are filled."""
        self._size = size
        if self.strategy:
            self.strategy.restore(state)

    def offer(self, rows: Columns) -> None:
        if self.strategy is None:
            return
        pairs = [(column, rows[name]) for name, column in self.columns.items()]
        if len(rows["id"]) < MANY_ROWS or self.strategy.reads_back:
            for row, slot in self.strategy.place(rows):
                for column, offered in pairs:
                    column[slot] = offered[row]
                if slot == self._size:
                    self._size += 1
            return
        slots = self.strategy.place_many(rows)
        chosen = np.flatnonzero(slots != NO_SLOT)
        slots = slots[chosen]
        for column, offered in pairs:
            # A slot may be taken twice, and NumPy then keeps the last value.
            column[slots] = offered if len(chosen) == len(offered) else offered.take(chosen, 0)
        self._size = max(self._size, int(slots.max(initial=NO_SLOT)) + 1)
