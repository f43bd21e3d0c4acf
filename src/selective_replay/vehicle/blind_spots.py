"""What a real vehicle cannot see, from its objects' shadows, its sensors' range and a grid."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from selective_replay.crossing.actions import STEP_SECONDS
from selective_replay.crossing.clip import Clip
from selective_replay.scene.hidden import WatchedLanes, assumed_lanes
from selective_replay.scene.lanes import Lane
from selective_replay.scene.lookout import Lookout
from selective_replay.scene.objects import NO_OBJECTS, Objects
from selective_replay.scene.route import Route
from selective_replay.scene.scene import Scene
from selective_replay.scene.views import TrackedObjects
from selective_replay.scene.visibility import NO_WALLS, Grid, Occlusion, Shadows
from selective_replay.settings.sections import VehicleSettings

LINE_MOVED = 0.5
"""Metres by which a stop line may move before the road that is assumed behind it does."""


class GridAndShadows(NamedTuple):
    """Autoware's grid takes two seconds to forget a free cell, so shadows count as well."""

    grid: Grid | None
    """None if it is late or missing. Then nothing counts as seen."""
    shadows: Shadows

    def hides(self, points: np.ndarray) -> np.ndarray:
        if self.grid is None:
            return np.ones(points.shape, bool)
        return self.grid.hides(points, self.shadows.eye) | self.shadows.hides(points)


class BlindSpots:
    """One pass of a live vehicle."""

    def __init__(self, vehicle: VehicleSettings) -> None:
        self._vehicle = vehicle
        self._watch: _Watch | None = None
        self._mapped: list[int] = []
        self._line = 0j

    def completed(self, scene: Scene, grid: Grid | None) -> Scene:
        ego, vehicle, mapped = scene.ego, self._vehicle, list(map(id, scene.lanes))
        line = ego.position + ego.heading * scene.stop_line
        moved = not mapped and scene.stop_line > -0.1 and abs(line - self._line) > LINE_MOVED
        if self._watch is None or moved or mapped != self._mapped:
            route = scene.route or scene.route_from_path(vehicle.centre_ahead)
            through = scene.crossing_length - scene.stop_line
            self._watch = _Watch(vehicle, scene.lanes, route.after(scene.stop_line), through)
            self._mapped, self._line = mapped, line
        view = self._watch.look(scene.time, ego.position, ego.yaw, scene.objects, grid)
        seen = {name: getattr(view, name) for name in ("objects", "hidden", "visibility")}
        return replace(scene, lanes=self._watch.lanes, **seen)


def with_blind_spots(clip: Clip, vehicle: VehicleSettings) -> Clip:
    """Return a drive's clip with what was hidden from where the vehicle was at each view."""
    watch = _Watch(vehicle, clip.lanes, clip.route, clip.length)
    times, distances = np.array([step[:2] for step in clip.steps]).T
    poses = clip.route.poses(np.interp([view.time for view in clip.seen], times, distances))

    def views() -> Iterator[TrackedObjects]:
        for view, centre, yaw in zip(clip.seen, *poses, strict=True):
            seen = watch.look(view.time, centre, yaw, view.objects, view.grid, STEP_SECONDS)
            yield seen._replace(detected=view.detected)

    return replace(clip, seen=list(views()), lanes=watch.lanes)


def _eye_ahead(vehicle: VehicleSettings) -> float:
    """Return the metres from the footprint's centre to the point from which it sees."""
    if vehicle.sensor_ahead is None:
        return vehicle.length / 2
    return vehicle.sensor_ahead - vehicle.centre_ahead


class _Watch:
    def __init__(
        self, vehicle: VehicleSettings, lanes: Sequence[Lane], route: Route, through: float
    ) -> None:
        self._vehicle, size = vehicle, complex(vehicle.length, vehicle.width)
        self.lanes = tuple(lanes) or assumed_lanes(route, vehicle.length)
        self._lookout = Lookout(WatchedLanes(self.lanes, route, size, through))
        self._occlusion = Occlusion(NO_WALLS, vehicle.sensor_range, vehicles_hide=True)
        self._hidden, self._hidden_at = NO_OBJECTS, -np.inf

    def look(
        self,
        time: float,
        centre: complex,
        yaw: float,
        objects: Objects,
        grid: Grid | None,
        every: float = 0.0,
    ) -> TrackedObjects:
        """Phantoms are worked out anew only once `every` seconds have passed."""
        eye = centre + np.exp(1j * yaw) * _eye_ahead(self._vehicle)
        shadows = self._occlusion.view_from(eye, objects)
        view = GridAndShadows(grid, shadows) if self._vehicle.visibility_topic else shadows
        if abs(time - self._hidden_at) >= 0.9 * every:
            self._hidden, self._hidden_at = self._lookout.phantoms(time, view), time
        known = self._lookout.with_kept(time, objects, view)
        return TrackedObjects(time, known, objects.size, self._hidden, view)
