"""The default encoder, and the transitions that are made with it."""

from dataclasses import replace

import numpy as np
import pytest
import shapely
from shapely import affinity

from selective_replay.agent import experience
from selective_replay.agent.encounters import FEATURES, LIMIT, ROWS, WIDTH
from selective_replay.agent.experience import transitions_of
from selective_replay.crossing import clutter
from selective_replay.crossing.actions import GO, Decision, Result
from selective_replay.crossing.counterfactuals import unpacked
from selective_replay.scene.lanes import Lane
from selective_replay.scene.objects import Label
from selective_replay.settings.loading import load_settings
from selective_replay.worlds.task_files import Crossroads, Traffic
from selective_replay.worlds.tasks import load_task

from tests.agent.test_object_features import crowd
from tests.support.helpers import agent_with, scene_with


def values(observations, name):
    """Return a feature in its unit."""
    column = [each.name for each in FEATURES].index(name)
    own, raw = FEATURES[column], observations[..., column]
    return own.scale * (np.sinh(raw) if own.compressed else raw)


def encoded(scene):
    return agent_with().observe(scene)


def driven(world, task, seed=0, run_on=20):
    world.reset(task, seed)
    while world.step(Decision(GO, revocable=True))[0].result is Result.ONGOING:
        pass
    return world.clip(run_on)


def test_each_feature_has_its_own_name_and_holds_what_that_says():
    assert len({each.name for each in FEATURES}) == WIDTH
    row = encoded(scene_with((-60, 6, 10, 0)))[0]
    stated = {"speed": 10, "ahead": 8.5, "aside": 60, "length": 5, "distance_to_the_exit": 30}
    stated |= {"time_to_the_exit": 8 / 2.6 + (30 - 64 / 5.2) / 8, "distance_to_route": 60}
    assert {name: values(row, name) for name in stated} == pytest.approx(stated, rel=0.01)
    # The ego's tail leaves the car's lane after 3.0 s, and the car's nose is there after 5.7 s.
    assert values(row, "go_clearance_steady") > 0
    assert values(row, "go_lead_steady") == pytest.approx(2.7 * 10 / 12, abs=0.5)


def test_a_car_that_would_hit_shows_in_the_manoeuvres_that_it_would_hit():
    scene = scene_with((-25, 6, 10, 0))
    rolling = replace(scene, ego=scene.ego._replace(speed=7.0), stop_line=-1.0)
    for own, hits in ((scene, (True, False)), (rolling, (False, True))):
        row = encoded(own)[0]
        assert (
            tuple(values(row, f"{name}_clearance_steady") < 0 for name in ("go", "brake")) == hits
        )


@pytest.mark.parametrize("seed", range(3))
def test_neither_the_order_of_objects_nor_a_mirror_changes_anything(seed):
    scene = crowd(seed)
    rows, objects = encoded(scene), scene.objects
    shuffled = objects.only(np.random.default_rng(seed).permutation(objects.size))
    np.testing.assert_allclose(encoded(replace(scene, objects=shuffled)), rows, atol=1e-5)
    mirrored = objects._replace(
        x=-objects.x, vx=-objects.vx, yaw=np.pi - objects.yaw, turn_rate=-objects.turn_rate
    )
    other_hand = replace(scene, path=scene.path * [[-1], [1]], objects=mirrored)
    # Objects that are about equally urgent may swap their rows, which the network cannot tell.
    rows, others = (own[np.argsort(values(own, "speed"))] for own in (rows, encoded(other_hand)))
    np.testing.assert_allclose(others[:, :28], rows[:, :28], atol=0.3)
    np.testing.assert_allclose(others[:, 36:], rows[:, 36:], atol=0.3)


