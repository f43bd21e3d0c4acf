"""The settings as a node's ROS parameters."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from rclpy.parameter import Parameter

from selective_replay.errors import InputError
from selective_replay.run.folder import RunFolder
from selective_replay.run.resuming import default_folder, locate
from selective_replay.settings.documents import dotted_fields, validate
from selective_replay.settings.loading import parse_value, preset_for
from selective_replay.settings.model import Settings
from selective_replay.settings.ros_parameters import own_values, settings_among

OWN = {
    "out": ("", "The run's folder. By default, one in runs/ for these settings."),
    "autostart": (True, "Whether the node configures and activates itself."),
}


def declare_settings(node: Node) -> None:
    """Describe every setting. The node has already declared those that it was given."""
    fields = dotted_fields(Settings)
    defaults, own = Settings(), OWN
    with suppress(InputError):  # Configuring the node says what is wrong.
        given = _given(node.get_parameters_by_prefix("").values())
        defaults = validate(Settings, preset_for(given))
        defaults, folder = locate("nodes", given, _out(node))
        if defaults != validate(Settings, preset_for(given) | given):
            # What it took from the folder would otherwise mean another default folder.
            own = OWN | {"out": (str(folder.root), OWN["out"][1])}
    described = {name: (value, fields[name].description) for name, value in defaults.flat().items()}
    for name, (default, description) in (described | own).items():
        # The model does the typing, so that 1 is a fine double and 1e6 a fine integer.
        descriptor = ParameterDescriptor(description=description, dynamic_typing=True)
        if node.has_parameter(name):
            node.set_descriptor(name, descriptor)
        else:
            node.declare_parameter(name, default, descriptor)


def read_settings(node: Node, changes: Iterable[Parameter] = ()) -> Settings:
    parameters = node.get_parameters_by_prefix("") | {each.name: each for each in changes}
    return validate(Settings, _given(parameters.values()))


def read_folder(node: Node, settings: Settings) -> RunFolder:
    return RunFolder(_out(node) or default_folder("nodes", settings))


def _out(node: Node) -> Path | None:
    out = node.get_parameter_or("out").value
    if not isinstance(out, str | None):
        raise _not_text("out", out)
    return Path(out) if out else None


def _given(parameters: Iterable[Parameter]) -> dict[str, Any]:
    values = settings_among(own_values({each.name: _plain(each) for each in parameters}))
    for name, field in dotted_fields(Settings).items():
        if field.annotation is str and not isinstance(values.get(name, ""), str):
            raise _not_text(name, values[name])
    return values


def _not_text(name: str, value: object) -> InputError:
    return InputError(f"{name} is text, but ROS has read it as {value}: quote it, as in \"'0815'\"")


def _plain(parameter: Parameter) -> Any:
    if parameter.type_ is Parameter.Type.STRING:
        return parse_value(parameter.name, parameter.value)
    return list(parameter.value) if parameter.type_.name.endswith("ARRAY") else parameter.value
