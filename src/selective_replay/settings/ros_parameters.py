"""Finding our settings among a ROS stack's parameters, and leaving the rest alone."""

import math
import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Any

from selective_replay.errors import InputError
from selective_replay.settings.documents import Section, dotted_fields, flatten
from selective_replay.settings.model import Settings

NODE_NAMES = (
    *("replay_memory", "learner", "driver", "sumo_bridge"),
    *("gate", "bag_player", "vehicle_adapter"),
)
SWITCHES = ("out", "autostart", "use_sim_time")
"""The nodes' parameters that are no settings."""
ALONG = ("wheel_base", "front_overhang", "rear_overhang")
ACROSS = ("wheel_tread", "left_overhang", "right_overhang")
"""With `ALONG`, how Autoware describes a vehicle. Its `base_link` is on the rear axle."""
_KEY = "ros__parameters"

Values = dict[str, Any]


def is_setting(name: str, model: type[Section] = Settings) -> bool:
    """Whether a parameter is meant for us: one in our sections, or one with a mistyped section."""
    name, known = name.strip().lower(), dotted_fields(model)
    section, dot, key = name.partition(".")
    if not dot:
        return name in known
    groups = [each.partition(".") for each in known]
    with_that_key = [group for group, _, own in groups if own == key]
    ours = any(group == section and own for group, _, own in groups)
    return ours or bool(get_close_matches(section, with_that_key, cutoff=0.8))


def own_values(parameters: Mapping[str, Any], model: type[Section] = Settings) -> Values:
    """Return the settings among nested or dotted parameters, and what else of them we read."""
    settings = {
        key: value
        for key, value in parameters.items()
        if any(is_setting(name, model) for name in _dotted(key, value))
    }
    others = {name: parameters[name] for name in (*SWITCHES, *ALONG, *ACROSS) if name in parameters}
    return flatten(model, settings) | others


def settings_among(values: Mapping[str, Any]) -> Values:
    """Of `own_values`, return the settings. Autoware's size counts where ours is not given."""
    size = {}
    if values.keys() >= set(ALONG):
        base, front, rear = (_metres(values, name) for name in ALONG)
        size["vehicle.length"] = round(base + front + rear, 6)
        size["vehicle.centre_ahead"] = round((base + front - rear) / 2, 6)
    if values.keys() >= set(ACROSS):
        tread, left, right = (_metres(values, name) for name in ACROSS)
        size["vehicle.width"] = round(tread + 2 * max(left, right), 6)  # Ours is symmetric.
    return size | {k: v for k, v in values.items() if k not in (*SWITCHES, *ALONG, *ACROSS)}


def is_parameter_file(document: Mapping[str, Any]) -> bool:
    return next(_node_sections(document), None) is not None


def values_for_nodes(
    document: Mapping[str, Any], model: type[Section] = Settings, namespace: str = ""
) -> Values:
    """Return what a ROS parameter file gives to our nodes. A node's name overrides a wildcard."""
    if stray := [k for k, v in document.items() if not is_parameter_file({k: v}) and v != ""]:
        raise InputError(f"'{stray[0]}' is outside of any node's {_KEY}")
    shared: Values = {}
    named: dict[str, Values] = {}
    for node, parameters in _sections_for(document, namespace):
        values = own_values(parameters, model)
        if node.endswith("*"):
            shared |= values
        else:
            named[node] = named.get(node, {}) | values
    agreed: Values = {}
    for node, values in named.items():
        for name, value in values.items():
            if agreed.setdefault(name, value) != value:
                first = next(other for other, own in named.items() if name in own)
                raise InputError(
                    f"the nodes share settings, but {first} and {node} differ in {name}"
                )
    return shared | agreed


def _sections_for(document: Mapping[str, Any], namespace: str) -> list[tuple[str, Values]]:
    """If none names a node in our namespace, all do: a dump may be from another namespace."""
    ours = [
        (node, parameters)
        for node, parameters in _node_sections(document)
        if node.rpartition("/")[2] in (*NODE_NAMES, "*", "**")
    ]
    names = [f"/{namespace}/{name}" for name in NODE_NAMES]
    here = [each for each in ours if any(_matches(each[0], name) for name in names)]
    if any(not node.endswith("*") for node, _ in here):
        return here
    return [each for each in ours if each in here or not each[0].endswith("*")]


def _matches(pattern: str, name: str) -> bool:
    """In ROS, `*` stands for one part of a name and `**` for any number."""
    wildcards = {"*": "/[^/]+", "**": "(/[^/]+)*"}
    parts = (wildcards.get(part, f"/{re.escape(part)}") for part in pattern.split("/") if part)
    return bool(re.fullmatch("".join(parts), re.sub("/+", "/", name)))


def _node_sections(document: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Values]]:
    """A namespace may be a level of its own."""
    for key, body in document.items():
        if key == _KEY and prefix:
            if body != "" and not isinstance(body, dict):
                raise InputError(f"{_KEY} of {prefix} should hold lines of the form 'key: value'")
            yield prefix, body or {}
        elif isinstance(body, dict):
            yield from _node_sections(body, f"{prefix}/{key.strip('/')}")


def _dotted(key: str, value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from (f"{key}.{name}" for inner in value.items() for name in _dotted(*inner))
    else:
        yield key
        if typed := re.match(r"(\w+):", str(value)):  # A key with no plain space after its colon.
            yield f"{key}.{typed[1]}"


def _metres(values: Mapping[str, Any], name: str) -> float:
    try:
        if math.isfinite(metres := float(values[name])):
            return metres
    except (TypeError, ValueError):
        pass
    raise InputError(f"{name}={str(values[name])[:80]} should be a number of metres")
