"""Writing a standard rosbag2 folder, split by size. rosbags alone would write a single file."""

import sqlite3
from collections.abc import Iterable
from pathlib import Path

from mcap.writer import Writer
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Writer

from selective_replay.datasets.rosbag2.codec import known_types
from selective_replay.datasets.rosbag2.contents import BagTopic, Contents
from selective_replay.datasets.rosbag2.finding import by_number
from selective_replay.datasets.rosbag2.metadata import write_metadata
from selective_replay.datasets.rosbag2.split import Split

CHUNK_BYTES = 2**20
"""The most that a power cut loses of what was not yet handed to the system."""


class _McapSplit:
    suffix = ".mcap"

    def __init__(self, path: Path, topics: Iterable[BagTopic]) -> None:
        self._file = path.open("xb")
        self._writer = writer = Writer(self._file, CHUNK_BYTES)
        writer.start("ros2", "selective_replay")
        self._channels = {}
        for topic in topics:
            schema = writer.register_schema(topic.type, "ros2msg", topic.definition.encode())
            qos = {"offered_qos_profiles": ""}
            self._channels[topic] = writer.register_channel(topic.name, "cdr", schema, qos)

    def write(self, topic: BagTopic, time: int, data: bytes) -> int:
        """Return the bytes written so far."""
        self._writer.add_message(self._channels[topic], time, data, time)
        self._file.flush()
        return self._file.tell()

    def close(self) -> None:
        with self._file:
            self._writer.finish()


class _SqliteSplit:
    suffix = ".db3"

    def __init__(self, path: Path, topics: Iterable[BagTopic]) -> None:
        self._database = database = sqlite3.connect(path)
        database.executescript(Sqlite3Writer.SQLITE_SCHEMA)
        self._numbers = {topic: number for number, topic in enumerate(topics, 1)}
        for topic, number in self._numbers.items():
            digest = known_types().hash_rihs01(topic.type)
            row = number, topic.name, topic.type, digest
            database.execute("INSERT INTO topics VALUES (?, ?, ?, 'cdr', '', ?)", row)
            row = number, topic.type, topic.definition, digest
            database.execute("INSERT INTO message_definitions VALUES (?, ?, 'ros2msg', ?, ?)", row)
        database.commit()
        self._bytes = self._committed = 0

    def write(self, topic: BagTopic, time: int, data: bytes) -> int:
        row = self._numbers[topic], time, data
        self._database.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?)", row)
        self._bytes += len(data)
        if self._bytes - self._committed >= CHUNK_BYTES:
            self._database.commit()
            self._committed = self._bytes
        return self._bytes

    def close(self) -> None:
        self._database.commit()
        self._database.close()


_SPLITS: dict[str, type[_McapSplit | _SqliteSplit]] = {"mcap": _McapSplit, "sqlite3": _SqliteSplit}


class BagWriter:
    def __init__(
        self, folder: Path, topics: Iterable[BagTopic], storage: str, split_size: int
    ) -> None:
        """Splits that are already in the folder stay as they are, and new ones follow them."""
        self._folder, self._topics = folder, list(topics)
        self._storage, self._split_size = storage, split_size
        folder.mkdir(parents=True, exist_ok=True)
        earlier = sorted(
            folder.glob(f"*{_SPLITS[storage].suffix}"), key=lambda f: by_number(f.name)
        )
        self._splits = {file.name: Split(file).contents for file in earlier}
        self.last_time = max((c.span[1] for c in self._splits.values() if c.span), default=0)
        self._open: _McapSplit | _SqliteSplit | None = None

    def write(self, topic: BagTopic, time: int, data: bytes) -> None:
        if self._open is None:
            self._open = self._begin_split()
        self.last_time = time
        self._contents.add(topic, 1)
        self._contents.cover(time, time)
        if self._open.write(topic, time, data) >= self._split_size:
            self.close()

    def close(self) -> None:
        if self._open:
            self._open.close()
            self._open = None
            hashes = {each.type: known_types().hash_rihs01(each.type) for each in self._topics}
            write_metadata(self._folder, self._storage, self._splits, hashes)

    def _begin_split(self) -> _McapSplit | _SqliteSplit:
        kind = _SPLITS[self._storage]
        # After the highest number, since older splits may have been moved away.
        numbers = (Path(name).stem.rpartition("_")[2] for name in self._splits)
        number = 1 + max((int(each) for each in numbers if each.isdecimal()), default=-1)
        path = self._folder / f"{self._folder.name}_{number}{kind.suffix}"
        self._splits[path.name] = self._contents = Contents()
        for topic in self._topics:
            self._contents.add(topic, 0)
        return kind(path, self._topics)
