"""A live vehicle's passes and commands, a message at a time."""

import numpy as np
import pytest

from selective_replay.crossing.actions import GO, Decision, Result
from selective_replay.crossing.machine import Phase
from selective_replay.vehicle.pilot import Chooser

from studies.drive_bags import AUTOWARE, DERIVED, VISION, header, pose
from tests.support.rig import Rig
from tests.support.road import ACROSS, PEDESTRIAN, Thing, crossing_car

CROSSED = (GO, Result.SUCCESS, Chooser.DRIVER)


@pytest.fixture
def asked():
    """A question is open, and the test answers it."""
    (rig := Rig("vehicle.timeout=5", answers=False)).drive(0.15)
    return rig


def under_way(metres, *assignments, **options):
    rig = Rig(*assignments, **options)
    rig.until(lambda: rig.car.x >= metres)
    assert rig.command > 0
    return rig


def finishes(rig):
    """Whether `go` is commanded without a break until the vehicle is through."""
    first = len(rig.commands)
    rig.until(lambda: rig.command != 8)
    return rig.car.x > 29.5 and set(rig.commands[first:-1]) == {8} and rig.told[-1] == CROSSED


def test_without_a_decision_it_holds_and_counts_the_misses_until_the_time_out(asked):
    assert asked.drive(5) == {0}
    assert asked.pilot.counts["missed_decisions"] == pytest.approx(50, abs=2)
    assert asked.told[-1][1] is Result.TIMEOUT


def test_go_commands_a_speed_until_the_crossing_has_ended():
    rig = under_way(0.01)
    assert finishes(rig)
    assert (rig.told, rig.command) == ([CROSSED], None)


def test_a_go_that_the_vehicle_does_not_follow_is_taken_back(asked):
    asked.car.override = 0
    asked.answer(GO)
    assert asked.drive(1) == {8}
    asked.drive(0.2)
    assert (asked.told, asked.command) == ([], 0)
    assert "something else holds" in asked.crossing.command.reason


def test_the_clip_holds_each_decision_with_its_cause():
    rig = Rig(things=[Thing(14 + 0j, **PEDESTRIAN, until=1)])
    rig.until(lambda: rig.clips)
    (clip,), person = rig.clips, int(rig.questions[0].scene.objects.id[0])
    waits = [step.decision for step in clip.steps[1:] if step.decision.action != GO]
    assert {(each.shielded, each.cause) for each in waits} == {(True, person)}
    assert len(waits) == pytest.approx(6, abs=1)
    assert (clip.result, clip.steps[-1].distance >= clip.length) == (Result.SUCCESS, True)
    assert rig.lessons[0].transitions.size > 0


def test_a_decision_for_an_earlier_scene_is_ignored(asked):
    asked.drive(0.2)
    asked.pilot.answer(asked.questions[0].id, Decision(GO))
    assert asked.command == 0


def test_with_silent_perception_it_holds_and_asks_nothing(asked):
    asked.drive(1, objects=False)
    count = len(asked.questions)
    asked.answer(GO)
    assert (asked.drive(1, objects=False), len(asked.questions)) == ({0}, count)
    assert asked.pilot.lacking == "no recent objects"


def test_in_shadow_mode_the_person_decides():
    (rig := Rig(mode="shadow")).drive(0.35)
    assert (len(rig.questions), rig.crossing.going) == (3, False)
    rig.car.override = 8
    rig.drive(8)
    assert rig.told[-1] == (GO, Result.SUCCESS, Chooser.PERSON)
    assert set(rig.commands) == {None}
    rig.until(lambda: rig.clips)
    assert not any(step.decision for step in rig.clips[0].steps)


def test_once_a_person_has_driven_off_nothing_is_commanded(asked):
    asked.car.override = 8
    asked.drive(1)
    assert asked.drive(7) == {None}
    assert asked.told[-1] == (GO, Result.SUCCESS, Chooser.PERSON)


