"""Scoring a policy on traffic that no run trains on."""

import math
from collections.abc import Generator, Iterable, Mapping
from contextlib import closing
from itertools import groupby, product
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, Field

from selective_replay.agent.agent import Agent, Policy
from selective_replay.agent.baselines import BASELINES, baseline
from selective_replay.agent.onnx_policy import OnnxPolicy
from selective_replay.crossing.actions import (
    GO,
    LONGEST_WAIT,
    WAIT_STEPS,
    Result,
    Verdict,
    action_name,
)
from selective_replay.crossing.clip import Trace
from selective_replay.errors import InputError, unknown
from selective_replay.persistence.outputs import FAILURES
from selective_replay.run.display import ProgressBar
from selective_replay.run.folder import BASE, RunFolder
from selective_replay.run.history import as_csv
from selective_replay.run.scores import Summary, score, summarise
from selective_replay.safety.shield import shield_for
from selective_replay.seeds import traffic_seed
from selective_replay.settings.documents import read_json
from selective_replay.settings.loading import load_settings
from selective_replay.settings.model import Settings
from selective_replay.settings.spaces import NO_ENCODER, driving_space
from selective_replay.settings.traits import Trait
from selective_replay.stop import StopRequest
from selective_replay.training.algorithm import rollout
from selective_replay.training.rollouts import Tests
from selective_replay.worlds.sumo.fairness import LEAST_POSSIBLE_SUCCESS
from selective_replay.worlds.task_files import AnyTask
from selective_replay.worlds.tasks import gym_tasks, task_name, task_place
from selective_replay.worlds.world import World, open_world

FAILURES_FORMAT = 1
TRACE_COLUMNS = "task", "episode", "time", "distance", "speed", "action", "risk", "cause"


class Scored(NamedTuple):
    """One test episode. Its times are a recording's own seconds, or else count from its start."""

    task: str
    episode: int
    start: float
    went: float | None
    verdict: Verdict
    trace: Trace | None = None


class Episode(BaseModel):
    task: str
    """A built-in name, or a task file."""
    seed: int = Field(ge=0, lt=2**31)
    """The traffic's own."""
    result: str = ""


class Failures(BaseModel):
    """The test episodes that a policy failed, as a file for `watch`."""

    format: int = FAILURES_FORMAT
    settings: dict[str, bool | float | str]
    """Those that decide how an episode goes."""
    episodes: list[Episode] = Field(default_factory=list)

    @classmethod
    def read(cls, path: Path) -> "Failures":
        return read_json(path, cls, FAILURES_FORMAT)

    def write(self, path: Path) -> None:
        FAILURES.write(path, self.model_dump_json(indent=1).encode() + b"\n")


def load_policy(name_or_file: str, settings: Settings) -> Policy:
    if name_or_file.lower() in BASELINES:
        return baseline(name_or_file.lower(), settings.seed, settings.evaluation.ttc_gap)
    path = RunFolder.named(name_or_file).root
    if not path.exists() and not path.suffix and len(path.parts) == 1:
        raise unknown("baseline or file", name_or_file, (*BASELINES, BASE))
    return OnnxPolicy.read(path / "policy.onnx" if path.is_dir() else path)


def agent_for(policy: Policy, tasks: Mapping[str, AnyTask], settings: Settings) -> Agent:
    """Return an agent that follows the policy, if that suits the tasks."""
    space = (
        policy.space if isinstance(policy, OnnxPolicy) else driving_space(settings.driver.encoder)
    )
    if environments := gym_tasks(tasks):
        from selective_replay.worlds.gym_world import GymWorld

        if settings.driver.shield:
            raise InputError("the shield is for junctions: leave driver.shield out")
        if not isinstance(policy, OnnxPolicy):
            raise InputError("the baselines are for junctions: give a policy.onnx")
        with closing(GymWorld(environments)) as world:
            space = world.space
    elif space.encoder == NO_ENCODER:
        raise InputError(f"the policy is for {space}: name its environment with --task")
    driver, vehicle = settings.driver, settings.vehicle
    agent = Agent(space, driver, vehicle, shield=shield_for(driver, vehicle))
    agent.swap(policy)
    return agent


def run_tests(
    policy: Policy, tasks: Mapping[str, AnyTask], settings: Settings
) -> Generator[Scored, None, None]:
    """The traffic is that of a run's own last test."""
    agent_for(policy, tasks, settings)  # It refuses a policy that does not suit them.
    tests = list(product(tasks, range(settings.evaluation.episodes_per_task)))
    episodes = [(tasks[name], traffic_seed(settings.seed, n, test=True)) for name, n in tests]
    with Tests(settings, tasks, len(tests)) as driving:
        for (name, episode), driven in zip(tests, driving.each(policy, episodes), strict=True):
            start, went = 0.0, None
            if trace := driven.trace:
                start, went = (
                    trace.steps[0].time,
                    None if trace.went is None else round(trace.went, 3),
                )
            yield Scored(name, episode, start, went, driven.verdict, trace)


