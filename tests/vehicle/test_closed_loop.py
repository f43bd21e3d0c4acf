"""From the approach to the exit: rolling arrivals, stops in the junction, and missing inputs."""

import pytest

from selective_replay.crossing.actions import BRAKE, CREEP, Result
from selective_replay.crossing.machine import Phase

from tests.support.maps import junction
from tests.support.rig import Rig
from tests.support.road import PEDESTRIAN, STEP, Thing, crossing_car

NOSE = 2.5


def mapped(folder, start, *assignments, **options):
    """The stop line is at x = start - 1, a lane crosses at start + 9, and the exit is 5 m on."""
    return Rig(f"vehicle.map={junction(folder, start)[0]}", *assignments, **options)


def stopped_inside(rig):
    """Return the pedestrian for whom it now stands about 5 m into the junction."""
    rig.until(lambda: rig.car.x > 2.2)
    rig.car.things.append(person := Thing(10 + 0j, **PEDESTRIAN))
    rig.until(lambda: rig.car.speed == 0)
    assert (rig.drive(1), 4 < rig.car.x < 6) == ({0}, True)
    return person


def gets_through(rig, seconds=30):
    rig.until(lambda: rig.told, seconds)
    return [each[1] for each in rig.told] == [Result.SUCCESS] and not rig.car.hits


@pytest.mark.parametrize("after", [3, 3.5, 4])
def test_it_drives_off_before_a_car_in_whose_lane_it_has_stopped(after):
    person = stopped_inside(rig := Rig())
    person.until = rig.car.time
    rig.car.things.append(crossing_car(rig.car.x + 1, rig.car.time + after))
    assert gets_through(rig)


def test_after_a_stop_in_the_junction_it_finishes_the_crossing_that_it_began():
    rig = Rig(things=[Thing(NOSE + 48 + 0j)])
    person = stopped_inside(rig)
    person.until = rig.car.time
    assert gets_through(rig, 8)
    assert rig.car.x == pytest.approx(30, abs=0.5)


def test_with_a_map_it_holds_through_a_pause_of_the_odometry_and_then_finishes(tmp_path):
    person = stopped_inside(rig := mapped(tmp_path, 3.5))
    assert rig.drive(0.6, odometry=False) | rig.drive(1) == {0}
    assert rig.crossing.command.limit == 0
    person.until = rig.car.time
    assert gets_through(rig, 8)


@pytest.mark.parametrize("has_map", [False, True])
@pytest.mark.parametrize("slide", [1.6, -1.6, 1.6j])
def test_it_recovers_from_a_slide_of_its_position_while_it_stands(tmp_path, has_map, slide):
    rig = mapped(tmp_path, 3.5, answers=False) if has_map else Rig(answers=False)
    rig.drive(0.8)
    for _ in range(round(1.6 / STEP)):
        rig.car.misplaced += slide * STEP / 1.6
        rig.drive(STEP)
    assert "twist disagrees" in rig.pilot.lacking
    rig.answers = True
    rig.until(lambda: rig.command, 3)
    assert gets_through(rig)


@pytest.mark.parametrize("has_map", [False, True])
def test_it_arrives_rolling_and_brakes_for_a_car_on_a_collision_course(tmp_path, has_map):
    options = {"speed": 2.8, "things": [crossing_car(15, 15 / 2.8, 11)]}
    slow = "vehicle.go_speed=2.8"
    rig = mapped(tmp_path, 6, slow, **options) if has_map else Rig(slow, **options)
    rig.car.override = 2.8
    rig.drive(STEP)
    rig.car.override = None
    rig.until(lambda: rig.car.speed == 0, 3)
    assert rig.car.x + NOSE <= 5
    assert rig.crossing.command.cause == rig.questions[-1].scene.objects.id[0]
    assert gets_through(rig)


def arriving(folder, speed=8, **options):
    rig = mapped(folder, 61, speed=speed, override=speed, **options)
    rig.until(lambda: rig.questions)
    assert rig.questions[0].scene.stop_line == pytest.approx(44.5, abs=0.8)
    rig.car.override = None
    return rig


def test_it_does_not_stop_if_the_way_is_clear_and_learns_from_that(tmp_path):
    rig = arriving(tmp_path, things=[crossing_car(70, 14)])
    assert gets_through(rig)
    assert set(rig.commands[rig.commands.index(8) : -1]) == {8}
    rig.until(lambda: rig.clips)
    assert (rig.clips[0].steps[0].distance < -43, rig.clips[0].length) == (True, pytest.approx(20))
    assert [(each.by, each.waited) for each in rig.pilot.records] == [("policy", 0)]


def test_at_a_stop_sign_of_the_map_it_stops_first_though_the_way_is_clear(tmp_path):
    rig = Rig(f"vehicle.map={junction(tmp_path, 31, sign='stop_sign')[0]}", speed=6, override=6)
    rig.until(lambda: rig.questions)
    rig.car.override = None
    rig.until(lambda: rig.car.speed <= 0.2)
    assert (29 < rig.car.x + NOSE <= 30, len(rig.questions[-1].scene.lanes)) == (True, 1)
    assert gets_through(rig, 6)


