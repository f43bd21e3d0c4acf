"""The whole loop in simulation. It ends by itself when the curriculum is done.

Besides its arguments, any setting may be given, such as `memory.strategy:=coverage`.
"""

from pathlib import Path

from launch.actions import OpaqueFunction

from launch import Action, LaunchContext, LaunchDescription
from selective_replay.ros.graph import nodes_for
from selective_replay.ros.launching import assignments, declared, graph
from selective_replay.settings import load_settings
from selective_replay.share import SHARE

ARGUMENTS = {"params_file": (str(SHARE / "config" / "sim.yaml"), "A YAML file of settings.")}


def start(context: LaunchContext) -> list[Action]:
    config = Path(context.launch_configurations["params_file"])
    settings = load_settings(config, assignments(context))
    return graph(context, settings, nodes_for(settings), "launch")


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription([*declared(ARGUMENTS), OpaqueFunction(function=start)])
