"""One vehicle at a stop line, in recorded traffic that does not react to it."""

import math

import numpy as np

from selective_replay.crossing.actions import STEP_SECONDS, Result
from selective_replay.scene.footprints import Boxes, ego_along_path, penetration
from selective_replay.scene.objects import Objects
from selective_replay.scene.scene import Ego, Scene
from selective_replay.settings.sections import VehicleSettings
from selective_replay.worlds.recorded.traffic import SAME_WAY, RecordedTraffic, heading_of
from selective_replay.worlds.sight import STEPS_BEFORE
from selective_replay.worlds.stop_line import StopLineWorld
from selective_replay.worlds.task_files import RecordedTask

TICKS_IN_STEP = 10
TICK = STEP_SECONDS / TICKS_IN_STEP
MERGED_AFTER = 20.0
"""Metres after which a hit from behind is no collision: a real follower would have braked."""
ONWARD = 40.0
"""Metres by which the path goes straight on, for encoders that look further than it reaches."""


class RecordedWorld(StopLineWorld):
    """A scene has the recording's time, but its origin is the path's start, as UTM's is far off."""

    def __init__(self, timeout: float, speed: float, vehicle: VehicleSettings) -> None:
        super().__init__(timeout, speed, vehicle)
        self._timeout, self._launch = timeout, vehicle.launch()
        self._known: dict[RecordedTask, RecordedTraffic] = {}

    def reset(self, task: RecordedTask, seed: int) -> Scene:
        if task not in self._known:
            self._known[task] = RecordedTraffic.of(task)
        self.traffic = traffic = self._known[task]
        latest = traffic.latest_start(self._timeout, self._vehicle)
        self._start = round(np.random.default_rng(seed).uniform(traffic.begin, latest), 3)
        self._begin(task.perception, seed)
        line = traffic.line - traffic.line[0]
        line = np.append(line, line[-1] - ONWARD * heading_of(line[::-1]))
        self._path = np.array((line.real, line.imag))
        self._through_after = traffic.through_after(self._vehicle)
        size = self._vehicle.length, self._vehicle.width
        self._pose = Ego(0.0, 0.0, float(np.angle(heading_of(line))), 0.0, *size)
        for step in range(-STEPS_BEFORE, 1):
            self._sight.look(self._objects_in(np.array([step * STEP_SECONDS]))[1], 0j)
        return self.scene()

    def _objects(self) -> Objects:
        return self._objects_in(np.zeros(1))[1]

    def _ego(self) -> Ego:
        return self._pose

    def _scene(self, objects: Objects) -> Scene:
        launches = (self._launch,)
        return Scene(self._pose, self._path, objects, self._now, self._through_after, launches)

    @property
    def _now(self) -> float:
        return self._start + self._steps * STEP_SECONDS

    def _objects_in(self, ahead: np.ndarray) -> tuple[np.ndarray, Objects]:
        traffic = self.traffic
        tick, objects = traffic.recording.at(self._now + ahead, traffic.shown)
        return tick, objects.with_position(objects.position - traffic.line[0])

    def _cross(self) -> Result:
        seconds = float(self._launch.times(np.array(self._through_after)))
        ahead = np.arange(math.ceil(seconds / STEP_SECONDS) * TICKS_IN_STEP + 1) * TICK
        distances = self._launch.distances(ahead)
        ego = ego_along_path(self.scene(), distances, pivot=0)
        hit = self._first_hit(ego, ahead[ahead <= seconds], distances)
        last = len(ahead) - 1 if hit is None else max(hit, 1)
        for tick in range(TICKS_IN_STEP, last + TICKS_IN_STEP, TICKS_IN_STEP):
            centre, yaw = ego.centre[tick], float(np.angle(ego.heading[tick]))
            speed = self._launch.speed_after(ahead[tick])
            self._pose = self._pose._replace(x=centre.real, y=centre.imag, yaw=yaw, speed=speed)
            self._advance()
        return Result.SUCCESS if hit is None else Result.COLLISION

    def _first_hit(self, ego: Boxes, ahead: np.ndarray, distances: np.ndarray) -> int | None:
        tick, others = self._objects_in(ahead)
        hits = np.flatnonzero(penetration(ego.only(tick), others) > 0)
        firsts = hits[np.unique(others.id[hits], return_index=True)[1]]
        tick, others = tick[firsts], others.only(firsts)
        behind = ((others.position - ego.centre[tick]) / ego.heading[tick]).real < -ego.half.real
        same_way = np.abs(np.angle(np.exp(1j * others.yaw) / ego.heading[tick])) < SAME_WAY
        counted = tick[~(behind & same_way & (distances[tick] > MERGED_AFTER))]
        return int(counted.min()) if len(counted) else None
