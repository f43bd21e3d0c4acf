"""A run's settings, and loading them. YAML, KEY=VALUE and ROS use the same names."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import yaml
from pydantic import Field, model_validator

from selective_replay.documents import (
    AUTO,
    Integer,
    Section,
    dotted_fields,
    flatten,
    parse_yaml,
    read_mapping,
    validate,
)
from selective_replay.driving.encoders import ENCODERS
from selective_replay.driving.rewards import Rewards
from selective_replay.errors import InputError
from selective_replay.sections import (
    Bag,
    Curriculum,
    Driver,
    Environment,
    Evaluation,
    Gate,
    Learner,
    Memory,
    Run,
    Sim,
    Vehicle,
)
from selective_replay.share import SHARE
from selective_replay.space import Space, driving_space, plain_space

REPLAY_PRESET = SHARE / "config" / "replay.yaml"
PAPER_PRESET = SHARE / "config" / "paper.yaml"
ONBOARD_PRESET = SHARE / "config" / "onboard.yaml"
MAX_POLICY_BYTES = 64 * 2**20
MAX_BATCH_VALUES = 20_000_000


class Settings(Section):
    seed: Integer = Field(default=0, ge=0, lt=2**31)
    """Decides the traffic, the first weights, exploration, selection and sampling."""
    init_from: str = ""
    """An earlier run's folder, whose weights and memory a new run starts from."""
    curriculum: Curriculum = Curriculum()
    memory: Memory = Memory()
    learner: Learner = Learner()
    driver: Driver = Driver()
    gate: Gate = Gate()
    reward: Rewards = Rewards()
    sim: Sim = Sim()
    environment: Environment = Environment()
    evaluation: Evaluation = Evaluation()
    bag: Bag = Bag()
    vehicle: Vehicle = Vehicle()
    run: Run = Run()

    @model_validator(mode="after")
    def _one_source_of_experience(self) -> "Settings":
        if self.bag.paths and (self.onboard or self.gate.enabled or self.bag.record):
            raise ValueError(
                "reading bags does not go with vehicle.mode, gate.enabled or bag.record"
            )
        if self.onboard and self.bag.record:
            raise ValueError("bag.record is for the simulator: onboard, use `ros2 bag record`")
        for_driving = self.onboard, self.gate.enabled, self.bag.record, self.bag.paths
        if self.environment.actions and (any(for_driving) or self.driver.shield):
            raise ValueError("vehicle.mode, the gate, the shield and bags are for driving only")
        if self.curriculum.transitions and self.init_from:
            raise ValueError("with init_from, transitions count on: use curriculum.episodes")
        return self

    @model_validator(mode="after")
    def _learner_fits(self) -> "Settings":
        space, own = self.space, self.learner
        if (size := 4 * space.weights(own.hidden)) > MAX_POLICY_BYTES - 2**16:
            raise ValueError(
                f"learner.hidden={list(own.hidden)} makes a policy of {size / 2**20:,.0f} MiB, "
                f"and the limit is {MAX_POLICY_BYTES >> 20} MiB: use fewer or narrower layers"
            )
        if own.batch_size * math.prod(space.shape) > MAX_BATCH_VALUES:
            raise ValueError(
                f"a batch's observations may have {MAX_BATCH_VALUES:,} values: "
                "lower learner.batch_size"
            )
        return self

    @property
    def space(self) -> Space:
        own = self.environment
        if own.actions:
            return plain_space(own.shape, own.actions)
        return driving_space(self.driver.encoder)

    @property
    def observation_range(self) -> tuple[float, float]:
        own = self.environment
        return (own.low, own.high) if own.actions else ENCODERS[self.driver.encoder].bounds

    @property
    def onboard(self) -> bool:
        return self.vehicle.onboard

    def flat(self) -> dict[str, Any]:
        """Return every value under its dotted name."""
        names = dotted_fields(type(self))
        values = {name: reduce(getattr, name.split("."), self) for name in names}
        return {name: _for_ros(value) for name, value in values.items()}


def _for_ros(value: Any) -> Any:
    """ROS has no type for an empty list, or for None."""
    if isinstance(value, tuple):
        return list(value) or ""
    return AUTO if value is None else value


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
    return validate(Settings, preset_for(values, preset) | values)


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
        named = flatten(model, {key.removesuffix(":"): text})
        values |= {name: parse_value(name, text, model) for name in named}
    if bags:
        values["bag.paths"] = [str(path.expanduser().absolute()) for path in bags]
    return values


def preset_for(values: Mapping[str, Any], place: Path | None = None) -> dict[str, Any]:
    """Return the values that the strategy starts from, and a vehicle or learning from bags."""
    if str(values.get("vehicle.mode")).strip().lower() in ("shadow", "active"):
        place = place or ONBOARD_PRESET
    elif values.get("bag.paths"):
        place = place or REPLAY_PRESET
    own = _read_config(place) if place else {}
    return strategy_preset(values.get("memory.strategy", Memory().strategy)) | own


def strategy_preset(strategy: Any) -> dict[str, Any]:
    """The default learner goes with the default strategy, and the plain one with all others."""
    return {} if str(strategy).strip().lower() == Memory().strategy else _read_config(PAPER_PRESET)


def parse_value(name: str, text: str, model: type[Settings] = Settings) -> Any:
    """Return a list for `[a,b]` if the setting takes one, and any other text as it is."""
    field = text.lstrip().startswith("[") and dotted_fields(model).get(name)
    is_list = field and isinstance(field.default, tuple)
    return parse_yaml(text, f"the value of {name}") if is_list else text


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


def _read_config(path: Path, model: type[Settings] = Settings) -> dict[str, Any]:
    document = read_mapping(path)
    for node, body in document.items():
        if isinstance(body, dict) and "ros__parameters" in body:
            values = body["ros__parameters"] or {}
            if node != "/**" or len(document) + len(body) > 2 or not isinstance(values, dict):
                raise InputError(f"{path}: the nodes share settings, so put them all under '/**'")
            document = values
            break
    try:
        return _migrated(flatten(model, document))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _migrated(values: dict[str, Any]) -> dict[str, Any]:
    """Release 0.1.0 saved defaults that it ignored, or that are unsafe on a real road."""
    saved = {"run.stall_timeout", "vehicle.go_within", "learner.max_backlog", "bag.split_size"}
    if not saved <= values.keys() or "vehicle.deceleration" in values:
        return values
    defaults = {"vehicle.go_speed": "8.0", "vehicle.acceleration": "2.6"}
    if values.get("vehicle.mode") in ("shadow", "active"):
        defaults |= {"vehicle.margin": "0.0", "vehicle.merge_seconds": "0.25"}
    return {name: value for name, value in values.items() if defaults.get(name) != value}
