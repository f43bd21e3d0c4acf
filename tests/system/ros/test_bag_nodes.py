import sys

import numpy as np
import pytest

from selective_replay.ros.processes.graph import LEARNING_NODES
from selective_replay.run.folder import RunFolder
from selective_replay.settings.loading import load_settings
from selective_replay.training.replay_service import ReplayService

from studies.drive_bags import VEHICLE
from tests import ROOT
from tests.support.bags import drive_bag, drive_past, experience_of
from tests.support.helpers import SHORT_RUN, call_json, run_json

PLAYER = ROOT / "tests" / "support" / "play_bag.py"
RECORDED = [*SHORT_RUN, "curriculum.episodes=8"]


def stored(out):
    folder = RunFolder(out)
    memory = ReplayService(load_settings(folder.settings), folder.memory).memory
    return [vars(store.contents()) for store in (memory.fifo, memory.episodic)]


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    folder = tmp_path_factory.mktemp("live")
    recording = "bag.record=true", "bag.storage=sqlite3"
    return folder, run_json("up", *RECORDED, *recording, "--out", folder)


def test_the_graph_records_the_transitions_that_train_does(live, tmp_path):
    call_json("train", *RECORDED, "bag.record=true", "--out", tmp_path)
    (steps, tally), (own, _) = (
        experience_of(folder / "bag", "driver.encoder=encounters") for folder in (live[0], tmp_path)
    )
    np.testing.assert_equal(tuple(steps), tuple(own))
    assert (steps.size, tally.warnings()) == (live[1]["transitions"], [])


def test_up_stores_and_learns_exactly_what_train_does(live, tmp_path):
    drives = drive_bag(tmp_path / "drives", [drive_past(3, 6)] * 4, noise=1)
    arguments = "--bag", live[0] / "bag", "--bag", drives, VEHICLE, "memory.episodic=5000"
    outs = {name: tmp_path / name for name in ("up", "train")}
    up, train = (call_json(name, *arguments, "--out", out) for name, out in outs.items())
    assert up == train
    assert (up["lost_messages"], up["skipped_updates"]) == (0, 0)
    assert up["transitions"] == sum(bag["rows"] for bag in up["bags"]) < 5000
    np.testing.assert_equal(*map(stored, outs.values()))
    assert len({(out / "policy.onnx").read_bytes() for out in outs.values()}) == 1


@pytest.mark.parametrize(("rate", "episodes"), [(1, 3), (10, 25)])
def test_the_nodes_take_a_bag_from_a_player_that_does_not_wait(graph, tmp_path, rate, episodes):
    settings = [
        *("curriculum.tasks=right", f"curriculum.episodes={episodes}", "sim.timeout=2"),
        *("sim.run_on=10", "learner.moments_per_second=1"),
        *("evaluation.episodes=1", "evaluation.interim_episodes=0"),
        *("learner.warm_up=0", "learner.updates_per_transition=1"),
    ]
    live = call_json("train", *settings, "bag.record=true", "--out", tmp_path / "live")
    for name in LEARNING_NODES:
        graph.start(name, *settings)
    graph.expect("learner", state="active")
    player = graph.run("player", [sys.executable, PLAYER, tmp_path / "live" / "bag", rate])
    graph.until(lambda: player.poll() is not None, 120)
    assert player.returncode == 0, graph.log("player").read_text()
    graph.expect("replay_memory", transitions=live["transitions"], lost_messages=0)
    graph.expect("learner", updates=live["transitions"], skipped_updates=0)
