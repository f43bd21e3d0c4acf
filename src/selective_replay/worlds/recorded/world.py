"""One vehicle in recorded traffic, which does not react to it."""

from dataclasses import replace

import numpy as np

from selective_replay.crossing.actions import STEP_SECONDS
from selective_replay.crossing.clip import Clip
from selective_replay.crossing.collision import (
    LOOK_AHEAD,
    could_have_braked,
    is_from_behind,
    is_in_lane,
)
from selective_replay.scene.footprints import Boxes, penetration
from selective_replay.scene.lanes import Lane
from selective_replay.scene.objects import Objects
from selective_replay.scene.route import Route, even_steps, lengths_along
from selective_replay.scene.scene import BEYOND_THE_EXIT, Ego, Scene
from selective_replay.scene.visibility import walls_of
from selective_replay.settings.sections import SimSettings, VehicleSettings
from selective_replay.worlds.recorded.lanes import driven_lanes
from selective_replay.worlds.recorded.traffic import RecordedTraffic, heading_of
from selective_replay.worlds.sight import STEPS_BEFORE, occlusion_of
from selective_replay.worlds.simulated import BEFORE_THE_LINE, SimulatedWorld, Site
from selective_replay.worlds.task_files import RecordedTask

TICKS = np.linspace(-STEP_SECONDS, 0, 11)[1:]
"""The times within a step, up to its end, at which footprints are compared."""
ONWARD = 40.0
"""Metres by which the path goes straight on, for encoders that look further than it reaches."""
STEPS_BETWEEN_LATE_VIEWS = 25
"""After a task's one crossing is over, only one view in so many is learned from."""


