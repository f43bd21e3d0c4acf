"""Settings from presets, YAML files and KEY=VALUE, and back into a ROS parameter file."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from selective_replay import SHARE
from selective_replay.errors import InputError
from selective_replay.persistence.disk import Disk
from selective_replay.settings import documents
from selective_replay.settings.migration import is_saved_by_a_run, migrated
from selective_replay.settings.model import Settings
from selective_replay.settings.ros_parameters import (
    Values,
    is_parameter_file,
    settings_among,
    values_for_nodes,
)

REPLAY_PRESET = SHARE / "config" / "replay.yaml"
OBJECTS_PRESET = SHARE / "config" / "objects.yaml"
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

    Before the file comes `preset`, or else the preset of the place that the values name.
    """
    values = given_values(config, assignments, bags=bags)
    return documents.validate(Settings, preset_for(values, preset) | values)


def given_values(
    config: Path | None,
    assignments: Iterable[str],
    model: type[Settings] = Settings,
    bags: Sequence[Path] = (),
) -> dict[str, Any]:
    values = read_config(config, model) if config else {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"'{assignment}' is not of the form KEY=VALUE, such as seed=1")
        named = _without_retired(documents.flatten(model, {key.removesuffix(":"): text}))
        values |= {name: parse_value(name, text, model) for name in named}
    if bags:
        values["bag.paths"] = [str(path.expanduser().absolute()) for path in bags]
    return values


def preset_for(values: Mapping[str, Any], place: Path | None = None) -> dict[str, Any]:
    """Return the values to start from in a place: on a vehicle, with bags, or on another robot."""
    if place == AUTOWARE_PRESET:
        return read_config(ONBOARD_PRESET) | read_config(place)
    if _word(values, "vehicle.mode") in ("shadow", "active"):
        place = place or ONBOARD_PRESET
    elif values.get("bag.paths"):
        place = place or REPLAY_PRESET
    elif _word(values, "environment.actions") not in ("", "0"):
        place = place or ROBOT_PRESET
    return read_config(place) if place else {}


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
            values = values_for_nodes(document, model, namespace)
        else:
            values = documents.flatten(model, document)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return migrated(_without_retired(values))


def _without_retired(values: Values) -> Values:
    if not is_saved_by_a_run(values):
        for name in values.keys() & Settings.retired:
            Disk().say(f"{name} is no longer a setting and has no effect: leave it out")
    return {name: value for name, value in values.items() if name not in Settings.retired}


def read_config(path: Path, model: type[Settings] = Settings) -> dict[str, Any]:
    return settings_among(_values(path, documents.read_mapping(path), model))
