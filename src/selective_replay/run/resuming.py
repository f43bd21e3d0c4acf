"""From what a user gives to a run's folder, and to the settings with which it starts or goes on."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TypeVar

from selective_replay.errors import InputError
from selective_replay.run.folder import MAY_CHANGE, RunFolder
from selective_replay.settings.documents import validate
from selective_replay.settings.loading import method_preset, place_preset, preset_for
from selective_replay.settings.model import Settings
from selective_replay.worlds.tasks import gym_tasks, load_tasks

S = TypeVar("S", bound=Settings)
FOR_ONE_START = (
    *("sim.backend", "sim.speed", "learner.device"),
    *("run.localhost_only", "run.jobs", "bag.backend", "bag.jobs"),
)
"""They belong to the machine, or would be a risk if they were forgotten."""
FOR_ONE_DRIVE = tuple(
    f"driver.{name}"
    for name in ("exploration", "max_risk", "max_scene_age", "shield", "shield_gap")
)
"""On a vehicle, a safeguard that was turned off once does not stay off."""


def locate(
    command: str, given: Mapping[str, Any], out: Path | None = None, preset: Path | None = None
) -> tuple[Settings, RunFolder]:
    """A new run starts from the defaults and the presets, and any other from its own settings."""
    folder = RunFolder(out or default_folder(command, _new(command, given, preset)))
    if folder.holds_run():
        return _validated(command, _resumed(folder.saved_settings(), given, preset)), folder
    return _new(command, _implied(given) | dict(given), preset), folder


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


def _implied(given: Mapping[str, Any]) -> dict[str, Any]:
    """Stored experience fits only its own encoder. The checks that follow report any fault."""
    with suppress(InputError):
        if earlier := given.get("init_from"):
            saved = RunFolder(Path(str(earlier))).saved_settings().flat()
            names = "memory.strategy", "memory.buckets", "driver.encoder"
            return {name: saved[name] for name in names}
        if given.get("bag.paths"):
            from selective_replay.datasets.rosbag2.experience import recorded_encoder

            if encoder := recorded_encoder(validate(Settings, given)):
                return {"driver.encoder": encoder}
    return {}


def _new(command: str, given: Mapping[str, Any], preset: Path | None) -> Settings:
    # Only the tasks tell whether this is driving, and that decides the presets.
    found = _validated(command, preset_for(given, preset) | dict(given)).environment
    if found.actions:
        given = {**given, "environment.shape": found.shape, "environment.actions": found.actions}
    return validate(Settings, preset_for(given, preset) | dict(given))


def _validated(command: str, values: Mapping[str, Any]) -> Settings:
    settings = validate(Settings, values)
    return with_environment(settings) if command == "train" and not settings.onboard else settings


def _resumed(saved: Settings, given: Mapping[str, Any], preset: Path | None) -> dict[str, Any]:
    values = {name: value for name, value in saved.flat().items() if name not in FOR_ONE_START}
    if "curriculum.episodes" in given:
        del values["curriculum.transitions"]
    if saved.onboard:
        values["vehicle.mode"] = "shadow"  # Only ever commanding when it is told to.
    own = place_preset(values | dict(given), preset)
    if "vehicle.mode" in own:
        values = {name: value for name, value in values.items() if name not in FOR_ONE_DRIVE}
        if not saved.onboard:
            values |= {name: value for name, value in own.items() if name.startswith(MAY_CHANGE)}
        values = own | values
    return values | dict(given)


def default_folder(command: str, settings: Settings) -> Path:
    """Return a folder that the same command finds again, and that other settings do not."""
    if settings.onboard:  # A vehicle has one run, whatever is tuned along the way.
        return Path("runs/onboard")
    given, defaults = settings.flat(), Settings().flat()
    # Naming the default encoder is a change from what one of the paper's strategies brings.
    chosen = {name: value for name, value in given.items() if value != defaults.get(name)}
    usual = method_preset(chosen) | {"memory.strategy": defaults["memory.strategy"]}
    values, usual_values = (
        each.model_dump(mode="json", exclude={"run": True, "bag": {"backend", "jobs"}})
        for each in (settings, validate(type(settings), usual))
    )
    changed = _changes(values, usual_values)
    digest = hashlib.sha256(json.dumps(changed).encode()).hexdigest()
    return Path("runs") / (f"{command}-{digest[:6]}" if changed else command)


def _changes(values: Mapping[str, Any], usual: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: _changes(value, usual[name]) if isinstance(value, dict) else value
        for name, value in values.items()
        if value != usual[name]
    }
