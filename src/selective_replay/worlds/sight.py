"""What a simulated vehicle perceives: objects with a task's errors, tracked from step to step."""

import math

import numpy as np

from selective_replay.crossing.actions import STEP_SECONDS
from selective_replay.scene.hidden import WatchedLanes
from selective_replay.scene.lookout import Lookout
from selective_replay.scene.objects import Objects
from selective_replay.scene.route import Route
from selective_replay.scene.tracks import with_rates
from selective_replay.scene.views import TrackedObjects
from selective_replay.scene.visibility import Occlusion, rims
from selective_replay.worlds.task_files import Perception

PERFECT = Perception()
STEPS_BEFORE = 3
"""A vehicle has watched the traffic before its first decision, and so knows how it moves."""
_BACK = np.arange(-STEPS_BEFORE, 1)[:, None]
_VIEW_SPAN = 2**32
"""More than any simulated object's id, so that one number names an object in a view."""


def occlusion_of(perception: Perception, walls: np.ndarray) -> Occlusion | None:
    if not (len(walls) or perception.range or perception.vehicles_hide):
        return None
    return Occlusion(walls, perception.range or math.inf, perception.vehicles_hide)


class Sight:
    def __init__(self, perception: Perception, seed: int, route: Route, start: float = 0.0) -> None:
        self._perception, self._seed, self._start = perception, seed, start
        self._route = route
        self.occlusion: Occlusion | None = None
        self._perceived: list[Objects] = []
        """One for each step from `STEPS_BEFORE` before the episode, with nothing in the way."""
        self.truth: list[TrackedObjects] = []
        """One for each step of the episode."""

    def block(self, occlusion: Occlusion, lanes: WatchedLanes, length: float) -> None:
        """Limit the view of a sensor at the front of an ego that is so long."""
        self.occlusion, self._lookout, self._nose = occlusion, Lookout(lanes), length / 2
        self._in_sight: list[Objects] = []
        self._blocked_views: list[TrackedObjects] = []

    def look(self, objects: Objects, distance: float | None) -> None:
        """`distance` is the ego's along its route, or None once its episode is over."""
        true, seen = objects, np.ones(objects.size, bool)
        if (step := len(self._perceived) - STEPS_BEFORE) >= 0:
            time = self._start + step * STEP_SECONDS
            self.truth.append(TrackedObjects(time, objects, objects.size))
        if (perception := self._perception) != PERFECT:
            rng, count = np.random.default_rng((self._seed, step % 2**32)), objects.size
            seen = np.greater_equal(rng.random(count), perception.missed)
            x, y = rng.normal(0, perception.position_noise, (2, count))
            vx, vy = rng.normal(0, perception.velocity_noise, (2, count))
            objects = objects._replace(
                x=objects.x + x, y=objects.y + y, vx=objects.vx + vx, vy=objects.vy + vy
            )
            objects = objects if seen.all() else objects.only(seen)
        self._perceived.append(objects)
        if self.occlusion and distance is not None:
            self._look_from(distance, self._start + step * STEP_SECONDS, true, seen)

    def _look_from(self, distance: float, time: float, true: Objects, detected: np.ndarray) -> None:
        assert self.occlusion
        centre, yaw = self._route.poses(distance)
        view = self.occlusion.view_from(complex(centre + self._nose * np.exp(1j * yaw)), true)
        shadows = view._replace(range=math.inf)
        seen = ~shadows.hides(rims(true)).all(axis=1)
        seen &= np.abs(true.position - centre) <= view.range
        self._in_sight.append(objects := self._perceived[-1].only(seen[detected]))
        if len(self._in_sight) > STEPS_BEFORE:
            objects = _tracked(self._in_sight[-1 - STEPS_BEFORE :], objects)
        known = self._lookout.with_kept(time, objects, shadows)
        hidden = self._lookout.phantoms(time, view)
        self._blocked_views.append(TrackedObjects(time, known, objects.size, hidden, view))

    def newest(self) -> TrackedObjects:
        """Return the newest objects, with the accelerations and turn rates of their tracks."""
        if self.occlusion:
            return self._blocked_views[-1]
        objects = _tracked(self._perceived[-1 - STEPS_BEFORE :], self._perceived[-1])
        return TrackedObjects(self.truth[-1].time, objects, objects.size)

    def views(self) -> list[TrackedObjects]:
        """Return the same for each step of the episode."""
        return self._blocked_views[STEPS_BEFORE:] if self.occlusion else self.unblocked()

    def unblocked(self) -> list[TrackedObjects]:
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
