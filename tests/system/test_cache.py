import numpy as np
import pytest

from selective_replay import InputError
from selective_replay.experiments.protocol import load_protocol
from selective_replay.experiments.run import run_job
from selective_replay.worlds.sumo.world import SumoWorld


def life(moments, *assignments):
    # A short time-out and much exploration, so that every kind of ending comes up.
    varied = "experiment.methods=fifo", "sim.timeout=5", "driver.exploration=0.7", "memory.fifo=900"
    record, states = run_job(
        load_protocol("strategies", None, [*varied, *assignments], True).jobs[0], moments
    )
    return record.model_dump(), tuple(states)


@pytest.fixture(scope="module")
def moments(tmp_path_factory):
    file = tmp_path_factory.mktemp("recall") / "moments.db"
    life(file)
    return file


@pytest.mark.parametrize(
    "change",
    ["learner.warm_up=0", "sim.timeout=3", "driver.encoder=grid", "driver.shield=true"],
)
def test_what_another_run_left_changes_no_result(moments, change):
    np.testing.assert_equal(life(moments, change), life(None, change))


def test_a_repeated_run_never_starts_sumo(moments, monkeypatch):
    expected = life(None)
    monkeypatch.delattr(SumoWorld, "begin")
    np.testing.assert_equal(life(moments), expected)


def test_a_damaged_file_is_named_and_kept(tmp_path):
    (file := tmp_path / "moments.db").write_text(text := "not a database" * 100)
    with pytest.raises(InputError, match=r"moments\.db.*delete it"):
        life(file)
    assert file.read_text() == text
