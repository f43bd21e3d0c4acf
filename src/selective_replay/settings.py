"""Every setting, documented where it is declared. YAML, KEY=VALUE and ROS use the same names."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import BeforeValidator, Field, model_validator

from selective_replay.documents import (
    ANY_CASE,
    ONE_OR_MANY,
    Integer,
    Real,
    Section,
    dotted_fields,
    flatten,
    parse_yaml,
    read_mapping,
    validate,
)
from selective_replay.driving.rewards import Rewards
from selective_replay.errors import InputError, unknown
from selective_replay.memory.budget import MAX_ROWS, parse_bytes
from selective_replay.memory.strategies import STRATEGIES
from selective_replay.share import SHARE

MAX_BATCH_SIZE = 4096
REPLAY_PRESET = SHARE / "config" / "replay.yaml"
ONBOARD_PRESET = SHARE / "config" / "onboard.yaml"


def _strategy(name: Any) -> str:
    if (name := str(name).strip().lower()) not in STRATEGIES:
        raise unknown("strategy", name, STRATEGIES)
    return name


Count = Annotated[Integer, Field(ge=1, le=MAX_ROWS)]
Auto = Annotated[Integer, Field(ge=-1, le=MAX_ROWS)]
Bytes = Annotated[int, BeforeValidator(lambda size: parse_bytes(str(size)))]
Names = Annotated[tuple[str, ...], ONE_OR_MANY, BeforeValidator(lambda names: names or ())]
Width = Annotated[Integer, Field(ge=1, le=4096)]


class Curriculum(Section):
    tasks: Annotated[tuple[str, ...], ONE_OR_MANY] = Field(
        default=("forward", "challenge", "left2", "left", "right"), min_length=1
    )
    """Built-in names or task files, in the order in which they are trained."""
    episodes: Annotated[tuple[Count, ...], ONE_OR_MANY] = (1000,)
    """Training episodes: one number for all tasks, or one for each."""

    @model_validator(mode="after")
    def _one_number_for_each_task(self) -> "Curriculum":
        if len(self.episodes) not in (1, len(self.tasks)):
            raise ValueError(
                f"curriculum.episodes has {len(self.episodes)} numbers for {len(self.tasks)} "
                "tasks: give one number, or one for each task"
            )
        return self

    def stages(self) -> list[tuple[str, int]]:
        repeats = len(self.tasks) // len(self.episodes)
        return list(zip(self.tasks, self.episodes * repeats, strict=True))


class Memory(Section):
    strategy: Annotated[str, BeforeValidator(_strategy)] = "distribution"
    """What the long-term store keeps: `distribution`, `coverage`, `surprise` or `reward`."""
    fifo: Auto = -1
    """Rows in the FIFO. -1 means 100, or what follows from the budget."""
    episodic: Auto = -1
    """Rows in the long-term store; 0 gives a plain FIFO. -1 means 900, or what a budget leaves."""
    budget: Bytes = Field(default=0, ge=0)
    """Bytes for both stores and unfinished episodes, such as `64MiB`. 0 sets no budget."""
    precision: Annotated[Literal["float32", "float16", "uint8"], ANY_CASE] = "float32"
    """How observations are stored. `float16` and `uint8` fit about 2 and 4 times the rows."""
    episodic_share: Real = Field(default=0.5, ge=0, le=1)
    """The part of each batch that comes from the long-term store."""
    coverage_distance: Real = Field(default=0.0, ge=0)
    """For `coverage`: the radius of a neighbourhood. 0 sets it from the first full store."""
    coverage_group: Integer = Field(default=1000, ge=0)
    """For `coverage`: how many stored rows an offer is compared with. 0 compares with all."""
    unfinished_rows: Integer = Field(default=1000, ge=0, le=100_000)
    """Rows held for episodes that have not ended; at most a tenth of a budget."""
    unfinished_seconds: Real = Field(default=120.0, gt=0)
    """Silence after which a source's unfinished episode is stored as truncated."""


class Learner(Section):
    hidden: Annotated[tuple[Width, ...], ONE_OR_MANY] = Field(
        default=(128, 128), min_length=1, max_length=8
    )
    """Widths of the dense layers. With the `grid` encoder, two convolutions come before them."""
    dropout: Real = Field(default=0.1, ge=0, lt=1)
    """Dropout after each dense layer, during updates only."""
    learning_rate: Real = Field(default=2e-4, gt=0, le=1)
    """Adam's step size."""
    batch_size: Integer = Field(default=60, ge=1, le=MAX_BATCH_SIZE)
    """Rows in one update."""
    discount: Real = Field(default=0.99, ge=0, le=1)
    """Discount for each 0.2 s step."""
    n_step: Integer = Field(default=3, ge=1, le=100)
    """Actions whose rewards a stored row sums before it bootstraps."""
    updates_per_transition: Real = Field(default=0.125, ge=0, le=100)
    """The ratio of updates to experience."""
    guard: Real = Field(default=0.0, ge=0, le=100)
    """How hard to hold down actions that the data never took. With bags, see config/replay.yaml."""
    warm_up: Integer = Field(default=100, ge=0)
    """Transitions that are gathered before updates begin."""
    target_every: Count = 200
    """Updates between copies to the target network."""
    export_every: Count = 25
    """Updates between new policies."""
    max_backlog: Integer = Field(default=1000, ge=300)
    """Transitions that the learner may be behind. It skips and counts the updates for any more."""
    device: Annotated[str, ANY_CASE] = Field(default="cpu", pattern=r"^(cpu|cuda(:\d+)?)$")
    """`cpu`, `cuda` or `cuda:N`."""
    threads: Integer = Field(default=1, ge=1, le=256)
    """Threads that torch may use."""
    save_every: Real = Field(default=60.0, gt=0)
    """Seconds between checkpoints. There is also one after 100 updates, and at the end."""


