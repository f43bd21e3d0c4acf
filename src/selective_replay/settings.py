"""A run's settings, and loading them. YAML, KEY=VALUE and ROS use the same names."""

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
    values = given_values(config, assignments)
    if bags:
        values["bag.paths"] = [str(path.expanduser().absolute()) for path in bags]
    return validate(Settings, preset_for(values, preset) | values)


def given_values(
    config: Path | None, assignments: Iterable[str], model: type[Settings] = Settings
) -> dict[str, Any]:
    values = _read_config(config, model) if config else {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"'{assignment}' is not of the form KEY=VALUE, such as seed=1")
        values |= flatten(model, {key.removesuffix(":"): parse_value(key, text)})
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


def parse_value(key: str, text: str) -> Any:
    """Return a list for `[a,b]`, and any other text as it is."""
    return parse_yaml(text, f"the value of {key}") if text.lstrip().startswith("[") else text


def parameter_file(values: Mapping[str, Any]) -> str:
    """Return a ROS parameter file that gives `values` to every node."""
    document = {"/**": {"ros__parameters": dict(values)}}
    return yaml.safe_dump(document, sort_keys=False, allow_unicode=True)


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
    """A run of release 0.1.0 saved two defaults that SUMO ignored. They must not count as set."""
    saved = {"run.stall_timeout", "vehicle.go_within", "learner.max_backlog", "bag.split_size"}
    if not saved <= values.keys() or "vehicle.deceleration" in values:
        return values
    defaults = {"vehicle.go_speed": "8.0", "vehicle.acceleration": "2.6"}
    return values | {name: AUTO for name, text in defaults.items() if values.get(name) == text}
