from dataclasses import replace

import numpy as np
import pytest
from shapely import affinity, box

from selective_replay.agent.object_features import LIMIT, ROWS, object_features
from selective_replay.scene.launch import Launch
from selective_replay.scene.objects import Label

from tests.support.helpers import agent_with, scene_with

STRAIGHT, CURVED = 0, 1
"""The columns of the least clearance, under each motion model."""


def crowd(seed, count=12):
    rng = np.random.default_rng(seed)
    scene = scene_with(*rng.uniform((-50, -10, -12, -12), (50, 40, 12, 12), (count, 4)))
    rates = {"acceleration": rng.normal(0, 1, count), "turn_rate": rng.normal(0, 0.2, count)}
    path = np.array([[0, 0, -4, -40], [-2.5, 4, 8, 8]], float)
    return replace(scene, path=path, objects=scene.objects._replace(**rates))


def footprint(place, yaw):
    turned = affinity.rotate(box(-2.5, -0.9, 2.5, 0.9), yaw, use_radians=True)
    return affinity.translate(turned, place.real, place.imag)


@pytest.mark.parametrize("seed", range(5))
def test_neither_the_order_of_objects_nor_a_mirror_changes_anything(seed):
    scene = crowd(seed)
    rows, objects = object_features(scene), scene.objects
    shuffled = objects.only(np.random.default_rng(seed).permutation(objects.size))
    np.testing.assert_array_equal(object_features(replace(scene, objects=shuffled)), rows)
    mirrored = objects._replace(
        x=-objects.x, vx=-objects.vx, yaw=np.pi - objects.yaw, turn_rate=-objects.turn_rate
    )
    other_hand = replace(scene, path=scene.path * [[-1], [1]], objects=mirrored)
    np.testing.assert_allclose(object_features(other_hand), rows, atol=0.01)


def test_the_clearance_on_an_arc_agrees_with_a_roll_out_in_shapely():
    rng, agreed = np.random.default_rng(0), []
    times = np.arange(0, 5.28, 0.04)
    ahead = np.where(times < 8 / 2.6, 1.3 * times**2, 8 * times - 64 / 5.2)
    for _ in range(150):
        speed, acceleration, curvature = rng.uniform((6, -1, -0.03), (15, 1, 0.03))
        meets, when, yaw = 1j * rng.uniform(3, 25), rng.uniform(1.5, 5), rng.uniform(0, 2 * np.pi)
        speeds = speed + acceleration * times
        yaws = yaw + curvature * 0.04 * speeds.cumsum()
        places = 0.04 * (speeds * np.exp(1j * yaws)).cumsum()
        places += meets - places[int(when / 0.04)]
        gap = min(
            footprint(place, turn).distance(footprint(1j * (own - 2.5), np.pi / 2))
            for place, turn, own in zip(places[::2], yaws[::2], ahead[::2], strict=True)
        )
        velocity = speed * np.exp(1j * yaws[0])
        scene = scene_with((places[0].real, places[0].imag, velocity.real, velocity.imag))
        rates = {"acceleration": [acceleration], "turn_rate": [curvature * speed]}
        objects = scene.objects._replace(**{k: np.array(v) for k, v in rates.items()})
        row = object_features(replace(scene, objects=objects))[0]
        if gap == 0 or gap > 2:
            agreed.append((gap == 0, row[CURVED] < 0, row[STRAIGHT] < 0))
    hit, curved, straight = np.array(agreed).T
    assert min(hit.sum(), (~hit).sum()) > 30
    assert curved[hit].all()
    assert curved[~hit].mean() < 0.1
    assert straight[hit].mean() < 0.8


def test_a_fast_threat_is_not_crowded_out_by_parked_cars():
    parked = [(5.0 * side, 6.0 * n, 0, 0) for n in range(ROWS) for side in (-1, 1)]
    assert object_features(scene_with(*parked))[:, CURVED].min() > 0
    assert object_features(scene_with(*parked, (-45, 6, 18, 0)))[0, CURVED] < 0


def test_class_size_and_the_egos_speed_and_launch_all_show():
    scene = scene_with((-30, 6, 10, 0))
    changed = [
        replace(scene, objects=scene.objects._replace(**{name: np.array([value])}))
        for name, value in (
            *(("label", Label.BICYCLE), ("label", Label.PEDESTRIAN)),
            *(("length", 9.0), ("width", 2.5), ("velocity_known", False)),
        )
    ]
    changed += [replace(scene, launches=(Launch(1.0, 8.0),))]
    changed += [replace(scene, ego=scene.ego._replace(speed=1.0))]
    assert len({object_features(each).tobytes() for each in (scene, *changed)}) == 8


def test_an_empty_road_has_only_wide_gaps():
    assert (object_features(scene_with())[:, :2] == LIMIT).all()


def test_the_agent_takes_a_turn_rate_that_a_publisher_leaves_out_from_the_track():
    agent = agent_with("driver.encoder=objects")
    for time in (0.0, 0.2, 0.4, 0.6):
        velocity = 10 * np.exp(0.25j * time)
        place = -30 - 5j - 40j * (np.exp(0.25j * time) - 1)
        scene = replace(
            scene_with((place.real, place.imag, velocity.real, velocity.imag)), time=time
        )
        seen = agent.observe(scene)
    stated = scene.objects._replace(turn_rate=np.array([0.25]), acceleration=np.zeros(1))
    np.testing.assert_allclose(seen, object_features(replace(scene, objects=stated)), atol=1e-3)
    assert np.abs(seen - object_features(scene)).max() > 0.4
