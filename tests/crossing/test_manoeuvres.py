"""Planned manoeuvres, beside a vehicle that is driven a hundredth of a second at a time."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from selective_replay.crossing.manoeuvres import Egos, Manoeuvre, planned
from selective_replay.crossing.motion import Drivetrain, Limits
from selective_replay.scene.route import Route, even_steps

STEP = 0.01
STRAIGHT = Route.along(np.array([0, 1 + 0j]), even_steps(-50, 100), 0)
LIMITS = st.builds(
    Limits,
    acceleration=st.floats(0.8, 3.5),
    speed=st.floats(2, 14),
    deceleration=st.floats(1, 4),
    jerk=st.just(np.inf) | st.floats(1.5, 5),
    delay=st.sampled_from([0, 0.2, 0.5]),
    overrun=st.just(0.0),  # It is Autoware that overruns, and not this drivetrain.
)


def driven(limits, speed, command, seconds=40):
    vehicle = Drivetrain(limits, speed, STEP)
    return STEP * np.cumsum([vehicle.follow(command) for _ in range(round(seconds / STEP))])


def plans_for(limits, speed, distance=0.0, route=STRAIGHT):
    egos = Egos.of(distance, speed, limits.launch(), limits.braking(speed))
    return planned(route, 30.0, egos).only(0)


@given(LIMITS, st.floats(0, 1))
def test_going_and_braking_end_when_and_where_the_vehicle_does(limits, share):
    speed = share * limits.speed
    plans = plans_for(limits, speed)
    through = STEP * np.searchsorted(driven(limits, speed, limits.speed), 30)
    assert plans.ends[Manoeuvre.GO] == pytest.approx(through, abs=0.15, rel=0.03)
    assert plans.distances[Manoeuvre.BRAKE, -1] == pytest.approx(
        driven(limits, speed, 0, 20)[-1], abs=0.15
    )
    assert plans.distances[Manoeuvre.ADVANCE, -1] > plans.distances[Manoeuvre.BRAKE, -1]
    assert (np.diff(plans.times) >= 0).all() and (np.diff(plans.distances) >= 0).all()


def test_before_the_line_a_brake_rolls_up_to_it_unless_the_vehicle_already_waits():
    limits = Limits(2.6, 8, 3)
    ends = [
        plans_for(limits, *state).distances[Manoeuvre.BRAKE, -1]
        for state in ((8, -30), (8, -5), (0, -3))
    ]
    assert ends == pytest.approx([0, 64 / 6 - 5, -3])


def test_going_slows_down_in_time_for_a_curve():
    arc = 10 + 8j - 8j * np.exp(1j * np.linspace(0, np.pi / 2, 60))
    route = Route.along(np.concatenate(([0], arc, [18 + 60j])), even_steps(-50, 100), 0)
    plans = plans_for(Limits(2.6, 14, 3), 6, route=route.limited(route.curve_speeds(2.0), 3))
    distances, times = plans.distances[Manoeuvre.GO, 1:], plans.times[Manoeuvre.GO, 1:]
    speeds = np.diff(distances) / np.diff(times)
    assert speeds[(distances[:-1] > 12) & (distances[1:] < 20)] == pytest.approx(4, rel=0.05)
    assert (np.diff(speeds) / np.diff(times[1:] + times[:-1]) * 2).min() > -3.1
