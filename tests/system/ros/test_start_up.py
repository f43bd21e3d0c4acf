"""What reaches a node as it starts, and what it leaves behind."""

import os
import re
import sys
from contextlib import ExitStack
from pathlib import Path

from hypothesis import assume, given
from hypothesis import strategies as st
from rclpy.exceptions import InvalidTopicNameException
from rclpy.expand_topic_name import expand_topic_name
from rclpy.validate_full_topic_name import validate_full_topic_name

from selective_replay.ros.processes.supervisor import claim_domain
from selective_replay.run.folder import RunFolder
from selective_replay.vehicle.topic_names import is_topic_name

from studies.rigs.onboard_graph import Onboard
from tests.support.helpers import TINY_RUN, call_json, run_command, run_json, started, wait_until


def test_text_that_looks_like_a_number_reaches_the_nodes_as_it_is(tmp_path):
    call_json("train", *TINY_RUN, "--out", tmp_path / "123E5")
    run_json("up", *TINY_RUN, "vehicle.id=0815", "init_from=123E5", "--out", "1e3", cwd=tmp_path)
    saved = RunFolder(tmp_path / "1e3").saved_settings()
    assert (saved.vehicle.id, saved.init_from) == ("0815", "123E5")


def test_a_node_refuses_text_that_ros_has_read_as_a_number(graph):
    assert graph.start("replay_memory", "vehicle.id=0815").wait(60) == 2
    assert "quote it" in graph.log("replay_memory").read_text()


def test_a_bad_topic_ends_the_graph_and_the_node(graph, tmp_path):
    settings = "vehicle.mode=shadow", "vehicle.odometry_topic=/my-odom"
    done = run_command("up", *settings, cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "/my-odom is no ROS name" in done.stderr
    assert graph.start("vehicle_adapter", *settings).wait(60) == 2
    assert "Traceback" not in graph.log("vehicle_adapter").read_text()


def test_a_mistake_that_only_a_node_finds_is_not_respawned(tmp_path):
    with Onboard(tmp_path / "car") as graph, (tmp_path / "log").open("wb") as log:
        graph.up("vehicle.mode=shadow", "learner.device=cuda:99", log=log)
        assert graph.supervisor.wait(60) == 2
    assert (tmp_path / "log").read_text().count("no such GPU") == 1


@given(st.lists(st.sampled_from([*"/~_a1- é", "odom", "{node}", "{x}"]), max_size=5).map("".join))
def test_our_names_are_those_of_ros(name):
    assume(not re.fullmatch("~[^/]", name))  # An oversight of rcl's, which refuses longer ones.
    try:
        valid = validate_full_topic_name(expand_topic_name(name, "n", "/car"))
    except (InvalidTopicNameException, ValueError):
        valid = False
    assert is_topic_name(name) == valid


def segments_of(process):
    """By the locks that it holds, since it maps its peers' segments too."""
    locks = (each.resolve() for each in Path(f"/proc/{process.pid}/fd").iterdir())
    own = (re.fullmatch(r"(/dev/shm/fast\w+_[0-9a-f]{16})_el", str(each)) for each in locks)
    return [Path(each[1]) for each in own if each]


def test_a_killed_graphs_shared_memory_is_reclaimed_and_no_other(graph):
    survivor = graph.start("driver")
    with ExitStack() as held:
        # Alone on its domain, since a peer that outlives it would clean up.
        alone = os.environ | {"ROS_DOMAIN_ID": str(claim_domain(held))}
        command = [sys.executable, "-m", "selective_replay.ros", "replay_memory"]
        with started(command, graph.log("victim"), env=alone, cwd=graph.folder) as victim:
            wait_until((graph.folder / "runs" / "nodes" / "settings.yaml").exists)
            graph.expect("driver", state="active")
            (lost,), (used,) = segments_of(victim), segments_of(survivor)
    graph.start("replay_memory")
    graph.expect("replay_memory", state="active")
    assert (lost.exists(), used.exists()) == (False, True)
