import csv
import json
import time
from contextlib import closing
from itertools import islice

import psutil
import pytest

from selective_replay import InputError
from selective_replay.crossing.actions import GO
from selective_replay.memory import tables
from selective_replay.memory.fields import layout_from
from selective_replay.memory.returns import n_step_rows
from selective_replay.run.folder import RunFolder
from selective_replay.run.lineage import open_memory
from selective_replay.run.resuming import default_folder
from selective_replay.run.sizing import build_memory
from selective_replay.seeds import traffic_seed
from selective_replay.settings.loading import DENSE_PRESET, OBJECTS_PRESET, load_settings
from selective_replay.training.runs import SimulatedRun

from tests.support.helpers import (
    AT_THE_LINE,
    SHORT_RUN,
    TINY_RUN,
    call_json,
    episode_steps,
)

CLOSED_LOOP = "driver.encoder=encounters", "curriculum.episodes=6", "evaluation.every=4"


def run(root, *assignments, stop_after=None):
    with closing(
        SimulatedRun(load_settings(None, [*SHORT_RUN, *AT_THE_LINE, *assignments]), RunFolder(root))
    ) as loop:
        for count, _ in enumerate(loop.trials()):
            if count == stop_after:
                break
    return loop.coordinator.summary


def results(root):
    return [(root / name).read_bytes() for name in ("policy.onnx", "summary.json", "metrics.csv")]


@pytest.mark.parametrize("strategy", ["stratified", "surprise"])
def test_a_closed_loop_run_that_is_stopped_ends_like_an_unbroken_one(tmp_path, strategy):
    small = *CLOSED_LOOP, f"memory.strategy={strategy}", "memory.fifo=10", "memory.episodic=20"
    summary = run(tmp_path / "whole", *small, "evaluation.episodes=1")
    assert run(tmp_path / "parts", *small, "evaluation.episodes=1", stop_after=12) is None
    run(tmp_path / "parts", *small, "evaluation.episodes=1")
    assert results(tmp_path / "parts") == results(tmp_path / "whole")
    assert summary["updates"] == (summary["transitions"] - 20) // 4 > 0
    assert (summary["episodes"], summary["stored"]) == (12, 30)


@pytest.mark.parametrize(
    "setting",
    [
        "memory.strategy=surprise",
        "memory.strategy=reward",
        "memory.strategy=coverage",
        "driver.encoder=grid",
    ],
)
def test_a_run_that_is_stopped_twice_ends_like_an_unbroken_one(tmp_path, setting):
    small = setting, "memory.fifo=10", "memory.episodic=20"
    summary = run(tmp_path / "whole", *small)
    assert run(tmp_path / "parts", *small, stop_after=26) is None  # In the middle of a test.
    assert run(tmp_path / "parts", *small, stop_after=35) is None
    run(tmp_path / "parts", *small)
    assert results(tmp_path / "parts") == results(tmp_path / "whole")
    assert summary["updates"] == (summary["transitions"] - 20) // 4 > 0
    assert (summary["episodes"], summary["stored"]) == (80, 30)


def test_test_episodes_change_nothing_that_is_learned(tmp_path):
    run(tmp_path / "tested")
    run(tmp_path / "untested", "evaluation.interim_episodes=0")
    assert results(tmp_path / "tested")[:2] == results(tmp_path / "untested")[:2]
    with (tmp_path / "tested" / "metrics.csv").open() as file:
        rows = [
            (r["episodes"], r["trained_on"]) for r in csv.DictReader(file) if r["task"] == "left"
        ]
    assert rows == [("0", "left"), ("20", "left"), ("40", "left"), ("60", "right"), ("80", "right")]


def test_test_traffic_is_never_training_traffic():
    training, test = ({traffic_seed(0, n, test) for n in range(5000)} for test in (False, True))
    assert len(training) == len(test) == 5000
    assert {seed % 2 for seed in training} == {0}
    assert {seed % 2 for seed in test} == {1}


