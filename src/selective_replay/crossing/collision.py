"""The one collision rule, for labels, recorded traffic and the vehicle's reports.

Footprints that overlap have collided, with two exceptions. Nobody collides with an ego that stands
at or before its stop line. And a hit from behind is excused if the follower could have avoided it
with ordinary braking, from the moment when the ego was in its lane.
"""

from typing import NamedTuple

import numpy as np

from selective_replay.crossing.manoeuvres import Trajectories
from selective_replay.scene.footprints import Boxes, penetration
from selective_replay.scene.objects import Objects
from selective_replay.scene.route import Route

TICK = 0.1
CELL = 0.25
ORDINARY_BRAKING = 3.4
"""What road design expects of any driver, in m/s² (AASHTO's Green Book)."""
REACTION_SECONDS = 0.5
"""It is short, since the follower has watched the ego turn in."""
SAME_WAY, ALIGNED = np.cos(np.radians(30)), np.cos(np.radians(15))
LANE_CENTRE = 0.8
"""Metres from the follower's line within which the ego's centre is in its lane."""
ON_THE_LINE = 0.05
LOOK_AHEAD = np.arange(0, 8.1, 0.5)
"""Seconds after a hit from behind, at which the gap to a follower that brakes is checked."""


class Traffic(NamedTuple):
    """Objects at the ticks of a clock."""

    tick: np.ndarray
    objects: Objects
    guessed: np.ndarray
    """True where an object was not seen, and is taken to have carried on."""


class Touches(NamedTuple):
    """The overlaps of trajectories with traffic, in the order of trajectories and then of time."""

    trajectory: np.ndarray
    seconds: np.ndarray
    id: np.ndarray
    depth: np.ndarray
    guessed: np.ndarray

    def only(self, which: np.ndarray) -> "Touches":
        return Touches(*(column[which] for column in self))


def is_from_behind(ego: Boxes, objects: Objects) -> np.ndarray:
    behind = ((objects.position - ego.centre) / ego.heading).real < -np.real(ego.half) / 2
    return behind & ((np.exp(1j * objects.yaw) / ego.heading).real > SAME_WAY)


def is_in_lane(ego: Boxes, followers: Objects) -> np.ndarray:
    heading = np.exp(1j * followers.yaw)
    centred = np.abs(((ego.centre - followers.position) / heading).imag) < LANE_CENTRE
    return centred & ((ego.heading / heading).real > ALIGNED)


def could_have_braked(speed: np.ndarray, warning: np.ndarray, gained: np.ndarray) -> np.ndarray:
    """Whether followers would have kept clear, had they braked `warning` seconds before their hits.

    `gained` has a row for each: the metres by which the ego has gone on at each of `LOOK_AHEAD`.
    """
    speed, since = speed[:, None], np.maximum(warning[:, None] - REACTION_SECONDS + LOOK_AHEAD, 0)
    braking = np.minimum(since, speed / ORDINARY_BRAKING)
    fallen_back = speed * since - (speed - ORDINARY_BRAKING * braking / 2) * braking
    return (gained - speed * LOOK_AHEAD + fallen_back > 0).all(axis=1)


