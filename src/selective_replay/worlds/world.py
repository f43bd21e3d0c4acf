"""What every world does: SUMO, a recording, a Gymnasium environment, or a wrapper of one."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any, Protocol

from selective_replay.agent.agent import Percept
from selective_replay.crossing.actions import Decision, Outcome, Verdict
from selective_replay.crossing.clip import Clip, Trace
from selective_replay.settings.sections import SimSettings, VehicleSettings
from selective_replay.worlds.task_files import AnyTask
from selective_replay.worlds.tasks import check_spans, gym_tasks


class World(Protocol):
    """An episode depends only on its task, its seed and the actions taken."""

    def reset(self, task: Any, seed: int) -> Percept: ...

    def step(self, action: int | Decision) -> tuple[Outcome, Percept]: ...

    def verdict(self) -> Verdict:
        """Return how the episode that has just ended counts in a score."""

    def trace(self) -> Trace | None:
        """Return what a driving ego did at each of its steps."""

    def clip(self, run_on: float = 0.0) -> Clip:
        """Return a driving episode, and so many seconds of the traffic after it."""


@contextmanager
def open_world(
    tasks: Mapping[str, AnyTask], sim: SimSettings, vehicle: VehicleSettings
) -> Iterator[World]:
    """Load only the simulator that the tasks need."""
    if environments := gym_tasks(tasks):
        from selective_replay.worlds.gym_world import GymWorld

        with closing(GymWorld(environments)) as gym_world:
            yield gym_world
    else:
        from selective_replay.worlds.driving import DrivingWorld

        check_spans(tasks, sim, vehicle)
        with closing(DrivingWorld(sim, vehicle)) as driving_world:
            yield driving_world