def test_a_fast_threat_is_not_crowded_out_by_parked_cars():
    parked = [(5.0 * side, 6.0 * n, 0, 0) for n in range(ROWS) for side in (-1, 1)]
    assert values(encoded(scene_with(*parked)), "go_clearance_arc").min() > 0
    assert values(encoded(scene_with(*parked, (-45, 6, 18, 0))), "go_clearance_arc")[0] < 0
    assert (encoded(scene_with())[:, :8] == LIMIT).all()


def test_a_moment_that_is_learned_from_looks_as_it_does_to_the_driver(world):
    clip = driven(world, load_task("bend"))
    found = transitions_of(clip, load_settings(None, ["sim.derive=false"]))
    learned = found.observation[np.argsort(values(found.observation[:, 0], "ego_past_the_line"))]
    assert len(learned) >= 10
    for step, observation in zip(clip.steps, learned, strict=False):
        np.testing.assert_allclose(observation, encoded(step.scene), atol=1e-3)


def test_a_clip_gives_moments_from_all_over_the_crossing_and_counts_as_one_episode(world):
    clip, settings = driven(world, load_task("left"), run_on=60), load_settings()
    found = transitions_of(clip, settings, episode=3)
    found.check(settings.space.shape, 4, next_observations=False)
    assert 500 < found.size <= experience.MOST_MOMENTS
    assert (found.derived.tolist(), set(found.episode)) == (
        [True] * (found.size - 1) + [False],
        {3},
    )
    place, speed, top = (
        values(found.observation[:, 0], name)
        for name in ("ego_past_the_line", "ego_speed", "ego_top_speed")
    )
    assert (place.min() < -15, place.max() > 20, speed.max() > 8, top.min() < 2.5) == (True,) * 4
    known, collides = unpacked(found.alternatives)
    assert (collides.sum(axis=0) / known.sum(axis=0) > 0.03).all()
    own = np.arange(found.size), found.action
    assert known[own].all() and (collides[own] == (found.result == Result.COLLISION)).all()
    np.testing.assert_array_equal(transitions_of(clip, settings, 3).observation, found.observation)


def test_on_an_empty_road_only_clutter_that_is_in_the_way_is_labelled_a_collision(world):
    empty = Crossroads(manoeuvre="left", traffic=Traffic(rate=0))
    found = transitions_of(driven(world, empty, run_on=60), load_settings())
    clearance = values(found.observation, "go_clearance_steady").min(axis=1)
    collides = unpacked(found.alternatives)[1][:, 0]
    assert (collides.sum() > 10, (clearance < 5).sum() > 100) == (True, True)
    assert not collides[clearance > 1].any()


def test_clutter_blocks_the_route_where_shapely_finds_an_overlap(world):
    def outline(place, yaw, size):
        own = shapely.box(-size.real / 2, -size.imag / 2, size.real / 2, size.imag / 2)
        return affinity.translate(affinity.rotate(own, yaw, use_radians=True), *place.view(float))

    clip = driven(world, Crossroads(manoeuvre="left", traffic=Traffic(rate=0)))
    poses = zip(*clip.route.poses(np.arange(-25, clip.length + 20, 0.1)), strict=True)
    swept = shapely.union_all([outline(np.array([at]), yaw, clip.size) for at, yaw in poses])
    gaps, blocked = [], []
    for seed in range(8):
        pool, blocks = clutter._pool(clip, np.random.default_rng(seed))
        for n in np.flatnonzero(pool.velocity == 0):
            size = complex(pool.length[n], pool.width[n])
            gaps.append(swept.distance(outline(pool.position[n : n + 1], pool.yaw[n], size)))
            blocked.append(np.isfinite(blocks[n, 0]))
    gaps, blocked = np.array(gaps), np.array(blocked)
    assert (gaps == 0).sum() > 20
    assert blocked[gaps == 0].mean() > 0.9  # A corner may graze it between two places.
    assert not blocked[gaps > 2 * clip.margin + 0.1].any()


