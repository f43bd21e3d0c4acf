"""Scoring a policy on traffic that no run trains on."""

from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing
from functools import partial
from itertools import product
from pathlib import Path

from selective_replay.driving.actions import Result, Verdict
from selective_replay.driving.baselines import BASELINES, Decide, baseline
from selective_replay.errors import InputError, unknown
from selective_replay.policy.driver import Driver
from selective_replay.policy.onnx_policy import OnnxPolicy
from selective_replay.run.display import ProgressBar
from selective_replay.run.failures import Episode, Failures
from selective_replay.run.scores import Summary, score, summarise
from selective_replay.run.stop import StopRequest
from selective_replay.sections import EGO_SETTINGS
from selective_replay.seeds import traffic_seed
from selective_replay.settings import Settings
from selective_replay.sim.task_files import AnyTask, GymTask, Junction
from selective_replay.sim.tasks import gym_tasks, task_name, task_place
from selective_replay.sim.world import World
from selective_replay.space import NO_ENCODER

Policy = OnnxPolicy | Decide
Tests = Generator[tuple[str, Verdict], None, None]


def load_policy(name_or_file: str, settings: Settings) -> Policy:
    if name_or_file.lower() in BASELINES:
        return baseline(name_or_file.lower(), settings.seed, settings.evaluation.ttc_gap)
    path = Path(name_or_file).expanduser()
    if not path.exists() and not path.suffix and len(path.parts) == 1:
        raise unknown("baseline or file", name_or_file, BASELINES)
    return OnnxPolicy.read(path / "policy.onnx" if path.is_dir() else path)


def for_junctions(policy: Policy, settings: Settings) -> Decide:
    if isinstance(policy, OnnxPolicy):
        if policy.space.encoder == NO_ENCODER:
            raise InputError(f"the policy is for {policy.space}: name its environment with --task")
        policy = policy.decide
    return Driver(settings).behind_shield(policy)


def run_tests(policy: Policy, tasks: Mapping[str, AnyTask], settings: Settings) -> Tests:
    """Yield each episode's task and verdict. The traffic is that of a run's own last test."""
    seeds = partial(traffic_seed, settings.seed, test=True)
    if environments := gym_tasks(tasks):
        if settings.driver.shield:
            raise InputError("the shield is for junctions: leave driver.shield out")
        yield from _gym_tests(policy, environments, seeds, settings.evaluation.episodes)
        return
    decide = for_junctions(policy, settings)
    with closing(World.of(settings)) as world:
        for name, task in tasks.items():
            assert isinstance(task, Junction)
            for episode in range(settings.evaluation.episodes):
                yield name, world.drive(task, seeds(episode), decide)


def _gym_tests(
    policy: Policy, tasks: Mapping[str, GymTask], seeds: Callable[[int], int], episodes: int
) -> Tests:
    from selective_replay.sim.gym_world import GymWorld

    if not isinstance(policy, OnnxPolicy):
        raise InputError("the baselines are for junctions: give a policy.onnx")
    with closing(GymWorld(tasks)) as world:
        policy.check_fits(world.space)
        for name, episode in product(tasks, range(episodes)):
            played = world.play(name, seeds(episode), episode, lambda o, _: policy.best_action(o))
            yield name, played[1]


def verdicts_of(
    policy: Policy,
    tasks: Mapping[str, AnyTask],
    settings: Settings,
    stop: StopRequest | None = None,
) -> dict[str, list[Verdict]] | None:
    """Return each task's verdicts, or None if a stop was asked for."""
    verdicts: dict[str, list[Verdict]] = {name: [] for name in tasks}
    with (
        closing(ProgressBar(len(tasks) * settings.evaluation.episodes)) as bar,
        closing(run_tests(policy, tasks, settings)) as tests,
    ):
        for done, (name, verdict) in enumerate(tests, 1):
            if stop and stop.made:
                return None
            verdicts[name].append(verdict)
            bar.show(f"testing on {name}", done)
    return verdicts


def scores_of(verdicts: Mapping[str, list[Verdict]]) -> Summary:
    return summarise({name: score(each) for name, each in verdicts.items()})


def failures_of(
    verdicts: Mapping[str, list[Verdict]], names_or_files: Iterable[str], settings: Settings
) -> Failures:
    places = {task_name(each): task_place(each) for each in names_or_files}
    episodes = [
        Episode(task=places[name], seed=traffic_seed(settings.seed, n, True), result=r.name.lower())
        for name, own in verdicts.items()
        for n, (r, *_) in enumerate(own)
        if r is not Result.SUCCESS
    ]
    decisive = "sim.timeout", "evaluation.ttc_gap", "driver.shield", "driver.shield_gap"
    values = {name: settings.flat()[name] for name in (*decisive, *EGO_SETTINGS)}
    return Failures(settings=values, episodes=episodes)
