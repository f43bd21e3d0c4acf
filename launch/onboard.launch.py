"""The nodes for a vehicle. They run until they are stopped, and one that dies is started again.

It only advises unless `vehicle.mode:=active` is given. Any other setting may be given too.
"""

from pathlib import Path
from runpy import run_path

from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    describe = run_path(str(Path(__file__).with_name("graph.py")))["describe"]
    return describe(__file__)
