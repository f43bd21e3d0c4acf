"""What a task file may say."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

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
    vehicles_hide: bool = False
    """Whether cars, vans, trucks and buses block the view."""


Coordinate = Annotated[Real, Field(gt=-MAX_MAGNITUDE, lt=MAX_MAGNITUDE)]
MOST_CORNERS = 1000


def _polygons(given: Any) -> Any:
    def has(each: Any, least: int, most: float = math.inf) -> bool:
        return isinstance(each, list | tuple) and least <= len(each) <= most

    if not has(given := () if given is None else given, 0):
        raise ValueError("should be a list of polygons, as [[[x, y], ...], ...]")
    for number, polygon in enumerate(given, 1):
        if not (has(polygon, 3) and all(has(corner, 2, 2) for corner in polygon)):
            raise ValueError(
                f"should be a list of polygons, as [[[x, y], ...], ...], but number {number} "
                "is not 3 or more corners of [x, y]"
            )
    if (corners := sum(map(len, given))) > MOST_CORNERS:
        raise ValueError(f"should have at most {MOST_CORNERS} corners in all, not {corners}")
    return given


Polygons = Annotated[
    tuple[tuple[tuple[Coordinate, Coordinate], ...], ...], BeforeValidator(_polygons)
]


class Junction(Section):
    traffic: Traffic = Traffic()
    perception: Perception = Perception()
    occluders: Polygons = ()
    """Polygons that block the ego's view, as [[[x, y], ...], ...] in the network's metres."""
    stop_sign: bool = False
    """Whether the ego must come to a stand at the line."""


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


class SlowTraffic(Traffic):
    speed_limit: Real = Field(default=10.0, ge=1, le=40)
    """In metres a second. On a map it is the ego's, and each other lane has the map's own."""


class MapPlace(RealJunction):
    """A place of a Lanelet2 map. Its network is used as it is, with traffic on every link."""

    lanelet: Integer
    """The lanelet that names the place in `map info`."""
    traffic: SlowTraffic = SlowTraffic()
    people: Real = Field(default=0.1, ge=0, le=1)
    """Probability that a crosswalk or a bicycle lane emits someone in one second."""


def _both_ends(given: Any) -> Any:
    ends = given if isinstance(given, list | tuple) else [given, given]
    if len(ends) != 2:
        raise ValueError("should be a number, or [lowest, highest]")
    return ends


def _between(least: float, most: float) -> AfterValidator:
    def check(ends: tuple[float, float]) -> tuple[float, float]:
        if not least <= ends[0] <= ends[1] <= most:
            raise ValueError(f"should be from {least:g} to {most:g}, with the lower number first")
        return ends

    return AfterValidator(check)


Range = Annotated[tuple[Real, Real], BeforeValidator(_both_ends)]
Shape = Literal["bend", "roundabout", "turning", "crosswalk", "occluded"]


class Family(Section):
    """Roads of one shape. Each value is a number, or a range from which the seed draws."""

    family: Annotated[Shape, ANY_CASE]
    radius: Annotated[Range, _between(4, 500)]
    """In metres: of the bend, of the ring, or else of the junction's corners."""
    training_radius: Annotated[Range, _between(4, 500)] | None = None
    """A wider range for the roads that are trained on. Tests keep to `radius`."""
    speed_limit: Annotated[Range, _between(5, 40)] = (10.0, 15.0)
    """In metres a second. In a bend or a ring, it is at most what the radius allows."""
    side_streets: Real = Field(default=0.0, ge=0, le=1)
    """The part of the roads for training that are slow side streets."""
    rate: Annotated[Range, _between(0, 1)] = (0.1, 0.2)
    """Probability that an arm emits a vehicle in one second."""
    people: Annotated[Range, _between(0, 1)] = (0.1, 0.2)
    """The same for each crossing or footway, and half of it for each cycle lane."""
    turning: Annotated[Range, _between(0, 1)] = (0.3, 0.5)
    """For `turning`: the part of the main road's traffic that turns off."""
    mixed: Annotated[Range, _between(0, 1)] = (0.0, 0.3)
    """The part of the vehicles that are vans, trucks, buses and motorcycles."""
    noise: Annotated[Range, _between(0, 5)] = (0.0, 0.15)
    """Perception's standard deviation, in metres and in metres a second."""
    range: Annotated[Range, _between(0, 1000)] = (0.0, 0.0)
    """Metres within which objects are seen. 0 sees all."""
    vehicles_hide: bool = False
    """Whether cars, vans, trucks and buses block the view."""
    occluders: Polygons = ()
    """Polygons that block the ego's view, as [[[x, y], ...], ...]. The road's centre is 0, 0."""
    acceleration: Annotated[Range, _between(0.1, 20)] = (1.5, 3.0)
    """The ego's, in m/s², unless `vehicle.acceleration` is set."""
    go_speed: Annotated[Range, _between(0.5, 40)] = (7.0, 14.0)
    """The ego's, in m/s, unless `vehicle.go_speed` is set. It keeps to the limit."""
    stop_sign: bool = False
    """Whether the ego must come to a stand at the line."""

    @model_validator(mode="after")
    def _curve_has_room(self) -> "Family":
        radii = *self.radius, *(self.training_radius or ())
        if min(radii) < (least := {"bend": 20, "roundabout": 10}.get(self.family, 0)):
            raise ValueError(f"a {self.family}'s radius should be at least {least} m")
        if max(radii) > (most := {"bend": 500, "roundabout": 60}.get(self.family, 15)):
            raise ValueError(f"a {self.family}'s radius should be at most {most} m")
        return self