@pytest.mark.parametrize("speed", [3, 8, 13])
def test_without_decisions_it_rolls_up_to_the_line_and_never_speeds_up(tmp_path, speed):
    rig = arriving(tmp_path, speed, answers=False)
    while rig.crossing.phase is not Phase.WAITING:
        assert rig.command <= min(rig.car.speed, rig.crossing.command.limit)
        rig.drive(STEP)
    assert 59 < rig.car.x + NOSE <= 60
    assert not rig.pilot.counts["unassessed"]


@pytest.mark.parametrize(("metres", "finishes"), [(30, False), (57, True)])
def test_if_the_driver_falls_silent_it_brakes_short_of_the_junction_or_finishes(
    tmp_path, metres, finishes
):
    rig = arriving(tmp_path)
    rig.until(lambda: rig.car.x > metres)
    rig.answers = False
    rig.until(lambda: rig.told or rig.car.speed == 0)
    assert (bool(rig.told), rig.car.x + NOSE <= 60) == (finishes, not finishes)


def test_without_a_driver_the_shield_takes_it_out_of_the_junction():
    person = stopped_inside(rig := Rig())
    rig.answers = False
    assert rig.drive(2) == {0}
    person.until = rig.car.time
    assert gets_through(rig, 8)


def test_a_driver_that_cannot_judge_does_not_stop_it_in_the_junction():
    (rig := Rig()).until(lambda: rig.car.x > 6)
    rig.answers = False
    while not rig.told:
        rig.answer(BRAKE, reason="the scene is 0.6 s old", faulty=True)
        assert rig.command == 8
        rig.drive(STEP)


def test_a_vehicle_that_stands_far_from_the_line_is_left_to_move_up_by_itself(tmp_path):
    rig = arriving(tmp_path, answers=False)
    rig.car.override = 0
    rig.until(lambda: rig.car.speed == 0)
    assert (rig.drive(1), rig.crossing.command.limit) == ({None}, float("inf"))
    rig.car.override = 3
    rig.until(lambda: rig.command, 2)


def test_it_creeps_when_told_to():
    (rig := Rig(answers=False)).drive(0.2)
    for _ in range(20):
        rig.answer(CREEP, revocable=True)
        assert rig.drive(0.1) == {1}
    assert rig.drive(1.5) == {1, 0}
    assert (rig.car.speed, rig.crossing.command.reason) == (0, "no decision has come in time")


def test_a_request_that_begins_while_it_rolls_has_its_line_at_the_first_stand():
    rig = Rig(speed=6, override=6, answers=False)
    rig.requested = False
    rig.drive(2)
    rig.requested, began = True, rig.car.x
    rig.drive(STEP)
    rig.car.override = None
    rig.until(lambda: rig.crossing.phase is Phase.WAITING)
    assert rig.car.x - began < 6**2 / (2 * 3) + 4
    stood, rig.answers = rig.car.x, True
    assert gets_through(rig)
    assert rig.car.x - stood == pytest.approx(30, abs=0.5)


@pytest.mark.parametrize("how", ["the request drops", "it slows"])
def test_after_a_pass_no_new_one_begins_until(how):
    rig = Rig()
    assert gets_through(rig)
    rig.car.override = 8
    assert rig.drive(3) == {None}
    if how == "it slows":
        rig.car.override = 1
    else:
        rig.requested = False
        rig.drive(STEP)
        rig.requested = True
    rig.until(lambda: rig.command is not None, 3)


def test_a_person_can_take_over_on_the_approach_and_an_unassessed_pass_is_a_warning(tmp_path):
    rig = arriving(tmp_path, 3, answers=False)
    rig.car.override = 3
    rig.until(lambda: rig.command is None)
    assert rig.crossing.command.reason == "a person is driving"
    rig.until(lambda: rig.told)
    assert (rig.told[0][2].name, rig.pilot.counts["unassessed"]) == ("PERSON", 1)
    assert "unassessed" in rig.pilot.warnings()[0]


def test_a_hold_of_over_10_s_for_one_cause_is_a_warning():
    rig = Rig(things=[Thing(14 + 0j, **PEDESTRIAN, until=6), Thing(20 + 0j, since=5)])
    rig.drive(15)
    assert rig.pilot.warnings() == []
    rig.drive(2)
    cause = rig.questions[-1].scene.objects.id[0]
    assert rig.pilot.warnings() == [f"held for 11 s by object {cause}: the shield saw a conflict"]


def test_a_long_wait_is_learned_from_along_the_planned_way():
    rig = Rig("vehicle.timeout=12", things=[crossing_car(9, 4)], answers=False)
    rig.until(lambda: rig.lessons)
    assert (rig.clips[0].result, rig.car.x) == (Result.TIMEOUT, 0)
    assert rig.clips[0].route.poses(20)[0] == pytest.approx(20)
    assert Result.COLLISION in rig.lessons[0].transitions.result


def test_it_keeps_to_its_lateral_acceleration_in_a_curve():
    arc = [10 + 8j - 8j * 1j ** (n / 10) for n in range(11)]
    rig = Rig("vehicle.lateral_acceleration=2", path=[-10, *arc, 18 + 80j])
    rig.until(lambda: rig.car.x > 10.5)
    assert rig.car.speed == pytest.approx((2 * 8) ** 0.5, abs=0.7)
