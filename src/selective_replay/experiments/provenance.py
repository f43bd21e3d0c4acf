"""What made a result: the code's commit, and the machine."""

import os
import platform
import re
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path

from selective_replay import SHARE


@cache
def provenance() -> dict[str, str]:
    commit = "none: an installed package"
    with suppress(OSError, subprocess.SubprocessError):
        command = ["git", f"--git-dir={SHARE / '.git'}", "describe", "--always", "--dirty"]
        done = subprocess.run(command, cwd=SHARE, capture_output=True, check=True, timeout=10)
        commit = done.stdout.decode().strip()
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = named[1] if named else platform.machine()
    return {"commit": commit, "machine": f"{os.cpu_count()} cores of {processor}"}
