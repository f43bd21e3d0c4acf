"""Autoware's messages in, and a velocity limit out."""

import time

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.qos import DurabilityPolicy, QoSProfile

from selective_replay.ros import topics
from selective_replay.ros.processes.launch_plan import make_plan
from selective_replay.ros.vehicle.velocity_limit import CLEAR_TOPIC, LIMIT_TOPIC, SELECTED_TOPIC
from selective_replay_msgs import msg

from studies.rigs.autoware_stand_in import UNCUT_TOPIC
from studies.rigs.foreign_messages import LIMITS
from studies.rigs.onboard_graph import Autoware, stop
from studies.rigs.town import Town
from tests.support.helpers import call_json
from tests.support.live import ACTIVE, Live
from tests.support.road import PEDESTRIAN, Thing

pytestmark = pytest.mark.timeout(600)  # The first one may build the object messages.


class Limited(Live):
    """A car that drives at 8 m/s unless it is held, as Autoware's selector would hold it."""

    def __init__(self, graph):
        self.limits = {}
        for kind, name, handle in (
            (LIMITS, "max_velocity_candidates", self._set),
            (f"{LIMITS}ClearCommand", "clear_velocity_limit", self._clear),
        ):
            qos = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
            topic = f"/planning/scenario_planning/{name}"
            graph.node.create_subscription(topics.message_type(kind), topic, handle, qos)
        graph.node.create_publisher(topics.message_type(LIMITS), SELECTED_TOPIC, 1)
        super().__init__(graph, "vehicle.output=velocity_limit", "vehicle.jerk=20")
        self.car.things, self.car.override = [Thing(12 + 0j, **PEDESTRIAN)], 0
        self.until(lambda: self.limits)
        self.car.override = None

    @property
    def command(self):
        return min([8.0, *self.limits.values()])

    def _set(self, message):
        self.limits[message.sender] = message.max_velocity
        self.constraints = message.use_constraints and message.constraints

    def _clear(self, message):
        if message.command:
            self.limits.pop(message.sender, None)


def test_the_limit_holds_through_a_kill_and_is_cleared_on_go(object_messages, graph):
    live = Limited(graph)
    assert live.limits == {"selective_replay": 0}
    assert (live.constraints.min_acceleration, live.constraints.max_acceleration) == (-3, 0)
    live.adapter.kill()
    live.adapter.wait(10)
    live.start_adapter()
    asked = len(live.decisions)
    live.until(lambda: len(live.decisions) > asked + 10, 60)
    assert live.car.x == 0
    live.car.things = []
    live.until(lambda: live.has(msg.Outcome.SUCCESS))
    assert (live.limits, graph.node.count_publishers("command")) == ({}, 0)


@pytest.mark.parametrize("crossing", [False, True])
def test_a_stopped_adapter_holds_a_waiting_car_and_none_in_the_junction(
    object_messages, graph, crossing
):
    live = Limited(graph)
    if crossing:
        live.car.things = []
        live.until(lambda: live.car.x > 5)
    live.adapter.terminate()
    assert live.adapter.wait(30) == 0
    waited = time.monotonic() + 0.5
    graph.until(lambda: time.monotonic() > waited)
    assert live.limits == ({} if crossing else {"selective_replay": 0})


def test_the_launch_file_takes_autowares_own_arguments(object_messages, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    town, share = Town(tmp_path / "town"), tmp_path / "share"
    (share / "ament_index/resource_index/packages").mkdir(parents=True)
    (share / "ament_index/resource_index/packages/van_description").touch()
    (share / "van_description/config").mkdir(parents=True)
    size = "/**: {ros__parameters: {wheel_base: 4, front_overhang: 1, rear_overhang: 1}}"
    (share / "van_description/config/vehicle_info.param.yaml").write_text(size)
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    _, found = make_plan("autoware", {"map_path": str(town.map.parent), "vehicle_model": "van"}, [])
    assert (found["vehicle.map"], found["vehicle.length"]) == (str(town.map), 6)
    assert (found["vehicle.mode"], found["gate.enabled"]) == ("shadow", True)
    assert found["vehicle.path_topic"] == UNCUT_TOPIC


def test_in_shadow_mode_only_the_stops_to_give_way_become_experience(tmp_path):
    with Autoware(tmp_path) as graph:
        graph.boot("shadow", "--use-sim-time")
        graph.drive("person", "--laps", 2, "--pace", "lock-step", "--traffic", 0.25)
        graph.until(lambda: graph.vehicle.poll() is not None, 300)
        laps = [(lap["met"], lap["stood_elsewhere"] > 2, lap["result"]) for lap in graph.laps()]
        assert laps == [("red", True, "success"), ("queue", True, "success")]
        graph.until(lambda: graph.value("replay_memory", "transitions"))
        assert graph.node.count_publishers("/planning/scenario_planning/clear_velocity_limit") == 0
        stop(graph.supervisor)
    lines = call_json("map", "info", tmp_path / "town")["yield_lines"]
    passes = call_json("report", tmp_path / "run")["crossings"]
    crossings = [each for each in passes if each["result"] != "not assessed"]
    # A busy machine may lose a crossing to a gap in the odometry, but never gain one.
    assert 1 <= len(crossings) <= 2
    for each in crossings:
        (line,) = (line for line in lines if line["lanelet"] == each["lanelet"])
        assert abs(complex(each["x"] - line["x"], each["y"] - line["y"])) < 5
        assert (each["by"], each["advised"]) == ("person", True)


def test_with_no_selector_active_mode_is_an_error(object_messages, graph):
    for kind, name in ((LIMITS, LIMIT_TOPIC), (f"{LIMITS}ClearCommand", CLEAR_TOPIC)):
        graph.collect(topics.Topic(name, topics.message_type(kind), topics.STATUS))  # A recorder.
    diagnostics = graph.collect(topics.DIAGNOSTICS)
    graph.start("vehicle_adapter", *ACTIVE, "vehicle.output=velocity_limit")

    def is_error():
        return diagnostics[-1].status[0].level == DiagnosticStatus.ERROR

    graph.until(lambda: diagnostics and is_error())
    assert "no velocity limit selector" in diagnostics[-1].status[0].message
    graph.node.create_publisher(topics.message_type(LIMITS), SELECTED_TOPIC, 1)
    graph.until(lambda: not is_error())
