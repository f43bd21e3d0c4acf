"""The shield: would going hit something if everyone carried on? It is geometry, and learns nothing.

The ego's crossing is cut into cells along its path, each with the time in which the ego may be
there. An object conflicts if one of its predicted motions sweeps through a cell in that time.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from selective_replay.scene.footprints import Boxes, ego_along_path, ego_box, penetration
from selective_replay.scene.launch import Launch, arrival_times
from selective_replay.scene.objects import Objects
from selective_replay.scene.prediction import (
    Predictor,
    Slices,
    constant_rates,
    constant_velocity,
    given_paths,
)
from selective_replay.scene.scene import MAX_CROSSING_LENGTH, Scene
from selective_replay.scene.tracks import Tracks
from selective_replay.settings.sections import VehicleSettings

MARGIN = 0.25
"""Metres kept from every object. The gap in time adds room along its way, and none beside it."""
VULNERABLE_MARGIN = 0.75
VULNERABLE_GAP = 0.5
"""Seconds that people, riders and animals get on top of the gap."""
CELL_METRES = 0.5
REACTION_SECONDS = 0.2
OBSTACLE_SPEED = 3.0
"""What is slower than this is an obstacle, and not cross traffic."""
UNDER_WAY = 0.4
"""The share of its room that a crossing must keep. With all of it, noise would end many."""
SLICES_AT_ONCE = 128


class Room(NamedTuple):
    share: float
    """Of the margins, and of the gap that vulnerable road users get on top."""
    gap: float


NO_ROOM = Room(0.0, 0.0)


class Cells(NamedTuple):
    boxes: Boxes
    enters: np.ndarray
    leaves: np.ndarray


class Shield:
    def __init__(self, vehicle: VehicleSettings, gap: float) -> None:
        self._vehicle, self._gap = vehicle, gap
        # A planner's path is that of the odometry's frame, and SUMO's that of the centre.
        self._pivot = vehicle.centre_ahead if vehicle.onboard else 0.0

    def vetoes(self, scene: Scene, tracks: Tracks) -> bool:
        """Whether setting off now might meet an object. `tracks` end with this scene's."""
        going, room = self._going(scene), Room(1.0, self._gap)
        # The cheaper motion settles most vetoes, and needs no tracks.
        return (
            _meets(going, scene.objects, constant_velocity, room)
            or _meets(going, tracks.completed(scene.objects), constant_rates, room)
            or (any(scene.objects.paths) and _meets(going, scene.objects, given_paths, room))
            or self._is_exit_blocked(scene, scene.objects, room)
        )

    def should_stop(self, scene: Scene) -> bool:
        """For a crossing under way: whether there is a danger against which braking helps."""
        # Braking comes too late for what already overlaps, which is seldom real. And a crossing
        # cannot be given up for each new object whose velocity is a message or two away.
        objects = scene.objects.only(penetration(ego_box(scene.ego), scene.objects) <= 0)
        objects = objects._replace(velocity_known=np.ones(objects.size, bool))
        going, room = self._going(scene), Room(UNDER_WAY, UNDER_WAY * self._gap)
        near = conflicts(going, objects, room)
        if not (near.any() or self._is_exit_blocked(scene, objects, room)):
            return False
        braking = self._braking(scene, going.leaves[-1])
        if not (conflicts(braking, objects, room).any() or self._strands(scene, braking, objects)):
            return True
        ahead = scene.in_ego_frame(objects.position).real > scene.ego.length / 2
        sideways = np.abs((objects.velocity / scene.ego.heading).imag)
        # Neither keeps its room. Braking may still turn a hit into a near miss, or a slower hit.
        spared = conflicts(going, objects, NO_ROOM) & ~conflicts(braking, objects, NO_ROOM)
        return bool((spared | (near & ahead & (sideways < OBSTACLE_SPEED))).any())

    def _plan(self, scene: Scene) -> tuple[float, tuple[Launch, ...], float]:
        length = scene.crossing_length or self._vehicle.crossing_length
        return length, scene.launches or self._vehicle.launches, max(0.0, scene.ego.speed)

    def _going(self, scene: Scene) -> Cells:
        length, launches, speed = self._plan(scene)
        earliest, latest = arrival_times(launches, distances := _cut(length), speed)
        return Cells(self._swept(scene, distances), earliest[:-1], latest[1:])

    def _is_exit_blocked(self, scene: Scene, objects: Objects, room: Room) -> bool:
        """The crossing ends at speed, so whoever takes over needs the room to stop."""
        obstacles = objects.only(np.abs(objects.velocity) < OBSTACLE_SPEED)
        if not obstacles.size:
            return False
        length, launches, start = self._plan(scene)
        speed = max(
            start,
            *(min(e.speed, math.sqrt(start**2 + 2 * e.acceleration * length)) for e in launches),
        )
        braking = min(MAX_CROSSING_LENGTH, speed**2 / (2 * self._vehicle.deceleration))
        distances = np.append(0, length + _cut(braking))
        earliest, latest = arrival_times(launches, distances, start)
        cells = Cells(
            self._swept(scene, distances).only(slice(1, None)), earliest[1:-1], latest[2:]
        )
        return _meets(cells, obstacles, constant_velocity, room)

    def _braking(self, scene: Scene, horizon: float) -> Cells:
        speed, deceleration = max(scene.ego.speed, 0.1), self._vehicle.deceleration
        distances = _cut(stopping_distance(speed, deceleration))
        # Played backwards, a stop is a launch.
        back = Launch(deceleration, speed).times(distances[-1] - distances)
        times = back[0] - back
        # Brakes that bite sooner leave it in another's way for longer.
        leaves = np.append(times[1:-1], max(horizon, times[-1])) + REACTION_SECONDS
        return Cells(self._swept(scene, distances), times[:-1], leaves)

    def _strands(self, scene: Scene, braking: Cells, objects: Objects) -> bool:
        """Whether something comes to where the vehicle would stop, before it could leave again."""
        length, launches, _ = self._plan(scene)
        _, restart = arrival_times(launches, np.array([length]), 0.0)
        standing = Cells(
            braking.boxes.only(slice(-1, None)), braking.enters[-1:], braking.leaves[-1:] + restart
        )
        # So far ahead, an acceleration or a turn rate says little.
        return any(
            _meets(standing, objects, predict, NO_ROOM)
            for predict in (constant_velocity, given_paths)
        )

    def _swept(self, scene: Scene, distances: np.ndarray) -> Boxes:
        """Return boxes that cover the ego on its way from each distance to the next."""
        ego = ego_along_path(scene, distances, self._pivot)
        turn = np.angle(ego.heading[1:] * ego.heading[:-1].conj())
        heading = ego.heading[:-1] * np.exp(0.5j * turn)
        shift = np.diff(ego.centre)
        slide = shift * heading.conj() / 2
        half = ego.half + np.abs(slide.real) + 1j * np.abs(slide.imag)
        return Boxes(ego.centre[:-1] + shift / 2, heading, half, np.abs(turn * ego.half) / 2)


