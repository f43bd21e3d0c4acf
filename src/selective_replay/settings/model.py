"""All the settings of a run. YAML, KEY=VALUE and ROS use the same names."""

import math
from functools import reduce
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from selective_replay.settings import sections
from selective_replay.settings.documents import AUTO, Integer, Section, dotted_fields
from selective_replay.settings.spaces import Space, driving_space, plain_space
from selective_replay.settings.traits import Trait, names_with

MAX_BATCH_VALUES = 20_000_000


def _or_nothing(run: Any) -> Any:
    """A launch argument cannot be empty, so there is a word for it."""
    return "" if str(run).strip().lower() == "none" else run


class Settings(Section):
    retired = ("vehicle.merge_seconds", "experiment.recall")

    seed: Integer = Field(default=0, ge=0, lt=2**31)
    """Decides the traffic, the first weights, exploration, selection and sampling."""
    init_from: Annotated[str, BeforeValidator(_or_nothing), Trait.CHANGEABLE] = ""
    """The run whose weights and memory a new run starts from: a folder, `base` or `none`."""
    curriculum: Annotated[sections.CurriculumSettings, Trait.CHANGEABLE] = (
        sections.CurriculumSettings()
    )
    memory: Annotated[sections.MemorySettings, Trait.METHOD] = sections.MemorySettings()
    learner: Annotated[sections.LearnerSettings, Trait.METHOD] = sections.LearnerSettings()
    driver: sections.DriverSettings = sections.DriverSettings()
    gate: sections.GateSettings = sections.GateSettings()
    reward: Annotated[sections.RewardSettings, Trait.MEANING] = sections.RewardSettings()
    sim: sections.SimSettings = sections.SimSettings()
    environment: sections.EnvironmentSettings = sections.EnvironmentSettings()
    evaluation: Annotated[sections.EvaluationSettings, Trait.CHANGEABLE] = (
        sections.EvaluationSettings()
    )
    bag: Annotated[sections.BagSettings, Trait.CHANGEABLE] = sections.BagSettings()
    vehicle: Annotated[sections.VehicleSettings, Trait.CHANGEABLE] = sections.VehicleSettings()
    run: Annotated[sections.RunSettings, Trait.CHANGEABLE, Trait.INCIDENTAL] = (
        sections.RunSettings()
    )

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
        return (own.low, own.high) if own.actions else self.space.bounds

    @property
    def onboard(self) -> bool:
        return self.vehicle.onboard

    @property
    def tested_tasks(self) -> tuple[str, ...]:
        return (*self.evaluation.inherited_tasks, *self.curriculum.tasks)

    @classmethod
    def names(cls, traits: Trait) -> tuple[str, ...]:
        """Return the dotted names of the settings that have any of `traits`."""
        return names_with(traits, cls)

    def flat(self, traits: Trait | None = None) -> dict[str, Any]:
        """Return the values under their dotted names: all, or those with any of `traits`."""
        names = self.names(traits) if traits else dotted_fields(type(self))
        values = {name: reduce(getattr, name.split("."), self) for name in names}
        return {name: _for_ros(value) for name, value in values.items()}


def _for_ros(value: Any) -> Any:
    """ROS has no type for an empty list, or for None."""
    if isinstance(value, tuple):
        return list(value) or ""
    return AUTO if value is None else value
