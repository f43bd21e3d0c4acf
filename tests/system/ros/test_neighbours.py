"""Among other people's nodes: their parameters, their latched topics, and their types."""

import pytest
from geometry_msgs.msg import PoseArray
from rclpy.qos import DurabilityPolicy, QoSProfile

from selective_replay.datasets.rosbag2.codec import encode
from selective_replay.ros import topics
from selective_replay.settings.loading import load_settings

from tests.support.live import ACTIVE, TYPES, Live
from tests.support.road import PEDESTRIAN, Car, Thing

pytestmark = pytest.mark.timeout(600)  # The first one may build the object messages.


def test_global_parameters_are_left_alone_and_give_the_size(graph):
    size = "wheel_base=3.0", "front_overhang=1.0", "rear_overhang=0.5"
    graph.start("replay_memory", "wheel_radius=0.39", "lidar.rings=[1,2]", "sim=gazebo", *size)
    graph.expect("replay_memory", state="active")
    vehicle = load_settings(graph.folder / "run" / "settings.yaml").vehicle
    assert (vehicle.length, vehicle.centre_ahead) == (4.5, 1.75)


def test_a_path_and_a_request_that_were_latched_before_we_started_arrive(object_messages, graph):
    qos = QoSProfile(depth=5, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    for name, fields in (("path", Car().path()), ("at_junction", {"data": True})):
        publisher = graph.node.create_publisher(topics.message_type(TYPES[name]), name, qos)
        publisher.publish(encode(TYPES[name], fields))
    live = Live(graph, published=("odom", "objects"))
    live.car.things = [Thing(12 + 0j, **PEDESTRIAN, until=3)]  # For longer than a request lapses.
    live.until(lambda: live.command == 8)


def test_diagnostics_name_a_topics_other_type_and_what_may_hide_a_stack(object_messages, graph):
    graph.node.create_publisher(PoseArray, "path", 1)
    graph.start("vehicle_adapter", *ACTIVE)
    words = "/path is geometry_msgs/msg/PoseArray, but should be nav_msgs/msg/Path or"
    graph.until(lambda: words in graph.status("vehicle_adapter").get("message", ""))
    parts = graph.status("vehicle_adapter")["message"].split("; ")
    assert any("nobody publishes /odom" in e and "run.localhost_only" in e for e in parts)
    assert graph.node.count_subscribers("path") == 0
