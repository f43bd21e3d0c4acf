"""Policies that need no learning."""

from collections.abc import Callable
from functools import partial

import numpy as np

from selective_replay.agent.encoders import CREEPING_SPEED, PATH_DISTANCES, arrivals
from selective_replay.agent.paper import unasked
from selective_replay.crossing.actions import ACTIONS, BRAKE, GO, LONGEST_WAIT, Decision
from selective_replay.scene.launch import arrival_times
from selective_replay.scene.scene import Scene
from selective_replay.settings.sections import USUAL_LAUNCH

Decide = Callable[[Scene], Decision]

BASELINES = ("go", "wait", "random", "ttc")
USUAL_PASSING = 0.45
"""Seconds in which a car at speed is past. What is slower or longer stays in the way."""


def time_to_collision(scene: Scene, gap: float) -> Decision:
    """Go if nobody would be within `gap` seconds of the ego at any point of its path."""
    if decision := unasked(scene):
        return decision
    point, seconds, other = arrivals(scene, scene.points_ahead(PATH_DISTANCES))
    launches = [each.after(0) for each in scene.launches or (USUAL_LAUNCH,)]
    nose_arrives = arrival_times(launches, PATH_DISTANCES[point], 0.0)[0]
    tail_leaves = arrival_times(launches, PATH_DISTANCES[point] + scene.ego.length, 0.0)[1]
    # The path's points are only roughly where footprints meet, and a slow launch magnifies that.
    own = arrival_times(launches, PATH_DISTANCES[2:3], 0.0)[1]
    gap *= max(1.0, float(own[0] / USUAL_LAUNCH.times(PATH_DISTANCES[2])))
    objects = scene.objects
    speed = np.maximum(np.hypot(objects.vx[other], objects.vy[other]), CREEPING_SPEED)
    passing = (objects.length[other] + scene.ego.width) / speed
    lingering = np.maximum(passing - USUAL_PASSING, 0) * (seconds >= 0)
    too_close = (seconds + lingering > nose_arrives - gap) & (seconds < tail_leaves + gap)
    if not too_close.any():
        return Decision(GO)
    cause = int(objects.id[other[too_close][seconds[too_close].argmin()]])
    return Decision(BRAKE, reason="the time to a collision is too short", cause=cause)


def first_to_arrive(scene: Scene) -> int | None:
    """Return the id of the next object to reach the ego's path, if any is headed there."""
    _, seconds, other = arrivals(scene, scene.points_ahead(PATH_DISTANCES))
    coming = seconds >= 0
    return int(scene.objects.id[other[coming][seconds[coming].argmin()]]) if coming.any() else None


def _at_random(rng: np.random.Generator, scene: Scene) -> Decision:
    if decision := unasked(scene):
        return decision
    action = int(rng.integers(len(ACTIONS)))
    return Decision(action, reason="it waits at random" if action != GO else "")


def _always(decision: Decision, _: Scene) -> Decision:
    return decision._replace()


def baseline(name: str, seed: int, ttc_gap: float) -> Decide:
    policies: dict[str, Decide] = {
        "go": partial(_always, Decision(GO)),
        "wait": partial(_always, Decision(LONGEST_WAIT, reason="it always waits")),
        "random": partial(_at_random, np.random.default_rng(seed)),
        "ttc": partial(time_to_collision, gap=ttc_gap),
    }
    return policies[name]


def draws_at_random(policy: object) -> bool:
    """Such a baseline draws from one stream, so its episodes must be driven in turn."""
    return getattr(policy, "func", None) is _at_random
