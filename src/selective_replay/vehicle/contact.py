"""Telling a collision from an overlap that only perception sees."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from selective_replay.perception.odometry import Odometry
from selective_replay.scene.footprints import Boxes, penetration
from selective_replay.scene.objects import Objects
from selective_replay.scene.prediction import moved_on
from selective_replay.scene.views import TrackedObjects

TOUCH = 0.3
"""Metres of overlap, or of room, that are within the sensors' errors."""
LASTING_SECONDS = 0.7
COMING_SECONDS, COMING_METRES = 0.35, 1.0
"""An object was seen coming if it was clear that long ago, and is this near where it was headed."""
IMPACT_SECONDS = 0.5
HARDEST_BRAKING, SPEED_NOISE = 12.0, 1.0


class _Clear(NamedTuple):
    time: float
    objects: Objects


class Contact:
    """An overlap is a collision if the object was seen coming, if it lasts, or if it is felt."""

    def __init__(self) -> None:
        self._clear: deque[_Clear] = deque()
        self._since: dict[int, float] = {}
        self._odometry: deque[Odometry] = deque()
        self._near_at = self._touched_at = self._jolted_at = -math.inf

    def sees_collision(self, view: TrackedObjects, ego: Boxes) -> bool:
        detected = view.objects.only(slice(view.detected))
        depth, clear = penetration(ego, detected), self._clear
        clear.append(_Clear(view.time, detected.only(depth <= 0)))
        while len(clear) > 1 and view.time - clear[1].time >= COMING_SECONDS:
            clear.popleft()
        touching = detected.only(depth > TOUCH)
        self._since = {each: self._since.get(each, view.time) for each in touching.id.tolist()}
        if (depth > -TOUCH).any():
            self._near_at = view.time
        if not touching.size:
            return self._is_jolt_explained()
        self._touched_at = view.time
        lasts = view.time - min(self._since.values()) >= LASTING_SECONDS
        return lasts or self._is_jolt_explained() or self._was_coming(touching, view.time)

    def feels_collision(self, now: Odometry, stopped: bool) -> bool:
        """`stopped` says that something else has just ended a crossing."""
        recent = self._odometry
        recent.append(now)
        while len(recent) > 2 and now.time - recent[1].time > 0.2:
            recent.popleft()
        lost = recent[0].speed - now.speed
        if lost > SPEED_NOISE + HARDEST_BRAKING * (now.time - recent[0].time):
            self._jolted_at = now.time
        touched = now.time - self._touched_at < IMPACT_SECONDS
        return (stopped and touched) or self._is_jolt_explained()

    def _is_jolt_explained(self) -> bool:
        """Real bodies hardly overlap, but no brake stops a vehicle as an impact does."""
        explained = abs(self._jolted_at - self._near_at) < IMPACT_SECONDS
        if explained:
            self._jolted_at = -math.inf
        return explained

    def _was_coming(self, touching: Objects, time: float) -> bool:
        then, objects = self._clear[0]
        _, now, before = np.intersect1d(touching.id, objects.id, return_indices=True)
        missed = np.abs(
            moved_on(objects.only(before), time - then).position - touching.position[now]
        )
        return time - then >= COMING_SECONDS and bool((missed < COMING_METRES).any())
