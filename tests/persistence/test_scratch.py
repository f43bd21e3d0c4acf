import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from selective_replay.persistence.scratch import ScratchFolder, remove_abandoned

from tests.support.helpers import COMMAND, TINY_RUN, call, started, wait_until

OWNER = """
import pathlib, sys
from selective_replay.persistence.scratch import ScratchFolder
with ScratchFolder() as name:
    pathlib.Path(name, "inner").mkdir()
    pathlib.Path(name, "inner", "data").write_text("in use")
    print(name, flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.fixture
def owner(temporary):
    """A live process, and its scratch folder."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", OWNER], **pipes) as process:
        yield process, Path(process.stdout.readline().strip())


def test_a_folder_stays_while_its_process_lives_and_goes_after_a_kill(temporary, owner):
    process, folder = owner
    with ScratchFolder() as own:
        remove_abandoned()
        assert (folder / "inner" / "data").read_text() == "in use"
        assert Path(own).is_dir()
    process.kill()
    process.wait(10)
    assert list(temporary.iterdir()) == [folder]
    ScratchFolder().cleanup()
    assert not list(temporary.iterdir())


def test_nothing_but_our_own_abandoned_folder_is_removed(tmp_path, temporary, owner, monkeypatch):
    process, folder = owner
    process.kill()
    process.wait(10)
    (notes := temporary / "selective_replay_notes").mkdir()
    (lock := temporary / "selective_replay_domain_42.lock").touch()
    copy = shutil.copytree(folder, temporary / "selective_replay_kept")
    (folder / "link").symlink_to(copy)
    someone_else, another_host = os.geteuid() + 1, os.uname_result(["Linux", "far", "", "", ""])
    for name, value in (("geteuid", someone_else), ("uname", another_host)):
        with monkeypatch.context() as patch:
            patch.setattr(os, name, lambda value=value: value)
            remove_abandoned()
        assert (folder / "inner" / "data").exists()
    remove_abandoned()
    assert set(temporary.iterdir()) == {notes, lock, copy}
    assert (copy / "inner" / "data").exists()


@pytest.mark.slow
def test_the_next_command_removes_what_a_killed_train_left(tmp_path, temporary):
    command = *COMMAND, "train", *TINY_RUN, "curriculum.episodes=1e6", "--out", tmp_path / "run"
    with started(command, tmp_path / "log"):
        wait_until(lambda: list(temporary.rglob("scenario.json")))
    assert list(temporary.iterdir())
    assert call("task", "--help").returncode == 0
    assert not list(temporary.iterdir())