class RecordedWorld(SimulatedWorld):
    """A scene has the recording's time, but its origin is the path's start, as UTM's is far off."""

    def __init__(self, sim: SimSettings, vehicle: VehicleSettings, speed: float = 0) -> None:
        super().__init__(sim, vehicle, speed)
        self._known: dict[RecordedTask, RecordedTraffic] = {}
        self._lanes: dict[RecordedTask, tuple[Lane, ...]] = {}

    def reset(self, task: RecordedTask, seed: int) -> Scene:
        if task not in self._known:
            self._known[task] = RecordedTraffic.of(task)
        self.traffic = traffic = self._known[task]
        start, self._end = traffic.start(seed, self._sim.timeout_for(self._vehicle), self._vehicle)
        line, through = traffic.line - traffic.line[0], traffic.through_after(self._vehicle)
        self._line = line = np.append(line, line[-1] - ONWARD * heading_of(line[::-1]))
        distances = 1 + even_steps(-BEFORE_THE_LINE, through + BEYOND_THE_EXIT)
        route = Route.along(np.append(-heading_of(line), line), distances, 0).after(1)
        launch = self._vehicle.launch()
        approach = self._sim.approach if task.approach is None else task.approach
        site = Site(route, through, launch, task.perception, approach, start=start)
        site = site._replace(approach_speed=min(task.approach_speed, site.approach_speed))
        if occlusion_of(task.perception, walls := walls_of(task.occluders, traffic.line[0])):
            if task not in self._lanes:
                ahead = route.poses(np.arange(self._vehicle.length / 2, through))[0]
                self._lanes[task] = driven_lanes(traffic, ahead)
            site = site._replace(lanes=self._lanes[task], walls=walls)
        self._begin(site, seed)
        self._excused: list[int] = []
        for step in range(-STEPS_BEFORE, 1):
            ahead = np.array([step * STEP_SECONDS])
            self._sight.look(self._objects_in(ahead)[1], self.steps[0].distance)
        return self._arrive()

    def clip(self, run_on: float = 0.0) -> Clip:
        """Moments are drawn evenly from a clip's views, and the true traffic labels them.

        A task of one crossing has a few seconds that matter, and then a minute of a road that
        empties. With all its views, nearly every moment would be of that road.
        """
        clip, starts = super().clip(run_on), self.traffic.starts
        if not starts:
            return clip
        crossing = float(clip.launch.times(np.array(self.site.approach + clip.length)))
        over = max(starts.end + crossing, clip.steps[-1].time)
        late = sum(view.time <= over for view in clip.seen)
        return replace(clip, seen=[*clip.seen[:late], *clip.seen[late::STEPS_BETWEEN_LATE_VIEWS]])

    def _name_of(self, cause: int) -> str:
        names = self.traffic.recording.names
        return names[cause] if cause < len(names) else str(cause)

    def _move(self, speed: float) -> float:
        before = self.steps[-1]
        return before.distance + (before.speed + speed) / 2 * STEP_SECONDS

    def _objects(self) -> Objects:
        return self._objects_in(np.zeros(1))[1]

    def _ego(self) -> Ego:
        now, vehicle = self.steps[-1], self._vehicle
        centre, yaw = self.site.route.poses(now.distance)
        return Ego(centre.real, centre.imag, float(yaw), now.speed, vehicle.length, vehicle.width)

    def _path(self, ego: Ego, distance: float) -> np.ndarray:
        line = np.append(ego.position, self._line[lengths_along(self._line) > distance + 1e-3])
        return np.array((line.real, line.imag))

    def _has_traffic(self) -> bool:
        """After a recording's end, the road would seem clear."""
        return self.steps[-1].time < self._end

    def _run_on(self, steps: int) -> list[Objects]:
        now, newest = self.steps[-1].time, self._sight.truth[-1].time
        ahead = newest - now + STEP_SECONDS * np.arange(1, steps + 1)
        if not len(ahead := ahead[now + ahead <= self._end]):
            return []
        tick, objects = self._objects_in(ahead)
        ends = np.searchsorted(tick, np.arange(len(ahead) + 1))
        return [objects.only(slice(*ends[number : number + 2])) for number in range(len(ahead))]

    def _is_in_a_lane(self, ego: Boxes) -> bool:
        """A recording's lanes are wherever anyone has moved."""
        samples, ego = (
            self.traffic.recording.samples,
            ego._replace(centre=ego.centre + self.traffic.line[0]),
        )
        near = (np.abs(samples.position - ego.centre) < 10) & self.traffic.shown[samples.id]
        return bool(
            (penetration(ego, samples.only(near & (np.abs(samples.velocity) > 1))) > 0).any()
        )

    def _objects_in(self, ahead: np.ndarray) -> tuple[np.ndarray, Objects]:
        traffic = self.traffic
        tick, objects = traffic.recording.at(self.steps[-1].time + ahead, traffic.shown)
        return tick, objects.with_position(objects.position - traffic.line[0])

    def _footprints(self, distances: np.ndarray) -> Boxes:
        centre, yaw = self.site.route.poses(distances)
        return Boxes(
            centre, np.exp(1j * yaw), complex(self._vehicle.length, self._vehicle.width) / 2
        )

    def _has_collided(self) -> bool:
        before, now = self.steps[-2:]
        gain = (now.speed - before.speed) / STEP_SECONDS
        distances = now.distance + (now.speed + gain * TICKS / 2) * TICKS
        tick, others = self._objects_in(TICKS)
        ego = self._footprints(distances).only(tick)
        counts = (distances[tick] <= self.site.through) & ~np.isin(others.id, self._excused)
        hits = np.flatnonzero((penetration(ego, others) > 0) & counts)
        for first in hits[np.unique(others.id[hits], return_index=True)[1]]:
            if not self._is_excused(
                ego.only([first]), others.only([first]), now.time + TICKS[tick[first]]
            ):
                return True
            self._excused.append(others.id[first])
        return False

    def _is_excused(self, ego: Boxes, follower: Objects, time: float) -> bool:
        """Apply the collision rule to a hit, after which the ego would have kept its speed."""
        if not is_from_behind(ego, follower)[0]:
            return False
        times, distances = np.array([step[:2] for step in self.steps]).T
        track = self.traffic.recording.track(int(follower.id[0]))[1]
        track = track.with_position(track.position - self.traffic.line[0])
        own = self._footprints(distances)
        nearest = np.abs(own.centre[:, None] - track.position).argmin(axis=1)
        if not len(joined := times[is_in_lane(own, track.only(nearest))]):
            return False
        gained = self.steps[-1].speed * LOOK_AHEAD[None]
        return bool(could_have_braked(np.abs(follower.velocity), time - joined[:1], gained)[0])
