import shutil
import subprocess
import sys
from contextlib import closing
from itertools import islice

import numpy as np
import pytest

from selective_replay import InputError
from selective_replay.run.folder import RunFolder
from selective_replay.settings.loading import load_settings
from selective_replay.training.runs import RecordedRun

from studies.drive_bags import VEHICLE
from tests.support.bags import (
    drive_bag,
    drive_past,
    episode_messages,
    experience_of,
    fingerprint,
    only_bag,
    own_bag,
    texts,
    transitions_bag,
)
from tests.support.helpers import SHORT_RUN, call, call_json

LIVE = [*SHORT_RUN, "bag.record=true", "bag.split_size=20kB"]
AS_LIVE = "driver.encoder=encounters"


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    folder = tmp_path_factory.mktemp("live")
    return folder, call_json("train", *LIVE, "--out", folder)


def learn(out, bags, *assignments, pieces=None):
    """Return the ids and rewards in the memory, the policy, and the summary."""
    settings = load_settings(None, [*SHORT_RUN, "driver.encoder=objects", *assignments], bags)
    with closing(RecordedRun(settings, RunFolder(out))) as offline:
        list(islice(offline.steps(), pieces))
    kept = offline.replay.memory.episodic.contents()
    rows = kept.id.tolist(), kept.reward.tolist(), offline.replay.memory.offered
    return rows, (out / "policy.onnx").read_bytes(), offline.feed.summary


def test_a_runs_bag_holds_its_four_topics_and_gives_its_very_policy(live, tmp_path):
    folder, summary = live
    info = call_json("bag", "info", folder / "bag")
    counts = {topic["name"]: topic["messages"] for topic in info["topics"]}
    assert counts["/transitions"] == summary["episodes"]
    real = np.count_nonzero(~experience_of(folder / "bag", AS_LIVE)[0].derived)
    assert counts["/scene"] > counts["/outcome"] == counts["/decision"] > real
    assert info["trainable"]
    assert len(info["bags"][0]["files"]) > 1
    before = fingerprint(folder / "bag")
    _, policy, _ = learn(tmp_path, [folder / "bag"], AS_LIVE, "learner.guard=0")
    assert policy == (folder / "policy.onnx").read_bytes()
    assert fingerprint(folder / "bag") == before


def test_training_from_a_bag_loads_neither_sumo_nor_ros(live, tmp_path):
    program = (
        "import atexit, sys; from selective_replay_cli import main; "
        "atexit.register(lambda: print({'libsumo', 'traci', 'rclpy'} & sys.modules.keys())); main()"
    )
    command = [sys.executable, "-c", program, "train", "--bag", live[0] / "bag", "--out", tmp_path]
    printed = subprocess.check_output(command, text=True, timeout=180)
    assert f"Read {live[1]['transitions']:,} transitions" in printed
    assert printed.endswith("set()\n")


def test_drives_train_and_are_evaluated_on_request(tmp_path):
    bag = drive_bag(tmp_path / "bag", [drive_past(3, 6)] * 4, noise=1)
    settings = [*SHORT_RUN, VEHICLE, "bag.evaluate=true", "run.report=true"]
    summary = call_json("train", "--bag", bag, *settings, "--out", tmp_path / "run")
    assert list(summary["tasks"]) == ["left", "right"]
    assert summary["bags"][0]["crossings"] == 4
    assert summary["updates"] > 0
    assert (tmp_path / "run" / "report.html").exists()


@pytest.fixture(scope="module")
def bags(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bags")
    first = transitions_bag(folder / "z", episode_messages(30))
    return [first, drive_bag(folder / "a", [drive_past(3, 6)] * 4, noise=1)]


def test_the_same_bags_give_the_same_policy_and_their_order_matters(bags, tmp_path):
    once, again = (learn(tmp_path / name, bags) for name in "12")
    assert once == again
    assert learn(tmp_path / "3", bags[::-1])[1] != once[1]


@pytest.mark.parametrize("pieces", [7, 30, 33])
def test_a_stopped_reading_goes_on_to_the_same_end(bags, tmp_path, pieces):
    assert learn(tmp_path / "stopped", bags, pieces=pieces)[2] is None
    assert learn(tmp_path / "stopped", bags) == learn(tmp_path / "whole", bags)


def test_a_growing_archive_adds_only_what_is_new(bags, tmp_path):
    archive, out = tmp_path / "archive", tmp_path / "run"
    messages = episode_messages(40)
    transitions_bag(archive / "day_2", messages[:30])
    first = learn(out, [archive])
    assert learn(out, [archive]) == first
    transitions_bag(archive / "day_2", messages[30:])
    shutil.copytree(bags[0], archive / "day_1")
    own_bag(archive / "day_3", texts(2))
    summary = learn(out, [archive])[2]
    assert summary["transitions"] == 6 * 40  # The copy of the first 30 adds nothing.
    assert "neither" in summary["bags"][2]["warnings"][0]


def test_init_from_takes_weights_and_memory_and_leaves_the_earlier_run_alone(bags, tmp_path):
    folder = tmp_path / "earlier"
    earlier = call_json("train", *SHORT_RUN, "driver.encoder=objects", "--out", folder)
    before = fingerprint(folder)
    (ids, _, offered), _, summary = learn(tmp_path / "on", bags[:1], f"init_from={folder}")
    assert offered == earlier["transitions"] + 180
    assert min(ids) < earlier["transitions"]
    assert summary["updates"] == earlier["updates"] + 45
    assert fingerprint(folder) == before
    with pytest.raises(InputError, match=r"repeat its learner\.hidden=\[64, 64\]"):
        learn(tmp_path / "other", bags, f"init_from={folder}", "learner.hidden=8")


def test_info_succeeds_on_a_useless_bag_where_training_refuses(tmp_path):
    bag = own_bag(tmp_path / "bag", texts(3))
    info = call_json("bag", "info", bag)
    assert (info["messages"], info["trainable"]) == (3, False)
    assert "Cannot train: it has neither" in call("bag", "info", bag).stdout
    done = call("train", "--bag", bag, "--out", tmp_path / "run")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "/chatter" in done.stderr
    assert not (tmp_path / "run").exists()


def test_a_cut_bag_trains_and_its_loss_is_stated(live, tmp_path):
    bag = shutil.copytree(live[0] / "bag", tmp_path / "bag")
    file = only_bag(bag).splits[0].path
    file.write_bytes(file.read_bytes()[:-1000])
    assert "cut off" in call_json("bag", "info", bag)["losses"][0]
    assert "cut off" in learn(tmp_path / "run", [bag], AS_LIVE)[2]["bags"][0]["warnings"][0]