def baseline_success(
    task: AnyTask, name: str, episodes: int = 100, given: Settings | None = None
) -> float:
    """Return how often a baseline gets through, or `foresight` does, on training traffic.

    The vehicle, the simulation and the `ttc` rule are as in the `given` settings. A failure with
    foresight takes many tries, so that stops once it has failed too often for a fair task.
    """
    settings, tasks = load_settings(None, ["driver.encoder=path_time"]), {"": task}
    if given:
        own = {"vehicle": given.vehicle, "sim": given.sim, "evaluation": given.evaluation}
        settings = settings.model_copy(update=own)
    seeds = (traffic_seed(0, episode, test=False) for episode in range(episodes))
    with open_world(tasks, settings.sim, settings.vehicle) as world:
        if name == "foresight":
            passed: list[bool] = []
            for seed in seeds:
                passed.append(with_foresight(world, task, seed).result is Result.SUCCESS)
                if (episodes - passed.count(False)) / episodes < LEAST_POSSIBLE_SUCCESS:
                    break
            return sum(passed) / len(passed)
        agent = agent_for(load_policy(name, settings), tasks, settings)
        return score([rollout(world, agent, task, seed).verdict for seed in seeds])["success"]


def with_foresight(world: World, task: AnyTask, seed: int) -> Verdict:
    """Drive the episode again and again, going two steps later each time, until it succeeds."""
    steps = 0
    while True:
        world.reset(task, seed)
        waits = [LONGEST_WAIT] * (steps // 8) + [WAIT_STEPS.index(2)] * (steps % 8 // 2)
        for action in (*waits, GO):
            if world.step(action)[0].result is not Result.ONGOING:
                break
        if (verdict := world.verdict()).result is not Result.COLLISION:
            return verdict
        steps += 2


def score_all(
    policy: Policy,
    tasks: Mapping[str, AnyTask],
    settings: Settings,
    stop: StopRequest | None = None,
) -> list[Scored] | None:
    """Run the tests with a progress bar. Return None if a stop was asked for."""
    done: list[Scored] = []
    with (
        closing(ProgressBar(len(tasks) * settings.evaluation.episodes_per_task)) as bar,
        closing(run_tests(policy, tasks, settings)) as tests,
    ):
        for test in tests:
            if stop and stop.made:
                return None
            done.append(test)
            bar.show(f"testing on {test.task}", len(done))
    return done


def scores_of(tests: Iterable[Scored]) -> Summary:
    by_task = groupby(tests, lambda test: test.task)
    return summarise({name: score([each.verdict for each in own]) for name, own in by_task})


def log_of(tests: Iterable[Scored]) -> bytes:
    lines = [(*test[:4], test.verdict.result.name.lower()) for test in tests]
    return as_csv([("task", "episode", "start", "went", "result"), *lines])


def trace_of(tests: Iterable[Scored]) -> bytes:
    """Return a row for each step of each episode, with the action that was carried out from it."""
    rows: list[Iterable[object]] = [TRACE_COLUMNS]
    for task, episode, *_, trace in tests:
        if trace is None:
            raise InputError("--trace is for junctions, and not for Gymnasium's tasks")
        for time, distance, speed, decision, _ in trace.steps:
            assert decision
            risk = "" if math.isnan(decision.risk) else f"{decision.risk:.3g}"
            unhindered = decision.action == GO or decision.cause is None
            cause = "" if unhindered else trace.names[decision.cause or 0]
            motion = round(time, 3), round(distance, 2) + 0.0, round(speed, 2)
            rows.append((task, episode, *motion, action_name(decision.action), risk, cause))
    return as_csv(rows)


def failures_of(
    tests: Iterable[Scored], names_or_files: Iterable[str], settings: Settings
) -> Failures:
    places = {task_name(each): task_place(each) for each in names_or_files}
    episodes = [
        Episode(
            task=places[test.task],
            seed=traffic_seed(settings.seed, test.episode, test=True),
            result=test.verdict.result.name.lower(),
        )
        for test in tests
        if test.verdict.result is not Result.SUCCESS
    ]
    decisive = settings.flat(Trait.EPISODE) | {"evaluation.ttc_gap": settings.evaluation.ttc_gap}
    return Failures(settings=decisive, episodes=episodes)
