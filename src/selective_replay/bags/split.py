"""One file of a bag, of either storage, compressed or not, whole or not."""

import shutil
import sqlite3
import tempfile
from collections.abc import Container, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import zstandard

from selective_replay.bags import mcap_file, sqlite_file
from selective_replay.bags.contents import Contents, Message
from selective_replay.errors import InputError

STORAGES = {".mcap": mcap_file, ".db3": sqlite_file}
COMPRESSED = ".zstd"


def storage_suffix(path: Path) -> str:
    """Return `.mcap` or `.db3`, or nothing for a file that is no part of a bag."""
    suffix = Path(path.name.lower().removesuffix(COMPRESSED)).suffix
    return suffix if suffix in STORAGES and not path.name.startswith(".") else ""


class Split:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._storage = STORAGES[storage_suffix(path)]
        self._compressed = path.name.lower().endswith(COMPRESSED)
        self.losses: list[str] = []
        """What the last reading found to be missing."""

    def begins_well(self) -> bool:
        magic = zstandard.FRAME_HEADER if self._compressed else self._storage.MAGIC
        with self._named_errors(), self.path.open("rb") as file:
            return bool(magic.startswith(file.read(len(magic))))

    def contents(self) -> Contents:
        with self._plain_file() as path:
            with suppress(Exception):  # Damage shows as any error of any parser.
                return self._storage.index(path)
            contents = Contents()
            for topic, time, _ in self._storage.salvage(path, contents, self.losses):
                contents.add(topic, 1)
                contents.cover(time, time)
            return contents

    def messages(self, names: Container[str]) -> Generator[Message, None, None]:
        with self._plain_file() as path:
            reached, at_that_time = -(2**63), 0
            with suppress(Exception):
                for message in self._storage.read(path, names):
                    at_that_time = at_that_time + 1 if message[1] == reached else 1
                    reached = message[1]
                    yield message
                return
            for message in self._storage.salvage(path, Contents(), self.losses):
                topic, time, _ = message
                if topic.name in names and time >= reached:
                    at_that_time -= time == reached
                    if time > reached or at_that_time < 0:
                        yield message

    @contextmanager
    def _plain_file(self) -> Iterator[Path]:
        """Yield a file to read. Whatever needs writing happens to a temporary copy."""
        self.losses = []
        log = self.path.with_name(f"{self.path.name}-wal")
        with self._named_errors():
            if not self._compressed and not (log.exists() and log.stat().st_size):
                yield self.path
                return
            with tempfile.TemporaryDirectory(prefix="selective_replay_") as folder:
                copy = Path(folder) / f"split{storage_suffix(self.path)}"
                if self._compressed:
                    _decompress(self.path, copy)
                else:
                    _apply_log(self.path, log, copy)
                yield copy

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"cannot read {self.path}: {error.strerror}") from None


def _decompress(path: Path, copy: Path) -> None:
    # Whatever is missing then shows as a file that was cut off.
    with path.open("rb") as source, copy.open("wb") as target, suppress(zstandard.ZstdError):
        zstandard.ZstdDecompressor().copy_stream(source, target)


def _apply_log(path: Path, log: Path, copy: Path) -> None:
    """A recorder that dies leaves its newest messages in SQLite's write-ahead log."""
    shutil.copyfile(path, copy)
    shutil.copyfile(log, f"{copy}-wal")
    with suppress(sqlite3.Error), closing(sqlite3.connect(copy)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
