from contextlib import closing

import numpy as np
import pytest

from selective_replay import InputError
from selective_replay.agent.encoders import PATH_DISTANCES, arrivals
from selective_replay.crossing.actions import GO, LONGEST_WAIT, Result
from selective_replay.evaluation.evaluate import load_policy, run_tests
from selective_replay.settings.loading import load_settings
from selective_replay.settings.sections import PAPER_TASKS, SimSettings
from selective_replay.worlds.sumo.world import SumoWorld
from selective_replay.worlds.task_files import Crossroads, Traffic
from selective_replay.worlds.tasks import load_task, load_tasks

from tests.support.helpers import boxes_of

TASKS = PAPER_TASKS


def trace(world, task, seed):
    scenes = [world.reset(load_task(task), seed)]
    outcomes, later = zip(*(world.step(action) for action in (4, 1, 3, GO)), strict=True)
    return outcomes, [(scene.ego, boxes_of(scene).tolist()) for scene in (*scenes, *later)]


def results(policy, tasks, episodes):
    settings = load_settings(None, [f"evaluation.episodes={episodes}"])
    tests = run_tests(load_policy(policy, settings), load_tasks(tasks), settings)
    return np.array([test.verdict.result for test in tests])


def test_a_seed_gives_the_same_episode_after_another_task(world):
    first = trace(world, "left2", 5)
    trace(world, "challenge", 6)
    assert trace(world, "left2", 5) == first != trace(world, "left2", 7)


def test_traci_gives_the_episodes_of_libsumo(world):
    with closing(SumoWorld(SimSettings(backend="traci"))) as remote:
        for seed, task in enumerate(TASKS):
            assert trace(remote, task, seed) == trace(world, task, seed)


@pytest.mark.parametrize("task", TASKS)
def test_waiting_always_times_out_at_the_stop_line(world, task):
    for seed in range(5):
        start = world.reset(load_task(task), seed)
        outcomes, scenes = zip(*(world.step(LONGEST_WAIT) for _ in range(13)), strict=True)
        assert outcomes[-1][:3] == (LONGEST_WAIT, 4, Result.TIMEOUT)
        assert scenes[-1].ego == start.ego
        assert world.verdict()[:2] == (Result.TIMEOUT, 20)
    with pytest.raises(InputError, match="reset"):
        world.step(GO)


@pytest.mark.parametrize("task", TASKS)
def test_on_an_empty_road_the_ego_gets_through_along_its_path(world, task):
    start = world.reset(load_task(task).model_copy(update={"traffic": Traffic(rate=0)}), 0)
    outcome, end = world.step(GO)
    assert outcome.result is Result.SUCCESS
    assert np.allclose(start.path[:, 0], start.ego[:2], atol=0.05)
    along_path = start.points_ahead(np.arange(0, 80, 0.05))
    assert np.abs(along_path - complex(*end.ego[:2])).min() < 0.1


def test_a_side_impact_inside_the_junction_ends_the_episode(world):
    hits = 0
    for seed in range(60):
        scene = world.reset(load_task("forward"), seed)
        point, seconds, _ = arrivals(scene, scene.points_ahead(PATH_DISTANCES))
        # The ego covers the first lane's centre from 2.1 to 2.9 s after it sets off.
        if ((PATH_DISTANCES[point] == 6) & (abs(seconds - 2.4) < 0.2)).any():
            outcome, end = world.step(GO)
            assert outcome.result is Result.COLLISION
            assert abs(end.ego.y) < 7
            hits += 1
    assert hits >= 3


@pytest.mark.parametrize("brakes", [False, True])
def test_traffic_brakes_for_the_ego_only_if_the_task_says_so(world, brakes):
    task = Crossroads(manoeuvre="forward", lanes=3, traffic=Traffic(brakes_for_ego=brakes))
    slowed = []
    for seed in range(20):
        world.reset(task, seed)
        outcome, going = world.step(GO)
        world.reset(task, seed)
        waiting = [world.step(1)[1] for _ in range(outcome.steps)][-1]
        near = [np.abs(s.objects.vx[np.abs(s.objects.x) < 40]).sum() for s in (going, waiting)]
        slowed.append(near[1] - near[0] > 1)
    assert any(slowed) == brakes


def test_getting_through_too_late_is_learned_as_a_crossing_but_scored_as_a_time_out():
    with closing(SumoWorld(SimSettings(timeout=2))) as world:
        world.reset(Crossroads(manoeuvre="left", traffic=Traffic(rate=0)), 0)
        assert world.step(GO)[0].result is Result.SUCCESS
        assert world.verdict().result is Result.TIMEOUT


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.slow
def test_going_blindly_often_fails(task):
    success = (results("go", [task], 500) == Result.SUCCESS).mean()
    assert success <= (0.45 if task == "challenge" else 0.83)


@pytest.mark.slow
def test_the_ttc_rule_mostly_succeeds():
    assert (results("ttc", TASKS, 60) == Result.SUCCESS).mean() >= 0.85
