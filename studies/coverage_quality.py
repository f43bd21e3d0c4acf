"""How far `coverage` in groups is from the exact rule, on experience from the five tasks.

python -m studies.coverage_quality
"""

from collections.abc import Iterator
from contextlib import closing

import numpy as np

from selective_replay import ReplayMemory
from selective_replay.agent.encoders import path_time
from selective_replay.crossing.actions import ACTIONS, GO, Result
from selective_replay.seeds import traffic_seed
from selective_replay.settings.sections import PAPER_TASKS
from selective_replay.worlds.sumo.world import SumoWorld
from selective_replay.worlds.tasks import load_task

from studies.rigs.tables import print_table

CAPACITY = 4000
OFFERED = (2_000, 20_000, 2_000, 2_000, 2_000)
"""Rows of each task. One dominates, which is the case that `coverage` is for."""
PROBES = 300
RULES = {
    "exact (`coverage_group=0`)": ("coverage", 0, 0),
    "exact, other tie-breaks": ("coverage", 0, 1),
    "groups of 1,000 (default)": ("coverage", 1000, 0),
    "groups of 100": ("coverage", 100, 0),
    "`distribution`": ("distribution", 0, 0),
}


def experience(world: SumoWorld, name: str, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Yield what `coverage` measures: an observation with its action, one-hot."""
    task, one_hot = load_task(name), np.eye(len(ACTIONS), dtype=np.float32)
    while True:
        scene = world.reset(task, traffic_seed(0, int(rng.integers(2**30)), test=False))
        result = Result.ONGOING
        while result is Result.ONGOING:
            action = GO if rng.random() < 0.1 else int(rng.integers(1, len(ACTIONS)))
            yield np.append(path_time(scene), one_hot[action])
            outcome, scene = world.step(action)
            result = outcome.result


def kept(points: np.ndarray, strategy: str, group: int, seed: int) -> np.ndarray:
    observation, action = points[:, : -len(ACTIONS)], points[:, -len(ACTIONS) :].argmax(1)
    options = {"strategy": strategy, "coverage_group": group, "seed": seed}
    memory = ReplayMemory(observation.shape[1:], fifo=0, episodic=CAPACITY, **options)
    zeros = np.zeros(len(points))
    memory.add(
        observation=observation,
        action=action,
        reward=zeros,
        discount=zeros,
        next_observation=observation,
    )
    return memory.episodic.contents().id


def nearest(probes: np.ndarray, stored: np.ndarray) -> np.ndarray:
    squares = np.square(probes).sum(1)[:, None] - 2 * probes @ stored.T + np.square(stored).sum(1)
    return np.sqrt(squares.min(axis=1).clip(min=0))


if __name__ == "__main__":
    rng, offered, unseen = np.random.default_rng(0), [], []
    with closing(SumoWorld()) as world:
        for name, rows in zip(PAPER_TASKS, OFFERED, strict=True):
            stream = experience(world, name, rng)
            offered += [next(stream) for _ in range(rows)]
            stream = experience(world, name, rng)
            unseen += [next(stream) for _ in range(PROBES)]
    points, probes = np.array(offered, np.float32), np.array(unseen, np.float32)
    task_of = np.repeat(np.arange(len(OFFERED)), OFFERED)
    ids = {name: kept(points, *rule) for name, rule in RULES.items()}
    exact = next(iter(ids.values()))
    table = (
        [
            name,
            float(np.isin(own, exact).mean()),
            float(np.mean(task_of[own] == np.argmax(OFFERED))),
            f"{nearest(probes, points[own]).mean():.3f}",
        ]
        for name, own in ids.items()
    )
    header = "Rule", "Rows shared with exact", "Rows of the long task", "Distance to a kept row"
    print_table(header, table)