def test_a_stop_away_from_a_junction_is_left_alone():
    (rig := Rig()).requested = False
    assert (rig.drive(1), rig.questions) == ({None}, [])


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ((), "no path"),
        ((0, 10), "ends within"),
        ((20, 80), "does not come"),
        ((0, 80j), "orientation"),
        ((10, -80), "orientation"),
    ],
)
def test_a_path_that_is_of_no_use_is_named(path, cause):
    assert (rig := Rig(path=path)).drive(0.5) == {0}
    assert rig.questions == []
    assert cause in rig.pilot.lacking


def test_a_vehicle_beside_a_dense_path_is_not_taken_to_turn_sideways():
    parked = Thing(-3j)
    rig = Rig(path=[0.1 * n + 0.8j for n in range(600)], things=[parked])
    assert 8 in rig.drive(0.5)


@pytest.mark.parametrize("speed", [0.3, 1.9])
def test_creeping_and_rolling_are_waiting(speed):
    rig = Rig(mode="shadow", speed=speed, override=speed, things=[crossing_car(16, 5)])
    rig.drive(6)
    assert rig.told == []
    rig.car.override = 8
    rig.drive(8)
    (moments,) = rig.waits
    assert len(moments) == pytest.approx(30, abs=1)
    assert {Result.COLLISION, Result.SUCCESS} <= {m.going.result for m in moments if m.going}


def test_a_slow_vehicle_can_cross_below_the_usual_creeping_speed():
    rig = Rig("vehicle.go_speed=1.5", "vehicle.crossing_length=60")
    rig.until(lambda: CROSSED in rig.told, 45)


@pytest.mark.parametrize(
    "danger", [Thing(14 + 0j, **PEDESTRIAN, since=0.7), crossing_car(10, 3, since=0.7)]
)
def test_a_new_danger_withdraws_a_go_and_it_goes_again_once_that_has_passed(danger):
    rig = under_way(0.1, things=[danger])
    rig.until(lambda: rig.command == 0, 0.5)
    rig.until(lambda: rig.car.speed == 0, 1)
    assert (rig.command, rig.pilot.counts["withdrawals"]) == (0, 1)
    assert CROSSED not in rig.told
    danger.until = rig.car.time
    rig.until(lambda: CROSSED in rig.told)


def test_a_go_that_the_driver_did_not_shield_is_not_commanded(asked):
    asked.car.things = [Thing(14 + 0j, **PEDESTRIAN)]
    asked.drive(0.4)
    asked.answer(GO)
    assert {asked.command, *asked.drive(0.1)} == {0}
    assert asked.crossing.decision.shielded


def test_a_final_go_is_checked_until_the_end(asked):
    asked.answer(GO)
    count = len(asked.questions)
    asked.until(lambda: asked.car.x > 2)
    assert len(asked.questions) == count
    asked.car.things = [Thing(18 + 0j, **PEDESTRIAN)]
    asked.until(lambda: asked.command == 0, 0.15)
    assert len(asked.questions) > count


def test_it_does_not_brake_into_the_way_of_a_car_that_it_can_just_clear():
    rig = under_way(8)
    rig.car.things = [crossing_car(14, rig.car.time + 1.45)]
    assert finishes(rig)


@pytest.mark.parametrize(("comes_after", "brakes"), [(None, True), (6, False), (20, True)])
def test_it_does_not_stop_in_a_lane_for_a_near_miss_if_it_could_not_leave_in_time(
    comes_after, brakes
):
    slow = "vehicle.acceleration=1", "vehicle.go_speed=2.8", "vehicle.deceleration=1"
    rig = under_way(9, *slow, "vehicle.crossing_length=20", acceleration=1, deceleration=1)
    here, now = rig.car.x, rig.car.time
    rig.car.things = [crossing_car(here + 10, now + 1.95)]  # It is gone 0.2 s before the ego comes.
    if comes_after:
        rig.car.things.append(crossing_car(here + 5, now + comes_after, 7))
    assert (0 in rig.drive(2)) == brakes


def test_it_brakes_for_an_obstacle_even_if_it_cannot_stop_in_time():
    rig = under_way(12)
    rig.car.things = [Thing(complex(rig.car.x + 8), **PEDESTRIAN)]
    rig.until(lambda: rig.command == 0, 0.15)


