"""The moments of one stop: what the driver saw at each, and what going then would have done."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from selective_replay.drives.crossing import Crossing
from selective_replay.drives.sweep import MAX_AGE, outcomes_of_going
from selective_replay.drives.tracking import View
from selective_replay.driving.actions import GO, STEP_SECONDS, WAIT_STEPS, Outcome, Result
from selective_replay.driving.scene import Scene
from selective_replay.policy.driver import Driver
from selective_replay.sections import Vehicle

# A view may be older than the sweep allows, since it can use the next one too.
MAX_VIEW_AGE = 2 * MAX_AGE


class Moment(NamedTuple):
    time: float
    scene: Scene | None
    """None where perception was silent."""
    going: Outcome | None
    """None where the future was not seen, or is too close to call."""


def moments_of(crossing: Crossing, views: Sequence[View], vehicle: Vehicle) -> list[Moment]:
    """Return one for each step of the stop. The last is when the vehicle really went."""
    steps = int((crossing.left_at - crossing.stopped_at) / STEP_SECONDS)
    times = crossing.left_at - STEP_SECONDS * np.arange(steps, -1, -1)
    if not views:
        return [Moment(time, None, None) for time in times]
    outcomes = outcomes_of_going(crossing, views, times, vehicle)
    scenes = (_scene(crossing, views, time) for time in times)
    return list(map(Moment, times, scenes, outcomes))


def _scene(crossing: Crossing, views: Sequence[View], time: float) -> Scene | None:
    """Use only what had been seen by then."""
    newest = bisect_right(views, time, key=lambda view: view.time) - 1
    if newest < 0 or (objects := objects_at(views[newest], time)) is None:
        return None
    return Scene(crossing.ego, crossing.path, objects, views[newest].ids)


def objects_at(view: View, time: float) -> np.ndarray | None:
    """Return the objects moved on to a time, unless the view is too old for that."""
    if abs(time - view.time) > MAX_VIEW_AGE:
        return None
    objects = view.objects.copy()
    objects[:2] += (time - view.time) * objects[3:5]
    return objects


def rows_of(
    moments: Sequence[Moment], crossing: Crossing, driver: Driver, derive: bool
) -> Iterator[tuple[object, ...]]:
    """Yield rows of `Steps`, each an episode of one action.

    Joined into one episode, the value of a wait would be that of the recorded driver's patience.
    """
    seen = [driver.encode(moment.scene) if moment.scene else None for moment in moments]
    for index, (before, moment) in enumerate(zip(seen, moments, strict=True)):
        left = len(moments) - 1 - index
        if before is None:
            continue
        if not left:
            went = Outcome(GO, crossing.seconds / STEP_SECONDS, Result.SUCCESS)
            yield driver.row(0, 0, before, went, before)
            continue
        # A wait is any of the waits that fit in it, so they take turns.
        fitting = [action for action, steps in enumerate(WAIT_STEPS) if 0 < steps <= left]
        action = fitting[index % len(fitting)]
        if (after := seen[index + WAIT_STEPS[action]]) is not None:
            # A time-out is what ends an episode and keeps the value of its next state.
            waited = Outcome(action, WAIT_STEPS[action], Result.TIMEOUT)
            yield driver.row(0, 0, before, waited, after)
        if derive and moment.going:
            yield driver.row(0, 0, before, moment.going, before, derived=True)
