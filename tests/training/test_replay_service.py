import numpy as np
import pytest

from selective_replay import InputError
from selective_replay.agent.onnx_policy import OnnxPolicy
from selective_replay.settings.loading import OBJECTS_PRESET, load_settings
from selective_replay.training.replay_service import ReplayService

from studies.rigs.policies import constant_policy
from tests.support.helpers import episode_steps


def new_intake(tmp_path, *assignments):
    return ReplayService(load_settings(OBJECTS_PRESET, assignments), tmp_path / "memory.db")


def test_a_retry_applies_once_and_gaps_are_counted_also_across_a_restart(tmp_path):
    replay, episode = new_intake(tmp_path), episode_steps(4)
    replay.receive("a", 0, episode.only(slice(0, 2)))
    replay.save()
    replay = new_intake(tmp_path)
    replay.receive("a", 0, episode.only(slice(0, 2)))
    replay.receive("a", 1, episode.only(slice(2, 4)))
    replay.receive("a", 4, episode_steps(1, episode=1))
    assert replay.status() == (2, 5, 10, 2)


def test_surprise_ranks_by_the_newest_policys_one_step_error(tmp_path):
    replay = new_intake(tmp_path, "memory.strategy=surprise", "learner.n_step=3")
    replay.policy = OnnxPolicy(constant_policy([0.5, 0.25, 2, 0, 0], encoder="objects"))
    replay.add("a", episode_steps(2))
    errors = replay.memory.episodic.contents().td_error
    np.testing.assert_allclose(errors, [1 + 0.99 * 2 - 0.5, 2 - 0.25])


def test_reward_ranks_by_the_return_not_the_reward(tmp_path):
    replay = new_intake(tmp_path, "memory.strategy=reward", "memory.episodic=1")
    replay.add("a", episode_steps(4))
    assert replay.memory.episodic.contents().id.tolist() == [0]


@pytest.mark.parametrize(
    ("column", "value"), [("reward", np.nan), ("reward", 3e38), ("action", 5), ("duration", -1)]
)
def test_a_message_with_one_bad_row_changes_nothing(tmp_path, column, value):
    replay, bad = new_intake(tmp_path), episode_steps(3)
    getattr(bad, column)[2] = value
    with pytest.raises(InputError, match=column):
        replay.receive("a", 0, bad)
    replay.receive("a", 0, episode_steps(3))
    assert replay.status() == (1, 3, 6, 0)


def test_the_budget_covers_unfinished_episodes(tmp_path):
    replay = new_intake(tmp_path, "memory.budget=1MiB")
    for source in range(100):
        replay.add(str(source), episode_steps(5, ending=None))
    held = replay.joiner.held_rows * sum(column.nbytes for column in episode_steps(1))
    assert 0.95 * 2**20 < replay.memory.nbytes + held <= 2**20


def test_an_observation_that_uint8_cannot_hold_is_refused_before_anything_is_held(tmp_path):
    replay = new_intake(tmp_path, "memory.precision=uint8")
    (bad := episode_steps(3, ending=None)).observation[2] = 7
    with pytest.raises(InputError, match="out of range"):
        replay.receive("a", 0, bad)
    assert replay.joiner.held_rows == 0
    replay.receive("a", 0, episode_steps(3))
    assert replay.status() == (1, 3, 6, 0)