def test_it_does_not_brake_for_a_car_that_closes_in_from_behind():
    rig = under_way(12)
    rig.car.things = [
        Thing(complex(rig.car.x - 12), 0, 12, at=rig.car.time, until=rig.car.time + 1)
    ]
    assert finishes(rig)


def test_the_end_of_the_request_withdraws_a_go_short_of_the_junction():
    rig = under_way(0.5)
    rig.requested = False
    assert rig.drive(2) == {0, None}
    assert (rig.car.x < 2, rig.car.speed, rig.command) == (True, 0, None)


def test_the_end_of_the_request_does_not_stop_it_in_the_junction():
    rig = under_way(6)
    rig.requested = False
    assert finishes(rig)


@pytest.mark.parametrize("speed", [0, 0.5])
def test_a_go_ends_when_something_else_holds_the_vehicle_back(speed):
    rig = under_way(6)
    rig.car.override, rig.requested = speed, False
    rig.until(lambda: rig.car.speed <= speed + 1e-9)
    rig.drive(0.1)
    assert rig.drive(15) <= {0, None}
    assert (rig.command, rig.told) == (None, [])


@pytest.mark.parametrize("silent", ["odometry", "objects"])
def test_a_crossing_is_finished_through_a_gap_in_the_inputs(silent):
    rig = under_way(6)
    assert rig.drive(0.9, **{silent: False}) == {8}
    assert finishes(rig)


def test_a_crossing_is_finished_without_its_path():
    rig = under_way(6)
    rig.plan([], "map")
    assert finishes(rig)


def test_it_does_not_drive_into_a_junction_blind():
    rig = under_way(0.01)
    rig.drive(2, objects=False)
    assert (rig.command, rig.car.x < 4) == (0, True)


@pytest.mark.parametrize(
    "changes",
    [
        {"header": header(-1000, "map")},
        {"header": header(0, "elsewhere")},
        {"pose": {"pose": pose(500j, 0)}},
        {"twist": {"twist": {"linear": {"x": 0.0}}}},
    ],
)
def test_one_bad_odometry_message_changes_nothing(changes):
    rig = under_way(6)
    rig.drive(0.05, changes=changes)
    assert finishes(rig)
    rig.drive(3.5)
    assert len(rig.waits) == 1


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"twist": {"twist": {"linear": {"x": 0.0}}}}, "twist"),
        ({"pose": {"pose": {"orientation": pose(0j, 0.7)["orientation"]}}}, "orientation"),
    ],
)
def test_odometry_that_contradicts_itself_is_named_and_never_leads_to_go(changes, cause):
    rig = Rig(speed=6, override=6, answers=False)
    rig.requested = False
    rig.drive(2, changes=changes)
    rig.car.override, rig.answers, rig.requested = None, True, True
    assert max(rig.drive(5, changes=changes)) <= 6
    assert (rig.command, rig.car.speed, rig.crossing.has_set_off) == (0, 0, False)
    assert cause in rig.pilot.lacking
    rig.car.override = 6
    rig.drive(4)
    rig.car.override = None
    assert 8 in rig.drive(4)


@pytest.mark.parametrize("offset", [0j, 1.5 + 1j, 3 + 0j])
@pytest.mark.parametrize("seconds", [0.1, 0.4])
def test_a_false_overlap_does_not_end_a_crossing(offset, seconds):
    rig = under_way(6)
    now = rig.car.time
    rig.car.things = [Thing(rig.car.x + offset, ACROSS, until=now + seconds)]
    assert finishes(rig)


@pytest.mark.parametrize("seen_coming", [True, False])
def test_a_collision_holds_until_it_is_cleared(seen_coming):
    rig = under_way(10)
    now, x = rig.car.time, rig.car.x
    if seen_coming:
        rig.car.things = [crossing_car(x + 3, now + 0.5, until=now + 1)]
    else:
        rig.car.things, rig.car.speed = [Thing(x + 2 + 2j, ACROSS, until=now + 1)], 0
    rig.until(lambda: rig.crossing.phase is Phase.COLLIDED, 1)
    asked = len(rig.questions)
    assert (rig.drive(10), len(rig.questions)) == ({0}, asked)
    assert rig.told[-1][1] is Result.COLLISION
    rig.crossing.clear()
    assert 8 in rig.drive(1)


