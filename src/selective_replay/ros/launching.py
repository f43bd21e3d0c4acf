"""What the launch files share. Only they import it, since it needs upstream `launch`."""

import os
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

from launch.actions import (
    DeclareLaunchArgument,
    SetEnvironmentVariable,
    Shutdown,
    UnsetEnvironmentVariable,
)
from launch.conditions import IfCondition
from launch.events.process import ProcessExited
from launch_ros.actions import LifecycleNode

from launch import Action, LaunchContext
from selective_replay.documents import dotted_fields
from selective_replay.ros import parent
from selective_replay.ros.graph import (
    RESPAWN_SECONDS,
    UNSAVED,
    graph_environment,
    node_parameters,
    starts_again,
)
from selective_replay.run.folder import RunFolder, default_folder
from selective_replay.run.preflight import preflight
from selective_replay.settings import Settings

Arguments = Mapping[str, tuple[str, str]]

COMMON: Arguments = {
    "out": ("", "The run's folder. By default, one in runs/ for these settings."),
    "namespace": ("", "The namespace of the nodes and their topics."),
    "autostart": ("true", "Whether the nodes configure and activate themselves."),
    "use_sim_time": ("false", "Whether the nodes follow /clock, which the bridge then publishes."),
    "log_level": ("info", "The nodes' log level."),
}
SWITCHES = ("autostart", "use_sim_time")


def declared(own: Arguments) -> list[Action]:
    return [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in {**own, **COMMON}.items()
    ]


def assignments(context: LaunchContext) -> list[str]:
    """Return the launch arguments that are settings, as KEY=VALUE."""
    given = context.launch_configurations.items()
    return [
        f"{key}={value}" for key, value in given if "." in key or key in dotted_fields(Settings)
    ]


def graph(
    context: LaunchContext, settings: Settings, names: Iterable[str], command: str
) -> list[Action]:
    given = context.launch_configurations
    folder = RunFolder(Path(given["out"] or default_folder(command, settings)))
    settings = folder.with_own_strategy(settings)
    preflight(settings, folder)

    switches = {name: IfCondition(given[name]).evaluate(context) for name in SWITCHES}
    parameters = node_parameters(settings, folder) | switches
    # Set for launch's own process too, which joins the graph to follow the lifecycles.
    environment = [
        UnsetEnvironmentVariable(name) if value is None else SetEnvironmentVariable(name, value)
        for name, value in graph_environment(settings).items()
        if value is not None or name in context.environment
    ]
    # Behind a prefix such as gdb, launch is not the nodes' parent.
    own_id = {} if given.get("launch-prefix") else {parent.VARIABLE: str(os.getpid())}
    nodes = [
        LifecycleNode(
            package="selective_replay",
            executable=name,
            name=name,
            namespace=given["namespace"],
            parameters=[parameters],
            ros_arguments=["--log-level", given["log_level"]],
            output="screen",
            additional_env=own_id,
            respawn=settings.run.respawn and settings.onboard,
            respawn_delay=RESPAWN_SECONDS,
            on_exit=partial(_end_graph, settings=settings),
        )
        for name in names
    ]
    return [*environment, *nodes]


def _end_graph(event: ProcessExited, context: LaunchContext, settings: Settings) -> list[Action]:
    """No node can be done without. One leaves when the run is done, or when it is told to."""
    if context.is_shutdown or (settings.onboard and starts_again(settings, event.returncode)):
        return []
    if event.returncode and not (settings.onboard and event.returncode == UNSAVED):
        # An exception is the only way to make `ros2 launch` itself exit with a failure.
        raise RuntimeError(f"{event.process_name} failed with exit code {event.returncode}")
    return [Shutdown(reason=f"{event.process_name} has ended")]
