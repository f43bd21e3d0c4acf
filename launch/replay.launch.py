"""The memory and the learner, for a bag that is played onto the graph.

Without `bag`, they take what `ros2 bag play` sends, until Ctrl-C. With it, our own player waits
for the learner, and the graph ends by itself. Any setting may be given, such as `seed:=1`.
"""

from pathlib import Path

from launch.actions import OpaqueFunction

from launch import Action, LaunchContext, LaunchDescription
from selective_replay.ros.graph import nodes_for
from selective_replay.ros.launching import assignments, declared, graph
from selective_replay.settings import REPLAY_PRESET, load_settings

ARGUMENTS = {
    "params_file": (str(REPLAY_PRESET), "A YAML file of settings."),
    "bag": ("", "A bag, or a folder of bags, for our own player."),
}


def start(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    bags = [Path(given["bag"])] if given["bag"] else []
    settings = load_settings(Path(given["params_file"]), assignments(context), bags, REPLAY_PRESET)
    return graph(context, settings, nodes_for(settings, played=True), "replay")


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription([*declared(ARGUMENTS), OpaqueFunction(function=start)])
