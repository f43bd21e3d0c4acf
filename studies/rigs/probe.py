"""Real nodes as child processes, on a DDS domain of their own on this host, and a node to ask."""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numpy as np
import psutil
import rclpy
from rclpy.executors import SingleThreadedExecutor

from selective_replay.crossing.actions import ACTIONS
from selective_replay.memory.transitions import Transitions
from selective_replay.ros import topics
from selective_replay.ros.conversions import transitions_message
from selective_replay.ros.processes.supervisor import claim_domain
from selective_replay.settings.spaces import driving_space

from studies.rigs.loopback import stay_on_this_host

EPISODE_ROWS = 5
MESSAGE_ROWS = 180
"""Just under the 400 kB beyond which Fast DDS slows down."""
ENCODER = "driver.encoder=objects"
"""The setting that `random_episodes` fit."""


class Probe(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        stay_on_this_host()
        self._domain = claim_domain(self)
        self._folder = self.enter_context(tempfile.TemporaryDirectory())
        context = rclpy.Context()
        rclpy.init(args=[], context=context, domain_id=self._domain)
        self.callback(context.shutdown)
        self.node = rclpy.create_node("probe", context=context, start_parameter_services=False)
        self.callback(self.node.destroy_node)
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(self.node)

    def start(self, *arguments: str) -> psutil.Process:
        environment = os.environ | {"ROS_DOMAIN_ID": str(self._domain)}
        child = subprocess.Popen([sys.executable, *arguments], env=environment)
        self.callback(child.wait, 10)
        self.callback(child.kill)
        return psutil.Process(child.pid)

    def start_node(self, name: str, *settings: str) -> psutil.Process:
        given = (f"out={self._folder}", *settings)
        parameters = [part for each in given for part in ("-p", each.replace("=", ":="))]
        return self.start("-m", "selective_replay.ros", name, "--ros-args", *parameters)

    def until(self, condition: Callable[[], object], seconds: float = 60) -> None:
        deadline = time.monotonic() + seconds
        while not condition():
            if time.monotonic() > deadline:
                raise TimeoutError("a node did not answer")
            self._executor.spin_once(timeout_sec=0.05)

    def publisher(self, topic: topics.Topic) -> Any:
        publisher = self.node.create_publisher(topic.type, topic.name, topic.qos)
        self.until(publisher.get_subscription_count)
        return publisher

    def newest(self, topic: topics.Topic) -> list[Any]:
        """Return a list that holds the topic's newest message, once there is one."""
        held: list[Any] = []

        def keep(message: Any) -> None:
            held[:] = [message]

        self.node.create_subscription(topic.type, topic.name, keep, topic.qos)
        return held


def random_episodes(rows: int, seed: int) -> Transitions:
    rng, shape = np.random.default_rng(seed), driving_space("objects").shape
    return Transitions.joined(
        Transitions.one(
            episode=row // EPISODE_ROWS,
            step=row % EPISODE_ROWS,
            observation=rng.random(shape),
            action=rng.integers(len(ACTIONS)),
            reward=rng.random(),
            next_observation=rng.random(shape),
            terminated=row % EPISODE_ROWS == EPISODE_ROWS - 1,
        )
        for row in range(rows)
    )


class Feeder:
    """Sends episodes to the memory node as fast as it takes them, and fails if any is lost."""

    def __init__(self, probe: Probe, distinct_rows: int) -> None:
        self._probe = probe
        self._publisher = probe.publisher(topics.TRANSITIONS)
        self._status = probe.newest(topics.MEMORY_STATUS)
        self._steps = random_episodes(distinct_rows, seed=0)
        self._sequence = itertools.count()
        self._sent = 0
        probe.until(lambda: self._status)

    def send(self, messages: int, rows_each: int, in_flight: int) -> None:
        for _ in range(messages):
            start = self._sent % (self._steps.size - self._steps.size % rows_each)
            steps = self._steps.only(slice(start, start + rows_each))
            message = transitions_message("probe", next(self._sequence), steps, len(ACTIONS))
            self._publisher.publish(message)
            self._sent += steps.size
            self._wait(behind=(in_flight - 1) * rows_each)
        self._wait(behind=0)
        if self._status[0].lost_messages:
            raise RuntimeError("the memory node lost messages")

    def _wait(self, behind: int) -> None:
        self._probe.until(lambda: self._sent - self._status[0].transitions <= behind)
