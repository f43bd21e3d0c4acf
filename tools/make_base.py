"""Train `base`, the run that comes with the package, and put what is needed of it in base/.

Arguments of the form KEY=VALUE change config/base.yaml.
"""

import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from selective_replay import SHARE
from selective_replay.run.folder import BASE_FOLDER, RunFolder
from selective_replay.safety.held_out import KINDS
from selective_replay.worlds.tasks import task_name

MAX_BYTES = 3_000_000


def make_base(target: Path, assignments: Sequence[str]) -> int:
    """Replace `target` only once the new run has passed the checks. Return its size in bytes."""
    with tempfile.TemporaryDirectory() as scratch:
        run, kept = RunFolder(Path(scratch, "run")), Path(scratch, "kept")
        train = "train", "--config", SHARE / "config" / "base.yaml", *assignments, "--out", run.root
        subprocess.run([sys.executable, "-m", "selective_replay_cli", *map(str, train)], check=True)
        if not run.summary.exists():
            sys.exit("The training was stopped, so base/ stays as it was.")
        _check_self_contained(run)
        size = sum(_copy(file, kept / file.relative_to(run.root)) for file in _needed(run))
        if size > MAX_BYTES:
            sys.exit(f"base/ would take {size:,} bytes, and may take {MAX_BYTES:,}.")
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(kept, target)
    return size


def _check_self_contained(run: RunFolder) -> None:
    settings = run.saved_settings()
    files = [task for task in settings.tested_tasks if task_name(task) != task]
    if named := [*files, *settings.bag.paths, *filter(None, [settings.init_from])]:
        sys.exit(f"base/ must not depend on {named[0]}, which its users do not have.")


def _needed(run: RunFolder) -> list[Path]:
    held_out = [run.gate.with_name(f"{kind}.db") for kind in KINDS]
    always = run.settings, run.summary, run.policy, run.memory, run.checkpoint
    return [*always, *filter(Path.exists, held_out)]


def _copy(file: Path, copy: Path) -> int:
    copy.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(file, copy)
    if copy.suffix == ".db":  # Rows that were replaced have left gaps.
        with closing(sqlite3.connect(copy)) as database:
            database.execute("VACUUM")
    return copy.stat().st_size


if __name__ == "__main__":
    print(f"{BASE_FOLDER} takes {make_base(BASE_FOLDER, sys.argv[1:]):,} bytes.")
