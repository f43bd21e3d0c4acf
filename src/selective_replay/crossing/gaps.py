"""How near the ego came to anyone in a clip."""

from typing import NamedTuple

import numpy as np

from selective_replay.crossing.clip import Clip
from selective_replay.scene.footprints import Boxes, penetration
from selective_replay.scene.objects import NO_OBJECTS, Objects

NEAR_MISS = 1.0
"""Metres to a road user who is moving, while the ego is beyond its line."""
MOVING_SPEED, BEYOND_THE_LINE = 0.5, 0.5
_BETWEEN_VIEWS = np.linspace(-0.05, 0.05, 5)
"""A fast car moves over a metre from one message to the next."""
_CORNERS = np.array([[1 + 1j], [1 - 1j], [-1 - 1j], [-1 + 1j]])


class Closest(NamedTuple):
    gap: float
    """Metres between the footprints, which is 0 where they touch."""
    id: int
    near_miss: bool


def closest_in(clip: Clip) -> Closest | None:
    """Return None if nobody was seen during the pass."""
    times, distances = np.array([step[:2] for step in clip.steps]).T
    views = [view for view in clip.seen if times[0] <= view.time <= times[-1]]
    seen = Objects.joined([NO_OBJECTS, *(v.objects.only(slice(v.detected)) for v in views)])
    if not seen.size:
        return None
    seen_at = np.repeat([view.time for view in views], [view.detected for view in views])
    apart = np.abs(seen.position - clip.route.poses(np.interp(seen_at, times, distances))[0])
    least = apart - seen.reach - abs(clip.size) / 2 - _BETWEEN_VIEWS[-1] * np.abs(seen.velocity)
    rows = np.flatnonzero(least <= max(NEAR_MISS, apart.min()))
    ages, rows = np.tile(_BETWEEN_VIEWS, len(rows)), rows.repeat(len(_BETWEEN_VIEWS))
    others = seen.only(rows)
    others = others.with_position(others.position + ages * others.velocity)
    distance = np.interp(seen_at[rows] + ages, times, distances)
    centre, yaw = clip.route.poses(distance)
    gaps = gaps_between(Boxes(centre, np.exp(1j * yaw), clip.size / 2), others)
    exposed = (distance > BEYOND_THE_LINE) & (np.abs(others.velocity) > MOVING_SPEED)
    near_miss = bool((gaps[exposed] < NEAR_MISS).any())
    return Closest(float(gaps.min()), int(others.id[gaps.argmin()]), near_miss)


def gaps_between(ego: Boxes, objects: Objects) -> np.ndarray:
    """Return the distance from each of the ego's poses to the object in the same row."""
    heading, discs = np.exp(1j * objects.yaw), objects.cylinder
    half = np.where(discs, 0, objects.length + 1j * objects.width) / 2
    gaps = _apart(ego, Boxes(objects.position, heading, half)) - discs * objects.length / 2
    # An outline is no nearer than its bounding box, so most need not be looked at.
    outlined = np.array([each is not None for each in objects.outline], bool)
    touching = penetration(ego, objects) > 0
    bounds = np.where(outlined, gaps - np.minimum(objects.length, objects.width) / 2, np.inf)
    gaps = np.where(touching, 0, np.where(outlined, np.inf, gaps))
    for row in np.argsort(bounds)[: outlined.sum()]:
        if bounds[row] > max(NEAR_MISS, gaps.min()):
            break
        corners = objects.position[row] + heading[row] * objects.outline[row]
        legs = np.roll(corners, -1) - corners
        edges = Boxes(corners + legs / 2, np.exp(1j * np.angle(legs)), np.abs(legs) / 2 + 0j)
        gaps[row] = min(gaps[row], _apart(ego.only(row), edges).min())
    return gaps.clip(min=0)


def _apart(one: Boxes, other: Boxes) -> np.ndarray:
    """Two rectangles that do not overlap are nearest at a corner of one of them."""
    return np.minimum(_to_corners(one, other), _to_corners(other, one))


def _to_corners(box: Boxes, other: Boxes) -> np.ndarray:
    own = _CORNERS.real * np.real(other.half) + 1j * _CORNERS.imag * np.imag(other.half)
    corners = (other.centre + own * other.heading - box.centre) * np.conj(box.heading)
    beyond = np.abs(corners.real) - np.real(box.half), np.abs(corners.imag) - np.imag(box.half)
    return np.hypot(*np.maximum(beyond, 0)).min(axis=0)
