"""The real driver and adapter at a parked van, over DDS."""

import pytest

from selective_replay.agent.peeking import CREEPING
from selective_replay.datasets.rosbag2.codec import encode
from selective_replay.perception.messages.occupancy_grid import OCCUPANCY_GRID
from selective_replay.ros import topics
from selective_replay.ros.markers import MARKERS
from selective_replay.scene.hidden import is_phantom

from tests.support.blind_corner import BlindCar
from tests.support.live import Live


@pytest.mark.parametrize("grids", [False, True])
def test_it_creeps_past_what_hides_the_road_and_says_why(object_messages, graph, grids):
    """With the grid, perception does not report the van, so that only the grid tells of it."""
    live = Live(graph, "vehicle.deceleration=1.5", *["vehicle.visibility_topic=grid"] * grids)
    publisher = graph.node.create_publisher(topics.message_type(OCCUPANCY_GRID), "grid", 1)
    graph.until(lambda: publisher.get_subscription_count() == grids)
    markers, live.car = graph.collect(MARKERS), BlindCar.meeting([2.5], not grids, deceleration=1.5)
    while live.car.x < 15:
        assert live.car.time < 30
        if grids:
            publisher.publish(encode(OCCUPANCY_GRID, live.car.grid()))
        live.drive(0.1)
    assert not live.car.hits
    creeps = [each for each in live.decisions if each.reason == CREEPING]
    assert creeps
    assert all(is_phantom(each.cause) for each in creeps)
    assert any(each.ns == "shade" and each.points for shown in markers for each in shown.markers)
