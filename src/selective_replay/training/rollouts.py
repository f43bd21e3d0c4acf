"""Driving test episodes, on several cores if there are many.

An episode depends on its policy, its task and its seed alone, wherever it is driven.
"""

import tempfile
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import NamedTuple

from selective_replay.agent.agent import Agent, Policy
from selective_replay.agent.baselines import draws_at_random
from selective_replay.agent.onnx_policy import OnnxPolicy
from selective_replay.crossing.counterfactuals import Counterfactuals
from selective_replay.safety.shield import shield_for
from selective_replay.settings.model import Settings
from selective_replay.settings.sections import DriverSettings, SimSettings, VehicleSettings
from selective_replay.training.algorithm import Rollout, rollout
from selective_replay.worlds.task_files import AnyTask
from selective_replay.worlds.tasks import gym_tasks
from selective_replay.worlds.world import World, open_world

WORTH_WORKERS = 150
"""Fewer episodes hardly repay the time that workers take to start."""
MOST_WORKERS = 4
"""Unless more are asked for."""
EPISODES_A_JOB = 5
HINDSIGHT_SECONDS = 20.0

Episode = tuple[AnyTask, int]


class _Job(NamedTuple):
    settings: Settings
    policy: Policy
    episodes: Sequence[Episode]
    scenes: bool
    hindsight: bool


def workers_for(settings: Settings, tasks: Mapping[str, AnyTask], episodes: int) -> int:
    """Return how many should drive. With 1, this process does."""
    if gym_tasks(tasks) or settings.sim.backend != "libsumo" or settings.sim.speed:
        return 1
    if settings.run.jobs or episodes < WORTH_WORKERS:
        return settings.run.jobs or 1
    from joblib import cpu_count

    return min(cpu_count(), MOST_WORKERS)


class Tests(ExitStack):
    __test__ = False

    def __init__(
        self, settings: Settings, tasks: Mapping[str, AnyTask], episodes: int, scenes: bool = False
    ) -> None:
        """`episodes` is about how many there will be. Rollouts keep their scenes if `scenes`."""
        super().__init__()
        self._settings, self._scenes = settings, scenes
        self.world = self.enter_context(open_world(tasks, settings.sim, settings.vehicle))
        self._workers = workers_for(settings, tasks, episodes)
        self._pool: Executor | None = None
        if self._workers > 1:
            from selective_replay.workers import local_pool

            self._pool = self.enter_context(local_pool(self._workers))

    def each(
        self,
        policy: Policy,
        episodes: Sequence[Episode],
        driver: DriverSettings | None = None,
        hindsight: bool = False,
    ) -> Iterator[Rollout]:
        """With `hindsight`, each rollout also says what going would have done at each decision."""
        settings = self._settings.model_copy(update={"driver": driver or self._settings.driver})
        size = EPISODES_A_JOB
        jobs = deque(
            _Job(settings, policy, episodes[first : first + size], self._scenes, hindsight)
            for first in range(0, len(episodes), size)
        )
        begun: deque[Future[list[Rollout]]] = deque()
        while jobs and self._pool and not draws_at_random(policy):
            try:
                while len(begun) < min(len(jobs), 2 * self._workers):
                    begun.append(self._pool.submit(_work, jobs[len(begun)]))
                done = begun.popleft().result()
            except BrokenExecutor:  # One was killed, which need cost no more than time.
                self._pool = None
            else:
                jobs.popleft()
                yield from done
        for job in jobs:
            yield from _drive(self.world, job)


def agent_with(policy: Policy, settings: Settings) -> Agent:
    space = policy.space if isinstance(policy, OnnxPolicy) else settings.space
    driver, vehicle = settings.driver, settings.vehicle
    agent = Agent(space, driver, vehicle, settings.seed, shield_for(driver, vehicle))
    agent.swap(policy)
    return agent


def _drive(world: World, job: _Job) -> Iterator[Rollout]:
    agent = agent_with(job.policy, job.settings)
    for task, seed in job.episodes:
        driven = rollout(world, agent, task, seed)
        if job.hindsight:
            future = Counterfactuals(world.clip(HINDSIGHT_SECONDS))
            driven = driven._replace(
                going=future.going([each.time for each in driven.percepts[:-1]])
            )
        yield driven if job.scenes else driven._replace(percepts=[])


def _work(job: _Job) -> list[Rollout]:
    return list(_drive(_workers_world(job.settings.sim, job.settings.vehicle), job))


@cache
def _workers_world(sim: SimSettings, vehicle: VehicleSettings) -> World:
    from selective_replay.worlds.driving import DrivingWorld

    world = DrivingWorld(sim, vehicle)
    world.simulated.scenario_cache = Path(
        tempfile.gettempdir()
    )  # The pool's own, which it removes.
    return world
