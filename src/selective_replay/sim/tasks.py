"""Finding and reading tasks: a junction with its traffic, or a Gymnasium environment."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from selective_replay.documents import ANY_CASE, Integer, Real, Section, read_mapping, validate
from selective_replay.errors import InputError, unknown
from selective_replay.share import SHARE


class Traffic(Section):
    rate: Real = Field(default=0.2, ge=0, le=1)
    """Probability that a lane emits a car in one second."""
    speed_limit: Real = Field(default=20.0, ge=5, le=40)
    """In metres a second. Each driver's own speed varies around it."""
    brakes_for_ego: bool = False
    """Whether priority traffic brakes for an ego that is inside the junction."""


class Task(Section):
    manoeuvre: Annotated[Literal["left", "forward", "right"], ANY_CASE]
    """Where the ego goes, from the stop line of the minor road."""
    lanes: Integer = Field(default=1, ge=1, le=3)
    """Lanes of the priority road in each direction."""
    traffic: Traffic = Traffic()


Value = Annotated[int | float | bool | str, Field(union_mode="left_to_right")]


class GymTask(Section):
    environment: str
    """A Gymnasium id, with discrete actions."""
    arguments: dict[str, Value] = Field(default_factory=dict)
    """For `gymnasium.make`."""
    attributes: dict[str, Value] = Field(default_factory=dict)
    """Set on the unwrapped environment, for what its constructor does not take."""
    success_return: Real | None = None
    """The return that counts as a success. By default, the environment's reward threshold."""


AnyTask = Task | GymTask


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


def load_task(name_or_file: str) -> AnyTask:
    if _is_gymnasium_id(name_or_file):
        return GymTask(environment=name_or_file)
    path = _find(name_or_file)
    values = read_mapping(path)
    try:
        if "environment" in map(str.lower, values):
            return validate(GymTask, values)
        return validate(Task, values)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def load_junction(name_or_file: str) -> Task:
    if not isinstance(task := load_task(name_or_file), Task):
        raise InputError(f"{name_or_file} is a Gymnasium environment, not a junction")
    return task


def load_tasks(names_or_files: Iterable[str]) -> dict[str, AnyTask]:
    """Return each distinct task under its name, in the order given."""
    tasks: dict[str, AnyTask] = {}
    for each in names_or_files:
        name, task = task_name(each), load_task(each)
        if tasks.setdefault(name, task) != task:
            raise InputError(f"two different tasks are called '{name}': rename {each}")
    if len(set(map(type, tasks.values()))) > 1:
        raise InputError("junctions and Gymnasium environments cannot share a policy: choose one")
    return tasks


def gym_tasks(tasks: Mapping[str, AnyTask]) -> dict[str, GymTask]:
    """Return all of them, or none if they are junctions."""
    return {name: task for name, task in tasks.items() if isinstance(task, GymTask)}
