"""The paper's actions in the crossing loop: go for good, or wait for 1, 2, 4 or 8 steps.

Such a policy knows only the stop line. So it is asked only while the vehicle waits there, and its
transitions are made of those moments alone.
"""

from collections.abc import Iterator

import numpy as np

from selective_replay.agent.encoders import ENCODERS
from selective_replay.crossing.actions import (
    BRAKE,
    GO,
    STEP_SECONDS,
    WAIT_STEPS,
    Decision,
    Outcome,
    Result,
    transition_of,
)
from selective_replay.crossing.clip import Clip
from selective_replay.crossing.counterfactuals import MAX_AGE, Counterfactuals
from selective_replay.crossing.machine import AT_THE_LINE, STANDING_SPEED
from selective_replay.memory.transitions import Transitions
from selective_replay.scene.scene import Scene
from selective_replay.settings.model import Settings

PAST_THE_LINE = 4.0
"""Metres beyond the stop line within which a vehicle that stands is still short of the junction."""
WAITING_SPEED = 2.2
"""A person who rolls no faster than this is still waiting."""
MAX_VIEW_AGE = 2 * MAX_AGE
"""A view may be older than a counterfactual allows, since that can use the next one too."""
LEAST_GAIN = 0.05
"""Metres a second that a vehicle gains in a step, once it has set off."""
MAX_ROLL = 20.0
"""Metres before the line, beyond which a slow vehicle is not yet waiting."""


def unasked(scene: Scene) -> Decision | None:
    """Return what to do where such a policy is not asked, and None where it is."""
    if not scene.closed_loop:
        return None
    standing = scene.ego.speed < 2 * STANDING_SPEED
    if scene.going or scene.stop_line < -PAST_THE_LINE:
        return Decision(GO)
    if not standing or scene.stop_line > AT_THE_LINE:
        return Decision(BRAKE, reason="the policy decides only once the vehicle stands at the line")
    return None


def paper_transitions(
    clip: Clip, settings: Settings, episode: int, derive: bool
) -> Transitions | None:
    decided = any(step.decision for step in clip.steps)
    found = list((_decided if decided else _by_a_person)(clip, settings, episode, derive))
    return Transitions.joined(found) if found else None


def _decided(clip: Clip, settings: Settings, episode: int, derive: bool) -> Iterator[Transitions]:
    """One real episode: the waits at the line, and the `go` with which the vehicle left it."""
    steps, asked, latest = clip.steps, [], None
    left = (
        max(
            (
                n
                for n, step in enumerate(steps)
                if step.distance < PAST_THE_LINE and _is_held(step.decision)
            ),
            default=-1,
        )
        + 1
    )
    for step in steps[: min(left + 1, len(steps) - 1)]:
        at_the_line = step.speed < 2 * STANDING_SPEED and step.distance > -AT_THE_LINE
        # On a vehicle, a decision is also in force at the steps that follow it.
        if step.decision and step.decision is not latest and at_the_line:
            asked.append(step)
        latest = step.decision
    times = [*(step.time for step in asked), steps[-1].time]
    seen = [_observation(clip, time, settings) for time in times]
    whole = clip.result is not Result.ONGOING
    going = Counterfactuals(clip).going(times[:-1]) if derive and asked else []
    derived = []
    for number, (step, before, after) in enumerate(zip(asked, seen, seen[1:], strict=False)):
        assert step.decision
        last, place = number == len(asked) - 1, {"episode": episode, "step": number}
        action = min(step.decision.action, len(WAIT_STEPS) - 1)
        duration = round((times[number + 1] - times[number]) / STEP_SECONDS, 6)
        if action == GO and not last:  # It was taken back, and so was a wait in all but name.
            action = 1 + int(np.abs(np.array(WAIT_STEPS[1:]) - duration).argmin())
        if before is None or (last and not whole):
            continue
        result = clip.result if last else Result.ONGOING
        if after is not None or result.terminated:
            after = before if after is None else after
            yield transition_of(
                before, Outcome(action, duration, result), after, settings.reward, **place
            )
        if going and action != GO and (outcome := going[number]):
            derived.append(
                transition_of(before, outcome, before, settings.reward, derived=True, **place)
            )
    yield from derived


def _is_held(decision: Decision | None) -> bool:
    return decision is None or decision.action != GO


def _by_a_person(clip: Clip, settings: Settings, _: int, derive: bool) -> Iterator[Transitions]:
    """Each transition is an episode of its own.

    Joined into one episode, the value of a wait would be that of the recorded driver's patience.
    """
    times, distances, speeds = np.array([step[:3] for step in clip.steps]).T
    slow = np.flatnonzero((speeds <= WAITING_SPEED) & (distances > -MAX_ROLL) & (distances <= 0.05))
    if not len(slow):
        return
    left = slow[-1]
    while left > slow[0] and speeds[left] > speeds[left - 1] + LEAST_GAIN:
        left -= 1  # It had already set off.
    went = times[left]
    moments = went - STEP_SECONDS * np.arange(
        int((went - times[slow[0]]) / STEP_SECONDS + 1e-3), -1, -1
    )
    future = Counterfactuals(clip)
    going = future.going(moments)
    if clip.result is Result.SUCCESS and not future.contradicted:
        through = np.interp(clip.length, np.maximum.accumulate(distances), times)
        going[-1] = Outcome(GO, (through - went) / STEP_SECONDS, Result.SUCCESS)
    seen, rewards = [_observation(clip, time, settings) for time in moments], settings.reward
    for index, (before, outcome) in enumerate(zip(seen, going, strict=True)):
        left = len(moments) - 1 - index
        if before is None:
            continue
        if left:
            # A wait is any of the waits that fit in it, so they take turns.
            fitting = [action for action, steps in enumerate(WAIT_STEPS) if 0 < steps <= left]
            action = fitting[index % len(fitting)]
            if (after := seen[index + WAIT_STEPS[action]]) is not None:
                waited = Outcome(action, WAIT_STEPS[action], Result.ONGOING)
                yield transition_of(before, waited, after, rewards, truncated=True)
        if outcome and (derive or not left):
            yield transition_of(before, outcome, before, rewards, derived=bool(left))


def _observation(clip: Clip, time: float, settings: Settings) -> np.ndarray | None:
    scene = clip.scene_at(time, MAX_VIEW_AGE)
    return ENCODERS[settings.driver.encoder].encode(scene) if scene else None
