"""The `encounters` encoder: how each object that matters would meet each of the ego's manoeuvres.

It encodes many moments at once for learning, and one for driving, with the same code.
Stored policies and memories depend on these numbers: a change needs a new encoder name.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from selective_replay.agent.clearances import (
    ARC,
    EAGER,
    EXIT,
    KNOTS,
    LAST_PLACES,
    MANOEUVRE_OF_PLACE,
    SLOW,
    STEADY,
    Clearances,
    Motion,
    RouteOnWays,
    Sighting,
    along_arcs,
    clearances,
)
from selective_replay.crossing.manoeuvres import Egos, Manoeuvre, Trajectories, planned
from selective_replay.scene.hidden import WALKING_SPEED
from selective_replay.scene.lanes import Lane, metres_outside, roads_among
from selective_replay.scene.objects import Label, Objects
from selective_replay.scene.route import Route
from selective_replay.scene.scene import Scene
from selective_replay.scene.ways import NO_WAY, STANDING, Followers, Ways
from selective_replay.settings.spaces import driving_space

ROWS, WIDTH = driving_space("encounters").shape
LIMIT = driving_space("encounters").bounds[1]
ROWS_AT_ONCE = 384
WELL_OFF_THE_ROAD = 3.0
ORDINARY_ROAD = 10.0
"""In m/s. On any faster road, a slow car is just as likely to speed up."""
MAY_NOT_HURRY, MAY_NOT_STAND = 1.0, 0.25
"""For ranking objects: the metres that are added to what only an eager one would meet, and the
seconds that are added to what only `advance` or `creep` would."""


class Feature(NamedTuple):
    """A column holds the value divided by `scale`, through asinh if it is `compressed`."""

    name: str
    unit: str
    scale: float = 1.0
    compressed: bool = False


MODELS = ("steady", "arc")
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
    *(Feature(f"{each.name.lower()}_lead_eager", "s", 0.5, compressed=True) for each in Manoeuvre),
    *(Feature(f"go_time_margin_{model}", "s", 0.5, compressed=True) for model in MODELS),
    *(Feature(f"go_lateral_clearance_{model}", "m", compressed=True) for model in MODELS),
    Feature("go_clearance_despite_braking", "m", compressed=True),
    Feature("go_lead_despite_braking", "s", 0.5, compressed=True),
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
    Feature("follows_a_way", ""),
    Feature("turn_before_the_meeting", "rad"),  # A fast car is not about to take a sharp turn.
    Feature("way_to_the_meeting", "m", 10.0, compressed=True),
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
_URGENCY, _TIME_MARGIN = -1, [each.name for each in FEATURES].index("go_time_margin_steady")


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
    point: np.ndarray
    """Among the points of the route, as an index with a fraction."""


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
    followers, on_ways = Followers.of_no_way(len(kept)), None
    if lanes and len(kept):
        ways = Ways(lanes)
        followers = ways.followers(objects.only(kept))
        on_ways = RouteOnWays(ways, route, places.point)
    columns = np.empty((len(GAPS) + len(OBJECT) + 1, len(followers.way)), np.float32)
    table = np.array(places, np.float32)
    for first in range(0, len(followers.way), ROWS_AT_ONCE):
        part = followers.only(rows := slice(first, first + ROWS_AT_ONCE))
        its_places = _Places(*table.take(owner[kept[part.object]], axis=2))
        columns[:, rows] = _describe(its_places, size / 2, own[:, kept[part.object]], part, on_ways)
    if len(followers.way) > len(kept):
        columns = _worst_of_each(columns, followers.object)

    columns, urgency = columns[:_URGENCY], columns[_URGENCY]
    order = np.lexsort((urgency, owner[kept]))
    moment = owner[kept[order]]
    row = np.arange(len(order)) - np.searchsorted(moment, moment)
    order, moment, row = order[row < ROWS], moment[row < ROWS], row[row < ROWS]

    stands = paths.distances[:, :, -1]
    ego_columns = (
        *(places.time[EXIT // 2], paths.ends[:, Manoeuvre.GO], egos.speed, egos.distance),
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
    distances = paths.distances[:, MANOEUVRE_OF_PLACE, KNOTS].T
    centre, yaw = route.poses(distances)
    # In float32 from the start, so that no point is rounded up to one that was not looked at.
    points = np.interp(distances, route.distance, np.arange(len(route.yaw))).astype(np.float32)
    times = paths.times[:, MANOEUVRE_OF_PLACE, KNOTS].T
    times[LAST_PLACES] = paths.ends.T
    own, turn = (centre - centre[0]) * np.exp(-1j * yaw[0]), yaw - yaw[0]
    places = _Places(own.real, own.imag, np.cos(turn), np.sin(turn), times, points)
    return places, centre[0], yaw[0]


def _may_matter(places: _Places, own: np.ndarray, owner: np.ndarray) -> np.ndarray:
    """Leave out what cannot come near the route before the longest manoeuvre has ended."""
    x, y, cos, sin, speed, _, turn_rate, length, _, unknown, *_ = own
    hub_x, hub_y = places.x[2 * EXIT // 3], places.y[2 * EXIT // 3]
    radius, seconds = np.hypot(hub_x, hub_y) + 6, places.time[LAST_PLACES].max(axis=0)
    dx, dy = hub_x[owner] - x, hub_y[owner] - y
    closing = speed * ((dx * cos + dy * sin > 0) | (np.abs(turn_rate) > 0.05)) + 25 * unknown
    return np.hypot(dx, dy) - radius[owner] - length / 2 < (closing + SLOW / 2) * seconds[owner]


def _describe(
    places: _Places,
    half: complex,
    own: np.ndarray,
    followers: Followers,
    on_ways: RouteOnWays | None,
) -> np.ndarray:
    """Return the columns of `GAPS` and `OBJECT` in their units, and then the urgency."""
    x, y, cos, sin, speed, acceleration, turn_rate, length, width, *flags = own
    dx, dy, on_foot = places.x - x, places.y - y, flags[2] > 0
    way = straight = Sighting(
        along=dx * cos + dy * sin,
        aside=dy * cos - dx * sin,
        cosine=places.cos * cos + places.sin * sin,
        sine=places.sin * cos - places.cos * sin,
    )
    arc, follows = along_arcs(straight, speed, turn_rate), followers.way != NO_WAY
    if on_ways:
        way = Sighting(*np.where(follows, on_ways.seen_by(followers, places.point), straight))
    top = np.where(on_foot, WALKING_SPEED, np.where(follows, followers.speed_limit, ORDINARY_ROAD))
    motion = Motion(speed, acceleration, top.astype(np.float32))
    gaps = clearances(way, arc, places.time, motion, half, np.array((length, width)))

    each, pace, side = np.arange(len(x)), speed + SLOW, np.copysign(np.float32(1), y)
    distance = np.hypot(dx[: EXIT + 1], dy[: EXIT + 1])
    spare = ((distance - length / 2) / pace - places.time[: EXIT + 1]).min(axis=0)
    nearest, meeting, closest = distance.argmin(axis=0), gaps.meeting, gaps.closest
    to_route = distance[nearest, each]
    turn = on_ways.turn_until(followers, places.point[meeting, each]) if on_ways else 0
    return np.concatenate(
        (
            np.array(gaps[:3])[:, :, :EAGER].reshape(-1, len(x)),
            *(gaps.lead[:, EAGER], gaps.time_margin[:EAGER], gaps.lateral_clearance[:EAGER]),
            gaps.despite_braking,
            (
                *(spare, to_route, x, side * y, places.time[closest, each]),
                *(arc.cosine[closest, each], straight.along[nearest, each] / (to_route + 1e-3)),
                *(cos, side * sin, speed, acceleration, side * turn_rate, length, width, *flags),
                *(follows, follows * turn, follows * way.along[meeting, each]),
                *(side * places.y[EXIT], side * places.sin[EXIT], _urgency(gaps, follows, pace)),
            ),
        )
    )


def _urgency(gaps: Clearances, follows: np.ndarray, pace: np.ndarray) -> np.ndarray:
    """Return by about how many seconds each object misses the ego. The lowest get the rows."""
    metres = gaps.clearance
    eager = np.where(follows, metres[:, EAGER] + MAY_NOT_HURRY, np.inf)
    go, advance, creep, brake = np.minimum(metres[:, [STEADY, ARC]].min(axis=1), eager) / pace
    optional = np.maximum(np.minimum(advance, creep), 0) + MAY_NOT_STAND
    return np.minimum(np.minimum(go, brake), optional)


def _worst_of_each(columns: np.ndarray, objects: np.ndarray) -> np.ndarray:
    """Of an object's several ways, keep the least gaps, and the rest from the tightest `go`."""
    firsts = np.flatnonzero(np.diff(objects, prepend=-1))
    worst = columns[:, np.lexsort((columns[_TIME_MARGIN], objects))[firsts]]
    for least in (slice(len(GAPS)), slice(_URGENCY, None)):
        worst[least] = np.minimum.reduceat(columns[least], firsts, axis=1)
    return worst
