"""One pass of a junction, as it is learned from, reported and replayed."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from selective_replay.crossing.actions import Decision, Result
from selective_replay.scene.lanes import Lane
from selective_replay.scene.launch import Braking, Launch
from selective_replay.scene.prediction import moved_on
from selective_replay.scene.route import Route
from selective_replay.scene.scene import Ego, Scene
from selective_replay.scene.views import TrackedObjects
from selective_replay.scene.visibility import Occlusion


class Step(NamedTuple):
    """The ego at one moment, and what was decided there."""

    time: float
    distance: float
    """Along the clip's route."""
    speed: float
    decision: Decision | None = None
    """The one in force. None where nobody was asked, as in a recorded drive."""
    scene: Scene | None = None
    """What the driver was shown, where that was kept."""


class Trace(NamedTuple):
    """The ego's own part of an episode, which is small enough to keep for every test."""

    steps: Sequence[Step]
    went: float | None
    """When the `go` began with which the ego left the line."""
    names: Mapping[int, str]
    """What the task's own files call the objects that were a cause."""


@dataclass(frozen=True, eq=False)
class Clip:
    """Times are on one clock, and places in one frame."""

    route: Route
    """Its distance is 0 where the ego's nose is at the stop line."""
    length: float
    """The distance at which the ego is through."""
    size: complex
    """The ego's length + i its width."""
    launch: Launch
    """How the ego sets off from rest."""
    braking: Braking
    steps: Sequence[Step]
    seen: Sequence[TrackedObjects]
    """What the vehicle perceived, with the accelerations and turn rates of its tracks."""
    result: Result
    truth: Sequence[TrackedObjects] | None = None
    """Where everyone really was. Only a simulator knows that."""
    margin: float = 0.0
    """Metres around the footprint within which a counterfactual counts as a collision."""
    lanes: tuple[Lane, ...] = ()
    occlusion: Occlusion | None = None
    """What limited a simulated view, if anything did."""
    unblocked: Sequence[TrackedObjects] = ()
    """With `occlusion`: what would have been perceived without it, at each step of `truth`."""

    def scene_at(self, time: float, oldest: float) -> Scene | None:
        """Return the scene from what had been seen by then, unless that is older than `oldest`."""
        number = bisect_left(self.steps, time, key=lambda step: step.time)
        around = self.steps[max(0, number - 1) : number + 1]
        if around[-1].time == time and around[-1].scene:
            return around[-1].scene
        newest = bisect_right(self.seen, time, key=lambda view: view.time) - 1
        if newest < 0 or (age := time - (view := self.seen[newest]).time) > oldest:
            return None
        times, *columns = np.array([step[:3] for step in around]).T
        distance, speed = (float(np.interp(time, times, column)) for column in columns)
        route = self.route.after(distance)
        centre, yaw = route.poses(0.0)
        line = np.append(centre, route.centre[route.distance > 0.25])
        return Scene(
            Ego(centre.real, centre.imag, float(yaw), speed, self.size.real, self.size.imag),
            np.array((line.real, line.imag)),
            moved_on(view.objects, age),
            time,
            max(self.length - distance, 0.01),
            (self.launch,),
            stop_line=-distance,
            closed_loop=True,
            braking=self.braking,
            route=route,
            lanes=self.lanes,
            hidden=view.hidden,
            visibility=view.visibility,
        )
