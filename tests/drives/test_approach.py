"""A vehicle that faces along x, with a straight path, fed a message at a time."""

import pytest
from drive_bags import AUTOWARE, header, one_object, pose

from selective_replay.bags.codec import decode, described, encode
from selective_replay.bags.plan import ODOMETRY
from selective_replay.drives.approach import Approach, Chooser
from selective_replay.drives.objects import read_objects
from selective_replay.drives.stops import read_odometry
from selective_replay.drives.surroundings import Surroundings
from selective_replay.driving.actions import GO, Result
from selective_replay.sections import Vehicle


def message(kind, **fields):
    return decode(described("/topic", kind), encode(kind, fields))


class Car:
    def __init__(self, mode, path=(0, 80)):
        vehicle = Vehicle(mode=mode, timeout=5)
        self.questions, self.told = [], []
        self.surroundings = Surroundings(vehicle, "object")
        self.approach = Approach(vehicle, self.surroundings, self.questions.append, self._tell)
        self.time = self.x = 0.0
        poses = [{"pose": pose(complex(x), 0)} for x in path]
        self.surroundings.add_path(
            message("nav_msgs/msg/Path", header=header(0, "map"), poses=poses)
        )

    def _tell(self, report, chooser):
        self.told.append((report.outcome.action, report.outcome.result, chooser))

    def drive(self, seconds, speed=0.0, others=(), at_junction=True):
        for _ in range(round(seconds / 0.05)):
            self.time, self.x = self.time + 0.05, self.x + 0.05 * speed
            stamped = header(self.time, "map")
            state = {
                "pose": {"pose": pose(self.x, 0)},
                "twist": {"twist": {"linear": {"x": speed}}},
            }
            motion = read_odometry(message(ODOMETRY, header=stamped, **state))
            self.approach.follow(motion, self.surroundings.add_motion(motion), at_junction)
            if others is not None:
                objects = [one_object(AUTOWARE, 0, at, 1.57, 0, (5, 1.8)) for at in others]
                seen = message(AUTOWARE, header=stamped, objects=objects)
                self.surroundings.add_objects(read_objects(AUTOWARE, seen))

    def answer(self, action, shielded=False):
        self.approach.answer(self.questions[-1].id, action, shielded)


@pytest.fixture
def car():
    (car := Car("active")).drive(0.1)
    return car


def test_without_a_decision_it_holds_and_counts_the_misses_until_the_time_out(car):
    car.drive(5.1)
    assert (car.approach.speed, car.approach.missed_decisions) == (0, 25)
    assert car.told[-1][1] is Result.TIMEOUT


@pytest.mark.parametrize(("others", "result"), [((), Result.SUCCESS), ((9,), Result.COLLISION)])
def test_go_commands_a_speed_until_the_crossing_has_ended(car, others, result):
    car.answer(GO)
    assert car.approach.speed == 8
    car.drive(4, speed=8, others=others)
    assert (car.told, car.approach.speed) == ([(GO, result, Chooser.DRIVER)], None)


def test_a_go_that_the_vehicle_does_not_follow_is_taken_back_and_stored_as_a_wait(car):
    car.answer(GO)
    car.drive(1.1)
    assert (car.told, car.approach.speed) == ([(3, Result.ONGOING, Chooser.PERSON)], 0)


def test_a_veto_is_stored_as_the_shields_wait(car):
    car.answer(1, shielded=True)
    car.drive(0.2)
    assert car.told == [(1, Result.ONGOING, Chooser.SHIELD)]


def test_a_decision_for_an_earlier_scene_is_ignored(car):
    car.drive(0.2)
    car.approach.answer(car.questions[0].id, GO, False)
    assert car.approach.speed == 0


def test_with_silent_perception_it_holds_and_asks_nothing(car):
    car.drive(1, others=None)
    asked = len(car.questions)
    car.answer(GO)
    car.drive(1, others=None)
    assert (len(car.questions), car.approach.speed) == (asked, 0)
    assert car.approach.lacking == "no recent objects"


def test_in_shadow_mode_the_person_decides():
    (car := Car("shadow")).drive(0.1)
    car.answer(GO)
    car.drive(0.2)
    assert (car.told, car.approach.speed) == ([(1, Result.ONGOING, Chooser.PERSON)], None)
    car.drive(4, speed=8)
    assert car.told[-1] == (GO, Result.SUCCESS, Chooser.PERSON)


def test_a_stop_away_from_a_junction_is_left_alone():
    (car := Car("active")).drive(1, at_junction=False)
    assert (car.questions, car.approach.speed) == ([], None)


@pytest.mark.parametrize(
    ("path", "cause"), [((), "no path"), ((0, 10), "ends within"), ((20, 80), "does not come")]
)
def test_a_path_that_is_of_no_use_is_named(path, cause):
    (car := Car("active", path)).drive(0.5)
    assert (car.questions, car.approach.speed) == ([], 0)
    assert cause in car.approach.lacking
