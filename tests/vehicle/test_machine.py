"""`Crossing` by itself, with a drivetrain that is slow to answer."""

import pytest

from selective_replay.crossing.actions import CREEP, GO, Decision
from selective_replay.crossing.compliance import RealVehicle
from selective_replay.crossing.machine import STOP_SIGN, Crossing, Phase, Place
from selective_replay.crossing.motion import Drivetrain, Limits
from selective_replay.settings.sections import VehicleSettings

STEP = 0.05
CAR, SHUTTLE = Limits(2.6, 8, 3, delay=0.1), Limits(1, 2.8, 1, jerk=0.5, delay=0.5)


@pytest.mark.parametrize("limits", [CAR, SHUTTLE])
@pytest.mark.parametrize("action", [GO, CREEP])
def test_a_stop_sign_is_never_passed_without_a_stop(limits, action):
    crossing = Crossing(limits, RealVehicle.of(VehicleSettings(go_speed=limits.speed), True))
    drivetrain, ahead, stood_at = Drivetrain(limits, limits.speed, STEP), 30.0, None
    for step in range(2000):
        crossing.update(step * STEP, drivetrain.speed, Place(ahead, ahead + 10, must_stop=True))
        if crossing.phase is Phase.LEAVING:
            break
        if stood_at is None and drivetrain.speed <= 0.2:
            stood_at = ahead
        crossing.follow(Decision(action, revocable=True))
        assert crossing.is_ours
        assert (crossing.command.reason == STOP_SIGN) == (stood_at is None)
        ahead -= STEP * drivetrain.follow(crossing.command.speed)
    assert (crossing.phase, -0.1 < stood_at < 5) == (Phase.LEAVING, True)
