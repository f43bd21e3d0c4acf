"""What the launch files share. It imports only the standard library and ROS's own packages.

`check_settings` runs first, under the nodes' interpreter, and says which nodes to start. All is
scoped, and when one node ends only our others follow, so a parent launch file is left alone.
"""

import json
import os
import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from runpy import run_path
from typing import Any

from launch.actions import (
    DeclareLaunchArgument,
    EmitEvent,
    GroupAction,
    OpaqueFunction,
    TimerAction,
)
from launch.events.process import ProcessExited, ShutdownProcess
from launch_ros.actions import Node

from launch import Action, LaunchContext, LaunchDescription

PACKAGE = "selective_replay"
PARENT = "SELECTIVE_REPLAY_PARENT"
ARGUMENTS = {
    "params_file": ("", "A YAML file of settings. By default, one of those in config/."),
    "out": ("", "The run's folder. By default, one in runs/ for these settings."),
    "namespace": ("", "The namespace of the nodes and their topics."),
    "autostart": ("true", "Whether the nodes configure and activate themselves."),
    "use_sim_time": ("", "Whether the nodes follow /clock. By default as the parent, or false."),
    "log_level": ("info", "The nodes' log level."),
}


def describe(file: str, **own: str) -> LaunchDescription:
    """`own` describes the arguments that only this launch file has."""
    arguments = {name: ("", text) for name, text in own.items()} | ARGUMENTS
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in arguments.items()
    ]
    start = OpaqueFunction(function=lambda context: Graph(Path(file), context).check())
    return LaunchDescription([GroupAction([*declared, start])])


class Graph:
    def __init__(self, file: Path, context: LaunchContext) -> None:
        self._file = file
        # Nodes start after the scope that holds a parent's namespace and parameters has closed.
        self._scope = {
            name: list(value) if isinstance(value, list) else value
            for name, value in context.launch_configurations.items()
        }
        self._environment = dict(context.environment)
        self._scratch: Path = run_path(str(file.with_name("scratch.py")))["scratch_folder"]()
        self._plan: Mapping[str, Any] = {}
        self._nodes: dict[str, Node] = {}
        self._ended = False

    def check(self) -> list[Action]:
        texts = {name: value for name, value in self._scope.items() if isinstance(value, str)}
        request = {"name": self._file.name.partition(".")[0], "arguments": texts}
        (self._scratch / "request.json").write_text(json.dumps(request))
        arguments = [str(self._scratch)]
        return [self._node("check_settings", arguments=arguments, prefix="", on_exit=self._begin)]

    def _begin(self, event: ProcessExited, context: LaunchContext) -> list[Action]:
        if context.is_shutdown:
            return []
        if event.returncode:
            return self._end(event, failed=True)
        self._plan = json.loads((self._scratch / "plan.json").read_bytes())
        return [OpaqueFunction(function=self._start, args=[name]) for name in self._plan["nodes"]]

    def _start(self, context: LaunchContext, name: str) -> list[Action]:
        if self._ended or context.is_shutdown:
            return []
        # Behind a prefix such as gdb, launch is not the node's parent.
        parent = {} if self._scope.get("launch-prefix") else {PARENT: str(os.getpid())}
        self._nodes[name] = node = self._node(
            name,
            name=name,
            parameters=[self._scratch / "parameters.yaml"],
            ros_arguments=["--log-level", self._scope["log_level"]],
            additional_env=self._plan["environment"] | parent,
            on_exit=partial(self._on_exit, name),
        )
        return [GroupAction([OpaqueFunction(function=self._enter_scope), node])]

    def _enter_scope(self, context: LaunchContext) -> None:
        context.launch_configurations.clear()
        context.launch_configurations.update(self._scope)

    def _node(self, executable: str, **options: Any) -> Node:
        own, pushed = self._scope["namespace"], self._scope.get("ros_namespace") or ""
        # A parent often has an argument of the same name, and has pushed it already.
        is_pushed = f"/{own.strip('/')}/" in f"/{pushed.strip('/')}/"
        return Node(
            package=PACKAGE,
            executable=executable,
            namespace=None if is_pushed or not own else own,
            env=self._environment,
            output="screen",
            **options,
        )

    def _on_exit(self, name: str, event: ProcessExited, context: LaunchContext) -> list[Action]:
        del self._nodes[name]
        if self._ended or context.is_shutdown:
            return []
        if self._plan["respawn"] and event.returncode not in self._plan["final_codes"]:
            again = OpaqueFunction(function=self._start, args=[name])
            return [TimerAction(period=self._plan["respawn_seconds"], actions=[again])]
        return self._end(event, failed=event.returncode not in self._plan["good_codes"])

    def _end(self, event: ProcessExited, failed: bool) -> list[Action]:
        """No node can be done without. One leaves when the run is done, or when it is told to."""
        self._ended = True
        if failed and self._is_the_whole_launch():
            # An exception is the only way to make `ros2 launch` itself exit with a failure.
            raise RuntimeError(f"{event.process_name} failed with exit code {event.returncode}")
        ours = list(self._nodes.values())
        return [EmitEvent(event=ShutdownProcess(process_matcher=lambda action: action in ours))]

    def _is_the_whole_launch(self) -> bool:
        by_name = PACKAGE in sys.argv and self._file.name in sys.argv
        return by_name or os.path.realpath(self._file) in map(os.path.realpath, sys.argv)
