"""Whether a real vehicle does as it is told. A person, or another system, may overrule us."""

import math
from typing import NamedTuple

from selective_replay.crossing.motion import Limits
from selective_replay.scene.launch import Launch
from selective_replay.settings.sections import VehicleSettings

HYSTERESIS = 1.1
STOPPING_GRACE = 1.5
"""Seconds that a vehicle may take to slow down, on top of twice its braking time."""
TRACKING_ERROR = 0.5
"""Metres a second by which a controller may exceed a speed that it follows."""
OVERSHOOT = 1.5
"""Metres a second that a vehicle may still gain after it was told to slow down."""


class RealVehicle(NamedTuple):
    """What sets a real vehicle apart from a simulated one, which always obeys."""

    commanded: bool
    """False in shadow mode and in a recording, where a person drives."""
    standing_speed: float
    waiting_speed: float
    """A person who rolls no faster than this is still waiting."""
    go_within: float

    @classmethod
    def of(cls, vehicle: VehicleSettings, commanded: bool) -> "RealVehicle":
        waiting_speed = min(vehicle.creep_speed, 0.75 * vehicle.launch().speed)
        return cls(commanded, vehicle.stop_speed, waiting_speed, vehicle.go_within)

    @property
    def set_off_speed(self) -> float:
        return HYSTERESIS * self.waiting_speed


class Compliance:
    def __init__(self, limits: Limits, vehicle: RealVehicle) -> None:
        self._limits, self._vehicle = limits, vehicle
        self._sluggish = Launch(limits.acceleration, limits.speed).sluggish
        self._slows_by = self._lowest = math.inf

    def is_taken_over(self, time: float, speed: float, most: float) -> bool:
        """Whether it speeds up against our limit, or exceeds that for longer than brakes need."""
        limits = self._limits
        if speed <= max(self._vehicle.standing_speed, most and most + TRACKING_ERROR):
            self._slows_by = self._lowest = math.inf
            return False
        lag = limits.delay + (limits.acceleration + limits.deceleration) / limits.jerk
        if self._slows_by == math.inf:
            self._slows_by = time + STOPPING_GRACE + lag + 2 * speed / limits.deceleration
        self._lowest = min(self._lowest, speed)
        fastest = self._lowest + OVERSHOOT + limits.acceleration * lag
        return time > self._slows_by or speed > max(self._vehicle.set_off_speed, fastest)

    def is_held_back(self, going_for: float, speed: float, planned: float = math.inf) -> bool:
        """Whether something else has stopped a `go`, or lets the vehicle do no more than creep."""
        vehicle, limits = self._vehicle, self._limits
        seconds = going_for - limits.launch(-limits.deceleration).delay
        least = min(vehicle.waiting_speed, self._sluggish.speed_after(seconds) / 2, planned / 2)
        return seconds > vehicle.go_within and speed <= max(vehicle.standing_speed, least)
