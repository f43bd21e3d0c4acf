"""What active mode commands: the real driver and adapter over DDS, and a car in real time."""

import sys

import psutil
import pytest
from std_srvs.srv import Trigger

from selective_replay_msgs import msg

from tests.support.helpers import wait_until
from tests.support.live import ACTIVE, Live
from tests.support.maps import junction
from tests.support.road import ACROSS, PEDESTRIAN, Thing, crossing_car

pytestmark = pytest.mark.timeout(600)  # The first one may build the object messages.


@pytest.fixture
def live(object_messages, graph):
    return Live(graph)


def test_it_waits_for_a_pedestrian_and_brakes_for_a_new_one(live):
    live.car.things = [Thing(12 + 0j, **PEDESTRIAN)]
    live.until(lambda: sum(each.shielded for each in live.decisions) > 4)
    assert {each.twist.linear.x for each in live.commands} == {0}
    live.car.things = []
    live.until(lambda: live.car.x > 1)
    live.car.things = [Thing(20 + 0j, **PEDESTRIAN)]
    live.until(lambda: live.car.speed == 0)
    assert set(live.drive(1)) == {0}
    assert live.car.x < 17
    live.graph.expect("vehicle_adapter", withdrawals=1)


def test_it_rolls_up_brakes_in_the_junction_finishes_and_learns(object_messages, graph, tmp_path):
    """The stop line is at x = 30, a lane crosses at 40, and the junction ends at 45."""
    graph.start("replay_memory", *ACTIVE)
    settings = f"vehicle.map={junction(tmp_path, 31)[0]}", "vehicle.go_speed=5"
    live = Live(graph, *settings, published=("odom", "objects", "path"))
    live.car.speed = live.car.override = 5
    live.until(lambda: live.command == 5)
    live.car.override = None
    live.until(lambda: live.car.x > 30)
    assert live.car.speed > 3
    live.car.things = [Thing(43 + 0j, **PEDESTRIAN)]
    live.until(lambda: live.car.speed == 0)
    assert (set(live.drive(1)), 32 < live.car.x < 40) == ({0}, True)
    assert (live.decisions[-1].shielded, live.decisions[-1].has_cause) == (True, True)
    graph_says = live.graph.status
    live.until(lambda: graph_says("vehicle_adapter")["reason"] == "the shield saw a conflict")
    live.car.things = []
    live.until(lambda: live.has(msg.Outcome.SUCCESS))
    assert (47.5 < live.car.x < 49.5, live.car.hits) == (True, ())
    live.until(lambda: int(graph_says("replay_memory").get("transitions", 0)))


def test_a_crossing_goes_on_through_a_pause_in_the_odometry_and_a_false_overlap(live):
    live.until(lambda: live.car.x > 4)
    first = len(live.commands)
    assert len(live.drive(0.6, odometry=False)) >= 3
    live.drive(0.2)
    live.car.things = [Thing(live.car.x + 2 + 1j, ACROSS, until=live.car.time + 0.2)]
    live.until(lambda: live.has(msg.Outcome.SUCCESS))
    assert {each.twist.linear.x for each in live.commands[first:]} == {8}
    live.drive(0.2)
    assert live.drive(0.5) == []


def test_a_go_ends_when_another_system_brakes_and_the_request_turns_false(live):
    live.until(lambda: live.car.x > 4)
    live.car.override, live.request = 0, False
    live.until(lambda: live.car.speed == 0)
    live.drive(0.3)
    assert (live.drive(1.5), live.command) == ([], 0)


def test_a_long_silence_of_the_odometry_ends_a_go_with_a_stop(live):
    live.car.acceleration = 1.5
    live.until(lambda: live.car.x > 1)
    live.drive(2.5, odometry=False)
    assert (live.drive(0.5, odometry=False), live.command) == ([], 0)


def test_it_does_not_drive_into_a_junction_without_odometry(live):
    live.until(lambda: live.command == 8)
    live.drive(1, odometry=False)
    assert (live.command, live.car.x < 4) == (0, True)


def test_a_collision_holds_through_a_restart_until_a_person_clears_it(live):
    live.until(lambda: live.car.x > 9)
    now = live.car.time
    live.car.things = [crossing_car(live.car.x + 3, now + 0.5, until=now + 1)]
    live.until(lambda: live.has(msg.Outcome.COLLISION))
    live.until(lambda: live.car.speed == 0)
    assert set(live.drive(1)) == {0}
    live.adapter.kill()
    live.adapter.wait(10)
    live.commands.clear()
    live.start_adapter()
    live.until(lambda: len(live.commands) > 15, 60)
    assert {each.twist.linear.x for each in live.commands} == {0}
    assert "held after a collision" in live.graph.status("vehicle_adapter")["message"]
    assert live.graph.call(Trigger, "clear_collision").success
    live.until(lambda: live.command == 8)
    assert not (live.graph.folder / "run" / "adapter" / "collision").exists()


@pytest.mark.parametrize("repeated", [True, False])
def test_a_request_lapses_with_its_publisher(live, repeated):
    live.car.things, live.request = [Thing(12 + 0j, **PEDESTRIAN)], repeated or None
    live.drive(0.5)
    live.send("at_junction", {"data": True})
    live.until(lambda: len(live.decisions) > 8)
    live.request = None
    if not repeated:
        live.graph.node.destroy_publisher(live.publishers["at_junction"])
    live.until(lambda: not live.drive(0.5))
    live.car.things = []
    assert live.drive(1.5) == []


@pytest.mark.parametrize("how", ["signal", "deactivate", "shutdown"])
def test_an_adapter_that_is_told_to_stop_ends_a_go_with_a_stop(live, how):
    live.until(lambda: live.car.x > 1)
    if how == "signal":
        live.adapter.terminate()
    else:
        assert live.graph.change("vehicle_adapter", how)
    live.until(lambda: live.command == 0, 2)
    assert live.drive(1) == []


def test_a_node_ends_with_the_process_that_started_it(graph):
    """As `ros2 launch` does on SIGTERM, this parent leaves its child behind."""
    node = [sys.executable, "-m", "selective_replay.ros", "driver"]
    parent = graph.run(
        "parent", [sys.executable, "-c", f"import subprocess; subprocess.run({node})"]
    )
    graph.expect("driver", state="active")
    (child,) = psutil.Process(parent.pid).children()
    parent.terminate()
    try:
        wait_until(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE, 20)
    finally:
        if child.is_running():
            child.kill()
