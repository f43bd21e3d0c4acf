"""The lanes of other road users that the ego's path crosses or joins."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Lane(NamedTuple):
    """A lane that the ego gives way to, from well before the ego's path to beyond it."""

    line: np.ndarray
    """Its centre line as x + iy, in the direction of travel."""
    width: float
    speed_limit: float
    is_crosswalk: bool = False
    """People use a crosswalk in both directions."""


def roads_among(lanes: Sequence[Lane]) -> list[Lane]:
    return [lane for lane in lanes if not lane.is_crosswalk]


def metres_outside(lanes: Sequence[Lane], points: np.ndarray) -> np.ndarray:
    """Return how far each point is from the nearest lane's edge. Inside a lane it is negative."""
    starts = np.concatenate([lane.line[:-1] for lane in lanes])
    legs = np.concatenate([np.diff(lane.line) for lane in lanes]) + 1e-9
    widths = np.repeat([lane.width for lane in lanes], [len(lane.line) - 1 for lane in lanes])
    offsets = points[:, None] - starts
    return (np.abs(offsets - (offsets / legs).real.clip(0, 1) * legs) - widths / 2).min(axis=1)