class Occupancy:
    """Who overlaps the ego at each distance of its route and each tick: the path-time diagram.

    It is built once for some traffic, and any trajectory through that is then a look-up.
    """

    def __init__(
        self, route: Route, size: complex, traffic: Traffic, ticks: int, margin: float = 0.0
    ) -> None:
        self._start = route.distance[0]
        distances = np.arange(self._start, route.distance[-1], CELL)
        centre, yaw = route.poses(distances)
        poses = Boxes(centre, np.exp(1j * yaw), size / 2)
        row, cell = _candidates(poses, traffic.objects, margin)
        ego, objects = poses.only(cell), traffic.objects.only(row)
        depth = penetration(ego, objects, margin)
        hit = depth > 0
        ego, objects, row, cell = ego.only(hit), objects.only(hit), row[hit], cell[hit]

        self._ids, self._owner = np.unique(objects.id, return_inverse=True)
        self._depth, self._guessed = depth[hit], traffic.guessed[row]
        self._from_behind, self._speed = is_from_behind(ego, objects), np.abs(objects.velocity)
        self._joins = np.full(len(self._ids), np.inf)
        in_lane = is_in_lane(ego, objects)
        np.minimum.at(self._joins, self._owner[in_lane], distances[cell[in_lane]])
        # Where several overlap the ego at once, the one that is least easily excused is kept.
        same_way = (np.exp(1j * objects.yaw) / ego.heading).real > SAME_WAY
        order = np.lexsort((self._depth, ~same_way, ~self._guessed))
        self._grid = np.full((ticks + 1, len(distances)), -1, np.int32)
        self._grid[traffic.tick[row[order]], cell[order]] = order

    def shrink(self, ids: np.ndarray, metres: float) -> None:
        """Take some of their margin from these objects."""
        self._depth[np.isin(self._ids, ids)[self._owner]] -= metres

    def touches(
        self, paths: Trajectories, first_ticks: np.ndarray, waiting: bool = False
    ) -> Touches:
        """Return the overlaps that the rule counts. Each trajectory begins at a tick.

        With `waiting`, those of an ego that stands at the line count too.
        """
        first_ticks = np.broadcast_to(first_ticks, paths.ends.shape).ravel()
        counts = np.ceil(paths.ends.ravel() / TICK - 1e-6).astype(np.intp) + 1
        row = np.repeat(np.arange(len(counts)), counts)
        elapsed = np.arange(len(row)) - (counts.cumsum() - counts)[row]
        distance = paths.distances_at(row, elapsed * TICK)
        last_tick, cells = self._grid.shape[0] - 1, self._grid.shape[1]
        cell = np.rint((distance - self._start) / CELL).astype(np.intp).clip(0, cells - 1)
        contact = self._grid[(first_ticks[row] + elapsed).clip(0, last_tick), cell]
        moving = (np.diff(distance, prepend=0) > 0) & (elapsed > 0)
        found = np.flatnonzero((contact >= 0) & (waiting | moving | (distance > ON_THE_LINE)))
        found = found[self._depth[contact[found]] > 0]
        row, seconds, contact = row[found], elapsed[found] * TICK, contact[found]

        owner = self._owner[contact]
        _, first, pair = np.unique(row * len(self._ids) + owner, True, True)
        excused = self._excused(paths, row[first], seconds[first], contact[first])
        own = self._ids[owner], self._depth[contact], self._guessed[contact]
        return Touches(row, seconds, *own).only(~excused[pair])

    def _excused(
        self, paths: Trajectories, row: np.ndarray, seconds: np.ndarray, contact: np.ndarray
    ) -> np.ndarray:
        joins = self._joins[self._owner[contact]]
        excused = self._from_behind[contact] & (joins <= paths.distances_at(row, seconds))
        row, seconds, joins = row[excused], seconds[excused], joins[excused]
        begins = paths.distances.reshape(paths.ends.size, -1)[row, 0]
        warning = seconds - np.where(joins <= begins, 0, paths.times_at(row, joins))
        later, ends = seconds[:, None] + LOOK_AHEAD, paths.ends.ravel()[row, None]
        distances = paths.distances_at(row[:, None], later)
        gained = np.where(later > ends, np.inf, distances - distances[:, :1])
        excused[excused] = could_have_braked(self._speed[contact[excused]], warning, gained)
        return excused


def _candidates(poses: Boxes, objects: Objects, margin: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the objects and the poses that the objects' own axes do not part."""
    stride = 8
    reach = objects.reach + abs(poses.half) + margin + stride * CELL / 2
    coarse = np.arange(stride // 2, len(poses.centre) + stride // 2, stride)
    coarse = coarse.clip(max=len(poses.centre) - 1)
    row, block = np.nonzero(
        np.abs(objects.position[:, None] - poses.centre[coarse]) < reach[:, None]
    )
    cell = (stride * block[:, None] + np.arange(stride)).clip(max=len(poses.centre) - 1)
    back = np.exp(-1j * objects.yaw)[row, None]
    apart = (poses.centre[cell] - objects.position[row, None]) * back
    turn = poses.heading[cell] * back
    cos, sin, half = np.abs(turn.real), np.abs(turn.imag), poses.half
    along = objects.length[row, None] / 2 + margin + cos * half.real + sin * half.imag
    across = objects.width[row, None] / 2 + margin + sin * half.real + cos * half.imag
    pair, within = np.nonzero((np.abs(apart.real) < along) & (np.abs(apart.imag) < across))
    return row[pair], cell[pair, within]
