"""The Autoware preset in the stand-in, with a shielded policy that always goes."""

import numpy as np
import pytest

from selective_replay.crossing.actions import BRAKE, GO
from selective_replay.crossing.machine import Phase
from selective_replay.datasets.rosbag2.codec import encode
from selective_replay.maps.road_map import RoadMap
from selective_replay.perception.messages import PREDICTED, read_objects
from selective_replay.perception.messages.predicted_bytes import read_predicted
from selective_replay.settings.sections import VehicleSettings
from selective_replay.vehicle.plans import Plan
from selective_replay.vehicle.speed_limits import LimitSchedule, constraints_of

from studies.rigs import autoware_stand_in as autoware
from studies.rigs.autoware_grid import OccupancyGrid, sensed
from studies.rigs.autoware_laps import (
    PERSON_SIZE,
    Lap,
    RoadUser,
    has_room,
    junction_of,
    settings_for,
)
from studies.rigs.autoware_stand_in import CAR, PEDESTRIAN, Actor, Line
from studies.rigs.lanelet_maps import MapWriter
from tests.support.maps import QUARTER
from tests.support.rig import Rig
from tests.support.road import Car, Thing, crossing_car, message
from tests.vehicle.test_predicted_paths import PULLING_OUT, path, standing

CUT = f"vehicle.path_topic={autoware.TRAJECTORY_TOPIC}"


def site(folder, length=14, main=6, turns=False, crosswalk=False, sign=False, **tags):
    """A road along x, whose junction begins at 0 and is crossed at `main`."""
    writer = MapWriter()
    writer.lanelet([-90, 0], **tags)
    way = 6j - 6j * QUARTER if turns else [0, length]
    own = writer.lanelet(way, turn_direction="left" if turns else "straight", **tags)
    writer.lanelet([6 + 6j, 6 + 70j] if turns else [length, length + 70], **tags)
    writer.lanelet(
        [main - 3j, main + 3j] if crosswalk else [main + 80j, main - 40j],
        "crosswalk" if crosswalk else "road",
    )
    if sign:
        writer.rule("traffic_sign", [own], np.array([-2j, 2j]), "stop_sign")
    return RoadMap(writer.write(folder / "map.osm"))


def lap_at(road_map, users=(), *settings, mode="active", policy=lambda _: GO, **options):
    settings = settings_for(road_map, mode, *settings)
    return Lap(junction_of(road_map, 0), list(users), settings, policy, **options)


def car_at(x, seconds, speed=8.0):
    return RoadUser(CAR, Line(np.array([x + 200j, x - 40j])), 200 - speed * seconds, speed)


@pytest.mark.parametrize(("by", "metres"), [(None, 7.0), ((0, -2.5, 1.5, -1.5), 4.7)])
def test_the_stand_in_gains_speed_before_it_meets_a_limit(tmp_path, by, metres):
    car = (lap := lap_at(site(tmp_path), policy=None)).car
    car.plan.speed, car.plan.acceleration, start = 2.0, 1.0, car.plan.metres
    braking = {"use_constraints": bool(by), "constraints": by and autoware.Constraints(*by)}
    lap.selector.on_limit(autoware.Fields(sender="test", max_velocity=0, **braking))
    car.cycle(0, [])
    lap.drive(8)
    assert (car.speed, car.metres - start) == (0, pytest.approx(metres, abs=0.1))
    assert max(each.speed for each in lap.samples[5:]) > 2.2


@pytest.mark.parametrize("length", [26, 34])
def test_a_junction_longer_than_the_trajectory_holds_and_then_lets_through(tmp_path, length):
    lap = lap_at(site(tmp_path, length), [car_at(6, 5), car_at(6, 8)], CUT, lead_in=12)
    assert lap.drive(30) == "through"
    assert all(-2 < each.nose < 0.3 for each in lap.samples if each.speed == 0)
    assert min(each.speed for each in lap.samples) == 0


@pytest.mark.parametrize(("hidden_until", "in_time"), [(-1, True), (4, False)])
def test_without_us_the_same_traffic_hits_it(tmp_path, hidden_until, in_time):
    (car := car_at(6, 5)).hidden_until = hidden_until
    lap = lap_at(site(tmp_path), [car], policy=None, lead_in=12)
    assert (lap.drive(30), lap.seen_in_time) == ("collision", in_time)


@pytest.mark.parametrize(("side", "is_free"), [(0, False), (3.5j, True)])
def test_a_made_up_approach_never_runs_into_oncoming_traffic(tmp_path, side, is_free):
    writer = MapWriter()
    writer.lanelet(6j - 6j * QUARTER, turn_direction="left")
    writer.lanelet([80 + side, -30 + side])
    assert has_room(RoadMap(writer.write(tmp_path / "map.osm")), 0) == is_free


