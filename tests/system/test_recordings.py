"""A recording is known by its contents."""

import shutil
from pathlib import Path

import pytest
from rosbags.convert.converter import convert

from studies.drive_bags import VEHICLE
from tests.support.bags import KEEPING_ALL, day_file, days_learned, drive_bag, drive_past
from tests.support.helpers import call, call_json, refusal


@pytest.fixture
def archive(tmp_path):
    return tmp_path / "archive"


@pytest.fixture
def learn(tmp_path, archive):
    def learn(bags=archive):
        call_json("train", "--bag", bags, *KEEPING_ALL, "--out", tmp_path / "run")
        return days_learned(tmp_path / "run")

    return learn


def test_a_new_recording_at_an_old_path_is_learned(archive, learn):
    learn(day_file(archive / "today.mcap", 1))
    assert learn(day_file(archive / "today.mcap", 2)) == {1: 60, 2: 60}


def test_a_file_that_takes_the_place_of_a_deleted_one_is_learned(archive, learn):
    first = day_file(archive / "day_1.mcap", 1)
    learn()
    first.unlink()
    day_file(archive / "day_2.mcap", 2)
    assert learn() == {1: 60, 2: 60}


def test_a_renamed_archive_is_learned_once(archive, learn):
    day_file(archive / "day_1.mcap", 1)
    learn()
    assert learn(archive.rename(archive.with_name("2026"))) == {1: 60}


@pytest.mark.parametrize("name", ["a.mcap", "z.mcap"])
def test_a_second_bare_file_adds_only_itself(archive, learn, name):
    day_file(archive / "m.mcap", 1)
    learn()
    day_file(archive / name, 2)
    assert learn() == {1: 60, 2: 60}


def test_a_copy_counts_once_also_in_another_storage(archive, learn):
    first = day_file(archive / "a" / "day.mcap", 1)
    shutil.copytree(first.parent, archive / "b")
    day_file(archive / "c" / "day.db3", 1)
    assert learn() == {1: 60}


def test_a_recording_that_has_grown_adds_its_new_part(archive, learn):
    learn(day_file(archive / "day.mcap", 1, episodes=7))
    assert learn(day_file(archive / "day.mcap", 1, episodes=10)) == {1: 60}


def test_a_known_bag_is_not_read_again(tmp_path, archive, learn):
    size = day_file(archive / "day.db3", 1, episodes=3000).stat().st_size
    command = "train", *KEEPING_ALL, "learner.warm_up=1e6", "--out", tmp_path / "run", "--bag"
    call_json(*command, archive)
    before = bytes_read()
    summary = call_json(*command, archive.rename(tmp_path / "moved"), "memory.episodic=2000")
    state = sum(file.stat().st_size for file in (tmp_path / "run").rglob("*"))
    assert summary["transitions"] == 18_000
    assert bytes_read() - before < 3 * state + size / 4


def bytes_read():
    return int(Path("/proc/self/io").read_text().split()[1])


@pytest.fixture
def drives(archive):
    return drive_bag(archive / "drive", [drive_past(3, 6)] * 2, noise=1)


def test_a_converted_drive_is_learned_once(tmp_path, archive, drives):
    command = "train", "--bag", archive, *KEEPING_ALL, VEHICLE, "--out", tmp_path / "run"
    rows = call_json(*command)["transitions"]
    convert([drives], archive / "other", "sqlite3", 8, None, "file", None, None, (), (), (), ())
    assert f"{rows} were also in other files" in call(*command).stdout
    assert call_json(*command)["transitions"] == rows


def test_a_corrected_vehicle_is_refused_with_the_remedy(tmp_path, drives):
    command = "train", "--bag", drives, *KEEPING_ALL, VEHICLE, "--out", tmp_path / "run"
    assert "hit something" in call(*command, "vehicle.length=25").stderr
    said = refusal(tmp_path, *command, "vehicle.length=5")
    assert "vehicle.length=25" in said
    assert "another folder" in said


def test_without_its_ledger_a_run_refuses_to_learn_twice(tmp_path, archive, learn):
    learn(day_file(archive / "day.mcap", 1))
    (tmp_path / "run" / "player" / "bags.db").unlink()
    assert "twice" in refusal(tmp_path, "train", "--bag", archive, "--out", tmp_path / "run")
