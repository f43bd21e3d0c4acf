"""Temporary folders that do not pile up when their process is killed.

A folder's owner holds a lock on a mark inside it, and the kernel frees that lock however the owner
ends. So a marked folder whose lock is free has been abandoned.
"""

import fcntl
import os
import shutil
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

PREFIX = "selective_replay_"
MARK = ".owner"


class ScratchFolder:
    """Like `tempfile.TemporaryDirectory`. Making one first removes those that were abandoned."""

    def __init__(self) -> None:
        remove_abandoned()
        self.name = tempfile.mkdtemp(prefix=PREFIX)
        folder = Path(self.name)
        mark = (folder / MARK).open("xb", buffering=0)
        self._finalizer = weakref.finalize(self, _remove, folder, mark)
        # The signature follows the lock, so a folder that is new or has no lock is never taken.
        with suppress(OSError):
            fcntl.flock(mark, fcntl.LOCK_EX)
            mark.write(_signature(folder))

    def __enter__(self) -> str:
        return self.name

    def __exit__(self, *error: object) -> None:
        self.cleanup()

    def cleanup(self) -> None:
        self._finalizer()


def remove_abandoned() -> None:
    """Remove the scratch folders that this user's dead processes left on this host."""
    with suppress(OSError):  # No temporary directory can be used or listed.
        for folder in list(Path(tempfile.gettempdir()).glob(f"{PREFIX}*")):
            with suppress(OSError):  # It is in use, has no mark, or has just been removed.
                _remove_if_abandoned(folder)


def _remove_if_abandoned(folder: Path) -> None:
    if folder.is_symlink() or folder.stat().st_uid != os.geteuid():
        return
    with (folder / MARK).open("r+b") as mark:
        fcntl.flock(mark, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if mark.read(4096) == _signature(folder):
            _remove(folder, mark)


def _signature(folder: Path) -> bytes:
    """It rules out a user's copy of a folder, and another host's, whose lock we may not see."""
    return os.fsencode(f"{os.uname().nodename} {folder.name}\n")


def _remove(folder: Path, mark: BinaryIO) -> None:
    """The mark goes last, so that the next start finishes a removal that failed or was cut off."""
    with suppress(OSError):
        with mark:
            for entry in set(folder.iterdir()) - {folder / MARK}:
                if entry.is_dir() and not entry.is_symlink():
                    shutil.rmtree(entry)
                else:
                    entry.unlink()
        (folder / MARK).unlink()
        folder.rmdir()
