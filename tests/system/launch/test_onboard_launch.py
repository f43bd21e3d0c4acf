"""Runs where upstream `launch` is installed and our colcon workspace is sourced."""

import os
import signal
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

from launch import LaunchDescription  # noqa: E402
from selective_replay.ros.processes.supervisor import claim_domain  # noqa: E402

from studies.rigs import foreign_messages  # noqa: E402
from tests.support.helpers import wait_until  # noqa: E402

LAUNCH_FILE = ROOT / "launch" / "onboard.launch.py"


@pytest.mark.launch_test
def generate_test_description():
    held, variables = ExitStack(), foreign_messages.environment()
    out = Path(held.enter_context(tempfile.TemporaryDirectory()))
    source = PythonLaunchDescriptionSource(str(LAUNCH_FILE))
    variables = variables | {"ROS_DOMAIN_ID": str(claim_domain(held))}
    actions = [
        *(SetEnvironmentVariable(name, value) for name, value in variables.items()),
        IncludeLaunchDescription(source, launch_arguments=[("out", str(out)), ("namespace", "a")]),
        ReadyToTest(),
    ]
    return LaunchDescription(actions), {"out": out, "held": held}


class TestWhileRunning(unittest.TestCase):
    def test_a_killed_node_starts_again(self, proc_info, out):
        wait_until((out / "policy.onnx").exists, 90)
        (gate,) = (each for each in proc_info.processes() if each.name.startswith("gate"))
        (out / "policy.onnx").unlink()
        os.kill(gate.process_details["pid"], signal.SIGKILL)
        wait_until((out / "policy.onnx").exists, 90)


@post_shutdown_test()
class TestAfterwards(unittest.TestCase):
    def test_five_nodes_ran_and_saved(self, proc_info, out, held):
        with held:
            assert len(proc_info.process_names()) == 1 + 5 + 1  # check_settings, and one again.
            assert (out / "memory" / "memory.db").exists()
