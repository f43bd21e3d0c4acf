"""Runs where upstream `launch` is installed and our colcon workspace is sourced."""

import json
import tempfile
import unittest
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests import ROOT
from tests.support.bags import drive_bag, drive_past

for package in ("launch_testing", "launch_ros"):
    pytest.importorskip(package, reason=f"upstream {package} is not installed; it is not on PyPI")

from launch.actions import IncludeLaunchDescription, SetEnvironmentVariable  # noqa: E402
from launch.launch_description_sources import PythonLaunchDescriptionSource  # noqa: E402
from launch_testing import post_shutdown_test  # noqa: E402
from launch_testing.actions import ReadyToTest  # noqa: E402
from launch_testing.asserts import assertExitCodes  # noqa: E402

from launch import LaunchDescription  # noqa: E402
from selective_replay.ros.processes.supervisor import claim_domain  # noqa: E402

LAUNCH_FILE = ROOT / "launch" / "replay.launch.py"


@pytest.mark.launch_test
def generate_test_description():
    held = ExitStack()
    folder = Path(held.enter_context(tempfile.TemporaryDirectory()))
    bag = drive_bag(folder / "drives", [drive_past(3, 6)] * 4)
    arguments = {"bag": str(bag), "out": str(folder / "run"), "learner.warm_up": "10"}
    source = PythonLaunchDescriptionSource(str(LAUNCH_FILE))
    actions = [
        SetEnvironmentVariable("ROS_DOMAIN_ID", str(claim_domain(held))),
        IncludeLaunchDescription(source, launch_arguments=arguments.items()),
        ReadyToTest(),
    ]
    return LaunchDescription(actions), {"out": folder / "run", "held": held}


class TestWhileRunning(unittest.TestCase):
    def test_the_player_ends_the_run_by_itself(self, proc_info):
        proc_info.assertWaitForShutdown("bag_player", timeout=90)


@post_shutdown_test()
class TestAfterwards(unittest.TestCase):
    def test_all_three_nodes_ended_cleanly(self, proc_info):
        assert len(proc_info.process_names()) == 1 + 3  # After check_settings.
        assertExitCodes(proc_info)

    def test_every_row_of_the_bag_reached_the_memory(self, out, held):
        with held:
            summary = json.loads((out / "summary.json").read_text())
            assert summary["transitions"] == summary["bags"][0]["rows"]
            assert summary["updates"] > 0
            assert (out / "policy.onnx").stat().st_size > 0
