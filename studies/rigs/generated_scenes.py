"""Random crossings with their true motions, judged with Shapely and none of the package's geometry.

Motions are integrated in small steps, and the ego follows the exact curve of which the shield is
given only a polyline.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import shapely

STEP = 0.02
CLEAR_METRES, CLEAR_SECONDS = 1.0, 2.0
COARSE = 5
"""Clearance is judged at every fifth step."""
PAST = 0.6
UNIT_BOX = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j]) / 2


class Class(NamedTuple):
    label: int
    lengths: tuple[float, float]
    widths: tuple[float, float]
    top_speed: float
    tightest_radius: float


CLASSES = (
    Class(0, (0.2, 8), (0.1, 4), 10, 5),
    Class(1, (3.5, 5.5), (1.6, 2.1), 25, 5),
    Class(2, (6, 12), (2.2, 2.6), 22, 9),
    Class(3, (10, 18), (2.4, 2.6), 20, 11),
    Class(4, (5, 14), (2.2, 2.6), 20, 11),
    Class(5, (1.8, 2.4), (0.6, 1), 25, 4),
    Class(6, (1.5, 2), (0.5, 0.8), 10, 3),
    Class(7, (0.3, 1), (0.3, 1), 3, 2),
    Class(8, (0.4, 2), (0.2, 0.8), 6, 2),
)


@dataclass
class Vehicle:
    length: float
    width: float
    rear_axle: float
    """How far behind the centre the point is that follows the path."""
    start_speed: float
    delay: float
    acceleration: float
    top_speed: float
    crossing_length: float
    straight: float
    curvature: float
    arc: float

    def curve(self, along: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A straight, an arc and a straight, from the origin along x. Return points and yaws."""
        yaw = self.curvature * np.clip(along - self.straight, 0, self.arc)
        bend = (np.exp(1j * yaw) - 1) / (1j * self.curvature)
        after = np.maximum(along - self.straight - self.arc, 0) * np.exp(1j * yaw)
        return np.minimum(along, self.straight) + bend + after, yaw

    def poses(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the centre and the yaw at each step, until it is through."""
        times = np.arange(STEP / 2, 200, STEP)
        speeds = self.start_speed + self.acceleration * np.maximum(times - self.delay, 0)
        travelled = np.append(0, np.minimum(speeds, self.top_speed).cumsum() * STEP)
        point, yaw = self.curve(travelled[travelled <= self.crossing_length] - self.rear_axle)
        return point + self.rear_axle * np.exp(1j * yaw), yaw


@dataclass
class Other:
    label: int
    shape: str
    corners: np.ndarray
    length: float
    width: float
    position: complex
    yaw: float
    course: float
    speed: float
    acceleration: float
    turn_rate: float

    def poses(self, steps: int, steady: bool, step: float = STEP) -> tuple[np.ndarray, np.ndarray]:
        acceleration, turn_rate = (0, 0) if steady else (self.acceleration, self.turn_rate)
        speeds = np.maximum(self.speed + acceleration * step * (np.arange(steps - 1) + 0.5), 0)
        turned = np.append(0, (turn_rate * step * (speeds > 0)).cumsum())
        moves = speeds * step * np.exp(1j * (self.course + (turned[1:] + turned[:-1]) / 2))
        return self.position + np.append(0, moves.cumsum()), self.yaw + turned


def random_vehicle(rng: np.random.Generator) -> Vehicle:
    length = rng.uniform(2.5, 6) if rng.random() < 0.8 else rng.uniform(6, 18)
    radius = rng.uniform(max(6, 1.2 * length), 60) * rng.choice((-1, 1))
    top_speed = rng.uniform(2.5, 20)
    return Vehicle(
        length=length,
        width=rng.uniform(1.2, 2.6),
        rear_axle=0.3 * length * (rng.random() < 0.5),
        start_speed=rng.uniform(0, 2) * (rng.random() < 0.25),
        delay=0.0,
        acceleration=rng.uniform(0.5, 4),
        top_speed=top_speed,
        crossing_length=rng.uniform(8, 60),
        straight=rng.uniform(0, 15),
        curvature=1 / radius,
        arc=abs(radius) * rng.uniform(0, 2) * (rng.random() < 0.7),
    )


def random_other(rng: np.random.Generator, ego: np.ndarray) -> Other:
    """One of its two motions is aimed near the ego, in place and in time."""
    label, lengths, widths, top_speed, tightest = CLASSES[rng.integers(len(CLASSES))]
    length, width, shape = rng.uniform(*lengths), rng.uniform(*widths), "box"
    corners = UNIT_BOX.real * length + 1j * UNIT_BOX.imag * width
    if label in (0, 7, 8) and rng.random() < 0.4:
        shape, width = "cylinder", length
        corners = length / 2 * np.exp(2j * np.pi * np.arange(48) / 48)
    elif rng.random() < (0.7 if label == 0 else 0.1):
        angles = (np.arange(count := rng.integers(4, 12)) + rng.uniform(0, 0.9, count)) / count
        star = rng.uniform(0.1, 0.5, count) * np.exp(2j * np.pi * angles)
        shape, corners = "polygon", star.real * length + 1j * star.imag * width
    speed = rng.uniform(0, top_speed) * (rng.random() < 0.75)
    acceleration = rng.uniform(-4, 3) * min(1, top_speed / 15) * (rng.random() < 0.5)
    turn_rate = rng.uniform(-1, 1) * min(speed / tightest, 5 / max(speed, 5)) * (rng.random() < 0.5)
    course = rng.uniform(-np.pi, np.pi)
    yaw = rng.uniform(-np.pi, np.pi) if label in (0, 7) and speed > 0.2 else course
    other = Other(
        label, shape, corners, length, width, 0j, yaw, course, speed, acceleration, turn_rate
    )
    when = rng.integers(len(ego))
    arrives = max(2, when + round(rng.normal(0, 3) / STEP))
    target = ego[when] + complex(*rng.normal(0, 4, 2))
    other.position = target - other.poses(arrives, rng.random() < 0.5)[0][-1]
    return other


class Verdict(NamedTuple):
    overlaps: bool
    clear: bool


def judge(vehicle: Vehicle, others: list[Other]) -> Verdict:
    centre, yaw = vehicle.poses()
    body = UNIT_BOX.real * vehicle.length + 1j * UNIT_BOX.imag * vehicle.width
    lead = round(CLEAR_SECONDS / STEP)
    steps = np.arange(len(centre))
    own, shift = np.meshgrid(
        np.append(steps[::COARSE], steps[-1]), np.arange(-lead, lead + 1, COARSE)
    )
    apart_in_time = own.ravel(), (own + shift).ravel().clip(min=0)
    clear = True
    for other in others:
        reach = np.abs(body).max() + np.abs(other.corners).max()
        for steady in (True, False):
            place, heading = other.poses(len(centre) + lead, steady)
            for (mine, theirs), metres in (((steps, steps), 0), (apart_in_time, CLEAR_METRES)):
                distance = np.abs(centre[mine] - place[theirs])
                near = np.flatnonzero(distance <= reach + metres)
                if len(near) and (clear or not metres):
                    near = near[np.argsort(distance[near])]
                    for part in (near[:20], near[20:]):  # The nearest mostly settle it.
                        egos = _polygons(body, centre[mine[part]], yaw[mine[part]])
                        them = _polygons(other.corners, place[theirs[part]], heading[theirs[part]])
                        if shapely.dwithin(egos, them, metres).any():
                            if not metres:
                                return Verdict(True, False)
                            clear = False
                            break
    return Verdict(False, clear)


def _polygons(corners: np.ndarray, centres: np.ndarray, yaws: np.ndarray) -> np.ndarray:
    points = centres[:, None] + np.exp(1j * yaws)[:, None] * corners
    return shapely.polygons(np.stack((points.real, points.imag), axis=-1))
