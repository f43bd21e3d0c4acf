"""One world for all driving tasks, simulated or recorded."""

from collections.abc import Callable

from selective_replay.crossing.actions import Decision, Outcome, Verdict
from selective_replay.crossing.clip import Clip, Trace
from selective_replay.crossing.machine import Command
from selective_replay.scene.scene import Scene
from selective_replay.settings.sections import SimSettings, VehicleSettings
from selective_replay.worlds.recorded.world import RecordedWorld
from selective_replay.worlds.sumo.world import SumoWorld
from selective_replay.worlds.task_files import DrivingTask, RecordedTask

GUI_SPEED = 2


class DrivingWorld:
    def __init__(self, sim: SimSettings, vehicle: VehicleSettings) -> None:
        speed = sim.speed or (GUI_SPEED if sim.backend == "gui" else 0)
        self.simulated = SumoWorld(sim, vehicle, speed)
        self.recorded = RecordedWorld(sim, vehicle, speed)
        self.current: SumoWorld | RecordedWorld = self.simulated
        self.on_step: Callable[[Scene, Command], None] | None = None
        """For watching: it is given each step's scene, and the command that is carried out next."""

    def reset(self, task: DrivingTask, seed: int) -> Scene:
        if isinstance(task, RecordedTask):
            self.current = self.recorded
            return self.recorded.reset(task, seed)
        self.current = self.simulated
        return self.simulated.reset(task, seed)

    def step(self, action: int | Decision) -> tuple[Outcome, Scene]:
        self.current.on_step = self.on_step
        return self.current.step(action)

    @property
    def decision(self) -> Decision:
        """The one in force, for whoever watches a step."""
        decision = self.current.steps[-1].decision
        assert decision
        return decision

    def verdict(self) -> Verdict:
        return self.current.verdict()

    def trace(self) -> Trace:
        return self.current.trace()

    def clip(self, run_on: float = 0.0) -> Clip:
        return self.current.clip(run_on)

    def close(self) -> None:
        self.simulated.close()
