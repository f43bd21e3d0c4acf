"""Telling a wait behind another vehicle from a wait for a gap."""

import numpy as np

from selective_replay.scene.scene import Scene

MAX_GAP = 10.0
SAME_LANE = 1.5
ALIGNED = np.cos(np.radians(30))
QUEUE_SPEED = 3.0
SHORTEST_VEHICLE = 1.5


def gap_to_leader(scene: Scene) -> float | None:
    """Return the metres to a vehicle that stands or crawls just ahead in the ego's lane."""
    objects, ego = scene.objects, scene.ego
    offset = scene.in_ego_frame(objects.position)
    gap = offset.real - (ego.length + objects.length) / 2
    ahead = (offset.real > 0) & (gap < MAX_GAP) & (np.abs(offset.imag) < SAME_LANE)
    # A tracker may not know which end of a vehicle is its front.
    ahead &= (np.abs(np.cos(objects.yaw - ego.yaw)) > ALIGNED) & (objects.length > SHORTEST_VEHICLE)
    ahead &= np.abs(objects.velocity) < QUEUE_SPEED
    if not ahead.any():
        return None
    # What is parked across a junction is straight ahead too, but not on the path.
    on_path = scene.points_ahead(offset.real[ahead] - ego.length / 2)
    gaps = gap[ahead][np.abs(on_path - objects.position[ahead]) < 2 * SAME_LANE]
    return float(gaps.min()) if len(gaps) else None