def test_a_finished_run_may_be_extended_but_not_changed(tmp_path):
    run(tmp_path)
    before = results(tmp_path)
    with pytest.raises(InputError, match="seed=0, not 1"):
        run(tmp_path, "seed=1")
    with pytest.raises(InputError, match="another curriculum"):
        run(tmp_path, "curriculum.episodes=50")
    assert results(tmp_path) == before
    assert run(tmp_path, "curriculum.episodes=[40,50]")["episodes"] == 90


def test_a_folder_takes_one_run_at_a_time(tmp_path):
    settings = load_settings(None, [*SHORT_RUN, *AT_THE_LINE])
    with (
        closing(SimulatedRun(settings, RunFolder(tmp_path))),
        pytest.raises(InputError, match="in use"),
    ):
        run(tmp_path)


@pytest.mark.parametrize("file", ["memory", "checkpoint", "tests", "settings"])
def test_damaged_state_is_named_and_set_aside_and_the_run_goes_on(tmp_path, capsys, file):
    run(tmp_path, stop_after=30)
    path = getattr(RunFolder(tmp_path), file)
    path.write_bytes(b"garbled" * 100)
    assert run(tmp_path)["episodes"] == 80
    assert f"{path.name} is damaged" in capsys.readouterr().err
    assert path.with_name(f"{path.name}.damaged-1").read_bytes() == b"garbled" * 100


def test_the_default_folder_follows_the_settings():
    folders = [default_folder("up", load_settings(None, [f"seed={n}"])) for n in ("0", 1, "1e0", 2)]
    assert str(folders[0]) == "runs/up"
    assert folders[1] == folders[2] != folders[3]
    assert default_folder("up", load_settings(None, ["bag.jobs=3"])) == folders[0]


def test_a_short_run_learns_to_beat_going_blindly(tmp_path):
    own = "curriculum.tasks=left", "curriculum.episodes=8", "evaluation.episodes=40"
    assert call_json("train", *own, "run.report=false", "--out", tmp_path)["mean_success"] > 0.85


def test_a_curriculum_in_transitions_tests_after_each_task_and_can_be_resumed(tmp_path):
    given = "curriculum.transitions=[150,100]", "evaluation.every=0", "sim.derive=false"
    summary = run(tmp_path / "whole", *given)
    run(tmp_path / "parts", *given, stop_after=12)
    run(tmp_path / "parts", *given)
    assert results(tmp_path / "parts") == results(tmp_path / "whole")
    with (tmp_path / "whole" / "metrics.csv").open() as file:
        first, last = (row for row in csv.DictReader(file) if row["task"] == "left")
    assert (first["trained_on"], last["trained_on"]) == ("left", "right")
    assert 150 <= int(first["transitions"]) < 250 <= summary["transitions"] < 350


def test_a_checkpoint_is_never_ahead_of_the_memory_on_a_slow_disk(tmp_path, monkeypatch):
    write, written = tables.write, []

    def slowly(*arguments):
        time.sleep(0.3)
        write(*arguments)
        written.append(folder.checkpoint.exists())

    monkeypatch.setattr(tables, "write", slowly)
    folder = RunFolder(tmp_path)
    settings = load_settings(None, [*SHORT_RUN, "learner.save_every=1e-9", "run.save_every=1e9"])
    with closing(SimulatedRun(settings, folder)) as run:
        list(islice(run.trials(), 3))
        run.save(wait=False)
        assert folder.checkpoint.exists()
        assert written == [False]


def test_each_wait_adds_a_counterfactual_that_counts_as_no_episode(tmp_path):
    summary = run(tmp_path, "curriculum.tasks=left", "memory.episodic=5000")
    kept = open_memory(RunFolder(tmp_path))[0].episodic.contents()
    waits, derived = kept.action != GO, kept.derived > 0
    assert summary["episodes"] == 40
    assert 0.6 * waits.sum() < derived.sum() <= waits.sum()
    seen = {each.tobytes() for each in kept.observation[waits]}
    assert all(each.tobytes() in seen for each in kept.observation[derived])
    assert (kept.collided == ((kept.reward < -1) & ~waits)).all()
    assert 0 < kept.collided[derived].mean() < 1


