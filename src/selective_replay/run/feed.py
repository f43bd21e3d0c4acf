"""All the bags of a run as one stream, which goes on from wherever the memory has got to."""

import os
from collections import Counter
from collections.abc import Generator
from pathlib import Path

from selective_replay.bags.bag import Bag
from selective_replay.bags.experience import Experience
from selective_replay.bags.finding import find_bags
from selective_replay.errors import InputError
from selective_replay.memory.steps import Steps
from selective_replay.run.display import ProgressBar
from selective_replay.run.folder import RunFolder
from selective_replay.run.ledger import Ledger, Report
from selective_replay.run.progress import Progress
from selective_replay.run.scores import Summary, summarise
from selective_replay.settings import Settings

MEGABYTE = 10**6


def check_bags(settings: Settings) -> None:
    """Refuse a path at once if none of its bags could be of use."""
    for path in settings.bag.paths:
        causes = []
        for bag in find_bags(Path(path)):
            try:
                Experience(bag, settings).look()
                break
            except InputError as error:
                causes.append(error)
        else:
            raise _nothing_usable(path, causes)


def _nothing_usable(path: str, causes: list[InputError]) -> InputError:
    if len(causes) == 1:
        return causes[0]
    return InputError(f"none of the {len(causes)} bags in {path} is of use. First, {causes[0]}")


class Feed:
    def __init__(self, settings: Settings, folder: RunFolder) -> None:
        self._settings, self._folder = settings, folder
        self._given = [(path, find_bags(Path(path))) for path in settings.bag.paths]
        self._ledger = Ledger(folder.ledger)
        self._reports: list[Report] = []
        self._bytes_done = self._offered = 0
        total = sum(bag.size for _, bags in self._given for bag in bags)
        self._bar = ProgressBar(-(-total // MEGABYTE), unit="megabyte", line_every=10)
        self.summary: Summary | None = None

    def pieces(self, offered: int) -> Generator[Steps | None, None, None]:
        """Yield what follows the memory's first `offered` rows. Each piece must reach it whole."""
        self._ledger.rewind(offered)
        self._offered = offered
        self._folder.summary.unlink(missing_ok=True)
        times_given: Counter[Path] = Counter()
        for path, bags in self._given:
            causes = []
            for bag in bags:
                real = bag.path.resolve()
                times_given[real] += 1
                try:
                    report = yield from self._read(
                        bag, b"%d %b" % (times_given[real], os.fsencode(real))
                    )
                except InputError as error:
                    causes.append(error)
                    if len(causes) == len(bags):
                        raise _nothing_usable(path, causes) from None
                    # One useless bag must not end the reading of an archive.
                    self._bar.say(f"warning: {error}")
                    report = {"path": str(bag.path), "warnings": [str(error)]}
                self._reports.append(report)
                self._bytes_done += bag.size

    def conclude(self, progress: Progress) -> None:
        if not progress.updates:
            self._bar.say(
                f"warning: {progress.memory.transitions:,} transitions earned no update, "
                "so the policy is untrained: give more bags, or lower learner.warm_up"
            )
        self.summary = self._folder.write_summary(
            summarise({}) | progress.flat() | {"bags": self._reports}
        )

    def close(self) -> None:
        self._bar.close()
        self._ledger.close()

    def _read(self, bag: Bag, key: bytes) -> Generator[Steps | None, None, Report]:
        if report := self._ledger.report(key, bag.size):
            return report
        work = f"reading {bag.path.name}"
        self._bar.show(work, self._bytes_done // MEGABYTE)
        experience, taken = Experience(bag, self._settings), self._ledger.rows_taken(key)
        self._ledger.begin(key, bag.size, self._offered)
        try:
            for piece in experience.pieces():
                self._bar.show(
                    work, int(self._bytes_done + experience.share * bag.size) // MEGABYTE
                )
                new = None
                if piece is not None:
                    new = piece.rows(taken, piece.size) if taken < piece.size else None
                    taken = max(0, taken - piece.size)
                self._offered += new.size if new else 0
                yield new
        except InputError:
            self._ledger.end(self._offered, None)
            raise
        warnings = [*bag.losses, *experience.tally.warnings()]
        for warning in warnings:
            self._bar.say(f"warning: {bag.path}: {warning}")
        report = {"path": str(bag.path), **experience.tally.counts, "warnings": warnings}
        self._ledger.end(self._offered, report)
        return report
