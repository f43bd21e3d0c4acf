"""What a run has learned from bags, by content, so that nothing is learned twice or missed.

A file's fingerprint saves reading it again. An episode's name holds wherever it turns up: in a
converted copy, or in a recording that has grown. `stop` is how many transitions the memory has been
offered once it has that episode or file, so the ledger may safely run ahead of the memory.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from selective_replay.datasets.rosbag2.bag import Bag
from selective_replay.datasets.rosbag2.plan import Plan
from selective_replay.datasets.rosbag2.recordings import Extent, extent_of
from selective_replay.datasets.rosbag2.split import Split
from selective_replay.errors import InputError
from selective_replay.persistence.storage import Damaged, Unavailable, check_format
from selective_replay.settings.model import Settings
from selective_replay.settings.traits import Trait

FORMAT = 3
SCHEMA = f"""
BEGIN;
CREATE TABLE IF NOT EXISTS passes (id INTEGER PRIMARY KEY, first_file, options, plan);
CREATE TABLE IF NOT EXISTS episodes (name, rows, stop, pass);
CREATE INDEX IF NOT EXISTS by_name ON episodes (name);
CREATE TABLE IF NOT EXISTS files (fingerprint PRIMARY KEY, stop, pass, report);
CREATE TABLE IF NOT EXISTS extents (fingerprint PRIMARY KEY, first, last, static);
CREATE TABLE IF NOT EXISTS readings (bag, bytes, start, stop, report); -- All that format 1 had.
CREATE TABLE IF NOT EXISTS complete (name PRIMARY KEY, stop);
-- Format 2 named a crossing by its transitions. These are the passes that it had made.
CREATE TABLE IF NOT EXISTS unnamed AS SELECT id AS pass FROM passes;
PRAGMA user_version = {FORMAT};
COMMIT;
"""
TOPIC_SETTINGS = Settings.names(Trait.BAG_TOPIC)
DRIVE_SETTINGS = Settings.names(Trait.BAG_DRIVE)

Report = dict[str, Any]


def options_of(settings: Settings) -> dict[str, Any]:
    """Return the settings that decide what a bag gives, and that a run does not fix by itself."""
    values = settings.flat()
    return {name: values[name] for name in (*TOPIC_SETTINGS, *DRIVE_SETTINGS)}


class Pass(NamedTuple):
    """How a recording was read."""

    first_file: bytes
    options: dict[str, Any]
    plan: Plan


class Ledger:
    """Nothing that is written counts before `commit`."""

    def __init__(self, path: Path, settings: Settings, only_look: bool = False) -> None:
        self._path, self._options = path, json.dumps(options_of(settings))
        with self.named_errors():
            self.database = database = sqlite3.connect(":memory:" if only_look else path)
            if only_look and path.exists():
                with closing(sqlite3.connect(path)) as stored:
                    stored.backup(database)
            (version,) = database.execute("PRAGMA user_version").fetchone()
            check_format(version, FORMAT, path, oldest=0)
            if (found := database.execute("PRAGMA quick_check").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(found)
            self.is_new = not version
            if version != FORMAT:
                database.executescript(SCHEMA)

    @contextmanager
    def named_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise Unavailable(f"cannot use {self._path}: {error}") from None
        except sqlite3.DatabaseError as error:
            damage = Damaged(self._path, " ".join(str(error).split()))
            raise InputError(f"{damage}: restore it, or use another folder") from None

    def rewind(self, offered: int) -> None:
        """Forget what the memory does not have, as after a stop or a kill."""
        for table in ("episodes", "files", "complete"):
            self.database.execute(f"DELETE FROM {table} WHERE stop > ?", (offered,))
        self.database.execute(
            "DELETE FROM passes WHERE id NOT IN (SELECT pass FROM episodes UNION "
            "SELECT pass FROM files)"
        )
        self.database.execute("DELETE FROM unnamed WHERE pass NOT IN (SELECT id FROM passes)")

    def extent(self, split: Split) -> Extent:
        query = "SELECT first, last, static FROM extents WHERE fingerprint = ?"
        if row := self.database.execute(query, (split.fingerprint,)).fetchone():
            return Extent(*row)
        values = split.fingerprint, *(extent := extent_of(split))
        self.database.execute("INSERT INTO extents VALUES (?, ?, ?, ?)", values)
        return extent

    def report(self, bag: Bag) -> Report | None:
        """Return its report if every file was read. What gave nothing may with other settings."""
        query = "SELECT report, options FROM files JOIN passes ON id = pass WHERE fingerprint = ?"
        rows = [self.database.execute(query, (s.fingerprint,)).fetchone() for s in bag.splits]
        if not (rows and all(rows)):
            return None
        reports = [(json.loads(report), options) for report, options in rows]
        known = all("rows" in report or options == self._options for report, options in reports)
        return reports[0][0] if known else None

    def passes(self) -> Iterator[Pass]:
        """Yield those that brought transitions."""
        query = (
            "SELECT first_file, options, plan FROM passes WHERE id IN (SELECT pass FROM episodes)"
        )
        for first_file, options, plan in self.database.execute(query):
            yield Pass(first_file, json.loads(options), Plan(*json.loads(plan)))

    def begin(self, bag: Bag, plan: Plan) -> None:
        self._first_file = bag.splits[0].fingerprint
        values = self._first_file, self._options, json.dumps(plan)
        query = "INSERT INTO passes VALUES (NULL, ?, ?, ?)"
        self._pass = self.database.execute(query, values).lastrowid

    def rows_taken(self, episode: bytes) -> tuple[int, int]:
        """Return how many the memory has, and how many of those came from other files."""
        query = (
            "SELECT total(rows), total(rows * (first_file != ?)) "
            "FROM episodes JOIN passes ON id = pass WHERE name = ?"
        )
        taken, elsewhere = self.database.execute(query, (self._first_file, episode)).fetchone()
        return int(taken), int(elsewhere)

    def take(self, episode: bytes, rows: int, stop: int) -> None:
        values = episode, rows, stop, self._pass
        self.database.execute("INSERT INTO episodes VALUES (?, ?, ?, ?)", values)

    def complete(self, crossing: bytes, stop: int) -> None:
        """Note that it is learned. Another cut of the drive gives other rows, but nothing new."""
        self.database.execute("INSERT OR IGNORE INTO complete VALUES (?, ?)", (crossing, stop))

    def is_complete(self, crossing: bytes) -> bool:
        query = "SELECT 1 FROM complete WHERE name = ?"
        return bool(self.database.execute(query, (crossing,)).fetchone())

    def end(self, bag: Bag, stop: int, report: Report) -> None:
        rows = [(each.fingerprint, stop, self._pass, json.dumps(report)) for each in bag.splits]
        self.database.executemany("REPLACE INTO files VALUES (?, ?, ?, ?)", rows)

    def commit(self) -> None:
        self.database.commit()

    def close(self) -> None:
        self.database.close()
