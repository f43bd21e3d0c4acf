"""Turning a scene into a network's input.

Stored policies and memories depend on these numbers: a change needs a new encoder name.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from selective_replay.agent import clearances, encounters
from selective_replay.agent.object_features import CELLS, FEATURES, ROWS, object_features
from selective_replay.scene.scene import Scene
from selective_replay.settings.spaces import driving_space

PATH_DISTANCES = np.arange(0, 32, 2, dtype=np.float64)
CORRIDOR = 1.6
CREEPING_SPEED = 0.1


def arrivals(
    scene: Scene, points: NDArray[np.complex128]
) -> tuple[NDArray[np.intp], NDArray[np.float64], NDArray[np.intp]]:
    """Return the point, the time and the object, wherever an object's line passes near a point.

    The time is when the object's nose gets there, 0 while it covers the point, and negative
    once its tail has left.
    """
    objects = scene.objects
    velocity = objects.velocity
    speed = np.abs(velocity)
    # A standing object has no line of travel, but still blocks the points under it.
    standing = speed < CREEPING_SPEED
    if standing.any():
        velocity[standing] = CREEPING_SPEED * np.exp(1j * objects.yaw[standing])
        speed[standing] = CREEPING_SPEED
    offset = (points[:, None] - objects.position) * (velocity.conj() / speed)
    point, other = (np.abs(offset.imag) < CORRIDOR).nonzero()
    along = offset.real[point, other]
    clearance = np.maximum(np.abs(along) - objects.length[other] / 2, 0.0)
    return point, np.copysign(clearance, along) / speed[other], other


TIME_BINS = 16
BIN_SECONDS = 0.5
FIRST_BIN = -0.5
SHAPE_POINTS = slice(5, None, 5)
PICTURE_SIZE = len(PATH_DISTANCES) * TIME_BINS

GRID_SHAPE = driving_space("grid").shape
CELL_AHEAD = 2.0
CELL_ACROSS = 8.0
SPEED_SCALE = 20.0


def path_time(scene: Scene) -> NDArray[np.float32]:
    """A picture of when traffic reaches each point of the path, then three points of the path."""
    points = scene.points_ahead(PATH_DISTANCES)
    point, seconds, _ = arrivals(scene, points)
    position = (seconds - FIRST_BIN) / BIN_SECONDS
    shown = (position >= 0) & (position < TIME_BINS - 1)
    later_share, earlier_bin = np.modf(position[shown])
    cell = point[shown] * TIME_BINS + earlier_bin.astype(np.intp)
    picture = np.bincount(cell, 1 - later_share, PICTURE_SIZE)
    picture += np.bincount(cell + 1, later_share, PICTURE_SIZE)
    shape = scene.in_ego_frame(points[SHAPE_POINTS]).view(np.float64) / PATH_DISTANCES[-1]
    return np.concatenate((picture, shape), dtype=np.float32).clip(-1, 1)


def grid(scene: Scene) -> NDArray[np.float32]:
    """A bird's-eye picture of the road ahead: occupancy, cosine and sine of heading, and speed."""
    objects = scene.objects
    _, rows, columns = GRID_SHAPE
    position = scene.in_ego_frame(objects.position)
    row = np.floor(position.real / CELL_AHEAD).astype(np.intp)
    column = np.floor(columns / 2 - position.imag / CELL_ACROSS).astype(np.intp)
    shown = (row >= 0) & (row < rows) & (column >= 0) & (column < columns)
    heading = objects.yaw - scene.ego.yaw
    speed = np.minimum(np.hypot(objects.vx, objects.vy) / SPEED_SCALE, 2.0)
    channels = np.stack((np.ones_like(speed), np.cos(heading), np.sin(heading), speed))
    picture = np.zeros(GRID_SHAPE, np.float32)
    picture[:, row[shown], column[shown]] = channels[:, shown]
    return picture


Encode = Callable[[Scene], NDArray[np.float32]]


class Encoder(NamedTuple):
    encode: Encode
    settings: dict[str, float]
    """The numbers that define the encoding. A policy file records them."""


ENCODERS = {
    "encounters": Encoder(
        lambda scene: encounters.encode_scene(scene).observations[0],
        {
            "rows": encounters.ROWS,
            "features": encounters.WIDTH,
            "places": len(clearances.GOING_KNOTS),
        },
    ),
    "objects": Encoder(
        object_features,
        {"rows": ROWS, "features": FEATURES, "cells": CELLS},
    ),
    "path_time": Encoder(
        path_time,
        {
            "points": len(PATH_DISTANCES),
            "spacing": float(PATH_DISTANCES[1]),
            "corridor": CORRIDOR,
            "bins": TIME_BINS,
            "bin_seconds": BIN_SECONDS,
            "first_bin": FIRST_BIN,
        },
    ),
    "grid": Encoder(
        grid,
        {"cell_ahead": CELL_AHEAD, "cell_across": CELL_ACROSS, "speed_scale": SPEED_SCALE},
    ),
}
