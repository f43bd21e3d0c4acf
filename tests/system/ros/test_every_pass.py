"""A drive with one pass of each kind, through the real driver and adapter over DDS."""

import pytest

from tests.support.helpers import call_json
from tests.support.live import Live
from tests.support.scripted_drive import JUNCTION, check_rows, drive_all_kinds
from tests.vehicle.test_maps import junction

pytestmark = pytest.mark.timeout(600)


def test_the_report_the_diagnostics_and_the_bag_agree_on_every_pass(
    object_messages, graph, tmp_path
):
    road = f"vehicle.map={junction(tmp_path, JUNCTION)[0]}"
    live = Live(graph, road, published=("odom", "objects", "path"))
    car = drive_all_kinds(live)
    status = graph.expect("vehicle_adapter", passes=5)
    live.adapter.terminate()
    live.adapter.wait(60)
    report = call_json("report", tmp_path / "run")
    check_rows(report["crossings"], car)
    assert all(status[name] == str(count) for name, count in report["crossing_counts"].items())
    assert len(list((tmp_path / "run" / "adapter" / "clips").iterdir())) == 5
    bag, out = car.write_bag(tmp_path / "bag"), tmp_path / "from_bag"
    call_json("train", "--bag", bag, road, "run.report=false", "--out", out)
    check_rows(call_json("report", out)["crossings"], car)
