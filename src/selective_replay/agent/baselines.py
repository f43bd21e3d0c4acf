"""Policies that need no learning."""

from collections.abc import Callable
from functools import partial

import numpy as np

from selective_replay.crossing.actions import ACTIONS, GO, LONGEST_WAIT, SHORTEST_WAIT
from selective_replay.agent.encoders import CREEPING_SPEED, PATH_DISTANCES, arrivals
from selective_replay.scene.scene import Scene

Decide = Callable[[Scene], int]

BASELINES = ("go", "wait", "random", "ttc")
ASSUMED_ACCELERATION = 2.6
USUAL_PASSING = 0.45
"""Seconds in which a car at speed is past. What is slower or longer stays in the way."""


def time_to_collision(scene: Scene, gap: float) -> int:
    """Go if nobody would be within `gap` seconds of the ego at any point of its path."""
    point, seconds, other = arrivals(scene, scene.points_ahead(PATH_DISTANCES))
    nose_arrives = np.sqrt(2 * PATH_DISTANCES[point] / ASSUMED_ACCELERATION)
    tail_leaves = np.sqrt(2 * (PATH_DISTANCES[point] + scene.ego.length) / ASSUMED_ACCELERATION)
    objects = scene.objects
    speed = np.maximum(np.hypot(objects.vx[other], objects.vy[other]), CREEPING_SPEED)
    passing = (objects.length[other] + scene.ego.width) / speed
    lingering = np.maximum(passing - USUAL_PASSING, 0) * (seconds >= 0)
    too_close = (seconds + lingering > nose_arrives - gap) & (seconds < tail_leaves + gap)
    return SHORTEST_WAIT if too_close.any() else GO


def baseline(name: str, seed: int, ttc_gap: float) -> Decide:
    rng = np.random.default_rng(seed)
    policies: dict[str, Decide] = {
        "go": lambda scene: GO,
        "wait": lambda scene: LONGEST_WAIT,
        "random": lambda scene: int(rng.integers(len(ACTIONS))),
        "ttc": partial(time_to_collision, gap=ttc_gap),
    }
    return policies[name]
