import signal
import subprocess
import sys
import time

import psutil
import pytest

from tests.support.helpers import (
    AT_THE_LINE,
    COMMAND,
    SHORT_RUN,
    TINY_RUN,
    call,
    call_json,
    run_command,
    started,
    wait_until,
)

LONGER_RUN = [*SHORT_RUN, *AT_THE_LINE, "curriculum.episodes=50", "sim.timeout=10"]


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    out = tmp_path_factory.mktemp("reference")
    return call_json("train", *LONGER_RUN, "--out", out), out


def test_evaluate_repeats_a_runs_own_last_test(reference):
    summary, out = reference
    tasks = "--task", "left", "--task", "right"
    again = call_json("evaluate", out / "policy.onnx", *tasks, "--episodes", 5, "sim.timeout=10")
    assert again == {key: summary[key] for key in ("tasks", "mean_success", "worst_success")}


def test_evaluate_runs_the_ten_tasks_by_default_and_prints_a_table():
    table = call("evaluate", "wait", "--episodes", 1).stdout
    assert table.count("100.0%") == 10
    assert "challenge" in table


@pytest.mark.parametrize(
    "setting",
    [
        "memory.strategy=surprise driver.encoder=objects curriculum.episodes=20",
        "gate.enabled=true gate.share=0.5 curriculum.episodes=12 evaluation.every=8",
    ],
)
def test_the_ros_graph_gives_exactly_the_results_of_train(tmp_path, setting):
    small = *SHORT_RUN, *setting.split(), "memory.fifo=10", "memory.episodic=40"
    up, train = (call_json(name, *small, "--out", tmp_path / name) for name in ("up", "train"))
    assert up == train
    assert (up["lost_messages"], up["skipped_updates"]) == (0, 0)
    for name in ("policy.onnx", "metrics.csv"):
        assert (tmp_path / "up" / name).read_bytes() == (tmp_path / "train" / name).read_bytes()


@pytest.mark.parametrize(
    ("command", "signals"),
    [("train", [signal.SIGTERM]), ("up", [signal.SIGINT] * 2)],
    ids=["train-term", "up-int"],
)
def test_a_signal_saves_and_the_same_command_goes_on(tmp_path, reference, command, signals):
    arguments, log = [command, *LONGER_RUN, "--out", tmp_path / "run"], tmp_path / "log"
    with started([*COMMAND, *arguments], log, start_new_session=True) as child:
        wait_until(lambda: "episode 20 of" in log.read_text())
        nodes = psutil.Process(child.pid).children()
        for number in signals:
            # Ctrl-C reaches a terminal's whole foreground group.
            for process in [child, *nodes] if number == signal.SIGINT else [child]:
                process.send_signal(number)
            time.sleep(0.01)
        assert child.wait(60) == 0
    assert "Stopped" in log.read_text()
    assert "Traceback" not in log.read_text()
    assert not any(node.is_running() for node in nodes)
    resumed = (run_command if command == "up" else call)(*arguments)
    assert "episode 0 of" not in resumed.stderr
    summary = call_json("train", *arguments[1:])
    assert summary["episodes"] == 100
    assert summary["updates"] == (summary["transitions"] - 20) // 4
    if command == "train":
        assert summary == reference[0]


def test_kills_while_saving_always_leave_a_run_that_goes_on(tmp_path):
    out = tmp_path / "run"
    arguments = ["train", *LONGER_RUN, "run.save_every=1e-3", "--out", out]
    for delay in (0.003, 0.05, 0.11, 0.2):
        (out / "policy.onnx").unlink(missing_ok=True)
        with started([*COMMAND, *arguments], tmp_path / "log") as child:
            wait_until((out / "policy.onnx").exists)
            time.sleep(delay)
            child.kill()
            assert child.wait(10) == -signal.SIGKILL
    summary = call_json(*arguments)
    assert summary["episodes"] == 100
    assert summary["updates"] == (summary["transitions"] - 20) // 4


@pytest.mark.parametrize("victim", ["learner", "up"])
def test_when_one_process_is_killed_the_others_save_and_end(tmp_path, victim):
    out = tmp_path / "run"
    command = [*COMMAND, "up", *SHORT_RUN, *AT_THE_LINE, "curriculum.episodes=2000", "--out", out]
    with started(command, tmp_path / "log") as child:
        wait_until((out / "metrics.csv").exists)
        nodes = psutil.Process(child.pid).children()
        next((node for node in nodes if victim in node.cmdline()), child).kill()
        assert child.wait(60) == (1 if victim == "learner" else -signal.SIGKILL)
        _, alive = psutil.wait_procs(nodes, timeout=10)
        left = [node for node in alive if node.status() != psutil.STATUS_ZOMBIE]
        for node in left:
            node.kill()
    assert not left
    assert (out / "memory" / "memory.db").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["train", "memory.fifoo=1"], "did you mean 'memory.fifo'"),
        (["train", "memory.budget=100"], "too small"),
        (["train", "learner.device=cuda:99"], "no such GPU"),
        (["train", "--config", "absent.yaml"], "cannot read absent.yaml"),
        (["train", "--out", __file__], "cannot write"),
        (["up", "curriculum.tasks=[lfet]"], "did you mean 'left'"),
        (["up", "memory.budget=100"], "too small"),
        (["evaluate", __file__], "not an ONNX model"),
        (["evaluate", "tcc"], "did you mean 'ttc'"),
        (["evaluate", "go", "--episodes", "0"], "episodes=0"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing_behind(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    done = call(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
    assert done.stderr.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_the_package_and_its_help_load_nothing_heavy():
    code = "import sys, selective_replay.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, timeout=60).split()
    assert "typer" in loaded
    assert not {"torch", "libsumo", "traci", "rclpy", "onnxruntime"} & set(loaded)


def test_two_signals_at_once_are_one_quiet_stop():
    code = """
import signal
from selective_replay.stop import STOP_SIGNALS, StopRequest
stop = StopRequest()
signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
signal.raise_signal(signal.SIGINT), signal.raise_signal(signal.SIGTERM)
signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
print(stop.made)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)
    assert (done.stdout, done.stderr) == ("True\n", "")


def test_the_graphs_report_has_the_scores_and_the_risk_of_its_last_policy(tmp_path):
    call_json("up", *TINY_RUN, "curriculum.episodes=6", "run.report=true", "--out", tmp_path)
    report = (tmp_path / "report.html").read_text()
    assert "Each task at the end" in report
    assert "Collisions against waiting" in report
