"""From what a user gives to a run's folder, and to the settings with which it starts or goes on."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TypeVar

from selective_replay.errors import InputError
from selective_replay.persistence.disk import Disk
from selective_replay.run.folder import BASE, RunFolder
from selective_replay.settings.documents import validate
from selective_replay.settings.loading import DENSE_PRESET, OBJECTS_PRESET, preset_for, read_config
from selective_replay.settings.model import Settings
from selective_replay.settings.traits import Trait
from selective_replay.worlds.tasks import gym_tasks, load_tasks, task_name

S = TypeVar("S", bound=Settings)
RECORDED_LEARNERS = {"objects": OBJECTS_PRESET, "path_time": DENSE_PRESET, "grid": DENSE_PRESET}
"""The learner that suits a bag's transitions, where an older encoder made them."""
OFFLINE_LEARNING = {"learner.guard": 0.1, "learner.updates_per_transition": 0.25}
"""Older encoders need conservative Q-learning where nothing corrects an over-valued action."""


def locate(
    command: str, given: Mapping[str, Any], out: Path | None = None, preset: Path | None = None
) -> tuple[Settings, RunFolder]:
    """A new run starts from the defaults and its place, and any other from its own settings."""
    folder = RunFolder(out or default_folder(command, _new(command, given, preset)))
    if folder.holds_run():
        return _validated(command, _resumed(folder.saved_settings(), given, preset)), folder
    settings = _started(command, given, preset)
    is_offline = settings.onboard or settings.bag.paths
    if is_offline and settings.driver.encoder in RECORDED_LEARNERS:
        unset = {name: value for name, value in OFFLINE_LEARNING.items() if name not in given}
        settings = validate(Settings, settings.flat() | unset)
    return settings, folder


def with_environment(settings: S) -> S:
    """Return the settings with the shape and the actions of their tasks filled in."""
    if not (tasks := gym_tasks(load_tasks(settings.curriculum.tasks))):
        if settings.environment.actions:
            raise InputError("environment.* is not for junctions: give Gymnasium ids as the tasks")
        return settings
    from selective_replay.worlds.gym_world import GymWorld

    with closing(GymWorld(tasks)) as world:
        space = world.space
    if settings.environment.actions and settings.space != space:
        raise InputError(f"the tasks have {space}: leave out environment.shape and .actions")
    found = {"environment.shape": space.shape, "environment.actions": len(space.actions)}
    return validate(type(settings), settings.flat() | found)


def _started(command: str, given: Mapping[str, Any], preset: Path | None) -> Settings:
    settings = _new(command, given, preset)
    if settings.onboard and "init_from" not in given:
        return _from_base(command, given, preset)
    if settings.init_from:
        return _heir(command, given, preset)
    return _new(command, _of_recorded_transitions(settings) | dict(given), preset)


def _from_base(command: str, given: Mapping[str, Any], preset: Path | None) -> Settings:
    """A vehicle starts from `base`, unless its settings ask for another kind of policy."""
    settings = _heir(command, {**given, "init_from": BASE}, preset)
    try:
        RunFolder.named(BASE).check_alike(settings, Trait.MEANING | Trait.SHAPE, "start from")
    except InputError as error:
        Disk().say(f"the vehicle starts untrained, and not from `{BASE}`: {error}")
        return _new(command, given, preset)
    return settings


def _heir(command: str, given: Mapping[str, Any], preset: Path | None) -> Settings:
    """Return the settings of a new run with `init_from`, which learns as the earlier run did."""
    own = _new(command, given, preset)
    folder = RunFolder.named(own.init_from)
    try:
        earlier = folder.saved_settings()
    except InputError:  # The checks that follow say what is wrong with it.
        return own
    chosen = preset_for(own.flat(), preset) if own.onboard else {}
    chosen |= given
    left_out = set(Settings.names(Trait.ONE_START | Trait.INCIDENTAL))
    if chosen.keys() & (capacity := set(Settings.names(Trait.CAPACITY))):
        left_out |= capacity
    inherited = earlier.flat(Trait.MEANING | Trait.SHAPE | Trait.METHOD)
    if own.environment.actions or command == "train":
        left_out |= {"environment.shape", "environment.actions"}  # The tasks decide them.
    values = {name: value for name, value in inherited.items() if name not in left_out}
    if "evaluation.inherited_tasks" not in given:
        values["evaluation.inherited_tasks"] = _inherited_tasks(folder.known_tasks(), own)
    return _new(command, values | chosen, preset)


def _inherited_tasks(known: Sequence[str], own: Settings) -> list[str]:
    """Return the tasks that the earlier run knew, but for those that the new run has itself."""
    if own.onboard:  # It tests nothing, and only hands them on.
        return list(known)
    tasks, names = [], set(map(task_name, own.curriculum.tasks))
    for task in known:
        try:
            if (name := task_name(task)) not in names:
                load_tasks([own.curriculum.tasks[0], task])
                tasks.append(task)
                names.add(name)
        except InputError as error:
            Disk().say(f"the earlier run's task {task} is not tested: {error}")
    return tasks


def _of_recorded_transitions(settings: Settings) -> dict[str, Any]:
    """Recorded transitions fit only the encoder that made them."""
    if settings.bag.paths:
        from selective_replay.datasets.rosbag2.experience import recorded_encoder

        with suppress(InputError):  # The checks that follow say what is wrong with the bags.
            if (encoder := recorded_encoder(settings)) in RECORDED_LEARNERS:
                return read_config(RECORDED_LEARNERS[encoder]) | {"driver.encoder": encoder}
    return {}


def _new(command: str, given: Mapping[str, Any], preset: Path | None) -> Settings:
    # Only the tasks tell whether this is driving, and that decides the preset.
    found = _validated(command, preset_for(given, preset) | dict(given)).environment
    if found.actions:
        given = {**given, "environment.shape": found.shape, "environment.actions": found.actions}
    return validate(Settings, preset_for(given, preset) | dict(given))


def _validated(command: str, values: Mapping[str, Any]) -> Settings:
    settings = validate(Settings, values)
    return with_environment(settings) if command == "train" and not settings.onboard else settings


def _resumed(saved: Settings, given: Mapping[str, Any], preset: Path | None) -> dict[str, Any]:
    values = _without(saved.flat(), Trait.ONE_START)
    if "curriculum.episodes" in given:
        del values["curriculum.transitions"]
    if saved.onboard:
        values["vehicle.mode"] = "shadow"  # Only ever commanding when it is told to.
    own = preset_for(values | dict(given), preset)
    if "vehicle.mode" in own:
        values = _without(values, Trait.SAFEGUARD)
        if not saved.onboard:
            changeable = Settings.names(Trait.CHANGEABLE)
            values |= {name: value for name, value in own.items() if name in changeable}
        values = own | values
    return values | dict(given)


def default_folder(command: str, settings: Settings) -> Path:
    """Return a folder that the same command finds again, and that other settings do not."""
    if settings.onboard:  # A vehicle has one run, whatever is tuned along the way.
        return Path("runs/onboard")
    values, defaults = _without(settings.flat(), Trait.ONE_START), type(settings)().flat()
    changed = {
        name: value
        for name, value in values.items()
        if value != defaults[name] and not name.startswith("run.")
    }
    digest = hashlib.sha256(json.dumps(changed, sort_keys=True).encode()).hexdigest()
    return Path("runs") / (f"{command}-{digest[:6]}" if changed else command)


def _without(values: Mapping[str, Any], traits: Trait) -> dict[str, Any]:
    names = Settings.names(traits)
    return {name: value for name, value in values.items() if name not in names}
