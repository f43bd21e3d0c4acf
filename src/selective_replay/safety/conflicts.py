"""Which objects would meet a planned motion of the ego, if everyone carried on.

The motion is cut into cells along the route, each with the time in which the ego may be there. An
object conflicts if one of its predicted motions sweeps through a cell in that time.
"""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from selective_replay.scene.footprints import Boxes, penetration
from selective_replay.scene.objects import Objects
from selective_replay.scene.prediction import Slices
from selective_replay.scene.route import Route

MARGIN = 0.25
"""Metres kept from every object. The gap in time adds room along its way, and none beside it."""
VULNERABLE_MARGIN = 0.75
VULNERABLE_GAP = 0.5
"""Seconds that people, riders and animals get on top of the gap."""
CELL_METRES = 0.5
SLICES_AT_ONCE = 128


class Room(NamedTuple):
    share: float
    """Of the margins, and of the gap that vulnerable road users get on top."""
    gap: float

    @property
    def longest_gap(self) -> float:
        return self.gap + self.share * VULNERABLE_GAP


NO_ROOM = Room(0.0, 0.0)


class Cells(NamedTuple):
    boxes: Boxes
    distances: np.ndarray
    """At which each begins."""
    enters: np.ndarray
    leaves: np.ndarray


class Conflict(NamedTuple):
    seconds: float
    distance: float
    """How far the ego has come by then."""
    owner: int
    """The index of the object."""


def cut(first: float, last: float) -> np.ndarray:
    """Return the edges of cells between two distances."""
    count = max(1, math.ceil((last - first) / CELL_METRES))
    return first + np.arange(count + 1) * ((last - first) / count)


def swept(route: Route, size: complex, distances: np.ndarray) -> Boxes:
    """Return boxes that cover the ego on its way from each distance to the next."""
    centre, yaw = route.poses(distances)
    turn, shift = yaw[1:] - yaw[:-1], centre[1:] - centre[:-1]
    heading = np.exp(1j * (yaw[:-1] + turn / 2))
    slide = shift * heading.conj() / 2
    half = size / 2 + np.abs(slide.real) + 1j * np.abs(slide.imag)
    return Boxes(centre[:-1] + shift / 2, heading, half, np.abs(turn * size) / 4)


def first_conflict(
    cells: Cells, objects: Objects, futures: Iterable[Slices], room: Room
) -> Conflict | None:
    """Return the earliest conflict under the first of the predictions that has any."""
    for future in futures:
        if found := min(_conflicts(cells, objects, future, room), default=None):
            return found
    return None


def _conflicts(cells: Cells, objects: Objects, future: Slices, room: Room) -> Iterator[Conflict]:
    """Find the objects that come within their margin of a cell, within their gap of its time."""
    if not len(future.owner):
        return
    vulnerable, centres = objects.vulnerable, cells.boxes.centre
    margins = room.share * np.where(vulnerable, VULNERABLE_MARGIN, MARGIN)
    gaps = room.gap + room.share * VULNERABLE_GAP * vulnerable
    # Bounding circles sort out most slices, and then most pairs of a slice and a cell.
    reach = objects.reach + margins + (np.abs(cells.boxes.half) + cells.boxes.radius).max()
    hub = centres[len(centres) // 2]
    seconds = np.minimum(future.ends, cells.leaves.max() + room.longest_gap) - future.begins
    outer = reach[future.owner] + future.slack + np.abs(centres - hub).max()
    near = np.flatnonzero(_passes(future, 0, seconds, hub, outer) & (seconds >= 0))
    for first in range(0, len(near), SLICES_AT_ONCE):
        part = future.only(near[first : first + SLICES_AT_ONCE, None])
        begins = np.maximum(part.begins, cells.enters - gaps[part.owner]) - part.begins
        ends = np.minimum(part.ends, cells.leaves + gaps[part.owner]) - part.begins
        close = _passes(part, begins, ends, centres, reach[part.owner] + part.slack)
        row, cell = np.nonzero(close & (begins <= ends))
        if not len(row):
            continue
        part, begins, ends = part.only((row, 0)), begins[row, cell], ends[row, cell]
        middle = part.start + part.velocity * (begins + ends) / 2
        placed = objects.only(part.owner).with_position(middle)._replace(yaw=part.yaw)
        margin = margins[part.owner] + part.slack + part.growth * ends
        depth = penetration(cells.boxes.only(cell), placed, margin, part.velocity * (ends - begins))
        if len(hits := np.flatnonzero(depth > 0)):
            times = _arrivals(cells, cell[hits], part.only(hits), reach[part.owner[hits]])
            hit = hits[times.argmin()]
            yield Conflict(times.min(), cells.distances[cell[hits].min()], int(part.owner[hit]))


def _arrivals(cells: Cells, cell: np.ndarray, slices: Slices, reach: np.ndarray) -> np.ndarray:
    """Return about when both the ego and the object have come to each cell."""
    metres = np.maximum(np.abs(cells.boxes.centre[cell] - slices.start) - reach, 0)
    comes = slices.begins + metres / (np.abs(slices.velocity) + slices.growth + 1e-3)
    return np.clip(comes, cells.enters[cell], cells.leaves[cell])


def _passes(slices: Slices, begins: Any, ends: Any, points: Any, radius: Any) -> np.ndarray:
    """Whether each slice may come within a radius of a point, between two times from its start."""
    apart = slices.start + slices.velocity * ((begins + ends) / 2) - points
    radius = radius + np.abs(slices.velocity) * ((ends - begins) / 2) + slices.growth * ends
    return apart.real**2 + apart.imag**2 < radius**2
