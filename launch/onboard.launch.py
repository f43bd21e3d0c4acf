"""The nodes for a vehicle. They run until they are stopped, and one that dies is started again.

It only advises unless `vehicle.mode:=active` is given. Any other setting may be given too.
"""

from launch.actions import OpaqueFunction

from launch import Action, LaunchContext, LaunchDescription
from selective_replay import SHARE
from selective_replay.ros.launching import declared, graph
from selective_replay.settings.loading import ONBOARD_PRESET

ARGUMENTS = {"params_file": (str(SHARE / "config" / "small.yaml"), "A YAML file of settings.")}


def start(context: LaunchContext) -> list[Action]:
    return graph(context, "onboard", ONBOARD_PRESET)


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription([*declared(ARGUMENTS), OpaqueFunction(function=start)])
