"""Each folder of tests/saved was written by the release of its format or strategy. None changes.

The one for a new format is `train --config` with the settings.yaml of the one before.
"""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
import yaml

from selective_replay.persistence.storage import pack, unpack
from selective_replay.run.folder import RunFolder
from selective_replay.run.resuming import locate
from selective_replay.settings.loading import DENSE_PRESET, load_settings

from tests import ROOT
from tests.support.bags import day_file
from tests.support.helpers import call, call_json, refusal

SAVED = ROOT / "tests" / "saved"


@pytest.fixture(params=sorted(SAVED.glob("format_*")), ids=lambda path: path.name)
def run(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "run")


def go_on(run):
    return "train", "--config", run / "settings.yaml", "curriculum.episodes=14", "--out", run


def test_a_saved_run_opens_whole_and_goes_on(run):
    before = json.loads((run / "summary.json").read_text())
    memory = call_json("memory", "info", run)
    assert (memory["offered"], memory["stored"]) == (before["transitions"], before["stored"])
    assert call_json("policy", "list", run)["in_force"] == before["policy_version"]
    assert call_json("bag", "info", run / "bag")["messages"] > before["transitions"]
    after = call_json(*go_on(run))
    assert (after["episodes"], before["episodes"]) == (14, 12)
    assert after["updates"] - before["updates"] == after["transitions"] - before["transitions"] > 0
    assert not list(run.rglob("*.damaged-*"))


def test_a_saved_run_keeps_its_values_and_hands_its_method_on(run, tmp_path):
    saved = RunFolder(run).saved_settings()
    (written,) = yaml.safe_load((run / "settings.yaml").read_text()).values()
    now, then = saved.flat(), written["ros__parameters"]
    unmeant = {"vehicle.merge_seconds", "vehicle.go_speed", "vehicle.acceleration"}
    assert {name for name, value in then.items() if now.get(name) != value} <= unmeant
    assert saved.learner.weight_decay == 0
    assert saved.learner.average == then.get("learner.average", 0)
    assert saved.sim.derive == then.get("sim.derive", False)
    assert locate("train", {}, run)[0] == saved
    heir = locate("train", {"init_from": str(run)}, tmp_path)[0]
    assert (heir.learner, heir.memory, heir.space) == (saved.learner, saved.memory, saved.space)


@pytest.mark.parametrize("name", ["memory.db", "checkpoint.safetensors", "gate.safetensors"])
def test_a_newer_format_is_refused_by_name_and_left_alone(run, name):
    (path,) = run.rglob(name)
    if name == "memory.db":
        with closing(sqlite3.connect(path)) as database:
            database.execute("PRAGMA user_version = 99")
    else:
        path.write_bytes(pack(unpack(path.read_bytes(), path) | {"format": 99}))
    newer, done = path.read_bytes(), call(*go_on(run))
    assert (done.returncode, path.read_bytes()) == (2, newer)
    assert f"{name} has format 99" in done.stderr


def test_the_saved_defaults_of_the_launch_do_not_count_as_set(run, tmp_path):
    """SUMO ignored them when they were saved, so they would change the run's traffic."""
    assert not RunFolder(run).saved_settings().vehicle.declares_launch
    (own := tmp_path / "car.yaml").write_text("vehicle.go_speed: 8.0")
    assert load_settings(own).vehicle.go_speed == 8


@pytest.fixture
def from_bags(tmp_path):
    """The run read this archive at another path, up to the middle of its last bag.

    It also missed day_2.mcap, whose messages are numbered like those of day_1.mcap.
    """
    shutil.copytree(SAVED / "bags_format_1", tmp_path, dirs_exist_ok=True)
    return "train", "--bag", tmp_path / "archive", "--out", tmp_path / "run"


def test_a_saved_run_from_bags_learns_only_what_it_had_not(from_bags, tmp_path):
    offered = call_json("memory", "info", tmp_path / "run")["offered"]
    summary = call_json(*from_bags)
    assert summary["transitions"] == offered + 30 + 60
    assert call_json(*from_bags) == summary
    day_file(tmp_path / "archive" / "days" / "day_3.mcap", 3, shape=(262,))
    shutil.copytree(tmp_path / "archive" / "drive", tmp_path / "archive" / "copy")
    assert call_json(*from_bags)["transitions"] == summary["transitions"] + 60


def test_a_saved_run_from_drives_refuses_another_vehicle(from_bags, tmp_path):
    assert "vehicle.length=5" in refusal(tmp_path, *from_bags, "vehicle.length=4")


def test_released_bags_train_a_new_run_with_the_encoder_of_their_transitions(tmp_path):
    bags = SAVED / "bags_format_1" / "archive"
    summary = call_json("train", "--bag", bags / "drive", "--bag", bags / "days", "--out", tmp_path)
    offline = "learner.guard=0.1", "learner.updates_per_transition=0.25"
    saved = RunFolder(tmp_path).saved_settings()
    assert saved.driver.encoder == "path_time"
    assert saved.learner == load_settings(DENSE_PRESET, offline).learner
    assert summary["transitions"] > 120


@pytest.mark.parametrize("encoder", ["objects", "path_time"])
def test_a_released_policy_goes_when_it_did_and_fares_as_it_did(tmp_path, encoder):
    """Each release trained one of the policies, and the logs are those of the later release."""
    policy, log = SAVED / "episodes" / f"{encoder}.onnx", tmp_path / "log.csv"
    nine = "forward,challenge,left2,left,right,bend,roundabout,turning,crosswalk"
    call_json("evaluate", policy, f"curriculum.tasks=[{nine}]", "--episodes", 5, "--log", log)
    assert log.read_text() == policy.with_suffix(".csv").read_text()
