"""What can be held without upstream `launch`. tests/system/launch has the rest."""

import ast
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from catkin_pkg.package import parse_package

from selective_replay import InputError
from selective_replay.ros.processes.launch_plan import LAUNCH_FILES, make_plan

from tests import ROOT

SIZE = "wheel_base:=3.0", "front_overhang:=1.0", "rear_overhang:=0.5"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_launch_files_import_only_the_standard_library_and_launch():
    files = sorted((ROOT / "launch").glob("*.py"))
    shared = {"graph.py", "scratch.py"}
    assert {f"{name}.launch.py" for name in LAUNCH_FILES} == {f.name for f in files} - shared
    for file in files:
        for node in ast.walk(ast.parse(file.read_text())):
            names = [each.name for each in node.names] if isinstance(node, ast.Import) else []
            names += [node.module] if isinstance(node, ast.ImportFrom) else []
            roots = {name.partition(".")[0] for name in names}
            assert roots <= {*sys.stdlib_module_names, "launch", "launch_ros"}, file


def test_the_next_launch_removes_the_folder_of_a_killed_one_but_not_of_a_live_one(monkeypatch):
    monkeypatch.setenv("TMPDIR", str(Path.cwd()))
    monkeypatch.setattr(tempfile, "tempdir", None)
    code = (ROOT / "launch" / "scratch.py").read_text() + "print(scratch_folder()); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-uSc", code], **pipes) as launch:
        folder = Path(launch.stdout.readline().strip())
        make_plan("sim", {}, [])
        assert folder.is_dir()
        launch.kill()
        launch.wait(10)
    make_plan("sim", {}, [])
    assert not folder.exists()


def test_a_parents_arguments_and_file_are_left_alone():
    Path("nav2.yaml").write_text(
        "amcl:\n  ros__parameters:\n    max_particles: 2000\n" + "#" * 10**5
    )
    parents = {"params_file": "nav2.yaml", "lidar.model": "x", "bag": "theirs", "map": "m.yaml"}
    assert make_plan("sim", parents, []) == make_plan("sim", {}, [])
    with pytest.raises(InputError, match=r"did you mean 'memory\.fifo'"):
        make_plan("sim", parents | {"memory.fiffo": "1"}, [])


def test_global_parameters_count_unless_an_argument_says_otherwise():
    given = "use_sim_time:=True", "wheel_radius:=0.39", "seed:=4", *SIZE
    command_line = [word for each in given for word in ("-p", each)]
    _, found = make_plan("sim", {"use_sim_time": ""}, command_line)
    assert (found["use_sim_time"], found["seed"], found["vehicle.length"]) == (True, 4, 4.5)
    own = {"use_sim_time": "false", "seed": "5", "vehicle.length": "4"}
    _, found = make_plan("sim", own, command_line)
    assert (found["use_sim_time"], found["seed"], found["vehicle.length"]) == (False, 5, 4)
    assert "use_sim_time" not in make_plan("sim", {}, [])[1]


def test_the_settings_choose_the_nodes():
    assert make_plan("replay", {}, [])[0]["nodes"] == ("replay_memory", "learner")
    assert "gate" in make_plan("sim", {"gate.enabled": "true"}, [])[0]["nodes"]


def test_the_workflow_runs_the_readmes_command():
    (command,) = re.findall(r"`(ros2 launch [^`]+)`", (ROOT / "README.md").read_text())
    assert f" {command}\n" in (ROOT / ".github" / "workflows" / "ros.yml").read_text()


def test_rosdep_is_not_asked_for_our_messages_and_colcon_still_builds_them_first():
    ours, messages = map(parse_package, (ROOT, ROOT / "ros2_ws" / "src" / "selective_replay_msgs"))
    keys = {each.name for each in (*ours.build_depends, *ours.exec_depends, *ours.test_depends)}
    assert messages.name not in keys
    assert "rosbag2_storage_mcap" in keys
    assert {e.name for e in ours.group_depends} & {e.name for e in messages.member_of_groups}
