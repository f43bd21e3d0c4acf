"""Bringing an older ledger up to date.

Format 1 knew a bag only by its path and its size. Format 2 named a crossing by its transitions.
"""

import json
import math
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from selective_replay.datasets.rosbag2.bag import Bag
from selective_replay.datasets.rosbag2.experience import Experience
from selective_replay.datasets.rosbag2.finding import find_bags
from selective_replay.datasets.rosbag2.recordings import recordings_in
from selective_replay.errors import InputError
from selective_replay.settings.model import Settings
from selective_replay.training.bags.ledger import Ledger, Report


class Reading(NamedTuple):
    key: bytes
    size: int
    rows: int
    start: int
    stop: int
    report: Report | None
    """Only if the bag was read to its end."""

    @property
    def path(self) -> Path:
        return Path(os.fsdecode(self.key.partition(b" ")[2]))


def old_readings(ledger: Ledger) -> list[Reading]:
    found: dict[bytes, Reading] = {}
    query = "SELECT bag, bytes, start, coalesce(stop, start), report FROM readings ORDER BY rowid"
    for key, size, start, stop, report in ledger.database.execute(query):
        rows, first = (found[key].rows, found[key].start) if key in found else (0, start)
        report = report and json.loads(report)
        found[key] = Reading(key, size, rows + stop - start, first, stop, report)
    return list(found.values())


def migrate(
    ledger: Ledger, bags: Sequence[Bag], settings: Settings, offered: int
) -> Iterator[None]:
    """Read each bag that was learned once more, only to name its episodes. Yield to be stopped."""
    database = ledger.database
    database.execute("DELETE FROM readings WHERE start >= ?", (offered,))
    database.execute(
        "UPDATE readings SET stop = :at, report = NULL WHERE stop IS NULL OR stop > :at",
        {"at": offered},
    )
    readings = old_readings(ledger)
    places = {each.path for each in readings}
    for reading in readings:
        # One that is not among the bags this time may be later.
        if reading.rows and (bag := _find(reading, bags, places)):
            yield from _name_episodes(ledger, bag, reading, settings)
            database.execute("DELETE FROM readings WHERE bag = ?", (reading.key,))
            ledger.commit()


def name_crossings(ledger: Ledger, bag: Bag, settings: Settings) -> Iterator[None]:
    """Read a drive that format 2 has learned once more, only to name its crossings."""
    own = "pass IN (SELECT id FROM passes JOIN unnamed ON id = pass WHERE first_file = ?)"
    if not ledger.database.execute("SELECT 1 FROM unnamed").fetchone():
        return
    first_file = (bag.splits[0].fingerprint,)
    query = f"SELECT count(DISTINCT name), max(stop) FROM episodes WHERE {own}"
    learned, stop = ledger.database.execute(query, first_file).fetchone()
    if learned and (experience := Experience(bag, settings)).plan.odometry:
        # Of a drive that was not read to its end, it learned the first crossings that had a wait.
        left = math.inf if ledger.report(bag) else learned
        waits: list[bool] = []
        experience.on_pass = lambda account: waits.append(account.has_waited)
        for piece in experience.pieces():
            if piece and piece.completes:
                ledger.complete(piece.episode, stop)
                if not (left := left - waits[-1]):
                    break
            yield
    ledger.database.execute(f"DELETE FROM unnamed WHERE {own}", first_file)
    ledger.commit()


def _find(reading: Reading, bags: Sequence[Bag], places: set[Path]) -> Bag | None:
    """Look where it was, and then among the bags that are new by their path."""
    there = [bag for bag in bags if bag.path.resolve() == reading.path]
    with suppress(InputError):
        there = there or find_bags(reading.path)
    for bag in (*there, *(bag for bag in bags if bag.path.resolve() not in places)):
        sizes = [split.path.stat().st_size for split in bag.splits]
        for first in range(len(sizes)):
            if reading.size in (sums := list(accumulate(sizes[first:]))):
                return bag.part(bag.splits[first : first + sums.index(reading.size) + 1])
    # Only a file that was still being written can have grown. Another size is another recording.
    warnings = " ".join(reading.report["warnings"]) if reading.report else ""
    was_open = "cut off" in warnings or "never closed" in warnings
    return next((bag for bag in there if was_open and bag.size > reading.size), None)


def _name_episodes(
    ledger: Ledger, found: Bag, reading: Reading, settings: Settings
) -> Iterator[None]:
    finished, named = reading.report is not None and found.size == reading.size, 0
    for bag in recordings_in(found, ledger.extent):
        with suppress(InputError):  # The reading that follows says why.
            experience = Experience(bag, settings)
            ledger.begin(bag, experience.plan)
            # A drive gave other transitions then, so its count does not say how far it was read.
            limit = sys.maxsize if finished and experience.plan.odometry else reading.rows
            for piece in experience.pieces():
                if piece:
                    if (rows := min(piece.transitions.size, limit - named)) > 0:
                        named += rows
                        ledger.take(piece.episode, rows, min(reading.start + named, reading.stop))
                    if rows < piece.transitions.size:
                        return
                    if piece.completes:
                        ledger.complete(piece.episode, min(reading.start + named, reading.stop))
                yield
            ledger.end(bag, reading.stop, experience.report())
