"""One update and one export, beside Stable-Baselines3 and torch's own exporter."""

from collections.abc import Callable, Iterator

import gymnasium
import numpy as np
import onnxruntime
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.logger import Logger

from selective_replay import ReplayMemory
from selective_replay.agent.onnx_policy import OnnxPolicy, policy_metadata
from selective_replay.learning.dqn import DoubleDqn
from selective_replay.learning.export import Exporter
from selective_replay.learning.networks import q_network
from selective_replay.settings.loading import DENSE_PRESET, PAPER_PRESET, load_settings
from selective_replay.settings.spaces import driving_space, plain_space

from benchmarks.measuring import Row, faster, in_turn, seconds_each
from benchmarks.memory_speed import DRAWN, WIDTH, random_rows

HIDDEN, ACTIONS, CALLS = [128, 128], 5, 50


class Spaces(gymnasium.Env):
    """Tells Stable-Baselines3 the network's sizes. It is never stepped."""

    observation_space = gymnasium.spaces.Box(0, 1, (WIDTH,))
    action_space = gymnasium.spaces.Discrete(ACTIONS)


def our_update(strategy: str) -> Callable[[], object]:
    memory = ReplayMemory((WIDTH,), strategy=strategy, seed=0)
    memory.add(**random_rows(1000), derived=np.zeros(1000, np.float32))
    settings = load_settings(DENSE_PRESET if strategy == "stratified" else PAPER_PRESET).learner
    space = plain_space((WIDTH,), ACTIONS)
    dqn = DoubleDqn(q_network(space, HIDDEN, settings.dropout), space, settings, seed=0)
    return lambda: dqn.update(memory.sample(DRAWN))


def sb3_updates() -> Callable[[], object]:
    """Plain DQN without dropout, many steps a call: less work than ours."""
    model = DQN("MlpPolicy", Spaces(), 5e-4, 1000, policy_kwargs={"net_arch": HIDDEN}, device="cpu")
    model.set_logger(Logger(None, []))
    for before, action, after, reward, _ in zip(*random_rows(1000).values(), strict=True):
        model.replay_buffer.add(before, after, action, reward, np.zeros(1), [{}])
    return lambda: model.train(CALLS, DRAWN)


def updating() -> Iterator[Row]:
    rivals = {
        name: seconds_each(our_update(name), CALLS) for name in ("stratified", "distribution")
    }
    times = in_turn(rivals | {"SB3": seconds_each(sb3_updates(), 1)}, 25)
    for name in rivals:
        work = f"One DQN update, sampling included, `{name}`"
        yield faster(work, times[name], "SB3", times["SB3"] / CALLS, " µs", 1.5)


def exporting() -> Iterator[Row]:
    """Both sides load the bytes in onnxruntime and run them once."""
    space = driving_space("path_time")
    network, example = q_network(space, HIDDEN, 0.1).eval(), torch.zeros(2, *space.shape)
    exporter = Exporter(network, space)

    def ours() -> object:
        return OnnxPolicy(exporter.model(policy_metadata(space, 1)))

    def theirs() -> object:
        program = torch.onnx.export(
            network, (example,), input_names=["x"], dynamic_shapes=[{0: "batch"}], verbose=False
        )
        session = onnxruntime.InferenceSession(program.model_proto.SerializeToString())
        return session.run(None, {"x": example.numpy()})

    times = in_turn({"ours": seconds_each(ours, 20), "torch": seconds_each(theirs, 1)}, 5)
    work = "New weights to a checked policy"
    yield faster(work, times["ours"], "`torch.onnx.export`", times["torch"], " ms", 50)
