"""Which stored rows lie near a point, over the observation and the one-hot action."""

import numpy as np

from selective_replay.memory.batch import Columns

TYPICAL_NEIGHBOURS = 3
PROBES = 200
SMALLEST_DISTANCE = 1e-6
# Two different one-hot actions are this far apart, squared.
OTHER_ACTION = np.float32(2)


class Neighbours:
    """One matrix product for a query. Rows have too many dimensions for a k-d tree to help."""

    def __init__(self, stored: Columns, distance: float) -> None:
        self.distance = distance
        self._actions = stored["action"]
        self._points = stored["observation"].reshape(len(self._actions), -1)
        self._squares = np.zeros(len(self._actions), np.float32)
        self._rounding = (self._points.shape[1] + 8) * float(np.finfo(np.float32).eps)

    def refresh(self, slots: slice) -> None:
        """Call after rows were stored in `slots`."""
        points = self._points[slots]
        self._squares[slots] = np.einsum("ij,ij->i", points, points, dtype=np.float32)

    def near_slot(self, slot: int, group: slice) -> np.ndarray:
        return self.near(self._points[slot], self._actions[slot], group)

    def near(self, observation: np.ndarray, action: int, group: slice) -> np.ndarray:
        """Return whether each row of `group` is within the distance."""
        point = observation.ravel().astype(np.float32, copy=False)
        lengths = self._squares[group] + point @ point
        excess = lengths - 2 * (self._points[group] @ point) - np.float32(self.distance**2)
        excess += OTHER_ACTION * (self._actions[group] != action)
        near = excess <= 0
        # Counts would drift if rounding made a near b but not b near a: settle close calls exactly.
        sure = np.abs(excess) > self._rounding * (lengths + OTHER_ACTION)
        if not sure.all():
            unsure = np.flatnonzero(~sure)
            near[unsure] = self._exact(point, action, unsure + group.start) <= self.distance**2
        return near

    def typical_distance(self, group: slice) -> float:
        """Return the distance within which the median row of `group` has a few neighbours."""
        size = group.stop - group.start
        rank = min(TYPICAL_NEIGHBOURS, size - 1)
        probes = range(group.start, group.stop, max(1, size // PROBES))
        squares = [
            np.partition(self._exact(self._points[slot], self._actions[slot], group), rank)[rank]
            for slot in probes
        ]
        return max(float(np.sqrt(np.median(squares))), SMALLEST_DISTANCE)

    def _exact(self, point: np.ndarray, action: int, slots: np.ndarray | slice) -> np.ndarray:
        offsets = np.subtract(self._points[slots], point, dtype=np.float64)
        return np.square(offsets).sum(axis=1) + OTHER_ACTION * (self._actions[slots] != action)
