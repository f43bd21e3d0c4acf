"""What the report says of each crossing of a drive."""

import pytest

from selective_replay.crossing.actions import GO, SHORTEST_WAIT
from selective_replay.persistence.disk import Disk
from selective_replay.run.crossing_log import CrossingLog, read_crossings
from selective_replay.run.folder import RunFolder
from selective_replay.vehicle.advice import CrossingRecord

from studies.drive_bags import MAP_SHIFT, MAP_TURN, START, VEHICLE
from studies.rigs.policies import constant_policy
from tests.support.bags import drive_bag, drive_past
from tests.support.helpers import call, call_json
from tests.support.rig import Rig
from tests.support.road import crossing_car


@pytest.mark.parametrize(
    ("values", "settings", "collides"),
    [
        ([1.0, 0, 0, 0, 0], [], [True, False]),
        ([1.0, 0, 0, 0, 0], ["driver.shield=true"], [False, False]),
        ([0, 1.0, 0, 0, 0], [], [None, None]),
    ],
)
def test_a_bags_crossings_are_judged_with_the_runs_policy(tmp_path, values, settings, collides):
    bag, run = drive_bag(tmp_path / "bag", [drive_past(2.5), drive_past(6.5)]), tmp_path / "run"
    call_json("train", "--bag", bag, VEHICLE, *settings, "--out", run)
    assert "Each crossing" in (run / "report.html").read_text()
    RunFolder(run).policy.write_bytes(constant_policy(values, 9))
    first, second = crossings = call_json("report", run)["crossings"]
    assert [each["collides"] for each in crossings] == collides
    assert (first["went"] - START, second["went"] - START) == pytest.approx((8, 68), abs=0.05)
    assert abs(complex(first["x"], first["y"]) - (-2.5j * MAP_TURN + MAP_SHIFT)) < 0.1
    assert (first["would_go"] is None) == (values[GO] == 0)
    assert ("COLLIDES" in (run / "report.html").read_text()) == (True in collides)
    assert "Crossings by a person" in call("report", run).stdout


@pytest.mark.parametrize(("advised", "collides"), [(1.0, True), (4.5, False), (99, None)])
def test_a_shadow_drive_notes_the_advice_that_was_given(advised, collides):
    rig = Rig(mode="shadow", answers=False, override=0, things=[crossing_car(9, 3.6)])
    while not rig.pilot.records:
        rig.car.override = 8 * (rig.car.time >= 6)
        rig.drive(0.05)
        if rig.questions:
            action = GO if rig.car.time >= advised else SHORTEST_WAIT
            rig.answer(action, risk=0.25)
    (crossing,) = rig.pilot.records
    assert (crossing.by, crossing.risk, crossing.collides) == ("person", 0.25, collides)
    assert crossing.went - START == pytest.approx(6, abs=0.1)
    assert crossing.would_go == (pytest.approx(START + advised, abs=0.25) if advised < 6 else None)


def test_a_real_collision_is_listed():
    rig = Rig()
    rig.until(lambda: rig.car.x > 9)
    rig.car.things = [crossing_car(rig.car.x + 3, rig.car.time + 0.5)]
    rig.until(lambda: rig.pilot.records)
    (crossing,) = rig.pilot.records
    assert (crossing.by, crossing.crashed, crossing.collides) == ("policy", True, True)


def test_the_log_is_bounded_and_survives_a_cut_line(tmp_path):
    log = CrossingLog(file := tmp_path / "adapter" / "crossings.jsonl", Disk(), 2000)
    for number in range(100):
        log.add(CrossingRecord(number, 0, 0, None, 1, "person"))
    file.write_bytes(file.read_bytes()[:-9])
    log.add(CrossingRecord(100, 0, 0, None, 1, "person"))
    went = [each.went for each, _ in read_crossings(file, ())]
    assert 10 < len(went) < 30
    assert went == [*range(went[0], 99), 100]
