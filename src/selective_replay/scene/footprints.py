"""The one geometry of collisions, for the shield, counterfactuals and live contact."""

from typing import Any, NamedTuple

import numpy as np

from selective_replay.scene.lanes import Lane
from selective_replay.scene.objects import Objects
from selective_replay.scene.route import TANGENT_REACH, lengths_along
from selective_replay.scene.scene import Ego, Scene


class Boxes(NamedTuple):
    """Rectangles, each grown by a radius. Points are x + iy, and the fields broadcast."""

    centre: Any
    heading: Any
    """Of length 1."""
    half: Any
    """Half the length + i half the width."""
    radius: Any = 0.0

    def only(self, which: Any) -> "Boxes":
        return Boxes(*(field[which] if np.ndim(field) else field for field in self))


def ego_box(ego: Ego) -> Boxes:
    return Boxes(ego.position, ego.heading, complex(ego.length, ego.width) / 2)


def ego_along_path(scene: Scene, distances: np.ndarray, pivot: float) -> Boxes:
    """Return the ego after each distance. The path guides the point `pivot` behind its centre."""
    ego, line = scene.ego, scene.line
    line = line[np.append(True, line[1:] != line[:-1])]
    onward = np.exp(1j * np.angle(line[-1] - line[-2])) if len(line) > 1 else ego.heading
    beyond = distances[-1] + abs(pivot) + TANGENT_REACH
    line = np.concatenate(([line[0] - beyond * ego.heading], line, [line[-1] + beyond * onward]))
    offsets = np.array([[-TANGENT_REACH], [0], [TANGENT_REACH]])
    before, at, after = np.interp(beyond + distances - pivot + offsets, lengths_along(line), line)
    heading = np.exp(1j * np.angle(after - before))
    centre = at + pivot * heading
    centre[0], heading[0] = ego.position, ego.heading
    return ego_box(ego)._replace(centre=centre, heading=heading)


def penetration(ego: Boxes, objects: Objects, margin: Any = 0.0, sweep: Any = 0j) -> np.ndarray:
    """Return how deep each object is in the ego: negative if they are apart.

    Each object is grown by `margin`, and slides by half of `sweep` to either side of its place.
    """
    centre, heading = objects.position, np.exp(1j * objects.yaw)
    half = np.where(objects.cylinder, 0, objects.length + 1j * objects.width) / 2
    radius = margin + objects.cylinder * objects.length / 2
    depth = _depth(ego, Boxes(centre, heading, half, radius), sweep)
    # An outline is tested once its bounding box is hit, for all the places that it is given at.
    groups: dict[int, list[int]] = {}
    hit = np.flatnonzero(depth > 0)
    for row, outline in zip(hit.tolist(), objects.outline[hit].tolist(), strict=True):
        if outline is not None:
            groups.setdefault(id(outline), []).append(row)
    for rows in groups.values():
        corners = centre[rows] + heading[rows] * objects.outline[rows[0]][:, None]
        slide = np.broadcast_to(sweep, depth.shape)[rows]
        depth[rows] = _polygon_depth(ego.only(rows), corners, radius[rows], slide)
    return depth


def is_in(lane: Lane, ego: Boxes) -> bool:
    """Whether any part of the ego is in a lane."""
    legs = np.diff(lane.line)
    half = (np.abs(legs) + 1j * lane.width) / 2
    parts = Boxes(lane.line[:-1] + legs / 2, np.exp(1j * np.angle(legs)), half)
    return bool((_depth(ego, parts, 0j) > 0).any())


def _polygon_depth(
    ego: Boxes, corners: np.ndarray, radius: np.ndarray, sweep: np.ndarray
) -> np.ndarray:
    """Edge by edge, so that a concave outline covers no more than it does."""
    following = np.roll(corners, -1, axis=0)
    legs = following - corners
    edges = Boxes(corners + legs / 2, np.exp(1j * np.angle(legs)), np.abs(legs) / 2 + 0j, radius)
    winding = np.angle((following - ego.centre) * (corners - ego.centre).conj()).sum(axis=0)
    enclosed = np.where(np.abs(winding) > np.pi, np.imag(ego.half), -np.inf)
    return np.maximum(_depth(ego, edges, sweep).max(axis=0), enclosed)


def _depth(one: Boxes, other: Boxes, sweep: Any) -> np.ndarray:
    """The separating axis test: the least overlap of the two shapes' projections."""
    apart = other.centre - one.centre
    side = apart * np.conj(one.heading)
    corner = np.copysign(np.real(one.half), side.real) + 1j * np.copysign(
        np.imag(one.half), side.imag
    )
    axes = np.empty((6, *apart.shape), complex)
    axes[0], axes[2] = one.heading, other.heading
    axes[1], axes[3] = 1j * axes[0], 1j * axes[2]
    # These two part a box from the flank of a sweep, and from a disc off its corner.
    axes[4] = 1j * np.exp(1j * np.angle(sweep))
    axes[5] = np.exp(1j * np.angle(apart - corner * one.heading))
    onto = axes.conj()
    overlap = np.abs((sweep * onto).real) / 2 - np.abs((apart * onto).real)
    for box in (one, other):
        turn = box.heading * onto
        overlap += np.abs(turn.real) * np.real(box.half) + np.abs(turn.imag) * np.imag(box.half)
    return overlap.min(axis=0) + one.radius + other.radius