def test_a_made_up_lane_never_runs_into_the_vehicles_way(tmp_path):
    writer = MapWriter()
    writer.lanelet([-90, 0])
    writer.lanelet([0, 14], turn_direction="straight")
    writer.lanelet([14, 80])
    writer.lanelet(12 - 6j + 6j * QUARTER, turn_direction="left")
    road_map = RoadMap(writer.write(tmp_path / "map.osm"))
    assert road_map.yield_lines[0].lanes
    assert junction_of(road_map, 0).routes == []


def test_a_car_never_drives_beyond_the_end_of_its_lane(tmp_path):
    oncoming = RoadUser(CAR, Line(np.array([30, 0j])), 20, 8.0)
    lap = lap_at(site(tmp_path), [oncoming], lead_in=1, stands=True, policy=lambda _: BRAKE)
    assert lap.drive(1.5) == "deadlock"


def test_the_grid_has_autowares_values_and_takes_21_frames_to_forget():
    grid, van = OccupancyGrid(), Actor(0, CAR, 110 + 50j, 1j, 0.0, (7.0, 2.2))
    for _ in range(10):
        grid.update(100 + 50j, [])
    behind = []
    for frame in range(21):
        grid.update(100 + 50j + 0.1 * frame, [van])
        values, info = (message := grid.message(0)).data, message.info
        row = values[round((50 - info.origin.position.y) / 0.5)]
        free, side, hidden = row[np.int_((np.add((105, 109, 120), -info.origin.position.x)) * 2)]
        behind.append(hidden)
    assert (values.shape, free, side, values.min(), values.max()) == ((300, 300), 1, 99, 1, 99)
    assert behind[-2] < 43 <= behind[-1]
    cars = [van._replace(centre=place) for place in (130 + 50j, 130 + 80j)]
    assert [each.detected for each in sensed(100 + 50j, [van, *cars])] == [True, False, True]


def test_a_van_hides_the_road_from_autowares_roof_after_the_nose_has_passed_it(tmp_path):
    van = RoadUser(CAR, Line(np.array([-1.5 + 2.8j, 9 + 2.8j])), 0, 0.0, (7.0, 2.2))
    lap = lap_at(site(tmp_path), [van], lead_in=-3, stands=True, policy=lambda _: BRAKE)
    lap.drive(1)
    assert lap.samples[-1].nose > 2.5
    assert lap.questions[-1].scene.visibility.hides(np.array([6 + 40j])).all()


def test_a_limit_is_repeated_after_a_pause_of_the_odometrys_clock():
    schedule = LimitSchedule()
    assert schedule.is_due(0, now=60, silence=50)
    assert [schedule.is_due(0, now) for now in (10, 10.1, 10.3)] == [True, False, True]


@pytest.mark.parametrize("limit", ["7.2", "50"])
def test_a_drive_through_a_clear_junction_is_assessed_and_recorded(tmp_path, limit):
    lap = lap_at(site(tmp_path, speed_limit=limit), mode="shadow", checks=True, lead_in=8)
    assert lap.drive(30) == "through"
    assert min(each.speed for each in lap.samples) >= 2
    (record,) = lap.records()
    assert (record.by, record.advised, record.collides) == ("person", True, False)


@pytest.mark.parametrize("after", [0.8, 1.6, 2.4, 4.5])
def test_a_withdrawn_go_ends_no_further_than_we_reckon(tmp_path, after):
    lap = lap_at(site(tmp_path, 30, 25), lead_in=0.5, stands=True)
    lap.drive(after)
    scene = lap.questions[-1].scene
    reckoned = lap.samples[-1].nose + scene.braking.distance(scene.ego.speed)
    lap.pilot.crossing.collide()
    lap.drive(7)
    assert lap.car.speed == 0
    assert reckoned - 2.5 < lap.samples[-1].nose < reckoned + 0.3


def test_our_constraints_never_speed_it_up_or_soften_a_stop():
    assert constraints_of(VehicleSettings()) == {}
    gentle = autoware.Constraints(**constraints_of(VehicleSettings(deceleration=0.3, jerk=0.2)))
    assert gentle == autoware.NORMAL._replace(max_acceleration=0)


def test_a_wait_at_autowares_own_line_deep_in_the_junction_is_part_of_the_crossing(tmp_path):
    road_map, stream = site(tmp_path, 26, 20), [car_at(20, each) for each in (5, 8, 11, 14)]
    lap = lap_at(road_map, stream, mode="shadow", checks=True, lead_in=2)
    lap.drive(12)
    assert (lap.samples[-1].nose, lap.car.speed) == (pytest.approx(15.3, abs=0.3), 0)
    assert lap.pilot.crossing.phase is Phase.WAITING
    assert lap.drive(30) == "through"
    (record,) = lap.records()
    assert record.waited > 8
    assert record.x == pytest.approx(15.3 - autoware.LENGTH / 2, abs=0.5)