class Driver(Section):
    encoder: Annotated[Literal["path_time", "grid"], ANY_CASE] = "path_time"
    """How a scene becomes the network's input: `path_time` or `grid`."""
    exploration: Real = Field(default=0.1, ge=0, le=1)
    """The chance of a random action. Test episodes have none."""
    max_scene_age: Real = Field(default=0.0, ge=0)
    """Seconds between a scene's stamp and the clock, past which it waits. 0 does not look."""
    shield: bool = False
    """Let a time-to-collision rule veto `go`."""
    shield_gap: Real = Field(default=0.0, ge=0, le=60)
    """Seconds that the shield keeps between the vehicle and other traffic."""


class Gate(Section):
    enabled: bool = False
    """Put a new policy into force only if it is no worse on experience that was held out."""
    share: Real = Field(default=0.15, gt=0, le=0.5)
    """The part of the `go` rows that is held out of training."""
    rows: Integer = Field(default=1000, ge=20, le=100_000)
    """Held-out rows that the gate keeps: half of them crashes, and half safe crossings."""
    crash_weight: Real = Field(default=2.0, gt=0, le=1000)
    """How much worse it is to go where a crash followed than to wait where going was safe."""
    tolerance: Real = Field(default=0.01, ge=0, le=1)
    """By how much a policy's cost, from 0 to 1, may pass that of the best so far."""
    keep: Integer = Field(default=10, ge=2, le=100)
    """Policies that are kept for a rollback, besides the best."""


class Sim(Section):
    backend: Annotated[Literal["libsumo", "traci", "gui"], ANY_CASE] = "libsumo"
    """`libsumo` is fastest, `traci` runs SUMO as a child process, and `gui` shows `sumo-gui`."""
    timeout: Real = Field(default=20.0, ge=0.2, le=60)
    """Seconds in which the ego must get through."""


class Evaluation(Section):
    episodes: Count = 200
    """Test episodes for each task at the end of the run."""
    every: Integer = Field(default=0, ge=0)
    """Also test at every multiple of this many training episodes. 0 tests only after each task."""
    interim_episodes: Integer = Field(default=50, ge=0, le=MAX_ROWS)
    """Test episodes for each task along the way. 0 turns those tests off."""
    ttc_gap: Real = Field(default=0.5, ge=0, le=60)
    """Seconds that the `ttc` baseline keeps between itself and other traffic."""


class Bag(Section):
    record: bool = False
    """Write scenes, decisions, outcomes and transitions to `bag/` in the run's folder."""
    storage: Annotated[Literal["mcap", "sqlite3"], ANY_CASE] = "mcap"
    """For recording: `mcap` or `sqlite3`."""
    split_size: Bytes = Field(default=2**30, ge=10_000)
    """For recording: the size at which a new file is begun, such as `100MB`."""
    paths: Names = ()
    """Bags, or folders of bags, to learn from instead of the simulator. `--bag` sets it."""
    evaluate: bool = False
    """After `--bag`, test the policy in SUMO on `curriculum.tasks`."""
    transitions_topic: str = ""
    """The topic of transitions. Empty takes all of that type."""
    odometry_topic: str = ""
    """The topic of `nav_msgs/Odometry`. Empty takes the only one."""
    objects_topic: str = ""
    """The topic of objects. Empty takes the only one."""
    tf_topics: Names = ("/tf", "/tf_static")
    """The topics of transforms. Those that end in `tf_static` hold for all time."""
    twist_frame: Annotated[Literal["auto", "object", "header", "none"], ANY_CASE] = "auto"
    """The axes of objects' twists: `object`, `header`, `none` (use positions) or `auto`."""
    derive: bool = True
    """For each moment of waiting in a drive, work out what going would have done, and learn it."""


