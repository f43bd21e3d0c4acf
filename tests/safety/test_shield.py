"""The shield with the onboard preset. The ego's centre is at the origin, and its path along x."""

import numpy as np
import pytest

from selective_replay.crossing.actions import BRAKE, GO
from selective_replay.safety import shield
from selective_replay.scene.lanes import Lane
from selective_replay.scene.launch import Launch
from selective_replay.scene.objects import Label, Objects
from selective_replay.scene.scene import Ego, Scene

from studies import shield as study
from tests.support.helpers import agent_with

BRISK = (Launch(2.6, 8),)
UP = np.pi / 2


def one(place, yaw=0.0, speed=0.0, size=(4.5, 1.8), **further):
    velocity = speed * np.exp(1j * yaw)
    box = place.real, place.imag, yaw, velocity.real, velocity.imag, *size
    columns = {name: np.array([value]) for name, value in further.items() if name != "outline"}
    objects = Objects.of([0], [box], **columns)
    objects.outline[0] = further.get("outline")
    return objects


def pedestrian(place, **options):
    return one(place, size=(0.5, 0.5), label=Label.PEDESTRIAN, **options)


def goes(*history, settings=(), launches=BRISK, size=(5, 1.8)):
    """`history` holds the objects of scenes that are 0.2 s apart."""
    agent, path = agent_with("vehicle.mode=shadow", *settings), np.array([[0.0, 90], [0, 0]])
    for step, objects in enumerate(history):
        action = agent.decide(
            Scene(Ego(0, 0, 0, 0, *size), path, objects, 0.2 * step, 0, launches)
        ).action
    return action == GO


@pytest.mark.slow
def test_it_passes_no_generated_scene_that_overlaps_and_holds_few_that_are_clear():
    counts = study.tally(1200, seed=7)
    assert all(counts[case]["overlapping"] > 10 for case in study.CASES)
    assert counts["all"]["passed"] == 0
    held, clear = (counts["all"][n] - counts["velocity"][n] for n in ("held", "clear"))
    assert held <= 0.05 * clear > 5


def test_the_judge_catches_a_shield_that_predicts_only_straight_lines(monkeypatch):
    def straight(objects, horizon, predict=shield.constant_rates):
        return predict(objects._replace(turn_rate=np.zeros(objects.size)), horizon)

    monkeypatch.setattr(shield, "constant_rates", straight)
    assert study.tally(300, seed=7)["all"]["passed"] > 0


@pytest.mark.parametrize("x", np.arange(3.1, 32.5, 0.7))
def test_it_does_not_go_into_a_pedestrian_anywhere_on_its_path(x):
    assert not any(goes(pedestrian(x + 1j * y)) for y in (-1.1, 0, 0.6))
    assert goes(pedestrian(x + 2.2j))


@pytest.mark.parametrize("x", range(6, 32, 3))
def test_it_waits_for_a_pedestrian_who_crosses_slowly(x):
    arrives = float(BRISK[0].times(np.array(x)))
    assert not goes(pedestrian(x - 0.5j * arrives, yaw=UP, speed=0.5))
    assert goes(pedestrian(x + 2j, yaw=UP, speed=0.5))


@pytest.mark.parametrize(("reach", "clear"), [(0.3, False), (0.01, False), (-0.4, True)])
@pytest.mark.parametrize("x", [9, 16.3, 29])
def test_what_reaches_into_the_lane_blocks_it_and_what_stands_beside_it_does_not(x, reach, clear):
    assert goes(one(x - 1j * (0.9 + 2.25 - reach), UP)) == clear
    assert goes(one(x + 1j * (0.9 + 1.25 - reach), size=(12, 2.5))) == clear


def test_people_and_what_may_be_one_get_more_room():
    beside = 15 + 1j * (0.9 + 0.25 + 0.5)
    assert goes(one(beside, size=(0.5, 0.5), label=Label.CAR))
    for label in (Label.PEDESTRIAN, Label.BICYCLE, Label.UNKNOWN):
        assert not goes(one(beside, size=(0.5, 0.5), label=label))


def test_outlines_and_cylinders_cover_what_they_do_and_no_more():
    corner = np.array([-10 - 5j, 10 - 5j, 10 - 4j, -9 - 4j, -9 + 5j, -10 + 5j])
    assert not goes(one(3 + 1j, size=(20, 10)))
    assert goes(one(3 + 1j, size=(20, 10), outline=corner))
    assert not goes(one(3 + 3.5j, size=(20, 10), outline=corner))
    assert not goes(one(-5 + 3.5j, size=(6, 6)))
    assert goes(one(-5 + 3.5j, size=(6, 6), cylinder=True))


