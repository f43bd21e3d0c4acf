"""Staying on this host, beside a large stack, and leaving a vehicle's own DDS alone."""

import sys

import psutil
import pytest

from selective_replay.ros import topics
from selective_replay.ros.processes import discovery
from selective_replay.ros.processes.arguments import values_in

SOURCED = {discovery.RANGE: "SUBNET", discovery.OLD_SWITCH: "0"}
CYCLONE = {"RMW_IMPLEMENTATION": "rmw_cyclonedds_cpp"}
CROWD = """
import os, time
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "OFF"
import rclpy
kept = []
for number in range(100):
    rclpy.init(context=(context := rclpy.Context()))
    kept.append(rclpy.create_node(f"n{number}", context=context, start_parameter_services=False))
print("ready", flush=True)
time.sleep(200)
"""


@pytest.mark.parametrize(
    "own",
    [
        CYCLONE | {"CYCLONEDDS_URI": "file:///home/me/cyclonedds.xml"},
        {"FASTRTPS_DEFAULT_PROFILES_FILE": "mine.xml"},
        {"FASTDDS_DEFAULT_PROFILES_FILE": "mine.xml"},
        {"ROS_DISCOVERY_SERVER": "127.0.0.1:11811"},
        {"ROS_STATIC_PEERS": "127.0.0.2"},
        {discovery.RANGE: "SYSTEM_DEFAULT"},
    ],
)
def test_a_users_configuration_stands_on_a_vehicle_alone(own):
    onboard, simulated = SOURCED | own, SOURCED | own
    discovery.confine(onboard, onboard=True)
    discovery.confine(simulated, onboard=False)
    assert onboard == SOURCED | own
    assert discovery.is_confined(simulated)
    assert not {"ROS_DISCOVERY_SERVER", "ROS_STATIC_PEERS"} & simulated.keys()


@pytest.mark.parametrize("own", [{}, CYCLONE, {"CYCLONEDDS_URI": "for a DDS that is not in use"}])
def test_what_a_sourced_ros_sets_is_no_configuration(own):
    discovery.confine(environment := SOURCED | own, onboard=True)
    assert discovery.is_confined(environment)
    assert environment["CYCLONEDDS_URI"].endswith("cyclonedds.xml")


def test_the_setting_is_known_before_a_node_exists(tmp_path):
    (file := tmp_path / "p.yaml").write_text("/**: {ros__parameters: {run.localhost_only: false}}")
    words = ["--params-file", str(file), "-p", "vehicle.mode:='active'", "-p", "amcl:seed:=1"]
    assert values_in(words) == {"run.localhost_only": "false", "vehicle.mode": "active"}


def test_nodes_find_each_other_beside_100_participants_without_multicast(graph):
    crowd = graph.run("crowd", [sys.executable, "-c", CROWD])
    graph.until(lambda: "ready" in graph.log("crowd").read_text(), 120)
    progress = graph.collect(topics.PROGRESS)
    nodes = [graph.start(name) for name in ("replay_memory", "learner")]
    graph.until(lambda: progress)  # The learner has heard the memory.
    first = 7400 + 250 * graph.node.context.get_domain_id()
    ports = [
        each.laddr.port - first for each in psutil.Process(nodes[0].pid).net_connections("udp")
    ]
    assert min(port for port in ports if 0 <= port < 250) >= 10 + 2 * 100
    crowd.terminate()
