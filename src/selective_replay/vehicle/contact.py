"""Telling a collision from an overlap that only perception sees."""

import math

import numpy as np

from selective_replay.scene.footprints import Boxes, penetration
from selective_replay.scene.prediction import moved_on
from selective_replay.vehicle.tracking import View

TOUCH = 0.3
"""Metres by which footprints must overlap. Less is within the sensors' errors."""
LASTING_SECONDS = 0.7


class Contact:
    """An overlap is a collision if the object was seen coming, or if it lasts."""

    def __init__(self) -> None:
        self._before: View | None = None
        self._since: dict[int, float] = {}
        self.touched_at = -math.inf

    def collides(self, view: View, ego: Boxes) -> bool:
        before, self._before = self._before, view
        detected = view.objects.only(slice(view.detected))
        touching = detected.id[penetration(ego, detected) > TOUCH].tolist()
        new = [each for each in touching if each not in self._since]
        self._since = {each: self._since.get(each, view.time) for each in touching}
        if not touching:
            return False
        self.touched_at = view.time
        if view.time - min(self._since.values()) >= LASTING_SECONDS:
            return True
        if before is None:
            return False
        earlier = before.objects.only(np.isin(before.objects.id, np.array(new, np.uint64)))
        return bool((penetration(ego, moved_on(earlier, view.time - before.time)) > -TOUCH).any())
