import numpy as np
import pytest
from shapely import Point, Polygon

from selective_replay.crossing.gaps import gaps_between
from selective_replay.scene.footprints import Boxes
from selective_replay.scene.objects import Objects

CORNERS = np.array([1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j]) / 2


def polygon(corners, length, width, centre, yaw):
    points = centre + (corners.real * length + 1j * corners.imag * width) * np.exp(1j * yaw)
    return Polygon(np.column_stack((points.real, points.imag)))


@pytest.mark.parametrize("shape", ["box", "disc", "outline"])
def test_the_gap_between_two_footprints_is_shapelys(shape):
    rng = np.random.default_rng(0)
    for _ in range(60):
        (x, y), (yaw, own), (length, width) = rng.uniform((-7, -3, 0.5), (7, 3, 6), (2, 3)).T
        other = Objects.of(
            [0], [x, y, yaw, 0, 0, length, width], cylinder=np.array([shape == "disc"])
        )
        corners = CORNERS[:3] if shape == "outline" else CORNERS
        if shape == "outline":
            other.outline[0] = corners.real * length + 1j * corners.imag * width
        theirs = polygon(corners, length, width, complex(x, y), yaw)
        theirs = Point(x, y).buffer(length / 2, 64) if shape == "disc" else theirs
        ego = Boxes(np.zeros(1, complex), np.exp([1j * own]), 2.5 + 0.9j)
        expected = polygon(CORNERS, 5, 1.8, 0, own).distance(theirs)
        assert gaps_between(ego, other)[0] == pytest.approx(expected, abs=1e-3)
