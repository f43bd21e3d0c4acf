"""Scoring a policy on traffic that no run trains on."""

from collections.abc import Generator, Mapping
from contextlib import closing
from pathlib import Path

from selective_replay.driving.actions import Result, Verdict
from selective_replay.driving.baselines import BASELINES, Decide, baseline
from selective_replay.errors import unknown
from selective_replay.policy.onnx_policy import OnnxPolicy
from selective_replay.seeds import traffic_seed
from selective_replay.settings import Settings
from selective_replay.sim.tasks import Task
from selective_replay.sim.world import World


def load_policy(name_or_file: str, settings: Settings) -> Decide:
    if name_or_file.lower() in BASELINES:
        return baseline(name_or_file.lower(), settings.seed, settings.evaluation.ttc_gap)
    path = Path(name_or_file).expanduser()
    if not path.exists() and not path.suffix and len(path.parts) == 1:
        raise unknown("baseline or file", name_or_file, BASELINES)
    return OnnxPolicy.read(path / "policy.onnx" if path.is_dir() else path).decide


def run_tests(
    decide: Decide, tasks: Mapping[str, Task], settings: Settings
) -> Generator[tuple[str, Verdict], None, None]:
    """Yield each episode's task and verdict. The traffic is that of a run's own last test."""
    with closing(World(settings.sim.backend, settings.sim.timeout)) as world:
        for name, task in tasks.items():
            for episode in range(settings.evaluation.episodes):
                scene = world.reset(task, traffic_seed(settings.seed, episode, test=True))
                result = Result.ONGOING
                while result is Result.ONGOING:
                    (_, _, result), scene = world.step(decide(scene))
                yield name, world.verdict()
