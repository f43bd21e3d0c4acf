"""Each test gets a DDS domain of its own, on this host, with the nodes as separate processes."""

import ctypes
import os
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import rclpy
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from selective_replay.ros import topics
from selective_replay.ros.processes.supervisor import claim_domain

from studies.rigs import foreign_messages
from tests.support.helpers import started, wait_until


class Graph:
    def __init__(self, held, folder):
        self._held, self.folder = held, folder
        self._domain = claim_domain(held)
        context = rclpy.Context()
        rclpy.init(
            args=[],
            context=context,
            domain_id=self._domain,
            signal_handler_options=SignalHandlerOptions.NO,
        )
        held.callback(context.shutdown)
        self.node = rclpy.create_node("probe", context=context)
        held.callback(self.node.destroy_node)
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(self.node)
        self._diagnostics = self.collect(topics.DIAGNOSTICS)

    def start(self, name, *assignments):
        command = [sys.executable, "-m", "selective_replay.ros", name, "--ros-args"]
        for assignment in (f"out={self.folder / 'run'}", *assignments):
            command += ["-p", assignment.replace("=", ":=", 1)]
        return self.run(name, command)

    def run(self, name, command):
        environment = os.environ | {"ROS_DOMAIN_ID": str(self._domain)}
        return self._held.enter_context(started(command, self.log(name), env=environment))

    def log(self, name):
        return self.folder / f"{name}.log"

    def until(self, condition, seconds=60):
        return wait_until(condition, seconds, lambda: self._executor.spin_once(timeout_sec=0.02))

    def collect(self, topic):
        messages = []
        self.node.create_subscription(topic.type, topic.name, messages.append, topic.qos)
        return messages

    def sender(self, topic):
        publisher = self.node.create_publisher(topic.type, topic.name, topic.qos)
        self.until(publisher.get_subscription_count)
        return publisher.publish

    def status(self, name):
        """Return a node's latest diagnostics, or nothing before its first."""
        for array in reversed(self._diagnostics):
            if (status := array.status[0]).name == f"/{name}":
                return {"message": status.message} | {kv.key: kv.value for kv in status.values}
        return {}

    def expect(self, name, **values):
        wanted = {key: str(value) for key, value in values.items()}
        self.until(lambda: wanted.items() <= self.status(name).items())
        return self.status(name)

    def call(self, service_type, name, **fields):
        client = self.node.create_client(service_type, name)
        self.until(client.service_is_ready)
        future = client.call_async(service_type.Request(**fields))
        self.until(future.done)
        self.node.destroy_client(client)
        return future.result()

    def change(self, name, label):
        request = {"transition": Transition(label=label)}
        return self.call(ChangeState, f"{name}/change_state", **request).success


@pytest.fixture
def graph(tmp_path):
    with ExitStack() as held:
        yield (graph := Graph(held, tmp_path))
        # pytest shows this if the test has failed.
        for log in sorted(tmp_path.glob("*.log")):
            print(log.stem, graph.status(log.stem), log.read_text()[-2000:], sep="\n")


@pytest.fixture
def object_messages(monkeypatch):
    """For the nodes, and for this process, whose search path for libraries is already fixed."""
    variables = foreign_messages.environment()
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    python, libraries = (value.split(os.pathsep)[0] for value in variables.values())
    monkeypatch.syspath_prepend(python)
    for package in ("autoware_perception_msgs", "autoware_internal_planning_msgs"):
        for part in ("generator_c", "typesupport_c", "typesupport_fastrtps_c", "generator_py"):
            ctypes.CDLL(str(Path(libraries, f"lib{package}__rosidl_{part}.so")))