def test_lanes_tell_a_parked_car_from_a_waiting_one_and_a_slow_road_from_a_slow_car():
    def seen(car, *lanes):
        row = encoded(replace(scene_with(car), lanes=lanes))[0]
        return values(row, "stands_outside_the_lanes"), values(row, "road_speed_deficit")

    lane = Lane(np.array([-100 + 6j, 50 + 6j]), 3.0, 3.0)
    assert seen((-8, 6, 0, 0), lane) == pytest.approx((-1.5, 7))
    assert seen((-8, 3.5, 0, 0), lane) == pytest.approx((1, 7))
    assert seen((-30, 6, 9, 0), lane) == pytest.approx((0, 1))  # It ignores the limit.
    assert seen((-8, 6, 0, 0)) == (0, 0)


def first_row(mover, *lanes, label=Label.CAR, size=(5.0, 1.8)):
    scene = scene_with(mover)
    own = {"label": label, "length": size[0], "width": size[1]}
    objects = scene.objects._replace(**{name: np.array([each]) for name, each in own.items()})
    return encoded(replace(scene, objects=objects, lanes=lanes))[0]


ROUND_A_CORNER = Lane(np.array([-18 - 60j, -18 + 3j, -15 + 6j, 50 + 6j]), 3.2, 10.0)
STRAIGHT_ON = Lane(np.array([-18 - 60j, -18 + 60j]), 3.2, 10.0)


@pytest.mark.parametrize(
    ("lanes", "meets"),
    [
        ((), False),
        ((STRAIGHT_ON,), False),
        ((ROUND_A_CORNER,), True),
        ((STRAIGHT_ON, ROUND_A_CORNER), True),
        ((ROUND_A_CORNER, STRAIGHT_ON), True),
    ],
)
def test_a_car_may_take_any_lane_that_it_is_in(lanes, meets):
    row = first_row((-18, -4, 0, 10), *lanes)
    assert (values(row, "go_clearance_steady") < 0) == meets
    assert values(row, "follows_a_way") == bool(lanes)
    if meets:
        assert values(row, "turn_before_the_meeting") == pytest.approx(np.pi / 2)
        assert values(row, "way_to_the_meeting") == pytest.approx(7 + 3 * 2**0.5 + 15, abs=0.1)


@pytest.mark.parametrize(("behind", "keeps_clear"), [(12, False), (35, True)])
def test_a_follower_that_could_brake_is_told_from_one_that_could_not(behind, keeps_clear):
    row = first_row((0, -behind, 0, 12))
    assert values(row, "go_clearance_steady") < 0
    assert (values(row, "go_clearance_despite_braking") > 0) == keeps_clear


def test_a_car_that_waits_in_its_lane_would_be_first_if_it_set_off():
    lane = Lane(np.array([-100 + 6j, 50 + 6j]), 3.2, 10.0)
    near, far = (first_row((x, 6, 0, 0), lane) for x in (-8, -18))
    assert values(near, "go_lead_steady") > 0 > values(near, "go_lead_eager")
    assert values(far, "go_lead_eager") > 0


@pytest.mark.parametrize(("towards", "meets"), [(1, True), (-1, False)])
@pytest.mark.parametrize("side", [-1, 1])
def test_someone_on_the_pavement_is_expected_to_take_the_crosswalk_ahead(side, towards, meets):
    crosswalk = Lane(np.array([-3 + 28j, 3 + 28j]), 2.0, 1.5, is_crosswalk=True)
    walker = 3.5 * side, 24, 0, 1.4 * towards
    row = first_row(walker, crosswalk, label=Label.PEDESTRIAN, size=(0.5, 0.5))
    assert (values(row, "go_clearance_steady") < 0) == meets
    assert values(row, "go_clearance_arc") > 1


def test_an_episode_gives_something_even_if_only_a_few_moments_are_drawn(world):
    clip = driven(world, load_task("left"), run_on=3)
    settings = load_settings(None, ["learner.moments_per_second=0.1"])
    assert all(transitions_of(clip, settings, episode) for episode in range(12))
