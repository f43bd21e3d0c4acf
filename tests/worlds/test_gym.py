from contextlib import closing
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.classic_control import CartPoleEnv
from gymnasium.utils.env_checker import check_env

from selective_replay import InputError
from selective_replay.agent.agent import Agent
from selective_replay.crossing.actions import Result
from selective_replay.run.resuming import locate, with_environment
from selective_replay.run.saved_settings import signed
from selective_replay.settings.loading import OBJECTS_PRESET, load_settings
from selective_replay.settings.model import Settings
from selective_replay.settings.sections import DriverSettings, VehicleSettings
from selective_replay.training.algorithm import rollout
from selective_replay.worlds.four_rooms import SIZE
from selective_replay.worlds.gym_world import GymWorld
from selective_replay.worlds.tasks import load_tasks

from tests.support.helpers import call_json


def play(task, decide):
    with closing(GymWorld(tasks := load_tasks([str(task)]))) as world:
        agent = Agent(world.space, DriverSettings(), VehicleSettings())
        agent.swap(decide)
        episode = rollout(world, agent, *tasks.values(), 0, Settings())
        return episode.transitions, episode.verdict


def balance(observation):
    return int(observation[2] + observation[3] > 0)


def test_four_rooms_conforms_and_its_walls_hold():
    env = gymnasium.make("selective_replay/FourRooms-v0", goal_room="south_east").unwrapped
    check_env(env, skip_render_check=True)
    env.reset(seed=0)
    actions = np.random.default_rng(0).integers(4, size=5000)
    cells = {tuple(env.step(action)[0].reshape(4, SIZE).argmax(1)[:2]) for action in actions}
    assert len(cells) == 4 * (SIZE // 2) ** 2 + 4  # Four rooms, and four doors.


def test_a_time_limit_truncates_and_a_fall_terminates():
    steps, verdict = play("pole_weak", balance)
    assert (steps.truncated[-1], steps.terminated.any()) == (True, False)
    assert verdict == (Result.SUCCESS, 200, 200, None, None)
    steps, verdict = play("CartPole-v1", lambda *_: 0)
    assert (steps.truncated.any(), steps.terminated[-1]) == (False, True)
    assert verdict.result is Result.COLLISION


class CountingPole(CartPoleEnv):
    steps = 0

    def step(self, action):
        self.steps += 1
        return *super().step(action)[:4], {"steps": self.steps}


def test_only_our_own_environments_say_how_long_an_action_took():
    gymnasium.register("CountingPole-v0", CountingPole, max_episode_steps=20)
    assert play("CountingPole-v0", balance)[0].duration.tolist() == [1] * 20
    assert play("selective_replay/Intersection-v0", lambda *_: 0)[0].duration[0] > 5


def test_a_task_file_sets_arguments_and_attributes_however_its_numbers_are_spelled(tmp_path):
    text = "\ufeffEnvironment: CartPole-v1\r\narguments: {max_episode_steps: %s}\r\n"
    for limit in ("30", "3e1", "30.0"):
        (file := tmp_path / "pole.yaml").write_bytes((text % limit).encode())
        assert play(file, balance)[0].size == 30
    file.write_text("environment: CartPole-v1\nattributes: {force_mag: 1e-3}")
    assert play(file, balance)[1].result is Result.COLLISION


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (["curriculum.tasks=CartPol-v1"], "cannot make CartPol-v1"),
        (["curriculum.tasks=Pendulum-v1"], "discrete actions"),
        (["curriculum.tasks=[CartPole-v1,Acrobot-v1]"], "but Acrobot-v1 has"),
        (["curriculum.tasks=[CartPole-v1,left]"], "cannot share a policy"),
        (["curriculum.tasks=CartPole-v1", "gate.enabled=true"], "for driving only"),
        (["environment.shape=4", "environment.actions=2"], "not for junctions"),
        (["environment.shape=4"], "environment.actions"),
    ],
)
def test_tasks_that_one_policy_cannot_learn_are_refused(given, cause):
    with pytest.raises(InputError, match=cause):
        with_environment(load_settings(None, given))


@pytest.mark.slow
def test_train_learns_gymnasium_ids_in_turn_and_evaluate_repeats_its_test(tmp_path):
    tasks = "curriculum.tasks=[CartPole-v1,pole_long]", "curriculum.transitions=2500"
    quick = "learner.updates_per_transition=0.3", "learner.target_every=30", "run.report=false"
    quick += "learner.learning_rate=2e-3", "learner.dropout=0", "learner.discount=0.95"
    tests = "evaluation.episodes=5", "evaluation.interim_episodes=0"
    summary = call_json("train", *tasks, *quick, *tests, "--out", tmp_path)
    assert 5000 <= summary["transitions"] < 5200
    assert summary["tasks"]["pole_long"]["mean_return"] > 60  # Random actions get about 30.
    assert call_json("evaluate", tmp_path, *tasks, *tests)["tasks"] == summary["tasks"]


def test_another_robot_is_not_given_the_learner_that_was_tuned_for_path_time(tmp_path):
    settings, _ = locate("train", {"curriculum.tasks": "CartPole-v1"}, tmp_path)
    assert settings.learner == load_settings(OBJECTS_PRESET, ["learner.hidden=[128,128]"]).learner
    assert (settings.driver.exploration, settings.memory.precision) == (0.1, "float32")


def test_a_robots_run_from_before_the_setting_keeps_its_buckets_and_hands_them_on(tmp_path):
    given = {"curriculum.tasks": "CartPole-v1"}
    settings, folder = locate("train", given, tmp_path / "old")
    assert not settings.memory.buckets
    earlier = {name: value for name, value in settings.flat().items() if name != "memory.buckets"}
    folder.root.mkdir()
    folder.settings.write_bytes(signed(SimpleNamespace(flat=lambda: earlier)))
    assert folder.saved_settings().memory.buckets
    heir, _ = locate("train", given | {"init_from": str(folder.root)}, tmp_path / "heir")
    assert heir.memory.buckets
