"""One file of a bag, of either storage, compressed or not, whole or not."""

import shutil
import sqlite3
from collections.abc import Container, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from hashlib import blake2b
from pathlib import Path

import zstandard

from selective_replay.datasets.rosbag2 import mcap_file, sqlite_file
from selective_replay.datasets.rosbag2.contents import Contents, Message
from selective_replay.errors import InputError
from selective_replay.persistence.scratch import ScratchFolder

STORAGES = {".mcap": mcap_file, ".db3": sqlite_file}
COMPRESSED = ".zstd"
MAX_EXPANSION = 1000
ALWAYS_UNPACKED = 64 * 2**20
SPARE_BYTES = 256 * 2**20
"""What unpacking leaves free in TMPDIR."""
SAMPLES, SAMPLE_BYTES = 64, 16 * 1024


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

    @cached_property
    def fingerprint(self) -> bytes:
        """Tells files apart by their size and 1 MiB of their bytes, from first to last."""
        digest = blake2b(digest_size=16)
        with self._named_errors():
            for path in (self.path, *filter(None, [self._log()])):
                with path.open("rb") as file:
                    size = path.stat().st_size
                    digest.update(b"%d," % size)
                    last = max(0, size - SAMPLE_BYTES)
                    for offset in sorted({last * n // (SAMPLES - 1) for n in range(SAMPLES)}):
                        file.seek(offset)
                        digest.update(file.read(SAMPLE_BYTES))
        return digest.digest()

    def begins_well(self) -> bool:
        magic = zstandard.FRAME_HEADER if self._compressed else self._storage.MAGIC
        with self._named_errors(), self.path.open("rb") as file:
            return bool(magic.startswith(file.read(len(magic))))

    @cached_property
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
        with self._named_errors():
            if not ((log := self._log()) or self._compressed):
                yield self.path
                return
            with ScratchFolder() as folder:
                copy = Path(folder) / f"split{storage_suffix(self.path)}"
                if log:
                    _apply_log(self.path, log, copy)
                else:
                    _decompress(self.path, copy)
                yield copy

    def _log(self) -> Path | None:
        log = self.path.with_name(f"{self.path.name}-wal")
        return log if not self._compressed and log.exists() and log.stat().st_size else None

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"cannot read {self.path}: {error.strerror}") from None


def _decompress(path: Path, copy: Path) -> None:
    limit = max(ALWAYS_UNPACKED, MAX_EXPANSION * path.stat().st_size)
    room = shutil.disk_usage(copy.parent).free - SPARE_BYTES
    # Whatever is missing then shows as a file that was cut off.
    with path.open("rb") as source, copy.open("wb") as target, suppress(zstandard.ZstdError):
        reader = zstandard.ZstdDecompressor().stream_reader(source, read_across_frames=True)
        while block := reader.read1(zstandard.DECOMPRESSION_RECOMMENDED_OUTPUT_SIZE):
            if target.tell() + len(block) > limit:
                raise InputError(
                    f"{path} expands past the limit of {MAX_EXPANSION:,} times its size: "
                    "if it is a real recording, unpack it with `zstd -d`"
                )
            if target.tell() + len(block) > max(room, ALWAYS_UNPACKED):
                raise InputError(f"{path} is too large to unpack here: set TMPDIR to a larger disk")
            target.write(block)


def _apply_log(path: Path, log: Path, copy: Path) -> None:
    """A recorder that dies leaves its newest messages in SQLite's write-ahead log."""
    shutil.copyfile(path, copy)
    shutil.copyfile(log, f"{copy}-wal")
    with suppress(sqlite3.Error), closing(sqlite3.connect(copy)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
