"""What the launch files share. Only they import it, since it needs upstream `launch`."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Mapping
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
from selective_replay.ros.graph import (
    RESPAWN_SECONDS,
    UNSAVED,
    graph_environment,
    node_parameters,
    nodes_for,
    starts_again,
)
from selective_replay.ros.main import PARENT_VARIABLE
from selective_replay.settings.documents import dotted_fields
from selective_replay.settings.loading import given_values, parameter_file
from selective_replay.settings.model import Settings
from selective_replay.training.preflight import preflight
from selective_replay.training.resuming import locate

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


def graph(
    context: LaunchContext, command: str, preset: Path | None = None, played: bool = False
) -> list[Action]:
    """Return the nodes for the launch arguments. With `played`, the player may be another's."""
    given = context.launch_configurations
    assignments = [f"{k}={v}" for k, v in given.items() if "." in k or k in dotted_fields(Settings)]
    bags = [Path(given["bag"])] if played and given["bag"] else []
    values = given_values(Path(given["params_file"]), assignments, bags=bags)
    settings, folder = locate(command, values, Path(given["out"]) if given["out"] else None, preset)
    names = nodes_for(settings, played)
    preflight(settings, folder)

    switches = {name: IfCondition(given[name]).evaluate(context) for name in SWITCHES}
    # A file of our own, since launch_ros would let text such as 123E5 become a number.
    scratch = tempfile.mkdtemp(prefix="selective_replay_")
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    parameters = Path(scratch, "parameters.yaml")
    parameters.write_text(parameter_file(node_parameters(settings, folder) | switches), "utf-8")
    # Set for launch's own process too, which joins the graph to follow the lifecycles.
    environment = [
        UnsetEnvironmentVariable(name) if value is None else SetEnvironmentVariable(name, value)
        for name, value in graph_environment(settings).items()
        if value is not None or name in context.environment
    ]
    # Behind a prefix such as gdb, launch is not the nodes' parent.
    own_id = {} if given.get("launch-prefix") else {PARENT_VARIABLE: str(os.getpid())}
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
