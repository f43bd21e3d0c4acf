"""The whole loop in simulation. It ends by itself when the curriculum is done.

Besides its arguments, any setting may be given, such as `memory.strategy:=coverage`.
"""

from pathlib import Path
from runpy import run_path

from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    describe = run_path(str(Path(__file__).with_name("graph.py")))["describe"]
    return describe(__file__)
