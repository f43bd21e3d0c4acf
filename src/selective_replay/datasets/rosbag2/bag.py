"""One recording: its splits, in order. Bags are only ever opened for reading."""

from collections.abc import Container, Generator
from functools import cached_property
from pathlib import Path

from selective_replay.datasets.rosbag2.contents import Contents, Message
from selective_replay.datasets.rosbag2.split import Split
from selective_replay.errors import InputError


class Bag:
    def __init__(
        self, path: Path, files: list[Path], gaps: list[str], stated: Contents | None = None
    ) -> None:
        """`gaps` names splits that are missing. `stated` is what its metadata says it holds."""
        self.path = path
        self.splits = [Split(file) for file in files]
        self._gaps, self._stated, self._counted = gaps, stated, False

    @property
    def is_described(self) -> bool:
        """Whether its metadata lists just these files."""
        return self._stated is not None and not self._counted

    def part(self, splits: list[Split]) -> "Bag":
        """Return some of its splits as a bag of their own."""
        if splits == self.splits:
            return self
        part = Bag(splits[0].path, [], self._gaps if splits[0] is self.splits[0] else [])
        part.splits = splits
        return part

    @property
    def losses(self) -> list[str]:
        """What is known to be missing, after a reading."""
        found = (f"{split.path.name}: {loss}" for split in self.splits for loss in split.losses)
        return [*self._gaps, *found]

    @cached_property
    def size(self) -> int:
        return sum(split.path.stat().st_size for split in self.splits if split.path.exists())

    def count(self) -> Contents:
        """Return what the files really hold."""
        if not any(split.begins_well() for split in self.splits):
            raise InputError(f"{self.path} is no MCAP or sqlite3 bag: it begins with other bytes")
        self._stated, self._counted = Contents(), True
        for split in self.splits:
            self._stated.merge(split.contents)
        return self._stated

    def overview(self, types: Container[str]) -> Contents:
        """Return the topics, and about how many messages each has, as cheaply as possible.

        A recorder that dies leaves counts of 0, so none is believed of a topic of these types.
        """
        stated = self._stated or Contents()
        counts = [count for topic, count in stated.counts.items() if topic.type in types]
        return stated if self._counted or (counts and all(counts)) else self.count()

    def messages(self, names: Container[str]) -> Generator[Message, None, None]:
        for split in self.splits:
            yield from split.messages(names)
