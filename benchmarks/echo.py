"""The barest rclpy node: it answers a scene with an empty decision. It leaves after ten minutes."""

import signal

import rclpy

from selective_replay.ros.topics import STREAM
from selective_replay_msgs.msg import Decision, Scene

signal.alarm(600)
rclpy.init()
node = rclpy.create_node("echo", start_parameter_services=False)
answers = node.create_publisher(Decision, "echo/decision", STREAM)
node.create_subscription(
    Scene, "echo/scene", lambda scene: answers.publish(Decision(scene_id=scene.id)), STREAM
)
rclpy.spin(node)
