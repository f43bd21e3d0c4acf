import json
import os
import shutil
import signal
from pathlib import Path

import psutil
import pytest

from selective_replay.settings.loading import load_settings
from selective_replay.training.bags import read_ahead
from selective_replay.workers import local_pool

from studies.drive_bags import VEHICLE
from tests.support.bags import drive_bag, drive_past, only_bag, own_bag, texts
from tests.support.helpers import COMMAND, call_json, run_json, started, wait_until
from tests.support.ray_cluster import ray_cluster

QUICK = (
    "driver.encoder=objects",
    VEHICLE,
    "learner.warm_up=20",
    "run.report=false",
    "learner.updates_per_transition=0.02",
)


def without_its_end(recorded):
    return [each for each in recorded if each[0] < recorded[0][0] + 5]


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """More drives than two workers are given at once, a copy, and two bags that give nothing."""
    folder = tmp_path_factory.mktemp("archive")
    for day in range(10):
        drive_bag(folder / f"day_{day}", [drive_past(2 + day / 3, 20)], noise=0.1)
    shutil.copytree(folder / "day_1", folder / "day_4_copy")
    drive_bag(folder / "day_2_parked", [drive_past(3)], change=without_its_end)
    own_bag(folder / "day_6_chatter", texts(3))
    return folder


def learned(out):
    files = "policy.onnx", "player/crossings.jsonl"
    return json.loads((out / "summary.json").read_text()), [(out / f).read_bytes() for f in files]


@pytest.fixture(scope="module")
def alone(archive, tmp_path_factory):
    out = tmp_path_factory.mktemp("alone")
    summary = call_json("train", "--bag", archive, *QUICK, "bag.jobs=1", "--out", out)
    assert summary["updates"] > 5
    assert sum("rows" in bag for bag in summary["bags"]) == 10
    assert any("no crossing" in "".join(bag["warnings"]) for bag in summary["bags"])
    return learned(out)


def test_workers_give_the_run_of_one_process(archive, alone, tmp_path, monkeypatch):
    taken, take = [], read_ahead.ReadAhead.take
    monkeypatch.setattr(
        read_ahead.ReadAhead, "take", lambda *given: taken.append(take(*given)) or taken[-1]
    )
    call_json("train", "--bag", archive, *QUICK, "bag.jobs=2", "--out", tmp_path)
    assert learned(tmp_path) == alone
    assert sum(each is not None for each in taken) == 11


def test_a_ray_cluster_gives_it_too(archive, alone, tmp_path):
    with ray_cluster(tmp_path) as client:
        out = "--out", tmp_path / "out"
        run_json("train", "--bag", archive, *QUICK, "bag.backend=ray", *out, env=client)
    assert learned(tmp_path / "out") == alone


def workers_of(child):
    found = psutil.Process(child.pid).children()
    return [each for each in found if "popen_loky" in " ".join(each.cmdline())]


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_workers_that_are_ended_with_jobs_still_queued_leave_no_traceback():
    for count in (3, 100) * 15:  # It is a race, which loky loses about one time in three.
        with local_pool(2) as pool:
            jobs = [pool.submit(int) for _ in range(count)]
        assert all(job.done() for job in jobs)


def test_a_stop_does_not_wait_for_the_workers(archive, alone, tmp_path):
    arguments = "train", "--bag", archive, *QUICK, "--out", tmp_path / "out"
    with started([*COMMAND, *arguments, "bag.jobs=2"], log := tmp_path / "log") as child:
        wait_until(lambda: len(workers_of(child)) == 2)
        for worker in (workers := workers_of(child)):
            worker.suspend()  # As if each had hours to read.
        child.send_signal(signal.SIGINT)
        child.wait(30)
    assert not psutil.wait_procs(workers, 10)[1]
    assert "Traceback" not in log.read_text()
    call_json(*arguments)
    assert learned(tmp_path / "out") == alone


def test_the_run_goes_on_when_a_worker_dies(archive, alone, tmp_path):
    command = [*COMMAND, "train", "--bag", archive, *QUICK, "bag.jobs=2", "--out", tmp_path / "out"]
    with started(command, log := tmp_path / "log") as child:
        os.kill(wait_until(lambda: workers_of(child))[0].pid, signal.SIGKILL)
        assert child.wait(120) == 0
    assert "a worker has died" in log.read_text()
    assert learned(tmp_path / "out") == alone


def test_a_worker_hands_back_what_is_too_large_or_out_of_its_reach(archive, tmp_path, monkeypatch):
    bag = only_bag(shutil.copytree(archive / "day_0", tmp_path / "bag"))
    given = bag, load_settings(None, [VEHICLE]), Path.cwd()
    assert read_ahead.read_whole(*given).kept
    monkeypatch.setattr(read_ahead, "MAX_BYTES", 10_000)
    assert read_ahead.read_whole(*given) == ""
    shutil.rmtree(tmp_path / "bag")
    assert "does not find it" in read_ahead.read_whole(*given)
