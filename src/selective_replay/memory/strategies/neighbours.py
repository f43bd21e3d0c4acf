"""Which stored transitions lie near a point, over the observation and the one-hot action."""

from collections.abc import Iterator

import numpy as np

from selective_replay.memory.fields import Columns
from selective_replay.memory.strategies.base import Options

TYPICAL_NEIGHBOURS = 3
PROBES = 200
SMALLEST_DISTANCE = 1e-6
# Two different one-hot actions are this far apart, squared.
OTHER_ACTION = np.float32(2)
# Temporary copies of stored transitions hold at most this many values, whatever the store's size.
BLOCK_VALUES = 2**14


class Neighbours:
    """One matrix product for a query. There are too many dimensions for a k-d tree to help."""

    def __init__(self, stored: Columns, options: Options) -> None:
        self.distance = options.coverage_distance
        self._precision, self._options = options.precision, options
        self._stored = stored
        self._squares = np.zeros(len(self._actions), np.float32)
        self._rounding = (self._points.shape[1] + 8) * float(np.finfo(np.float32).eps)
        self._block = max(1, BLOCK_VALUES // self._points.shape[1])

    # Looked up each time, since a copy of the memory puts new arrays in `stored`.
    @property
    def _actions(self) -> np.ndarray:
        return self._stored[self._options.action]

    @property
    def _points(self) -> np.ndarray:
        return self._stored[self._options.observation].reshape(len(self._actions), -1)

    def refresh(self, slot: int) -> None:
        """Call after a transition was stored in `slot`."""
        point = self._precision.unpack(self._points[slot])
        self._squares[slot] = np.vdot(point, point)

    def near_slot(self, slot: int, group: slice) -> np.ndarray:
        return self.near(self._points[slot], self._actions[slot], group)

    def near(self, observation: np.ndarray, action: int, group: slice) -> np.ndarray:
        """Return which of `group` are within the distance of a transition in stored form."""
        point = self._precision.unpack(observation.ravel())
        lengths = self._squares[group] + point @ point
        excess = lengths - 2 * self._products(point, group) - np.float32(self.distance**2)
        excess += OTHER_ACTION * (self._actions[group] != action)
        near = excess <= 0
        # Counts would drift if rounding made a near b but not b near a: settle close calls exactly.
        sure = np.abs(excess) > self._rounding * (lengths + OTHER_ACTION)
        if not sure.all():
            unsure = np.flatnonzero(~sure)
            near[unsure] = self._exact(point, action, group, unsure) <= self.distance**2
        return near

    def typical_distance(self, groups: list[slice]) -> float:
        """Return the radius that gives the median transition a few neighbours in its group."""
        size, squares = len(self._actions), []
        for slot in range(0, size, max(1, size // PROBES)):
            group = groups[slot % len(groups)]
            members = np.arange(len(self._actions[group]))
            point = self._precision.unpack(self._points[slot])
            exact = self._exact(point, self._actions[slot], group, members)
            rank = min(TYPICAL_NEIGHBOURS, len(members) - 1)
            squares.append(np.partition(exact, rank)[rank])
        return max(float(np.sqrt(np.median(squares))), SMALLEST_DISTANCE)

    def _products(self, point: np.ndarray, group: slice) -> np.ndarray:
        points, unpack = self._points[group], self._precision.unpack
        if not self._precision.compact:
            return points @ point
        return np.concatenate([unpack(block) @ point for block in self._blocks(points)])

    def _exact(
        self, point: np.ndarray, action: int, group: slice, members: np.ndarray
    ) -> np.ndarray:
        points, squares = self._points[group], []
        for block in self._blocks(members):
            offsets = np.subtract(self._precision.unpack(points[block]), point, dtype=np.float64)
            squares.append(np.square(offsets, out=offsets).sum(axis=1))
        return np.concatenate(squares) + OTHER_ACTION * (self._actions[group][members] != action)

    def _blocks(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        return (rows[start : start + self._block] for start in range(0, len(rows), self._block))
