"""The memory and the learner, for a bag that is played onto the graph.

Without `bag`, they take what `ros2 bag play` sends, until Ctrl-C. With it, our own player waits
for the learner, and the graph ends by itself. Any setting may be given, such as `seed:=1`.
"""

from launch.actions import OpaqueFunction

from launch import Action, LaunchContext, LaunchDescription
from selective_replay.ros.launching import declared, graph
from selective_replay.settings.loading import REPLAY_PRESET

ARGUMENTS = {
    "params_file": (str(REPLAY_PRESET), "A YAML file of settings."),
    "bag": ("", "A bag, or a folder of bags, for our own player."),
}


def start(context: LaunchContext) -> list[Action]:
    return graph(context, "replay", REPLAY_PRESET, played=True)


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription([*declared(ARGUMENTS), OpaqueFunction(function=start)])
