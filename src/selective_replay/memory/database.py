"""A memory on disk: one SQLite file, to which a save writes only the rows that are new."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from selective_replay.memory.layout import Column
from selective_replay.memory.replay import ReplayMemory
from selective_replay.storage import State, check_format, damaged, pack, unpack

FORMAT = 1


class MemoryFile:
    """Table `slots` holds each row's columns, packed in order; table `state` holds all the rest."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._saved_offers = 0

    def save(self, memory: ReplayMemory, owner_state: State) -> None:
        """Save the memory, and in the same transaction whatever its owner keeps beside it."""
        strategy = memory.episodic._strategy
        state = {
            "layout": {name: [c.dtype.str, c.shape] for name, c in memory._layout.items()},
            "precision": memory._precision.dtype.name,
            "offered": memory.offered,
            "sizes": [len(memory.fifo), len(memory.episodic)],
            "capacities": [memory.fifo.capacity, memory.episodic.capacity],
            "selection_rng": memory._selection_rng.bit_generator.state,
            "sampling_rng": memory._sampling_rng.bit_generator.state,
            "strategy": strategy.state() if strategy else None,
            "owner": owner_state,
        }
        with self._transaction() as database:
            database.execute(
                "CREATE TABLE IF NOT EXISTS slots (slot INTEGER PRIMARY KEY, row BLOB)"
            )
            database.execute(
                "CREATE TABLE IF NOT EXISTS state (one INTEGER PRIMARY KEY, data BLOB)"
            )
            database.execute(f"PRAGMA user_version = {FORMAT}")
            database.executemany("REPLACE INTO slots VALUES (?, ?)", self._new_rows(memory))
            database.execute("REPLACE INTO state VALUES (1, ?)", (pack(state),))
        self._saved_offers = memory.offered

    def load(self, memory: ReplayMemory) -> State | None:
        """Fill a new memory of the saved sizes. Return its owner's state, if any is saved."""
        if not self._path.exists():
            return None
        try:
            with self._transaction() as database:
                (version,) = database.execute("PRAGMA user_version").fetchone()
                if version == 0:  # Killed during the very first save.
                    return None
                check_format(version, FORMAT, self._path)
                (data,) = database.execute("SELECT data FROM state").fetchone()
                state = unpack(data, self._path)
                self._fill(memory, state, database.execute("SELECT slot, row FROM slots"))
        except sqlite3.DatabaseError as error:
            raise damaged(self._path, error) from None
        self._saved_offers = memory.offered
        return state["owner"]

    def _fill(self, memory: ReplayMemory, state: State, rows: sqlite3.Cursor) -> None:
        layout = state["layout"].items()
        memory._allocate({name: Column(np.dtype(t), tuple(shape)) for name, (t, shape) in layout})
        if state["capacities"] != [memory.fifo.capacity, memory.episodic.capacity]:
            raise damaged(self._path, f"its stores have {state['capacities']} rows, unlike these")
        if state["precision"] != memory._precision.dtype.name:
            raise damaged(self._path, f"its observations are {state['precision']}, unlike these")
        record = np.dtype([(name, c.dtype, c.shape[1:]) for name, c in memory._columns.items()])
        found = 0
        while chunk := rows.fetchmany(256):
            slots, packed = zip(*chunk, strict=True)
            if any(len(row) != record.itemsize for row in packed):
                raise damaged(self._path, "a row has the wrong size")
            records = np.frombuffer(b"".join(packed), record)
            for name, column in memory._columns.items():
                column[list(slots)] = records[name]
            found += len(slots)
        if found != sum(state["sizes"]):
            raise damaged(self._path, "rows are missing")
        memory._offered = state["offered"]
        memory.fifo._size, memory.episodic._size = state["sizes"]
        memory._selection_rng.bit_generator.state = state["selection_rng"]
        memory._sampling_rng.bit_generator.state = state["sampling_rng"]
        if memory.episodic._strategy:
            memory.episodic._strategy.restore(state["strategy"])

    def _new_rows(self, memory: ReplayMemory) -> Iterator[tuple[int, bytes]]:
        columns = memory._columns
        for start, store in ((0, memory.fifo), (memory.fifo.capacity, memory.episodic)):
            ids = columns["id"][start : start + len(store)]
            for slot in start + np.flatnonzero(ids >= self._saved_offers):
                yield int(slot), b"".join(column[slot].tobytes() for column in columns.values())

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self._path, isolation_level=None)) as database, database:
            database.execute("BEGIN")
            yield database
