"""Hidden traffic: someone may be coming at the speed limit wherever a lane cannot be seen.

Such a road user is a phantom. Each lane has at most one, at the nearest point that is out of sight
and that someone could have reached unseen.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from selective_replay.scene.lanes import Lane
from selective_replay.scene.objects import Label, Objects
from selective_replay.scene.route import SPACING, Route, lengths_along
from selective_replay.scene.scene import Scene

WATCHED_METRES, WATCHED_ON_FOOT = 200.0, 15.0
POINTS = np.linspace(1, 0, 48) ** 1.6
"""Parts of the watched length before the ego's path. They are closest together near the path."""
PAVEMENT = 4.0
"""Metres before a crosswalk from which people come."""
WALKING_SPEED = 1.5
CAR, PERSON = (5.0, 1.8), (0.5, 0.5)
SAME_PLACE = 1.5
"""Metres within which the phantoms of lanes that share a stretch are one."""
SHORTEST_STRETCH = 1.5
"""Seconds at the limit. Whoever is in a shorter shadow was just seen, or passes with its caster."""
FIRST_ID, IDS = 2**62, 2**16
ASSUMED_WIDTH, ASSUMED_SPEED, ASSUMED_SETBACK = 3.5, 50 / 3.6, 1.0


def is_phantom(identifier: int) -> bool:
    return FIRST_ID <= identifier < FIRST_ID + IDS


def name_of(identifier: int) -> str:
    return "hidden traffic" if is_phantom(identifier) else f"object {identifier}"


def assumed_lanes(route: Route, length: float) -> tuple[Lane, ...]:
    """Where no lanes are known: a road of two lanes across the stop line, each used both ways."""
    centre, yaw = route.poses(0.0)
    ahead = np.exp(1j * yaw)
    middles = centre + ahead * (length / 2 + ASSUMED_SETBACK + ASSUMED_WIDTH * np.array([0.5, 1.5]))
    return tuple(
        Lane(middle + side * ahead * np.array([WATCHED_METRES, -50]), ASSUMED_WIDTH, ASSUMED_SPEED)
        for middle in middles
        for side in (1j, -1j)
    )


class Meeting(NamedTuple):
    """Where the ego's route and a lane first meet."""

    entry: float
    """The distance along the route at which the ego's nose enters the lane."""
    along: float
    """The distance along the lane at which its traffic reaches the ego's way."""


def meeting(lane: Lane, route: Route, size: complex, through: float) -> Meeting:
    first = max(route.distance[0], -5.0)
    distances = np.arange(first, max(first, through) + 2 * SPACING, SPACING)
    centre, yaw = route.poses(distances)
    corners = (centre + np.exp(1j * yaw) * np.array([[size], [size.conjugate()]]) / 2)[..., None]
    legs = np.diff(lane.line) + 1e-9
    share = ((corners - lane.line[:-1]) / legs).real.clip(0, 1)
    apart = np.abs(lane.line[:-1] + share * legs - corners)
    leg = apart.argmin(axis=2)
    share, apart = (np.take_along_axis(e, leg[..., None], 2)[..., 0] for e in (share, apart))
    along = lengths_along(lane.line)[leg] + share * np.abs(legs)[leg]
    reached = float(along[apart <= max(apart.min(), lane.width / 4)].min())
    outside = apart.min(axis=0) - lane.width / 2
    if not (outside < 0).any():
        return Meeting(np.inf, reached)
    if not (inside := int((outside < 0).argmax())):
        return Meeting(first, reached)
    overshoot = outside[inside] / (outside[inside] - outside[inside - 1])
    return Meeting(float(distances[inside] - SPACING * overshoot), reached)


def metres_to_lanes(scene: Scene, crosswalks: bool = True) -> np.ndarray:
    """Return how far the ego's nose is from each lane. With no lanes, the stop line counts."""
    assert scene.route
    route, size = scene.route.after(scene.stop_line), complex(scene.ego.length, scene.ego.width)
    through = scene.crossing_length - scene.stop_line
    lanes = (lane for lane in scene.lanes if crosswalks or not lane.is_crosswalk)
    entries = (meeting(lane, route, size, through).entry for lane in lanes)
    return scene.stop_line + np.array([each for each in entries if each < np.inf] or [0.0])


