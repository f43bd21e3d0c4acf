"""What a message keeps, what it means without its later fields, and what is refused."""

import math
from dataclasses import replace

import numpy as np
import pytest
from rclpy.serialization import deserialize_message, serialize_message

from selective_replay import InputError
from selective_replay.crossing.actions import ACTIONS, BRAKE, CREEP, GO, Decision, Result
from selective_replay.messages import decision_fields
from selective_replay.ros.conversions import build, read_decision, read_scene, scene_message
from selective_replay.scene.lanes import Lane
from selective_replay.scene.launch import Braking, Launch
from selective_replay.scene.objects import Label, PredictedPath
from selective_replay.scene.route import Route
from selective_replay_msgs import msg

from tests.support.helpers import scene_with

ROUTE = {f"route_{name}": [0.0, 1.0] for name in ("distance", "x", "y", "yaw", "speed")}
LANE = {
    **{"lane_points": [2], "lane_x": [0.0, 1.0], "lane_y": [0.0, 1.0]},
    **{"lane_width": [3.0], "lane_speed_limit": [9.0], "lane_is_crosswalk": [False]},
}
HIDDEN = {
    "hidden_id": [1],
    **{f"hidden_{name}": [1.0] for name in ("x", "y", "yaw", "vx", "vy", "length", "width")},
}


def sent(message):
    return deserialize_message(serialize_message(message), type(message))


def test_the_messages_constants_are_the_codes_own():
    assert [getattr(msg.Decision, name.upper()) for name in ACTIONS] == list(range(len(ACTIONS)))
    assert (msg.Decision.BRAKE, msg.Decision.CREEP) == (BRAKE, CREEP)
    assert all(getattr(msg.Outcome, result.name) == result for result in Result)
    assert all(getattr(msg.Scene, label.name) == label for label in Label)


def test_a_scene_keeps_all_that_it_says_in_its_message():
    plain = scene_with((1, 2, 3, 4), (5, 6, 7, 8))
    objects = plain.objects._replace(
        label=np.array([7, 1], np.uint8),
        velocity_known=np.array([True, False]),
        acceleration=np.array([np.nan, 2]),
        cylinder=np.array([True, False]),
    )
    objects.outline[1] = np.array([1, 1j, -1 - 1j])
    path = PredictedPath(np.array([-0.1, 0.4]), np.array([1 + 2j, 3 + 4j]), np.array([0.5, 0.6]))
    objects.paths[1] = path, path._replace(yaw=-path.yaw)
    whole = replace(plain, objects=objects, crossing_length=40, launches=(Launch(1, 2, 0.5),))
    read = read_scene(sent(scene_message(whole)))
    assert (read.crossing_length, read.launches) == (40, whole.launches)
    np.testing.assert_equal([list(each) for each in read.objects], [list(each) for each in objects])


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"object_label": [1, 2]}, "object_label has 2 values"),
        ({"object_corners": [3]}, "corner_x has 0 values"),
        ({"object_corners": [501]}, "at most 500 corners"),
        ({"object_turn_rate": [np.inf]}, "infinity"),
        ({"launch_speed": [8.0]}, "launch_acceleration has 0 values"),
        ({"launch_speed": [8.0], "launch_acceleration": [0.0], "launch_delay": [0.0]}, "above 0"),
        ({"crossing_length": np.nan}, "crossing_length"),
        ({"predicted_object": [1], "predicted_points": [2]}, "needs an object"),
        ({"predicted_object": [0], "predicted_points": [2]}, "predicted_time has 0 values"),
        ({"stop_line": np.nan}, "stop_line"),
        ({"braking_deceleration": -1.0}, "above 0"),
        ({"braking_deceleration": 3.0, "braking_delay": np.inf}, "infinity"),
        ({"route_x": [0.0, 1.0]}, "route_x has 2 values"),
        ({"route_distance": [0.0] * 4001}, "2 to 4,000 points"),
        (ROUTE | {"route_distance": [1.0, 1.0]}, "rising distances"),
        (ROUTE | {"route_yaw": [0.0, np.nan]}, "NaN"),
        (LANE | {"lane_points": [2] * 65}, "at most 64 lanes"),
        (LANE | {"lane_points": [3]}, "lane_x has 2 values"),
        (LANE | {"lane_is_crosswalk": []}, "lane_is_crosswalk has 0 values"),
        (LANE | {"lane_width": [-1.0]}, "negative width"),
        (HIDDEN | {"hidden_id": list(range(201))}, "at most 200"),
        (HIDDEN | {"hidden_vx": [np.nan]}, "NaN"),
        (HIDDEN | {"hidden_width": [-1.0]}, "negative size"),
    ],
)
def test_a_scenes_optional_fields_are_checked(fields, cause):
    message = scene_message(scene_with((0, 9, 0, 0)))
    for name, value in fields.items():
        setattr(message, name, value)
    with pytest.raises(InputError, match=cause):
        read_scene(message)


def test_a_closed_loop_scene_keeps_all_that_it_says():
    hidden = scene_with((9, 8, 7, 6)).objects
    whole = replace(
        scene_with(),
        stop_line=-1.5,
        going=True,
        closed_loop=True,
        braking=Braking(3.0, -0.1),
        route=Route.along(np.array([0, 4j, 4 + 8j]), np.arange(-2.0, 9), 0),
        lanes=(Lane(np.array([0, 1j]), 3.2, 14), Lane(np.array([1, 2j, 3j]), 4, 2, True)),
        hidden=hidden._replace(label=np.array([7], np.uint8), acceleration=np.array([0.5])),
    )
    read = read_scene(sent(scene_message(whole)))
    for name in ("stop_line", "going", "closed_loop", "braking", "route", "lanes", "hidden"):
        np.testing.assert_equal(getattr(read, name), getattr(whole, name), name)


def test_messages_without_the_closed_loops_fields_mean_a_final_go_from_the_line():
    scene = read_scene(msg.Scene(path_x=[0.0, 1.0], path_y=[0.0, 0.0]))
    assert (scene.closed_loop, scene.going, scene.stop_line) == (False, False, 0)
    assert (scene.braking, scene.route, scene.lanes, scene.hidden.size) == (None, None, (), 0)
    go = read_decision(msg.Decision(action=GO))
    assert (go.revocable, go.cause, go.stop_within) == (False, None, math.inf)


@pytest.mark.parametrize(
    "decision",
    [
        Decision(GO, True, np.arange(4, dtype=np.float32), risk=0.25, revocable=True),
        Decision(CREEP, reason="why", shielded=True, cause=2**64 - 1, stop_within=2.5),
        Decision(BRAKE, cause=0, faulty=True),
    ],
)
def test_a_decision_keeps_all_that_it_says(decision):
    read = read_decision(sent(build(msg.Decision, decision_fields(decision, 1, 1))))
    np.testing.assert_equal(read._asdict(), decision._asdict())


@pytest.mark.parametrize("metres", [0.0, -3.0])
def test_a_stop_at_once_is_not_read_as_no_limit(metres):
    fields = decision_fields(Decision(BRAKE, stop_within=metres), 1, 1)
    assert read_decision(sent(build(msg.Decision, fields))).stop_within < 0.001


@pytest.mark.parametrize("fields", [{"action": 6}, {"stop_within": -1.0}, {"stop_within": np.nan}])
def test_a_bad_decision_is_refused(fields):
    with pytest.raises(InputError, match=next(iter(fields))):
        read_decision(msg.Decision(**fields))
