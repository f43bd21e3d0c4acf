import copy
from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector.utils import concatenate, create_empty_array
from stable_baselines3 import DQN, SAC, TD3
from stable_baselines3.common.buffers import DictReplayBuffer, ReplayBuffer
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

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


@pytest.mark.parametrize("envs", [1, 3])
def test_it_counts_steps_as_sb3s_own_buffer_does(envs):
    seen, zeros = np.ones((envs, 4), "f4"), np.zeros(envs, int)
    counts = []
    for kind in (ReplayBuffer, SelectiveReplayBuffer):
        buffer, own = kind(50, *SPACES, "cpu", n_envs=envs), []
        for step in range(130):
            own.append((buffer.size(), buffer.pos, buffer.full, buffer.buffer_size))
            buffer.add(seen, seen, zeros, zeros, zeros, [{}] * envs)
            if step == 110:
                buffer.reset()
        counts.append(own)
    assert counts[0] == counts[1]


@pytest.mark.parametrize("envs", [1, 2])
def test_sb3_saves_and_loads_it_for_any_number_of_environments(tmp_path, envs):
    options = {"replay_buffer_class": SelectiveReplayBuffer, "buffer_size": 100, "device": "cpu"}
    DQN("MlpPolicy", ENV, **options).learn(150).save_replay_buffer(tmp_path / "buffer")
    model = DQN("MlpPolicy", make_vec_env("CartPole-v1", envs), **options)
    model.load_replay_buffer(tmp_path / "buffer")
    memory = model.learn(100).replay_buffer.memory
    assert memory.offered > 250
    assert (model.replay_buffer.size(), model.replay_buffer.full) == (100 // envs, True)
    assert memory.sample(60).id.max() > 200


CAMERA = spaces.Dict(
    image=spaces.Box(0, 255, (3, 40, 40), np.uint8),
    joints=spaces.Box(-1, 1, (5,), np.float64),
    gear=spaces.Discrete(4),
)
PATHS = spaces.Dict({"arm/angle": CAMERA["joints"], "arm%2Fangle": CAMERA["gear"]})


@pytest.mark.parametrize("strategy", ["distribution", "stratified", "coverage"])
@pytest.mark.parametrize("actions", [spaces.Box(-1, 1, (2,), np.float64), spaces.Discrete(3)])
@pytest.mark.parametrize(
    "observations", [CAMERA, PATHS, *CAMERA.values()], ids=["dict", "paths", *CAMERA]
)
def test_any_spaces_give_the_batches_of_sb3s_own_buffers(observations, actions, strategy):
    def two(space):
        space.seed(0)
        return concatenate(space, [space.sample()] * 2, create_empty_array(space, 2))

    def plain(each):
        return (
            {k: plain(v) for k, v in each.items()}
            if isinstance(each, dict)
            else (each.dtype, each.tolist())
        )

    own = DictReplayBuffer if isinstance(observations, spaces.Dict) else ReplayBuffer
    row = two(observations), two(observations), two(actions), np.full(2, 0.5), np.ones(2, bool)
    batches = []
    for kind in (own, partial(SelectiveReplayBuffer, strategy=strategy)):
        buffer = kind(10, observations, actions, "cpu", n_envs=2)
        buffer.add(*copy.deepcopy(row), [{}, {}])
        batches.append([plain(each) for each in buffer.sample(3)[:5]])
    assert batches[0] == batches[1]


@pytest.mark.parametrize("algorithm", [SAC, TD3])
def test_continuous_control_trains_on_normalised_dictionaries(algorithm):
    def make():
        env = gymnasium.make("Pendulum-v1")
        space = spaces.Dict(state=env.observation_space)
        return gymnasium.wrappers.TransformObservation(env, lambda state: {"state": state}, space)

    options = {"buffer_size": 100, "batch_size": 8, "policy_kwargs": {"net_arch": [8]}}
    env, options["replay_buffer_class"] = VecNormalize(make_vec_env(make, 2)), SelectiveReplayBuffer
    model = algorithm("MultiInputPolicy", env, device="cpu", **options).learn(200)
    kept = model.replay_buffer.memory.episodic.contents()
    assert (kept.observation["state"].shape, kept.action.shape) == ((90, 3), (90, 1))
    assert model._n_updates > 40
