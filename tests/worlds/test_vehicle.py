"""The vehicle's own settings, and the shield, in SUMO."""

import csv
from contextlib import closing

import numpy as np
import pytest

from selective_replay.crossing.actions import BRAKE, CREEP, GO, Decision, Result
from selective_replay.crossing.manoeuvres import Egos, Manoeuvre, planned
from selective_replay.scene.footprints import ego_box, penetration
from selective_replay.settings.loading import load_settings
from selective_replay.worlds.sumo.world import SumoWorld
from selective_replay.worlds.task_files import Crossroads, SlowTraffic, Traffic
from selective_replay.worlds.tasks import load_task

from tests.support.helpers import call, call_json

EMPTY = Crossroads(manoeuvre="forward", traffic=Traffic(rate=0))


def world_with(*assignments):
    settings = load_settings(None, ["sim.timeout=60", *assignments])
    return closing(SumoWorld(settings.sim, settings.vehicle))


def filmed(world, task, decision):
    """Return the last outcome, and the scene of each step, of an episode with one decision."""
    scenes = []
    world.on_step = lambda scene, command: scenes.append(scene)
    world.reset(task, 0)
    while (step := world.step(decision))[0].result is Result.ONGOING:
        pass
    return step[0], *scenes, step[1]


def rates_of(scenes):
    speeds = np.array([scene.ego.speed for scene in scenes])
    yaws = np.unwrap([scene.ego.yaw for scene in scenes])
    return speeds, np.diff(speeds) / 0.2, speeds[1:] * np.abs(np.diff(yaws)) / 0.2


@pytest.mark.parametrize(
    ("assignments", "acceleration", "speed"),
    [
        ((), 2.6, 20),
        (("vehicle.go_speed=8",), 2.6, 8),
        (("vehicle.go_speed=0.8", "vehicle.acceleration=1"), 1, 0.8),
        (("vehicle.acceleration=4", "vehicle.length=12"), 4, 20),
    ],
)
def test_the_ego_sets_off_as_it_is_declared_and_as_its_scene_says(assignments, acceleration, speed):
    with world_with(*assignments) as world:
        outcome, start, *scenes = filmed(world, EMPTY, GO)
        assert outcome.result is Result.SUCCESS
    times = np.array([scene.time for scene in scenes])
    metres = np.array([abs(scene.ego.position - start.ego.position) for scene in scenes])
    np.testing.assert_allclose(
        [s.ego.speed for s in scenes], np.minimum(acceleration * times, speed)
    )
    np.testing.assert_allclose(start.launches[0].times(metres), times, atol=0.05)
    assert metres[-2] < start.crossing_length <= metres[-1]


def test_a_larger_ego_waits_at_the_same_line_and_is_hit_more_often():
    def crossings(*assignments):
        with world_with(*assignments) as world:
            for seed in range(60):
                start = world.reset(load_task("forward"), seed)
                outcome, end = world.step(GO)
                assert np.allclose(start.path[:, 0], start.ego[:2], atol=0.05)
                yield start.ego, outcome.result is Result.COLLISION, end

    usual, bus = list(crossings()), list(crossings("vehicle.length=12", "vehicle.width=2.5"))
    assert bus[0][0][4:] == (12, 2.5)
    assert bus[0][0].y + 6 == pytest.approx(usual[0][0].y + 2.5)
    assert sum(hit for _, hit, _ in bus) > sum(hit for _, hit, _ in usual)
    assert all(penetration(ego_box(e.ego), e.objects).max() > -0.3 for _, hit, e in bus if hit)


def test_evaluate_and_watch_honour_the_shield(tmp_path):
    blind = "go", "--task", "left", "--episodes", 20
    failures, film = tmp_path / "failures.json", ("--out", tmp_path / "film.gif")
    assert call_json("evaluate", *blind, "--failures", failures)["tasks"]["left"]["collision"] > 0.2
    assert call_json("evaluate", *blind, "driver.shield=true")["tasks"]["left"]["collision"] == 0
    again = "watch", "go", "--failures", failures, "--episodes", 1, *film
    assert "collision" in call(*again).stdout
    assert "success" in call(*again, "driver.shield=true").stdout


