"""Turning drives into transitions in worker processes, ahead of the learner.

The results are taken in the bags' order, so the policy is that of one process.
"""

import os
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any
from warnings import catch_warnings, simplefilter

from selective_replay.datasets.rosbag2.bag import Bag
from selective_replay.datasets.rosbag2.experience import Experience, Piece
from selective_replay.errors import InputError
from selective_replay.settings.model import Settings
from selective_replay.stop import Interrupted, interruptible
from selective_replay.training.bags.passes import NotedPass

MAX_BYTES = 32 * 2**20
"""A drive that gives more is streamed by the main process instead."""
DRIVES_A_WORKER = 4
"""joblib hands out work however slowly its results are taken, so it gets only this much at once."""
WORTH_WORKERS = 50_000
"""Fewer messages are read in the time that workers take to start."""


class Reading:
    """All that an `Experience` gave, to be gone through in its place."""

    def __init__(self, experience: Experience) -> None:
        self.plan, self.share, self.read_to_its_end = experience.plan, 0.0, True
        self.kept: list[Piece] = []
        self.crossings: list[NotedPass] = []
        self.ending: dict[str, Any] | str = ""
        """The report, or why the drive gave nothing."""

    def pieces(self) -> Iterator[Piece]:
        for number, piece in enumerate(self.kept):
            self.share = number / len(self.kept)
            yield piece
        if isinstance(self.ending, str):
            raise InputError(self.ending)

    def report(self) -> dict[str, Any]:
        assert not isinstance(self.ending, str)
        return self.ending


def read_whole(bag: Bag, settings: Settings, folder: Path) -> Reading | str:
    """In a worker. Return the reading, or else why the main process has to read the bag."""
    with suppress(OSError):
        os.chdir(folder)
    if not all(split.path.exists() for split in bag.splits):
        return "a worker does not find it at that path"
    try:
        experience = Experience(bag, settings)
    except InputError:
        return ""
    reading, size = Reading(experience), 0
    experience.on_pass = lambda account: reading.crossings.append(NotedPass.of(account, settings))
    try:
        for piece in filter(None, experience.pieces()):
            reading.kept.append(piece)
            size += sum(column.nbytes for column in piece.transitions)
            if size + sum(len(each.clip) for each in reading.crossings) > MAX_BYTES:
                return ""
        reading.ending = experience.report()
    except InputError as error:
        if not experience.read_to_its_end:
            return ""
        reading.ending = str(error)
    return reading


class ReadAhead:
    def __init__(self, settings: Settings, warn: Callable[[str], None]) -> None:
        self._settings, self._warn, self._held = settings, warn, ExitStack()
        self._drives: dict[tuple[bytes, ...], Bag] = {}
        self._messages = 0
        self._results: Iterator[tuple[Bag, Reading | str]] = iter(())

    def consider(self, bag: Bag) -> None:
        """Recorded transitions are left out: they take no longer to read than to send."""
        experience = Experience(bag, self._settings)
        if not experience.plan.transitions:
            self._drives.setdefault(tuple(split.fingerprint for split in bag.splits), bag)
            self._messages += experience.message_count

    def start(self) -> None:
        own = self._settings.bag
        is_long = len(self._drives) > 1 and (own.jobs or self._messages >= WORTH_WORKERS)
        if not self._drives or (own.backend == "local" and (own.jobs == 1 or not is_long)):
            return
        from joblib import effective_n_jobs

        from selective_replay.workers import workers_on

        self._held.enter_context(workers_on(own.backend))
        if (workers := min(effective_n_jobs(own.jobs or -1), len(self._drives))) > 1:
            self._results = self._held.enter_context(closing(self._read(workers)))

    def take(self, bag: Bag) -> Reading | None:
        """Ask in the order of `consider`. None means that the caller has to read it."""
        if not any(bag is each for each in self._drives.values()):
            return None
        try:
            with interruptible():
                found = next((result for each, result in self._results if each is bag), "")
        except Interrupted:
            return None
        except BrokenExecutor:
            found = "a worker has died, perhaps for lack of memory"
        if found and isinstance(found, str):
            self._warn(f"warning: {bag.path} is read here, since {found}")
        return None if isinstance(found, str) else found

    def close(self) -> None:
        with catch_warnings():
            simplefilter("ignore")  # Of results that a stopped run leaves unused.
            self._held.close()

    def _read(self, workers: int) -> Generator[tuple[Bag, Reading | str], None, None]:
        from joblib import Parallel, delayed

        drives, step = list(self._drives.values()), DRIVES_A_WORKER * workers
        with Parallel(workers, return_as="generator", batch_size=1, max_nbytes=None) as parallel:
            for some in (drives[first : first + step] for first in range(0, len(drives), step)):
                calls = (delayed(read_whole)(bag, self._settings, Path.cwd()) for bag in some)
                with closing(parallel(calls)) as results:
                    yield from zip(some, results, strict=True)