def test_a_car_that_pulls_away_is_seen_in_its_message_or_its_track():
    def car(time):
        return one(10 + 1j * (-16 + time**2), UP, 2 * time)

    assert goes(car(0.6))
    assert not goes(car(0.6)._replace(acceleration=np.array([2.0])))
    assert not goes(car(0.2), car(0.4), car(0.6))


def test_a_car_that_comes_round_a_bend_is_seen_in_its_message_or_its_track():
    def car(time):  # It reaches the path at x = 12 after 3 s.
        angle = (time - 3) * 12 / 30
        return one(12 - 30 + 30 * np.exp(1j * angle), angle + UP, 12)

    assert goes(car(0))
    assert not goes(car(0)._replace(turn_rate=np.array([0.4])))
    assert not goes(car(-0.4), car(-0.2), car(0))


def test_noise_does_not_set_a_standing_car_in_motion():
    rng = np.random.default_rng(0)

    def noisy():
        return one(10 - 12j + complex(*rng.normal(0, 0.1, 2)), UP, rng.normal(0, 0.2))

    assert sum(goes(*(noisy() for _ in range(4))) for _ in range(200)) > 180


def test_a_car_that_brakes_may_also_not():
    assert not goes(one(10 - 42j, UP, 15, acceleration=-5.0))


def test_an_unknown_velocity_is_not_zero():
    assert goes(one(7 - 30j, UP))
    assert not goes(one(7 - 30j, UP, velocity_known=False))
    assert goes(one(7 - 300j, UP, velocity_known=False))


@pytest.mark.parametrize("slow", ["vehicle.go_speed=2.8", "vehicle.acceleration=0.7"])
def test_the_declared_launch_counts(slow):
    car = one(20 - 15j * 9, UP, 15)
    assert goes(car, launches=())
    assert not goes(car, launches=(), settings=[slow])


def test_until_the_launch_is_known_a_sluggish_one_counts_too():
    car = one(10 - 15j * 4.8, UP, 15)
    assert goes(car)
    assert not goes(car, launches=())
    assert not goes(car, launches=(Launch(1.0, 8),))


def test_the_egos_size_counts():
    assert goes(one(15 + 2.3j))
    assert not goes(one(15 + 2.3j), size=(5, 2.6))
    assert goes(late := one(10 - 15j * 4.2, UP, 15))
    assert not goes(late, size=(18, 1.8))


def test_it_looks_over_the_whole_crossing_however_long():
    assert goes(far := pedestrian(58 + 0j))
    assert not goes(far, settings=["vehicle.crossing_length=60"])
    assert not goes(far, settings=["vehicle.crossing_length=60"], launches=(Launch(0.1, 0.5),))


def test_it_leaves_room_to_stop_for_what_stands_beyond_the_crossing():
    assert not goes(pedestrian(34.5 + 0j))
    assert not goes(one(42 + 0j))
    assert goes(one(42 + 0j), launches=(Launch(2.6, 3),))
    assert goes(one(47 + 0j))


def test_a_scene_gives_the_same_answer_far_from_the_origin():
    driver, shift = agent_with("vehicle.mode=shadow"), 5e6 + 6e6j
    for y, action in ((1.8, 1), (2.0, GO)):
        path, objects = np.array([[5e6, 5e6 + 9], [6e6, 6e6]]), pedestrian(20 + 1j * y + shift)
        scene = Scene(Ego(5e6, 6e6, 0, 0, 5, 1.8), path, objects)
        assert driver.decide(scene).action == action


def in_junction(objects, past_the_line, speed=0.0, action=GO, **further):
    """Return the shield's decision for an ego that has already left its stop line."""
    scene = Scene(
        Ego(0, 0, 0, speed, 5, 1.8),
        np.array([[0.0, 90], [0, 0]]),
        objects._replace(id=objects.id + 7),
        crossing_length=30 - past_the_line,
        launches=BRISK,
        stop_line=-past_the_line,
        going=speed > 0,
        closed_loop=True,
        **further,
    )
    return agent_with("vehicle.mode=shadow", policy=lambda scene: action).decide(scene)


def test_standing_still_is_judged_like_any_other_action():
    decision = in_junction(one(1 - 15j * 3.5, UP, 15), 5, action=BRAKE)
    assert (decision.action, decision.shielded, decision.cause) == (GO, True, 7)
    assert in_junction(one(12 - 15j * 3.5, UP, 15), 5, action=BRAKE).action == BRAKE


