"""Nodes that are not ours: another robot, and RViz's side of the markers."""

import re
import sys

from selective_replay.ros import topics
from selective_replay.ros.conversions import read_policy
from selective_replay.ros.markers import MARKERS
from selective_replay.ros.processes.graph import LEARNING_NODES, NODES

from tests import ROOT
from tests.support.helpers import SHORT_RUN

EXAMPLE = ROOT / "examples" / "other_robot.py"


def test_another_robot_learns_with_the_memory_and_the_learner_alone(graph):
    policies = graph.collect(topics.POLICY)
    for name in LEARNING_NODES:
        graph.start(name, "environment.shape=4", "environment.actions=2")
    graph.run("robot", [sys.executable, EXAMPLE])
    graph.until(lambda: "with policy 3" in graph.log("robot").read_text())
    graph.until(lambda: policies)  # The robot may be done before the probe has found the learner.
    assert read_policy(policies[-1]).space.shape == (4,)
    graph.expect("replay_memory", refused=0, lost_messages=0)


def test_markers_follow_the_ego_and_mark_what_it_brakes_for(graph):
    arrays = graph.collect(MARKERS)
    for name in NODES:
        graph.start(name, *SHORT_RUN, "sim.speed=20", "evaluation.interim_episodes=0")

    def newest_with(wanted):
        latest = {marker.ns: marker for marker in arrays[-1].markers} if arrays else {}
        return latest if "objects" in latest and wanted(latest) else None

    def crossing(markers):
        return markers["ego"].pose.position.y > -4 and markers["decision"].text.startswith("go, ")

    markers = graph.until(lambda: newest_with(crossing))
    assert (len(markers["path"].points), markers["objects"].scale.x) == (16, 5)
    assert {marker.header.frame_id for marker in markers.values()} == {"map"}

    held = graph.until(lambda: newest_with(lambda markers: "cause" in markers))
    assert re.fullmatch(r"(brake|creep), risk of going .+%\n.+: object \d+", held["decision"].text)
    assert held["cause"].pose in [each.pose for each in arrays[-1].markers if each.ns == "objects"]


def test_a_learner_that_hears_the_memories_of_two_runs_ends_and_says_so(graph):
    graph.start("replay_memory", f"out={graph.folder / 'other'}")
    graph.expect("replay_memory", transitions=0)
    graph.start("replay_memory")
    assert graph.start("learner").wait(60) == 2
    assert "another run is on this graph" in graph.log("learner").read_text()
