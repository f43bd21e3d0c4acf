"""Task files: which junction, which manoeuvre, how much traffic."""

from collections.abc import Iterable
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


def _find(name_or_file: str) -> Path:
    built_in = {path.stem: path for path in sorted((SHARE / "sim").glob("*.yaml"))}
    if name_or_file.lower() in built_in:
        return built_in[name_or_file.lower()]
    path = Path(name_or_file).expanduser()
    if not path.suffix and len(path.parts) <= 1:
        raise unknown("task", name_or_file, built_in)
    return path


def task_name(name_or_file: str) -> str:
    """Return the name that reports use for a task."""
    return _find(name_or_file).stem


def load_task(name_or_file: str) -> Task:
    path = _find(name_or_file)
    values = read_mapping(path)
    try:
        return validate(Task, values)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def load_tasks(names_or_files: Iterable[str]) -> dict[str, Task]:
    """Return each distinct task under its name, in the order given."""
    tasks: dict[str, Task] = {}
    for each in names_or_files:
        name, task = task_name(each), load_task(each)
        if tasks.setdefault(name, task) != task:
            raise InputError(f"two different tasks are called '{name}': rename {each}")
    return tasks
