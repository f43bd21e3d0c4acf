"""SUMO splits a path at commas, and expands variables in it."""

import tempfile
from contextlib import closing

import numpy as np
import psutil
import pytest

from selective_replay.settings.sections import SimSettings
from selective_replay.worlds.sumo.world import SumoWorld
from selective_replay.worlds.tasks import load_task

from tests.support.helpers import boxes_of


@pytest.mark.parametrize(
    ("backend", "name"), [("libsumo", "a,b"), ("libsumo", "${HOME}"), ("traci", "Last, First")]
)
def test_the_temporary_directory_may_have_any_name(tmp_path, monkeypatch, world, backend, name):
    task = load_task("left")
    expected = boxes_of(world.reset(task, 1))
    (folder := tmp_path / name).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    with closing(SumoWorld(SimSettings(backend=backend))) as other:
        other.reset(task, 0)
        descriptors = psutil.Process().num_fds()
        np.testing.assert_array_equal(boxes_of(other.reset(task, 1)), expected)
        assert psutil.Process().num_fds() <= descriptors
    assert not list(folder.iterdir())
