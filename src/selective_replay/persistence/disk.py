"""Living with a disk that fills up, turns read-only or garbles files."""

import errno
import sys
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TypeVar

from selective_replay.persistence.storage import Damaged, Unavailable, copy_before

T = TypeVar("T")


def is_saved(path: Path) -> bool:
    return path.exists() or copy_before(path).exists()


def look_at(path: Path, read: Callable[[Path], T | None], quiet: bool = False) -> T | None:
    """Read another run's file, or else its copy before, and change nothing."""
    damage = []
    found = _first(path, read, lambda file, error: damage.append(error))
    if damage and found is None:
        raise damage[0]
    for error in () if quiet else damage:
        _warn(f"{error}, so the copy before it is used")
    return found


def _first(
    path: Path, read: Callable[[Path], T | None], on_damage: Callable[[Path, Damaged], None]
) -> T | None:
    for file in (path, copy_before(path)):
        try:
            if file.exists() and (found := read(file)) is not None:
                return found
        except Damaged as error:
            on_damage(file, error)
        except OSError as error:
            raise Unavailable(f"cannot read {file}: {error.strerror}") from None
    return None


def _warn(text: str) -> None:
    print(f"warning: {text}", file=sys.stderr)


def _size(path: Path) -> int:
    with suppress(FileNotFoundError):  # Another node has just renamed it.
        return path.stat().st_size
    return 0


class Disk:
    """One process's dealings with a run's folder. No fault of a save stops the work."""

    def __init__(
        self, root: Path = Path(), limit: int = 0, say: Callable[[str], object] = _warn
    ) -> None:
        self._root, self._limit, self.say = root, limit, say
        self._notes: dict[Path, str] = {}
        self.faults: dict[Path, str] = {}
        """For each file whose last save failed, why."""

    def note(self, path: Path, text: str) -> None:
        """Say what became of a file, and keep saying so in `warnings` while it is there."""
        self._notes[path] = text
        self.say(text)

    def warnings(self) -> list[str]:
        """A damaged file is named until someone takes it away."""
        named = [note for file, note in list(self._notes.items()) if file.exists()]
        return [*self.faults.copy().values(), *named]

    def load(self, path: Path, read: Callable[[Path], T | None]) -> T | None:
        """Read a file, or else its copy before. Those that are damaged are set aside."""
        return _first(path, read, self.set_aside)

    def set_aside(self, path: Path, damage: Damaged) -> None:
        names = (path.with_name(f"{path.name}.damaged-{number}") for number in count(1))
        aside = next(name for name in names if not name.exists())
        try:
            path.rename(aside)
            with suppress(FileNotFoundError):  # SQLite would play it into the next file.
                Path(f"{path}-journal").rename(f"{aside}-journal")
        except OSError as error:
            raise Unavailable(f"{damage}, and cannot be set aside: {error.strerror}") from None
        self.note(aside, f"{damage}, and was set aside as {aside.name}")

    def save(self, path: Path, write: Callable[[], object]) -> bool:
        """Call `write`, and return whether it worked."""
        try:
            self._check_room(path)
            write()
        except (OSError, Unavailable) as error:
            fault = f"cannot save {path}: {getattr(error, 'strerror', None) or error}"
            if self.faults.get(path) != fault:
                self.say(fault)
            self.faults[path] = fault
            return False
        self.faults.pop(path, None)
        return True

    def check(self) -> None:
        """Raise if the last save of any file failed."""
        for fault in self.faults.values():
            raise Unavailable(f"{fault}: what was saved before is kept")

    def _check_room(self, path: Path) -> None:
        """A save may for a moment need as much again as its file."""
        if self._limit and sum(map(_size, self._root.rglob("*"))) + _size(path) > self._limit:
            raise OSError(errno.EDQUOT, "the folder has reached run.disk_limit")
