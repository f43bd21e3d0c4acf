"""How the ego moves along its path when it is given a speed."""

import math
from collections import deque
from dataclasses import replace
from typing import NamedTuple

from selective_replay.scene.launch import Braking, Launch
from selective_replay.scene.scene import Scene
from selective_replay.settings.sections import VehicleSettings

CREEP_SPEED, PULLING_UP_SPEED = 1.0, 1.8
"""The second is for a creep that still has some metres before it reaches anyone's lane."""
APPROACH_SPEED = 8.0
"""The most at which a simulated vehicle rolls up to a junction where it must give way."""
USUAL_LATERAL_ACCELERATION = 3.0
LIMIT_OVERRUN = 0.6
"""Autoware adds 0.3 m to the stop for a velocity limit, and eases off over as much again."""


class Limits(NamedTuple):
    """What the vehicle can do along its path."""

    acceleration: float
    speed: float
    deceleration: float
    jerk: float = math.inf
    delay: float = 0.0
    overrun: float = 0.0
    """Metres by which a stop ends further on than all these say."""

    @classmethod
    def of(cls, vehicle: VehicleSettings, launch: Launch) -> "Limits":
        jerk = vehicle.jerk or math.inf
        overrun = LIMIT_OVERRUN if vehicle.onboard and vehicle.output == "velocity_limit" else 0.0
        return cls(*launch[:2], vehicle.deceleration, jerk, vehicle.delay, overrun)

    @property
    def creep_speed(self) -> float:
        return min(CREEP_SPEED, self.speed / 2)

    def launch(self, acceleration: float = 0.0, going_for: float = 0.0) -> Launch:
        """Return how it would speed up from now. The time that jerk costs is part of the delay."""
        lacking = max(0.0, self.acceleration - acceleration)
        delay = max(0.0, self.delay - going_for) + lacking**2 / (2 * self.jerk * self.acceleration)
        return Launch(self.acceleration, self.speed, delay)

    def braking(self, speed: float, acceleration: float = 0.0) -> Braking:
        """Return a plain stop that ends where the real one would, if that began now."""
        deceleration = self.deceleration
        if speed < 0.1:
            return Braking(deceleration, self.delay + deceleration / (2 * self.jerk))
        delay = min(self.delay, speed / -acceleration) if acceleration < 0 else self.delay
        later = speed + acceleration * delay
        metres = (speed + later) / 2 * delay
        if self.jerk < math.inf:
            stands = (acceleration + math.sqrt(acceleration**2 + 2 * self.jerk * later)) / self.jerk
            ramp = max(0.0, min(stands, (acceleration + deceleration) / self.jerk))
            metres += (later + (acceleration / 2 - self.jerk * ramp / 6) * ramp) * ramp
            later += (acceleration - self.jerk * ramp / 2) * ramp
        metres += (later**2 - speed**2) / (2 * deceleration)
        # As a delay, the overrun of a vehicle that barely moves would be endless.
        return Braking(deceleration, max(0.0, metres / speed) + self.overrun / max(speed, 1.0))


def with_vehicle(scene: Scene, vehicle: VehicleSettings) -> Scene:
    """Return the scene with what it leaves to the settings filled in."""
    if scene.crossing_length and scene.launches and scene.braking and scene.route:
        return scene
    limits = Limits.of(vehicle, vehicle.launch())
    lag = limits.launch().delay
    scene = replace(
        scene,
        crossing_length=scene.crossing_length or vehicle.crossing_length,
        launches=scene.launches
        or tuple(e._replace(delay=max(e.delay, lag)) for e in vehicle.launches),
        braking=scene.braking or limits.braking(max(0.0, scene.ego.speed)),
    )
    # A planner's path is that of the odometry's frame, and a simulator's that of the centre.
    pivot = vehicle.centre_ahead if vehicle.onboard else 0.0
    return scene if scene.route else replace(scene, route=scene.route_from_path(pivot))


class Drivetrain:
    """A simulated vehicle's answer to the speeds that it is commanded, a step at a time."""

    def __init__(self, limits: Limits, speed: float, step: float) -> None:
        self._limits, self._step = limits, step
        self._commands = deque([speed] * round(limits.delay / step))
        self.speed, self._acceleration = speed, 0.0

    def follow(self, command: float) -> float:
        """Return the speed at the end of the next step."""
        self._commands.append(command)
        wanted, limits, step = self._commands.popleft(), self._limits, self._step
        most, least = limits.acceleration, -limits.deceleration
        if limits.jerk < math.inf:
            # It eases off in time to level out at the wanted speed, unless that is a stop.
            easing = math.sqrt(2 * limits.jerk * abs(wanted - self.speed))
            most, least = min(most, easing), max(least, -easing) if wanted else least
            change = limits.jerk * step
            most, least = (
                min(max(each, self._acceleration - change), self._acceleration + change)
                for each in (most, least)
            )
        speed = max(0.0, min(max(wanted, self.speed + least * step), self.speed + most * step))
        self._acceleration = (speed - self.speed) / step if speed else 0.0
        self.speed = speed
        return speed
