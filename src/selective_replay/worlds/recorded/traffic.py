"""The part of a recording that a task's ego meets."""

import math
from typing import NamedTuple

import numpy as np

from selective_replay.crossing.actions import STEP_SECONDS
from selective_replay.errors import InputError
from selective_replay.scene.objects import Label
from selective_replay.scene.recording import Recording
from selective_replay.scene.scene import lengths_along
from selective_replay.settings.sections import VehicleSettings
from selective_replay.worlds.task_files import RecordedTask

HEADING_REACH = 2.0
"""The ego faces the point of its path that is this many metres ahead."""
OWN_LANE, SAME_WAY = 2.0, np.radians(45)
APPROACH_LENGTH = 10.0
IN_SIGHT = 100.0


def along(line: np.ndarray, distances: np.ndarray | float) -> np.ndarray:
    return np.interp(distances, lengths_along(line), line)


def heading_of(line: np.ndarray) -> complex:
    return complex(np.exp(1j * np.angle(along(line, HEADING_REACH) - line[0])))


def others_than_approach(recording: Recording, line: np.ndarray) -> np.ndarray:
    """Return, for each track, whether it stays. Those in the ego's lane would drive through it."""
    samples, heading = recording.samples, heading_of(line)
    place = (samples.position - line[0]) / heading
    # Before the stop line, a lane may curve away. So the strip is short, and ends at the ego.
    in_lane = np.abs(place - place.real.clip(-APPROACH_LENGTH, 0)) < OWN_LANE
    rows = samples.only(in_lane & (samples.label != Label.PEDESTRIAN))
    same_way = np.abs(np.angle(np.exp(1j * rows.yaw) / heading)) < SAME_WAY
    return ~np.isin(np.arange(len(recording.names)), rows.id[same_way])


class RecordedTraffic(NamedTuple):
    recording: Recording
    line: np.ndarray
    shown: np.ndarray
    """For each track."""
    begin: float
    end: float

    @classmethod
    def of(cls, task: RecordedTask) -> "RecordedTraffic":
        from selective_replay.datasets.tracks.files import read_recording  # It loads pandas.

        recording, line = read_recording(task.recording), np.array(task.path) @ (1, 1j)
        first, last = task.span or (recording.begin, recording.end)
        within = (first <= recording.times) & (recording.times <= last)
        if not within.any():
            raise InputError(
                f"the span from {first:g} to {last:g} s has no traffic: the recording is from "
                f"{recording.begin:g} to {recording.end:g} s"
            )
        near = np.abs(recording.samples.position - line[0]) < IN_SIGHT
        if not near.any():
            raise InputError(
                f"no traffic comes within {IN_SIGHT:g} m of the path's start: give the path in "
                "the recording's coordinates"
            )
        shown = others_than_approach(recording, line)
        if not shown[recording.samples.id[within & near]].any():
            raise InputError(
                f"the span from {first:g} to {last:g} s has no traffic near the path, but for "
                "that of the ego's own approach"
            )
        return cls(recording, line, shown, max(first, recording.begin), min(last, recording.end))

    def through_after(self, vehicle: VehicleSettings) -> float:
        return min(vehicle.crossing_length, float(lengths_along(self.line)[-1]))

    def latest_start(self, timeout: float, vehicle: VehicleSettings) -> float:
        """A whole episode lies in the span: after a recording's end, the road would seem clear."""
        crossing = float(vehicle.launch().times(np.array(self.through_after(vehicle))))
        needed = timeout + math.ceil(crossing / STEP_SECONDS) * STEP_SECONDS
        if self.end - self.begin < needed:
            raise InputError(
                f"the recorded traffic lasts {self.end - self.begin:.1f} s, and an episode may "
                f"take {needed:.1f} s: give a longer span, or a shorter sim.timeout"
            )
        return self.end - needed
