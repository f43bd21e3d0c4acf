"""The vehicle's own settings, and the shield, in SUMO."""

from contextlib import closing

import numpy as np
import pytest

from selective_replay.crossing.actions import GO, Result
from selective_replay.scene.footprints import ego_box, penetration
from selective_replay.settings.loading import load_settings
from selective_replay.worlds.sumo.world import SumoWorld
from selective_replay.worlds.task_files import Crossroads, Traffic
from selective_replay.worlds.tasks import load_task

from tests.support.helpers import call, call_json

EMPTY = Crossroads(manoeuvre="forward", traffic=Traffic(rate=0))


def world_with(*assignments):
    settings = load_settings(None, ["sim.timeout=60", *assignments])
    return closing(SumoWorld(timeout=settings.sim.timeout, vehicle=settings.vehicle))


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
        start, scenes = world.reset(EMPTY, 0), []
        world.on_step = scenes.append
        assert world.step(GO)[0].result is Result.SUCCESS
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
