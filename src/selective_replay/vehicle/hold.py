"""The hold after a collision, kept as a file so that no restart ends it."""

from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path

from selective_replay.crossing.machine import Crossing, Phase
from selective_replay.errors import InputError
from selective_replay.persistence.storage import write_file


class CollisionHold:
    def __init__(self, file: Path, crossing: Crossing) -> None:
        self.file, self._crossing = file, crossing
        self._written = file.exists()
        if self._written:
            crossing.collide()

    @property
    def holds(self) -> bool:
        return self._crossing.phase is Phase.COLLIDED

    def keep(self) -> None:
        """Write the file after a collision, and end the hold once a person has deleted it."""
        if self._written and not self.file.exists():
            self.clear()
        elif self.holds and not self._written:
            when = datetime.now(timezone.utc).isoformat(timespec="seconds")
            note = (
                f"A collision was seen at {when}. Delete this file to let the vehicle go again.\n"
            )
            with suppress(OSError):  # It holds all the same, and the next call tries again.
                write_file(self.file, note.encode())
                self._written = True

    def clear(self) -> None:
        try:
            if self._written:
                self.file.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(f"cannot delete {self.file}: {error.strerror}") from None
        self._written = False
        self._crossing.clear()
