import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from selective_replay import InputError

ID = "selective_replay/Intersection-v0"


@pytest.mark.parametrize(("task", "encoder"), [("left2", "path_time"), ("challenge", "grid")])
def test_the_environment_conforms(task, encoder):
    with gymnasium.make(ID, task=task, encoder=encoder) as env:
        check_env(env.unwrapped)


def test_a_time_out_truncates_and_a_crossing_terminates():
    with gymnasium.make(ID, task="right", timeout=1) as env:
        env.reset(seed=0)
        assert env.step(3)[1:] == (-0.04, False, False, {"steps": 4})
        assert env.step(3)[1:4] == (-0.01, False, True)
    with gymnasium.make(ID, task="left") as env:
        endings = set()
        for seed in range(10):
            env.reset(seed=seed)
            _, reward, terminated, truncated, info = env.step(0)
            endings.add(
                (info["result"], round(reward + 0.01 * info["steps"], 6), terminated, truncated)
            )
        assert endings == {("success", 1, True, False), ("collision", -1, True, False)}


def test_two_environments_in_one_process_do_not_disturb_each_other():
    with gymnasium.make(ID, task="left") as env, gymnasium.make(ID, task="challenge") as other:
        env.reset(seed=1)
        alone = [env.step(4)[0] for _ in range(3)]
        env.reset(seed=1)
        for expected in alone:
            other.reset()
            assert np.array_equal(env.step(4)[0], expected)


@pytest.mark.parametrize("action", [-1, 5, 0.5])
def test_an_action_out_of_range_is_refused_and_the_episode_goes_on(action):
    with gymnasium.make(ID, disable_env_checker=True) as env:
        env.reset(seed=0)
        with pytest.raises(InputError, match="out of range"):
            env.step(action)
        assert env.step(1)[4] == {"steps": 1}
