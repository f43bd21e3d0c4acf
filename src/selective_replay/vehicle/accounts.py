"""Giving an account of a pass, however it ended: its row of the report, and its clip."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from selective_replay.crossing.actions import GO, Decision, Result
from selective_replay.crossing.clip import Clip, Step
from selective_replay.crossing.compliance import RealVehicle
from selective_replay.crossing.gaps import BEYOND_THE_LINE, closest_in
from selective_replay.crossing.machine import AT_THE_LINE, ENTRY, NO_REASON, PATIENCE
from selective_replay.scene.footprints import Boxes, is_in
from selective_replay.scene.views import TrackedObjects
from selective_replay.settings.sections import VehicleSettings
from selective_replay.vehicle.advice import (
    COLLIDED,
    NOT_ASSESSED,
    STUCK,
    THROUGH,
    WITHDRAWN,
    Advice,
    CrossingRecord,
    causes_of,
)
from selective_replay.vehicle.contact import Contact
from selective_replay.vehicle.moments import Moment, Review
from selective_replay.vehicle.passage import Passage
from selective_replay.vehicle.passes import Pass

BROKEN = "the odometry does not cover the whole pass"
QUEUED = "the vehicle followed another one through"
PRIORITY = "the vehicle took a way on which the map gives it priority"
NO_OBJECTS_CAME = "no objects came during the pass"
NO_DECISION_CAME = "no decision came in time"


class Account(NamedTuple):
    record: CrossingRecord
    clip: Clip | None = None
    """Where a person drove, its steps have our advice as their decisions."""
    moments: Sequence[Moment] = ()
    has_waited: bool = False


def unreviewed(passed: Pass, why: str) -> list[CrossingRecord]:
    """Return the little that the odometry alone tells of a pass. A collision has its record."""
    if passed.result is Result.COLLISION or not passed.is_at_a_junction:
        return []
    log, line = passed.odometry, passed.site.line
    left = next((each for each in reversed(log) if each.travelled <= line), log[0])
    x, y = np.nan_to_num((left.position.real, left.position.imag)).round(2).tolist()
    lanelet = next((each.lanelet for each in passed.site.yield_lines), None)
    by = "policy" if passed.commanded else "person"
    record = CrossingRecord(round(left.time, 3), x, y, lanelet, 0.0, by, id=passed.id)
    return [record._replace(result=NOT_ASSESSED, why=why)]


def account_of(
    passage: Passage,
    views: Sequence[TrackedObjects],
    reviewed: Review | None,
    vehicle: VehicleSettings,
    advice: Sequence[Advice] | None = None,
) -> Account | None:
    """Return None for a wait that need not have been at a junction. A bag has no `advice`."""
    passed, moments = passage.passed, reviewed.moments if reviewed else []
    if not (reviewed or passed.is_at_a_junction or passed.result is Result.COLLISION):
        return None
    clip = _to_its_end(reviewed.clip if reviewed else passage.clip(views), passage)
    clip = clip if passage.yield_line else replace(clip, lanes=())  # Those are only assumed.
    closest = closest_in(clip)
    hit = passed.result is Result.COLLISION
    # A vehicle has already judged whether an overlap was a collision.
    if advice is None and closest and not closest.gap and (until_hit := _until_hit(clip)):
        clip, hit = until_hit, True
    ending = f"it touched object {closest.id}" if closest else "it felt an impact"
    result, why = (COLLIDED, ending) if hit else _incident(passage, clip, vehicle)
    if result == THROUGH and (why := _unassessed(passage, views, reviewed, advice)):
        result = NOT_ASSESSED

    began = moments[0].time if moments else max(passage.waits_from, clip.steps[0].time)
    never_left = clip.steps[-1].distance <= BEYOND_THE_LINE
    went = clip.steps[-1].time if never_left else passage.left_at
    place = complex(passage.route.poses(passage.distances(went))[0])
    carried_out = zip(passage.log, list(passed.decisions)[1:], strict=False)
    record = CrossingRecord(
        went=round(went, 3),
        x=round(place.real, 2),
        y=round(place.imag, 2),
        lanelet=passage.yield_line and passage.yield_line.lanelet,
        waited=round(max(0.0, went - began) + passed.forgotten_wait, 3),
        by="policy" if passage.commanded else "person",
        crashed=hit,
        result=result,
        why=why,
        min_gap=0.0 if hit else closest and round(closest.gap, 2),
        near_miss=bool(closest and closest.near_miss and not hit),
        causes=causes_of([Advice(now.time, each) for now, each in carried_out if each]),
        doubt="the real drive ended in a collision" if hit else _doubt(views, reviewed),
        id=passed.id if advice is not None else "",
    )
    if advice:
        last = passed.decisions[-1]
        real = [True if hit and last and last.action == GO else None]
        times = [each.time for each in moments] or [min(began, went)]
        record = record.with_advice(advice, times, collisions_of(moments) or real)
        clip = replace(clip, steps=[_advised(step, advice) for step in clip.steps])
    return Account(record, clip, moments, passage.has_waited)


def collisions_of(moments: Sequence[Moment]) -> list[bool | None]:
    return [each.going and each.going.result is Result.COLLISION for each in moments]


def _to_its_end(clip: Clip, passage: Passage) -> Clip:
    """Steps are evenly spaced, so a collision usually lies after the last of them."""
    last, time = clip.steps[-1], passage.log[-1].time
    if clip.result is Result.SUCCESS or time - last.time < 1e-3:
        return clip
    step = Step(time, float(passage.distances(time)), float(passage.speeds(time)), last.decision)
    return replace(clip, steps=[*clip.steps, step])


def _until_hit(clip: Clip) -> Clip | None:
    """Apply a vehicle's rule for a collision to a recorded drive."""
    contact, (times, distances, speeds) = Contact(), np.array([e[:3] for e in clip.steps]).T
    for view in (view for view in clip.seen if times[0] <= view.time <= times[-1]):
        distance, speed = (float(np.interp(view.time, times, e)) for e in (distances, speeds))
        centre, yaw = clip.route.poses(distance)
        if contact.sees_collision(view, Boxes(centre, np.exp(1j * yaw), clip.size / 2)):
            before = [step for step in clip.steps if step.time < view.time]
            steps = [*before, Step(view.time, distance, speed)]
            return replace(clip, steps=steps, result=Result.COLLISION)
    return None


