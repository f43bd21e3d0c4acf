"""Generated traffic and faults of the inputs, judged by a roll-out that shares no product code."""

import copy
from itertools import groupby

import numpy as np
import pytest

from selective_replay.crossing.actions import Result

from tests.support.maps import junction
from tests.support.rig import Rig
from tests.support.road import ACROSS, PEDESTRIAN, STEP, Thing, crossing_car

LINE, EXIT, NOSE = 30.0, 45.0, 2.5
"""The map's stop line and the end of its junction, along x."""
IN_TIME = 0.5
"""Seconds for which a way out must be in sight, for the vehicle to have to take it."""
FAULTS = "none", "odometry", "objects", "decisions", "clock", "slide"


def traffic(rng):
    """Cars cross in two lanes, and are seen from afar. A pedestrian steps out without a warning."""
    things = [
        crossing_car(LINE + rng.choice([7.5, 11]), rng.uniform(2, 12), rng.uniform(7, 15))
        for _ in range(rng.integers(4))
    ]
    if rng.random() < 0.7:
        appears, place = rng.uniform(0, 6), LINE + rng.uniform(13, 16) - 2.5j
        things.append(Thing(place, ACROSS, 1.4, **PEDESTRIAN, at=appears, since=appears))
    return things


def escapes(car, speed):
    """Whether a car that is given this speed from now on is clear of everyone."""
    car = copy.copy(car)
    for _ in range(round(15 / STEP)):
        car.step(speed)
    return not car.hits


def is_clear(car):
    """Whether nothing comes anywhere near the ego's way over the next seconds."""
    times = car.time + np.arange(-0.5, 12, 0.25)
    return all(abs(each.place_at(time).imag) > 8 for each in car.things for time in times)


def longest(steps):
    """Return the most seconds for which it is true on end."""
    return STEP * max((len(list(run)) for true, run in groupby(steps) if true), default=0)


def drive(folder, seed):
    """Return the rig, and each step's car with whether its inputs had been whole for a while."""
    rng = np.random.default_rng(seed)
    has_map, speed = rng.random() < 0.5, rng.choice([0, rng.uniform(2.5, 8)])
    start = LINE - NOSE - (speed and (25 if has_map else 1 + speed**2 / 4))
    setting = (
        f"vehicle.map={junction(folder, LINE + 1)[0]}" if has_map else "vehicle.crossing_length=20"
    )
    rig = Rig(setting, x=start, speed=speed, things=traffic(rng))
    fault, begins, lasts = FAULTS[seed % len(FAULTS)], rng.uniform(0.5, 7), rng.uniform(0.3, 1.8)
    step, slide = rng.choice([-5, -0.6, 0.4, 1.9, 30]), rng.uniform(-1, 1) * rng.choice([1, 1j])
    car, history = rig.car, []
    car.override = speed
    while not (rig.told or car.hits) and car.time < 40:
        now = fault if begins <= car.time < begins + lasts else "none"
        rig.answers = now != "decisions"
        car.clock_error = step * (fault == "clock" and car.time >= begins)
        car.misplaced += slide * STEP * (now == "slide")
        rig.drive(STEP, odometry=now != "odometry", objects=now != "objects")
        car.override = None if rig.command is not None or not speed else car.speed
        whole = fault == "none" or not begins <= car.time < begins + lasts + IN_TIME
        history.append((copy.copy(car), whole))
    return rig, history, has_map, start


@pytest.mark.parametrize("seed", range(24))
def test_it_is_safe_and_live_and_truthful(tmp_path, seed):
    rig, history, has_map, start = drive(tmp_path, seed)
    car = rig.car
    if car.hits:
        seen = max(each.since for each in car.things)
        for speed in (0, 8):
            way_out = (whole and e.time >= seen and escapes(e, speed) for e, whole in history)
            assert longest(way_out) < IN_TIME
        return
    assert [each[1] for each in rig.told] == [Result.SUCCESS]
    # A position that is wrong on the map is all that it has to go by.
    slack = 0.2 + has_map * max(0, car.misplaced.real)
    assert car.x - NOSE >= (EXIT if has_map else start - NOSE + 20) - slack
    assert longest(whole and e.speed < 0.1 and is_clear(e) for e, whole in history) <= 3
