from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from selective_replay import InputError
from selective_replay.agent.baselines import time_to_collision
from selective_replay.agent.encoders import ENCODERS, grid, path_time
from selective_replay.crossing.actions import GO
from selective_replay.scene.scene import Scene
from selective_replay.settings.spaces import driving_space

from tests.support.helpers import agent_with, scene_with


def picture(scene):
    return path_time(scene)[:256].reshape(16, 16)


def test_path_time_shares_an_arrival_between_the_two_nearest_bins():
    # The nose is 21.25 m from the fourth point at 10 m/s: a quarter of the way from bin 5 to 6.
    expected = np.zeros((16, 16))
    expected[3, 5:7] = 0.75, 0.25
    np.testing.assert_allclose(picture(scene_with((-23.75, 6.0, 10, 0))), expected, atol=1e-6)


@pytest.mark.parametrize("car", [(30, 6, 10, 0), (-200, 6, 10, 0), (5, 40, 0, -10), (-9, 6, 0, 0)])
def test_path_time_omits_cars_that_left_are_far_pass_by_or_stand_aside(car):
    assert not picture(scene_with(car)).any()


def test_a_car_that_stands_on_the_path_is_there_now():
    assert picture(scene_with((1, 6, 0, 0)))[3, 1] == 1


def test_path_time_ends_with_the_path_in_the_egos_frame():
    turning_left = replace(scene_with(), path=np.array([[0, 0, -50.0], [-2.5, 10, 10]]))
    metres = path_time(turning_left)[256:] * 30
    np.testing.assert_allclose(metres, [12.5, 0, 12.5, 10, 12.5, 20], atol=1e-5)


def test_grid_puts_a_car_from_the_left_on_the_left():
    cells = grid(scene_with((-20, 6, 10, 0)))
    assert np.argwhere(cells[0]).tolist() == [[4, 10]]
    np.testing.assert_allclose(cells[:, 4, 10], [1, 0, -1, 0.5], atol=1e-6)


@pytest.mark.parametrize("name", ENCODERS)
@given(st.floats(-3, 3), st.floats(-5e6, 5e6), st.integers(0, 100))
def test_an_encoding_is_in_bounds_and_the_same_in_any_frame(name, angle, shift, seed):
    scene = scene_with(*np.random.default_rng(seed).normal(0, (30, 10, 15, 2), (20, 4)))
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    objects, rotation = scene.objects, np.exp(1j * angle)
    objects = objects.with_position(objects.position * rotation + shift * (1 + 1j))
    objects = objects.with_velocity(objects.velocity * rotation)._replace(yaw=objects.yaw + angle)
    x, y = turn @ scene.ego[:2] + shift
    ego = scene.ego._replace(x=x, y=y, yaw=scene.ego.yaw + angle)
    moved = Scene(ego, turn @ scene.path + shift, objects)
    space, encode = driving_space(name), agent_with(f"driver.encoder={name}").observe
    shape, (low, high), observation = space.shape, space.bounds, encode(scene)
    assert (observation.shape, observation.dtype) == (shape, np.float32)
    assert low <= observation.min() < observation.max() <= high
    np.testing.assert_allclose(encode(moved), observation, atol=1e-2 if space.closed_loop else 1e-4)


def test_ttc_waits_for_a_car_inside_its_gap_only():
    # The ego's tail leaves the car's lane after 2.9 s, and the car arrives after 4 s.
    scene = scene_with((-42.5, 6, 10, 0))
    assert time_to_collision(scene, gap=0.5).action == GO
    assert time_to_collision(scene, gap=1.5).action != GO


@pytest.mark.parametrize(
    ("scene", "cause"),
    [
        (scene_with((np.nan, 0, 0, 0)), "NaN"),
        (scene_with(*[(0, 0, 0, 0)] * 2001), "at most 2000 objects"),
        (replace(scene_with(), path=np.zeros((2, 1))), "path needs"),
    ],
)
def test_unusable_scenes_are_refused(scene, cause):
    with pytest.raises(InputError, match=cause):
        scene.check()
