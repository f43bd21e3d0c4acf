"""Following objects from message to message, where the producer gives no ids or no velocities."""

from collections import deque
from collections.abc import Hashable, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

FORGET_SECONDS = 0.5
VELOCITY_SECONDS = 1.0
GATE = 2.5
"""Metres by which an object may miss the place where it was expected."""
TOP_SPEED = 45.0
FAST = 3.0


class View(NamedTuple):
    """The objects at one time, as a scene holds them."""

    time: float
    objects: np.ndarray
    ids: np.ndarray


class _Track:
    def __init__(self, number: int) -> None:
        self.number = number
        self.past: deque[tuple[float, complex]] = deque()
        self.velocity = 0j

    def move(self, time: float, place: complex) -> None:
        self.past.append((time, place))
        while len(self.past) > 2 and time - self.past[0][0] > VELOCITY_SECONDS:
            self.past.popleft()
        then, there = self.past[0]
        if time > then:
            self.velocity = (place - there) / (time - then)


class Tracker:
    """It looks only at the past, as a driver must."""

    def __init__(self, estimates_velocity: bool) -> None:
        self._estimates_velocity = estimates_velocity
        self._tracks: dict[Hashable, _Track] = {}
        self._numbers = count()
        self.moving = self.at_odds = 0
        """Sightings of fast objects, and those whose stated velocity belies their positions."""

    def follow(self, time: float, objects: np.ndarray, names: Sequence[Hashable]) -> View:
        places = (objects[0] + 1j * objects[1]).tolist()
        if not all(names) or len(set(names)) < len(names):
            self._forget(time, FORGET_SECONDS)
            names = self._nearest(time, np.array(places))
        else:
            self._forget(time, 10 * FORGET_SECONDS)
        tracks = []
        for name, place in zip(names, places, strict=True):
            if name not in self._tracks:
                self._tracks[name] = _Track(next(self._numbers))
            tracks.append(self._tracks[name])
            tracks[-1].move(time, place)
        estimate = np.array([track.velocity for track in tracks], complex)
        if self._estimates_velocity:
            objects[3], objects[4] = estimate.real, estimate.imag
        else:
            fast = np.abs(estimate) > FAST
            error = np.abs(objects[3] + 1j * objects[4] - estimate)
            self.moving += int(fast.sum())
            self.at_odds += int((fast & (error > np.abs(estimate) / 2)).sum())
        return View(time, objects, np.array([track.number for track in tracks], np.uint64))

    def _forget(self, time: float, seconds: float) -> None:
        self._tracks = {n: t for n, t in self._tracks.items() if time - t.past[-1][0] <= seconds}

    def _nearest(self, time: float, places: np.ndarray) -> list[Hashable]:
        """Pair each place with a track, the closest pairs first."""
        names: list[Hashable] = [object() for _ in places]
        known, tracks = list(self._tracks), self._tracks.values()
        ages = np.array([time - track.past[-1][0] for track in tracks])
        last = np.array([track.past[-1][1] for track in tracks], complex)
        expected = last + ages * np.array([track.velocity for track in tracks], complex)
        unsure = np.array([len(track.past) < 2 for track in tracks], bool)
        distances = np.abs(places[:, None] - expected)
        pairs = np.argwhere(distances < GATE + TOP_SPEED * ages * unsure)
        placed, taken = set(), set()
        for place, track in pairs[np.argsort(distances[tuple(pairs.T)], kind="stable")].tolist():
            if place not in placed and track not in taken:
                names[place] = known[track]
                placed.add(place)
                taken.add(track)
        return names
