"""Finding and reading tasks: a junction, a recording, or a Gymnasium environment."""

import hashlib
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from selective_replay import SHARE
from selective_replay.errors import InputError, unknown
from selective_replay.settings.documents import read_mapping, validate
from selective_replay.settings.sections import SimSettings, VehicleSettings
from selective_replay.worlds.recorded.traffic import RecordedTraffic
from selective_replay.worlds.task_files import (
    AnyTask,
    Crossroads,
    DrivingTask,
    Family,
    GymTask,
    Junction,
    MapPlace,
    RealJunction,
    RecordedTask,
)

TASK_SUFFIXES = ".yaml", ".yml"


def _is_gymnasium_id(name_or_file: str) -> bool:
    return bool(re.search(r"-v\d+$", name_or_file))


def _find(name_or_file: str) -> Path:
    built_in = {path.stem: path for path in sorted((SHARE / "sim").rglob("*.yaml"))}
    if name_or_file.lower() in built_in:
        return built_in[name_or_file.lower()]
    path = Path(name_or_file).expanduser()
    if not path.suffix and len(path.parts) <= 1:
        raise unknown("task", name_or_file, built_in)
    return path


def task_name(name_or_file: str) -> str:
    """Return the name that reports use for a task."""
    return name_or_file if _is_gymnasium_id(name_or_file) else _find(name_or_file).stem


def task_place(name_or_file: str) -> str:
    """Return what finds the task again from any working directory."""
    if task_name(name_or_file).lower() == name_or_file.lower():
        return name_or_file
    return str(_find(name_or_file).absolute())


def load_task(name_or_file: str) -> AnyTask:
    if _is_gymnasium_id(name_or_file):
        return GymTask(environment=name_or_file)
    path = _find(name_or_file)
    values = read_mapping(path)
    if not values:
        raise InputError(f"{path} is empty: a task needs a key such as 'manoeuvre' or 'recording'")
    try:
        keys = {key.strip().lower() for key in values}
        if "environment" in keys:
            return validate(GymTask, values)
        if keys & {"family", "radius"}:
            return validate(Family, values)
        if keys & {"recording", "path", "span", "test_span"}:
            return _with_recording(validate(RecordedTask, values), path.parent)
        if "lanelet" in keys:
            return _located(validate(MapPlace, values), path.parent)
        if keys.isdisjoint(RealJunction.model_fields.keys() - Junction.model_fields.keys()):
            return validate(Crossroads, values)
        return _located(validate(RealJunction, values), path.parent)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _located(task: RealJunction, folder: Path) -> RealJunction:
    from selective_replay.worlds.sumo.junctions import route_of  # A vehicle has no sumolib.
    from selective_replay.worlds.sumo.map_traffic import layout_of

    task = task.model_copy(update={"network": (folder / task.network.expanduser()).absolute()})
    if isinstance(task, MapPlace):
        layout_of(task)
    else:
        route_of(task.network, task.approach, task.exit)
    return task


def _with_recording(task: RecordedTask, folder: Path) -> RecordedTask:
    from selective_replay.datasets.tracks.files import read_recording  # It loads pandas.

    files = tuple((folder / each.expanduser()).resolve() for each in task.recording)
    task = task.model_copy(update={"recording": files})
    RecordedTraffic.of(task)
    read_recording(files)  # For its warnings, which the workers that drive the task do not repeat.
    return task


def check_spans(tasks: Mapping[str, AnyTask], sim: SimSettings, vehicle: VehicleSettings) -> None:
    """Refuse a recording that is too short for an episode, before any other task is driven."""
    for name, task in tasks.items():
        if isinstance(task, RecordedTask):
            try:
                RecordedTraffic.of(task).split(sim.timeout_for(vehicle), vehicle)
            except InputError as error:
                raise InputError(f"task {name}: {error}") from None


def check_held_out(
    tasks: Mapping[str, AnyTask],
    trained: Collection[str],
    sim: SimSettings,
    vehicle: VehicleSettings,
) -> list[str]:
    """Refuse a recorded task whose tests would meet traffic that a `trained` task meets.

    A single crossing, and a task with its own `test_span`, are tested on what their files ask for.
    Return a warning for each of those that meets such traffic.
    """
    recorded = {name: task for name, task in tasks.items() if isinstance(task, RecordedTask)}
    splits = {
        name: RecordedTraffic.of(task).split(sim.timeout_for(vehicle), vehicle)
        for name, task in recorded.items()
    }
    warnings = []
    for name, task in recorded.items():
        sharing = [
            other
            for other in sorted(recorded.keys() & trained)
            if set(task.recording) & set(recorded[other].recording)
            and splits[name].test.overlaps(splits[other].training)
        ]
        if not sharing:
            continue
        met = f"traffic that this run trains on, {splits[name].test}"
        if task.starts:
            warnings.append(f"task {name} is one crossing, so its score is of that crossing alone")
        elif task.test_span:
            warnings.append(f"task {name} is tested on {met}, as its test_span asks")
        else:
            remedy = _remedy(name, task, sharing)
            raise InputError(f"task {name} would be tested on {met}: {remedy}")
    return warnings


def _remedy(name: str, task: RecordedTask, sharing: list[str]) -> str:
    if name not in sharing:
        return f"give it a span and a test_span that {sharing[0]} does not train on"
    if task.span:
        return "leave its span out, or give it a test_span too"
    return (
        "its recording is too short to hold a part out, so use a longer one or a shorter "
        "sim.timeout, or give a span and a test_span"
    )


def task_contents(name_or_file: str) -> dict[str, Any]:
    """Return all that sets the task apart, wherever its files are."""
    task = load_task(name_or_file)
    values = task.model_dump(mode="json", exclude_defaults=True)
    if isinstance(task, RealJunction):
        values["network"] = _digest(task.network)
    if isinstance(task, RecordedTask):
        values["recording"] = sorted(map(_digest, task.recording))
    return values


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def with_folders_listed(names_or_paths: Iterable[str]) -> list[str]:
    """A folder stands for the task files in it. A built-in name is never taken for a folder."""
    listed = []
    for each in names_or_paths:
        is_built_in = any(path.stem == each.lower() for path in (SHARE / "sim").rglob("*.yaml"))
        if is_built_in or not (each and (folder := Path(each).expanduser()).is_dir()):
            listed.append(each)
            continue
        files = sorted(file for file in folder.iterdir() if file.suffix.lower() in TASK_SUFFIXES)
        if not (own := [str(file) for file in files if not file.name.startswith(".")]):
            raise InputError(f"the folder {each} holds no task file, such as corner.yaml")
        listed += own
    return listed


def load_junction(name_or_file: str) -> DrivingTask:
    if isinstance(task := load_task(name_or_file), GymTask):
        raise InputError(f"{name_or_file} is a Gymnasium environment, not a junction")
    return task


def load_tasks(names_or_files: Iterable[str]) -> dict[str, AnyTask]:
    """Return each distinct task under its name, in the order given."""
    tasks: dict[str, AnyTask] = {}
    for each in names_or_files:
        name, task = task_name(each), load_task(each)
        if tasks.setdefault(name, task) != task:
            raise InputError(f"two different tasks are called '{name}': rename {each}")
    if 0 < len(gym_tasks(tasks)) < len(tasks):
        raise InputError("junctions and Gymnasium environments cannot share a policy: choose one")
    return tasks


def gym_tasks(tasks: Mapping[str, AnyTask]) -> dict[str, GymTask]:
    """Return all of them, or none if they are junctions."""
    return {name: task for name, task in tasks.items() if isinstance(task, GymTask)}
