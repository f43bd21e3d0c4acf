"""Keeping a memory's file up to date: only what changed is written, and mostly in a thread."""

import math
import shutil
import zlib
from functools import partial
from pathlib import Path
from threading import Thread

from selective_replay.memory import tables
from selective_replay.memory.replay import ReplayMemory
from selective_replay.persistence.disk import Disk
from selective_replay.persistence.storage import Damaged, State, copy_before, replacing

MAX_COPIED_BYTES = 2**20
"""More than this is written straight from the stores, as a copy would break the budget."""
GROWTH_BETWEEN_COPIES = 1.25
"""A whole copy wears flash, so there are few. One lags by at most a fifth of all offers."""

Checksums = dict[tuple[str, int], int]


class MemoryFile:
    def __init__(self, path: Path, disk: Disk | None = None) -> None:
        self._path, self._disk = path, disk or Disk()
        self._writer: Thread | None = None
        self._pages: Checksums
        self._forget_file()

    def load(self, memory: ReplayMemory) -> State | None:
        """Fill a new memory of the saved sizes. Return its owner's state, if any is saved."""

        def read(file: Path) -> State | None:
            owner = tables.read(file, memory)
            if owner is not None and file == self._path:
                self._offered = memory.offered
                # An older format lacks some pages, so the next save writes them all.
                self._pages = _checksums(memory) if tables.is_current(file) else {}
                self._state = tables.packed_state(memory, owner)
            return owner

        return self._disk.load(self._path, read)

    def save(self, memory: ReplayMemory, owner_state: State, wait: bool = True) -> None:
        """Save the memory and what its owner keeps beside it, in one transaction.

        Without `wait`, it may return before the disk has it, or leave it to the next call.
        """
        if self._writer and self._writer.is_alive():
            if not wait:
                return
            self._writer.join()
        if not (existed := self._path.exists()):
            self._forget_file()
        state = tables.packed_state(memory, owner_state)
        if state == self._state:
            self._disk.faults.pop(self._path, None)
            return
        slots, pages = tables.slots_since(memory, self._offered), _checksums(memory)
        changed = {key for key, checksum in pages.items() if checksum != self._pages.get(key)}
        rows = tables.rows_in(memory, slots)
        parts = (page for page in tables.pages_of(memory) if page[:2] in changed)
        row_bytes = sum(column[:1].nbytes for column in memory.columns.values())
        if wait or len(slots) * row_bytes > MAX_COPIED_BYTES:
            self._save(tables.Changes(state, rows, parts), memory.offered, pages)
            if existed and not self._path.exists():  # It was set aside, and this may be our last.
                self.save(memory, owner_state)
        else:
            changes = tables.Changes(state, list(rows), list(parts))
            self._writer = Thread(target=self._save, args=(changes, memory.offered, pages))
            self._writer.start()

    def _forget_file(self) -> None:
        self._offered, self._state, self._pages = 0, b"", {}

    def _save(self, changes: tables.Changes, offered: int, pages: Checksums) -> None:
        if not self._disk.save(self._path, partial(self._write, changes)):
            return
        before = self._offered
        self._offered, self._state, self._pages = offered, changes.state, pages
        copy = copy_before(self._path)
        if _era(offered) > _era(before) or copy in self._disk.faults:
            self._disk.save(copy, self._copy)

    def _write(self, changes: tables.Changes) -> None:
        try:
            tables.write(self._path, changes)
        except Damaged as damage:
            self._disk.set_aside(self._path, damage)
            raise OSError("it was damaged, and the next save writes it anew") from None

    def _copy(self) -> None:
        with replacing(copy_before(self._path)) as partial_copy:
            shutil.copyfile(self._path, partial_copy)


def _era(offered: int) -> int:
    return int(math.log(offered + 1, GROWTH_BETWEEN_COPIES))


def _checksums(memory: ReplayMemory) -> Checksums:
    return {(name, start): zlib.crc32(data) for name, start, data in tables.pages_of(memory)}
