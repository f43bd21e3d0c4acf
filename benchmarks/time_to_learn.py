"""Seconds of learning until 95% get through the paper's five tasks, beside Stable-Baselines3.

Both meet the tasks in turn, an episode each, on one core. Start-up and the tests are not counted.

python -m benchmarks.time_to_learn   # Tries SB3's settings, on a seed of their own.
"""

import math
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import count, cycle, product
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3 import DQN

from selective_replay.agent.agent import Agent
from selective_replay.crossing.actions import Result
from selective_replay.evaluation.evaluate import agent_for
from selective_replay.run.folder import RunFolder
from selective_replay.seeds import traffic_seed
from selective_replay.settings.loading import load_settings
from selective_replay.settings.model import Settings
from selective_replay.settings.sections import PAPER_TASKS
from selective_replay.training.algorithm import rollout
from selective_replay.training.runs import SimulatedRun
from selective_replay.worlds.driving import DrivingWorld
from selective_replay.worlds.tasks import load_tasks

from benchmarks.measuring import Row, faster
from studies.rigs.commands import NO_TESTS, SEEDS
from studies.rigs.tables import print_table

TARGET, TRIALS = 0.95, 100
FIRST_TEST, GROWTH, LIMIT = 1.0, 1.3, 150.0
"""Seconds of learning before the first test, the factor to each next, and when to give up."""
SB3_SETTINGS = {
    f"`{encoder}`, step size {rate:g}, an update in {period}": (encoder, rate, period)
    for encoder, rate, period in product(("path_time", "objects"), (5e-4, 2e-3), (1, 4))
}
SB3_BEST = "objects", 2e-3, 4

Learning = Iterator[Agent]
"""It learns a little between the agents that it yields. The first has not learned yet."""


def ours(seed: int) -> Learning:
    tasks = f"curriculum.tasks=[{','.join(PAPER_TASKS * 400)}]"
    own = tasks, "curriculum.episodes=1", "run.jobs=1", f"seed={seed}"
    settings = load_settings(None, [*own, *NO_TESTS])
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(SimulatedRun(settings, RunFolder(Path(folder)))) as run,
    ):
        for _ in run.trials():
            yield agent_for(run.policy, {}, settings)


class InTurn(gymnasium.Wrapper):
    def __init__(self, encoder: str) -> None:
        name = "selective_replay/Intersection-v0"
        self._all = [gymnasium.make(name, task=task, encoder=encoder) for task in PAPER_TASKS]
        self._turns = cycle(self._all)
        super().__init__(self._all[0])

    def seed_all(self, seed: int) -> None:
        for number, each in enumerate(self._all):
            each.reset(seed=len(self._all) * seed + number)

    def reset(self, **_: Any) -> Any:
        self.env = next(self._turns)
        return self.env.reset()

    def close(self) -> None:
        for each in self._all:
            each.close()


def sb3(seed: int, encoder: str, rate: float, period: int) -> Learning:
    """It keeps every transition."""
    settings = load_settings(None, [f"driver.encoder={encoder}"])
    agent = Agent(settings.space, settings.driver, settings.vehicle)
    with closing(InTurn(encoder)) as env:
        env.seed_all(seed)
        model = DQN(
            "MlpPolicy",
            env,
            learning_rate=rate,
            buffer_size=200_000,
            batch_size=64,
            train_freq=period,
            target_update_interval=500,
            exploration_initial_eps=0.1,
            exploration_final_eps=0.1,
            policy_kwargs={"net_arch": [128, 128]},
            seed=seed,
            device="cpu",
        )
        agent.swap(lambda scene: int(model.predict(agent.observe(scene), deterministic=True)[0]))
        while True:
            yield agent
            model.learn(40, reset_num_timesteps=False)


def passes(agent: Agent, world: DrivingWorld, seed: int) -> bool:
    """Stop as soon as the target is out of reach."""
    tasks, failures = load_tasks(PAPER_TASKS).values(), 0
    for number, task in product(range(TRIALS), tasks):
        episode = rollout(world, agent, task, traffic_seed(seed, number, test=True))
        failures += episode.verdict.result is not Result.SUCCESS
        if failures > round((1 - TARGET) * TRIALS * len(tasks)):
            return False
    return True


def seconds_to_learn(learning: Learning, seed: int) -> float:
    """Return infinity past the limit."""
    usual, spent = Settings(), 0.0
    with closing(DrivingWorld.of(usual.sim, usual.vehicle)) as world, closing(learning):
        agent = next(learning)
        for test in count():
            start = time.perf_counter() - spent
            while (spent := time.perf_counter() - start) < FIRST_TEST * GROWTH**test:
                agent = next(learning)
            if passes(agent, world, seed):
                return spent
            if spent > LIMIT:
                break
    return math.inf


def time_to_95() -> Iterator[Row]:
    own = np.array([seconds_to_learn(ours(seed), seed) for seed in SEEDS])
    if np.isinf(own).any():
        raise RuntimeError("ours did not reach the target")
    theirs = np.array([seconds_to_learn(sb3(seed, *SB3_BEST), seed) for seed in SEEDS])
    print(f"By seed: ours {own.round(1)}, SB3 {theirs.round(1)}", file=sys.stderr)
    peer = f"SB3 with `{SB3_BEST[0]}`" + ", given up" * bool(np.isinf(theirs).any())
    yield faster("Learning to 95% on the paper's five", own, peer, theirs.clip(0, LIMIT), " s", 10)


if __name__ == "__main__":
    torch.set_num_threads(1)
    rows = (
        (name, f"{seconds_to_learn(sb3(100, *each), 100):.0f}")
        for name, each in SB3_SETTINGS.items()
    )
    print_table(("SB3's settings", "Seconds"), rows)
