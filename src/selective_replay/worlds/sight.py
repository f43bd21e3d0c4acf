"""What a simulated vehicle perceives: objects with a task's errors, tracked from step to step."""

import numpy as np

from selective_replay.crossing.actions import STEP_SECONDS
from selective_replay.scene.objects import Objects
from selective_replay.scene.tracks import with_rates
from selective_replay.scene.views import TrackedObjects
from selective_replay.worlds.task_files import Perception

PERFECT = Perception()
STEPS_BEFORE = 3
"""A vehicle has watched the traffic before its first decision, and so knows how it moves."""
_BACK = np.arange(-STEPS_BEFORE, 1)[:, None]
_VIEW_SPAN = 2**32
"""More than any simulated object's id, so that one number names an object in a view."""


class Sight:
    def __init__(self, perception: Perception, seed: int, start: float = 0.0) -> None:
        self._perception, self._seed, self._start = perception, seed, start
        self._perceived: list[Objects] = []
        """One for each step, from `STEPS_BEFORE` before the episode."""
        self.truth: list[TrackedObjects] = []
        """One for each step of the episode."""

    def look(self, objects: Objects, ego: complex) -> None:
        if (step := len(self._perceived) - STEPS_BEFORE) >= 0:
            time = self._start + step * STEP_SECONDS
            self.truth.append(TrackedObjects(time, objects, objects.size))
        if (perception := self._perception) != PERFECT:
            rng, count = np.random.default_rng((self._seed, step % 2**32)), objects.size
            seen: np.ndarray = np.greater_equal(rng.random(count), perception.missed)
            if perception.range:
                seen &= np.abs(objects.position - ego) <= perception.range
            x, y = rng.normal(0, perception.position_noise, (2, count))
            vx, vy = rng.normal(0, perception.velocity_noise, (2, count))
            objects = objects._replace(
                x=objects.x + x, y=objects.y + y, vx=objects.vx + vx, vy=objects.vy + vy
            )
            objects = objects if seen.all() else objects.only(seen)
        self._perceived.append(objects)

    def newest(self) -> TrackedObjects:
        """Return the newest objects, with the accelerations and turn rates of their tracks."""
        objects = _tracked(self._perceived[-1 - STEPS_BEFORE :], self._perceived[-1])
        return TrackedObjects(self.truth[-1].time, objects, objects.size)

    def views(self) -> list[TrackedObjects]:
        """Return the same for each step of the episode."""
        own = self._perceived[STEPS_BEFORE:]
        tracked, ends = (
            _tracked(self._perceived, Objects.joined(own)),
            np.cumsum([e.size for e in own]),
        )
        return [
            TrackedObjects(
                true.time,
                objects._replace(
                    acceleration=tracked.acceleration[end - objects.size : end],
                    turn_rate=tracked.turn_rate[end - objects.size : end],
                ),
                objects.size,
            )
            for true, objects, end in zip(self.truth, own, ends, strict=True)
        ]


def _tracked(views: list[Objects], objects: Objects) -> Objects:
    """`objects` are those of all the views from `STEPS_BEFORE` on."""
    if not objects.size:
        return objects
    ids, x, y, vx, vy, known = (
        np.concatenate([getattr(view, name) for view in views])
        for name in ("id", "x", "y", "vx", "vy", "velocity_known")
    )
    keys = _VIEW_SPAN * np.repeat(np.arange(len(views)), [view.size for view in views])
    keys += ids.astype(np.int64)
    order, wanted = np.argsort(keys), keys[-objects.size :] + _VIEW_SPAN * _BACK
    rows = order[np.searchsorted(keys[order], wanted)]
    found = keys[rows] == wanted
    positions = np.where(found, (x + 1j * y)[rows], np.nan)
    velocities = np.where(found & known[rows], (vx + 1j * vy)[rows], np.nan)
    return with_rates(objects, STEP_SECONDS * _BACK, positions, velocities)
