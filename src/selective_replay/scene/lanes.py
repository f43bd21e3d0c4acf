"""The lanes of other road users that the ego's path crosses or joins."""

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
