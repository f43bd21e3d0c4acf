"""The whole loop in simulation. It ends by itself when the curriculum is done.

Besides the arguments below, any setting may be given, such as `memory.strategy:=coverage`.
"""

from pathlib import Path

from launch.actions import (
    DeclareLaunchArgument,
    OpaqueFunction,
    SetEnvironmentVariable,
    Shutdown,
    UnsetEnvironmentVariable,
)
from launch.conditions import IfCondition
from launch.events.process import ProcessExited
from launch_ros.actions import LifecycleNode

from launch import Action, LaunchContext, LaunchDescription
from selective_replay.ros.graph import NODES, graph_environment, node_parameters
from selective_replay.run.folder import RunFolder, default_folder
from selective_replay.run.preflight import preflight
from selective_replay.settings import load_settings
from selective_replay.share import SHARE

ARGUMENTS = {
    "params_file": (str(SHARE / "config" / "sim.yaml"), "A YAML file of settings."),
    "out": ("", "The run's folder. By default, one in runs/ for these settings."),
    "namespace": ("", "The namespace of the nodes and their topics."),
    "autostart": ("true", "Whether the nodes configure and activate themselves."),
    "use_sim_time": ("false", "Whether the bridge publishes /clock and the nodes follow it."),
    "log_level": ("info", "The nodes' log level."),
}
SWITCHES = ("autostart", "use_sim_time")


def end_graph(event: ProcessExited, context: LaunchContext) -> list[Action]:
    """Lock-step cannot go on without any one node. The bridge leaves when the run is done."""
    if context.is_shutdown:
        return []
    if event.returncode:
        # An exception is the only way to make `ros2 launch` itself exit with a failure.
        raise RuntimeError(f"{event.process_name} failed with exit code {event.returncode}")
    return [Shutdown(reason=f"{event.process_name} has ended")]


def start_graph(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    assignments = [f"{key}={value}" for key, value in given.items() if "." in key or key == "seed"]
    settings = load_settings(Path(given["params_file"]), assignments)
    folder = RunFolder(Path(given["out"] or default_folder("launch", settings)))
    preflight(settings, folder)

    switches = {name: IfCondition(given[name]).evaluate(context) for name in SWITCHES}
    parameters = node_parameters(settings, folder) | switches
    # Set for launch's own process too, which joins the graph to follow the lifecycles.
    environment = [
        UnsetEnvironmentVariable(name) if value is None else SetEnvironmentVariable(name, value)
        for name, value in graph_environment(settings).items()
        if value is not None or name in context.environment
    ]
    nodes = [
        LifecycleNode(
            package="selective_replay",
            executable=name,
            name=name,
            namespace=given["namespace"],
            parameters=[parameters],
            ros_arguments=["--log-level", given["log_level"]],
            output="screen",
            on_exit=end_graph,
        )
        for name in NODES
    ]
    return [*environment, *nodes]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start_graph)])
