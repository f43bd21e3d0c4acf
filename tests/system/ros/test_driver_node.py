import time
from array import array
from dataclasses import replace

import numpy as np
import pytest
from rclpy.serialization import deserialize_message, serialize_message

from selective_replay import InputError
from selective_replay.crossing.actions import ACTIONS, Outcome, Result
from selective_replay.agent.recorder import OutcomeReport
from selective_replay.ros import topics
from selective_replay.ros.conversions import (
    outcome_message,
    policy_message,
    read_scene,
    scene_message,
)
from selective_replay.scene.launch import Launch
from selective_replay.scene.objects import Label, PredictedPath
from selective_replay_msgs import msg

from studies.rigs.policies import constant_policy
from tests.support.helpers import scene_with


def scene(number, *cars, test=False):
    message = scene_message(scene_with(*cars))
    message.id, message.test, message.header.stamp.sec = number, test, 7
    return message


def preferring(action, version):
    return policy_message(constant_policy(np.eye(5)[action], version), version)


@pytest.fixture
def decide(graph):
    decisions = graph.collect(topics.DECISION)
    graph.start("driver", "driver.exploration=0")
    send = graph.sender(topics.SCENE)
    graph.expect("driver", state="active")

    def decide(message):
        send(message)
        return graph.until(lambda: [d for d in decisions if d.scene_id == message.id])[0]

    return decide


def test_the_messages_constants_are_the_codes_own():
    assert [getattr(msg.Decision, name.upper()) for name in ACTIONS] == list(range(len(ACTIONS)))
    assert all(getattr(msg.Outcome, result.name) == result for result in Result)
    assert all(getattr(msg.Scene, label.name) == label for label in Label)


def test_the_driver_waits_without_a_policy_then_swaps_good_ones_in_and_refuses_bad(graph, decide):
    first = decide(scene(1))
    assert (first.action, first.policy_version, first.reason) == (1, 0, "no policy")
    assert (first.valid_until.sec, first.valid_until.nanosec) == (7, 200_000_000)
    publish = graph.sender(topics.POLICY)
    for action, version in ((0, 1), (3, 2)):
        publish(preferring(action, version))
        graph.expect("driver", policy_version=version)
        assert decide(scene(10 + version)).action == action
    altered = preferring(0, 3)
    altered.model[100] ^= 1
    for count, bad in enumerate((altered, policy_message(b"no policy", 3)), 1):
        publish(bad)
        graph.expect("driver", refused=count, policy_version=2)
    assert decide(scene(20)).action == 3


def test_bad_scenes_and_outcomes_are_counted_and_the_driver_goes_on(graph, decide):
    ragged = scene(1, (0, 0, 0, 0))
    ragged.object_vx = array("d")
    for bad in (ragged, scene(2, (np.nan, 0, 0, 0)), msg.Scene()):
        assert decide(bad).action == msg.Decision.WAIT_1
    send = graph.sender(topics.OUTCOME)
    for bad in (msg.Outcome(action=9), msg.Outcome(result=9), msg.Outcome(duration=np.nan)):
        send(bad)
    assert "refused a message" in graph.expect("driver", refused=6, decisions=3)["message"]
    assert decide(scene(3)).scene_id == 3


def test_what_was_really_done_is_held_for_a_late_memory_and_tests_are_not(graph, decide):
    send = graph.sender(topics.OUTCOME)
    for episode, test in ((1, True), (2, False)):
        for number in (10 * episode, 10 * episode + 1):
            assert decide(scene(number, test=test)).action != msg.Decision.GO
        ids, done = (10 * episode, 10 * episode + 1), Outcome(0, 10, Result.COLLISION)
        message = outcome_message(OutcomeReport(episode, 0, *ids, done, "left"))
        message.test = test
        send(message)
    graph.expect("driver", episodes=1)
    received = graph.collect(topics.TRANSITIONS)
    graph.until(lambda: graph.node.count_publishers("transitions"))
    waited = time.monotonic() + 1.5
    graph.until(lambda: time.monotonic() > waited)
    assert received == []  # As for `ros2 bag record`: a subscriber is not yet the memory.
    graph.start("replay_memory")
    graph.expect("replay_memory", transitions=1)
    (rows,) = graph.until(lambda: received)
    assert (rows.sequence, rows.label, list(rows.episode)) == (0, "left", [2])
    assert (list(rows.action), list(rows.terminated)) == ([msg.Decision.GO], [True])
    assert rows.reward[0] == pytest.approx(-1.1)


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
    sent = replace(plain, objects=objects, crossing_length=40, launches=(Launch(1, 2, 0.5),))
    read = read_scene(deserialize_message(serialize_message(scene_message(sent)), msg.Scene))
    assert (read.crossing_length, read.launches) == (40, sent.launches)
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
    ],
)
def test_a_scenes_optional_fields_are_checked(fields, cause):
    message = scene(1, (0, 9, 0, 0))
    for name, value in fields.items():
        setattr(message, name, value)
    with pytest.raises(InputError, match=cause):
        read_scene(message)


def test_the_shield_tracks_the_scenes_of_a_publisher_that_fills_no_optional_field(graph):
    decisions = graph.collect(topics.DECISION)
    graph.start("driver", "driver.exploration=0", "driver.shield=true")
    send = graph.sender(topics.SCENE)
    graph.sender(topics.POLICY)(preferring(msg.Decision.GO, 1))
    graph.expect("driver", policy_version=1)
    for number, (episode, now) in enumerate([(1, 0.4), (1, 0.6), (2, 0.8)]):
        message = scene(number, (-16 + now**2, 7.5, 2 * now, 0))  # It pulls away at 2 m/s2.
        message.episode, message.object_label = episode, []
        message.header.stamp.nanosec = round(now * 1e9)
        send(message)
    graph.until(lambda: len(decisions) == 3)
    assert [each.shielded for each in decisions] == [False, True, False]
