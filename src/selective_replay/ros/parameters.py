"""The settings as a node's ROS parameters."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from rclpy.parameter import Parameter

from selective_replay.documents import dotted_fields, validate
from selective_replay.errors import InputError
from selective_replay.run.folder import RunFolder, default_folder
from selective_replay.settings import Settings, parse_value, preset_for

OWN = {
    "out": ("", "The run's folder. By default, one in runs/ for these settings."),
    "autostart": (True, "Whether the node configures and activates itself."),
}


def declare_settings(node: Node) -> None:
    """Describe every setting. The node has already declared those that it was given."""
    fields = dotted_fields(Settings)
    given = {name: each.value for name, each in node.get_parameters_by_prefix("").items()}
    # A node that is started alone on a vehicle gets the careful values too.
    defaults = validate(
        Settings, preset_for(given) | {"init_from": str(given.get("init_from", ""))}
    )
    own = OWN
    if "memory.strategy" not in given:
        with suppress(InputError):  # Configuring the node says what is wrong.
            out = given.get("out") or default_folder("nodes", read_settings(node, base=defaults))
            if (kept := RunFolder(Path(str(out))).with_own_strategy(defaults)) != defaults:
                # Another strategy would otherwise mean another default folder.
                defaults, own = kept, OWN | {"out": (str(out), OWN["out"][1])}
    described = {name: (value, fields[name].description) for name, value in defaults.flat().items()}
    for name, (default, description) in (described | own).items():
        # The model does the typing, so that 1 is a fine double and 1e6 a fine integer.
        descriptor = ParameterDescriptor(description=description, dynamic_typing=True)
        if node.has_parameter(name):
            node.set_descriptor(name, descriptor)
        else:
            node.declare_parameter(name, default, descriptor)


def is_setting(name: str) -> bool:
    belongs_to_ros = name in ("use_sim_time", "start_type_description_service")
    return not (belongs_to_ros or name in OWN or name.startswith("qos_overrides."))


def read_settings(
    node: Node, changes: Iterable[Parameter] = (), base: Settings | None = None
) -> Settings:
    parameters = node.get_parameters_by_prefix("") | {each.name: each for each in changes}
    values = {name: _plain(each) for name, each in parameters.items() if is_setting(name)}
    return validate(Settings, (base.flat() if base else {}) | values)


def read_folder(node: Node, settings: Settings) -> RunFolder:
    return RunFolder(
        Path(str(node.get_parameter("out").value) or default_folder("nodes", settings))
    )


def _plain(parameter: Parameter) -> Any:
    if parameter.type_ is Parameter.Type.STRING:
        return parse_value(parameter.name, parameter.value)
    return list(parameter.value) if parameter.type_.name.endswith("ARRAY") else parameter.value
