"""When other road users will reach the ego's path, if they keep their velocity."""

import numpy as np
from numpy.typing import NDArray

from selective_replay.scene.scene import Scene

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
