"""Looking back on a pass: its clip, and what going would have done at each moment of the wait."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from selective_replay.crossing.actions import GO, STEP_SECONDS, Outcome, Result
from selective_replay.crossing.clip import Clip
from selective_replay.crossing.counterfactuals import MAX_AGE, Counterfactuals
from selective_replay.scene.scene import Scene
from selective_replay.scene.views import TrackedObjects
from selective_replay.vehicle.passage import Passage
from selective_replay.vehicle.queues import gap_to_leader

# A view may be older than a counterfactual allows, since that can use the next one too.
MAX_VIEW_AGE = 2 * MAX_AGE
QUEUE_SECONDS = 5.0
"""How long after its leader has left a vehicle that has not moved up still counts as queueing."""


class Moment(NamedTuple):
    time: float
    scene: Scene | None
    """None where perception was silent."""
    going: Outcome | None
    """None where the future was not seen, is too close to call, or cannot be believed."""


class Review(NamedTuple):
    passage: Passage
    clip: Clip
    moments: list[Moment]
    """One for each step of waiting at the junction. The last is when the vehicle went."""
    contradicted: bool = False


def review(
    passage: Passage, views: Sequence[TrackedObjects], counts: Counter[str]
) -> Review | None:
    """Return None if the vehicle had nothing to decide: it had priority, or was in a queue."""
    if passage.passed.cut_short or not passage.gave_way:
        return None
    clip, slack = passage.clip(views), STEP_SECONDS / 2
    span = passage.waits_from - 1e-3, passage.left_at + slack
    times = np.array([step.time for step in clip.steps if span[0] <= step.time <= span[1]])
    scenes = [clip.scene_at(time, MAX_VIEW_AGE) for time in times]
    first = _first_at_the_front(passage, times, scenes)
    if first == len(times):
        counts["queues"] += 1
        return None
    times, scenes = times[first:], scenes[first:]
    if first:
        clip = replace(clip, steps=[step for step in clip.steps if step.time >= times[0]])
    if clip.result is not Result.SUCCESS:
        return Review(passage, clip, [])

    outcomes: list[Outcome | None] = [None] * len(times)
    future = Counterfactuals(clip) if views else None
    if future and not future.contradicted:
        went = Outcome(GO, (clip.steps[-1].time - times[-1]) / STEP_SECONDS, Result.SUCCESS)
        outcomes = [*future.going(times[:-1]), went]
    moments = list(map(Moment, times.tolist(), scenes, outcomes))
    counts.update(
        crossings=1,
        contradicted_crossings=int(future is not None and future.contradicted),
        moments=len(moments),
        skipped_moments=sum(each.scene is None or each.going is None for each in moments),
    )
    return Review(passage, clip, moments, bool(future and future.contradicted))


def _first_at_the_front(passage: Passage, times: np.ndarray, scenes: list[Scene | None]) -> int:
    """Return the first moment at which the vehicle is where its last leader stood, or later."""
    distances = passage.distances(times)
    for last in reversed(range(len(times))):
        if (scene := scenes[last]) and (gap := gap_to_leader(scene)) is not None:
            moved_up = distances >= distances[last] + max(gap, 1.0)
            free = (times > times[last]) & (moved_up | (times > times[last] + QUEUE_SECONDS))
            return int(free.argmax()) if free.any() else len(times)
    return 0
