import time
from array import array

import numpy as np
import psutil
import pytest

from selective_replay.agent.recorder import OutcomeReport
from selective_replay.crossing.actions import Outcome, Result
from selective_replay.ros import topics
from selective_replay.ros.conversions import (
    outcome_message,
    policy_message,
    read_decision,
    scene_message,
)
from selective_replay_msgs import msg

from studies.rigs.policies import constant_policy
from tests.support.helpers import scene_with


def scene(number, *cars, test=False, run=""):
    message = scene_message(scene_with(*cars))
    message.id, message.test, message.header.stamp.sec = number, test, 7
    message.run = run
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


def test_the_driver_waits_without_a_policy_then_swaps_good_ones_in_and_refuses_bad(graph, decide):
    first = decide(scene(1))
    assert (first.action, first.policy_version, first.reason) == (1, 0, "no policy")
    assert (first.valid_until.sec, first.valid_until.nanosec) == (7, 200_000_000)
    publish = graph.sender(topics.POLICY)
    for action, version in ((0, 1), (1, 2)):
        publish(preferring(action, version))
        graph.expect("driver", policy_version=version)
        assert decide(scene(10 + version)).action == action
    altered = preferring(0, 3)
    altered.model[100] ^= 1
    for count, bad in enumerate((altered, policy_message(b"no policy", 3)), 1):
        publish(bad)
        graph.expect("driver", refused=count, policy_version=2)
    assert decide(scene(20)).action == 1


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


def test_what_another_publisher_did_is_held_for_a_late_memory_and_tests_are_not(graph, decide):
    send = graph.sender(topics.OUTCOME)
    for episode, test, run in ((1, True, ""), (3, False, "ours"), (2, False, "")):
        for number in (10 * episode, 10 * episode + 1):
            assert decide(scene(number, test=test, run=run)).action != msg.Decision.GO
        ids, done = (10 * episode, 10 * episode + 1), Outcome(0, 10, Result.COLLISION)
        message = outcome_message(OutcomeReport(episode, 0, *ids, done, "left"))
        message.test, message.run = test, run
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
    assert dict(zip(rows.extra_names, rows.extra_values, strict=True))["alternatives"] == 0b11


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


def test_the_driver_names_what_it_brakes_for_and_stays_small(graph):
    decisions = graph.collect(topics.DECISION)
    driver = graph.start("driver", "driver.shield=true")
    send = graph.sender(topics.SCENE)
    graph.sender(topics.POLICY)(preferring(msg.Decision.GO, 1))
    graph.expect("driver", policy_version=1)
    for number, near in enumerate([(40, 4, 20, 0), (-40, 4, 20, 0)]):
        message = scene(number, (90, 4, 20, 0), near, test=True)
        message.closed_loop, message.episode = True, number
        send(message)
    graph.until(lambda: len(decisions) == 2)
    go, brake = map(read_decision, decisions)
    assert (go.action, go.revocable, go.cause) == (msg.Decision.GO, True, None)
    assert (brake.action, brake.cause) == (msg.Decision.BRAKE, 1)
    assert "shield" in brake.reason
    assert graph.expect("driver", vetoes=1)["message"] == "active"
    assert psutil.Process(driver.pid).memory_info().rss < 150e6
