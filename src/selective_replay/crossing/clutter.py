"""Parked cars, posts and bystanders, which are added to counterfactual moments.

Simulated traffic has none, and one site has few. A policy that has never met them takes a parked
car for one that is about to pull out.
"""

from typing import NamedTuple

import numpy as np

from selective_replay.crossing.clip import Clip
from selective_replay.crossing.manoeuvres import Trajectories
from selective_replay.scene.footprints import Boxes, penetration
from selective_replay.scene.lanes import Lane, metres_outside, roads_among
from selective_replay.scene.objects import Label, Objects
from selective_replay.scene.route import lengths_along
from selective_replay.scene.scene import nearest_on

POOL = 48
"""Things that are placed along one route. Each moment draws from them."""
CLUTTERED = 0.4
MOST = 4
KINDS = (
    # The class, the lowest and highest length and width, and how often it comes.
    (Label.CAR, (3.8, 1.6), (6.5, 2.2), 0.4),
    (Label.TRUCK, (7.0, 2.3), (12.0, 2.6), 0.06),
    (Label.UNKNOWN, (0.1, 0.1), (1.5, 1.0), 0.2),
    (Label.PEDESTRIAN, (0.4, 0.4), (0.8, 0.8), 0.29),
    (Label.BICYCLE, (1.6, 0.5), (2.0, 0.8), 0.05),
)
AT_THE_KERB = 0.4
"""The part of the vehicles that are parked along the other roads, and not along the route."""
WALKING_SECONDS, WALKING_ROOM = 12.0, 0.7
NOISE = 0.12
FIRST_ID = 2**63


class Clutter(NamedTuple):
    objects: Objects
    owner: np.ndarray
    """The moment that each belongs to."""
    blocks: np.ndarray
    """For each, the first and the last distance at which the ego would overlap it."""

    def hit_after(self, paths: Trajectories) -> np.ndarray:
        """Return the seconds after which each moment's manoeuvres hit any of it, or infinity."""
        first, last = self.blocks[:, :1], self.blocks[:, 1:]
        own = paths.distances[self.owner]
        rows = self.owner[:, None] * own.shape[1] + np.arange(own.shape[1])
        hits = (own[..., -1] >= first) & (own[..., 0] <= last)
        seconds = np.full(paths.ends.shape, np.inf)
        reached = paths.times_at(rows, np.broadcast_to(first, rows.shape))
        np.minimum.at(seconds, self.owner, np.where(hits, reached, np.inf))
        return seconds


def clutter_for(clip: Clip, moments: int, rng: np.random.Generator) -> Clutter:
    pool, blocks = _pool(clip, rng)
    counts = rng.integers(1, MOST + 1, moments) * (rng.random(moments) < CLUTTERED)
    owner = np.repeat(np.arange(moments), counts)
    chosen = rng.integers(pool.size, size=len(owner))
    objects = pool.only(chosen)
    noise = NOISE * rng.uniform(-1, 1, moments).clip(min=0)[owner]
    place, velocity = noise * (rng.normal(size=(2, len(owner), 2)) @ (1, 1j))
    objects = objects.with_position(objects.position + place)
    return Clutter(objects.with_velocity(objects.velocity + velocity), owner, blocks[chosen])


def _pool(clip: Clip, rng: np.random.Generator) -> tuple[Objects, np.ndarray]:
    labels, lowest, highest, shares = map(np.array, zip(*KINDS, strict=True))
    kind = rng.choice(len(KINDS), POOL, p=shares)
    length, width = rng.uniform(lowest[kind], highest[kind]).T
    centre, along = clip.route.poses(rng.uniform(-6, clip.length + 12, POOL))
    # Most stand along or across the road, and the rest anyhow.
    square = rng.integers(4, size=POOL) * np.pi / 2 + rng.normal(0, 0.08, POOL)
    turn = np.where(rng.random(POOL) < 0.7, square, rng.uniform(-np.pi, np.pi, POOL))
    breadth = (np.abs(np.sin(turn)) * length + np.abs(np.cos(turn)) * width + clip.size.imag) / 2
    clearance = rng.exponential(3.0, POOL) - 2.0 * (rng.random(POOL) < 0.12)
    place = centre + rng.choice((-1j, 1j), POOL) * (breadth + clearance) * np.exp(1j * along)
    if roads := roads_among(clip.lanes):
        vehicles = np.isin(labels[kind], (Label.CAR, Label.TRUCK))
        for row in np.flatnonzero(vehicles & (rng.random(POOL) < AT_THE_KERB)):
            if spot := _kerb(roads, centre[row], width[row], rng):
                place[row], turn[row] = spot[0], spot[1] - along[row]
    walks = (labels[kind] == Label.PEDESTRIAN) & (rng.random(POOL) < 0.5)
    velocity = walks * rng.uniform(0.6, 1.8, POOL) * np.exp(1j * (along + turn))
    boxes = place.real, place.imag, along + turn, velocity.real, velocity.imag, length, width
    rates = {"acceleration": np.zeros(POOL), "turn_rate": np.zeros(POOL)}
    ids = np.arange(POOL, dtype=np.uint64) + np.uint64(FIRST_ID)
    pool = Objects.of(ids, np.transpose(boxes), label=labels[kind].astype(np.uint8), **rates)

    distances = np.arange(-25, clip.length + 20, 0.5)
    centres, yaws = clip.route.poses(distances)
    thing, cell = np.nonzero(np.abs(place[:, None] - centres) < 30)
    way = velocity[thing] * WALKING_SECONDS
    swept = pool.only(thing).with_position(place[thing] + way / 2)
    ego = Boxes(centres[cell], np.exp(1j * yaws[cell]), clip.size / 2)
    hit = penetration(ego, swept, clip.margin + WALKING_ROOM * walks[thing], way) > 0
    blocks = np.tile((np.inf, -np.inf), (POOL, 1))
    np.minimum.at(blocks[:, 0], thing[hit], distances[cell[hit]] - 0.25)
    np.maximum.at(blocks[:, 1], thing[hit], distances[cell[hit]] + 0.25)
    # Whoever would walk into the route is traffic, which is for the clip to show.
    kept = ~walks | np.isinf(blocks[:, 0])
    return pool.only(kept), blocks[kept]


def _kerb(
    roads: list[Lane], near: complex, width: float, rng: np.random.Generator
) -> tuple[complex, float] | None:
    """Return a place and a yaw beside one of the roads, unless another road is on both sides."""
    line, lane_width, *_ = roads[rng.integers(len(roads))]
    along = lengths_along(line)
    metres = np.clip(nearest_on(line, near)[0] + rng.uniform(-40, 10), 0, along[-1] - 0.1)
    start, end = np.interp((metres, metres + 0.1), along, line)
    yaw = float(np.angle(end - start))
    aside = (lane_width + width) / 2 + rng.uniform(-0.2, 1.5)
    places = start + rng.permutation([1j, -1j]) * aside * np.exp(1j * yaw)
    free = places[metres_outside(roads, places) > width / 2 - 0.3]
    return (free[0], yaw + np.pi * (rng.random() < 0.2)) if len(free) else None
