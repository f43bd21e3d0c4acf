"""The moments of one wait: what the driver saw at each, and what going then would have done."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from selective_replay.crossing.actions import (
    GO,
    STEP_SECONDS,
    WAIT_STEPS,
    Outcome,
    Result,
    transition_of,
)
from selective_replay.agent.encoders import Encode
from selective_replay.memory.transitions import Transitions
from selective_replay.perception.tracking import TrackedObjects
from selective_replay.scene.objects import Objects
from selective_replay.scene.prediction import moved_on
from selective_replay.scene.scene import Scene
from selective_replay.settings.sections import RewardSettings, VehicleSettings
from selective_replay.vehicle.counterfactuals import MAX_AGE, Counterfactuals
from selective_replay.vehicle.passage import Passage
from selective_replay.vehicle.queues import gap_to_leader

# A view may be older than a counterfactual allows, since that can use the next one too.
MAX_VIEW_AGE = 2 * MAX_AGE
MAX_ROLL = 20.0
"""Metres before the place of setting off, beyond which a slow vehicle is not yet waiting."""
QUEUE_SECONDS = 5.0
"""How long after its leader has left a vehicle that has not moved up still counts as queueing."""


class Moment(NamedTuple):
    time: float
    scene: Scene | None
    """None where perception was silent."""
    going: Outcome | None
    """None where the future was not seen, is too close to call, or cannot be believed."""


def moments_of(
    passage: Passage,
    views: Sequence[TrackedObjects],
    vehicle: VehicleSettings,
    counts: Counter[str],
) -> list[Moment]:
    """Return one for each step of waiting at the junction. The last is when the vehicle went."""
    steps = int((passage.left_at - passage.stopped_at) / STEP_SECONDS + 1e-3)
    times = passage.left_at - STEP_SECONDS * np.arange(steps, -1, -1)
    times = times[np.maximum.accumulate(passage.distances(times) >= -MAX_ROLL)]
    scenes = [_scene(passage, views, time) for time in times]
    first = _first_at_the_front(passage, times, scenes)
    if first == len(times):
        counts["queues"] += 1
        return []
    times, scenes = times[first:], scenes[first:]

    outcomes: list[Outcome | None] = [None] * len(times)
    future = Counterfactuals(passage, views, times, vehicle) if views else None
    if future and not future.contradicted:
        went = Outcome(GO, passage.seconds / STEP_SECONDS, Result.SUCCESS)
        outcomes = [*map(future.outcome, range(len(times) - 1)), went]
    moments = list(map(Moment, times, scenes, outcomes))
    counts.update(
        crossings=1,
        contradicted_crossings=int(future is not None and future.contradicted),
        moments=len(moments),
        skipped_moments=sum(each.scene is None or each.going is None for each in moments),
    )
    return moments


def _first_at_the_front(passage: Passage, times: np.ndarray, scenes: list[Scene | None]) -> int:
    """Return the first moment at which the vehicle is where its last leader stood, or later."""
    distances = passage.distances(times)
    for last in reversed(range(len(times))):
        if (scene := scenes[last]) and (gap := gap_to_leader(scene)) is not None:
            moved_up = distances >= distances[last] + max(gap, 1.0)
            free = (times > times[last]) & (moved_up | (times > times[last] + QUEUE_SECONDS))
            return int(free.argmax()) if free.any() else len(times)
    return 0


def _scene(passage: Passage, views: Sequence[TrackedObjects], time: float) -> Scene | None:
    """Use only what had been seen by then."""
    newest = bisect_right(views, time, key=lambda view: view.time) - 1
    if newest < 0 or (objects := objects_at(views[newest], time)) is None:
        return None
    length = passage.length - float(passage.distances(np.array(time)))
    return Scene(*passage.ego_and_path(time), objects, time, length, passage.launches)


def objects_at(view: TrackedObjects, time: float, oldest: float = MAX_VIEW_AGE) -> Objects | None:
    """Return the objects moved on to a time, unless the view is too old for that."""
    if abs(time - view.time) > oldest:
        return None
    return moved_on(view.objects, time - view.time)


def transitions_of(
    moments: Sequence[Moment], encode: Encode, rewards: RewardSettings, derive: bool
) -> Transitions | None:
    """Return transitions that are each an episode of their own, or None if there are none.

    Joined into one episode, the value of a wait would be that of the recorded driver's patience.
    """
    seen, found = [encode(moment.scene) if moment.scene else None for moment in moments], []
    for index, (before, moment) in enumerate(zip(seen, moments, strict=True)):
        left = len(moments) - 1 - index
        if before is None:
            continue
        if left:
            # A wait is any of the waits that fit in it, so they take turns.
            fitting = [action for action, steps in enumerate(WAIT_STEPS) if 0 < steps <= left]
            action = fitting[index % len(fitting)]
            if (after := seen[index + WAIT_STEPS[action]]) is not None:
                waited = Outcome(action, WAIT_STEPS[action], Result.ONGOING)
                found.append(transition_of(before, waited, after, rewards, truncated=True))
        if moment.going and (derive or not left):
            found.append(transition_of(before, moment.going, before, rewards, derived=bool(left)))
    return Transitions.joined(found) if found else None
