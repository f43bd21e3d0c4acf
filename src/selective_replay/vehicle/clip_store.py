"""A run's clips on disk, within a cap. The least important go first, and of those the oldest."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from selective_replay.crossing.clip_file import read_clip
from selective_replay.errors import InputError
from selective_replay.persistence.storage import write_file
from selective_replay.settings.sections import RunSettings
from selective_replay.vehicle.advice import CrossingRecord

SHARE_OF_DISK_LIMIT = 0.25
_FILES = f"[0-9]-{'[0-9a-f]' * 16}.clip"
"""The importance, and then the name. So the folder needs no index that could be lost."""


class ClipStore(NamedTuple):
    folder: Path
    max_bytes: int = 0

    @classmethod
    def within(cls, folder: Path, run: RunSettings) -> "ClipStore":
        """Clips must not take the room that the memory and the policy need."""
        share = int(SHARE_OF_DISK_LIMIT * run.disk_limit) or run.clips
        return cls(folder.absolute(), min(run.clips, share))

    def add(self, record: CrossingRecord, data: bytes) -> None:
        """Room is made first, so that the cap holds at every moment."""
        if not data:
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        for unfinished in self.folder.glob(f".{_FILES}.partial"):
            unfinished.unlink()
        files = sorted(
            (int(file.name[0]), (status := file.stat()).st_mtime_ns, status.st_size, file)
            for file in self.folder.glob(_FILES)
        )
        name, importance = name_of(record), int(record.importance)
        if sum(size for own, _, size, _ in files if own > importance) + len(data) > self.max_bytes:
            return
        excess = sum(size for _, _, size, _ in files) + len(data) - self.max_bytes
        for _, _, size, file in files:
            if excess > 0:
                file.unlink()
                excess -= size
        write_file(new := self.folder / f"{importance}-{name}.clip", data)
        for earlier in set(self.folder.glob(f"[0-9]-{name}.clip")) - {new}:
            earlier.unlink()

    def files(self) -> dict[str, Path]:
        """Return each clip's file, by `name_of` its record."""
        return {file.stem[2:]: file for file in sorted(self.folder.glob(_FILES))}

    def records_but(self, known: set[str]) -> Iterator[CrossingRecord]:
        """A clip holds its record too, which outlasts a log that has rotated or lost its end."""
        for name, file in self.files().items():
            if name not in known:
                with suppress(InputError, TypeError):
                    yield CrossingRecord(**read_clip(file)[1])


def name_of(record: CrossingRecord) -> str:
    return hashlib.sha256(record.key.encode()).hexdigest()[:16]
