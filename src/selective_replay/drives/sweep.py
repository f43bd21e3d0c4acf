"""Would going earlier have hit someone? The others are taken to drive just as they did."""

from collections.abc import Sequence

import numpy as np

from selective_replay.drives.crossing import Crossing
from selective_replay.drives.tracking import View
from selective_replay.driving.actions import GO, STEP_SECONDS, Outcome, Result
from selective_replay.sections import Vehicle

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

Traffic = tuple[np.ndarray, np.ndarray, np.ndarray]
"""For each object at each tick: the tick, the object, and whether it is only guessed."""


def outcomes_of_going(
    crossing: Crossing, views: Sequence[View], moments: np.ndarray, vehicle: Vehicle
) -> list[Outcome | None]:
    """Return the outcome for each of `moments`, which are a step apart.

    It is None where the future was not seen, or is too close to call.
    """
    length = int(np.ceil(crossing.seconds / TICK)) + 1
    ticks = (len(moments) - 1) * TICKS_IN_STEP + length
    times = np.array([view.time for view in views])
    blind = np.append(0, _ages(moments[0] + TICK * np.arange(ticks), times) > MAX_AGE).cumsum()
    depths = _depths(crossing, _others(views, moments[0], ticks), (len(moments), length), vehicle)
    outcomes: list[Outcome | None] = []
    for start, seen, guessed in zip(range(0, ticks, TICKS_IN_STEP), *depths, strict=False):
        if blind[start + length] > blind[start]:
            outcomes.append(None)
        elif seen.sum() * TICK > GRAZE:
            outcomes.append(Outcome(GO, np.argmax(seen > 0) / TICKS_IN_STEP, Result.COLLISION))
        elif seen.any() or guessed.any():
            outcomes.append(None)
        else:
            outcomes.append(Outcome(GO, crossing.seconds / STEP_SECONDS, Result.SUCCESS))
    return outcomes


def _depths(
    crossing: Crossing, traffic: Traffic, shape: tuple[int, int], vehicle: Vehicle
) -> np.ndarray:
    """Return how deep the ego is in another, by guessed or not, by moment and by ticks since."""
    ego, yaw = crossing.centres(crossing.left_at + TICK * np.arange(shape[1]))
    half_ego = complex(vehicle.length, vehicle.width) / 2 + vehicle.margin * (1 + 1j)
    tick, others, guessed = traffic
    place, half = others[0] + 1j * others[1], (others[5] + 1j * others[6]) / 2
    reach = np.abs(half) + abs(half_ego)
    close = np.flatnonzero(np.abs(place - ego.mean()) < reach + np.abs(ego - ego.mean()).max())
    other, elapsed = np.nonzero(np.abs(place[close, None] - ego) < reach[close, None])
    other = close[other]
    moment, off_step = np.divmod(tick[other] - elapsed, TICKS_IN_STEP)
    asked = (off_step == 0) & (moment >= 0) & (moment < shape[0])
    other, elapsed, moment = other[asked], elapsed[asked], moment[asked]

    heading = np.exp(1j * yaw)
    offset = (place[other] - ego[elapsed]) / heading[elapsed]
    turn = np.angle(np.exp(1j * others[2, other]) / heading[elapsed])
    depth = overlap(offset, turn, half_ego, half[other])
    # Once the ego has turned into its lane, keeping the distance is up to whoever follows.
    turning = np.flatnonzero(np.abs(np.angle(heading / heading[-1])) > ALIGNED)
    merged = turning.max(initial=0) + vehicle.merge_seconds / TICK
    same_way = np.abs(turn) < SAME_WAY
    from_behind = same_way & (offset.real < 0) & (depth > 0)
    caught_up = np.full(shape[0], np.inf)
    np.minimum.at(caught_up, moment[from_behind], elapsed[from_behind])
    depth[same_way & (merged < caught_up[moment]) & (caught_up[moment] <= elapsed)] = 0

    depths = np.zeros((2, *shape))
    np.maximum.at(depths, (guessed[other].astype(np.intp), moment, elapsed), depth)
    return depths


def _ages(at: np.ndarray, times: np.ndarray) -> np.ndarray:
    after = np.searchsorted(times, at).clip(max=len(times) - 1)
    return np.minimum(np.abs(times[after] - at), np.abs(times[(after - 1).clip(min=0)] - at))


def _others(views: Sequence[View], start: float, ticks: int) -> Traffic:
    times = np.concatenate([np.full(len(view.ids), view.time - start) for view in views])
    ids = np.concatenate([view.ids for view in views])
    order = np.lexsort((times, ids))
    times, ids, objects = times[order], ids[order], np.hstack([v.objects for v in views])[:, order]
    # Each sighting speaks for the ticks that are nearer to it than to its object's other ones.
    halfway = np.where(ids[1:] == ids[:-1], np.diff(times) / 2, np.inf).clip(max=GUESS_SECONDS)
    first = np.ceil((times - np.append(GUESS_SECONDS, halfway)) / TICK).clip(0, ticks)
    stop = np.ceil((times + np.append(halfway, GUESS_SECONDS)) / TICK).clip(0, ticks)
    counts = (stop - first).astype(np.intp)
    sighting = np.repeat(np.arange(len(times)), counts)
    tick = (first - counts.cumsum() + counts).astype(np.intp)[sighting] + np.arange(len(sighting))
    age, others = tick * TICK - times[sighting], objects[:, sighting]
    others[:2] += age * others[3:5]
    return tick, others, np.abs(age) > MAX_AGE


def overlap(offset: np.ndarray, turn: np.ndarray, half: complex, other: np.ndarray) -> np.ndarray:
    """Return how far two rectangles must move to part. Halves are length + i width."""
    cos, sin = np.abs(np.cos(turn)), np.abs(np.sin(turn))
    depths = []
    for apart, own, far in ((offset, half, other), (offset * np.exp(-1j * turn), other, half)):
        depths.append(own.real + far.real * cos + far.imag * sin - np.abs(apart.real))
        depths.append(own.imag + far.real * sin + far.imag * cos - np.abs(apart.imag))
    return np.min(depths, axis=0)
