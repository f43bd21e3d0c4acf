"""People who stand near a crosswalk, and whom a predictor sends across it all the same.

Such a path would hold the vehicle for as long as the person stays. So the vehicle waits briefly,
and then creeps past. The path counts again as soon as the person moves.
"""

import math
from dataclasses import replace

import numpy as np

from selective_replay.crossing.motion import CREEP_SPEED
from selective_replay.scene.objects import Label
from selective_replay.scene.route import UNLIMITED
from selective_replay.scene.scene import Scene

STILL_SPEED, STILL_SECONDS = 0.3, 1.0
COURTESY_SECONDS = 1.5
"""For how long the vehicle stands, so that someone who is near may begin to cross."""
NEAR, PASSED = 5.0, 1.0
"""It creeps from so many metres between its nose and the person, until it is so far past."""
SLOWING, LEAD_SECONDS = 0.6, 1.0
"""With which deceleration it comes down to a creep, and how early it is told to."""


class Bystanders:
    """One pass of a place."""

    def __init__(self) -> None:
        self._still_since: dict[int, float] = {}
        self._let_by: set[int] = set()
        self._moved_at = math.inf
        self.limit = math.inf
        """The most that the vehicle may now drive, for their sake."""

    def passed(self, scene: Scene, stands: bool, pivot: float) -> Scene:
        """Return the scene without the paths of those who stay, and with a creep beside them."""
        objects, now, self.limit = scene.objects, scene.time, math.inf
        self._moved_at = min(self._moved_at, now) if stands else now
        still = np.isin(objects.label, (Label.PEDESTRIAN, Label.BICYCLE)) & objects.velocity_known
        rows = np.flatnonzero(still & (np.abs(objects.velocity) < STILL_SPEED))
        names = objects.id[rows].tolist()
        self._still_since = {name: self._still_since.get(name, now) for name in names}
        self._let_by &= set(names)
        if not any(objects.paths[rows]):
            return scene

        route = scene.route or scene.route_from_path(pivot)
        heading, paths = np.exp(1j * route.yaw), objects.paths.copy()
        nose, slow = route.centre + heading * scene.ego.length / 2, np.zeros(len(heading), bool)
        for row, name in zip(rows, names, strict=True):
            apart, since = (objects.position[row] - nose) / heading, self._still_since[name]
            beside = (np.abs(apart) < NEAR) & (apart.real > -PASSED)
            beside &= route.distance < scene.crossing_length + NEAR
            has_waited = now - max(since, self._moved_at) >= COURTESY_SECONDS
            if has_waited or (now - since >= STILL_SECONDS and not beside.any()):
                self._let_by.add(name)
            if name in self._let_by and paths[row]:
                paths[row], slow = None, slow | beside
        scene = replace(scene, objects=objects._replace(paths=paths))
        if not slow.any():
            return scene
        to_go = route.distance[slow][0] - LEAD_SECONDS * scene.ego.speed
        self.limit = math.sqrt(CREEP_SPEED**2 + 2 * SLOWING * max(0.0, to_go))
        return replace(scene, route=route.limited(np.where(slow, CREEP_SPEED, UNLIMITED), SLOWING))