def stopping_distance(speed: float, deceleration: float) -> float:
    return speed * REACTION_SECONDS + speed**2 / (2 * deceleration)


def conflicts(cells: Cells, objects: Objects, room: Room) -> np.ndarray:
    """Return which objects conflict with the cells under any of their motions."""
    found = np.zeros(objects.size, bool)
    for predict in (constant_velocity, constant_rates, given_paths):
        for owners in _hits(cells, objects, predict, room):
            found[owners] = True
    return found


def _meets(cells: Cells, objects: Objects, predict: Predictor, room: Room) -> bool:
    return next(_hits(cells, objects, predict, room), None) is not None


def _hits(cells: Cells, objects: Objects, predict: Predictor, room: Room) -> Iterator[np.ndarray]:
    """Yield the objects that come within their margin of a cell, within their gap of its time."""
    vulnerable, centres = objects.vulnerable, cells.boxes.centre
    margins = room.share * np.where(vulnerable, VULNERABLE_MARGIN, MARGIN)
    gaps = room.gap + room.share * VULNERABLE_GAP * vulnerable
    future = predict(objects, cells.leaves.max() + gaps.max(initial=0))
    # Bounding circles sort out most slices, and then most pairs of a slice and a cell.
    reach = objects.reach + margins + (np.abs(cells.boxes.half) + cells.boxes.radius).max()
    hub, seconds = centres[len(centres) // 2], future.ends - future.begins
    outer = reach[future.owner] + future.slack + np.abs(centres - hub).max()
    near = np.flatnonzero(_passes(future, 0, seconds, hub, outer))
    for first in range(0, len(near), SLICES_AT_ONCE):
        part = future.only(near[first : first + SLICES_AT_ONCE, None])
        begins = np.maximum(part.begins, cells.enters - gaps[part.owner]) - part.begins
        ends = np.minimum(part.ends, cells.leaves + gaps[part.owner]) - part.begins
        close = _passes(part, begins, ends, centres, reach[part.owner] + part.slack)
        row, cell = np.nonzero(close & (begins <= ends))
        if not len(row):
            continue
        part, begins, ends = part.only((row, 0)), begins[row, cell], ends[row, cell]
        middle = part.start + part.velocity * (begins + ends) / 2
        placed = objects.only(part.owner).with_position(middle)._replace(yaw=part.yaw)
        margin = margins[part.owner] + part.slack + part.growth * ends
        depth = penetration(cells.boxes.only(cell), placed, margin, part.velocity * (ends - begins))
        if (depth > 0).any():
            yield part.owner[depth > 0]


def _passes(slices: Slices, begins: Any, ends: Any, points: Any, radius: Any) -> np.ndarray:
    """Whether each slice may come within a radius of a point, between two times from its start."""
    apart = slices.start + slices.velocity * ((begins + ends) / 2) - points
    radius = radius + np.abs(slices.velocity) * ((ends - begins) / 2) + slices.growth * ends
    return apart.real**2 + apart.imag**2 < radius**2


def _cut(length: float) -> np.ndarray:
    count = math.ceil(length / CELL_METRES)
    return np.arange(count + 1) * (length / count)
