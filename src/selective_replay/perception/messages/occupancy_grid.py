"""nav_msgs/OccupancyGrid, as a map of what perception can see."""

import zlib
from typing import Any

import numpy as np

from selective_replay.errors import InputError
from selective_replay.perception.poses import frame_name, matrices, pose_row, seconds
from selective_replay.scene.scene import MAX_MAGNITUDE
from selective_replay.scene.visibility import Grid

OCCUPANCY_GRID = "nav_msgs/msg/OccupancyGrid"
MAX_CELLS = 4_000_000
FIRST_UNKNOWN = 43
"""Only cells from 0 to below this were seen to be free, as in Autoware's intersection module."""
MAX_AGE = 0.5
"""Seconds between a grid and the objects, past which it says nothing about them."""


def read_grid(message: Any) -> Grid:
    info, cells = message.info, message.info.width * message.info.height
    if not 0 < cells <= MAX_CELLS:
        raise InputError(f"a grid needs 1 to {MAX_CELLS:,} cells, not {info.width} x {info.height}")
    if len(message.data) != cells:
        raise InputError(f"a grid of {info.width} x {info.height} has {len(message.data):,} values")
    if not 1e-3 <= info.resolution <= 10:
        raise InputError(f"a grid's resolution should be 0.001 to 10 m, not {info.resolution:g}")
    origin = np.array([pose_row(info.origin.position, info.origin.orientation)])
    if not (np.abs(origin) < MAX_MAGNITUDE).all():
        raise InputError("a grid's origin holds NaN, an infinity or a value beyond 1e9")
    values = np.asarray(message.data, np.int8)
    packed = zlib.compress(np.packbits((values < 0) | (values >= FIRST_UNKNOWN)).tobytes(), 1)
    time, frame = seconds(message.header.stamp), frame_name(message.header.frame_id)
    grid = Grid(time, frame, 0j, complex(info.resolution), (info.width, info.height), packed)
    return grid.placed(matrices(origin)[0])
