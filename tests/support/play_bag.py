"""A player that, like `ros2 bag play`, sends a bag's bytes by its times and waits for nobody.

python play_bag.py BAG RATE
"""

import sys
import time
from pathlib import Path

import rclpy
from rclpy.duration import Duration
from rosbags.highlevel import AnyReader

from selective_replay_msgs import msg

if __name__ == "__main__":
    rclpy.init(args=[])
    node = rclpy.create_node("player")
    with AnyReader([Path(sys.argv[1])]) as reader:
        publishers = {
            each.topic: node.create_publisher(
                getattr(msg, each.msgtype.rpartition("/")[2]), each.topic, 10
            )
            for each in reader.connections
        }
        transitions, deadline = publishers["/transitions"], time.monotonic() + 60
        while not transitions.get_subscription_count() and time.monotonic() < deadline:
            time.sleep(0.05)
        time.sleep(1)  # As `--delay 1`: the reader may match later than the writer does.
        began = time.monotonic()
        for connection, stamp, data in reader.messages():
            due = began + (stamp - reader.start_time) / 1e9 / float(sys.argv[2])
            time.sleep(max(0, due - time.monotonic()))
            publishers[connection.topic].publish(bytes(data))
    transitions.wait_for_all_acked(Duration(seconds=10))
    rclpy.shutdown()
