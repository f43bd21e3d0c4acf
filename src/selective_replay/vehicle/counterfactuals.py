"""Would going earlier have hit someone? The others are taken to drive just as they did."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from selective_replay.crossing.actions import GO, STEP_SECONDS, Outcome, Result
from selective_replay.perception.tracking import TrackedObjects
from selective_replay.scene.footprints import Boxes, ego_along_path, penetration
from selective_replay.scene.objects import Objects
from selective_replay.scene.scene import Scene
from selective_replay.settings.sections import VehicleSettings
from selective_replay.vehicle.contact import TOUCH
from selective_replay.vehicle.passage import Passage

TICKS_IN_STEP = 4
TICK = STEP_SECONDS / TICKS_IN_STEP
MAX_AGE = 0.26
"""Seconds from a message within which its objects count as seen."""
GUESS_SECONDS = 2.0
"""How long an object that was lost from view, or not yet found, may still have been there."""
GRAZE = 0.04
"""Metres of overlap times seconds, up to which a touch is too close to call."""
ALIGNED = np.radians(5)
SAME_WAY = np.radians(30)
GRID_METRES = 0.05


class _Traffic(NamedTuple):
    """Each object near the path at each tick, in the order of the ticks."""

    tick: np.ndarray
    objects: Objects
    guessed: np.ndarray


class PlannedPassage:
    """A simulated vehicle's: it stands until `left_at`, and then does as its scene says."""

    def __init__(self, scene: Scene, left_at: float) -> None:
        self._launch, self.left_at = scene.launches[0], left_at
        self.length = scene.crossing_length
        self.seconds = float(self._launch.times(np.array(self.length)))
        self._along = np.arange(0, scene.crossing_length + 5, 0.25)
        self._ego = ego_along_path(scene, self._along, pivot=0)
        self._yaws = np.unwrap(np.angle(self._ego.heading))

    def distances(self, times: np.ndarray) -> np.ndarray:
        return self._launch.distances(times - self.left_at) * (times > self.left_at)

    def speeds(self, times: np.ndarray) -> np.ndarray:
        return np.zeros_like(times)

    def launch_times(self, distances: np.ndarray, speed: float) -> np.ndarray:
        return self._launch.times(distances, speed)

    def footprints(self, distances: np.ndarray) -> Boxes:
        centre = np.interp(distances, self._along, self._ego.centre)
        heading = np.exp(1j * np.interp(distances, self._along, self._yaws))
        return self._ego._replace(centre=centre, heading=heading)


