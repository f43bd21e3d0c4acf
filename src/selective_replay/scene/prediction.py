"""Where objects will be if they carry on: timed footprints, under two motion models."""

import math
from typing import Any, NamedTuple

import numpy as np

from selective_replay.scene.objects import Label, Objects

SLICE_SECONDS = 0.25
MAX_SLICES = 240
LEAST_TURN_RATE = 1e-6
"""The closed form divides by the turn rate. This one bends a path by a millimetre in 100 m."""
TOP_SPEEDS = np.full(len(Label), 25.0)
"""By class: how fast an object is taken to come, from any direction, if its velocity is unknown."""
TOP_SPEEDS[[Label.BICYCLE, Label.PEDESTRIAN]] = 12.0, 5.0


class Prediction(NamedTuple):
    """Each motion as straight slices. All but `owner` and `times` have shape (motions, slices)."""

    owner: np.ndarray
    """The index of each motion's object."""
    times: np.ndarray
    """Where the slices begin and end: one more than there are slices."""
    start: np.ndarray
    shift: np.ndarray
    yaw: np.ndarray
    slack: np.ndarray
    """How far any point of the object may be from where the slice puts it."""


def predict(objects: Objects, horizon: float) -> Prediction:
    """Move each object at constant velocity, and at constant acceleration and turn rate too."""
    acceleration, turn_rate = _rates(objects)
    changing = np.flatnonzero((acceleration != 0) | (turn_rate != 0))
    owner, steady = np.append(np.arange(objects.size), changing), np.zeros(objects.size)
    acceleration = np.append(steady, acceleration[changing])[:, None]
    turn_rate = np.append(steady, turn_rate[changing])[:, None]
    slices = min(MAX_SLICES, max(1, math.ceil(horizon / SLICE_SECONDS)))
    step = horizon / slices
    times = step * np.arange(slices + 1)

    velocity, course = objects.velocity[:, None], np.exp(1j * objects.course[changing, None])
    speed = np.abs(velocity[owner])
    moving = _moving_time(speed, acceleration, times)
    rest = slice(objects.size, None)
    curved = course * _travel(speed[rest], acceleration[rest], turn_rate[rest], moving[rest])
    places = objects.position[owner, None] + np.concatenate((velocity * times, curved))
    turned = turn_rate * moving

    # A curve leaves its chord by at most its acceleration times an eighth of the time squared.
    fastest = speed + np.maximum(acceleration, 0) * times[1:]
    bending = np.abs(acceleration) + fastest * np.abs(turn_rate)
    swing = np.abs(turn_rate) * step / 2 * objects.reach[owner, None]
    slack = (bending * step**2 / 8 + swing) * (moving[:, 1:] > moving[:, :-1])
    slack += (TOP_SPEEDS[objects.label] * ~objects.velocity_known)[owner, None] * times[1:]
    yaw = objects.yaw[owner, None] + (turned[:, 1:] + turned[:, :-1]) / 2
    return Prediction(owner, times, places[:, :-1], places[:, 1:] - places[:, :-1], yaw, slack)


def moved_on(objects: Objects, seconds: float | np.ndarray) -> Objects:
    """Return the objects a short time later or earlier."""
    (acceleration, turn_rate), speed = _rates(objects), np.abs(objects.velocity)
    moving, course = _moving_time(speed, acceleration, seconds), np.exp(1j * objects.course)
    # Averaging the ends' velocities is exact for a steady motion, and near enough for the rest.
    velocity = (objects.velocity + course * acceleration * moving) * np.exp(1j * turn_rate * moving)
    position = objects.position + (objects.velocity + velocity) / 2 * moving
    turned = objects._replace(yaw=objects.yaw + turn_rate * moving)
    return turned.with_position(position).with_velocity(velocity)


def _rates(objects: Objects) -> tuple[np.ndarray, np.ndarray]:
    rates = np.array((objects.acceleration, objects.turn_rate))
    acceleration, turn_rate = np.where(np.isnan(rates) | ~objects.velocity_known, 0, rates)
    return acceleration, turn_rate


def _moving_time(speed: np.ndarray, acceleration: np.ndarray, times: Any) -> np.ndarray:
    """What brakes to a stop does not reverse, and what stands does not turn."""
    braking = acceleration < 0
    stops = np.where(braking, speed / np.where(braking, -acceleration, 1), np.inf)
    return np.minimum(times, np.where((speed == 0) & (acceleration == 0), 0, stops))


def _travel(
    speed: np.ndarray, acceleration: np.ndarray, turn_rate: np.ndarray, times: np.ndarray
) -> np.ndarray:
    """The CTRA model's displacement, as metres ahead + i metres to the left."""
    rate = np.where(np.abs(turn_rate) < LEAST_TURN_RATE, LEAST_TURN_RATE, turn_rate)
    turn = np.exp(1j * rate * times)
    swept = ((speed + acceleration * times) * turn - speed) / (1j * rate)
    return swept + acceleration * (turn - 1) / rate**2
