"""A run's folder tells the truth, whatever is done to it between two starts."""

import json
import shutil
import signal

import numpy as np
import onnx
import pytest
from onnx.numpy_helper import to_array

from selective_replay.agent.onnx_policy import OnnxPolicy

from tests.support.helpers import (
    AT_THE_LINE,
    COMMAND,
    LENIENT_GATE,
    TINY_RUN,
    call,
    call_json,
    refusal,
    started,
    wait_until,
)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    root = tmp_path_factory.mktemp("finished")
    call_json("train", *TINY_RUN, *AT_THE_LINE, "--out", root / "plain")
    call_json("train", *TINY_RUN, *AT_THE_LINE, *LENIENT_GATE, "--out", root / "gated")
    return root


@pytest.fixture
def run(finished, tmp_path):
    return shutil.copytree(finished / "plain", tmp_path / "run")


@pytest.fixture
def gated(finished, tmp_path):
    return shutil.copytree(finished / "gated", tmp_path / "run")


def again(run, *changes):
    return "train", *TINY_RUN, *AT_THE_LINE, *changes, "--out", run


def gated_again(run, *changes):
    return "train", *TINY_RUN, *AT_THE_LINE, *LENIENT_GATE, *changes, "--out", run


def policy_of(run):
    return (run / "policy.onnx").read_bytes()


def lose(files, how):
    assert files
    for file in files:
        file.unlink() if how == "deleted" else file.write_bytes(b"garbled")


def test_a_run_goes_on_from_its_own_settings(run):
    before = json.loads((run / "summary.json").read_text())
    assert call_json("train", "--out", run) == before
    assert call_json("train", "curriculum.episodes=45", "--out", run)["episodes"] == 45


@pytest.mark.parametrize("how", ["deleted", "damaged"])
def test_without_its_checkpoints_a_run_keeps_its_policy(run, how):
    policy = policy_of(run)
    lose(list((run / "learner").iterdir()), how)
    assert "learning goes on from" in call(*again(run)).stderr
    assert policy_of(run) == policy
    longer = call_json(*again(run, "curriculum.episodes=80"))
    assert longer["policy_version"] > OnnxPolicy(policy).version
    before, after = (onnx.load_from_string(m).graph.initializer for m in (policy, policy_of(run)))
    assert np.corrcoef(to_array(before[2]).ravel(), to_array(after[2]).ravel())[0, 1] > 0.9


def test_a_policy_that_the_run_did_not_make_is_kept(run, finished):
    (run / "policy.onnx").write_bytes(other := policy_of(finished / "gated"))
    assert "is kept as" in call(*again(run)).stderr
    assert [file.read_bytes() for file in run.glob("policy.kept-*.onnx")] == [other]


@pytest.mark.parametrize(("lost", "said"), [("memory/*", "memory"), ("[lp]*/*", "weights")])
def test_what_is_wholly_lost_is_named(run, lost, said):
    lose([*run.glob(lost), *run.glob("policy.onnx" if said == "weights" else "none")], "deleted")
    assert f"has lost its {said}" in call(*again(run)).stderr


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: "# Tuned on Monday.\n" + text,
        lambda text: text + "# Tuned on Monday.\n",
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("reward.collision: -1.0", "reward.collision: -9.0"),
        lambda text: text[: len(text) // 2],
    ],
    ids=["comment", "last comment", "windows", "value", "cut"],
)
@pytest.mark.parametrize("change", ["reward.collision=-9", "memory.strategy=coverage"])
def test_an_edited_settings_file_turns_no_check_off(run, edit, change):
    text = (run / "settings.yaml").read_text()
    assert edit(text) != text
    (run / "settings.yaml").write_bytes(edit(text).encode())
    assert change.partition("=")[0] in refusal(run, *again(run, change))


def test_without_any_settings_the_state_is_not_trusted(run):
    lose(list(run.glob("settings*")), "deleted")
    assert "cannot be trusted" in refusal(run, *again(run))


def test_an_edited_task_is_scored_anew(tmp_path):
    (task := tmp_path / "corner.yaml").write_text("manoeuvre: left\ntraffic: {rate: 0.5}")
    command = again(tmp_path / "run", f"curriculum.tasks={task}", "evaluation.episodes=10")
    before = call_json(*command)["tasks"]
    task.write_text("manoeuvre: left\ntraffic: {rate: 0}")
    true = call_json("evaluate", tmp_path / "run", "--task", task, "--episodes", 10)["tasks"]
    assert call_json(*command)["tasks"] == true != before


@pytest.mark.parametrize("earlier", ["/nonexistent", "gated"])
def test_init_from_cannot_be_added_later(run, finished, earlier):
    assert "began without" in refusal(run, *again(run, f"init_from={finished / earlier}"))


@pytest.mark.parametrize("how", ["deleted", "damaged"])
@pytest.mark.parametrize("files", ["gate.safetensors", "gate.*safetensors"])
def test_a_rollback_outlives_the_gates_file(gated, files, how):
    newest = policy_of(gated)
    version = call_json("policy", "rollback", gated)["in_force"]
    chosen = policy_of(gated)
    lose(list((gated / "gate").glob(files)), how)
    call_json(*gated_again(gated, "curriculum.episodes=140"))
    listed = call_json("policy", "list", gated)
    assert (listed["in_force"], listed["pinned"]) == (version, True)
    assert policy_of(gated) == chosen != newest


def test_after_a_rollback_no_score_is_of_the_rejected_policy(gated):
    version = call_json("policy", "rollback", gated)["in_force"]
    assert not (gated / "summary.json").exists()
    assert call_json("report", gated)["methods"]["run"]["tasks"] == {}
    assert call_json(*gated_again(gated))["policy_version"] == version


def test_a_pin_holds_when_the_gate_is_left_out_or_turned_off(gated):
    call_json("policy", "pin", gated)
    pinned, longer = policy_of(gated), "curriculum.episodes=140"
    call_json("train", longer, "--out", gated)
    assert policy_of(gated) == pinned
    assert "policy unpin" in refusal(gated, *gated_again(gated, longer, "gate.enabled=false"))


def test_a_rollback_to_the_untrained_policy_must_be_asked_for(gated):
    first, second, *_ = (each["version"] for each in call_json("policy", "list", gated)["policies"])
    call_json("policy", "rollback", gated, "--to", second)
    assert "untrained" in refusal(gated, "policy", "rollback", gated)
    assert call_json("policy", "rollback", gated, "--to", first)["in_force"] == 1


def test_a_stopped_merge_looks_unfinished_and_goes_on(run, tmp_path):
    merge, out = ["memory", "merge", run, "--updates", 3000, "--out"], tmp_path / "fleet"
    with started([*COMMAND, *merge, out, "run.save_every=0.05"], tmp_path / "log") as child:
        wait_until((out / "memory" / "memory.db").exists)
        child.send_signal(signal.SIGINT)
        assert child.wait(60) == 0
    assert "Stopped" in (tmp_path / "log").read_text()
    assert not (out / "policy.onnx").exists()
    assert "repeat `memory merge`" in refusal(out, *again(tmp_path / "next", f"init_from={out}"))
    assert call_json(*merge, out) == call_json(*merge, tmp_path / "whole")
    assert policy_of(out) == policy_of(tmp_path / "whole")


def test_other_settings_mean_another_default_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for changes in ((), ("learner.n_step=3",)):
        call_json("train", *TINY_RUN, *AT_THE_LINE, "curriculum.episodes=2", *changes)
    assert len(list((tmp_path / "runs").iterdir())) == 2
