"""A crossing is learned once, however its recording was cut, and whichever release read it."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from selective_replay.datasets.rosbag2.experience import Experience
from selective_replay.settings.loading import load_settings

from studies.drive_bags import VEHICLE
from tests import ROOT
from tests.support.bags import drive_bag, drive_past, only_bag
from tests.support.helpers import call_json
from tests.support.maps import junction
from tests.support.road import crossing_car
from tests.vehicle.test_recorded_faults import record

QUICK = "learner.warm_up=1e6", "run.report=false"


def cut(first, last):
    return lambda recorded: [e for e in recorded if first <= e[0] <= last or "tf_static" in e[1]]


def names(bag, *assignments):
    pieces = Experience(only_bag(bag), load_settings(None, assignments)).pieces()
    return {piece.episode for piece in pieces if piece}


def test_a_cut_does_not_change_a_crossings_name(tmp_path):
    bags = (
        drive_bag(tmp_path / str(n), [drive_past(3, 6)], noise=1, change=cut(*span))
        for n, span in enumerate([(0, 99), (3.3, 99), (7.9, 99), (0, 13.2)])
    )
    whole, *parts = (names(each, VEHICLE) for each in bags)
    assert (len(whole), parts) == (1, [whole] * 3)


def test_the_same_odometry_in_other_traffic_is_another_crossing(tmp_path):
    one, other = (names(drive_bag(tmp_path / str(n), [drive_past(n)]), VEHICLE) for n in (3, 4))
    assert one != other


@pytest.mark.parametrize("where", ["map", "request"])
def test_a_pass_without_a_stop_is_learned_under_one_name(tmp_path, where):
    setting = "vehicle.request_topic=at_yield"
    if where == "map":
        setting = f"vehicle.map={junction(tmp_path, 61)[0]}"
    options = {"wanted": lambda time: 8, "request": lambda time: 5 < time < 12}
    whole, part = (
        names(
            record(tmp_path / str(t), traffic=[crossing_car(70, 6)], begins=t, **options), setting
        )
        for t in (0, 3.3)
    )
    assert (len(whole), part) == (1, whole)


@pytest.mark.parametrize("spans", [[(0, 99), (3.3, 99)], [(3.3, 13.2), (0, 99)]])
def test_an_archive_with_two_cuts_of_a_drive_learns_the_first(tmp_path, spans):
    summaries = []
    for number, span in enumerate(spans):
        drive_bag(tmp_path / "archive" / str(number), [drive_past(3, 6)], change=cut(*span))
        run = "--bag", tmp_path / "archive", VEHICLE, *QUICK, "--out", tmp_path / "run"
        summaries.append(call_json("train", *run))
    assert summaries[0]["transitions"] == summaries[1]["transitions"] > 0
    assert summaries[1]["bags"][1]["known_rows"] == summaries[1]["bags"][1]["rows"]


@pytest.mark.parametrize("finished", [True, False])
def test_a_ledger_of_format_2_keeps_its_crossings_from_being_learned_again(tmp_path, finished):
    """The run read this drive of two crossings. If it had not finished, it has only the first."""
    shutil.copytree(ROOT / "tests" / "saved" / "bags_format_2", tmp_path, dirs_exist_ok=True)
    with closing(sqlite3.connect(tmp_path / "run" / "player" / "bags.db")) as ledger, ledger:
        (first, offered) = (stop for (stop,) in ledger.execute("SELECT stop FROM episodes"))
        if not finished:
            ledger.execute("DELETE FROM files")
            ledger.execute("DELETE FROM episodes WHERE stop > ?", (first,))
    drive_bag(tmp_path / "archive" / "part", [drive_past(3, 6)], change=cut(3.3, 99))
    summary = call_json("train", "--bag", tmp_path / "archive", "--out", tmp_path / "run")
    second = 0 if finished else offered - first
    assert summary["transitions"] - offered == pytest.approx(second, rel=0.1)
    assert summary["bags"][1]["known_rows"] > 0
