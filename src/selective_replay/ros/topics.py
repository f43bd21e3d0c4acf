"""Every topic: its name, its type and its quality of service."""

import importlib
import re
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rosgraph_msgs.msg import Clock

from selective_replay_msgs import msg

# Deep enough for a whole episode, which the bridge repeats at once if the loop stalls.
STREAM = QoSProfile(depth=1000, reliability=ReliabilityPolicy.RELIABLE)
# Only the newest message matters, and a node that starts late still gets it.
LATCHED = QoSProfile(
    depth=1, reliability=ReliabilityPolicy.RELIABLE, durability=DurabilityPolicy.TRANSIENT_LOCAL
)
# For a reader that looks out for other runs, whose messages must not push out its own.
SHARED_LATCH = QoSProfile(
    depth=8, reliability=ReliabilityPolicy.RELIABLE, durability=DurabilityPolicy.TRANSIENT_LOCAL
)
STATUS = QoSProfile(depth=10, reliability=ReliabilityPolicy.RELIABLE)
# Best effort matches a vehicle's publishers of either reliability.
SENSOR = QoSProfile(depth=50, reliability=ReliabilityPolicy.BEST_EFFORT)
STATIC = QoSProfile(
    depth=100, reliability=ReliabilityPolicy.RELIABLE, durability=DurabilityPolicy.TRANSIENT_LOCAL
)


class Topic(NamedTuple):
    name: str
    type: Any
    qos: QoSProfile


def run_of(message: Any) -> str:
    """Return the run that sent a message, or nothing if it is not from one of our nodes."""
    if isinstance(message, msg.Transitions):  # A new field would keep old bags from being played.
        named = re.search(r"/[0-9a-f]{32}@([0-9a-f]{16})$", message.source)
        return named[1] if named else ""
    return getattr(message, "run", "")


def message_type(name: str) -> Any:
    package, _, kind = name.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), kind)


SCENE = Topic("scene", msg.Scene, STREAM)
DECISION = Topic("decision", msg.Decision, STREAM)
OUTCOME = Topic("outcome", msg.Outcome, STREAM)
TRANSITIONS = Topic("transitions", msg.Transitions, STREAM)
MEMORY_STATUS = Topic("memory_status", msg.MemoryStatus, LATCHED)
POLICY = Topic("policy", msg.Policy, LATCHED)
PROGRESS = Topic("progress", msg.Progress, LATCHED)
# With the gate on, the learner publishes these instead, and the gate the two above.
CANDIDATE = POLICY._replace(name="candidate")
LEARNER_PROGRESS = PROGRESS._replace(name="learner_progress")
# These two are global by ROS's convention.
DIAGNOSTICS = Topic("/diagnostics", DiagnosticArray, STATUS)
CLOCK = Topic("/clock", Clock, STATUS)

SAMPLE_SERVICE = "sample"
