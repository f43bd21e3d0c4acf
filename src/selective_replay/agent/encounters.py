"""The `encounters` encoder: how each object that matters would meet each of the ego's manoeuvres.

It encodes many moments at once for learning, and one for driving, with the same code.
Stored policies and memories depend on these numbers: a change needs a new encoder name.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from selective_replay.crossing.manoeuvres import Egos, Manoeuvre, Trajectories, planned
from selective_replay.scene.lanes import Lane, metres_outside, roads_among
from selective_replay.scene.objects import Label, Objects
from selective_replay.scene.route import Route
from selective_replay.scene.scene import Scene
from selective_replay.settings.spaces import driving_space

ROWS, WIDTH = driving_space("encounters").shape
LIMIT = driving_space("encounters").bounds[1]
GOING_KNOTS, STOPPING_KNOTS = np.r_[0, 3:32:2], np.array([0, 11, 21, 31, 31])
"""Those of a trajectory at which the ego is placed. A stand has a place at each of its ends."""
SLOW = 2.0
"""Added to a speed that turns metres into seconds, since what stands may set off."""
STRAIGHT, TIGHTEST = 1e-4, 0.2
"""Curvatures, in radians a metre. The formulas divide by one."""
NEAR_MISS = 0.1
ROWS_AT_ONCE = 512
STANDING, WELL_OFF_THE_ROAD = 0.5, 3.0
ORDINARY_ROAD = 10.0
"""In m/s. On any faster road, a slow car is just as likely to speed up."""


class Feature(NamedTuple):
    """A column holds the value divided by `scale`, through asinh if it is `compressed`."""

    name: str
    unit: str
    scale: float = 1.0
    compressed: bool = False


MODELS = ("straight", "arc")
"""An object keeps its velocity, or else its turn rate and its acceleration."""
GAPS = (
    *(
        Feature(f"{manoeuvre.name.lower()}_{name}_{model}", unit, scale, compressed=True)
        for name, unit, scale in (
            ("clearance", "m", 1.0),  # Between the footprints, at the least.
            ("lead", "s", 0.5),  # By which the ego passes first.
            ("lag", "s", 0.5),  # By which it passes second.
        )
        for manoeuvre in Manoeuvre
        for model in MODELS
    ),
    *(Feature(f"go_time_margin_{model}", "s", 0.5, compressed=True) for model in MODELS),
    *(Feature(f"go_lateral_clearance_{model}", "m", compressed=True) for model in MODELS),
    Feature("time_to_spare", "s", compressed=True),  # If it made straight for the route.
    Feature("distance_to_route", "m", 5.0, compressed=True),
)
"""In a row without an object, these are as wide as can be."""
OBJECT = (
    Feature("ahead", "m", 10.0, compressed=True),
    Feature("aside", "m", 10.0, compressed=True),
    Feature("time_of_closest_approach", "s", 3.0),
    Feature("cosine_at_closest_approach", ""),
    Feature("cosine_of_bearing_to_route", ""),
    Feature("cosine_of_course", ""),
    Feature("sine_of_course", ""),
    Feature("speed", "m/s", 10.0),
    Feature("acceleration", "m/s2", 2.0),
    Feature("turn_rate", "rad/s", 0.5),
    Feature("length", "m", 5.0),
    Feature("width", "m", 2.0),
    Feature("velocity_unknown", ""),
    Feature("vulnerable", ""),
    Feature("pedestrian", ""),
    Feature("hidden", ""),
    Feature("stands_outside_the_lanes", "m"),  # It tells a parked car from one that waits.
    Feature("exit_aside", "m", 20.0),
    Feature("sine_of_exit_heading", ""),
)
EGO = (
    Feature("time_to_a_third_of_the_way", "s", 3.0),
    Feature("time_to_the_exit", "s", 5.0),
    Feature("ego_speed", "m/s", 5.0),
    Feature("ego_past_the_line", "m", 3.0, compressed=True),
    Feature("stand_past_the_line", "m", 2.0, compressed=True),
    Feature("advance_past_the_line", "m", 2.0, compressed=True),
    Feature("distance_to_the_exit", "m", 15.0),
    Feature("ego_top_speed", "m/s", 10.0),
    Feature("road_speed_deficit", "m/s", 5.0),  # By which traffic is slower than `ORDINARY_ROAD`.
)
FEATURES = (*GAPS, *OBJECT, *EGO)
HIDDEN = [each.name for each in FEATURES].index("hidden")
_SCALES = np.array([[each.scale] for each in FEATURES], np.float32)
_COMPRESSED = np.array([each.compressed for each in FEATURES])

_KNOTS = np.concatenate((GOING_KNOTS, *[STOPPING_KNOTS] * (len(Manoeuvre) - 1)))
_COUNTS = np.array([len(GOING_KNOTS), *[len(STOPPING_KNOTS)] * (len(Manoeuvre) - 1)])
_MANOEUVRE = np.repeat(np.arange(len(Manoeuvre)), _COUNTS)
_LAST = _COUNTS.cumsum() - 1
_LEGS = [slice(last + 1 - count, last) for count, last in zip(_COUNTS, _LAST, strict=True)]
"""For each manoeuvre, its legs from one place to the next."""
_EXIT = _LAST[Manoeuvre.GO]


class Encoded(NamedTuple):
    observations: np.ndarray
    shown: np.ndarray
    """For each moment and row, which of the objects it is, or -1."""


class _Places(NamedTuple):
    """The ego along each manoeuvre, in its own frame. The axes are place and moment."""

    x: np.ndarray
    y: np.ndarray
    cos: np.ndarray
    sin: np.ndarray
    time: np.ndarray


def encode_scene(scene: Scene) -> Encoded:
    """`shown` counts the scene's objects, and then those that are hidden."""
    assert scene.route
    assert scene.braking
    ego, launches = scene.ego, scene.launches
    # Of several launches, the one that leaves the ego longest in the way.
    launch = (
        launches[0]
        if len(launches) == 1
        else max(launches, key=lambda each: each.times(np.array(scene.crossing_length)))
    )
    egos = Egos.of(-scene.stop_line, max(0.0, ego.speed), launch, scene.braking)
    route, length = scene.route.after(scene.stop_line), scene.crossing_length - scene.stop_line
    objects = Objects.joined([scene.objects, scene.hidden]) if scene.hidden.size else scene.objects
    hidden, owner = np.arange(objects.size) >= scene.objects.size, np.zeros(objects.size, np.intp)
    size, paths = complex(ego.length, ego.width), planned(route, length, egos)
    return encode(route, scene.lanes, size, egos, paths, objects, owner, hidden)


