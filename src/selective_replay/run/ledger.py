"""Which rows of the memory's life came from which bag, so that none is read twice or missed."""

import json
import sqlite3
from pathlib import Path
from typing import Any

from selective_replay.errors import InputError
from selective_replay.storage import Damaged, check_format

FORMAT = 1

Report = dict[str, Any]


class Ledger:
    """A reading brought rows `start` up to `stop`. If it reached the bag's end, it has a report."""

    def __init__(self, path: Path) -> None:
        self._database = database = sqlite3.connect(path, isolation_level=None)
        try:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            check_format(version or FORMAT, FORMAT, path)
            database.executescript(
                "CREATE TABLE IF NOT EXISTS readings (bag, bytes, start, stop, report);"
                "CREATE INDEX IF NOT EXISTS by_bag ON readings (bag);"
                f"PRAGMA user_version = {FORMAT}"
            )
        except sqlite3.DatabaseError as error:
            # Without it, rows would be read twice.
            raise InputError(f"{Damaged(path, error)}: restore it, or use another folder") from None

    def rewind(self, offered: int) -> None:
        """Forget what the memory does not have, as after a stop or a kill."""
        self._database.execute("DELETE FROM readings WHERE start > ?", (offered,))
        self._database.execute(
            "UPDATE readings SET stop = :at, report = NULL WHERE stop IS NULL OR stop > :at",
            {"at": offered},
        )

    def rows_taken(self, bag: bytes) -> int:
        query = "SELECT total(stop - start) FROM readings WHERE bag = ?"
        return int(self._database.execute(query, (bag,)).fetchone()[0])

    def report(self, bag: bytes, size: int) -> Report | None:
        """Return the report of a bag that was read to its end, unless it has grown since."""
        query = "SELECT report FROM readings WHERE bag = ? AND bytes = ? AND report NOT NULL"
        row = self._database.execute(query, (bag, size)).fetchone()
        return json.loads(row[0]) if row else None

    def begin(self, bag: bytes, size: int, start: int) -> None:
        self._database.execute(
            "INSERT INTO readings VALUES (?, ?, ?, NULL, NULL)", (bag, size, start)
        )

    def end(self, stop: int, report: Report | None) -> None:
        values = stop, report and json.dumps(report)
        self._database.execute(
            "UPDATE readings SET stop = ?, report = ? WHERE stop IS NULL", values
        )

    def close(self) -> None:
        self._database.close()
