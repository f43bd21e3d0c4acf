"""The ways that road users may take: a lane that they drive in, or a crosswalk that they near."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from selective_replay.scene.frenet import FrenetFrames
from selective_replay.scene.lanes import Lane
from selective_replay.scene.objects import Label, Objects

NO_WAY = -1
STANDING = 0.5
ALONG_A_LANE = np.cos(np.radians(45))
FARTHEST_WALK, LOOK_AHEAD = 20.0, 2.0
"""Metres from which people may be making for a crosswalk, and how far along it they aim."""


class Followers(NamedTuple):
    """Each object with each way that it may take, in the order of the objects.

    One that takes none comes once, with `NO_WAY`. Its other values then mean nothing.
    """

    object: np.ndarray
    way: np.ndarray
    along: np.ndarray
    """How far it has come. A walk to a crosswalk counts as a part of that way."""
    aside: np.ndarray
    """How far it keeps to the left of the way's middle."""
    heading: np.ndarray
    """Of the way, where the object is."""
    speed_limit: np.ndarray

    @classmethod
    def of_no_way(cls, count: int) -> "Followers":
        return cls(np.arange(count), np.full(count, NO_WAY), *np.zeros((4, count), np.float32))

    def only(self, which: slice | np.ndarray) -> "Followers":
        return Followers(*(column[which] for column in self))


class Ways:
    """A lane is one way, and a crosswalk is two."""

    def __init__(self, lanes: Sequence[Lane]) -> None:
        back = (lane._replace(line=lane.line[::-1]) for lane in lanes if lane.is_crosswalk)
        lines, widths, limits, crosswalks = zip(*lanes, *back, strict=True)
        self.frames = FrenetFrames(lines)
        self._widths, self._speed_limits = np.array((widths, limits), np.float32)
        self._is_crosswalk = np.array(crosswalks)[:, None]

    def followers(self, objects: Objects) -> Followers:
        along, aside, heading = self.frames.of(objects.position)
        widths, lengths = self._widths[:, None], self.frames.lengths[:, None]
        on_foot, stands = objects.label == Label.PEDESTRIAN, np.abs(objects.velocity) < STANDING
        course = np.exp(1j * np.where(stands, objects.yaw, objects.course)) * heading.conj()
        drives = (np.abs(aside) < widths / 2) & (course.real > ALONG_A_LANE) & (along < lengths)

        play = np.maximum(widths - objects.width.astype(np.float32), 0) / 2
        kept_to = np.minimum(np.maximum(aside, -play), play)
        to_the_way = np.maximum(-along, 0) + 1j * (kept_to - aside)
        walk = np.abs(to_the_way)
        walks = (walk < FARTHEST_WALK) & (along < np.where(walk > 0, lengths / 2, lengths))
        walks &= stands | ((course * (to_the_way + LOOK_AHEAD).conj()).real > 0)
        along = np.where(self._is_crosswalk, np.maximum(along, 0) - walk, along)

        takes = np.where(self._is_crosswalk, walks & on_foot, drives & ~on_foot)
        which, way = np.nonzero(np.vstack((takes, ~takes.any(axis=0))).T)
        way[way == len(takes)] = NO_WAY
        own = along[way, which], kept_to[way, which], heading[way, which]
        return Followers(which, way, *own, self._speed_limits[way])
