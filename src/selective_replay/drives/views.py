"""Bringing a stretch of object messages into the odometry's frame."""

from collections.abc import Callable, Iterable

import numpy as np

from selective_replay.drives.frames import Frames
from selective_replay.drives.objects import Sighting
from selective_replay.drives.tracking import Tracker, View

OWN_RADIUS = 1.0
"""An object this close to the vehicle's centre is the vehicle itself, as in CARLA's lists."""


def views_of(
    sightings: Iterable[Sighting],
    frames: Frames,
    target: str,
    centres: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    tracker: Tracker,
    twist_frame: str,
) -> list[View]:
    ordered = sorted({each.time: each for each in sightings}.values(), key=lambda each: each.time)
    times = np.array([each.time for each in ordered])
    transforms = np.tile(np.eye(4), (len(ordered), 1, 1))
    # An empty list says the same in any frame, and often names none.
    for frame in {each.frame for each in ordered if each.ids}:
        own = np.array([each.frame == frame for each in ordered])
        transforms[own] = frames.between(frame, target, times[own])
    views = []
    for sighting, transform, centre in zip(ordered, transforms, centres(times)[0], strict=True):
        if np.isfinite(transform).all():
            objects = sighting.placed(transform, twist_frame)
            others = np.flatnonzero(np.abs(objects[0] + 1j * objects[1] - centre) > OWN_RADIUS)
            names = [sighting.ids[index] for index in others]
            views.append(tracker.follow(sighting.time, objects[:, others], names))
    return views
