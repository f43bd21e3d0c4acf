"""The real driver and adapter over DDS, and a car in real time."""

import time

from selective_replay.datasets.rosbag2.codec import encode
from selective_replay.datasets.rosbag2.plan import ODOMETRY, REQUEST
from selective_replay.ros import topics
from selective_replay.ros.conversions import policy_message
from selective_replay.ros.vehicle.commands import COMMAND

from studies.drive_bags import AUTOWARE
from studies.rigs.policies import constant_policy
from tests.support.road import STEP, Car

ACTIVE = (
    *("vehicle.mode=active", "vehicle.request_topic=at_junction", "vehicle.crossing_length=20"),
    *("gate.enabled=false", "driver.max_scene_age=0"),
)
TYPES = {"odom": ODOMETRY, "objects": AUTOWARE, "path": "nav_msgs/msg/Path", "at_junction": REQUEST}


class Live:
    def __init__(self, graph, *settings, published=tuple(TYPES)):
        self.settings = *ACTIVE, *settings
        self.graph, self.car, self.request = graph, Car(), True
        self.commands, self.decisions = graph.collect(COMMAND), graph.collect(topics.DECISION)
        self.outcomes = graph.collect(topics.OUTCOME)
        graph.start("driver", *self.settings)
        self.start_adapter()
        self.publishers = {
            name: graph.node.create_publisher(topics.message_type(kind), name, topics.STATUS)
            for name, kind in TYPES.items()
            if name in published
        }
        graph.sender(topics.POLICY)(policy_message(constant_policy([1.0, 0, 0, 0, 0], 2), 2))
        graph.expect("driver", policy_version=2)
        graph.until(lambda: all(p.get_subscription_count() for p in self.publishers.values()))

    def start_adapter(self):
        self.adapter = self.graph.start("vehicle_adapter", *self.settings)

    @property
    def command(self):
        return self.commands[-1].twist.linear.x if self.commands else None

    def drive(self, seconds, odometry=True):
        """Return the speeds that were commanded in that time."""
        car, first = self.car, len(self.commands)
        for _ in range(round(seconds / STEP)):
            car.step(self.command)
            if self.request is not None:
                self.send("at_junction", {"data": self.request})
            if odometry:
                self.send("odom", car.odometry())
            if car.objects_due:
                self.send("path", car.path())
                self.send("objects", car.objects())
            due = time.monotonic() + STEP
            self.graph.until(lambda due=due: time.monotonic() > due)
        return [each.twist.linear.x for each in self.commands[first:]]

    def send(self, name, fields):
        if name in self.publishers:
            self.publishers[name].publish(encode(TYPES[name], fields))

    def until(self, condition, seconds=30):
        deadline = self.car.time + seconds
        while not condition():
            assert self.car.time < deadline
            self.drive(STEP)

    def has(self, result):
        return any((each.action, each.result) == (0, result) for each in self.outcomes)