@pytest.mark.parametrize("kind", [VISION, DERIVED])
def test_a_car_that_is_first_seen_30_m_away_is_not_taken_to_stand(kind):
    untracked = {"twist": {"linear": {"x": 0.0, "y": 0.0}}} if kind == DERIVED else {}
    rig = Rig(kind=kind, things=[crossing_car(7, 2.1, changes=untracked)])
    assert rig.drive(1) == {0}
    first, last = (rig.questions[n].scene.objects for n in (0, -1))
    assert (first.velocity_known[0], last.velocity_known[0]) == (False, True)
    assert last.velocity[0] == pytest.approx(15j)
    rig.until(lambda: CROSSED in rig.told)


@pytest.mark.parametrize("kind", [VISION, DERIVED, AUTOWARE])
def test_a_car_that_pulls_away_is_noticed_from_its_track(kind):
    def goes(acceleration):
        car = Thing(10 - 18j, ACROSS, acceleration=acceleration)
        (rig := Rig(kind=kind, things=[car], answers=False)).drive(0.8)
        rig.answers = True
        return 8 in rig.drive(0.5)

    assert (goes(0), goes(2)) == (True, False)


def test_an_object_that_one_message_lacks_is_still_there():
    standing = Thing(14 + 0j, **PEDESTRIAN)
    (rig := Rig(things=[standing])).drive(1)
    standing.since = 1.25
    assert rig.drive(1) == {0}


def test_a_wait_in_a_queue_is_no_experience():
    rig = Rig(things=[Thing(7 + 0j, acceleration=2, at=3)])
    assert rig.drive(3) == {0}
    rig.until(lambda: rig.waits)
    assert rig.lessons[0].transitions is None
    assert (rig.waits, rig.pilot.counts["queues"]) == ([[]], 1)


@pytest.mark.parametrize(("real", "goes"), [(2.6, True), (1.0, False), (0.7, False)])
def test_the_launch_is_measured_and_until_then_a_sluggish_one_is_reckoned_with(real, goes):
    def goes_before_a_car_in_5_s():
        rig.requested, rig.car.override = False, 0
        rig.until(lambda: rig.car.speed == 0)
        rig.car.things = [crossing_car(rig.car.x + 10, rig.car.time + 5)]
        rig.drive(0.3)
        rig.requested, rig.car.override = True, None
        went = 8 in rig.drive(0.5)
        rig.car.things = []
        rig.until(lambda: rig.command is None)
        rig.car.override = 8
        rig.drive(1)
        return went

    rig = Rig(acceleration=real)
    assert [goes_before_a_car_in_5_s() for _ in range(4)] == [False] * 3 + [goes]
    accelerations = [launch.acceleration for launch in rig.pilot.launches.expected]
    assert 0.85 * real < min(accelerations) < real < max(accelerations) < 1.15 * real


def test_it_brakes_for_a_cyclist_whom_it_then_misses_by_less_than_the_margin():
    rig = under_way(4)
    ahead, now = rig.car.x + 9, rig.car.time
    rig.car.things = [crossing_car(ahead, now + 1.1, 4, size=(1.8, 0.6), label=6)]
    rig.until(lambda: rig.command == 0, 0.15)


def test_a_false_alarm_in_the_junction_does_not_leave_it_standing_there():
    rig = under_way(6)
    rig.requested = False
    rig.car.things = [Thing(complex(rig.car.x + 12), until=rig.car.time + 0.1)]
    assert rig.drive(1) == {0, 8}
    rig.until(lambda: rig.command is None)
    assert (rig.car.x > 29.5, rig.told) == (True, [CROSSED])


@pytest.mark.parametrize("step", [-5, -0.6, 0.3, 1.9, 2.5])
def test_through_a_step_of_the_clock_it_goes_on_and_learns_nothing(step):
    rig = under_way(6)
    rig.car.time += step
    assert finishes(rig)
    assert rig.car.x < 31
    rig.requested = False
    rig.drive(4)
    assert (rig.lessons, rig.pilot.counts["broken_crossings"]) == ([], 1)


