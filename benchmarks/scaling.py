"""Ten times the objects, the episodes and the capacity."""

import tempfile
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from selective_replay.agent.encoders import path_time
from selective_replay.learning.learner import Learner
from selective_replay.scene.objects import Objects
from selective_replay.scene.scene import Ego, Scene
from selective_replay.settings.loading import load_settings
from selective_replay.training.replay_service import ReplayService

from benchmarks.measuring import Row, dearer, in_turn, seconds_each
from studies.rigs.commands import PAPER
from studies.rigs.probe import ENCODER, EPISODE_ROWS, random_episodes


def busy_scene(count: int) -> Scene:
    """Cars in six lanes across the ego's path."""
    rng, ones = np.random.default_rng(0), np.ones(count)
    lane = rng.integers(6, size=count)
    way = np.where(lane < 3, 1.0, -1.0)
    place = rng.uniform(-200, 200, count), 4 + 3.2 * lane, np.arccos(way)
    objects = np.stack((*place, 20 * way, 0 * ones, 5 * ones, 1.8 * ones))
    path = np.stack((np.zeros(20), np.linspace(-2.5, 60, 20)))
    return Scene(Ego(0, -2.5, np.pi / 2, 0, 5, 1.8), path, Objects.of(range(count), objects.T))


def peak_bytes(work: Callable[[], object]) -> int:
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def tenfold(name: str, small: Callable[[], object], large: Callable[[], object], calls: int) -> Row:
    """The large job holds ten small ones, so it may take as long as ten."""
    rivals = {"small": seconds_each(small, 10 * calls), "large": seconds_each(large, calls)}
    times = in_turn(rivals, 5, warm=calls > 1)
    row = dearer(name, times["large"], "a tenth", times["small"], " ms", 10)
    growth = peak_bytes(large) / peak_bytes(small)
    result = f"{row.result}; {growth:.1f}x the peak memory"
    return row._replace(result=result, reached=row.reached and growth <= 10)


def objects() -> Iterator[Row]:
    few, many = busy_scene(50), busy_scene(500)
    yield tenfold("Encoding 500 objects", lambda: path_time(few), lambda: path_time(many), 50)


def life(episodes: int, slots: int) -> Callable[[], object]:
    """All of a run but SUMO: episodes are stored, learned from and saved."""
    steps = random_episodes(EPISODE_ROWS, seed=0)
    settings = load_settings(None, [PAPER, ENCODER, f"memory.episodic={slots}"])

    def live() -> None:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            replay = ReplayService(settings, folder / "memory")
            learner = Learner(
                settings.learner, settings.space, 0, folder / "checkpoint", folder / "policy"
            )
            for _ in range(episodes):
                replay.add("life", steps)
                learner.replay_ratio.observe(replay.memory.offered)
                while learner.replay_ratio.counts.pending:
                    learner.update(replay.memory.sample(learner.batch_size))
            replay.save()

    return live


def episodes() -> Iterator[Row]:
    name = "Storing, learning and saving 2,000 episodes in 9,000 slots"
    yield tenfold(name, life(200, 900), life(2000, 9000), 1)
