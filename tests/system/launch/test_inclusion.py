"""Inside a parent such as Autoware's or Nav2's. It needs what the other launch tests need."""

import sys
import tempfile
import unittest
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from tests import ROOT

for package in ("launch_testing", "launch_ros"):
    pytest.importorskip(package, reason=f"upstream {package} is not installed; it is not on PyPI")

from launch.actions import (  # noqa: E402
    ExecuteProcess,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
    SetEnvironmentVariable,
    SetLaunchConfiguration,
)
from launch.launch_description_sources import PythonLaunchDescriptionSource  # noqa: E402
from launch_ros.actions import PushRosNamespace, SetParameter  # noqa: E402
from launch_testing.actions import ReadyToTest  # noqa: E402

from launch import LaunchDescription  # noqa: E402
from selective_replay.ros.processes.supervisor import claim_domain  # noqa: E402
from selective_replay.settings.loading import load_settings  # noqa: E402

from studies.rigs import foreign_messages  # noqa: E402
from studies.rigs.town import Town  # noqa: E402
from tests.support.helpers import wait_until  # noqa: E402

GLOBALS = {"wheel_radius": 0.39, "wheel_base": 3.0, "front_overhang": 1.0, "rear_overhang": 0.5}


@pytest.mark.launch_test
def generate_test_description():
    held, seen = ExitStack(), []
    folder = Path(held.enter_context(tempfile.TemporaryDirectory()))
    (folder / "nav2.yaml").write_text("amcl: {ros__parameters: {max_particles: 2000}}")
    variables = foreign_messages.environment() | {"ROS_DOMAIN_ID": str(claim_domain(held))}
    parents = {"params_file": folder / "nav2.yaml", "lidar.model": "x", "namespace": "car_1"}
    parents |= {"map_path": Town(folder / "town").map.parent, "out": folder / "run"}
    look = OpaqueFunction(
        function=lambda context: seen.append(
            (dict(context.launch_configurations), dict(context.environment))
        )
    )
    source = PythonLaunchDescriptionSource(str(ROOT / "launch" / "autoware.launch.py"))
    sibling = ExecuteProcess(cmd=[sys.executable, "-c", "import time; time.sleep(200)"])
    scoped = [
        PushRosNamespace("car_1"),
        *(SetParameter(*each) for each in (GLOBALS | {"use_sim_time": True}).items()),
        *(look, IncludeLaunchDescription(source), look),
    ]
    actions = [
        *(SetEnvironmentVariable(name, value) for name, value in variables.items()),
        *(SetLaunchConfiguration(name, str(value)) for name, value in parents.items()),
        GroupAction(scoped),
        sibling,
        ReadyToTest(),
    ]
    own = {"out": folder / "run", "seen": seen, "sibling": sibling, "held": held}
    return LaunchDescription(actions), own


class TestInsideAParent(unittest.TestCase):
    def test_it_takes_what_is_meant_for_it_and_leaves_the_rest(self, proc_info, out, seen, sibling):
        wait_until((out / "policy.onnx").exists, 90)
        assert seen[0] == seen[1]
        assert load_settings(out / "settings.yaml").vehicle.length == 4.5
        nodes = {each.name.rpartition("-")[0]: each for each in proc_info.processes()}
        driver = psutil.Process(nodes["driver"].process_details["pid"])
        assert {"__ns:=/car_1", "use_sim_time:=True"} <= set(driver.cmdline())
        assert "use_sim_time: true" in Path(driver.cmdline()[-1]).read_text()

        driver.terminate()
        proc_info.assertWaitForShutdown(nodes["vehicle_adapter"], timeout=30)
        assert psutil.pid_exists(sibling.process_details["pid"])
        assert sibling.return_code is None