VEHICLES = [(), ("vehicle.jerk=1.5", "vehicle.delay=0.4", "vehicle.deceleration=2")]


@pytest.mark.parametrize("vehicle", VEHICLES)
def test_on_the_approach_a_brake_rolls_up_to_the_line_and_stops_there(vehicle):
    with world_with("sim.approach=30", "sim.timeout=15", *vehicle) as world:
        outcome, *scenes = filmed(world, EMPTY, BRAKE)
    with world_with() as world:
        at_the_line = world.reset(EMPTY, 0).ego
    assert outcome.result is Result.TIMEOUT
    assert scenes[0].ego.y == pytest.approx(at_the_line.y - 30, abs=0.02)
    assert [scene.ego.speed for scene in scenes[:3]] == pytest.approx([8] * 3, abs=0.3)
    assert (scenes[-1].ego.speed, 0 <= at_the_line.y - scenes[-1].ego.y < 1) == (0, True)


def test_a_clear_junction_is_passed_without_a_stop_and_no_faster_than_its_curve_allows():
    turn = Crossroads(manoeuvre="right", traffic=Traffic(rate=0))
    with world_with("sim.approach=30", "vehicle.lateral_acceleration=2") as world:
        outcome, *scenes = filmed(world, turn, Decision(GO, revocable=True))
    speeds, _, lateral = rates_of(scenes)
    assert (outcome.result, speeds.min() > 2.5) == (Result.SUCCESS, True)
    assert 1.5 < np.convolve(lateral, np.ones(4) / 4).max() < 2.3  # SUMO's lanes have corners.


def test_a_stop_sign_is_never_passed_without_a_stop():
    with world_with("sim.approach=30") as world:
        outcome, *scenes = filmed(world, EMPTY.model_copy(update={"stop_sign": True}), GO)
    stands = [scene.stop_line for scene in scenes if scene.ego.speed < 0.1]
    assert (outcome.result, 0 <= stands[0] < 1) == (Result.SUCCESS, True)


def test_jerk_and_delay_are_kept_and_the_scene_tells_where_a_stop_would_end():
    with world_with(*VEHICLES[1], "vehicle.go_speed=6") as world:
        scenes = [world.reset(EMPTY, 0)]
        scenes += [world.step(Decision(GO, revocable=True))[1] for _ in range(12)]
        braked_at = scenes[-1]
        scenes += [world.step(BRAKE)[1] for _ in range(40)]
    speeds, accelerations, _ = rates_of(scenes)
    assert speeds[:3].max() == 0 < speeds[3]
    assert np.abs(np.diff(accelerations)[speeds[2:] > 0]).max() / 0.2 < 1.5 + 1e-6
    assert (accelerations.min(), speeds[-1]) == (pytest.approx(-2), 0)
    stopped_after = braked_at.stop_line - scenes[-1].stop_line
    assert braked_at.braking.distance(braked_at.ego.speed) == pytest.approx(stopped_after, rel=0.1)


@pytest.mark.parametrize(("steps", "stood_inside"), [(2, False), (30, True)])
def test_a_stand_counts_as_inside_only_in_someone_elses_lane(steps, stood_inside):
    with world_with() as world:
        world.reset(Crossroads(manoeuvre="forward", traffic=Traffic(rate=1e-6)), 0)
        for action in [CREEP] * steps + [BRAKE] * 5 + [GO]:
            world.step(action)
        verdict = world.verdict()
    assert (verdict.result, verdict.stood_inside) == (Result.SUCCESS, stood_inside)


