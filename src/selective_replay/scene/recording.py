"""Where every road user was, over minutes."""

from collections.abc import Sequence

import numpy as np

from selective_replay.errors import InputError
from selective_replay.scene.objects import Objects
from selective_replay.scene.scene import MAX_OBJECTS

MAX_GAP = 2.0
"""Seconds between a track's samples, past which it counts as gone in between."""


class Recording:
    def __init__(self, names: Sequence[str], times: np.ndarray, samples: Objects) -> None:
        """A sample's id is its track's place in `names`."""
        order = np.lexsort((times, samples.id))
        self.names, self.times, self.samples = names, times[order], samples.only(order)
        self.begin, self.end = float(times.min()), float(times.max())
        track = self.samples.id.astype(np.intp)
        self._bounds = np.searchsorted(track, np.arange(len(names) + 1))
        self._first, self._last = self.times[self._bounds[:-1]], self.times[self._bounds[1:] - 1]
        # One sorted axis for all tracks, so that one search finds a moment in each.
        self._offsets = np.arange(len(names)) * (self.end - self.begin + 1) - self.begin
        self._keys = self._offsets[track] + self.times
        gone = np.searchsorted(np.sort(self._last), np.sort(self._first))
        if (np.arange(len(names)) - gone).max() >= MAX_OBJECTS:
            raise InputError(f"a recording may have at most {MAX_OBJECTS} tracks at once")

    def track(self, number: int) -> tuple[np.ndarray, Objects]:
        rows = slice(*self._bounds[number : number + 2])
        return self.times[rows], self.samples.only(rows)

    def at(self, times: np.ndarray, shown: np.ndarray) -> tuple[np.ndarray, Objects]:
        """Return places in `times`, and the objects at those, of the tracks that are `shown`."""
        tracks = np.flatnonzero(shown & (self._first <= times[-1]) & (self._last >= times[0]))
        column = times[:, None]
        tick, which = ((self._first[tracks] <= column) & (column <= self._last[tracks])).nonzero()
        track, now = tracks[which], times[tick]
        row = np.searchsorted(self._keys, self._offsets[track] + now, "right") - 1
        following = np.minimum(row + 1, self._bounds[track + 1] - 1)
        gap, since = self.times[following] - self.times[row], now - self.times[row]
        share = since / np.where(gap > 0, gap, np.inf)
        before, after = self.samples.only(row), self.samples.only(following)
        turn = np.angle(np.exp(1j * (after.yaw - before.yaw)))
        objects = (
            before._replace(yaw=before.yaw + share * turn)
            .with_position(before.position + share * (after.position - before.position))
            .with_velocity(before.velocity + share * (after.velocity - before.velocity))
        )
        there = (gap <= MAX_GAP) | (since <= 0)
        return tick[there], objects.only(there)