def test_the_objects_memory_takes_no_more_bytes_than_a_thousand_slots_of_path_time():
    old = load_settings(DENSE_PRESET, ["memory.fifo=1000", "memory.episodic=0"])
    replay_bytes = []
    for settings in (load_settings(OBJECTS_PRESET), old):
        memory = build_memory(settings)
        rows = n_step_rows(episode_steps(2, shape=settings.space.shape), 0.99, 1)
        memory.add(**rows, **({"collided": [False, True]} if settings.space.risks else {}))
        replay_bytes.append(memory.nbytes)
    assert 0.95 * replay_bytes[1] < replay_bytes[0] <= replay_bytes[1]


def test_the_default_memory_takes_about_as_many_bytes():
    memory = build_memory(load_settings())
    memory.allocate(layout_from(open_memory(RunFolder.named("base"))[0].state()["layout"]))
    assert 2.0e6 < memory.nbytes <= 2.1e6


def test_the_report_shows_the_risk_of_the_policy_that_the_run_has(tmp_path):
    own = "run.report=true", "evaluation.episodes=16", "curriculum.episodes=12"
    call_json("train", *TINY_RUN, *own, "--out", tmp_path)
    risk = json.loads(RunFolder(tmp_path).risk.read_text())
    waits = [each["mean_wait"] for each in risk["policy"]]
    assert waits == sorted(waits, reverse=True)
    rule = "go", "--task", "left", "--episodes", 2, "driver.shield=true", "driver.shield_gap=1.5"
    assert (
        risk["rule"][-1]["mean_wait"] == call_json("evaluate", *rule)["tasks"]["left"]["mean_wait"]
    )
    assert sum(each["moments"] for each in risk["calibration"]) >= 2
    assert "Collisions against waiting" in (tmp_path / "report.html").read_text()
    call_json("train", "curriculum.episodes=16", "run.report=false", "--out", tmp_path)
    call_json("report", tmp_path)
    assert "Collisions against waiting" not in (tmp_path / "report.html").read_text()


def test_a_strategy_has_another_default_folder_with_the_objects_encoder():
    papers = ["memory.strategy=distribution"]
    folders = {
        default_folder("train", load_settings(None, given))
        for given in ([], papers, [*papers, "driver.encoder=objects"], ["driver.encoder=path_time"])
    }
    assert len(folders) == 4


ON_WORKERS = "run.jobs=2", "curriculum.tasks=[left,crosswalk]", "curriculum.episodes=24"


def test_workers_change_no_result_even_if_one_is_killed(tmp_path):
    setting = "driver.shield=true"
    idle = workers()  # joblib keeps those of earlier tests for a while.
    run(tmp_path / "alone", *ON_WORKERS[1:], setting)
    assert run(tmp_path / "shared", *ON_WORKERS, setting, stop_after=20) is None
    assert not workers() - idle
    settings = load_settings(None, [*SHORT_RUN, *AT_THE_LINE, *ON_WORKERS, setting])
    with closing(SimulatedRun(settings, RunFolder(tmp_path / "shared"))) as loop:
        trials = loop.trials()
        list(islice(trials, 30))
        victim, _ = workers() - idle
        victim.kill()
        assert list(trials)
    assert results(tmp_path / "shared") == results(tmp_path / "alone")


def workers():
    return {each for each in psutil.Process().children() if "LokyProcess" in str(each.cmdline())}


def test_evaluate_and_the_report_are_the_same_on_workers(tmp_path):
    found = []
    for jobs in (1, 2):
        out, setting = tmp_path / str(jobs), f"run.jobs={jobs}"
        call_json("train", *SHORT_RUN, *CLOSED_LOOP, "run.report=true", setting, "--out", out)
        scores = call_json("evaluate", out / "policy.onnx", "--task=left", "--episodes=20", setting)
        found.append((scores["tasks"], RunFolder(out).risk.read_bytes()))
    assert found[0] == found[1]
