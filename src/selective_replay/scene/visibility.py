"""What a sensor cannot see: whatever is behind a wall or a vehicle, or beyond its range."""

import math
import zlib
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from selective_replay.scene.objects import Objects

NO_WALLS = np.empty((0, 2), complex)
TESTS_AT_ONCE = 200_000
"""Pairs of a wall and a line of sight. More would no longer fit a processor's cache."""
_RIM = np.array([1 + 1j, 1, 1 - 1j, -1j, -1 - 1j, -1, -1 + 1j, 1j])
_INSIDE = 0.98
"""A box's diagonals end a little inside it, so that it does not hide its own corners."""


class Visibility(Protocol):
    def hides(self, points: np.ndarray) -> np.ndarray:
        """Return whether each point, as x + iy, is out of sight."""
        ...


class Shadows(NamedTuple):
    """The view of a sensor that looks all around from one point."""

    eye: complex
    walls: np.ndarray = NO_WALLS
    range: float = math.inf

    def hides(self, points: np.ndarray) -> np.ndarray:
        blocked = behind(np.array([self.eye]), points.reshape(1, -1), self.walls[None])
        return blocked.reshape(points.shape) | (np.abs(points - self.eye) > self.range)


class Grid(NamedTuple):
    """The cells that perception has seen to be free."""

    time: float
    frame: str
    corner: complex
    step: complex
    """From one cell to the next in its row."""
    size: tuple[int, int]
    """Columns and rows."""
    packed: bytes
    """A bit for each cell that is not free, compressed, as minutes of grids are kept."""

    def placed(self, transform: np.ndarray) -> "Grid":
        """Return it in the frame to which `transform` leads."""
        turn = np.exp(1j * np.arctan2(transform[1, 0], transform[0, 0]))
        corner = complex(*transform[:2, 3]) + turn * self.corner
        return self._replace(corner=corner, step=turn * self.step)

    def hides(self, points: np.ndarray, eye: complex) -> np.ndarray:
        """A point beyond the border is as visible as the last cell on the way to it."""
        start, size = (eye - self.corner) / self.step, np.array(self.size)
        own = np.array((start.real, start.imag))
        if not ((own >= 0) & (own < size)).all():
            return np.ones(points.shape, bool)
        sights = (points - eye) / self.step
        ways = np.stack((sights.real, sights.imag), axis=-1)
        room = np.where(ways > 0, size - own, own) / np.maximum(np.abs(ways), 1e-9)
        cells = (own + ways * room.min(axis=-1, keepdims=True, initial=1)).astype(np.intp)
        cells = cells.clip(0, size - 1)
        bits = np.unpackbits(np.frombuffer(zlib.decompress(self.packed), np.uint8))
        return bits[cells[..., 1] * size[0] + cells[..., 0]] > 0


class Occlusion(NamedTuple):
    """What limits the view at a junction, from wherever one looks."""

    walls: np.ndarray = NO_WALLS
    """A row for each, with its two ends."""
    range: float = math.inf
    vehicles_hide: bool = False

    def view_from(self, eye: complex, objects: Objects) -> Shadows:
        if not self.vehicles_hide:
            return Shadows(eye, self.walls, self.range)
        own = diagonals(objects)[~objects.vulnerable].reshape(-1, 2)
        return Shadows(eye, np.concatenate((self.walls, own)), self.range)


def walls_of(polygons: Iterable[Sequence[Any]], origin: complex = 0) -> np.ndarray:
    """Return the sides of polygons whose corners are pairs of x and y."""
    outlines = (np.array(polygon, float) @ (1, 1j) - origin for polygon in polygons)
    return np.concatenate([NO_WALLS, *(np.stack((e, np.roll(e, -1)), axis=1) for e in outlines)])


def rims(objects: Objects) -> np.ndarray:
    """Return the corners of each box and the middles of its sides. To see one is to see it."""
    own = _RIM.real * objects.length[:, None] + 1j * _RIM.imag * objects.width[:, None]
    return objects.position[:, None] + own / 2 * np.exp(1j * objects.yaw)[:, None]


def diagonals(objects: Objects) -> np.ndarray:
    """Return two walls for each box, which together cast its shadow."""
    centre = objects.position[:, None, None]
    return centre + _INSIDE * (rims(objects)[:, [[0, 4], [2, 6]]] - centre)


def behind(eyes: np.ndarray, points: np.ndarray, walls: np.ndarray) -> np.ndarray:
    """Return, for each eye, which points have a wall in front of them.

    `points` and `walls` have a first axis of one for each eye, or of one for all.
    """
    blocked = np.zeros((len(eyes), points.shape[1]), bool)
    if not (tests := points.shape[1] * walls.shape[1]):
        return blocked
    sights, ends = points - eyes[:, None], walls - eyes[:, None, None]
    first, last = ends[..., 0], ends[..., 1]
    area = (first.conj() * last).imag
    # A shadow lies on one side of each of three lines: two rays from the eye, and the wall.
    normals = 1j * np.sign(area)[:, None] * np.stack((first, -last, first - last), axis=1)
    lines = np.zeros((*normals.shape, 3), np.float32)
    lines[..., 0], lines[..., 1], lines[:, 2, :, 2] = normals.real, normals.imag, -np.abs(area)
    columns = np.ones((len(eyes), 1, 3, points.shape[1]), np.float32)
    columns[:, 0, 0], columns[:, 0, 1] = sights.real, sights.imag
    for begin in range(0, len(eyes), count := max(1, TESTS_AT_ONCE // tests)):
        part = slice(begin, begin + count)
        sides = lines[part] @ columns[part]
        blocked[part] = ((sides[:, 0] >= 0) & (sides[:, 1] >= 0) & (sides[:, 2] > 0)).any(axis=1)
    return blocked
