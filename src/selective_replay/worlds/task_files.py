"""What a task file may say."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

from selective_replay.errors import InputError
from selective_replay.scene.scene import MAX_MAGNITUDE
from selective_replay.settings.documents import (
    ANY_CASE,
    ONE_OR_MANY,
    OR_NONE,
    Integer,
    Real,
    Section,
)

Share = Annotated[Real, Field(ge=0, le=1000)]


class Vehicles(Section):
    """How often each kind comes, relative to the others."""

    car: Share = 1.0
    van: Share = 0.0
    truck: Share = 0.0
    bus: Share = 0.0
    motorcycle: Share = 0.0

    @model_validator(mode="after")
    def _some_kind(self) -> "Vehicles":
        if not self.shares():
            raise ValueError("traffic.vehicles should give some kind a share above 0")
        return self

    def shares(self) -> dict[str, float]:
        return {kind: share for kind, share in self if share}


class Traffic(Section):
    rate: Real = Field(default=0.2, ge=0, le=1)
    """Probability that a lane emits a vehicle in one second."""
    speed_limit: Real = Field(default=20.0, ge=5, le=40)
    """In metres a second."""
    speed_spread: Real = Field(default=0.1, ge=0, le=0.5)
    """The standard deviation of drivers' speeds, as a part of the limit."""
    vehicles: Vehicles = Vehicles()
    brakes_for_ego: bool = False
    """Whether priority traffic brakes for an ego that is inside the junction."""


class Perception(Section):
    range: Real = Field(default=0.0, ge=0)
    """Metres within which objects are seen. 0 sees all."""
    position_noise: Real = Field(default=0.0, ge=0, le=100)
    """The standard deviation along each axis, in metres."""
    velocity_noise: Real = Field(default=0.0, ge=0, le=100)
    """The same, in metres a second."""
    missed: Real = Field(default=0.0, ge=0, le=1)
    """The chance that a scene lacks an object."""


class Junction(Section):
    traffic: Traffic = Traffic()
    perception: Perception = Perception()


class Crossroads(Junction):
    manoeuvre: Annotated[Literal["left", "forward", "right"], ANY_CASE]
    """Where the ego goes, from the stop line of the minor road."""
    lanes: Integer = Field(default=1, ge=1, le=3)
    """Lanes of the priority road in each direction."""


class RealJunction(Junction):
    network: Path
    """A SUMO network, relative to the task file."""
    approach: str
    """The edge at whose end the ego waits."""
    exit: str
    """The edge that it goes to."""


Coordinate = Annotated[Real, Field(gt=-MAX_MAGNITUDE, lt=MAX_MAGNITUDE)]
SHORTEST_PATH, MOST_POINTS = 5.0, 1000


class RecordedTask(Section):
    recording: Annotated[tuple[Path, ...], ONE_OR_MANY, Field(min_length=1, max_length=20)]
    """A track file, relative to the task file, or several of the same place and time."""
    path: tuple[tuple[Coordinate, Coordinate], ...]
    """The line of the ego's centre, from where it waits."""
    span: Annotated[tuple[Real, ...], OR_NONE] = ()
    """From and to, in the recording's seconds. By default, all of it."""
    perception: Perception = Perception()

    @field_validator("path", mode="before")
    @classmethod
    def _is_points(cls, path: Any) -> Any:
        points = path if isinstance(path, list | tuple) else [path]
        pairs = all(isinstance(each, list | tuple) and len(each) == 2 for each in points)
        if not (pairs and 2 <= len(points) <= MOST_POINTS):
            raise ValueError(f"should be 2 to {MOST_POINTS} points, as [[x, y], ...]")
        return path

    @model_validator(mode="after")
    def _leads_somewhere(self) -> "RecordedTask":
        if max(math.dist(self.path[0], point) for point in self.path) < SHORTEST_PATH:
            raise ValueError(f"path should lead at least {SHORTEST_PATH:g} m from its start")
        if self.span and not (len(self.span) == 2 and self.span[0] < self.span[1]):
            raise ValueError("span should be [from, to], with the earlier time first")
        return self


Value = Annotated[Integer | Real | bool | str, Field(union_mode="left_to_right")]


class GymTask(Section):
    environment: str
    """A Gymnasium id, with discrete actions."""
    arguments: dict[str, Value] = Field(default_factory=dict)
    """For `gymnasium.make`."""
    attributes: dict[str, Value] = Field(default_factory=dict)
    """Set on the unwrapped environment, for what its constructor does not take."""
    success_return: Real | None = None
    """The return that counts as a success. By default, the environment's reward threshold."""


DrivingTask = Junction | RecordedTask
AnyTask = DrivingTask | GymTask


def check_suffix(file: Path) -> None:
    if not file.suffix:
        raise InputError(f"a task file needs a suffix, to tell it from a name: use {file}.yaml")
