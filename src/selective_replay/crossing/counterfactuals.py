"""What would other motions of the ego have met? The others are taken to drive just as they did."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from selective_replay.crossing.actions import GO, STEP_SECONDS, Outcome, Result
from selective_replay.crossing.clip import Clip
from selective_replay.crossing.collision import TICK, Occupancy, Traffic
from selective_replay.crossing.manoeuvres import Egos, Manoeuvre, Trajectories, planned
from selective_replay.scene.objects import Objects
from selective_replay.scene.route import Route
from selective_replay.scene.views import TrackedObjects

MAX_AGE = 0.26
"""Seconds from a message within which its objects count as seen."""
GUESS_SECONDS = 2.0
"""How long an object that was lost from view, or not yet found, may still have been there."""
GRAZE = 0.04
"""Metres of perceived overlap times seconds, up to which a touch is too close to call."""
UNSEEN_METRES = 2.0
"""A phantom is put no further than the edge of the route, but the shadow may reach across."""
SENSOR_ERROR = 0.3
"""Metres of overlap that perception may show where the real drive touched nobody."""
BEFORE_THE_LINE, BEYOND_THE_END = 25.0, 15.0
"""The part of a route in which counterfactuals are judged."""
_BITS = 2 * np.arange(len(Manoeuvre), dtype=np.uint8)


class Labels(NamedTuple):
    """For each trajectory."""

    known: np.ndarray
    """False where the future was not seen, or is too close to call."""
    collides: np.ndarray
    seconds: np.ndarray
    """Until the collision, or else until the trajectory's end."""


def packed(known: np.ndarray, collides: np.ndarray) -> np.ndarray:
    """Return a byte for each row of four manoeuvres: bit 2k is `known`, and the next `collides`."""
    bits = known.astype(np.uint8) | (known & collides).astype(np.uint8) << 1
    return (bits << _BITS).sum(axis=1, dtype=np.uint8)


