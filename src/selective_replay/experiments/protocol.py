"""An experiment's settings, and the runs that they call for."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field

from selective_replay import SHARE
from selective_replay.errors import InputError, unknown
from selective_replay.memory.strategies import STRATEGIES, strategy_files
from selective_replay.run.resuming import with_environment
from selective_replay.run.sizing import build_memory
from selective_replay.settings.documents import ANY_CASE, ONE_OR_MANY, Integer, Section, validate
from selective_replay.settings.loading import given_values
from selective_replay.settings.model import Settings
from selective_replay.settings.sections import Count, Names
from selective_replay.settings.traits import Trait

FOLDER = SHARE / "config" / "experiments"
PLAIN = FOLDER / "plain.yaml"
NOT_FOR_EXPERIMENTS = ("seed", "init_from", "gate.", "bag.", "vehicle.", "run.")

Values = dict[str, Any]


class ProtocolSettings(Section):
    methods: Annotated[tuple[Annotated[str, ANY_CASE], ...], ONE_OR_MANY, Trait.INCIDENTAL] = Field(
        default=("fifo", "distribution"), min_length=1
    )
    """`fifo`, `unlimited`, `single` (a network a task), `joint` (MNIST only) and strategies."""
    seeds: Annotated[
        tuple[Annotated[Integer, Field(ge=0, lt=2**31)], ...], ONE_OR_MANY, Trait.INCIDENTAL
    ] = Field(default=(0, 1, 2), min_length=1, max_length=1000)
    """Each method runs once with each."""
    tuning: Annotated[Names, Trait.INCIDENTAL] = ()
    """Changes for one method, such as `coverage memory.coverage_distance=2`. Your own win."""
    unlimited_rows: Annotated[Count, Trait.INCIDENTAL] = 1_000_000
    """The FIFO of `unlimited`, `single` and `joint`. A run that overflows it is an error."""
    digits: Annotated[Literal["", "mnist", "small"], ANY_CASE] = ""
    """Classify digits instead: `mnist`, or scikit-learn's `small` ones."""
    learner: Annotated[Literal["own", "sb3"], ANY_CASE] = "own"
    """`sb3` trains Stable-Baselines3's DQN, on Gymnasium tasks with `curriculum.transitions`."""
    data: Annotated[str, Trait.INCIDENTAL] = ""
    """A folder with MNIST's four gzipped files. By default, they are downloaded once."""
    embed: Annotated[bool, Trait.INCIDENTAL] = False
    """Draw a t-SNE of the states that the first seed's runs keep."""
    runs: Annotated[str, Trait.INCIDENTAL] = ""
    """Where finished runs are kept and shared. By default runs/finished, or inside `--out`."""
    backend: Annotated[Literal["local", "ray"], ANY_CASE, Trait.INCIDENTAL] = "local"
    """`ray` uses the cluster of `RAY_ADDRESS`, or the one that was started on this machine."""
    jobs: Annotated[Integer, Trait.INCIDENTAL] = Field(default=0, ge=0, le=10_000)
    """Runs at a time. 0 means one for each core."""


class ExperimentSettings(Settings):
    experiment: ProtocolSettings = ProtocolSettings()


class Job(NamedTuple):
    method: str
    settings: ExperimentSettings


class Protocol(NamedTuple):
    settings: ExperimentSettings
    jobs: list[Job]
    """Seed by seed, so that an experiment that is cut short has whole comparisons."""


def experiment_names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.yaml") if path != PLAIN)


def pinned(file: Path) -> Values:
    return given_values(file, (), ExperimentSettings)


def load_protocol(
    name: str, config: Path | None = None, assignments: Iterable[str] = (), quick: bool = False
) -> Protocol:
    if name not in experiment_names():
        raise unknown("experiment", name, experiment_names())
    given = given_values(config, assignments, ExperimentSettings)
    for key in given:
        if key.startswith(NOT_FOR_EXPERIMENTS):
            advice = "use experiment.seeds" if key == "seed" else "leave it out"
            raise InputError(f"{key} does not apply to an experiment: {advice}")
    base = pinned(PLAIN) | pinned(FOLDER / f"{name}.yaml")
    base |= pinned(FOLDER / "quick" / f"{name}.yaml") if quick else {}
    if "curriculum.episodes" in given:
        base["curriculum.transitions"] = ""
    settings = validate(ExperimentSettings, base | given)
    own = settings.experiment
    variants = {
        method: list(_variants(method, base | _tuning(method, own) | given))
        for method in own.methods
    }
    jobs = [
        Job(method, each.model_copy(update={"seed": seed}))
        for seed in dict.fromkeys(own.seeds)
        for method, parts in variants.items()
        for each in parts
    ]
    return Protocol(settings, jobs)


def _tuning(method: str, experiment: ProtocolSettings) -> Values:
    entries = [entry.split() for entry in experiment.tuning]
    own = [word for entry in entries if entry and entry[0].lower() == method for word in entry[1:]]
    return given_values(None, own)


def _variants(method: str, values: Mapping[str, Any]) -> Iterator[ExperimentSettings]:
    """Yield the settings of a method's runs for one seed: several only for `single`."""
    settings = validate(ExperimentSettings, values)
    if not settings.experiment.digits:
        settings = with_environment(settings)
    values = settings.flat() | _memory_of(method, settings)
    curriculum = settings.curriculum
    if settings.experiment.learner == "sb3" and not (
        settings.environment.actions
        and curriculum.transitions
        and settings.learner.updates_per_transition
    ):
        raise InputError("experiment.learner=sb3 needs Gymnasium tasks and curriculum.transitions")
    if method != "single":
        yield validate(ExperimentSettings, values)
        return
    if len(set(curriculum.tasks)) < len(curriculum.tasks):
        raise InputError("`single` trains each task once, so no task may come twice")
    for task, length in curriculum.stages():
        alone = {"curriculum.tasks": task, f"curriculum.{curriculum.unit}": length}
        yield validate(ExperimentSettings, values | alone)


def _memory_of(method: str, settings: ExperimentSettings) -> Values:
    own = settings.experiment
    unbounded = ["unlimited", "joint" if own.digits else "single"]
    known = ["fifo", *unbounded, *STRATEGIES, *strategy_files()]
    if own.digits:
        known.remove("reward")
    if method not in known:
        raise unknown("method for this experiment", method, known)
    if method in unbounded:
        return {"memory.fifo": own.unlimited_rows, "memory.episodic": 0, "memory.budget": 0}
    memory = build_memory(settings)
    if method == "fifo":
        slots = memory.fifo.capacity + memory.episodic.capacity
        return {"memory.fifo": -1 if settings.memory.budget else slots, "memory.episodic": 0}
    if not memory.episodic.capacity:
        raise InputError(f"{method} fills the long-term store, so memory.episodic must not be 0")
    return {"memory.strategy": method}