@pytest.mark.parametrize("metres", [0.5, 2.0, 7.0])
@pytest.mark.parametrize(
    "vehicle", [(), ("vehicle.deceleration=1", "vehicle.jerk=1", "vehicle.delay=0.4")]
)
def test_a_creep_is_brisk_only_while_it_can_slow_down_before_its_end(vehicle, metres):
    with world_with(*vehicle) as world:
        scene, speeds = world.reset(EMPTY, 0), []
        while (left := metres + scene.stop_line) > 0:
            scene = world.step(Decision(CREEP, stop_within=left))[1]
            speeds.append(scene.ego.speed)
    assert speeds[-1] < 1.05
    assert max(speeds) > 1.7 or metres < 7


@pytest.mark.parametrize("manoeuvre", ["forward", "left", "right"])
def test_a_planned_go_gains_speed_after_a_limit_no_faster_than_the_vehicle_does(manoeuvre):
    with world_with("sim.approach=30") as world:
        world.reset(Crossroads(manoeuvre=manoeuvre, traffic=Traffic(rate=0)), 0)
        world.step(GO)
        clip = world.clip()
    times, distances, speeds = np.array([step[:3] for step in clip.steps]).T
    egos = Egos.of(distances[0], speeds[0], clip.launch, clip.braking)
    plan = planned(clip.route, clip.length, egos).ends[0, Manoeuvre.GO]
    assert plan == pytest.approx(np.interp(clip.length, distances, times), abs=0.2)


def test_the_time_limit_grows_with_a_slow_vehicles_crossing():
    def limit(*assignments):
        settings = load_settings(None, assignments)
        return settings.sim.timeout_for(settings.vehicle)

    shuttle = "vehicle.acceleration=1", "vehicle.go_speed=2.8"
    assert (limit(), limit("vehicle.acceleration=4"), limit(*shuttle, "sim.timeout=9")) == (
        20,
        20,
        9,
    )
    assert 40 < limit(*shuttle) < limit("vehicle.go_speed=1") == 60


def test_ttc_reckons_with_the_vehicles_own_launch():
    slow = "vehicle.acceleration=1", "sim.timeout=60"
    score = call_json("evaluate", "ttc", "--task", "left2", "--episodes", 20, *slow)["tasks"][
        "left2"
    ]
    assert score["collision"] <= 0.05 < 0.5 < score["success"]


def test_the_trace_has_every_step_and_names_the_cause_of_every_wait(tmp_path):
    trace, log = tmp_path / "trace.csv", tmp_path / "log.csv"
    shielded = "go", "driver.shield=true", "sim.approach=20", "--task", "challenge", "--episodes", 3
    call_json("evaluate", *shielded, "--trace", trace, "--log", log)
    assert trace.read_text().startswith("task,episode,time,distance,speed,action,risk,cause\n")
    rows = list(csv.DictReader(trace.read_text().splitlines()))
    assert {bool(row["cause"]) for row in rows if row["action"] == "brake"} == {True}
    assert {row["cause"] for row in rows if row["action"] == "go"} == {""}
    for line in csv.DictReader(log.read_text().splitlines()):
        own = [row for row in rows if row["episode"] == line["episode"]]
        time, distance, speed = np.array([list(row.values())[2:5] for row in own], float).T
        assert (time[0], distance[0]) == (float(line["start"]), -20)
        np.testing.assert_allclose(np.diff(time), 0.2)
        np.testing.assert_allclose(np.diff(distance), 0.2 * speed[1:], atol=0.02)
        in_time = time[-1] - time[0] <= 20  # A late crossing runs to its end, and still fails.
        assert (distance[-1] > 30 and in_time) == (line["result"] == "success")


def test_the_time_limit_grows_at_a_place_whose_speed_limit_is_low():
    def result_after_waiting(limit):
        traffic = SlowTraffic(rate=0, speed_limit=limit)
        with closing(SumoWorld()) as world:
            world.reset(Crossroads(manoeuvre="forward", traffic=traffic), 0)
            for action in [BRAKE] * 80 + [GO]:
                world.step(action)
            return world.verdict().result

    assert (result_after_waiting(10), result_after_waiting(2.8)) == (Result.TIMEOUT, Result.SUCCESS)
