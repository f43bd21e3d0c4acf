"""Scoring a policy on traffic that no run trains on."""

from collections.abc import Generator, Mapping
from contextlib import closing
from pathlib import Path

from selective_replay.driving.actions import Result, Verdict
from selective_replay.driving.baselines import BASELINES, Decide, baseline
from selective_replay.errors import unknown
from selective_replay.policy.onnx_policy import OnnxPolicy
from selective_replay.run.display import ProgressBar
from selective_replay.run.scores import Summary, score, summarise
from selective_replay.run.stop import StopRequest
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


def score_policy(
    decide: Decide, tasks: Mapping[str, Task], settings: Settings, stop: StopRequest | None = None
) -> Summary | None:
    """Return None if a stop was asked for."""
    verdicts: dict[str, list[Verdict]] = {name: [] for name in tasks}
    with (
        closing(ProgressBar(len(tasks) * settings.evaluation.episodes)) as bar,
        closing(run_tests(decide, tasks, settings)) as tests,
    ):
        for done, (name, verdict) in enumerate(tests, 1):
            if stop and stop.made:
                return None
            verdicts[name].append(verdict)
            bar.show(f"testing on {name}", done)
    return summarise({name: score(each) for name, each in verdicts.items()})
