"""Finding a user's mistakes before any process starts or any file changes."""

import os

from selective_replay.agent.agent import check_max_risk
from selective_replay.agent.onnx_policy import OnnxPolicy
from selective_replay.errors import InputError
from selective_replay.maps.road_map import read_map
from selective_replay.persistence.disk import Disk, is_saved
from selective_replay.persistence.scratch import remove_abandoned
from selective_replay.run.folder import RunFolder
from selective_replay.run.sizing import build_memory, check_disk_limit
from selective_replay.safety.active_mode import check_request, check_trained
from selective_replay.safety.policy_store import look_at_record
from selective_replay.settings.model import Settings
from selective_replay.vehicle.topic_names import check_topics
from selective_replay.worlds.tasks import (
    check_held_out,
    check_spans,
    gym_tasks,
    load_tasks,
    task_name,
)


def check_tasks(settings: Settings) -> None:
    tasks = load_tasks(settings.tested_tasks)
    check_spans(tasks, settings.sim, settings.vehicle)
    if gym_tasks(tasks) and not settings.environment.actions:
        raise InputError("the bridge serves only junctions: use `train` for Gymnasium's tasks")


def _first_version(settings: Settings, folder: RunFolder) -> int:
    """Return the version of the policy that the run would start with, or 0."""
    record = look_at_record(folder.gate, folder.policy) if settings.gate.enabled else None
    if record and record.in_force:
        return record.versions[record.in_force]
    for each in (folder, RunFolder.named(settings.init_from) if settings.init_from else folder):
        if each.policy.exists():
            return OnnxPolicy.read(each.policy).version
    return 0


def preflight(settings: Settings, folder: RunFolder) -> None:
    if not settings.onboard:
        check_tasks(settings)
    check_max_risk(settings.driver.max_risk, settings.space)
    check_topics(settings.vehicle)
    check_request(settings.vehicle)
    if settings.vehicle.map and (settings.onboard or settings.bag.paths):
        read_map(settings.vehicle.map)
    check_disk_limit(settings, build_memory(settings))
    folder.check_settings(settings)
    folder.check_finished_merge()
    folder.check_earlier(settings)
    if settings.vehicle.mode == "active":
        check_trained(settings.vehicle, _first_version(settings, folder))
    # Nodes that are left to themselves wait for the folder instead, and say so.
    for file in () if settings.run.respawn else (folder.memory, folder.checkpoint, folder.tests):
        if file.parent.exists():
            folder.lock(file)()
            if not os.access(file.parent, os.W_OK):
                raise InputError(f"cannot write in {file.parent}: use another folder")
    if settings.bag.paths:
        from selective_replay.training.bags.checks import check_bags

        check_bags(settings, folder)
    elif not settings.onboard:
        _check_test_traffic(settings)
    _name_losses(folder)
    remove_abandoned()  # A launch file, which cannot do so itself, starts with these checks.


def _check_test_traffic(settings: Settings) -> None:
    tasks = load_tasks(settings.tested_tasks)
    trained = {task_name(task) for task, length in settings.curriculum.stages() if length}
    for warning in check_held_out(tasks, trained, settings.sim, settings.vehicle):
        Disk().say(warning)


def _name_losses(folder: RunFolder) -> None:
    has_weights = is_saved(folder.checkpoint) or folder.policy.exists()
    if folder.holds_run() and has_weights != is_saved(folder.memory):
        lost = "memory" if has_weights else "weights"
        Disk().say(f"{folder.root} has lost its {lost}, and goes on with what is left")
