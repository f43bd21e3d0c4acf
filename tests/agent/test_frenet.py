"""Frenet coordinates, against Shapely."""

import numpy as np
import pytest
import shapely

from selective_replay.scene.frenet import MOST_LEGS, FrenetFrames

ON_A_MAP = 5e5 + 5e6j


def winding(rng, corners):
    """Return 200 m of road, whose curves have a radius of 40 m or more."""
    step = 200 / corners
    turns = np.repeat(rng.uniform(-1, 1, 4), corners // 4) * step / 40
    line = ON_A_MAP + np.cumsum(step * np.exp(1j * (rng.uniform(-3, 3) + turns.cumsum())))
    return np.repeat(line, rng.integers(1, 3, len(line)))  # Maps repeat some of their points.


@pytest.mark.parametrize("seed", range(5))
def test_points_near_lines_of_any_density_are_found_where_shapely_finds_them(seed):
    rng = np.random.default_rng(seed)
    lines = [winding(rng, corners) for corners in (24, MOST_LEGS, 2000)]
    frames = FrenetFrames(lines)
    for number, line in enumerate(lines):
        shape = shapely.LineString(np.transpose((line.real, line.imag)))
        middles = shapely.line_interpolate_point(shape, rng.uniform(10, 180, 300))
        points = shapely.get_coordinates(middles) @ (1, 1j) + rng.uniform(-1, 1, (300, 2)) @ (1, 1j)
        judged = shapely.points(points.real, points.imag)
        along, aside, _ = (column[number] for column in frames.of(points))
        np.testing.assert_allclose(along, shape.project(judged), atol=0.35)
        np.testing.assert_allclose(np.abs(aside), shape.distance(judged), atol=0.2)
        again, _ = frames.points(np.full(300, number), along, aside)
        assert np.abs(again - points).max() < 0.35


def test_left_is_positive_and_a_line_goes_on_beyond_its_ends():
    along, aside, heading = FrenetFrames([np.array([0j, 10j])]).of(np.array([-2 - 3j, 1 + 14j]))
    assert (along.tolist(), aside.tolist(), heading.tolist()) == ([[-3, 14]], [[2, -1]], [[1j, 1j]])


@pytest.mark.parametrize("count", [2, 100])
def test_nothing_is_near_a_line_without_length(count):
    assert abs(FrenetFrames([np.full(count, 1j)]).of(np.array([1j])).aside) > 1000
