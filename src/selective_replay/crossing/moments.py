"""Drawing the places, speeds and vehicles from which a clip's traffic is replayed."""

import numpy as np

from selective_replay.crossing.clip import Clip
from selective_replay.crossing.counterfactuals import BEFORE_THE_LINE
from selective_replay.crossing.manoeuvres import Egos
from selective_replay.crossing.motion import APPROACH_SPEED
from selective_replay.scene.route import UNLIMITED, Route

OTHER_VEHICLES = 0.35
"""The part of the moments with another vehicle than the clip's own."""
SHUTTLE = (0.8, 1.8, 0.0, 0.9, 0.0), (1.6, 5.0, 0.9, 3.0, 0.7)
CAR = (1.4, 5.0, -0.1, 2.0, -0.1), (3.5, 14.0, 0.5, 4.5, 0.4)
"""The lowest and the highest acceleration, top speed, delay, deceleration and braking delay."""
LATERAL_ACCELERATIONS = 1.8, 3.6
AT_THE_LINE, APPROACHING = 0.3, 0.45
"""The part of the moments from rest that are at the line, and of the rolling ones before it."""


def rolling_route(clip: Clip, rng: np.random.Generator) -> Route:
    """Return the clip's route with the limits of a vehicle that need not stop at the line."""
    route = clip.route
    speeds = route.curve_speeds(rng.uniform(*LATERAL_ACCELERATIONS))
    speeds = np.minimum(speeds, np.where(route.distance < 0, APPROACH_SPEED, UNLIMITED))
    return route.limited(speeds, clip.braking.deceleration)


def from_rest(clip: Clip, route: Route, count: int, rng: np.random.Generator) -> Egos:
    """Return egos that wait at the line, or have set off from there and may since have braked."""
    egos = _vehicles(clip, count, rng)
    waiting = rng.random(count) < AT_THE_LINE
    short = rng.uniform(0, 3, count) * (rng.random(count) < 0.25)
    distance = np.where(waiting, -short, clip.length * rng.random(count) ** 2.5)
    fastest = np.sqrt(2 * egos.acceleration * np.maximum(distance, 0))
    return _placed(egos, route, distance, fastest, rng)


def rolling(clip: Clip, route: Route, count: int, rng: np.random.Generator) -> Egos:
    """Return egos that roll up to the line, or have passed it without a stop."""
    egos, before = _vehicles(clip, count, rng), rng.random(count) < APPROACHING
    share = rng.random(count)
    distance = np.where(before, -0.8 * BEFORE_THE_LINE * share**1.5, clip.length * share**2)
    entry = APPROACH_SPEED * rng.random(count) ** 0.5
    beyond = np.sqrt(entry**2 + 2 * egos.acceleration * np.maximum(distance, 0))
    stoppable = np.sqrt(2 * egos.deceleration * np.abs(distance))
    fastest = np.where(before, np.maximum(stoppable, entry * (rng.random(count) < 0.4)), beyond)
    return _placed(egos, route, distance, fastest, rng)


def _vehicles(clip: Clip, count: int, rng: np.random.Generator) -> Egos:
    columns = np.array(Egos.of(np.zeros(count), 0, clip.launch, clip.braking))
    other = np.flatnonzero(rng.random(count) < OTHER_VEHICLES)
    for rows, ranges in zip((other[::2], other[1::2]), (SHUTTLE, CAR), strict=True):
        columns[2:, rows] = rng.uniform(*ranges, (len(rows), len(ranges[0]))).T
    return Egos(*columns)


def _placed(
    egos: Egos, route: Route, distance: np.ndarray, fastest: np.ndarray, rng: np.random.Generator
) -> Egos:
    """A tenth of them stand, and two fifths are as fast as they can be."""
    fastest = np.minimum(fastest, np.minimum(egos.top_speed, route.speeds(distance)))
    speed = fastest * rng.uniform(-0.2, 1.8, len(distance)).clip(0, 1)
    # A vehicle that is already speeding up has no delay left.
    spent = (speed > 0) & (rng.random(len(distance)) < 0.5)
    delay = np.where(spent, np.minimum(egos.launch_delay, 0), egos.launch_delay)
    return egos._replace(distance=distance, speed=speed, launch_delay=delay)
