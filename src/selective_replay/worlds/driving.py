"""One world for all driving tasks, simulated or recorded."""

from collections.abc import Callable

from selective_replay.crossing.actions import Outcome, Verdict
from selective_replay.scene.scene import Scene
from selective_replay.settings.sections import SimSettings, VehicleSettings
from selective_replay.worlds.recorded.world import RecordedWorld
from selective_replay.worlds.sumo.world import SumoWorld
from selective_replay.worlds.task_files import DrivingTask, RecordedTask

GUI_SPEED = 2


class DrivingWorld:
    def __init__(
        self, backend: str, timeout: float, speed: float = 0, vehicle: VehicleSettings | None = None
    ) -> None:
        self.simulated = SumoWorld(backend, timeout, speed, vehicle)
        self.recorded = RecordedWorld(timeout, speed, vehicle or VehicleSettings())
        self.current: SumoWorld | RecordedWorld = self.simulated
        self.on_step: Callable[[Scene], None] | None = None
        """For watching: it is given the scene after each 0.2 s step, within an action too."""

    @classmethod
    def of(cls, sim: SimSettings, vehicle: VehicleSettings) -> "DrivingWorld":
        speed = sim.speed or (GUI_SPEED if sim.backend == "gui" else 0)
        return cls(sim.backend, sim.timeout, speed, vehicle)

    def reset(self, task: DrivingTask, seed: int) -> Scene:
        if isinstance(task, RecordedTask):
            self.current = self.recorded
            return self.recorded.reset(task, seed)
        self.current = self.simulated
        return self.simulated.reset(task, seed)

    def step(self, action: int) -> tuple[Outcome, Scene]:
        self.current.on_step = self.on_step
        return self.current.step(action)

    def verdict(self) -> Verdict:
        return self.current.verdict()

    def counterfactuals(self) -> list[Outcome | None]:
        return self.current.counterfactuals()

    def close(self) -> None:
        self.simulated.close()
