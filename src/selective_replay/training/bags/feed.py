"""All the bags of a run as one stream, which goes on from wherever the memory has got to."""

from collections.abc import Generator, Iterator
from contextlib import suppress
from pathlib import Path

from selective_replay.datasets.rosbag2.bag import Bag
from selective_replay.datasets.rosbag2.experience import Experience, Piece
from selective_replay.datasets.rosbag2.finding import find_bags
from selective_replay.datasets.rosbag2.recordings import recordings_in
from selective_replay.errors import InputError
from selective_replay.memory.transitions import Transitions
from selective_replay.run.crossing_log import passes_of
from selective_replay.run.display import ProgressBar
from selective_replay.run.folder import RunFolder
from selective_replay.run.progress import Progress
from selective_replay.run.scores import Summary, summarise
from selective_replay.settings.model import Settings
from selective_replay.training.bags.checks import nothing_usable
from selective_replay.training.bags.ledger import Ledger, Report
from selective_replay.training.bags.migration import migrate, name_crossings
from selective_replay.training.bags.passes import NotedPass, RecordedPasses
from selective_replay.training.bags.read_ahead import ReadAhead, Reading
from selective_replay.vehicle.accounts import Account
from selective_replay.vehicle.advice import counts_of

MEGABYTE = 10**6
ROWS_A_COMMIT = 1000


class Feed:
    def __init__(self, settings: Settings, folder: RunFolder, reads_ahead: bool = False) -> None:
        """With `reads_ahead`, a step may wait long for a worker, which a node must not."""
        self._settings, self._folder = settings, folder
        self._given = [(path, find_bags(Path(path))) for path in settings.bag.paths]
        self._ledger = Ledger(folder.ledger, settings)
        self._passes = RecordedPasses(settings, folder)
        self._reports: list[Report] = []
        self._seen: dict[bytes, Path] = {}
        self._uncommitted: list[Transitions] = []
        self._bytes_done = self._offered = self._committed = 0
        total = sum(bag.size for _, bags in self._given for bag in bags)
        self._bar = ProgressBar(-(-total // MEGABYTE), unit="megabyte", line_every=10)
        self._reads_ahead, self._ahead = reads_ahead, ReadAhead(settings, self._bar.say)
        self.summary: Summary | None = None

    def pieces(self, offered: int) -> Generator[Transitions | None, None, None]:
        """Yield what follows the memory's first `offered` transitions. Add each piece whole."""
        self._offered = self._committed = offered
        self._folder.forget_results()
        with self._ledger.named_errors():
            self._ledger.rewind(offered)
            found = [bag for _, bags in self._given for bag in bags]
            yield from migrate(self._ledger, found, self._settings, offered)
            given: list[tuple[str, list[Bag]]] = []
            for path, bags in self._given:
                given.append((path, (yield from self._recordings(bags))))
            self._ahead.start()
            for path, recordings in given:
                yield from self._read_all(path, recordings)
            self._ahead.close()

    def conclude(self, progress: Progress) -> None:
        if not progress.updates:
            self._bar.say(
                f"warning: {progress.memory.transitions:,} transitions earned no update, "
                "so the policy is untrained: give more bags, or lower learner.warm_up"
            )
        counts = counts_of(each.result for each, _ in passes_of(self._folder, self._settings))
        passes = {"crossing_counts": counts} if counts["passes"] else {}
        self.summary = self._folder.write_summary(
            summarise({}) | progress.flat() | {"bags": self._reports} | passes
        )

    def close(self) -> None:
        self._ahead.close()
        self._bar.close()
        self._ledger.close()

    def _recordings(self, bags: list[Bag]) -> Generator[None, None, list[Bag]]:
        recordings = []
        for bag in (each for found in bags for each in recordings_in(found, self._ledger.extent)):
            recordings.append(bag)
            with suppress(InputError):  # Reading it will say why.
                yield from name_crossings(self._ledger, bag, self._settings)
                if self._reads_ahead and self._ledger.report(bag) is None:
                    self._ahead.consider(bag)
            yield None
        return recordings

    def _read_all(self, path: str, bags: list[Bag]) -> Iterator[Transitions | None]:
        causes, first = [], len(self._reports)
        for bag in bags:
            try:
                report = yield from self._read(bag)
            except InputError as error:
                causes.append(error)
                report = {"warnings": [str(error)]}
            yield from self._commit()
            self._reports.append({"path": str(bag.path), **report})
            self._bytes_done += bag.size
        if len(causes) == len(self._reports) - first:
            raise nothing_usable(path, causes)
        for cause in causes:  # One useless bag must not end the reading of an archive.
            self._bar.say(f"warning: {cause}")

    def _read(self, bag: Bag) -> Generator[Transitions | None, None, Report]:
        report = self._ledger.report(bag)
        if report is None:
            report = yield from self._learn(bag)
        if "rows" not in report:
            raise InputError(report["warnings"][0])
        files = [split.fingerprint for split in bag.splits]
        if all(each in self._seen for each in files):
            return {"copy_of": str(self._seen[files[0]]), "warnings": []}
        self._seen |= dict.fromkeys(files, bag.path)
        return report

    def _learn(self, bag: Bag) -> Generator[Transitions | None, None, Report]:
        ledger, work, known = self._ledger, f"reading {bag.path.name}", 0
        self._bar.show(work, self._bytes_done // MEGABYTE)
        experience: Reading | Experience | None = self._ahead.take(bag)
        self._passes.begin_bag()
        if isinstance(experience, Reading):
            for noted in experience.crossings:
                self._passes.add(noted)
        else:
            yield None  # The wait may have ended for a stop.
            experience = Experience(bag, self._settings)
            experience.on_pass = self._note
        ledger.begin(bag, experience.plan)
        try:
            for piece in experience.pieces():
                done = int(self._bytes_done + experience.share * bag.size)
                self._bar.show(work, done // MEGABYTE)
                if piece:
                    known += self._take(piece)
                if self._offered - self._committed >= ROWS_A_COMMIT:
                    yield from self._commit()
                yield None
        except InputError as error:
            if experience.read_to_its_end:
                ledger.end(bag, self._offered, {"warnings": [str(error)]})
            raise
        report = experience.report()
        if known:
            report["known_rows"] = known
        for warning in report["warnings"]:
            self._bar.say(f"warning: {bag.path}: {warning}")
        ledger.end(bag, self._offered, report)
        return report

    def _take(self, piece: Piece) -> int:
        """Take the rows that are new, and return how many came from other files."""
        episode, start, transitions, completes = piece
        if self._ledger.is_complete(episode):
            own, elsewhere = self._ledger.rows_taken(episode)
            return transitions.size if elsewhere or not own else 0
        taken, elsewhere = (max(0, n - start) for n in self._ledger.rows_taken(episode))
        if taken < transitions.size:
            self._uncommitted.append(transitions.only(slice(taken, transitions.size)))
            self._offered += transitions.size - taken
            self._ledger.take(episode, transitions.size - taken, self._offered)
        if completes:
            self._ledger.complete(episode, self._offered)
        return min(elsewhere, transitions.size)

    def _note(self, account: Account) -> None:
        self._passes.add(NotedPass.of(account, self._settings))

    def _commit(self) -> Iterator[Transitions]:
        """The memory gets no transition that a power cut could take from the ledger."""
        self._ledger.commit()
        ready, self._uncommitted, self._committed = self._uncommitted, [], self._offered
        yield from ready
