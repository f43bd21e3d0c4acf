"""Each folder of tests/saved was written by the release of its format or strategy. None changes.

The one for a new format is `train --config` with the settings.yaml of the one before.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from helpers import run_command, run_json

from selective_replay.run.folder import RunFolder
from selective_replay.settings import Settings, load_settings, strategy_preset
from selective_replay.storage import pack, unpack

SAVED = sorted((Path(__file__).parents[1] / "saved").iterdir())


@pytest.fixture(params=SAVED, ids=lambda path: path.name)
def run(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "run")


def go_on(run):
    return "train", "--config", run / "settings.yaml", "curriculum.episodes=14", "--out", run


def test_a_saved_run_opens_whole_and_goes_on(run):
    before = json.loads((run / "summary.json").read_text())
    memory = run_json("memory", "info", run)
    assert (memory["offered"], memory["stored"]) == (before["transitions"], before["stored"])
    assert run_json("policy", "list", run)["in_force"] == before["policy_version"]
    assert run_json("bag", "info", run / "bag")["messages"] > before["transitions"]
    after = run_json(*go_on(run))
    assert (after["episodes"], before["episodes"]) == (14, 12)
    assert after["updates"] - before["updates"] == after["transitions"] - before["transitions"] > 0
    assert not list(run.rglob("*.damaged-*"))


def test_a_command_that_names_no_strategy_goes_on_with_the_saved_one(run, tmp_path):
    saved, implied = RunFolder(run).saved_settings(), strategy_preset("distribution")
    defaults = Settings().flat()
    given = [
        f"{name}={value}"
        for name, value in saved.flat().items()
        if value != defaults[name] and name not in implied
    ]
    assert RunFolder(run).with_own_strategy(load_settings(None, given)) == saved
    heir = load_settings(None, [*given, f"init_from={run}"])
    assert RunFolder(tmp_path).with_own_strategy(heir).learner == saved.learner
    other = load_settings(None, [*given, "memory.strategy=reward"])
    assert RunFolder(run).with_own_strategy(other) == other


@pytest.mark.parametrize("name", ["memory.db", "checkpoint.safetensors", "gate.safetensors"])
def test_a_newer_format_is_refused_by_name_and_left_alone(run, name):
    (path,) = run.rglob(name)
    if name == "memory.db":
        with closing(sqlite3.connect(path)) as database:
            database.execute("PRAGMA user_version = 99")
    else:
        path.write_bytes(pack(unpack(path.read_bytes(), path) | {"format": 99}))
    newer, done = path.read_bytes(), run_command(*go_on(run))
    assert (done.returncode, path.read_bytes()) == (2, newer)
    assert f"{name} has format 99" in done.stderr


def test_the_saved_defaults_of_the_launch_do_not_count_as_set(run, tmp_path):
    """SUMO ignored them when they were saved, so they would change the run's traffic."""
    assert not RunFolder(run).saved_settings().vehicle.declares_launch
    (own := tmp_path / "car.yaml").write_text("vehicle.go_speed: 8.0")
    assert load_settings(own).vehicle.go_speed == 8
