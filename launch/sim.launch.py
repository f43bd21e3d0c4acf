"""The whole loop in simulation. It ends by itself when the curriculum is done.

Besides its arguments, any setting may be given, such as `memory.strategy:=coverage`.
"""

from launch.actions import OpaqueFunction

from launch import Action, LaunchContext, LaunchDescription
from selective_replay import SHARE
from selective_replay.ros.launching import declared, graph

ARGUMENTS = {"params_file": (str(SHARE / "config" / "sim.yaml"), "A YAML file of settings.")}


def start(context: LaunchContext) -> list[Action]:
    return graph(context, "launch")


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription([*declared(ARGUMENTS), OpaqueFunction(function=start)])
