import gymnasium
import numpy as np
import pytest
from stable_baselines3 import DQN
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.env_util import make_vec_env

from selective_replay import InputError
from selective_replay.sb3 import SelectiveReplayBuffer

ENV = gymnasium.make("CartPole-v1")
SPACES = ENV.observation_space, ENV.action_space


@pytest.mark.parametrize(("done", "cut_off"), [(False, False), (True, False), (True, True)])
def test_a_batch_equals_that_of_sb3s_own_buffer(done, cut_off):
    row = np.ones((1, 4), "f4"), np.zeros((1, 4), "f4"), np.array([1]), np.array([0.5], "f4")
    batches = []
    for buffer in (ReplayBuffer(10, *SPACES, "cpu"), SelectiveReplayBuffer(10, *SPACES, "cpu")):
        buffer.add(*row, np.array([done]), [{"TimeLimit.truncated": cut_off}])
        batches.append([(each.dtype, each.tolist()) for each in buffer.sample(3)[:5]])
    assert batches[0] == batches[1]


def test_dqn_trains_on_it_and_the_store_remembers_the_start():
    options = {"replay_buffer_class": SelectiveReplayBuffer, "buffer_size": 100, "seed": 0}
    model = DQN("MlpPolicy", make_vec_env("CartPole-v1", 2), device="cpu", **options).learn(1000)
    memory = model.replay_buffer.memory
    assert (memory.offered, len(memory.fifo), len(memory.episodic)) == (1000, 10, 90)
    assert memory.episodic.contents().id[0] < 100
    assert model._n_updates > 100


def test_a_strategy_that_needs_more_than_sb3_gives_is_refused():
    with pytest.raises(InputError, match="gives no td_error"):
        SelectiveReplayBuffer(10, *SPACES, strategy="surprise")


def test_sb3_saves_and_loads_it(tmp_path):
    options = {"replay_buffer_class": SelectiveReplayBuffer, "buffer_size": 100, "device": "cpu"}
    DQN("MlpPolicy", ENV, **options).learn(150).save_replay_buffer(tmp_path / "buffer")
    model = DQN("MlpPolicy", ENV, **options)
    model.load_replay_buffer(tmp_path / "buffer")
    memory = model.learn(100).replay_buffer.memory
    assert memory.offered > 250
    assert memory.sample(60).id.max() > 200
