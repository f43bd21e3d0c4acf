"""What a simulated vehicle perceives: objects with a task's errors, tracked from step to step."""

import numpy as np

from selective_replay.crossing.actions import STEP_SECONDS
from selective_replay.perception.tracking import TrackedObjects
from selective_replay.scene.objects import Objects
from selective_replay.scene.tracks import Tracks
from selective_replay.worlds.task_files import Perception

PERFECT = Perception()
STEPS_BEFORE = 3
"""A vehicle has watched the traffic before its first decision, and so knows how it moves."""


class Sight:
    def __init__(self, perception: Perception, seed: int) -> None:
        self._perception, self._seed = perception, seed
        self.views: list[TrackedObjects] = []
        """One for each step, from `STEPS_BEFORE` before the episode, whose start is time 0."""

    def look(self, objects: Objects, ego: complex) -> None:
        step = len(self.views) - STEPS_BEFORE
        if (perception := self._perception) != PERFECT:
            rng, count = np.random.default_rng((self._seed, step % 2**32)), objects.size
            seen: np.ndarray = np.greater_equal(rng.random(count), perception.missed)
            if perception.range:
                seen &= np.abs(objects.position - ego) <= perception.range
            x, y = rng.normal(0, perception.position_noise, (2, count))
            vx, vy = rng.normal(0, perception.velocity_noise, (2, count))
            objects = objects._replace(
                x=objects.x + x, y=objects.y + y, vx=objects.vx + vx, vy=objects.vy + vy
            ).only(seen)
        self.views.append(TrackedObjects(step * STEP_SECONDS, objects, objects.size))

    def tracked(self) -> Objects:
        """Return the newest objects, with the accelerations and turn rates of their tracks."""
        tracks = Tracks()
        for time, objects, _ in self.views[-1 - STEPS_BEFORE :]:
            tracks.add(time, objects)
        return tracks.completed(self.views[-1].objects)
