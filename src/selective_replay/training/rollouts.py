"""Driving episodes on several cores, ahead of when they are wanted.

An episode depends on its `Order` alone, so where it is driven changes no result.
"""

import tempfile
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import ExitStack
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from selective_replay.crossing.actions import GO
from selective_replay.agent.agent import Agent, Policy, Rollout
from selective_replay.agent.onnx_policy import OnnxPolicy
from selective_replay.settings.model import Settings
from selective_replay.settings.sections import DriverSettings, SimSettings, VehicleSettings
from selective_replay.training.algorithm import rollout
from selective_replay.worlds.task_files import AnyTask
from selective_replay.worlds.tasks import gym_tasks
from selective_replay.worlds.world import World

WORTH_WORKERS = 250
"""Fewer episodes hardly repay the time that workers take to start."""
MOST_WORKERS = 4
"""Unless more are asked for. Beyond that, episodes are driven by policies too old to stand."""
AHEAD_A_WORKER = 3


class Order(NamedTuple):
    """All that decides an episode, beside the settings that a run keeps."""

    policy: Policy
    driver: DriverSettings
    task: AnyTask
    seed: int
    episode: int = 0
    explore: bool = False
    derive: bool = False


def workers_for(settings: Settings, tasks: Mapping[str, AnyTask], episodes: int) -> int:
    """Return how many should drive. With 1, this process does."""
    if gym_tasks(tasks) or settings.sim.backend != "libsumo" or settings.sim.speed:
        return 1
    if settings.run.jobs or episodes < WORTH_WORKERS:
        return settings.run.jobs or 1
    from joblib import cpu_count

    return min(cpu_count(), MOST_WORKERS)


class Rollouts(ExitStack):
    def __init__(self, world: World, settings: Settings, workers: int, percepts: bool) -> None:
        """Without `percepts`, those that workers drive come back without their scenes."""
        super().__init__()
        self.world, self._settings, self._percepts = world, settings, percepts
        self._ahead: deque[tuple[Order, Future[Rollout]]] = deque()
        self._window = AHEAD_A_WORKER * workers
        self._pool: Executor | None = None
        if workers > 1:
            from selective_replay.workers import local_pool

            self._pool = self.enter_context(local_pool(workers))

    def drive(self, order: Order, likely: Iterable[Order] = ()) -> Rollout:
        """Return an episode, and have those begun that are likely to be wanted next."""
        if self._pool:
            try:
                return self._from_workers(self._pool, order, likely)
            except BrokenExecutor:  # One was killed, which need cost no more than time.
                self._pool = None
        return _drive(self.world, self._settings, order)

    def each(self, orders: Sequence[Order]) -> Iterator[Rollout]:
        for number, order in enumerate(orders):
            yield self.drive(order, orders[number + 1 : number + self._window])

    def _from_workers(self, pool: Executor, order: Order, likely: Iterable[Order]) -> Rollout:
        ahead, how = self._ahead, (self._settings, self._percepts)
        if ahead and ahead[0][0]._replace(policy=order.policy) != order:
            ahead.clear()
        for each in islice(chain([order], likely), len(ahead), self._window):
            ahead.append((each, pool.submit(_work, each, *how)))
        begun, future = ahead.popleft()
        if begun.policy is order.policy or self._would_do_the_same(order, future.result()):
            return future.result()
        return pool.submit(_work, order, *how).result()

    def _would_do_the_same(self, order: Order, driven: Rollout) -> bool:
        """A newer policy mostly takes the same actions, and so would have met the same scenes."""
        if self._percepts or not isinstance(order.policy, OnnxPolicy):
            return False  # A recording also has the Q-values.
        agent, seen = _agent(self._settings, order), driven.transitions.observation
        return all(
            agent.decide(seen[step], order.episode, step, order.explore).action
            == (GO if decision.shielded else decision.action)
            for step, decision in enumerate(driven.decisions)
        )


def _agent(settings: Settings, order: Order) -> Agent:
    space = order.policy.space if isinstance(order.policy, OnnxPolicy) else settings.space
    agent = Agent(space, order.driver, settings.vehicle, settings.seed)
    agent.swap(order.policy)
    return agent


def _drive(world: World, settings: Settings, order: Order) -> Rollout:
    how = settings.reward, order.episode, order.explore, order.derive
    return rollout(world, _agent(settings, order), order.task, order.seed, *how)


def _work(order: Order, settings: Settings, percepts: bool) -> Rollout:
    driven = _drive(_workers_world(settings.sim, settings.vehicle), settings, order)
    return driven if percepts else driven._replace(percepts=[])


@cache
def _workers_world(sim: SimSettings, vehicle: VehicleSettings) -> World:
    from selective_replay.worlds.driving import DrivingWorld

    world = DrivingWorld.of(sim, vehicle)
    world.simulated.shelf = Path(tempfile.gettempdir())  # The pool's own, which it removes.
    return world
