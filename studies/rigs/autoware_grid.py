"""What the stand-in for Autoware sees: its lidar's shadows, and its occupancy grid.

Like the stand-in, it imports nothing of ours. Heights are not modelled, so every box blocks a ray.
"""

from collections.abc import Sequence

import numpy as np

from studies.rigs.autoware_stand_in import Actor, Fields, header_at, pose_at

GRID_TOPIC = "/perception/occupancy_grid_map/map"
LIDAR_AHEAD = 0.9
"""Metres from the rear axle (launch: sample_sensor_kit_description's sensors_calibration.yaml)."""
CELLS, RESOLUTION = 300, 0.5
"""launch: pointcloud_based_occupancy_grid_map.param.yaml."""
RAYS = np.exp(2j * np.pi * np.arange(3600) / 3600)
NO_INFORMATION = 128


def ranges(eye: complex, actors: Sequence[Actor]) -> np.ndarray:
    """Return how far each ray goes until it meets each actor, with a row for each actor."""
    found = np.full((len(actors), len(RAYS)), np.inf, np.float32)
    for row, actor in zip(found, actors, strict=True):
        start, rays = (eye - actor.centre) / actor.heading, RAYS / actor.heading
        enters, leaves = np.zeros(len(RAYS)), np.full(len(RAYS), np.inf)
        for part, size in zip((np.real, np.imag), actor.size, strict=True):
            sides = (np.array([[-size], [size]]) / 2 - part(start)) / (part(rays) + 1e-12)
            enters, leaves = np.maximum(enters, sides.min(0)), np.minimum(leaves, sides.max(0))
        np.copyto(row, enters, where=enters <= leaves)
    return found


def sensed(eye: complex, actors: Sequence[Actor]) -> list[Actor]:
    """Only an actor that some ray meets first is detected."""
    if not actors:
        return []
    metres = ranges(eye, actors)
    first = metres.argmin(axis=0)[metres.min(axis=0) < np.inf]
    return [actor._replace(detected=row in first) for row, actor in enumerate(actors)]


def _filter_table() -> np.ndarray:
    """Return a cell's next cost, with a row for a free, an occupied and a hidden cell.

    universe: probabilistic_occupancy_grid_map's `applyBBF`, with launch's
    binary_bayes_filter_updater.param.yaml. A free cell that becomes hidden takes 21 frames to
    count as unknown.
    """
    before = np.arange(256) / 255
    free, occupied = (p * before / (p * before + (1 - p) * (1 - before)) for p in (0.2, 0.95))
    after = np.array([free, occupied, (before + 0.05) / 1.1])
    return (255 * after + 0.5).clip(1, 254).astype(np.uint8)


class OccupancyGrid:
    """It moves with its eye by whole cells. Autoware's `scan_origin_frame` is the rear axle."""

    _NEXT = _filter_table().ravel()
    _VALUES = (np.arange(256) * 100 // 255).clip(1, 99).astype(np.int8)
    _STEPS = RESOLUTION * (np.arange(CELLS) + 0.5 - CELLS / 2)
    _PLACES = _STEPS + 1j * _STEPS[:, None]
    _RAY = np.rint(np.angle(_PLACES) / (2 * np.pi) * len(RAYS)).astype(np.intp) % len(RAYS)
    _METRES = np.abs(_PLACES).astype(np.float32)

    def __init__(self) -> None:
        self._costs = np.full((CELLS, CELLS), NO_INFORMATION, np.uint8)
        self._middle = np.zeros(2, int)

    def update(self, eye: complex, actors: Sequence[Actor]) -> None:
        self._move_to(np.rint(np.array([eye.imag, eye.real]) / RESOLUTION).astype(int))
        behind = self._METRES - ranges(eye, actors).min(axis=0, initial=np.inf).take(self._RAY)
        measured = (behind > 0).astype(np.intp) + (behind > RESOLUTION)
        self._costs = self._NEXT.take(256 * measured + self._costs)

    def message(self, now: float) -> Fields:
        row, column = RESOLUTION * (self._middle - CELLS / 2)
        origin = pose_at(complex(column, row), 1)
        info = Fields(resolution=RESOLUTION, width=CELLS, height=CELLS, origin=origin)
        return Fields(header=header_at(now), info=info, data=self._VALUES.take(self._costs))

    def _move_to(self, middle: np.ndarray) -> None:
        shift = (middle - self._middle).clip(-CELLS, CELLS)
        old, new = (
            tuple(slice(max(0, each), CELLS + min(0, each)) for each in way * shift)
            for way in (1, -1)
        )
        costs = np.full_like(self._costs, NO_INFORMATION)
        costs[new] = self._costs[old]
        self._costs, self._middle = costs, middle
