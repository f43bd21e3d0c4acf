"""Frenet coordinates: how far along each of some lines a point is, and how far to its left."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

MOST_LEGS = 48
POINTS_AT_ONCE = 256
NOWHERE = 1e6j
"""Where every point is, seen from a leg without length."""


class Coordinates(NamedTuple):
    """The axes are line and point. Beyond either end, a line goes straight on."""

    along: np.ndarray
    aside: np.ndarray
    heading: np.ndarray
    """Of the line there, as a unit vector."""


class FrenetFrames:
    def __init__(self, lines: Sequence[np.ndarray]) -> None:
        self._origin = lines[0][-1]  # A map's own coordinates are too large for float32.
        lines = [_thinned(line) - self._origin for line in lines]
        corners = np.empty((len(lines), max(map(len, lines))), np.complex64)
        for padded, line in zip(corners, lines, strict=True):
            padded[: len(line)], padded[len(line) :] = line, line[-1]
        legs, self._corners = corners[:, 1:] - corners[:, :-1], corners[:, :-1]
        self._leg_lengths = np.abs(legs)
        self._headings = legs / np.maximum(self._leg_lengths, 1e-6)
        ends = self._leg_lengths.cumsum(axis=1)
        self._starts, self.lengths = ends - self._leg_lengths, ends[:, -1]
        # A point's place in each leg's own frame is then one product of matrices.
        back = self._headings.conj()
        shift = np.where(self._leg_lengths > 0, -self._corners * back, np.complex64(NOWHERE))
        matrix = np.array((back, 1j * back, shift)).reshape(3, -1)
        self._ahead, self._left = matrix.real.copy(), matrix.imag.copy()

    def of(self, points: np.ndarray) -> Coordinates:
        if len(points) > POINTS_AT_ONCE:
            parts = np.split(points, range(POINTS_AT_ONCE, len(points), POINTS_AT_ONCE))
            return Coordinates(*map(np.hstack, zip(*map(self.of, parts), strict=True)))
        own, shape = points - self._origin, (len(points), *self._leg_lengths.shape)
        rows = np.array((own.real, own.imag, np.ones(len(own))), np.float32).T
        ahead, left = (rows @ self._ahead).reshape(shape), (rows @ self._left).reshape(shape)
        beyond = ahead - np.minimum(np.maximum(ahead, 0), self._leg_lengths)
        leg = (beyond * beyond + left * left).argmin(axis=2).T
        line, point = np.arange(shape[1])[:, None], np.arange(len(own))
        along = self._starts[line, leg] + ahead[point, line, leg]
        return Coordinates(along, left[point, line, leg], self._headings[line, leg])

    def points(
        self, line: np.ndarray, along: np.ndarray, aside: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the points with these coordinates, up to each line's end, and its headings."""
        leg = (along[..., None] > self._starts[line, 1:]).sum(axis=-1)
        offset, heading = along - self._starts[line, leg] + 1j * aside, self._headings[line, leg]
        return self._origin + (self._corners[line, leg] + heading * offset), heading


def _thinned(line: np.ndarray) -> np.ndarray:
    """Keep few enough corners, spread so that each leg strays about as far from the line."""
    if len(line) <= MOST_LEGS + 1:
        return line
    line = line[np.append(True, line[1:] != line[:-1])]
    if len(legs := np.diff(line)) < 2:
        return line[[0, -1]]
    turns, lengths = np.abs(np.angle(legs[1:] / legs[:-1])), np.abs(legs)
    bends = np.sqrt(turns * (lengths[1:] + lengths[:-1])).cumsum()
    parts = (bends * ((MOST_LEGS - 1) / (bends[-1] + 1e-3))).astype(int)
    return line[np.concatenate(([True], np.diff(parts, prepend=0) > 0, [True]))]