class Counterfactuals:
    """What going would have done at each of `times`: a step apart, up to when the vehicle went."""

    def __init__(
        self,
        passage: Passage | PlannedPassage,
        views: Sequence[TrackedObjects],
        times: np.ndarray,
        vehicle: VehicleSettings,
    ) -> None:
        self._passage, self._vehicle, self._times = passage, vehicle, times
        # What follows the passage was not seen, so nothing later is needed.
        self._ticks = int((views[-1].time + MAX_AGE - times[0]) / TICK) + 1
        clock = times[0] + TICK * np.arange(max(0, self._ticks))
        ages = _ages(clock, np.array([view.time for view in views]))
        self._blind = np.append(0, ages > MAX_AGE).cumsum()
        start = passage.distances(times).min()
        self._traffic = self._near(views, np.arange(start, passage.length + 2))

        real = passage.distances(
            np.arange(times[0], passage.left_at + passage.seconds + TICK, TICK)
        )
        rows, ticks, depth = self._depths(0, real, vehicle.margin)
        # What the vehicle really passed within the margin, such as a bollard, is given none.
        self._margins = vehicle.margin * ~np.isin(
            self._traffic.objects.id, self._traffic.objects.id[rows[depth > 0]]
        )
        # A long wait beside a neighbour would add the sensors' errors up to a collision.
        waiting = ticks < (len(times) - 1) * TICKS_IN_STEP
        overlap = (depth - vehicle.margin - TOUCH * waiting)[~self._traffic.guessed[rows]]
        self.contradicted = bool(overlap.clip(min=0).sum() * TICK > GRAZE)
        """Whether the real drive seems to collide, which speaks of a wrong size or frame."""

    def outcome(self, moment: int) -> Outcome | None:
        """None where the future was not seen, or is too close to call."""
        time = np.array(self._times[moment])
        start = float(self._passage.distances(time))
        # Going from further back is through at the same place.
        ahead = np.arange(0, self._passage.length - start + GRID_METRES, GRID_METRES)
        when = self._passage.launch_times(ahead, float(self._passage.speeds(time)))
        return self._judge(
            moment, start + np.interp(np.arange(0, when[-1] + TICK, TICK), when, ahead)
        )

    def _judge(self, moment: int, distances: np.ndarray) -> Outcome | None:
        """`distances` says where the ego is at each tick after the moment."""
        first, after = moment * TICKS_IN_STEP, moment * TICKS_IN_STEP + len(distances)
        rows, elapsed, depth = self._depths(moment, distances, self._margins)
        seen, guessed = depths = np.zeros((2, len(distances)))
        np.maximum.at(depths, (self._traffic.guessed[rows].astype(np.intp), elapsed), depth)
        if after > self._ticks or self._blind[after] > self._blind[first]:
            return None
        if seen.sum() * TICK > GRAZE:
            return Outcome(GO, np.argmax(seen > 0) / TICKS_IN_STEP, Result.COLLISION)
        if seen.any() or guessed.any():
            return None
        return Outcome(GO, (len(distances) - 1) / TICKS_IN_STEP, Result.SUCCESS)

    def _depths(
        self, moment: int, distances: np.ndarray, margins: float | np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return rows of the traffic, their ticks since the moment, and their depth in the ego."""
        traffic, ego, first = (
            self._traffic,
            self._passage.footprints(distances),
            moment * TICKS_IN_STEP,
        )
        span = slice(*np.searchsorted(traffic.tick, (first, first + len(distances))))
        others, elapsed = traffic.objects.only(span), traffic.tick[span] - first
        offset = (others.position - ego.centre[elapsed]) / ego.heading[elapsed]
        close = np.flatnonzero(np.abs(offset) < others.reach + abs(ego.half) + self._vehicle.margin)
        rows, others, elapsed = span.start + close, others.only(close), elapsed[close]
        margins = np.broadcast_to(margins, traffic.tick.shape)[rows]
        depth = penetration(ego.only(elapsed), others, margins)

        # Once the ego has turned into its lane, keeping the distance is up to whoever follows.
        turning = np.flatnonzero(np.abs(np.angle(ego.heading / ego.heading[-1])) > ALIGNED)
        merged = turning.max(initial=0) + self._vehicle.merge_seconds / TICK
        same_way = np.abs(np.angle(np.exp(1j * others.yaw) / ego.heading[elapsed])) < SAME_WAY
        hits = np.flatnonzero(depth > 0)
        for first_hit in hits[np.unique(others.id[hits], return_index=True)[1]]:
            from_behind = same_way[first_hit] and offset[close[first_hit]].real < -ego.half.real
            if from_behind and elapsed[first_hit] > merged:
                depth[others.id == others.id[first_hit]] = 0
        return rows, elapsed, depth

    def _near(self, views: Sequence[TrackedObjects], distances: np.ndarray) -> _Traffic:
        times = np.concatenate([np.full(v.detected, v.time - self._times[0]) for v in views])
        objects = Objects.joined([view.objects.only(slice(view.detected)) for view in views])
        order = np.lexsort((times, objects.id))
        times, objects = times[order], objects.only(order)
        # Each detection speaks for the ticks that are nearer to it than to its object's other ones.
        same = objects.id[1:] == objects.id[:-1]
        halfway = np.where(same, np.diff(times) / 2, np.inf).clip(max=GUESS_SECONDS)
        first = np.ceil((times - np.append(GUESS_SECONDS, halfway)) / TICK).clip(0, self._ticks)
        stop = np.ceil((times + np.append(halfway, GUESS_SECONDS)) / TICK).clip(0, self._ticks)
        counts = (stop - first).astype(np.intp)
        row = np.repeat(np.arange(len(times)), counts)
        tick = (first - counts.cumsum() + counts).astype(np.intp)[row] + np.arange(len(row))
        age = tick * TICK - times[row]
        place = objects.position[row] + age * objects.velocity[row]

        line, _, half, _ = self._passage.footprints(distances)
        reach = objects.reach[row] + abs(half) + self._vehicle.margin + 1
        near = np.flatnonzero(
            np.abs(place - line.mean()) < reach + np.abs(line - line.mean()).max()
        )
        near = near[np.argsort(tick[near], kind="stable")]
        others = objects.only(row[near]).with_position(place[near])
        return _Traffic(tick[near], others, np.abs(age[near]) > MAX_AGE)


def _ages(at: np.ndarray, times: np.ndarray) -> np.ndarray:
    after = np.searchsorted(times, at).clip(max=len(times) - 1)
    return np.minimum(np.abs(times[after] - at), np.abs(times[(after - 1).clip(min=0)] - at))
