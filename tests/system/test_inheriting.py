"""Starting from an earlier run, and from `base`, the one that comes with the package."""

import shutil

import pytest

from selective_replay.persistence.disk import Disk
from selective_replay.run.folder import BASE_FOLDER, RunFolder
from selective_replay.run.resuming import locate
from selective_replay.training.preflight import preflight

from tests import ROOT
from tests.support.helpers import call, call_json, files_in, refusal

SAVED = ROOT / "tests" / "saved" / "format_2_objects"
VEHICLE = {"vehicle.mode": "shadow"}


def test_a_run_shows_its_new_and_its_inherited_tasks_before_and_after(tmp_path):
    earlier, out = shutil.copytree(SAVED, tmp_path / "earlier"), tmp_path / "run"
    own = "curriculum.tasks=[right,forward]", "curriculum.episodes=[6,0]", "evaluation.episodes=3"
    command = "train", f"init_from={earlier}", *own, "--out", out
    assert "success before" in " ".join(call(*command).stdout.split())
    tasks = "--task=left", "--task=right", "--task=forward"
    began = call_json("evaluate", earlier, *tasks, "--episodes=3")["tasks"]
    shutil.rmtree(earlier)
    summary = call_json(*command)
    assert (summary["before"], summary["episodes"]) == (began, 6)
    assert list(summary["tasks"]) == list(began)
    assert "Before and after" in (out / "report.html").read_text()
    grandchild, _ = locate("train", {"init_from": str(out), "curriculum.tasks": "right"}, earlier)
    assert grandchild.tested_tasks == ("left", "forward", "right")


def test_an_inherited_task_whose_file_has_gone_is_named_and_left_out(tmp_path, capsys):
    given = {"curriculum.tasks": ["right", str(file := tmp_path / "corner.yaml")]}
    file.write_text("manoeuvre: left")
    settings, folder = locate("train", given, tmp_path / "earlier")
    folder.adopt(settings, Disk())
    folder.tests.parent.mkdir()
    file.unlink()
    heir, _ = locate("train", {"init_from": str(folder.root), "curriculum.tasks": "left"}, tmp_path)
    assert heir.tested_tasks == ("right", "left")
    assert "corner.yaml is not tested" in capsys.readouterr().err


def test_a_size_of_memory_that_is_given_replaces_all_the_inherited_ones(tmp_path):
    memory = locate("train", {"init_from": str(SAVED), "memory.budget": "1MB"}, tmp_path)[0].memory
    assert (memory.fifo, memory.episodic, memory.budget) == (-1, -1, 10**6)


def test_base_is_small_and_names_no_machine():
    files = files_in(BASE_FOLDER)
    assert sum(map(len, files.values())) <= 3_000_000
    assert RunFolder(BASE_FOLDER).saved_settings().driver.encoder == "encounters"
    assert not any(place in data for data in files.values() for place in (b"/tmp/", b"/home/"))


def test_base_goes_where_a_policy_or_init_from_does_and_stays_as_it_is(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shipped, few = files_in(BASE_FOLDER), ("evaluation.episodes=2", "run.report=false")
    shutil.copytree(SAVED, "base")
    scores, local = (call_json("evaluate", n, "--task=left", *few) for n in ("base", "./base"))
    assert scores != local == call_json("evaluate", SAVED, "--task=left", *few)
    own = "curriculum.tasks=left", "curriculum.episodes=1", "evaluation.inherited_tasks="
    assert call_json("train", "init_from=base", *own, *few)["before"] == scores["tasks"]
    assert "read only" in refusal(BASE_FOLDER, "train", "--out", BASE_FOLDER)
    assert files_in(BASE_FOLDER) == shipped


@pytest.mark.parametrize(
    ("given", "start"),
    [
        ({}, "base"),
        ({"memory.budget": "16MiB"}, "base"),
        ({"vehicle.mode": "active", "vehicle.request_topic": "go"}, "base"),
        ({"init_from": "none"}, ""),
        ({"init_from": str(SAVED)}, str(SAVED)),
        ({"learner.hidden": 8}, ""),
    ],
    ids=["shadow", "budget", "active", "none", "another", "unfit"],
)
def test_a_vehicle_starts_from_base_unless_it_is_told_otherwise(tmp_path, capsys, given, start):
    settings, folder = locate("up", VEHICLE | given, tmp_path)
    preflight(settings, folder)
    assert (settings.init_from, settings.driver.shield) == (start, True)
    assert ("starts untrained" in capsys.readouterr().err) == ("learner.hidden" in given)


def test_a_run_that_goes_on_onboard_does_not_turn_to_base(tmp_path):
    run = shutil.copytree(SAVED, tmp_path / "run")
    settings, _ = locate("up", VEHICLE | {"bag.record": False}, run)
    assert (settings.init_from, settings.driver.encoder) == ("", "objects")


@pytest.mark.parametrize("start", [{"driver.encoder": "objects"}, {"init_from": str(SAVED)}])
def test_an_older_encoder_learns_conservatively_on_a_vehicle_unless_told_not_to(tmp_path, start):
    def guard(given):
        return locate("up", start | given, tmp_path / "run")[0].learner.guard

    assert (guard({}), guard(VEHICLE), guard(VEHICLE | {"learner.guard": 0})) == (0, 0.1, 0)
