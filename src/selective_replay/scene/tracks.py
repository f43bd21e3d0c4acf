"""Estimating how objects move from their recent past, where a message does not say."""

from collections import deque
from typing import NamedTuple

import numpy as np

from selective_replay.scene.objects import Objects

POSITION_SECONDS = 1.5
VELOCITY_SECONDS = 0.65
MEMORY_SECONDS = 2.0
"""Longer than the longest wait, so that a scene can be compared with the one before it."""
SPACING = 0.04
SHORTEST_SPAN = 0.15
"""Over less time, the noise of positions swamps a velocity."""
LEAST_NOISE = 0.1
SIGNIFICANCE = 4.0
"""Standard errors by which a change must stand out. Noise would set every parked car in motion."""
SETTLED = 6
NOISE_SPEED = 0.8
"""No faster object is ever taken to stand."""
TURNING_SPEED = 0.3
MAX_ACCELERATION = 15.0
SLACK = 1.0
"""In metres and in metres a second: by how much a track's samples may disagree."""


class TrackFit(NamedTuple):
    """What a track's positions say. NaN where they are too few."""

    velocity: np.ndarray
    acceleration: np.ndarray
    """A vector, like the velocity."""
    error: np.ndarray
    """The velocity's standard error, with no less noise than any sensor has."""
    standing: np.ndarray
    """Whether the track is long, and noise explains all of its motion."""


class _Sample(NamedTuple):
    time: float
    ids: np.ndarray
    position: np.ndarray
    velocity: np.ndarray