class WatchedLanes:
    """Points along the lanes, up to the ego's route, and how hidden traffic could move there.

    Its memory is an array of delays: for each point, the seconds before someone who has not been
    seen could be there. Any axes before those of lanes and points are of independent views.
    """

    def __init__(self, lanes: Sequence[Lane], route: Route, size: complex, through: float) -> None:
        ways = list(_ways(lanes))
        self._on_foot = np.array([way.is_crosswalk for way in ways], bool)
        self._speed = np.array([max(way.speed_limit, 1.0) for way in ways])
        self.points = np.empty((len(ways), len(POINTS)), complex)
        for points, way in zip(self.points, ways, strict=True):
            last = meeting(way, route, size, through).along
            watched = min(last, WATCHED_ON_FOOT if way.is_crosswalk else WATCHED_METRES)
            points[:] = np.interp(last - watched * POINTS, lengths_along(way.line), way.line)
        legs = np.diff(self.points)
        self._yaw = np.angle(legs)
        self._leg_seconds = (np.abs(legs) / self._speed[:, None]).astype(np.float32)
        self._seconds = self._leg_seconds.cumsum(axis=1)

    def delays(self, hidden: np.ndarray, before: np.ndarray | None, seconds: float) -> np.ndarray:
        """Return the memory after a view. `hidden` is for `points`, `seconds` after `before`."""
        # A shadow that covers one point only, as a post's does, has no room for anyone.
        hidden = hidden[..., 1:] & hidden[..., :-1]
        left = np.zeros(hidden.shape, np.float32) if before is None else before - seconds
        left[..., 0] = 0  # Anyone may enter at the far end.
        reached = hidden & (left < self._leg_seconds)
        starts = np.where(reached, left.clip(min=0) - self._seconds, np.inf)
        return np.minimum.accumulate(starts, axis=-1) + self._seconds

    def phantoms(self, delays: np.ndarray) -> tuple[Objects, np.ndarray]:
        """Return the phantoms of several views, and the view that each belongs to."""
        possible = delays < 1e-3
        since = np.maximum.accumulate(np.where(possible, -np.inf, self._seconds), axis=-1)
        possible[..., :-1] &= (self._seconds - since > SHORTEST_STRETCH)[..., :-1]
        last = possible.shape[-1] - 1
        # The shadow ends somewhere before the next point, so the nose is put there.
        leg = np.minimum(last - possible[..., ::-1].argmax(axis=-1) + 1, last)
        lanes, found = np.arange(len(self.points)), possible.max(axis=-1)
        nose, yaw = self.points[lanes, leg + 1], self._yaw[lanes, leg]
        same = np.abs(nose[:, None] - nose[..., None]) < SAME_PLACE
        same &= np.cos(yaw[:, None] - yaw[..., None]) > 0.9
        view, lane = np.nonzero(found & ~np.tril(same & found[:, None], -1).any(axis=-1))
        on_foot, yaw = self._on_foot[lane], yaw[view, lane]
        length, width = np.where(on_foot[:, None], PERSON, CAR).T
        heading = np.exp(1j * yaw)
        centre, velocity = nose[view, lane] - heading * length / 2, heading * self._speed[lane]
        phantoms = Objects.of(
            FIRST_ID + lane,
            np.transpose(
                (centre.real, centre.imag, yaw, velocity.real, velocity.imag, length, width)
            ),
            label=np.where(on_foot, Label.PEDESTRIAN, Label.CAR).astype(np.uint8),
            acceleration=np.zeros(len(lane)),
            turn_rate=np.zeros(len(lane)),
        )
        return phantoms, view


def _ways(lanes: Sequence[Lane]) -> Iterator[Lane]:
    """A crosswalk is two ways, each of which begins on the pavement."""
    for lane in lanes:
        if not lane.is_crosswalk:
            yield lane
            continue
        for line in (lane.line, lane.line[::-1]):
            start = line[0] + PAVEMENT * np.exp(1j * np.angle(line[0] - line[1]))
            yield Lane(np.append(start, line), lane.width, WALKING_SPEED, True)
