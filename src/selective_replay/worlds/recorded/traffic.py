"""The part of a recording that a task's ego meets."""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from selective_replay.crossing.actions import STEP_SECONDS
from selective_replay.errors import InputError
from selective_replay.scene.objects import Label
from selective_replay.scene.recording import Recording
from selective_replay.scene.route import lengths_along
from selective_replay.settings.sections import VehicleSettings
from selective_replay.worlds.task_files import RecordedTask

HEADING_REACH = 2.0
"""The ego faces the point of its path that is this many metres ahead."""
OWN_LANE, SAME_WAY = 2.0, np.radians(45)
APPROACH_LENGTH = 10.0
IN_SIGHT = 100.0
TEST_SHARES = (1 / 3, 1 / 2)
"""The part of a recording that is held out for tests: the first of these that is long enough."""
LEAST_CHOICE = 2.0
"""Seconds over which the starts of tests must be able to vary, or all would be one episode."""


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


class Span(NamedTuple):
    """A stretch of a recording, in its seconds."""

    begin: float
    end: float

    def __str__(self) -> str:
        return f"from {self.begin:.10g} to {self.end:.10g} s"

    @property
    def seconds(self) -> float:
        return self.end - self.begin

    def holds_any(self, times: np.ndarray) -> bool:
        return bool(((self.begin <= times) & (times <= self.end)).any())

    def overlaps(self, other: "Span") -> bool:
        return max(self.begin, other.begin) < min(self.end, other.end)


class Split(NamedTuple):
    training: Span
    test: Span


class RecordedTraffic(NamedTuple):
    recording: Recording
    line: np.ndarray
    shown: np.ndarray
    """For each track."""
    splits: tuple[Split, ...]
    """The ways to share it out, the best first. Which one fits depends on an episode's length."""
    starts: Span | None = None
    """Of a task that is one crossing."""

    @classmethod
    def of(cls, task: RecordedTask) -> "RecordedTraffic":
        from selective_replay.datasets.tracks.files import read_recording  # It loads pandas.

        recording, line = read_recording(task.recording, quiet=True), np.array(task.path) @ (1, 1j)
        near = np.abs(recording.samples.position - line[0]) < IN_SIGHT
        if not near.any():
            raise InputError(
                f"no traffic comes within {IN_SIGHT:g} m of the path's start: give the path in "
                "the recording's coordinates"
            )
        shown = others_than_approach(recording, line)
        met = recording.times[near & shown[recording.samples.id]]
        whole = Span(recording.begin, recording.end)
        if task.starts:
            if task.starts[1] >= whole.end:
                raise InputError(f"starts lies beyond the recording, which is {whole}")
            return cls(recording, line, shown, (Split(whole, whole),), Span(*task.starts))
        training = _checked(Span(*task.span or whole), recording, met)
        test = _checked(Span(*task.test_span), recording, met) if task.test_span else training
        held_out = () if task.span else _held_out(whole, met)
        return cls(recording, line, shown, (*held_out, Split(training, test)))

    def through_after(self, vehicle: VehicleSettings) -> float:
        length = float(lengths_along(self.line)[-1])
        return length if self.starts else min(vehicle.crossing_length, length)

    def split(self, timeout: float, vehicle: VehicleSettings) -> Split:
        """A whole episode lies in a span: after a recording's end, the road would seem clear."""
        needed = self._longest_episode(timeout, vehicle)
        for split in self.splits[:-1]:
            if split.test.seconds >= needed + LEAST_CHOICE:
                return split
        if (shortest := min(span.seconds for span in self.splits[-1])) < needed and not self.starts:
            raise InputError(
                f"the recorded traffic lasts {shortest:.1f} s, and an episode may "
                f"take {needed:.1f} s: give a longer span, or a shorter sim.timeout"
            )
        return self.splits[-1]

    def start(self, seed: int, timeout: float, vehicle: VehicleSettings) -> tuple[float, float]:
        """Return when an episode starts, and when its span ends. Odd seeds are those of tests."""
        if self.starts:
            return round(np.random.default_rng(seed).uniform(*self.starts), 3), math.inf
        split = self.split(timeout, vehicle)
        span = split.test if seed % 2 else split.training
        latest = span.end - self._longest_episode(timeout, vehicle)
        return round(np.random.default_rng(seed).uniform(span.begin, latest), 3), span.end

    def _longest_episode(self, timeout: float, vehicle: VehicleSettings) -> float:
        crossing = float(vehicle.launch().times(np.array(self.through_after(vehicle))))
        return timeout + math.ceil(crossing / STEP_SECONDS) * STEP_SECONDS


def _checked(span: Span, recording: Recording, met: np.ndarray) -> Span:
    """Return the span's recorded part. `met` holds the times at which others are near the ego."""
    if not span.holds_any(recording.times):
        whole = Span(recording.begin, recording.end)
        raise InputError(f"the span {span} has no traffic: the recording is {whole}")
    if not span.holds_any(met):
        raise InputError(
            f"the span {span} has no traffic near the path, but for that of the ego's own approach"
        )
    return Span(max(span.begin, recording.begin), min(span.end, recording.end))


def _held_out(whole: Span, met: np.ndarray) -> Iterator[Split]:
    """Keep the end for tests. All tasks of a recording cut it alike, unless a part is empty."""
    for span, share in product((whole, Span(float(met.min()), float(met.max()))), TEST_SHARES):
        cut = span.end - share * span.seconds
        split = Split(Span(span.begin, cut), Span(cut, span.end))
        if all(part.holds_any(met) for part in split):
            yield split
