"""Finding a user's mistakes before any process starts or any file changes."""

import os

from selective_replay.errors import InputError
from selective_replay.run.folder import RunFolder
from selective_replay.run.sizing import build_memory, check_disk_limit
from selective_replay.settings import Settings
from selective_replay.sim.tasks import load_tasks


def preflight(settings: Settings, folder: RunFolder) -> None:
    if not settings.onboard:
        load_tasks(settings.curriculum.tasks)
    check_disk_limit(settings, build_memory(settings))
    folder.check_settings(settings)
    folder.check_earlier(settings)
    # Nodes that are left to themselves wait for the folder instead, and say so.
    for file in () if settings.run.respawn else (folder.memory, folder.checkpoint, folder.tests):
        if file.parent.exists():
            folder.lock(file)()
            if not os.access(file.parent, os.W_OK):
                raise InputError(f"cannot write in {file.parent}: use another folder")
    if settings.bag.paths:
        from selective_replay.run.feed import check_bags

        check_bags(settings)
