"""Runs where upstream `launch` is installed and our colcon workspace is sourced."""

import json
import tempfile
import unittest
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests import ROOT

for package in ("launch_testing", "launch_ros"):
    pytest.importorskip(package, reason=f"upstream {package} is not installed; it is not on PyPI")

from launch.actions import IncludeLaunchDescription, SetEnvironmentVariable  # noqa: E402
from launch.launch_description_sources import PythonLaunchDescriptionSource  # noqa: E402
from launch_testing import post_shutdown_test  # noqa: E402
from launch_testing.actions import ReadyToTest  # noqa: E402
from launch_testing.asserts import assertExitCodes  # noqa: E402

from launch import LaunchDescription  # noqa: E402
from selective_replay.ros.processes.supervisor import claim_domain  # noqa: E402

LAUNCH_FILE = ROOT / "launch" / "sim.launch.py"


@pytest.mark.launch_test
def generate_test_description():
    held = ExitStack()
    out = Path(held.enter_context(tempfile.TemporaryDirectory()))
    arguments = {
        "out": str(out),
        "namespace": "car_1",
        "curriculum.tasks": "[left,right]",
        "curriculum.episodes": "3e1",
        "sim.run_on": "6",
        "learner.moments_per_second": "1",
        "learner.warm_up": "10",
        "evaluation.episodes": "3",
        "evaluation.interim_episodes": "0",
    }
    source = PythonLaunchDescriptionSource(str(LAUNCH_FILE))
    actions = [
        SetEnvironmentVariable("ROS_DOMAIN_ID", str(claim_domain(held))),
        IncludeLaunchDescription(source, launch_arguments=arguments.items()),
        ReadyToTest(),
    ]
    return LaunchDescription(actions), {"out": out, "held": held}


class TestWhileRunning(unittest.TestCase):
    def test_the_curriculum_is_driven_in_order(self, proc_output):
        proc_output.assertWaitFor("episode 0 of 60: training on left", timeout=90)
        proc_output.assertWaitFor("episode 30 of 60: training on right", timeout=90)

    def test_the_bridge_ends_the_run_by_itself(self, proc_info):
        proc_info.assertWaitForShutdown("sumo_bridge", timeout=90)


@post_shutdown_test()
class TestAfterwards(unittest.TestCase):
    def test_all_four_nodes_ended_cleanly(self, proc_info):
        assert len(proc_info.process_names()) == 1 + 4  # After check_settings.
        assertExitCodes(proc_info)

    def test_the_run_left_its_results(self, out, held):
        with held:
            summary = json.loads((out / "summary.json").read_text())
            assert (summary["episodes"], summary["lost_messages"]) == (60, 0)
            assert summary["updates"] > 0
            assert (out / "policy.onnx").stat().st_size > 0
