"""What all driving worlds share: waiting at a stop line, the time-out, and imperfect perception."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from selective_replay.agent.actions import (
    GO,
    STEP_SECONDS,
    WAIT_STEPS,
    Outcome,
    Result,
    Verdict,
    check_action,
)
from selective_replay.errors import InputError
from selective_replay.scene.scene import Scene
from selective_replay.worlds.task_files import Perception

PERFECT = Perception()


class StopLineWorld(ABC):
    """Episodes that depend only on their task, their seed and the actions taken."""

    def __init__(self, timeout: float, speed: float) -> None:
        """`speed` slows it down to so many times real time. 0 does not."""
        self._pause = STEP_SECONDS / speed if speed else 0
        self._timeout_steps = round(timeout / STEP_SECONDS)
        self._steps = 0
        self._result: Result | None = None
        self.on_step: Callable[[Scene], None] | None = None
        """For watching: it is given the scene after each 0.2 s step, within an action too."""

    @abstractmethod
    def scene(self) -> Scene: ...

    @abstractmethod
    def _cross(self) -> Result:
        """Go, and advance until the crossing has ended."""

    def step(self, action: int) -> tuple[Outcome, Scene]:
        check_action(action)
        if self._result is not Result.ONGOING:
            raise InputError("no episode is under way: call reset first")
        if action == GO:
            before, result = self._steps, self._cross()
            outcome = Outcome(GO, self._steps - before, result)
        else:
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

    def verdict(self) -> Verdict:
        assert self._result is not None
        return self.verdict_after(self._steps, self._result)

    def verdict_after(self, steps: int, result: Result) -> Verdict:
        """A crossing runs to its end, so that it can be learned from, but a late one fails."""
        late = result is Result.SUCCESS and steps > self._timeout_steps
        return Verdict(Result.TIMEOUT if late else result, steps * STEP_SECONDS)

    def _advance(self) -> None:
        self._steps += 1
        if self.on_step:
            self.on_step(self.scene())
        if self._pause:
            time.sleep(self._pause)


def perceived(scene: Scene, perception: Perception, seed: int, step: int) -> Scene:
    """The errors depend on the moment alone, and not on which moments were looked at before."""
    if perception == PERFECT:
        return scene
    rng, objects = np.random.default_rng((seed, step)), scene.objects
    count = objects.size
    seen: np.ndarray = np.greater_equal(rng.random(count), perception.missed)
    if perception.range:
        seen &= np.hypot(objects.x - scene.ego.x, objects.y - scene.ego.y) <= perception.range
    x, y = rng.normal(0, perception.position_noise, (2, count)) + np.array((objects.x, objects.y))
    vx, vy = rng.normal(0, perception.velocity_noise, (2, count))
    blurred = objects._replace(x=x, y=y, vx=objects.vx + vx, vy=objects.vy + vy)
    return replace(scene, objects=blurred.only(seen))
