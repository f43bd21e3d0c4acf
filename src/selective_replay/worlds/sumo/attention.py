"""Road users who stop for an ego that is in their way, once they have had the time to react.

SUMO's own drivers either overlook the ego, or brake as soon as it is over the stop line, even
behind a building. The one would make a blind junction impossible, and the other trivial.
"""

import math
from typing import Any

import numpy as np

from selective_replay.crossing.actions import STEP_SECONDS
from selective_replay.scene.footprints import Boxes, penetration
from selective_replay.scene.objects import Label, Objects
from selective_replay.scene.visibility import behind

REACTION_STEPS, STEPS_ON_FOOT = round(1.5 / STEP_SECONDS), round(0.4 / STEP_SECONDS)
LOOK_AHEAD, LOOK_AHEAD_ON_FOOT = 80.0, 1.5
WALKING_SPEED = 1.39
BESIDE = 0.2
"""Metres beside a road user's own width within which the ego is in its way."""
GENTLE_BRAKING, KEPT_CLEAR = 3.0, 10.0
"""A driver means to stop so gently, and so far from the ego's centre. SUMO allows 4.5 m/s²."""


class Attention:
    """One episode on straight roads."""

    def __init__(self, walls: np.ndarray) -> None:
        self._walls = walls
        self._steps_seen: dict[str, int] = {}

    def react(self, sumo: Any, ego: Boxes | None, objects: Objects, names: list[str]) -> None:
        """Set the speeds of the next step. `names` are SUMO's, in the order of the objects' ids."""
        gaps = self._gaps(ego, objects) if ego else np.full(objects.size, np.inf)
        before, self._steps_seen = self._steps_seen, {}
        for number, label, gap in zip(objects.id, objects.label, gaps, strict=True):
            name, on_foot = names[number], label == Label.PEDESTRIAN
            own = sumo.person if on_foot else sumo.vehicle
            if gap == np.inf:
                if name in before:
                    own.setSpeed(name, WALKING_SPEED if on_foot else -1)
                continue
            self._steps_seen[name] = before.get(name, 0) + 1
            if self._steps_seen[name] > (STEPS_ON_FOOT if on_foot else REACTION_STEPS):
                own.setSpeed(name, math.sqrt(2 * GENTLE_BRAKING * max(1e-6, gap - KEPT_CLEAR)))

    def _gaps(self, ego: Boxes, objects: Objects) -> np.ndarray:
        """Return how far the ego is from those who see it in their way, and else infinity."""
        heading = np.exp(1j * objects.yaw)
        reach = np.where(objects.label == Label.PEDESTRIAN, LOOK_AHEAD_ON_FOOT, LOOK_AHEAD)
        front = objects.position + heading * objects.length / 2
        ways = objects.with_position(front + heading * reach / 2)
        ways = ways._replace(length=reach, width=objects.width + 2 * BESIDE)
        nose = np.array([[ego.centre + ego.heading * ego.half.real]])
        sees = (penetration(ego, ways) > 0) & ~behind(front, nose, self._walls[None])[:, 0]
        return np.where(sees, np.abs(ego.centre - front), np.inf)