def test_a_vehicle_that_waits_deep_in_the_junction_is_held_there(tmp_path):
    lap = lap_at(site(tmp_path, 26, 20), [car_at(20, 3), car_at(20, 6)], lead_in=-14, stands=True)
    assert lap.drive(30) == "through"
    assert any(each.limit == each.speed == 0 for each in lap.samples)


@pytest.mark.parametrize("topic", [(), (CUT,)], ids=["uncut", "cut"])
@pytest.mark.parametrize("where", [{"turns": True}, {"speed_limit": "10"}], ids=str)
def test_the_scene_has_the_speeds_that_autoware_then_drives(tmp_path, where, topic):
    lap = lap_at(site(tmp_path, **where), (), *topic, lead_in=8)
    assert lap.drive(30) == "through"
    scene = lap.questions[0].scene
    driven = np.array([each[1:3] for each in lap.samples if 2 < each.nose < 12]).T
    np.testing.assert_allclose(scene.route.speeds(scene.stop_line + driven[0]), driven[1], atol=0.5)
    assert driven[1].min() < 3
    assert not lap.pilot.counts["withdrawals"]


def test_a_plan_that_crosses_itself_is_followed_the_way_that_the_vehicle_faces():
    loop = Plan(np.array([-10, 20, 20 + 20j, 20j, -30j]))
    assert [loop.place_of(0.1j, heading) for heading in (1, -1j)] == pytest.approx([10, 89.9])


def test_a_stop_sign_and_the_lanes_reach_the_scene(tmp_path):
    road_map = site(tmp_path, sign=True)
    unsigned = junction_of(road_map, 0)._replace(stop_sign=None)
    lap = Lap(unsigned, [], settings_for(road_map, "active"), lambda _: GO, lead_in=12)
    assert lap.drive(30) == "through"
    assert min(each.speed for each in lap.samples if -3 < each.nose < 0.3) < 0.25
    np.testing.assert_equal(lap.questions[0].scene.lanes, road_map.yield_lines[0].lanes)


@pytest.mark.parametrize("walks", [False, True])
def test_it_waits_briefly_for_someone_who_stands_and_then_creeps_past(tmp_path, walks):
    person = RoadUser(PEDESTRIAN, Line(np.array([6 - 9j, 6 + 9j])), 5.5, 0.0, PERSON_SIZE)
    lap = lap_at(site(tmp_path, crosswalk=True), [person], lead_in=12)
    while not lap.pilot.crossing.stands or lap.time < 1:
        assert lap.drive(0.1) == "deadlock"
    lap.drive(1)
    assert lap.samples[-1].limit == 0
    person.speed = 1.2 * walks
    assert lap.drive(25) == "through"
    beside = [each for each in lap.samples if 4 < each.nose < 6.5]
    assert (max(each.speed for each in beside) < 1.25) == (not walks)


def test_a_crossing_that_no_selector_heard_is_not_ours(tmp_path):
    found = []
    for heard in (True, False):
        lap = lap_at(site(tmp_path), lead_in=2)
        lap.pilot.drive.is_heard = heard
        lap.drive(2)
        lap.pilot.drive.is_heard = True
        lap.drive(30)
        found += [each.by for each in lap.records()]
    assert found == ["policy", "person"]


def test_an_established_track_stays_while_its_probability_decays():
    ghost = Thing(40 + 20j, changes={"existence_probability": 0.05})
    rig = Rig(things=[hidden := crossing_car(15, 4), ghost], override=0)
    rig.drive(0.5)
    hidden.changes = ghost.changes
    rig.drive(0.8)
    assert rig.surroundings.views[-1].objects.x == pytest.approx([15])


def test_predicted_objects_read_from_their_bytes_are_the_same():
    corners = [{"x": x, "y": y} for x, y in ((1, -1), (5, -1), (5, 1))]
    things = [
        standing(10 - 12j, path(PULLING_OUT), path([]), path([3, 4j], confidence=0.7)),
        standing(3j, path([1, 2, 3]), shape={"type": 2, "footprint": {"points": corners}}),
        Thing(5 + 5j, 1.0, 7.0, changes={"classification": [{"label": 7}, {"label": 2}]}),
    ]
    fields = Car(kind=PREDICTED, things=things).objects()
    data = encode(PREDICTED, fields)
    ours, theirs = (
        read_objects(PREDICTED, e) for e in (read_predicted(data), message(PREDICTED, fields))
    )
    assert (ours.time, ours.frame, ours.names) == (theirs.time, theirs.frame, theirs.names)
    ours, theirs = (each.placed(np.eye(4), "object").objects for each in (ours, theirs))
    np.testing.assert_equal(*([*e[:-2], *e.outline, *e.paths] for e in (ours, theirs)))
    assert ours.path_points.tolist() == [7, 3, 0]
    assert not any(read_predicted(data[:end]) for end in range(0, len(data), 7))
    assert read_predicted(data + bytes(8)) is read_predicted(b"\0\0" + data[2:]) is None