SHORTEST_PATH, MOST_POINTS = 5.0, 1000


class RecordedTask(Section):
    recording: Annotated[tuple[Path, ...], ONE_OR_MANY, Field(min_length=1, max_length=20)]
    """A track file, relative to the task file, or several of the same place and time."""
    path: tuple[tuple[Coordinate, Coordinate], ...]
    """The line of the ego's centre, from where it waits."""
    span: Annotated[tuple[Real, ...], OR_NONE] = ()
    """From and to, in the recording's seconds. By default, all but the end, which is for tests."""
    test_span: Annotated[tuple[Real, ...], OR_NONE] = ()
    """The same for tests, if `span` is given. Without it, the task cannot be trained on."""
    starts: Annotated[tuple[Real, ...], OR_NONE] = ()
    """For one crossing, in place of the spans: from and to when an episode may start.

    The ego is then through at the path's end, and the road is clear after the recording's.
    """
    approach: Real | None = Field(default=None, ge=0, le=45)
    """Metres before the path at which the ego starts, in place of `sim.approach`."""
    approach_speed: Real = Field(default=100.0, ge=0)
    """The most at which it then rolls, in metres a second."""
    perception: Perception = Perception()
    occluders: Polygons = ()
    """Polygons that block the ego's view, as [[[x, y], ...], ...] in the recording's metres."""

    @field_validator("recording")
    @classmethod
    def _names_files(cls, files: tuple[Path, ...]) -> tuple[Path, ...]:
        if Path() in files:
            raise ValueError("should name a track file")
        return files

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
        return self

    @model_validator(mode="after")
    def _spans_are_ordered(self) -> "RecordedTask":
        for name, span in (("span", self.span), ("test_span", self.test_span)):
            if span and not (len(span) == 2 and span[0] < span[1]):
                raise ValueError(f"{name} should be [from, to], with the earlier time first")
        if self.starts and not (len(self.starts) == 2 and self.starts[0] <= self.starts[1]):
            raise ValueError("starts should be [from, to], with the earlier time first")
        if self.starts and self.span:
            raise ValueError("starts takes the place of span: leave one of them out")
        if self.test_span and not self.span:
            raise ValueError("test_span needs span too, which says what to train on")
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


SumoTask = Junction | Family
DrivingTask = SumoTask | RecordedTask
AnyTask = DrivingTask | GymTask


def check_suffix(file: Path) -> None:
    if not file.suffix:
        raise InputError(f"a task file needs a suffix, to tell it from a name: use {file}.yaml")
