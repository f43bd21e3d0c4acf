"""Making a task of the path of a recorded driver who stopped, and then crossed."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml
from scipy.spatial import KDTree

from selective_replay.datasets.tracks.identities import plain_id
from selective_replay.errors import InputError, unknown
from selective_replay.persistence.outputs import write_new
from selective_replay.scene.objects import Objects
from selective_replay.scene.recording import MAX_GAP, Recording
from selective_replay.scene.route import lengths_along
from selective_replay.worlds.recorded.traffic import along, heading_of, others_than_approach
from selective_replay.worlds.task_files import check_suffix

STOP_SPEED, STOP_SECONDS = 0.5, 0.5
SPACING = 1.0
SHORTEST_PATH, LONGEST_PATH = 15.0, 60.0
CONFLICT_WIDTH = 1.5
CONFLICT_WITHIN = 20.0
QUEUE_WITHIN, QUEUE_SPEED = 15.0, 5.0
"""A vehicle that is this near in the lane ahead, and slower, is what the driver waited for."""
TURN, LANE_CHANGE = np.radians((35, 15))


class StopAndGo(NamedTuple):
    track: str
    went: float
    waited: float
    line: np.ndarray

    def describe(self) -> dict[str, Any]:
        turn = np.angle(-heading_of(self.line[::-1]) / heading_of(self.line))
        return {
            "track": self.track,
            "manoeuvre": "forward" if abs(turn) < TURN else "left" if turn > 0 else "right",
            "x": round(float(self.line[0].real), 1),
            "y": round(float(self.line[0].imag), 1),
            "went": round(self.went, 1),
            "waited": round(self.waited, 1),
        }


class Drivers:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._places = KDTree(np.column_stack((recording.samples.x, recording.samples.y)))

    def all(self) -> list[StopAndGo]:
        found = map(self._crossing, range(len(self._recording.names)))
        return sorted((each for each in found if isinstance(each, StopAndGo)), key=lambda e: e.went)

    def one(self, name: str) -> StopAndGo:
        name = name if name in self._recording.names else plain_id(name)
        if name not in self._recording.names:
            raise unknown("track", name, self._recording.names)
        if isinstance(found := self._crossing(self._recording.names.index(name)), str):
            raise InputError(f"track {name} {found}: without --track, those that fit are listed")
        return found

    def _crossing(self, number: int) -> StopAndGo | str:
        """Return the driver's crossing, or why there is none."""
        if self._recording.track(number)[1].vulnerable.mean() > 0.5:
            return "is of a pedestrian or a rider"
        reason = f"never stops and then drives on for {SHORTEST_PATH:g} m"
        usable = []
        for stop in self._stops(number):
            if self._queued(number, stop):
                reason = "waits in a queue, and not at its head"
                continue
            reason = f"meets no other traffic within {CONFLICT_WITHIN:g} m of a stop"
            at, foes = self._conflicts(number, stop.line)
            if foes.size:
                usable.append((foes.vulnerable[at == 0].all(), stop.went, stop))
        # Prefer the last stop, unless traffic crosses the place itself, as in mid-junction.
        return max(usable, key=lambda each: each[:2])[2] if usable else reason

    def _conflicts(self, number: int, line: np.ndarray) -> tuple[np.ndarray, Objects]:
        """Return points of the line, and the samples of others who cross or join it there."""
        points = line[: round(CONFLICT_WITHIN / SPACING) + 1]
        near = self._places.query_ball_point(points[:-1, None].view(np.float64), CONFLICT_WIDTH)
        at = np.repeat(np.arange(len(near)), [len(rows) for rows in near])
        samples = self._recording.samples.only(np.concatenate(near).astype(np.intp))
        others = others_than_approach(self._recording, line)[samples.id] & (samples.id != number)
        angled = np.abs(np.angle(samples.velocity / np.diff(points)[at])) > LANE_CHANGE
        foes = others & angled & (np.abs(samples.velocity) > STOP_SPEED)
        return at[foes], samples.only(foes)

    def _queued(self, number: int, stop: StopAndGo) -> bool:
        others = np.arange(len(self._recording.names)) != number
        _, objects = self._recording.at(np.array([stop.went - stop.waited / 2]), others)
        points = stop.line[: round(QUEUE_WITHIN / SPACING) + 1, None]
        in_lane = np.abs(points[1:] - objects.position) < CONFLICT_WIDTH
        turn = np.angle(np.exp(1j * objects.yaw) / np.diff(points, axis=0))
        slow = np.abs(objects.velocity) < QUEUE_SPEED
        return bool((in_lane & (np.abs(turn) < TURN) & slow).any())

    def _stops(self, number: int) -> Iterator[StopAndGo]:
        times, track = self._recording.track(number)
        edges = np.diff(np.abs(track.velocity) < STOP_SPEED, prepend=False, append=False)
        for first, after in np.flatnonzero(edges).reshape(-1, 2):
            went, waited = float(times[after - 1]), float(times[after - 1] - times[first])
            seen = np.diff(times[after - 1 :], prepend=went) <= MAX_GAP
            line = _path(track.position[after - 1 :][np.logical_and.accumulate(seen)])
            if waited >= STOP_SECONDS and lengths_along(line)[-1] >= SHORTEST_PATH:
                yield StopAndGo(self._recording.names[number], went, waited, line)


def _path(places: np.ndarray) -> np.ndarray:
    """Leave out the jitter of a slow vehicle, which would add length and turn the ego."""
    kept = [places[0]]
    for place in places.tolist():
        if abs(place - kept[-1]) >= SPACING:
            kept.append(place)
    length = min(LONGEST_PATH, lengths_along(np.array(kept))[-1])
    return along(np.array(kept), np.arange(0, length + 1e-6, SPACING))


def write_task(source: Path, stop: StopAndGo, out: Path) -> None:
    check_suffix(out)
    path = np.column_stack((stop.line.real, stop.line.imag)).round(2).tolist()
    recording = os.path.relpath(source.parent.resolve() / source.name, out.parent.resolve())
    values = {"recording": recording, "path": path}
    text = yaml.safe_dump(values, sort_keys=False, default_flow_style=None, allow_unicode=True)
    data = f"# Go {stop.describe()['manoeuvre']}, as a recorded driver did.\n{text}".encode()
    write_new({out: data})