@pytest.mark.parametrize("kind", [AUTOWARE, VISION])
@pytest.mark.slow
def test_noise_about_what_stands_beside_the_road_seldom_ends_a_go(kind):
    def is_withdrawn(seed):
        noise = np.random.default_rng(seed)
        parked = [Thing(x - 2.8j, noise=noise) for x in (14, 20)]
        rig = Rig(kind=kind, things=[*parked, Thing(26 + 3.2j, ACROSS, **PEDESTRIAN, noise=noise)])
        rig.requested = False
        rig.drive(1.6)
        rig.requested = True
        rig.until(lambda: rig.car.x > 29.5)
        return rig.pilot.counts["withdrawals"] > 0

    assert sum(map(is_withdrawn, range(8))) <= 3


def test_a_pedestrian_who_starts_to_walk_is_not_taken_for_noise():
    rig = Rig(things=[Thing(14 - 3j, ACROSS, **PEDESTRIAN)], answers=False)
    rig.drive(2)
    rig.car.things[0].speed, rig.car.things[0].at = 0.5, 2
    rig.drive(0.4)
    assert rig.questions[-1].scene.objects.velocity[0] == pytest.approx(0.5j)


def test_an_impact_is_a_collision_though_the_bodies_hardly_overlap():
    rig = under_way(8)
    rig.car.things = [Thing(complex(rig.car.x + 2.5 + 2.25 - 0.1), until=rig.car.time + 0.3)]
    rig.car.speed, rig.car.override = 0, 0
    rig.drive(0.5)
    rig.car.override = None
    assert (rig.drive(3), rig.crossing.phase) == ({0}, Phase.COLLIDED)


def test_a_hit_while_it_stands_in_the_junction_without_a_request_is_a_collision():
    rig = under_way(6)
    rig.car.override, rig.requested = 0, False
    rig.drive(3)
    rig.car.things = [crossing_car(rig.car.x, rig.car.time + 1)]
    rig.drive(2)
    assert rig.crossing.phase is Phase.COLLIDED


@pytest.mark.parametrize("room", [-0.05, 0.3])
def test_a_ghost_at_the_bumper_is_no_collision(room):
    rig = under_way(10)
    ahead = rig.car.x + 2.5 + 0.25 + 0.7 + room
    rig.car.things = [Thing(complex(ahead), **PEDESTRIAN, until=rig.car.time + 0.2)]
    rig.until(lambda: rig.car.x > 29.5)
    assert not rig.pilot.counts["collisions"]


def test_a_person_just_before_a_small_vehicle_is_not_its_reflection():
    small = "vehicle.length=1", "vehicle.width=0.7", "vehicle.go_speed=1.5"
    assert Rig(*small, things=[Thing(0.95 + 0j, **PEDESTRIAN)]).drive(2) == {0}


@pytest.mark.parametrize("ids", ["by place in the list", "new in each message"])
def test_ids_that_name_no_track_give_no_false_velocity(ids):
    cars = [Thing(-120 + 9j, until=1), crossing_car(9, 4), Thing(-90 - 9j)]
    rig = Rig(kind=VISION, things=cars, answers=False)
    for _ in range(14):
        present = [car for car in cars if car.until > rig.car.time + 0.05]
        for index, car in enumerate(present):
            car.changes = {"id": str(index) if "list" in ids else f"{index} {rig.car.time}"}
        rig.drive(0.1)
    objects = rig.questions[-1].scene.objects
    assert objects.velocity_known.all()
    np.testing.assert_allclose(objects.velocity[:2], [15j, 0], atol=0.01)


def test_a_path_in_the_vehicles_own_frame_stays_where_it_was_planned():
    rig = Rig(speed=1, override=1, answers=False)
    rig.drive(0.2)
    rig.plan([0, 12, 12 + 40j], "base_link")
    rig.drive(3)
    assert rig.questions[-1].scene.line[-1].real == pytest.approx(12.2)
