"""What all driving worlds share: waiting at a stop line, the time-out, and counterfactuals."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from selective_replay.crossing.actions import (
    GO,
    STEP_SECONDS,
    WAIT_STEPS,
    Outcome,
    Result,
    Verdict,
    check_action,
)
from selective_replay.errors import InputError
from selective_replay.scene.objects import Objects
from selective_replay.scene.scene import Ego, Scene
from selective_replay.settings.sections import VehicleSettings
from selective_replay.vehicle.counterfactuals import Counterfactuals, PlannedPassage
from selective_replay.worlds.sight import Sight
from selective_replay.worlds.task_files import Perception


class StopLineWorld(ABC):
    """Episodes that depend only on their task, their seed and the actions taken."""

    def __init__(self, timeout: float, speed: float, vehicle: VehicleSettings) -> None:
        """`speed` slows it down to so many times real time. 0 does not."""
        self._pause = STEP_SECONDS / speed if speed else 0
        self._timeout_steps = round(timeout / STEP_SECONDS)
        self._vehicle, self._steps = vehicle, 0
        self._result: Result | None = None
        self.on_step: Callable[[Scene], None] | None = None
        """For watching: it is given the scene after each 0.2 s step, within an action too."""

    @abstractmethod
    def _objects(self) -> Objects:
        """Return the others as they truly are now."""

    @abstractmethod
    def _ego(self) -> Ego: ...

    @abstractmethod
    def _scene(self, objects: Objects) -> Scene: ...

    def scene(self) -> Scene:
        return self._scene(self._sight.tracked())

    def counterfactuals(self) -> list[Outcome | None]:
        """Return what going would have done, for each wait of the episode that has just ended."""
        if not self._waits:
            return []
        times = STEP_SECONDS * np.arange(self._steps_waited + 1)
        passage = PlannedPassage(self._first, times[-1])
        future = Counterfactuals(passage, self._sight.views, times, self._vehicle)
        return list(map(future.outcome, self._waits))

    @abstractmethod
    def _cross(self) -> Result:
        """Go, and advance until the crossing has ended."""

    def _begin(self, perception: Perception, seed: int) -> None:
        """Start an episode. The caller then looks at each step up to 0."""
        self._steps, self._steps_waited, self._result = 0, 0, Result.ONGOING
        self._sight = Sight(perception, seed)
        self._waits: list[int] = []

    def step(self, action: int) -> tuple[Outcome, Scene]:
        check_action(action)
        if self._result is not Result.ONGOING:
            raise InputError("no episode is under way: call reset first")
        if action == GO:
            before, result = self._steps, self._cross()
            outcome = Outcome(GO, self._steps - before, result)
        else:
            if not self._waits:
                self._first = self._scene(self._sight.views[-1].objects)
            self._waits.append(self._steps)
            outcome = self.wait_from(self._steps, action)
            self.wait_until(self._steps + int(outcome.steps))
        self._result = outcome.result
        return outcome, self.scene()

    def wait_from(self, step: int, action: int) -> Outcome:
        """Return what comes of a wait that begins at this step. No traffic changes that."""
        end = min(step + WAIT_STEPS[action], self._timeout_steps)
        result = Result.ONGOING if end < self._timeout_steps else Result.TIMEOUT
        return Outcome(action, end - step, result)

    def wait_until(self, step: int) -> None:
        while self._steps < step:
            self._advance()
        self._steps_waited = self._steps

    def verdict(self) -> Verdict:
        assert self._result is not None
        return self.verdict_after(self._steps_waited, self._steps, self._result)

    def verdict_after(self, waited: int, steps: int, result: Result) -> Verdict:
        """A crossing runs to its end, so that it can be learned from, but a late one fails."""
        late = result is Result.SUCCESS and steps > self._timeout_steps
        counted = Result.TIMEOUT if late else result
        return Verdict(counted, steps * STEP_SECONDS, waited=waited * STEP_SECONDS)

    def _advance(self) -> None:
        self._steps += 1
        self._sight.look(self._objects(), self._ego().position)
        if self.on_step:
            self.on_step(self.scene())
        if self._pause:
            time.sleep(self._pause)
