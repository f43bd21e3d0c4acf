import csv
import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from selective_replay import InputError
from selective_replay.evaluation.report.measures import summary_of
from selective_replay.experiments.experiment import run_experiment
from selective_replay.experiments.finished import Finished, decisive
from selective_replay.experiments.protocol import (
    PLAIN,
    ExperimentSettings,
    experiment_names,
    load_protocol,
    pinned,
)
from selective_replay.memory.strategies import VARIABLE
from selective_replay.settings.documents import dotted_fields
from selective_replay.settings.loading import PAPER_PRESET, load_settings

from tests import ROOT
from tests.support.helpers import COMMAND, call, run_json, started, wait_until
from tests.support.ray_cluster import ray_cluster

EXAMPLES = ROOT / "examples"
METHODS = "experiment.methods=[fifo,coverage,early]"
SHORTER = "curriculum.episodes=10 evaluation.every=5 learner.warm_up=20 learner.export_every=5"
SMALL = "experiment", "strategies", "--quick", METHODS, *SHORTER.split(), "experiment.jobs=2"
WITH_EARLY = os.environ | {VARIABLE: str(EXAMPLES / "early.py")}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return tmp_path_factory.mktemp("finished")


def results(runs, name, *assignments):
    few = "experiment.seeds=0", "experiment.jobs=1"
    return run_experiment(name, load_protocol(name, None, [*few, *assignments], quick=True), runs)


@pytest.mark.parametrize("name", experiment_names())
def test_each_quick_preset_scores_all_its_methods(runs, name):
    found = results(runs, name)
    methods = summary_of(found)["methods"]
    assert tuple(methods) == load_protocol(name).settings.experiment.methods
    for method, figures in methods.items():
        assert list(figures["tasks"]) == found.tasks()
        assert 0 <= figures["worst_success"] <= figures["mean_success"] <= 1
        if method not in ("single", "joint"):
            assert sum(figures["memory_share"].values()) == pytest.approx(1)
    assert bool(found.embedding) == (name == "embedding")


def test_on_digits_a_fifo_forgets_and_a_reservoir_does_not(runs):
    methods = summary_of(results(runs, "mnist"))["methods"]
    assert methods["fifo"]["mean_success"] < 0.4 < 0.6 < methods["distribution"]["mean_success"]
    assert methods["fifo"]["forgetting"] > 0.5


def test_stable_baselines_can_take_the_learners_place(runs):
    found = results(
        runs, "cartpole", "experiment.learner=sb3", "experiment.methods=[fifo,coverage]"
    )
    methods = summary_of(found)["methods"]
    assert methods["fifo"]["memory_share"]["pole_short"] == 1
    assert methods["coverage"]["memory_share"]["pole_long"] > 0
    assert [at for at, _ in found.methods["fifo"][0].curves["pole_weak"]] == [0, 300, 600, 900]


def test_experiments_share_their_runs_until_a_setting_or_a_task_differs(runs, tmp_path):
    def is_finished(name, *assignments):
        given = "experiment.methods=fifo", *assignments
        return bool(Finished(runs, load_protocol(name, None, given, True).jobs[0]).record())

    results(runs, "baselines", "experiment.methods=fifo")
    assert is_finished("strategies", "experiment.backend=ray")
    assert not is_finished("strategies", "learner.dropout=0.2")
    for lanes in (1, 2):
        (tmp_path / "left.yaml").write_text(f"manoeuvre: left\nlanes: {lanes}")
        tasks = f"curriculum.tasks=[{tmp_path / 'left.yaml'},right]"
        assert is_finished("strategies", tasks) == (lanes == 1)


def test_the_plain_learner_pins_every_setting_that_decides_a_result():
    free = decisive(ExperimentSettings()).keys() - pinned(PLAIN).keys() - {"seed"}
    assert free <= {n for n in dotted_fields(ExperimentSettings) if n.startswith(("ex", "env"))}


def test_train_and_the_experiments_have_the_same_papers_learner():
    trained = load_settings(PAPER_PRESET)
    assert load_protocol("strategies").settings.learner == trained.learner


