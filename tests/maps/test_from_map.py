import numpy as np
import pytest

from selective_replay.crossing.actions import GO, Result
from selective_replay.evaluation.evaluate import baseline_success
from selective_replay.maps.road_map import RoadMap
from selective_replay.scene.footprints import ego_box, penetration
from selective_replay.scene.objects import Label
from selective_replay.settings.sections import VehicleSettings
from selective_replay.worlds.sumo.from_map import places_on, write_task
from selective_replay.worlds.sumo.scenario import scenario_in
from selective_replay.worlds.tasks import load_task

from studies.rigs.lanelet_maps import MapWriter
from tests.support.helpers import call, call_json, refusal
from tests.support.maps import QUARTER, STOP_LINE, Crossing


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    """Straight on from a stop sign, over a crosswalk, a main road with a turn, and a cycle lane."""
    folder, road = tmp_path_factory.mktemp("map"), Crossing(speed_limit="36").give_priority()
    road.lanelet(-8 - 4j + 4j * QUARTER.conj(), turn_direction="right", speed_limit="36")
    road.lanelet([-4 - 4j, -4 - 60j], speed_limit="36")
    road.lanelet([-7 + 10j, 4 + 10j], "crosswalk")
    road.lanelet([60 + 5j, -60 + 5j], "bicycle_lane")
    road.rule("traffic_sign", [road.south], STOP_LINE, sign="stop_sign")
    road_map = RoadMap(road.write(folder / "map.osm"))
    (place,) = places_on(road_map, road.straight)
    write_task(road_map, place, folder / "t.yaml", lambda *given: baseline_success(*given, 10))
    return load_task(str(folder / "t.yaml"))


def test_the_task_has_the_maps_way_and_stop_sign(task, tmp_path):
    scenario = scenario_in(tmp_path, task, VehicleSettings())
    assert (scenario.stop_sign, task.traffic.speed_limit) == (True, 10)
    assert scenario.path[:, 0] == pytest.approx([0, -12.5], abs=0.01)
    assert scenario.crossing_length == pytest.approx(10 + 11.6, abs=0.05)


def test_everyone_travels_on_the_maps_lanes(task, world):
    seen = [world.reset(task, seed).objects for seed in range(30)]
    x, y, vx, vy, label = (
        np.concatenate([getattr(each, name) for each in seen])
        for name in ("x", "y", "vx", "vy", "label")
    )
    cars, cyclists, people = (label == e for e in (Label.CAR, Label.BICYCLE, Label.PEDESTRIAN))
    assert np.abs(y[cars & (np.abs(x) > 12)]).max() < 0.1
    assert 9 < np.median(vx[cars & (x < -30)]) < 10.5
    assert x[cars & (y < -10)] == pytest.approx(-4, abs=0.1) and (cars & (vy < -1)).any()
    assert y[cyclists] == pytest.approx(5, abs=0.1) and vx[cyclists].max() <= 0
    assert np.abs(y[people & (np.abs(x) < 3)] - 10).max() < 1.7


def test_sumo_sees_the_collisions_that_footprints_do(task, world, monkeypatch):
    def look(scene, *_):
        depths.append(penetration(ego_box(scene.ego), scene.objects).max(initial=-1))

    monkeypatch.setattr(world, "on_step", look)
    task, results = task.model_copy(update={"stop_sign": False}), []
    for seed in range(25):
        depths = []
        world.reset(task, seed)
        outcome, last = world.step(GO)
        look(last)
        results.append(outcome.result)
        assert max(depths) > -0.3 if results[-1] is Result.COLLISION else max(depths) < 0.3
    assert {*results} == {Result.COLLISION, Result.SUCCESS}


@pytest.mark.slow
def test_the_command_checks_the_task_with_the_users_vehicle(tmp_path):
    file = (road := Crossing().give_priority()).write(tmp_path / "map.osm")
    command = "task", "from-map", file, "--lanelet", road.right, "--out", tmp_path / "a" / "t.yaml"
    assert "sim.timeout" in refusal(tmp_path, *command, "vehicle.go_speed=1", "sim.timeout=20")
    assert call_json(*command)["fair"]
    moved = (tmp_path / "a").rename(tmp_path / "b") / "t.yaml"
    done = call("evaluate", "ttc", "--task", moved, "--episodes", 2, f"vehicle.map={file}")
    assert (done.returncode, "ignores vehicle.map" in done.stderr) == (0, True)


def test_what_makes_no_task_is_named(tmp_path):
    file = (road := Crossing().give_priority()).write(tmp_path / "map.osm")

    def cause(file, lanelet, *further):
        out = "--out", tmp_path / "t.yaml"
        return refusal(tmp_path, "task", "from-map", file, "--lanelet", lanelet, *out, *further)

    assert f"such as {road.straight}, {road.right}" in cause(file, 9999)
    assert "names no place" in cause(file, road.main)
    assert "no way 2" in cause(file, road.right, "--way", 2)
    assert "use `task from-map`" in refusal(tmp_path, "task", "from-net", file)
    lone = MapWriter()
    lone.rule("traffic_sign", [own := lone.lanelet([-50j, 0])], STOP_LINE, sign="stop_sign")
    assert "no lane or crosswalk" in cause(lone.write(tmp_path / "lone.osm"), own)
