"""Settings from presets, YAML files and KEY=VALUE, and back into a ROS parameter file."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from selective_replay import SHARE
from selective_replay.errors import InputError
from selective_replay.settings import documents
from selective_replay.settings.model import Settings
from selective_replay.settings.ros_parameters import (
    Values,
    is_parameter_file,
    settings_among,
    values_for_nodes,
)
from selective_replay.settings.sections import MemorySettings

REPLAY_PRESET = SHARE / "config" / "replay.yaml"
DENSE_PRESET = SHARE / "config" / "dense.yaml"
ROBOT_PRESET = SHARE / "config" / "robot.yaml"
PAPER_PRESET = SHARE / "config" / "paper.yaml"
ONBOARD_PRESET = SHARE / "config" / "onboard.yaml"
AUTOWARE_PRESET = SHARE / "config" / "autoware.yaml"
MAX_STACK_BYTES = 512 * 1024


def load_settings(
    config: Path | None = None,
    assignments: Iterable[str] = (),
    bags: Sequence[Path] = (),
    preset: Path | None = None,
) -> Settings:
    """Return the defaults, changed by a file and then by KEY=VALUE arguments.

    Before the file come the presets that the values call for, and `preset`.
    """
    values = given_values(config, assignments, bags=bags)
    return documents.validate(Settings, preset_for(values, preset) | values)


def given_values(
    config: Path | None,
    assignments: Iterable[str],
    model: type[Settings] = Settings,
    bags: Sequence[Path] = (),
) -> dict[str, Any]:
    values = _read_config(config, model) if config else {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"'{assignment}' is not of the form KEY=VALUE, such as seed=1")
        named = documents.flatten(model, {key.removesuffix(":"): text})
        values |= {name: parse_value(name, text, model) for name in named}
    if bags:
        values["bag.paths"] = [str(path.expanduser().absolute()) for path in bags]
    return values


def preset_for(values: Mapping[str, Any], place: Path | None = None) -> dict[str, Any]:
    return method_preset(values) | place_preset(values, place)


def place_preset(values: Mapping[str, Any], place: Path | None = None) -> dict[str, Any]:
    """Return the values that a vehicle starts from, or learning from bags."""
    if place == AUTOWARE_PRESET:
        return _read_config(ONBOARD_PRESET) | _read_config(place)
    if _word(values, "vehicle.mode") in ("shadow", "active"):
        place = place or ONBOARD_PRESET
    elif values.get("bag.paths"):
        place = place or REPLAY_PRESET
    return _read_config(place) if place else {}


def method_preset(values: Mapping[str, Any]) -> dict[str, Any]:
    """The defaults are for the `objects` encoder. Other networks and strategies have their own."""
    encoder = _word(values, "driver.encoder")
    driving = _word(values, "environment.actions") in ("", "0")
    papers = _word(values, "memory.strategy") not in ("", MemorySettings().strategy)
    if driving and (encoder == "objects" or not (encoder or papers)):
        return {}
    dense = _read_config(DENSE_PRESET if driving else ROBOT_PRESET)
    return dense | (_read_config(PAPER_PRESET) if papers else {})


def _word(values: Mapping[str, Any], name: str) -> str:
    return str(values.get(name, "")).strip().lower()


def parse_value(name: str, text: str, model: type[Settings] = Settings) -> Any:
    """Return a list for `[a,b]` if the setting takes one, and any other text as it is."""
    field = text.lstrip().startswith("[") and documents.dotted_fields(model).get(name)
    is_list = field and isinstance(field.default, tuple)
    return documents.parse_yaml(text, f"the value of {name}") if is_list else text


class _Text(str):
    """ROS reads more as a number than YAML does, such as 0815 and 123E5, unless it is quoted."""


class _Dumper(yaml.SafeDumper):
    pass


_Dumper.add_representer(
    _Text, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, '"')
)


def _quoted(value: Any) -> Any:
    if isinstance(value, list):
        return [_quoted(each) for each in value]
    return _Text(value) if isinstance(value, str) else value


def parameter_file(values: Mapping[str, Any]) -> str:
    """Return a ROS parameter file that gives `values` to every node."""
    document = {"/**": {"ros__parameters": {k: _quoted(v) for k, v in values.items()}}}
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True)


def read_values(path: Path, namespace: str = "") -> Values:
    """Return the `own_values` of a file that comes through ROS, and may be a whole stack's."""
    return _values(path, documents.read_mapping(path, MAX_STACK_BYTES), Settings, namespace)


def _values(path: Path, document: Values, model: type[Settings], namespace: str = "") -> Values:
    try:
        if is_parameter_file(document):
            return _migrated(values_for_nodes(document, model, namespace))
        return _migrated(documents.flatten(model, document))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _read_config(path: Path, model: type[Settings] = Settings) -> dict[str, Any]:
    return settings_among(_values(path, documents.read_mapping(path), model))


def _migrated(values: dict[str, Any]) -> dict[str, Any]:
    """Release 0.1.0 saved defaults that it ignored, or that are unsafe on a real road."""
    saved = {"run.stall_timeout", "vehicle.go_within", "learner.max_backlog", "bag.split_size"}
    if not saved <= values.keys() or "vehicle.deceleration" in values:
        return values
    defaults = {"vehicle.go_speed": "8.0", "vehicle.acceleration": "2.6"}
    if values.get("vehicle.mode") in ("shadow", "active"):
        defaults |= {"vehicle.margin": "0.0", "vehicle.merge_seconds": "0.25"}
    return {name: value for name, value in values.items() if defaults.get(name) != value}
