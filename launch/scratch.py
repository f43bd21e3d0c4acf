"""A launch's temporary folder, which a later start removes if the launch was killed.

A launch file cannot import selective_replay.persistence.scratch, since `ros2 launch` may run under
an interpreter without our libraries. So this marks the folder in the way that that module reads.
"""

import atexit
import fcntl
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path


def scratch_folder() -> Path:
    folder = Path(tempfile.mkdtemp(prefix="selective_replay_"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    # It is never closed, so its lock lasts until this process ends, however that happens.
    mark = os.open(folder / ".owner", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    with suppress(OSError):  # Without a lock there is no signature, and nobody takes the folder.
        fcntl.flock(mark, fcntl.LOCK_EX)
        os.write(mark, os.fsencode(f"{os.uname().nodename} {folder.name}\n"))
    return folder
