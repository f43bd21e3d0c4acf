"""Drawing a family's member from a seed. Tests meet roads that no run trains on."""

import math
from typing import NamedTuple

import numpy as np

from selective_replay.scene.launch import Launch
from selective_replay.worlds.task_files import (
    Family,
    Perception,
    Shape,
    SlowTraffic,
    Traffic,
    Vehicles,
)

ROADS = 32
"""In a family. Training's seeds are even and those of tests odd, so each has 16 of its own."""
SIDEWAYS_ACCELERATION = 3.5
"""The most that drivers accept in a curve."""
SIDE_STREET_LIMITS = 2.5, 8.5
MIX = {"van": 0.4, "truck": 0.2, "bus": 0.15, "motorcycle": 0.25}
MANOEUVRES = {
    "bend": ("left", "right"),
    "roundabout": ("forward",),
    "turning": ("left", "forward"),
    "crosswalk": ("left", "right"),
    "occluded": ("forward", "left"),
}


class Road(NamedTuple):
    """A member's network and traffic. It is described as if traffic kept to the right."""

    shape: Shape
    radius: float
    left_hand: bool
    inside: bool
    """Whether the ego waits on the inner side of a bend."""
    manoeuvre: str
    traffic: Traffic
    turning: float
    people: float
    stop_sign: bool = False
    side_street: bool = False


def road_of(family: Family, seed: int) -> Road:
    number = seed % ROADS
    # A Latin hypercube: each value's range is cut into equal parts, and each road has one.
    rng = np.random.default_rng(0)
    parts = [(rng.permutation(ROADS // 2)[number // 2] * 2 + number % 2) for _ in range(6)]
    radii = family.radius if seed % 2 else family.training_radius or family.radius
    ranges = radii, family.speed_limit, family.rate, family.mixed
    radius, limit, rate, mixed, turning, people = (
        float(low + (high - low) * part / (ROADS - 1))
        for part, (low, high) in zip(parts, (*ranges, family.turning, family.people), strict=True)
    )
    # Steps of five spread the side streets over the manoeuvres and both sides of the road.
    rank = 5 * number % ROADS / ROADS
    if side_street := seed % 2 == 0 and rank < family.side_streets:
        slowest, fastest = SIDE_STREET_LIMITS
        limit = slowest * (fastest / slowest) ** (rank / family.side_streets)
    if family.family in ("bend", "roundabout"):
        limit = min(limit, math.sqrt(SIDEWAYS_ACCELERATION * radius))
    vehicles = Vehicles(car=1 - mixed, **{kind: mixed * share for kind, share in MIX.items()})
    traffic = SlowTraffic(rate=rate, speed_limit=limit, vehicles=vehicles)
    ways = MANOEUVRES[family.family]
    left_hand, inside, way = bool(number & 2), bool(number & 4), ways[number // 8 % len(ways)]
    layout = family.family, radius, left_hand, inside, way
    return Road(*layout, traffic, turning, people, family.stop_sign, side_street)


def ego_of(family: Family, road: Road, seed: int) -> tuple[Launch, Perception]:
    """These need no network of their own, so they differ in every episode."""
    rng = np.random.default_rng(seed)
    acceleration, speed, noise, reach = (
        rng.uniform(*ends)
        for ends in (family.acceleration, family.go_speed, family.noise, family.range)
    )
    launch = Launch(acceleration, min(speed, road.traffic.speed_limit))
    return launch, Perception(
        range=reach, position_noise=noise, velocity_noise=noise, vehicles_hide=family.vehicles_hide
    )
