"""Where objects will be if they carry on: timed footprints, by two models and given paths."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from selective_replay.scene.lanes import Lane, roads_among
from selective_replay.scene.objects import Label, Objects
from selective_replay.scene.ways import NO_WAY, Ways

SLICE_SECONDS = 0.25
MAX_SLICES = 240
LEAST_TURN_RATE = 1e-6
"""The closed form divides by the turn rate. This one bends a path by a millimetre in 100 m."""
LANE_SLICE_SECONDS = 0.4
ON_COURSE, OFF_THE_LANE = np.cos(np.radians(15)), 0.3
"""How well a vehicle that keeps to its lane is aligned with it, and the metres that it juts out."""
TIGHTEST_BEND, WIDEST_BEND = 25.0, 200.0
"""Radii. A tighter curve is a turn that may end at any moment, and a wider one may be noise."""
MOVING = 0.5
WAITS_WITHIN, SETTING_OFF = 20.0, 2.0
"""Metres within which a standing vehicle may be waiting for another, and its m/s² afterwards."""
TOP_SPEEDS = np.full(len(Label), 25.0)
"""By class: how fast an object is taken to come, from any direction, if its velocity is unknown."""
TOP_SPEEDS[[Label.BICYCLE, Label.PEDESTRIAN]] = 12.0, 5.0


class Slices(NamedTuple):
    """Timed footprints: parts of motions, in each of which an object slides along a line."""

    owner: np.ndarray
    """The index of the object."""
    begins: np.ndarray
    ends: np.ndarray
    start: np.ndarray
    velocity: np.ndarray
    yaw: np.ndarray
    slack: np.ndarray
    """How far any point of the object may be from where the slice puts it."""
    growth: np.ndarray
    """By how much the slack grows in a second."""

    def only(self, which: Any) -> "Slices":
        return Slices(*(column[which] for column in self))


NO_SLICES = Slices(np.empty(0, np.intp), *np.empty((len(Slices._fields) - 1, 0)))

Predictor = Callable[[Objects, float], Slices]
"""From objects, and the seconds to look ahead."""


def constant_velocity(objects: Objects, horizon: float) -> Slices:
    zeros, growth = np.zeros(objects.size), TOP_SPEEDS[objects.label] * ~objects.velocity_known
    motion = objects.position, objects.velocity, objects.yaw
    return Slices(np.arange(objects.size), zeros, zeros + horizon, *motion, zeros, growth)


def constant_rates(objects: Objects, horizon: float) -> Slices:
    """The CTRA model: a constant turn rate and acceleration, for the objects that have either."""
    rates = _rates(objects)
    owner = np.flatnonzero((rates[0] != 0) | (rates[1] != 0))
    acceleration, turn_rate, speed, course, position, yaw, reach = (
        column[owner, None]
        for column in (
            *(*rates, np.abs(objects.velocity), objects.course),
            *(objects.position, objects.yaw, objects.reach),
        )
    )
    count = min(MAX_SLICES, max(1, math.ceil(horizon / SLICE_SECONDS)))
    step = horizon / count
    times = step * np.arange(count + 1)
    moving = _moving_time(speed, acceleration, times)
    places = position + np.exp(1j * course) * _travel(speed, acceleration, turn_rate, moving)

    # A curve leaves its chord by at most its acceleration times an eighth of the time squared.
    fastest = speed + np.maximum(acceleration, 0) * times[1:]
    bending = np.abs(acceleration) + fastest * np.abs(turn_rate)
    swing = np.abs(turn_rate) * step / 2 * reach
    slack = ((bending * step**2 / 8 + swing) * (moving[:, 1:] > moving[:, :-1])).ravel()
    begins = np.tile(times[:-1], len(owner))
    return Slices(
        owner=owner.repeat(count),
        begins=begins,
        ends=begins + step,
        start=places[:, :-1].ravel(),
        velocity=(places[:, 1:] - places[:, :-1]).ravel() / step,
        yaw=(yaw + turn_rate * (moving[:, 1:] + moving[:, :-1]) / 2).ravel(),
        slack=slack,
        growth=np.zeros_like(slack),
    )


def given_paths(objects: Objects, horizon: float) -> Slices:
    """The paths that came with the objects, as far as those reach."""
    found = [(row, path) for row, own in enumerate(objects.paths) for path in own or ()]
    if not found:
        return NO_SLICES
    rows, paths = zip(*found, strict=True)
    time, position, yaw = map(np.concatenate, zip(*paths, strict=True))
    number = np.repeat(np.arange(len(paths)), [len(path.time) for path in paths])
    first = np.flatnonzero((number[1:] == number[:-1]) & (time[1:] > 0) & (time[:-1] < horizon))
    owner, leg = np.array(rows)[number[first]], position[first + 1] - position[first]
    turn = np.angle(np.exp(1j * (yaw[first + 1] - yaw[first])))
    velocity, begins = leg / (time[first + 1] - time[first]), np.maximum(time[first], 0)
    # An arc leaves its chord by an eighth of its length for each radian that it turns.
    slack = np.abs(turn) * (objects.reach[owner] / 2 + np.abs(leg) / 8)
    start = position[first] + velocity * (begins - time[first])
    motion = start, velocity, yaw[first] + turn / 2
    return Slices(owner, begins, time[first + 1], *motion, slack, np.zeros_like(slack))


def along_lanes(objects: Objects, horizon: float, lanes: Sequence[Lane]) -> Slices:
    """Each vehicle that drives in a lane follows it, both with its acceleration and without."""
    moving = np.flatnonzero(np.abs(objects.velocity) > MOVING)
    if not (len(moving) and (roads := roads_among(lanes))):
        return NO_SLICES
    ways, rates = Ways(roads), _rates(objects)[0][moving]
    followers = ways.followers(objects.only(moving))
    steady = np.flatnonzero(followers.way != NO_WAY)
    changing = steady[rates[followers.object[steady]] != 0]
    followers = followers.only(np.append(steady, changing))
    owner, rate = moving[followers.object], rates[followers.object, None]
    speed, rate[: len(steady)] = np.abs(objects.velocity[owner, None]), 0

    count = min(MAX_SLICES, math.ceil(horizon / LANE_SLICE_SECONDS))
    times = np.arange(count + 1) * (step := horizon / count)
    change = np.where(rate < 0, speed, np.maximum(followers.speed_limit[:, None] - speed, 0))
    lasting = np.minimum(times, change / (np.abs(rate) + 1e-6))
    metres = followers.along[:, None] + speed * times + rate * lasting * (times - lasting / 2)
    way, aside = followers.way[:, None], followers.aside[:, None]
    places, headings = ways.frames.points(way, metres, aside)
    row, first = np.nonzero(metres[:, 1:] < ways.frames.lengths[way])
    velocity, begins = (places[row, first + 1] - places[row, first]) / step, times[first]
    yaw, zeros = np.angle(headings[row, first] + headings[row, first + 1]), np.zeros(len(row))
    motion = places[row, first], velocity, yaw
    return Slices(owner[row], begins, begins + step, *motion, zeros, zeros)


def lane_keepers(objects: Objects, on_lanes: Slices) -> np.ndarray:
    """Return which objects move just as their slices of `along_lanes` begin."""
    first, keeps = on_lanes.only(on_lanes.begins == 0), np.zeros(objects.size, bool)
    inside = np.abs(first.start - objects.position[first.owner]) < OFF_THE_LANE
    keeps[first.owner[inside & (np.cos(first.yaw - objects.course[first.owner]) > ON_COURSE)]] = 1
    return keeps


def on_other_bends(objects: Objects, on_lanes: Slices) -> np.ndarray:
    """Return which vehicles are in none of those lanes, and curve as gently as a road does."""
    curvature = np.abs(_rates(objects)[1]) / np.maximum(np.abs(objects.velocity), MOVING)
    bends = (curvature > 1 / WIDEST_BEND) & (curvature < 1 / TIGHTEST_BEND)
    bends[on_lanes.owner] = False
    return bends & (objects.label != Label.PEDESTRIAN)


def with_waiting_ones_set_off(objects: Objects) -> Objects:
    """A vehicle that stands while traffic moves nearby may be giving way, and go at any moment.

    Once that traffic has gone, one that still stands is left standing, so nobody waits for ever.
    """
    moves = np.abs(objects.velocity) > MOVING
    if not len(standing := np.flatnonzero(~moves & ~objects.vulnerable)):
        return objects
    apart = np.abs(objects.position[standing, None] - objects.position[moves])
    waits = standing[(apart < WAITS_WITHIN).any(axis=1)]
    velocity, acceleration = objects.velocity.copy(), objects.acceleration.copy()
    velocity[waits], acceleration[waits] = (
        1.1 * MOVING * np.exp(1j * objects.yaw[waits]),
        SETTING_OFF,
    )
    return objects._replace(acceleration=acceleration).with_velocity(velocity)


def moved_on(objects: Objects, seconds: float | np.ndarray) -> Objects:
    """Return the objects a short time later or earlier."""
    (acceleration, turn_rate), speed = _rates(objects), np.abs(objects.velocity)
    moving, course = _moving_time(speed, acceleration, seconds), np.exp(1j * objects.course)
    # Averaging the ends' velocities is exact for a steady motion, and near enough for the rest.
    velocity = (objects.velocity + course * acceleration * moving) * np.exp(1j * turn_rate * moving)
    position = objects.position + (objects.velocity + velocity) / 2 * moving
    turned = objects._replace(yaw=objects.yaw + turn_rate * moving)
    if any(objects.paths):
        turned = turned._replace(paths=_paths_later(objects, seconds))
    return turned.with_position(position).with_velocity(velocity)


def _paths_later(objects: Objects, seconds: float | np.ndarray) -> np.ndarray:
    both = zip(objects.paths, np.broadcast_to(seconds, objects.size), strict=True)
    later = (own and tuple(p._replace(time=p.time - gone) for p in own) for own, gone in both)
    return np.fromiter(later, object, objects.size)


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
    turn = np.exp(1j * (rate * times))
    swept = ((speed + acceleration * times) * turn - speed) * (-1j / rate)
    return swept + (turn - 1) * (acceleration / rate**2)
