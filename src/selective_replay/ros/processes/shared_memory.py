"""Giving back the shared memory of our nodes that were killed. Fast DDS leaves it for ever.

A participant holds a lock on `SEGMENT_el` while it lives. Each node marks its own segments, so
that no other program's are touched.
"""

import fcntl
from contextlib import suppress
from pathlib import Path

FOLDER = Path("/dev/shm")
MARK = "selective_replay_"
LOCK = "_el"


def mark_own_segments() -> None:
    for descriptor in Path("/proc/self/fd").glob("*"):
        with suppress(OSError):
            lock = descriptor.readlink()
            # Ports are few, are shared between processes, and are used again.
            if lock.parent == FOLDER and lock.match(f"fast*{LOCK}") and "_port" not in lock.name:
                (FOLDER / f"{MARK}{lock.name.removesuffix(LOCK)}").touch()


def reclaim_segments() -> None:
    for mark in FOLDER.glob(f"{MARK}fast*"):
        segment = FOLDER / mark.name.removeprefix(MARK)
        lock = segment.with_name(segment.name + LOCK)
        with suppress(OSError):  # It is in use, or is another user's.
            with suppress(FileNotFoundError), lock.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                segment.unlink(missing_ok=True)
                lock.unlink()
            mark.unlink()
