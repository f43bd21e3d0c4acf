"""What an imperfect vehicle sees of a scene."""

from dataclasses import replace

import numpy as np

from selective_replay.scene.scene import Scene
from selective_replay.worlds.task_files import Perception

PERFECT = Perception()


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
