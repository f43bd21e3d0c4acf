"""A memory as the tables of one SQLite file.

`slots` has each row's columns, packed in order. `pages` has the strategy's arrays in small parts,
and `state` all the rest. Every value is compressed with zlib, which also gives it a checksum.
"""

import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from selective_replay.errors import InputError
from selective_replay.memory.fields import layout_from
from selective_replay.memory.replay import ReplayMemory
from selective_replay.persistence import storage
from selective_replay.persistence.storage import Damaged, State, Unavailable

FORMAT = 2
SINCE_FORMAT_2 = ("arrivals", "inherited", "weights")
"""The arrays of `stratified` that format 1 lacks."""
PAGE_VALUES = 256
_TABLES = (
    "slots (slot INTEGER PRIMARY KEY, data BLOB)",
    "pages (name TEXT, start INTEGER, data BLOB, PRIMARY KEY (name, start))",
    "state (one INTEGER PRIMARY KEY, data BLOB)",
)
# SQLite's words for faults of the disk or of the moment. Python has their codes only from 3.11.
_PASSING = ("locked", "readonly", "unable to open", "disk I/O", "is full")

Page = tuple[str, int, bytes]


class Changes(NamedTuple):
    state: bytes
    rows: Iterable[tuple[int, bytes]]
    pages: Iterable[Page]


def packed_state(memory: ReplayMemory, owner: State) -> bytes:
    return storage.pack(memory.state() | {"owner": owner})


def slots_since(memory: ReplayMemory, offered: int) -> np.ndarray:
    """Return the slots whose transitions came after the first `offered`."""
    ids, stores = memory.columns["id"], ((0, memory.fifo), (memory.fifo.capacity, memory.episodic))
    return np.concatenate(
        [at + np.flatnonzero(ids[at : at + len(store)] >= offered) for at, store in stores]
    )


def rows_in(memory: ReplayMemory, slots: np.ndarray) -> Iterator[tuple[int, bytes]]:
    for slot in slots:
        yield int(slot), b"".join(column[slot].tobytes() for column in memory.columns.values())


def pages_of(memory: ReplayMemory) -> Iterator[Page]:
    for name, array in memory.episodic.arrays().items():
        for start in range(0, len(array), PAGE_VALUES):
            yield name, start, array[start : start + PAGE_VALUES].tobytes()


def write(path: Path, changes: Changes) -> None:
    with _transaction(path) as database:
        for table in _TABLES:
            database.execute(f"CREATE TABLE IF NOT EXISTS {table}")
        database.execute(f"PRAGMA user_version = {FORMAT}")
        for statement, records in (
            ("REPLACE INTO slots VALUES (?, ?)", changes.rows),
            ("REPLACE INTO pages VALUES (?, ?, ?)", changes.pages),
            ("REPLACE INTO state VALUES (1, ?)", [(changes.state,)]),
        ):
            compressed = ((*keys, zlib.compress(data, 1)) for *keys, data in records)
            database.executemany(statement, compressed)


def read(path: Path, memory: ReplayMemory) -> State | None:
    """Fill a new memory of the saved sizes and check it. Return its owner's state, if any."""
    try:
        with _transaction(path) as database:
            if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                return None  # Killed during the very first save.
            state = _state(database, path)
            _fill(memory, state, database, path)
    except Exception as error:
        memory.allocate({})
        if isinstance(error, InputError):
            raise
        # Garbled bytes may trip any of the layers that read them.
        raise Damaged(path, error) from None
    return state["owner"]


def read_owner(path: Path) -> State:
    """Return the owner's state alone, however large the memory is."""
    try:
        with _transaction(path) as database:
            return _state(database, path)["owner"]
    except (TypeError, zlib.error) as error:
        raise Damaged(path, error) from None


def is_current(path: Path) -> bool:
    with _transaction(path) as database:
        return _format(database) == FORMAT


def _format(database: sqlite3.Connection) -> int:
    return database.execute("PRAGMA user_version").fetchone()[0]


def _state(database: sqlite3.Connection, path: Path) -> State:
    if not 0 < (version := _format(database)) < 256:
        raise Damaged(path, "its header is garbled")
    storage.check_format(version, FORMAT, path, oldest=1)
    (data,) = database.execute("SELECT data FROM state").fetchone()
    return storage.unpack(zlib.decompress(data), path)


def _fill(memory: ReplayMemory, state: State, database: sqlite3.Connection, path: Path) -> None:
    memory.allocate(layout_from(state["layout"]))
    saved = *state["capacities"], state["precision"]
    if saved != (memory.fifo.capacity, memory.episodic.capacity, memory.precision.dtype.name):
        raise InputError(
            "{} has {:,} and {:,} transitions of {}: repeat its memory.* settings".format(
                path, *saved
            )
        )
    filled = _fill_slots(memory, database.execute("SELECT slot, data FROM slots"))
    arrays, pages = (
        memory.episodic.arrays(),
        database.execute("SELECT name, start, data FROM pages"),
    )
    missing = {(name, start) for name, start, _ in pages_of(memory)}
    for name, start, data in pages:
        missing.remove((name, start))
        array = arrays[name]
        array[start : start + PAGE_VALUES] = np.frombuffer(zlib.decompress(data), array.dtype)
    if any(name not in SINCE_FORMAT_2 or _format(database) > 1 for name, _ in missing):
        raise ValueError("ranks are missing")
    memory.restore(state, arrays)
    if not np.array_equal(filled, slots_since(memory, 0)):
        raise ValueError("transitions are missing")
    _check_ids(memory)


def _fill_slots(memory: ReplayMemory, rows: sqlite3.Cursor) -> np.ndarray:
    record = np.dtype([(name, c.dtype, c.shape[1:]) for name, c in memory.columns.items()])
    found = np.zeros(memory.fifo.capacity + memory.episodic.capacity, bool)
    while chunk := rows.fetchmany(256):
        slots = [slot for slot, _ in chunk]
        records = np.frombuffer(b"".join(zlib.decompress(data) for _, data in chunk), record)
        for name, column in memory.columns.items():
            column[slots] = records[name]
        found[slots] = True
    return np.flatnonzero(found)


def _check_ids(memory: ReplayMemory) -> None:
    """Find a save that reached the disk only in part."""
    recent, kept, offered = memory.fifo.ids, memory.episodic.ids, memory.offered
    if not np.array_equal(
        np.roll(recent, -memory.fifo.next_slot), np.arange(offered - len(recent), offered)
    ):
        raise ValueError("the FIFO does not hold the newest transitions")
    if len(np.unique(kept)) < len(kept) or kept.max(initial=-1) >= offered:
        raise ValueError("a transition is there twice, or was never offered")


@contextmanager
def _transaction(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, isolation_level=None)) as database, database:
            database.execute("PRAGMA cache_size = -128")  # kB. The usual 2 MB strain a budget.
            database.execute("BEGIN")
            yield database
    except sqlite3.Error as error:
        if any(words in str(error) for words in _PASSING):
            raise Unavailable(f"SQLite cannot use {path.name}: {error}") from None
        raise Damaged(path, error) from None