class Tracks:
    """The last two seconds of each object, by its id. It looks only at the past."""

    def __init__(self) -> None:
        self._past: deque[_Sample] = deque()

    def add(self, time: float, objects: Objects) -> None:
        """A time that does not advance starts all tracks anew."""
        past = self._past
        if past and time <= past[-1].time:
            past.clear()
        if len(past) > 1 and past[-1].time - past[-2].time < SPACING:
            past.pop()
        while past and time - past[0].time > MEMORY_SECONDS:
            past.popleft()
        velocity = np.where(objects.velocity_known, objects.velocity, np.nan)
        past.append(_Sample(time, objects.id, objects.position, velocity))

    def from_positions(self) -> TrackFit:
        """Fit a line to each of the newest objects' tracks, or a parabola if that is clear."""
        ages, positions, velocities = self._aligned(POSITION_SECONDS)
        seen = ~np.isnan(positions)
        count, places = seen.sum(axis=0), np.where(seen, positions - positions[-1], 0)
        places, linear, square = (_centred(each, seen) for each in (places, ages, ages**2))
        lean = _slope(linear, square)
        square = square - lean * linear
        slope, curve = _slope(linear, places), _slope(square, places)
        noise = _squares(places - slope * linear - curve * square) / np.maximum(2 * count - 6, 1)
        curved = (count > 4) & (np.abs(curve) ** 2 * _squares(square) > _threshold(count) * noise)
        curve = np.where(curved, curve, 0)
        known = np.where(seen, ages, 0).min(axis=0) <= -SHORTEST_SPAN
        spreads = np.maximum((_squares(linear), _squares(square)), 1e-12)
        error = np.sqrt((noise + LEAST_NOISE**2) * (1 / spreads[0] + curved * lean**2 / spreads[1]))
        velocity = slope - lean * curve
        fitted = (np.where(known, each, np.nan) for each in (velocity, 2 * curve, error))
        still = ~curved & (np.abs(slope) ** 2 * spreads[0] <= SIGNIFICANCE**2 * noise)
        still &= (count >= SETTLED) & (np.abs(slope) < NOISE_SPEED) & _is_noise(velocities)
        return TrackFit._make((*fitted, still))

    def completed(self, objects: Objects) -> Objects:
        """Fill in the newest objects' unknown accelerations and turn rates, from velocities."""
        if not self._past:
            return objects
        if not np.isnan(objects.acceleration + objects.turn_rate).any():
            return objects
        return with_rates(objects, *self._aligned(VELOCITY_SECONDS))

    def _aligned(self, seconds: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return ages, positions and velocities, by sample and by newest object. NaN if unseen."""
        newest = self._past[-1]
        recent = sum(newest.time - each.time <= seconds for each in self._past)
        times, ids, positions, velocities = zip(*list(self._past)[-max(2, recent) :], strict=True)
        table = np.full((2, len(times), len(newest.ids)), np.nan, complex)
        if len(newest.ids):
            order, all_ids = np.argsort(newest.ids), np.concatenate(ids)
            column = order[np.searchsorted(newest.ids[order], all_ids).clip(max=len(order) - 1)]
            row = np.repeat(np.arange(len(times)), [len(each) for each in ids])
            found = newest.ids[column] == all_ids
            values = np.array((np.concatenate(positions), np.concatenate(velocities)))
            table[:, row[found], column[found]] = values[:, found]
            table[:, -1] = newest.position, newest.velocity  # Even if ids are given twice.
        return np.array(times)[:, None] - newest.time, table[0], table[1]


def with_rates(
    objects: Objects, ages: np.ndarray, positions: np.ndarray, velocities: np.ndarray
) -> Objects:
    """Fill in unknown rates from tables by sample and object, whose last rows are the objects."""
    now = velocities[-1]
    # A sample that cannot be the same object's, as after a swap of ids, is left out.
    missed = np.abs(positions - positions[-1] - (velocities + now) / 2 * ages)
    own = (missed < SLACK) & (np.abs(velocities - now) < SLACK - MAX_ACCELERATION * ages)
    speeds = np.abs(velocities)
    turns = np.angle(velocities * now.conj())
    turning = own & (np.minimum(speeds, speeds[-1]) > TURNING_SPEED)
    trends = _trend(ages, np.hstack((speeds, turns)), np.hstack((own, turning)))
    stated = np.array((objects.acceleration, objects.turn_rate))
    acceleration, turn_rate = np.where(np.isnan(stated), trends.reshape(2, -1), stated)
    return objects._replace(acceleration=acceleration, turn_rate=turn_rate)


def _trend(ages: np.ndarray, values: np.ndarray, used: np.ndarray) -> np.ndarray:
    """Return each column's slope, or 0 where noise explains it. Two samples are believed."""
    count, ages, values = used.sum(axis=0), _centred(ages, used), _centred(values, used)
    slope, spread = _slope(ages, values), _squares(ages)
    noise = _squares(values - slope * ages) / np.maximum(count - 2, 1)
    clear = (slope**2 * spread >= SIGNIFICANCE**2 * noise) & (spread >= SPACING**2)
    return np.where(clear, slope, 0)


def _is_noise(velocities: np.ndarray) -> np.ndarray:
    """Whether stated velocities only scatter about 0. The newest is judged by those before it."""
    earlier, newest = velocities[:-1], np.abs(np.nan_to_num(velocities[-1]))
    used = ~np.isnan(earlier)
    count = np.maximum(used.sum(axis=0), 1)
    scatter = SIGNIFICANCE * np.sqrt(_squares(_centred(earlier, used)) / count)
    mean = np.abs(np.nansum(earlier, axis=0)) / count
    return (newest <= np.minimum(scatter, NOISE_SPEED)) & (mean <= scatter / np.sqrt(count))


def _threshold(count: np.ndarray) -> np.ndarray:
    """For a vector, and higher where few samples say little about the noise."""
    return SIGNIFICANCE**2 * (0.7 + 2.25 / np.maximum(count - 3, 1))


def _centred(values: np.ndarray, used: np.ndarray) -> np.ndarray:
    values = np.where(used, values, 0)
    return (values - values.sum(axis=0) / np.maximum(used.sum(axis=0), 1)) * used


def _slope(basis: np.ndarray, values: np.ndarray) -> np.ndarray:
    return (basis * values).sum(axis=0) / np.maximum(_squares(basis), 1e-12)


def _squares(values: np.ndarray) -> np.ndarray:
    return (np.abs(values) ** 2).sum(axis=0)
