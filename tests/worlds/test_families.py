from contextlib import closing

import numpy as np
import pytest
from shapely import LineString, Point

from selective_replay import InputError
from selective_replay.crossing.actions import GO, LONGEST_WAIT, Result
from selective_replay.crossing.counterfactuals import Counterfactuals
from selective_replay.evaluation.evaluate import with_foresight
from selective_replay.scene.objects import Label, Objects
from selective_replay.settings.sections import FAMILIES, VehicleSettings
from selective_replay.worlds.sumo.families import ROADS, road_of
from selective_replay.worlds.sumo.world import SumoWorld
from selective_replay.worlds.tasks import load_task

SEEDS = [road + ROADS * number for road in (1, 3, 5, 7, 9, 11, 13, 15) for number in range(5)]


def task_from(tmp_path, text):
    (file := tmp_path / "own.yaml").write_text(text)
    return load_task(str(file))


def traffic_of(world, task, seeds):
    scenes = [world.reset(task, seed) for seed in seeds]
    return Objects.joined([scene.objects for scene in scenes])


@pytest.mark.parametrize("name", FAMILIES)
def test_tests_meet_roads_that_training_never_does(name):
    family = load_task(name)
    trained, tested = ({road_of(family, 2 * n + odd) for n in range(200)} for odd in (0, 1))
    layouts = [{(road.radius, road.traffic.rate) for road in each} for each in (trained, tested)]
    assert not layouts[0] & layouts[1]
    for roads, (low, high) in (
        (trained, family.training_radius or family.radius),
        (tested, family.radius),
    ):
        radii = [road.radius for road in roads]
        assert low <= min(radii) < low + (high - low) / 10
        assert high >= max(radii) > high - (high - low) / 10
        assert {road.left_hand for road in roads} == {False, True}
        assert len({road.traffic.vehicles for road in roads}) > 10


@pytest.mark.slow
@pytest.mark.parametrize("name", FAMILIES)
def test_going_blindly_often_collides_and_knowing_the_future_does_not(world, name):
    task, blind = load_task(name), []
    for seed in SEEDS:
        world.reset(task, seed)
        blind.append(world.step(GO)[0].result)
        assert with_foresight(world, task, seed).result is Result.SUCCESS
    assert 4 <= blind.count(Result.COLLISION) <= 30


@pytest.mark.parametrize("seed", [0, 2, 4, 6])
def test_a_bends_traffic_turns_as_its_radius_says(world, tmp_path, seed):
    task = task_from(tmp_path, "{family: bend, radius: 50, noise: 0, mixed: 0, rate: 0.4}")
    cars = traffic_of(world, task, [seed, seed + ROADS])
    cars = cars.only((np.abs(cars.position) > 15) & (np.abs(cars.position) < 50))
    assert cars.size > 2
    radii = np.abs(cars.velocity) / np.abs(cars.turn_rate)
    assert np.median(radii) == pytest.approx(50, rel=0.12)


@pytest.mark.parametrize(("seed", "turn"), [(0, 1), (2, -1)])
def test_a_roundabout_turns_the_way_of_its_handedness(world, seed, turn):
    task = load_task("roundabout")
    cars = traffic_of(world, task, range(seed, 6 * ROADS, ROADS))
    on_ring = np.abs(np.abs(cars.position) - road_of(task, seed).radius) < 1
    assert np.median((cars.velocity / cars.position).imag[on_ring]) * turn > 0.1


def test_a_crosswalk_has_people_who_cross_the_egos_path(world):
    task, crossed, labels = load_task("crosswalk"), set(), set()
    for seed in range(0, 4 * ROADS, ROADS):
        path = LineString(world.reset(task, seed).path.T)
        for _ in range(12):
            objects = world.step(LONGEST_WAIT)[1].objects
            labels |= set(objects.label)
            people = objects.only(objects.label == Label.PEDESTRIAN)
            near = [
                path.distance(Point(*each)) < 1 for each in zip(people.x, people.y, strict=True)
            ]
            crossed |= {(seed, each) for each in people.only(np.array(near, bool)).id}
    assert len(crossed) > 2
    assert {Label.PEDESTRIAN, Label.BICYCLE, Label.CAR} <= labels


def test_the_egos_launch_varies_and_is_the_one_that_its_scene_states(world, tmp_path):
    task, launches = task_from(tmp_path, "{family: turning, radius: 6, rate: 0}"), set()
    for seed in range(0, 5 * ROADS, ROADS):
        scene = world.reset(task, seed)
        launches.add(launch := scene.launches[0])
        expected = launch.times(np.array(scene.crossing_length))
        assert 0.2 * world.step(GO)[0].steps == pytest.approx(expected + 0.1, abs=0.15)
    assert len(launches) == 5
    with closing(SumoWorld(vehicle=VehicleSettings(acceleration=1.1, go_speed=4))) as own:
        assert own.reset(task, 0).launches[0][:2] == (1.1, 4)


@pytest.mark.parametrize("name", ["forward", *FAMILIES])
def test_counterfactuals_agree_with_what_sumo_does_when_the_ego_really_goes(world, name):
    task, pairs = load_task(name), []
    for seed in range(1, 5 * ROADS, ROADS):
        world.reset(task, seed)
        while world.step(LONGEST_WAIT)[0].result is Result.ONGOING:
            pass
        clip = world.clip()
        going = Counterfactuals(clip).going([step.time for step in clip.steps])
        assert going[-1] is None  # Its future was not seen.
        for step in range(0, 56, 8):
            world.reset(task, seed)
            for _ in range(step // 8):
                world.step(LONGEST_WAIT)
            if going[step]:
                pairs.append((going[step].result, world.step(GO)[0].result))
    assert len(pairs) > 28
    assert np.mean([guess == real for guess, real in pairs]) > 0.85
    assert pairs.count((Result.SUCCESS, Result.COLLISION)) <= 1
    assert pairs.count((Result.COLLISION, Result.COLLISION)) >= 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("family: spiral\nradius: 5", "'bend', 'roundabout'"),
        ("family: bend", "'radius' is missing"),
        ("radius: 50", "'family' is missing"),
        ("family: bend\nradius: 5", "at least 20 m"),
        ("family: turning\nradius: 50", "at most 15 m"),
        ("family: bend\nradius: [90, 40]", "lower number first"),
        ("family: bend\nradius: [40, 50, 60]", r"\[lowest, highest\]"),
        ("family: bend\nradius: 50\nnoize: 1", "did you mean 'noise'"),
    ],
)
def test_a_mistake_in_a_family_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        task_from(tmp_path, text)


@pytest.mark.parametrize("name", ["turning", "crosswalk", "occluded"])
def test_only_training_meets_side_streets(name):
    family = load_task(name)
    roads = [road_of(family, seed) for seed in range(ROADS)]
    slow = [road for road in roads[::2] if road.side_street]
    assert min(road.traffic.speed_limit for road in slow) < 10 / 3.6
    assert len({road.manoeuvre for road in slow}) == 2
    assert roads[1::2] == [
        road_of(family.model_copy(update={"side_streets": 0}), seed) for seed in range(1, ROADS, 2)
    ]