def unpacked(alternatives: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    bits = alternatives.astype(np.uint8)[:, None] >> _BITS
    return bits & 1 > 0, bits & 2 > 0


class Counterfactuals:
    """A clip's traffic, through which any trajectory along its route can be replayed."""

    def __init__(self, clip: Clip) -> None:
        self._clip, views = clip, clip.truth or clip.seen
        times = np.array([view.time for view in views])
        self._begin = min(times[0], clip.steps[0].time)
        self._ticks = max(0, int((times[-1] + MAX_AGE - self._begin) / TICK)) + 1
        ages = _ages(self._begin + TICK * np.arange(self._ticks), times)
        self._blind = np.append(0, ages > MAX_AGE).cumsum()
        self._steps = np.array([step[:3] for step in clip.steps]).T
        first = min(-BEFORE_THE_LINE, self._steps[1].min())
        within = (clip.route.distance >= first) & (
            clip.route.distance < clip.length + BEYOND_THE_END
        )
        route = Route(*(column[within] for column in clip.route))
        traffic = self._near(views, route, 0 if clip.truth else GUESS_SECONDS)
        self._occupancy = Occupancy(route, clip.size, traffic, self._ticks, clip.margin)
        self.contradicted = not clip.truth and self._check_real_drive()
        """Whether a drive without a collision seems to have one, as with a wrong size or frame."""

    def driven(self) -> Labels:
        """Return how the rule judges what the ego really did."""
        return self.judge(self._real(), self._steps[0, :1])

    def judge(self, paths: Trajectories, times: np.ndarray) -> Labels:
        """`times` say when each trajectory begins, and broadcast to their shape."""
        first = np.broadcast_to(self._tick_of(times), paths.ends.shape)
        touches = self._occupancy.touches(paths, first)
        certain = ~touches.guessed
        if not self._clip.truth:
            overlap = TICK * np.bincount(touches.trajectory, touches.depth * certain)
            certain &= overlap[touches.trajectory] > GRAZE
        hit_after: np.ndarray = np.full(paths.ends.size, np.inf)
        np.minimum.at(hit_after, touches.trajectory[certain], touches.seconds[certain])
        hit_after = hit_after.reshape(first.shape)
        collides = hit_after < np.inf
        touched = np.bincount(touches.trajectory, minlength=first.size).reshape(first.shape) > 0
        # A collision is known sooner than a safe end. To keep only those would bias the labels.
        after = first + np.ceil(paths.ends / TICK).astype(np.intp) + 1
        blind = self._blind[after.clip(0, self._ticks)] > self._blind[first.clip(0, self._ticks)]
        known = (after <= self._ticks) & ~blind & (collides | ~touched) & (not self.contradicted)
        return Labels(known, collides, np.minimum(hit_after, paths.ends))

    def going(self, times: Sequence[float] | np.ndarray) -> list[Outcome | None]:
        """Return what going would have done at each time, from where the ego then was."""
        clip, at = self._clip, np.asarray(times, float)
        if not len(at):
            return []
        distance, speed = (np.interp(at, self._steps[0], column) for column in self._steps[1:])
        egos = Egos.of(distance, np.maximum(speed, 0), clip.launch, clip.braking)
        paths = planned(clip.route, clip.length, egos).only(np.s_[:, Manoeuvre.GO])
        return [
            Outcome(GO, seconds / STEP_SECONDS, Result.COLLISION if collides else Result.SUCCESS)
            if known
            else None
            for known, collides, seconds in zip(*self.judge(paths, at), strict=True)
        ]

    def _tick_of(self, times: np.ndarray) -> np.ndarray:
        return np.rint((times - self._begin) / TICK).astype(np.intp)

    def _real(self) -> Trajectories:
        times, distances = self._steps[0], np.maximum.accumulate(self._steps[1])
        last = min(len(times) - 1, int(np.searchsorted(distances, self._clip.length)))
        seconds = times[None, : last + 1] - times[0]
        return Trajectories(distances[None, : last + 1], seconds, seconds[:, -1])

    def _check_real_drive(self) -> bool:
        """What the vehicle really passed within the margin, such as a bollard, is given none."""
        clip = self._clip
        touches = self._occupancy.touches(
            self._real(), self._tick_of(self._steps[0, :1]), waiting=True
        )
        self._occupancy.shrink(touches.id, clip.margin)
        deep = ~touches.guessed & (touches.depth > clip.margin + SENSOR_ERROR)
        return clip.result is not Result.COLLISION and deep.sum() > 1

    def _near(self, views: Sequence[TrackedObjects], route: Route, guess: float) -> Traffic:
        hidden = self._hidden(views)
        times = np.repeat([view.time - self._begin for view in views], [v.detected for v in views])
        objects = Objects.joined(
            [
                v.objects if v.detected == v.objects.size else v.objects.only(slice(v.detected))
                for v in views
            ]
        )
        order = np.lexsort((times, objects.id))
        times, objects, guess = times[order], objects.only(order), max(guess, TICK)
        # Each detection speaks for the ticks that are nearer to it than to its object's other ones.
        same = objects.id[1:] == objects.id[:-1]
        halfway = np.where(same, np.diff(times) / 2, np.inf).clip(max=guess)
        bounds = times - np.append(guess, halfway), times + np.append(halfway, guess)
        first, stop = (np.ceil(each / TICK - 1e-6).clip(0, self._ticks) for each in bounds)
        counts = (stop - first).astype(np.intp)
        row = np.repeat(np.arange(len(times)), counts)
        tick = (first - counts.cumsum() + counts).astype(np.intp)[row] + np.arange(len(row))
        age = tick * TICK - times[row]
        place = objects.position[row] + age * objects.velocity[row]

        hub = route.centre.mean()
        reach = objects.reach[row] + abs(self._clip.size) / 2 + self._clip.margin
        near = np.abs(place - hub) < reach + np.abs(route.centre - hub).max()
        others = objects.only(row[near]).with_position(place[near])
        ticks, guessed = tick[near], np.abs(age[near]) > MAX_AGE
        if hidden is None:
            return Traffic(ticks, others, guessed)
        others = Objects.joined([others, hidden.objects])
        return Traffic(np.append(ticks, hidden.tick), others, np.append(guessed, hidden.guessed))

    def _hidden(self, views: Sequence[TrackedObjects]) -> Traffic | None:
        """Where a lane was out of sight at the route itself, nobody knows who passed there."""
        if not any(view.hidden.size for view in views):
            return None
        times = np.array([view.time for view in views]) - self._begin
        newest = np.searchsorted(times, TICK * np.arange(self._ticks), "right").clip(min=1) - 1
        parts = [views[number].hidden for number in newest]
        tick = np.repeat(np.arange(self._ticks), [part.size for part in parts])
        phantoms = Objects.joined(parts)
        ahead = phantoms.position + np.exp(1j * phantoms.yaw) * UNSEEN_METRES / 2
        phantoms = phantoms.with_position(ahead)._replace(length=phantoms.length + UNSEEN_METRES)
        return Traffic(tick, phantoms, np.ones(len(tick), bool))


def _ages(at: np.ndarray, times: np.ndarray) -> np.ndarray:
    after = np.searchsorted(times, at).clip(max=len(times) - 1)
    return np.minimum(np.abs(times[after] - at), np.abs(times[(after - 1).clip(min=0)] - at))
