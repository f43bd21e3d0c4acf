"""Finding a user's mistakes before any process starts or any file changes."""

from selective_replay.errors import InputError
from selective_replay.run.folder import RunFolder
from selective_replay.run.intake import build_memory
from selective_replay.settings import Settings
from selective_replay.sim.tasks import load_tasks


def preflight(settings: Settings, folder: RunFolder) -> None:
    load_tasks(settings.curriculum.tasks)
    build_memory(settings)
    folder.check_settings(settings)
    folder.earlier(settings)
    for file in (folder.memory, folder.checkpoint, folder.tests):
        if file.parent.exists():
            folder.lock(file).release()
    if settings.bag.paths:
        from selective_replay.run.feed import check_bags

        if settings.bag.record:
            raise InputError("bag.record is for the simulator: leave it out when reading bags")
        check_bags(settings)