def encode(
    route: Route,
    lanes: Sequence[Lane],
    size: complex,
    egos: Egos,
    paths: Trajectories,
    objects: Objects,
    owner: np.ndarray,
    hidden: np.ndarray,
) -> Encoded:
    """`owner` gives each object's moment. Each is mirrored to the ego's left, so that one side of
    the road teaches the other."""
    places, origin, yaw = _places(route, paths)
    place = (objects.position - origin[owner]) * np.exp(-1j * yaw)[owner]
    course, speed = objects.course - yaw[owner], np.hypot(objects.vx, objects.vy)
    rates, roads = np.array((objects.acceleration, objects.turn_rate)), roads_among(lanes)
    rates[np.isnan(rates)] = 0
    own = np.array(
        (
            *(place.real, place.imag, np.cos(course), np.sin(course), speed, *rates),
            *(objects.length, objects.width, ~objects.velocity_known, objects.vulnerable),
            *(objects.label == Label.PEDESTRIAN, hidden),
            _standing_outside(roads, objects, speed),
        ),
        np.float32,
    )
    kept = np.flatnonzero(_may_matter(places, own, owner))
    columns = np.empty((len(GAPS) + len(OBJECT), len(kept)), np.float32)
    table = np.array(places, np.float32)
    for first in range(0, len(kept), ROWS_AT_ONCE):
        part = kept[first : first + ROWS_AT_ONCE]
        columns[:, first : first + len(part)] = _describe(
            _Places(*table.take(owner[part], axis=2)), size / 2, own[:, part]
        )

    urgency = columns[: len(Manoeuvre) * len(MODELS)].min(axis=0) / (speed[kept] + SLOW)
    order = np.lexsort((urgency, owner[kept]))
    moment = owner[kept[order]]
    row = np.arange(len(order)) - np.searchsorted(moment, moment)
    order, moment, row = order[row < ROWS], moment[row < ROWS], row[row < ROWS]

    stands = paths.distances[:, :, -1]
    ego_columns = (
        *(places.time[_EXIT // 2], paths.ends[:, Manoeuvre.GO], egos.speed, egos.distance),
        *(egos.distance + egos.stopping_distance, stands[:, Manoeuvre.ADVANCE]),
        *(stands[:, Manoeuvre.GO] - egos.distance, egos.top_speed),
        ORDINARY_ROAD - _road_speeds(roads, speed, owner, len(origin)),
    )
    observations = np.zeros((len(origin), ROWS, WIDTH), np.float32)
    observations[:, :, : len(GAPS)] = LIMIT
    observations[moment, row, : len(columns)] = _scaled(columns[:, order], slice(len(columns))).T
    ego_part = slice(len(columns), None)
    observations[:, :, ego_part] = _scaled(np.array(ego_columns), ego_part).T[:, None]
    shown = np.full((len(origin), ROWS), -1)
    shown[moment, row] = kept[order]
    return Encoded(observations, shown)


def _standing_outside(roads: Sequence[Lane], objects: Objects, speed: np.ndarray) -> np.ndarray:
    """It is 0 for whatever moves, for people and riders, and where no lanes are known."""
    metres = np.zeros(objects.size)
    if roads and (stands := (speed < STANDING) & ~objects.vulnerable).any():
        outside = metres_outside(roads, objects.position[stands])
        metres[stands] = np.minimum(outside, WELL_OFF_THE_ROAD)
    return metres


def _road_speeds(
    roads: Sequence[Lane], speed: np.ndarray, owner: np.ndarray, moments: int
) -> np.ndarray:
    """Return each moment's speed limit. It counts for nothing once someone drives faster."""
    fastest = np.full(moments, max((lane.speed_limit for lane in roads), default=ORDINARY_ROAD))
    np.maximum.at(fastest, owner, speed)
    return np.minimum(fastest, ORDINARY_ROAD)


def _scaled(columns: np.ndarray, which: slice) -> np.ndarray:
    columns = columns / _SCALES[which]
    return np.where(_COMPRESSED[which, None], np.arcsinh(columns), columns).clip(-LIMIT, LIMIT)


def _places(route: Route, paths: Trajectories) -> tuple[_Places, np.ndarray, np.ndarray]:
    """Also return where each moment's ego is, and its yaw."""
    centre, yaw = route.poses(paths.distances[:, _MANOEUVRE, _KNOTS].T)
    times = paths.times[:, _MANOEUVRE, _KNOTS].T
    times[_LAST] = paths.ends.T
    own, turn = (centre - centre[0]) * np.exp(-1j * yaw[0]), yaw - yaw[0]
    return _Places(own.real, own.imag, np.cos(turn), np.sin(turn), times), centre[0], yaw[0]


def _may_matter(places: _Places, own: np.ndarray, owner: np.ndarray) -> np.ndarray:
    """Leave out what cannot come near the route before the longest manoeuvre has ended."""
    x, y, cos, sin, speed, _, turn_rate, length, _, unknown, *_ = own
    hub_x, hub_y = places.x[2 * _EXIT // 3], places.y[2 * _EXIT // 3]
    radius, seconds = np.hypot(hub_x, hub_y) + 6, places.time[_LAST].max(axis=0)
    dx, dy = hub_x[owner] - x, hub_y[owner] - y
    closing = speed * ((dx * cos + dy * sin > 0) | (np.abs(turn_rate) > 0.05)) + 25 * unknown
    return np.hypot(dx, dy) - radius[owner] - length / 2 < (closing + SLOW / 2) * seconds[owner]


def _describe(places: _Places, half: complex, own: np.ndarray) -> np.ndarray:
    """Return the columns of `GAPS` and `OBJECT`, in their units, for objects and their egos."""
    x, y, cos, sin, speed, acceleration, turn_rate, length, width, *flags = own
    dx, dy = places.x - x, places.y - y
    ahead, left = dx * cos + dy * sin, dy * cos - dx * sin
    parallel, across = places.cos * cos + places.sin * sin, places.sin * cos - places.cos * sin
    distance = np.sqrt(ahead * ahead + left * left)

    # From here on the axes are place, model and object. Along an arc, it is as along a line.
    gain, curvature = np.zeros((2, 2, len(x)), np.float32)
    gain[1] = acceleration
    curvature[1] = (turn_rate / np.maximum(speed, 1)).clip(-TIGHTEST, TIGHTEST)
    curvature[np.abs(curvature) < STRAIGHT] = STRAIGHT
    spoke_x, spoke_y = 1 - curvature * left[:, None], curvature * ahead[:, None]
    radius = np.sqrt(spoke_x * spoke_x + spoke_y * spoke_y) + np.float32(1e-6)
    along = np.arctan2(spoke_y, spoke_x) / curvature
    aside = (2 * left[:, None] - curvature * (distance * distance)[:, None]) / (1 + radius)
    cosine = (parallel[:, None] * spoke_x + across[:, None] * spoke_y) / radius
    sine = np.abs(across[:, None] * spoke_x - parallel[:, None] * spoke_y) / radius
    reach = np.abs(cosine) * half.real + sine * half.imag + length / 2
    breadth = sine * half.real + np.abs(cosine) * half.imag + width / 2

    stops = np.where(gain < 0, speed / np.maximum(-gain, 1e-6), np.float32(1e3))
    moving = np.minimum(places.time[:, None], stops)
    lead = along - (speed + gain / 2 * moving) * moving
    beside, short, past = _over_legs(aside, breadth, lead, reach)
    apart, pace = np.maximum(short, past), speed + np.float32(SLOW)
    wide = 2 * np.maximum(beside - 0.5, 0)
    gaps = np.array((np.maximum(beside, apart), short / pace + wide, past / pace + wide))
    going, to_the_exit = _LEGS[Manoeuvre.GO], slice(_EXIT + 1)
    time_margin = np.maximum(apart[going] / pace, wide[going] - 0.5).min(axis=0)
    spare = ((distance - length / 2) / pace - places.time)[to_the_exit].min(axis=0)

    each, closest = np.arange(len(x)), gaps[0, going, 1].argmin(axis=0)
    nearest, side = distance[to_the_exit].argmin(axis=0), np.copysign(np.float32(1), y)
    to_route, least = distance[nearest, each], [gaps[:, legs].min(axis=1) for legs in _LEGS]
    return np.concatenate(
        (
            *(np.stack(least, axis=1).reshape(-1, len(x)), time_margin, beside[going].min(axis=0)),
            (
                *(spare, to_route, x, side * y, places.time[closest, each]),
                *(cosine[closest, 1, each], ahead[nearest, each] / (to_route + 1e-3)),
                *(cos, side * sin, speed, acceleration, side * turn_rate, length, width, *flags),
                *(side * places.y[_EXIT], side * places.sin[_EXIT]),
            ),
        )
    )


def _over_legs(
    aside: np.ndarray, breadth: np.ndarray, lead: np.ndarray, reach: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the least metres on each leg by which an object is beside, short and past the ego.

    The ego is `aside` of the object's way and `lead` ahead of it, and they touch within `breadth`
    and `reach`. Only the part of a leg that is in the way counts, or else the part that is
    nearest to it. So the result does not jump as the places slide over a lane.
    """
    start, change = aside[:-1], aside[1:] - aside[:-1]
    breadth, reach = (breadth[:-1] + breadth[1:]) / 2, (reach[:-1] + reach[1:]) / 2
    rate = 1 / np.copysign(np.maximum(np.abs(change), np.float32(1e-3)), change)
    crosses = -start * rate
    beside = np.abs(start + crosses.clip(0, 1) * change) - breadth
    span = (breadth + np.maximum(beside + NEAR_MISS, 0)) * np.abs(rate)
    gained = lead[1:] - lead[:-1]
    first, last = (lead[:-1] + (crosses + side * span).clip(0, 1) * gained for side in (-1, 1))
    return beside, np.minimum(first, last) - reach, -np.maximum(first, last) - reach