def test_it_brakes_for_the_next_lane_but_not_into_the_way_of_a_car_that_it_can_clear():
    assert in_junction(one(13 - 15j * 2.2, UP, 15), 5, speed=4).action == BRAKE
    assert in_junction(one(3 - 15j * 2.2, UP, 15), 5, speed=4).action == GO


def test_on_the_approach_it_brakes_for_the_line_and_keeps_behind_a_queue():
    crossing = in_junction(one(26 - 15j * 3.2, UP, 15), -18, speed=8)
    assert (crossing.action, crossing.stop_within, crossing.cause) == (BRAKE, np.inf, 7)
    queue = in_junction(one(20 + 0j), -18, speed=4)
    assert (queue.action, 10 < queue.stop_within < 20 - 4.75) == (BRAKE, True)


def test_a_car_is_expected_to_follow_its_lane_round_a_corner():
    car, lane = (
        one(40 - 8j, np.pi, 12),
        Lane(np.array([80 - 8j, 12 - 8j, 9 - 5j, 9 + 40j]), 3.2, 14),
    )
    assert in_junction(car, 0).action == GO
    assert in_junction(car, 0, lanes=(lane,)).action == BRAKE


def test_beyond_the_line_a_car_that_keeps_to_a_curve_does_not_chase_the_ego_into_its_lane():
    """For now it heads straight for the ego, but its lane passes 3 m ahead of the ego's nose."""
    lane = Lane(67.1 + 60 * np.exp(1j * np.linspace(np.pi + 1, np.pi - 1, 40)), 3.2, 14)
    car = one(67.1 - 60 * np.exp(0.46j), UP + 0.46, 12)
    assert in_junction(car, 1, action=BRAKE).action == GO
    assert in_junction(car, 1, action=BRAKE, lanes=(lane,)).action == BRAKE


@pytest.mark.parametrize(
    ("turn_rate", "mapped", "passes"),
    [(-10 / 60, True, True), (-10 / 60, False, False), (0.0, True, False), (-10 / 15, True, False)],
    ids=["a bend", "no map", "straight on", "a tight turn"],
)
def test_oncoming_traffic_on_a_bend_does_not_stop_the_ego_in_the_lane_that_it_joins(
    turn_rate, mapped, passes
):
    """For now the car heads across the ego's path, but its curve stays 3.5 m to the left of it."""
    place = 10 + 63.5j - 60j * np.exp(0.35j)
    car = one(place, np.pi + 0.35, 10, acceleration=0.0, turn_rate=turn_rate)
    lanes = (Lane(np.array([-60, 90 + 0j]), 3.2, 14),) if mapped else ()
    assert in_junction(car, 3, speed=3, lanes=lanes).shielded != passes


@pytest.mark.parametrize(("swerve", "action"), [(0, GO), (0.35, BRAKE)])
def test_beyond_the_line_a_car_that_swerves_is_not_trusted_to_keep_its_lane(swerve, action):
    car, lane = one(30 + 4j, np.pi + swerve, 5), Lane(np.array([60 + 4j, -40 + 4j]), 3.2, 14)
    assert in_junction(car, 1, speed=6, lanes=(lane,)).action == action


def test_beyond_the_line_a_car_that_brakes_in_its_lane_is_expected_to_stop_in_the_way():
    lanes = (Lane(np.array([20 - 60j, 20 + 60j]), 3.2, 14),)
    for rate, action in ((0.0, GO), (-4.0, BRAKE)):
        car = one(20 - 12.5j, UP, 10, acceleration=rate, turn_rate=0.0)
        assert in_junction(car, 1, lanes=lanes).action == action


@pytest.mark.parametrize(
    ("aside", "other_at", "goes"), [(0, 5, False), (0, 40, True), (-2.6, 5, True)]
)
def test_a_car_that_gives_way_in_a_lane_may_set_off_but_a_parked_one_may_not(aside, other_at, goes):
    waiting = one(9 + aside - 8j, UP)
    leaving = one(13 - 1j * (8 + other_at), -UP, 5)._replace(id=np.array([1], np.uint64))
    lane = Lane(np.array([9 - 60j, 9 + 40j]), 3.2, 8.0)
    path, objects = np.array([[0.0, 90], [0, 0]]), Objects.joined([waiting, leaving])
    scene = Scene(Ego(0, 0, 0, 0, 5, 1.8), path, objects, 0.0, 0, BRISK, lanes=(lane,))
    assert (agent_with("vehicle.mode=shadow").decide(scene).action == GO) == goes
