"""What stands at the corners of the family `occluded`: buildings, hedges and parked vans."""

import numpy as np

from selective_replay.worlds.sumo.families import Road

HALF_ROAD = 3.2
VAN_LENGTHS, VAN_WIDTH = (5.0, 9.0), 2.2
FOOTWAY = 9.0
"""Metres beyond the junction at which people cross the arm that is opposite the ego."""

Polygon = list[tuple[float, float]]


def occluders_of(road: Road, seed: int) -> list[Polygon]:
    """They need no network of their own, so they differ in every episode."""
    rng, mouth = np.random.default_rng((seed, 1)), HALF_ROAD + road.radius
    polygons = []

    def place(side: int, x: float, y: float, length: float, depth: float) -> None:
        corners = (x, y), (x + length, y), (x + length, y + depth), (x, y + depth)
        polygons.append([(side * x, y) for x, y in corners])

    for side in (-1, 1):
        # A building or a hedge on the ego's side of the main road, and a van before it.
        back, depth = HALF_ROAD + rng.uniform(2.6, 3.0), rng.choice((1.0, 20.0))
        place(side, HALF_ROAD + rng.uniform(0.3, 1), -back - depth, rng.uniform(25, 70), depth)
        kerb = HALF_ROAD + rng.uniform(-0.2, 0.4)
        start, length = HALF_ROAD + rng.uniform(0.5, 2), rng.uniform(*VAN_LENGTHS)
        place(side, start, -kerb - VAN_WIDTH, length, VAN_WIDTH)
        # The same on the far side hide the footway.
        end = mouth + FOOTWAY - rng.uniform(1.5, 3)
        place(side, HALF_ROAD + 4, end - 6, 20, 6)
        if rng.random() < 0.6:
            place(side, HALF_ROAD + rng.uniform(0.3, 1.5), end - 5.5, VAN_WIDTH, 5.5)
    return polygons
