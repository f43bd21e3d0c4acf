"""The collision rule and the labels that follow from it. The ego's route is the x axis."""

import numpy as np
import pytest
from shapely import affinity, box

from selective_replay.crossing.actions import Result
from selective_replay.crossing.clip import Clip, Step
from selective_replay.crossing.counterfactuals import Counterfactuals, packed, unpacked
from selective_replay.crossing.manoeuvres import Egos, Manoeuvre, planned
from selective_replay.scene.launch import Braking, Launch
from selective_replay.scene.objects import Objects
from selective_replay.scene.route import Route, even_steps
from selective_replay.scene.views import TrackedObjects

from studies import collision_rule

ROUTE = Route.along(np.array([0, 1 + 0j]), even_steps(-50, 100), 0)
LAUNCH, BRAKING = Launch(2.6, 8), Braking(3)


def clip_of(*cars, route=ROUTE, times=np.arange(100) / 5, true=True):  # noqa: B008
    """A car is its place at time 0, and its velocity."""

    def view(time):
        places = [(place + time * velocity, velocity) for place, velocity in cars]
        boxes = [(p.real, p.imag, np.angle(v), v.real, v.imag, 4.5, 1.8) for p, v in places]
        return TrackedObjects(time, Objects.of(range(len(cars)), boxes), len(cars))

    views, steps = list(map(view, times)), [Step(0.0, 0.0, 0.0), Step(times[-1], 0.0, 0.0)]
    own = 5 + 1.8j, LAUNCH, BRAKING, steps
    return Clip(route, 30, *own, views, Result.TIMEOUT, views if true else None)


def labels(clip, distance=0.0, speed=0.0, time=0.0):
    paths = planned(clip.route, clip.length, Egos.of(distance, speed, LAUNCH, BRAKING))
    known, collides, _ = Counterfactuals(clip).judge(paths, np.array([[time]]))
    return [bool(hit) if sure else None for sure, hit in zip(known[0], collides[0], strict=True)]


def shape(place, yaw, length, grown):
    own = box(-length / 2 - grown, -0.9 - grown, length / 2 + grown, 0.9 + grown)
    return affinity.translate(affinity.rotate(own, yaw, use_radians=True), place.real, place.imag)


def overlaps(car, distance, speed, goes, grown):
    seconds = 20 if goes else speed / 3 + 3
    for time in np.arange(0, seconds, 0.04):
        place = car[0] + time * car[1]
        if abs(place - distance) < 7 and shape(distance + 0j, 0, 5, grown).intersects(
            shape(place, np.angle(car[1]), 4.5, 0)
        ):
            return True
        later = min(8, speed + 0.04 * 2.6) if goes else max(0, speed - 0.04 * 3)
        distance, speed = distance + 0.02 * (speed + later), later
        if goes and distance > 30:
            break
    return False


def test_labels_of_going_and_braking_agree_with_a_roll_out_in_shapely():
    rng, sure = np.random.default_rng(0), []
    for _ in range(80):
        velocity = rng.uniform(2, 14) * np.exp(1j * rng.uniform(0.8, 2 * np.pi - 0.8))
        distance, speed = rng.uniform(0.5, 12), rng.uniform(0, 7)
        car = distance + rng.uniform(0, 15) - velocity * rng.uniform(1, 4), velocity
        found = labels(clip_of(car), distance, speed)
        for manoeuvre in (Manoeuvre.GO, Manoeuvre.BRAKE):
            small, large = (
                overlaps(car, distance, speed, not manoeuvre, each) for each in (-0.4, 0.4)
            )
            if small == large:
                assert found[manoeuvre] == small
                sure.append(small)
    assert min(sum(sure), len(sure) - sum(sure)) > 25


@pytest.mark.parametrize(("gap", "counts"), [(15, True), (26, True), (32, False), (50, False)])
def test_a_hit_from_behind_is_excused_only_if_the_follower_had_room_to_brake(gap, counts):
    """From 12.5 m/s, half a second to react and a stop at 3.4 m/s2 take 29.2 m."""
    clip = clip_of((10 - 4.75 - gap + 0j, 12.5 + 0j))
    paths = planned(ROUTE, 30, Egos.of(10.0, 0.0, LAUNCH, BRAKING)).only(np.s_[:, Manoeuvre.BRAKE])
    assert (
        Counterfactuals(clip).judge(paths._replace(ends=paths.ends + 5), np.zeros(1)).collides[0]
        == counts
    )


def test_a_follower_need_not_brake_before_the_ego_is_in_its_lane():
    arc = -6j * np.exp(1j * np.linspace(0, np.pi / 2, 30))
    turn = Route.along(np.append(arc + 6j, 6 + 90j), even_steps(-50, 100), 0)
    along = Route.along(np.array([6 - 3.4j, 6 + 90j]), even_steps(-50, 100), 0)
    follower = 6 - 50j, 16j  # It meets either ego in the same place, after about 4.5 s.
    assert labels(clip_of(follower, route=turn))[Manoeuvre.GO] is True
    assert labels(clip_of(follower, route=along))[Manoeuvre.GO] is False


def test_nobody_collides_with_an_ego_that_stands_at_its_line():
    clip = clip_of((2 - 10j, 10j))
    assert labels(clip)[Manoeuvre.BRAKE] is False
    assert labels(clip, distance=0.5)[Manoeuvre.BRAKE] is True


def test_a_future_that_was_not_seen_gives_no_label_even_if_it_begins_with_a_collision():
    car = 8 - 25j, 10j
    assert labels(clip_of(car, true=False))[Manoeuvre.GO] is True
    assert labels(clip_of(car, times=np.arange(20) / 5))[Manoeuvre.GO] is None
    with_a_gap = np.delete(np.arange(100) / 5, range(19, 24))
    assert labels(clip_of(car, times=with_a_gap, true=False))[Manoeuvre.GO] is None


def test_outcomes_survive_their_byte():
    known, collides = np.random.default_rng(0).random((2, 50, 4)) < 0.5
    np.testing.assert_array_equal(unpacked(packed(known, collides)), (known, known & collides))


@pytest.mark.slow
def test_the_rule_agrees_with_sumos_own_verdict():
    counts = collision_rule.tally(["left2", "bend", "turning"], episodes=12, seed=7)
    assert counts["both"] >= 5
    assert counts["only SUMO"] + counts["only the rule"] <= 2