def _incident(passage: Passage, clip: Clip, vehicle: VehicleSettings) -> tuple[str, str]:
    passed, real = passage.passed, RealVehicle.of(vehicle, passage.commanded)
    times = np.array([each.time for each in passage.log])
    times = times[(times >= clip.steps[0].time) & (times <= clip.steps[-1].time)]
    # For a vehicle that waited beyond a map's line, the clip's own line is where it waited.
    overshoot = passed.site.overshoot
    distances, speeds = passage.distances(times) + overshoot, passage.speeds(times)
    in_the_junction = (distances > BEYOND_THE_LINE) & (distances < clip.length + overshoot)
    stands = distances[in_the_junction & (speeds <= real.standing_speed)]
    if in_the_way := _stand_in_the_way(clip, stands, overshoot):
        return STUCK, in_the_way
    timed_out = passed.result is Result.TIMEOUT or passed.follows_a_wait
    waited = passage.left_at - passage.waits_from + passed.forgotten_wait
    if timed_out or (waited >= vehicle.timeout and passed.is_at_a_junction):
        return STUCK, f"it waited for more than {vehicle.timeout:g} s"
    if withdrawal := _withdrawal(passage):
        return WITHDRAWN, f"a go was taken back: {withdrawal.reason or NO_REASON}"
    # Without decisions, only the motion shows it. A map tells it from rolling up to the line.
    has_waited = np.logical_or.accumulate(
        (speeds <= real.waiting_speed) & (distances > -AT_THE_LINE)
    )
    has_left = np.logical_or.accumulate(has_waited & (speeds > real.set_off_speed))
    too_far = distances > (BEYOND_THE_LINE if passage.yield_line else -AT_THE_LINE)
    not_across = distances < clip.length + overshoot if clip.lanes else distances <= ENTRY
    stops_again = has_left & (speeds <= real.waiting_speed / 2) & too_far & not_across
    if not passage.commanded and stops_again.any():
        return WITHDRAWN, "it set off, and stopped again"
    return THROUGH, ""


def _stand_in_the_way(clip: Clip, stands: np.ndarray, overshoot: float) -> str:
    """Describe the first stand in a lane. Without lanes, the junction begins at `ENTRY`."""
    for distance in dict.fromkeys(stands.round(2).tolist()):
        where = f"{distance:.1f} m beyond the stop line"
        if not clip.lanes and distance > ENTRY:
            return f"it stood {where}"
        centre, yaw = clip.route.poses(distance - overshoot)
        ego = Boxes(centre, np.exp(1j * yaw), clip.size / 2)
        if lane := next((each for each in clip.lanes if is_in(each, ego)), None):
            return f"it stood {'on a crosswalk' if lane.is_crosswalk else 'in a lane'}, {where}"
    return ""


def _withdrawal(passage: Passage) -> Decision | None:
    """To brake while the line is still far off is an ordinary approach."""
    site, decisions = passage.passed.site, list(passage.passed.decisions)
    for now, before, after in zip(passage.log, decisions, decisions[1:], strict=False):
        at_the_junction = site.line - AT_THE_LINE < now.travelled < site.exit
        if at_the_junction and before and after and before.action == GO != after.action:
            return after
    return None


def _unassessed(
    passage: Passage,
    views: Sequence[TrackedObjects],
    reviewed: Review | None,
    advice: Sequence[Advice] | None,
) -> str:
    """Return why nothing can be said of the pass, or nothing."""
    if passage.passed.cut_short:
        return passage.passed.cut_short
    if not reviewed:
        return QUEUED if passage.gave_way else PRIORITY
    if not any(each.scene for each in reviewed.moments):
        return NO_OBJECTS_CAME
    since = passage.waits_from - PATIENCE
    if advice is not None and not any(since <= e.time <= passage.left_at + 0.1 for e in advice):
        return NO_DECISION_CAME
    return ""


def _doubt(views: Sequence[TrackedObjects], reviewed: Review | None) -> str:
    if not views:
        return NO_OBJECTS_CAME
    if not (reviewed and reviewed.moments):
        return "the vehicle did not cross from the head of the queue to the exit"
    if reviewed.contradicted:
        return "the real drive seems to overlap an object, so the vehicle's size may be wrong"
    return "it would have been too close to call, or the traffic was not seen for long enough"


def _advised(step: Step, advice: Sequence[Advice]) -> Step:
    newest = advice[max(0, bisect_right(advice, step.time, key=lambda each: each.time) - 1)]
    if step.decision or abs(step.time - newest.time) > PATIENCE:
        return step
    return step._replace(decision=newest.decision)