class Vehicle(Section):
    mode: Annotated[Literal["simulated", "shadow", "active"], ANY_CASE] = "simulated"
    """Onboard, `shadow` only advises and `active` commands. Both start from config/onboard.yaml."""
    id: str = Field(default="", max_length=200)
    """With `seed`, it decides the memory's keys. `auto` draws one. In a fleet, no two alike."""
    odometry_topic: str = "odom"
    """Onboard: the topic of `nav_msgs/Odometry`."""
    path_topic: str = "path"
    """Onboard: the topic of the `nav_msgs/Path` that the vehicle means to follow."""
    objects_topic: str = "objects"
    """Onboard: the topic of objects."""
    objects_type: Annotated[Literal["autoware", "derived_object", "vision"], ANY_CASE] = "autoware"
    """Onboard: the objects' messages: `autoware`, `derived_object` or `vision`."""
    request_topic: str = ""
    """Onboard: a `std_msgs/Bool` that is true at a junction. Empty makes every stop an episode."""
    timeout: Real = Field(default=60.0, ge=1, le=100)
    """Onboard: seconds of waiting after which an episode ends as a time-out, and another begins."""
    go_speed: Real = Field(default=8.0, gt=0, le=40)
    """In active mode: the speed that `go` commands, in metres a second."""
    go_within: Real = Field(default=1.0, ge=0.2, le=10)
    """In active mode: seconds after which a `go` is taken back if the vehicle still stands."""
    acceleration: Real = Field(default=2.6, gt=0, le=20)
    """Metres a second squared, with which the shield expects the vehicle to set off."""
    length: Real = Field(default=5.0, gt=0, le=30)
    """Of the footprint, in metres."""
    width: Real = Field(default=1.8, gt=0, le=10)
    """Of the footprint, in metres."""
    centre_ahead: Real = Field(default=0.0, ge=-30, le=30)
    """Metres from the odometry's child frame, often the rear axle, to the footprint's centre."""
    margin: Real = Field(default=0.0, ge=0, le=5)
    """Metres around the footprint within which a derived `go` counts as a collision."""
    merge_seconds: Real = Field(default=0.25, ge=0, le=30)
    """For a derived `go`: how long after turning into a lane a hit from behind still counts."""
    stop_speed: Real = Field(default=0.2, gt=0, le=2)
    """Metres a second up to which the vehicle counts as standing."""
    crossing_length: Real = Field(default=30.0, ge=5, le=100)
    """Metres from the stop after which the vehicle is through."""


class Run(Section):
    save_every: Real = Field(default=1.0, gt=0)
    """Seconds between saves of what has changed. A run also saves when it ends or is stopped."""
    disk_limit: Bytes = Field(default=0, ge=0)
    """The most that the run's folder may take, such as `1GB`. 0 sets no limit."""
    respawn: bool = False
    """Start a node again if it dies, and let it wait for a folder that it cannot use yet."""
    localhost_only: bool = True
    """Keep ROS discovery on this host. Otherwise anyone on the DDS domain can publish a policy."""
    stall_timeout: Real = Field(default=120.0, ge=0)
    """Seconds that the bridge waits for the other nodes before it fails. 0 waits for ever."""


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
        return self

    @property
    def onboard(self) -> bool:
        return self.vehicle.mode != "simulated"

    def flat(self) -> dict[str, Any]:
        """Return every value under its dotted name."""
        values = {name: reduce(getattr, name.split("."), self) for name in dotted_fields(Settings)}
        # ROS has no type for an empty list.
        return {name: (list(v) or "") if isinstance(v, tuple) else v for name, v in values.items()}


def load_settings(
    config: Path | None = None,
    assignments: Iterable[str] = (),
    bags: Sequence[Path] = (),
    preset: Path | None = None,
) -> Settings:
    """Return the defaults, changed by a file and then by KEY=VALUE arguments.

    Before the file comes `preset`, or else the one that the values call for.
    """
    values = given_values(config, assignments)
    if bags:
        values["bag.paths"] = [str(path.expanduser().absolute()) for path in bags]
    return validate(Settings, (_read_config(preset) if preset else preset_for(values)) | values)


def given_values(config: Path | None, assignments: Iterable[str]) -> dict[str, Any]:
    values = _read_config(config) if config else {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"'{assignment}' is not of the form KEY=VALUE, such as seed=1")
        values |= flatten(Settings, {key.removesuffix(":"): parse_value(key, text)})
    return values


def preset_for(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the values that a vehicle, or learning from bags, starts from."""
    if str(values.get("vehicle.mode")).strip().lower() in ("shadow", "active"):
        return _read_config(ONBOARD_PRESET)
    return _read_config(REPLAY_PRESET) if values.get("bag.paths") else {}


def parse_value(key: str, text: str) -> Any:
    """Return a list for `[a,b]`, and any other text as it is."""
    return parse_yaml(text, f"the value of {key}") if text.lstrip().startswith("[") else text


def parameter_file(values: Mapping[str, Any]) -> str:
    """Return a ROS parameter file that gives `values` to every node."""
    document = {"/**": {"ros__parameters": dict(values)}}
    return yaml.safe_dump(document, sort_keys=False, allow_unicode=True)


def _read_config(path: Path) -> dict[str, Any]:
    document = read_mapping(path)
    for node, body in document.items():
        if isinstance(body, dict) and "ros__parameters" in body:
            values = body["ros__parameters"] or {}
            if node != "/**" or len(document) + len(body) > 2 or not isinstance(values, dict):
                raise InputError(f"{path}: the nodes share settings, so put them all under '/**'")
            document = values
            break
    try:
        return flatten(Settings, document)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