def test_tuning_reaches_only_its_method_and_gives_way_to_the_user():
    def shares(*given):
        tuning = "experiment.tuning=reward memory.episodic_share=0.2"
        jobs = load_protocol("strategies", None, [tuning, *given]).jobs
        return {job.method: job.settings.memory.episodic_share for job in jobs}

    assert (shares()["reward"], shares()["surprise"]) == (0.2, 0.5)
    assert shares("memory.episodic_share=0.7")["reward"] == 0.7


@pytest.mark.parametrize(
    ("name", "given", "cause"),
    [
        ("strategy", [], "did you mean 'strategies'"),
        ("strategies", ["experiment.methods=coverge"], "did you mean 'coverage'"),
        ("mnist", ["experiment.methods=reward"], "unknown method"),
        ("strategies", ["seed=1"], "experiment.seeds"),
        ("strategies", ["gate.enabled=true"], "does not apply"),
        ("strategies", ["experiment.learner=sb3"], "Gymnasium"),
        ("baselines", ["experiment.unlimited_rows=20"], "raise experiment.unlimited_rows"),
        ("mnist", ["experiment.digits=mnist", "experiment.data=absent"], "cannot use absent"),
    ],
)
def test_a_mistake_is_named(tmp_path, name, given, cause):
    with pytest.raises(InputError, match=cause):
        results(tmp_path, name, *given)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    return run_json(*SMALL, "--out", out, env=WITH_EARLY), out


def test_a_strategy_from_outside_reaches_every_file_of_the_results(unbroken):
    summary, out = unbroken
    assert json.loads((out / "summary.json").read_text()) == summary
    assert list(summary["methods"]["early"]["seeds"]) == ["0", "1"]
    assert "<caption>early</caption>" in (out / "report.html").read_text("utf-8")
    with (out / "final.csv").open() as file:
        own = [float(row["success"]) for row in csv.DictReader(file) if row["method"] == "early"]
    assert sum(own) / 4 == pytest.approx(summary["methods"]["early"]["mean_success"])
    (events,) = (out / "tensorboard" / "early" / "seed_1").iterdir()
    assert events.read_bytes().count(b"success/left") == 5


def test_an_experiment_that_is_killed_half_way_ends_like_an_unbroken_one(tmp_path, unbroken):
    out = tmp_path / "out"
    with started([*COMMAND, *SMALL, "--out", out], tmp_path / "log", env=WITH_EARLY) as child:
        wait_until(lambda: len(list(out.glob("finished/*.json"))) >= 2)
        workers = psutil.Process(child.pid).children(recursive=True)
        child.kill()
        assert child.wait(10) == -signal.SIGKILL
    _, alive = psutil.wait_procs(workers, timeout=10)
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in alive)
    kept = {file: file.stat().st_mtime_ns for file in out.glob("finished/*.json")}
    assert len(kept) < 6
    assert run_json(*SMALL, "--out", out, env=WITH_EARLY) == unbroken[0]
    assert kept == {file: file.stat().st_mtime_ns for file in kept}


A_WORKER_DIES = """
import os, time, ray
from selective_replay.workers import workers_on

with workers_on("ray"):
    ray.wait([ray.remote(max_retries=0)(lambda: os._exit(1)).remote()])
    time.sleep(2)  # Ray's own thread prints the news.
"""


def test_a_ray_cluster_gives_the_same_summary_and_keeps_its_troubles_out(tmp_path, unbroken):
    with ray_cluster(tmp_path) as client:
        client[VARIABLE] = WITH_EARLY[VARIABLE]
        summary = run_json(*SMALL, "experiment.backend=ray", "--out", tmp_path / "out", env=client)
        script = [sys.executable, "-c", A_WORKER_DIES]
        troubled = subprocess.run(script, env=client, capture_output=True, text=True, timeout=120)
    assert summary == unbroken[0]
    assert not troubled.stdout
    assert "worker died" in troubled.stderr


def test_report_compares_a_run_with_an_experiment(tmp_path, monkeypatch, unbroken):
    monkeypatch.chdir(tmp_path)
    done = call("report", unbroken[1], ROOT / "tests" / "saved" / "format_1", "--json")
    assert list(json.loads(done.stdout)["methods"]) == ["fifo", "coverage", "early", "format_1"]
    assert "<caption>format_1</caption>" in (tmp_path / "report.html").read_text("utf-8")
