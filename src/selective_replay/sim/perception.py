"""What an imperfect vehicle sees of a scene."""

from dataclasses import replace

import numpy as np

from selective_replay.driving.scene import Scene
from selective_replay.sim.task_files import Perception

PERFECT = Perception()


def perceived(scene: Scene, perception: Perception, seed: int, step: int) -> Scene:
    """The errors depend on the moment alone, and not on which moments were looked at before."""
    if perception == PERFECT:
        return scene
    rng, objects = np.random.default_rng((seed, step)), scene.objects.copy()
    count = len(scene.object_ids)
    seen: np.ndarray = np.greater_equal(rng.random(count), perception.missed)
    if perception.range:
        seen &= np.hypot(objects[0] - scene.ego.x, objects[1] - scene.ego.y) <= perception.range
    objects[:2] += rng.normal(0, perception.position_noise, (2, count))
    objects[3:5] += rng.normal(0, perception.velocity_noise, (2, count))
    return replace(scene, objects=objects[:, seen], object_ids=scene.object_ids[seen])
