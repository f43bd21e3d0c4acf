"""The groups of settings, each documented where it is declared."""

import math
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from selective_replay.memory.budget import MAX_ROWS, parse_bytes
from selective_replay.memory.strategies import strategy_named
from selective_replay.scene.launch import Launch
from selective_replay.settings.documents import (
    ANY_CASE,
    ONE_OR_MANY,
    OR_AUTO,
    OR_NONE,
    Integer,
    Real,
    Section,
)
from selective_replay.settings.traits import Trait

MAX_BATCH_SIZE = 4096
MAX_OBSERVATION_VALUES = 100_000
PAPER_TASKS = ("forward", "challenge", "left2", "left", "right")
FAMILIES = ("bend", "roundabout", "turning", "crosswalk", "occluded")
USUAL_LAUNCH = Launch(acceleration=2.6, speed=8.0)
USUAL_CROSSING_LENGTH = 30.0
USUAL_TIMEOUT, LONGEST_TIMEOUT = 20.0, 60.0
USUAL_TEST_EPISODES = 200


def _strategy(given: Any) -> str:
    strategy_named(name := str(given).strip().lower())
    return name


Count = Annotated[Integer, Field(ge=1, le=MAX_ROWS)]
CountOrZero = Annotated[Integer, Field(ge=0, le=MAX_ROWS)]
Auto = Annotated[Integer, Field(ge=-1, le=MAX_ROWS)]
Bytes = Annotated[int, BeforeValidator(lambda size: parse_bytes(str(size)))]
Names = Annotated[tuple[str, ...], ONE_OR_MANY, OR_NONE]
Counts = Annotated[tuple[Count, ...], ONE_OR_MANY, OR_NONE]
Width = Annotated[Integer, Field(ge=1, le=4096)]


def _usual_episodes(task: str) -> int:
    """The paper's junctions are much alike, and a family has many roads."""
    return 14 if task.lower() in PAPER_TASKS else 60 if task.lower() in FAMILIES else 40


class CurriculumSettings(Section):
    tasks: Annotated[tuple[str, ...], ONE_OR_MANY] = Field(
        default=(*PAPER_TASKS, *FAMILIES), min_length=1
    )
    """Built-in names, task files or Gymnasium ids, in the order in which they are trained."""
    episodes: Annotated[tuple[CountOrZero, ...], ONE_OR_MANY, OR_NONE] = ()
    """Training episodes: one number, or one for each task. 0 only tests it, and none chooses."""
    transitions: Counts = ()
    """The same in transitions. If given, it takes the place of `curriculum.episodes`."""

    @model_validator(mode="after")
    def _one_number_for_each_task(self) -> "CurriculumSettings":
        if (given := len(getattr(self, self.unit))) not in (0, 1, len(self.tasks)):
            raise ValueError(
                f"curriculum.{self.unit} has {given} numbers for {len(self.tasks)} "
                "tasks: give one number, or one for each task"
            )
        return self

    @property
    def unit(self) -> str:
        return "transitions" if self.transitions else "episodes"

    def stages(self) -> list[tuple[str, int]]:
        """Return the tasks that are trained on, in order, each with its length."""
        lengths = getattr(self, self.unit) or tuple(map(_usual_episodes, self.tasks))
        pairs = zip(self.tasks, lengths * (len(self.tasks) // len(lengths)), strict=True)
        return [(task, length) for task, length in pairs if length]

    def extends(self, earlier: "CurriculumSettings") -> bool:
        """Whether this is the earlier one, or has only grown at its end."""
        if not earlier.stages():
            return True
        (*whole, (task, length)), stages = earlier.stages(), self.stages()
        at_last = stages[len(whole) : len(whole) + 1]
        same_start = self.unit == earlier.unit and stages[: len(whole)] == whole
        return same_start and any(t == task and n >= length for t, n in at_last)


class MemorySettings(Section):
    strategy: Annotated[str, BeforeValidator(_strategy), Trait.MEANING] = "stratified"
    """`stratified`, or the paper's `distribution`, `coverage`, `surprise` or `reward`."""
    fifo: Annotated[Auto, Trait.CAPACITY] = -1
    """Capacity of the FIFO, in transitions. -1 chooses it automatically."""
    episodic: Annotated[Auto, Trait.CAPACITY] = -1
    """Capacity of the long-term store, in transitions. 0 turns it off, and -1 chooses it."""
    budget: Annotated[Bytes, Trait.CAPACITY] = Field(default=0, ge=0)
    """Bytes for both stores and unfinished episodes, such as `64MiB`. 0 sets no budget."""
    precision: Annotated[Literal["float32", "float16", "uint8"], ANY_CASE] = "uint8"
    """How observations are stored. `float16` and `float32` take 2 and 4 times the bytes."""
    episodic_share: Real = Field(default=0.5, ge=0, le=1)
    """The part of each batch that comes from the long-term store."""
    buckets: Annotated[bool, Trait.MEANING] = True
    """For `stratified`: favour what is unusual. Otherwise each stratum is a uniform sample."""
    coverage_distance: Real = Field(default=0.0, ge=0)
    """For `coverage`: the radius of a neighbourhood. 0 lets it grow with what is kept."""
    coverage_group: Integer = Field(default=1000, ge=0)
    """For `coverage`: how many stored transitions an offer is compared with. 0 means all."""
    unfinished_rows: Integer = Field(default=1000, ge=0, le=100_000)
    """Transitions held for episodes that have not ended; at most a tenth of a budget."""
    unfinished_seconds: Real = Field(default=120.0, gt=0)
    """Silence after which a source's unfinished episode is stored as truncated."""


class LearnerSettings(Section):
    hidden: Annotated[tuple[Width, ...], ONE_OR_MANY, Trait.SHAPE] = Field(
        default=(64, 64), min_length=1, max_length=8
    )
    """Widths of the dense layers, which judge each object. With `grid`, convolutions come first."""
    dropout: Real = Field(default=0.0, ge=0, lt=1)
    """Dropout after each dense layer, during updates only."""
    learning_rate: Real = Field(default=3e-3, gt=0, le=1)
    """Adam's step size."""
    batch_size: Integer = Field(default=128, ge=1, le=MAX_BATCH_SIZE)
    """Transitions in one update."""
    discount: Annotated[Real, Trait.MEANING] = Field(default=0.99, ge=0, le=1)
    """Discount for each step, which in driving is 0.2 s."""
    n_step: Annotated[Integer, Trait.MEANING] = Field(default=1, ge=1, le=100)
    """Actions whose rewards a stored transition sums before it bootstraps."""
    updates_per_transition: Real = Field(default=0.04, ge=0, le=100)
    """The replay ratio: updates for each new transition."""
    moments_per_second: Real = Field(default=12.0, gt=0, le=50)
    """With `encounters`: the counterfactual moments that are made of each second of traffic."""
    guard: Real = Field(default=0.0, ge=0, le=100)
    """The weight of conservative Q-learning (CQL). Older encoders get 0.1 onboard or with bags."""
    warm_up: Integer = Field(default=100, ge=0)
    """Transitions that are gathered before updates begin."""
    target_every: Count = 200
    """Updates between copies to the target network, where `learner.average` is 0."""
    average: Integer = Field(default=500, ge=0, le=MAX_ROWS)
    """The span, in updates, of the EMA that is the target network and the policy. 0 uses none."""
    sparsity: Real = Field(default=0.0, ge=0, le=1)
    """The weight of an L1 penalty on the first layer, as a part of the learning rate."""
    weight_decay: Real = Field(default=0.1, ge=0, le=1)
    """Decoupled weight decay, as in AdamW."""
    consistency: Real = Field(default=1.0, ge=0, le=100)
    """The weight of the loss that holds the predictions to the target network's."""
    export_every: Count = 25
    """Updates between new policies."""
    max_backlog: Integer = Field(default=5000, ge=300)
    """Transitions that the learner may be behind. It skips and counts the updates for any more."""
    device: Annotated[str, ANY_CASE, Trait.CHANGEABLE, Trait.ONE_START] = Field(
        default="cpu", pattern=r"^(cpu|cuda(:\d+)?)$"
    )
    """`cpu`, `cuda` or `cuda:N`."""
    threads: Annotated[Integer, Trait.CHANGEABLE] = Field(default=1, ge=1, le=256)
    """Threads that torch may use."""
    save_every: Annotated[Real, Trait.CHANGEABLE, Trait.INCIDENTAL] = Field(default=60.0, gt=0)
    """Seconds between checkpoints. There is also one after 100 updates, and at the end."""


class DriverSettings(Section):
    encoder: Annotated[
        Literal["encounters", "objects", "path_time", "grid"], ANY_CASE, Trait.MEANING
    ] = "encounters"
    """`encounters` decides at every step. `objects`, `path_time` and `grid` decide at the line."""
    max_risk: Annotated[Real, Trait.CHANGEABLE, Trait.SAFEGUARD, Trait.EPISODE] = Field(
        default=0.02, gt=0, le=1
    )
    """The predicted chance of a collision under which the policy may go, if it predicts one."""
    exploration: Annotated[Real, Trait.CHANGEABLE, Trait.SAFEGUARD, Trait.METHOD] = Field(
        default=0.0, ge=0, le=1
    )
    """Epsilon of epsilon-greedy exploration. Counterfactuals need none, and tests have none."""
    max_scene_age: Annotated[Real, Trait.CHANGEABLE, Trait.SAFEGUARD, Trait.INCIDENTAL] = Field(
        default=0.0, ge=0
    )
    """Seconds between a scene's stamp and the clock, past which it waits. 0 does not look."""
    shield: Annotated[bool, Trait.CHANGEABLE, Trait.SAFEGUARD, Trait.EPISODE] = False
    """Replace an action that would meet something, if everyone carried on, by a safer one."""
    shield_gap: Annotated[Real, Trait.CHANGEABLE, Trait.SAFEGUARD, Trait.EPISODE] = Field(
        default=0.33, ge=0, le=60
    )
    """Seconds that the shield keeps between the vehicle and other traffic."""


class RewardSettings(Section):
    success: Real = Field(default=1.0, ge=-1e6, le=1e6)
    """Reward for getting through."""
    collision: Real = Field(default=-1.0, ge=-1e6, le=1e6)
    """Reward for a collision."""
    step: Real = Field(default=-0.01, ge=-1e6, le=1e6)
    """Reward for each 0.2 s that passes."""

    @property
    def crash_cost(self) -> float:
        return self.success - self.collision


class GateSettings(Section):
    enabled: Annotated[bool, Trait.CHANGEABLE] = False
    """Put a new policy into force only if it is no worse on experience that was held out."""
    share: Annotated[Real, Trait.CHANGEABLE] = Field(default=0.15, gt=0, le=0.5)
    """The part of the `go` transitions that is held out of training."""
    rows: Annotated[Integer, Trait.SHAPE] = Field(default=1000, ge=20, le=100_000)
    """Held-out transitions that the gate keeps: half of them crashes, and half safe crossings."""
    crash_weight: Annotated[Real, Trait.CHANGEABLE, Trait.METHOD] = Field(
        default=10.0, gt=0, le=1000
    )
    """How much more it costs to go where a crash followed than to wait where going was safe."""
    tolerance: Annotated[Real, Trait.CHANGEABLE] = Field(default=0.01, ge=0, le=1)
    """By how much a policy's cost, from 0 to 1, may pass that of the best so far."""
    keep: Annotated[Integer, Trait.CHANGEABLE] = Field(default=10, ge=2, le=100)
    """Policies that are kept for a rollback, besides the best."""


class SimSettings(Section):
    backend: Annotated[
        Literal["libsumo", "traci", "gui"],
        ANY_CASE,
        Trait.CHANGEABLE,
        Trait.ONE_START,
        Trait.INCIDENTAL,
    ] = "libsumo"
    """`libsumo` is fastest, `traci` runs SUMO as a child process, and `gui` shows `sumo-gui`."""
    timeout: Annotated[Annotated[Real, Field(ge=0.2, le=60)] | None, OR_AUTO, Trait.EPISODE] = None
    """Seconds in which the ego must get through. `auto` is 20, or more if it must be slow."""
    approach: Annotated[Real, Trait.CHANGEABLE, Trait.EPISODE] = Field(default=0.0, ge=0, le=45)
    """Metres before the stop line at which an episode starts, rolling. At 0 it starts at rest."""
    derive: Annotated[bool, Trait.CHANGEABLE, Trait.METHOD] = True
    """Learn from counterfactuals: what other actions would have done in the same traffic."""
    run_on: Annotated[Real, Trait.CHANGEABLE] = Field(default=60.0, ge=0, le=90)
    """With `encounters`: seconds for which traffic runs on after a training episode."""
    speed: Annotated[Real, Trait.CHANGEABLE, Trait.ONE_START, Trait.INCIDENTAL] = Field(
        default=0.0, ge=0, le=1000
    )
    """For watching: at most this many times real time. 0 sets no limit, or 2 in `sumo-gui`."""

    def timeout_for(self, vehicle: "VehicleSettings", speed_limit: float = math.inf) -> float:
        """Return the time limit, which grows with the time that the vehicle needs to cross."""
        allowed = USUAL_LAUNCH._replace(speed=min(USUAL_LAUNCH.speed, speed_limit))
        own, usual = (
            float(each.times(np.array(USUAL_CROSSING_LENGTH)))
            for each in (vehicle.launch(allowed), USUAL_LAUNCH)
        )
        return self.timeout or min(LONGEST_TIMEOUT, round(USUAL_TIMEOUT * max(1.0, own / usual)))


class EnvironmentSettings(Section):
    shape: Annotated[Counts, Trait.MEANING] = ()
    """For another robot: an observation's shape, flat or with channels first. `train` finds it."""
    actions: Annotated[Integer, Trait.MEANING] = Field(default=0, ge=0, le=1000)
    """For another robot: how many actions there are. 0 means driving. `train` finds it."""
    low: Annotated[Real, Trait.METHOD] = 0.0
    """For another robot, with `memory.precision=uint8`: an observation's lowest value."""
    high: Annotated[Real, Trait.METHOD] = 255.0
    """And its highest."""

    @model_validator(mode="after")
    def _fits_a_network(self) -> "EnvironmentSettings":
        if (self.shape or self.actions) and not (len(self.shape) in (1, 3) and self.actions > 1):
            raise ValueError(
                "give environment.shape (1 or 3 numbers) and environment.actions (2 or more)"
            )
        if math.prod(self.shape) > MAX_OBSERVATION_VALUES:
            raise ValueError(f"an observation may have at most {MAX_OBSERVATION_VALUES:,} values")
        if len(self.shape) == 3 and min(self.shape[1:]) < 2:
            raise ValueError("a picture in environment.shape is at least 2 by 2: channels go first")
        return self


class EvaluationSettings(Section):
    episodes: Annotated[Count | None, OR_AUTO] = None
    """Test episodes for each task at a run's end. `auto` is 200, or as few as 30 in a short run."""
    every: Integer = Field(default=0, ge=0)
    """Also test at each multiple of this, in the curriculum's unit. 0 tests after each task."""
    interim_episodes: Annotated[CountOrZero | None, OR_AUTO] = None
    """Test episodes for each task along the way. `auto` is 2 to 20, and 0 turns those tests off."""
    inherited_tasks: Names = ()
    """Further tasks to test. A run with `init_from` fills in those that the earlier run knew."""
    ttc_gap: Annotated[Real, Trait.INCIDENTAL] = Field(default=0.5, ge=0, le=60)
    """Seconds that the `ttc` baseline keeps between itself and other traffic."""

    @property
    def episodes_per_task(self) -> int:
        """For a test of a policy alone, where there is no length of a run to go by."""
        return self.episodes or USUAL_TEST_EPISODES


class BagSettings(Section):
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
    transitions_topic: Annotated[str, Trait.BAG_TOPIC] = ""
    """The topic of transitions. Empty takes all of that type."""
    odometry_topic: Annotated[str, Trait.BAG_TOPIC] = ""
    """The topic of `nav_msgs/Odometry`. Empty takes the only one."""
    objects_topic: Annotated[str, Trait.BAG_TOPIC] = ""
    """The topic of objects. Empty takes the only one, and tracked objects before predicted ones."""
    tf_topics: Annotated[Names, Trait.BAG_TOPIC] = ("/tf", "/tf_static")
    """The topics of transforms. Those that end in `tf_static` hold for all time."""
    twist_frame: Annotated[
        Literal["auto", "object", "header", "none"], ANY_CASE, Trait.BAG_DRIVE
    ] = "auto"
    """The axes of objects' twists: `object`, `header`, `none` (use positions) or `auto`."""
    derive: Annotated[bool, Trait.BAG_DRIVE] = True
    """Learn from counterfactuals: what going would have done, at each moment of a wait."""
    backend: Annotated[Literal["local", "ray"], ANY_CASE, Trait.ONE_START] = "local"
    """Where `train` turns drives into transitions. `ray` is as for `experiment.backend`."""
    jobs: Annotated[Integer, Trait.ONE_START] = Field(default=0, ge=0, le=10_000)
    """Drives that `train` reads at a time. 0 means one for each core, unless they are short."""


class VehicleSettings(Section):
    mode: Annotated[Literal["simulated", "shadow", "active"], ANY_CASE] = "simulated"
    """Onboard, `shadow` only advises and `active` commands. Both start from config/onboard.yaml."""
    id: str = Field(default="", max_length=200)
    """With `seed`, it decides the memory's keys. `auto` draws one. In a fleet, no two alike."""
    odometry_topic: str = "odom"
    """Onboard: the topic of `nav_msgs/Odometry`."""
    path_topic: str = "path"
    """Onboard: the topic of the way ahead, as `nav_msgs/Path` or Autoware's `Trajectory`."""
    objects_topic: str = "objects"
    """Onboard: the topic of objects."""
    objects_type: Annotated[Literal["autoware", "derived_object", "vision"], ANY_CASE] = "autoware"
    """Onboard: the objects' messages: `autoware`, `derived_object` or `vision`."""
    visibility_topic: Annotated[str, Trait.BAG_TOPIC] = ""
    """A `nav_msgs/OccupancyGrid` that says what perception cannot see."""
    sensor_range: Annotated[Real, Trait.BAG_DRIVE] = Field(default=100.0, ge=1, le=1000)
    """Onboard and in bags: metres within which perception finds a car that nothing hides."""
    sensor_ahead: Annotated[
        Annotated[Real, Field(ge=-30, le=30)] | None, OR_AUTO, Trait.BAG_DRIVE
    ] = None
    """Metres from the odometry's child frame to where it sees from. `auto` is the front."""
    request_topic: Annotated[str, Trait.BAG_TOPIC] = ""
    """A `std_msgs/Bool` that is true where the vehicle must give way, if it has no map."""
    map: Annotated[str, Trait.BAG_DRIVE] = ""
    """A Lanelet2 file. It takes the place of `request_topic` and `crossing_length`."""
    output: Annotated[Literal["twist", "velocity_limit"], ANY_CASE] = "twist"
    """In active mode: a speed on `command` (`twist`), or Autoware's `velocity_limit`."""
    timeout: Real = Field(default=60.0, ge=1, le=100)
    """Onboard: seconds of waiting after which an episode ends as a time-out, and another begins."""
    go_speed: Annotated[
        Annotated[Real, Field(ge=0.5, le=40)] | None, OR_AUTO, Trait.EPISODE, Trait.BAG_DRIVE
    ] = None
    """The speed of a `go`, in m/s. `auto` is 8, or the limit in SUMO, or what a drive shows."""
    go_within: Real = Field(default=1.0, ge=0.2, le=10)
    """In active mode: seconds after which a `go` is taken back if the vehicle still stands."""
    acceleration: Annotated[
        Annotated[Real, Field(ge=0.1, le=20)] | None, OR_AUTO, Trait.EPISODE, Trait.BAG_DRIVE
    ] = None
    """With which the vehicle sets off, in m/s². `auto` is 2.6, or what a drive shows."""
    deceleration: Annotated[Real, Trait.EPISODE, Trait.BAG_DRIVE] = Field(
        default=3.0, ge=0.1, le=20
    )
    """How hard the vehicle brakes when it is told to stop, in m/s²."""
    jerk: Annotated[Real, Trait.EPISODE, Trait.BAG_DRIVE] = Field(default=0.0, ge=0, le=100)
    """How quickly its acceleration can change, in m/s³. 0 sets no limit."""
    delay: Annotated[Real, Trait.EPISODE, Trait.BAG_DRIVE] = Field(default=0.0, ge=0, le=3)
    """Seconds from a command until the vehicle begins to follow it."""
    lateral_acceleration: Annotated[
        Annotated[Real, Field(ge=0.2, le=20)] | None, OR_AUTO, Trait.EPISODE, Trait.BAG_DRIVE
    ] = None
    """It limits the speed in a curve, in m/s². `auto` is 3 with `sim.approach`, else no limit."""
    length: Annotated[Real, Trait.EPISODE, Trait.BAG_DRIVE] = Field(default=5.0, gt=0, le=30)
    """Of the footprint, in metres."""
    width: Annotated[Real, Trait.EPISODE, Trait.BAG_DRIVE] = Field(default=1.8, gt=0, le=10)
    """Of the footprint, in metres."""
    centre_ahead: Annotated[Real, Trait.BAG_DRIVE] = Field(default=0.0, ge=-30, le=30)
    """Metres from the odometry's child frame, often the rear axle, to the footprint's centre."""
    margin: Annotated[Real, Trait.BAG_DRIVE] = Field(default=0.3, ge=0, le=5)
    """Metres around the footprint within which a counterfactual `go` counts as a collision."""
    stop_speed: Annotated[Real, Trait.BAG_DRIVE] = Field(default=0.2, gt=0, le=2)
    """Metres a second up to which the vehicle counts as standing."""
    creep_speed: Annotated[Real, Trait.BAG_DRIVE] = Field(default=2.0, gt=0, le=5)
    """Metres a second up to which it counts as waiting; at most three quarters of `go_speed`."""
    crossing_length: Annotated[Real, Trait.EPISODE, Trait.BAG_DRIVE] = Field(
        default=USUAL_CROSSING_LENGTH, ge=5, le=100
    )
    """Metres from where it sets off, after which the vehicle is through."""

    @property
    def onboard(self) -> bool:
        return self.mode != "simulated"

    @property
    def declares_launch(self) -> bool:
        return bool(self.acceleration or self.go_speed)

    def launch(self, otherwise: Launch = USUAL_LAUNCH) -> Launch:
        """Return the declared launch, with what is `auto` taken from `otherwise`."""
        return Launch(self.acceleration or otherwise.acceleration, self.go_speed or otherwise.speed)

    @property
    def launches(self) -> tuple[Launch, ...]:
        """Those to reckon with while none has been measured. A real vehicle may be slower."""
        return (self.launch(), self.launch().sluggish) if self.onboard else (self.launch(),)


class RunSettings(Section):
    save_every: Real = Field(default=1.0, gt=0)
    """Seconds between saves of what has changed. A run also saves when it ends or is stopped."""
    disk_limit: Bytes = Field(default=0, ge=0)
    """The most that the run's folder may take, such as `1GB`. 0 sets no limit."""
    clips: Bytes = Field(default=50 * 10**6, ge=0)
    """The most disk for the clips of a drive, which hold other people's movements. 0 keeps none."""
    report: bool = True
    """Write `report.html` when the run has finished."""
    jobs: Annotated[Integer, Trait.ONE_START] = Field(default=0, ge=0, le=256)
    """Processes that drive episodes. 0 means one for each core, up to 4, in a long run."""
    respawn: bool = False
    """Start a node again if it dies, and let it wait for a folder that it cannot use yet."""
    localhost_only: Annotated[bool, Trait.ONE_START] = True
    """Keep ROS discovery on this host, unless a vehicle has a DDS configuration of its own."""
    stall_timeout: Real = Field(default=120.0, ge=0)
    """Seconds that the bridge waits for the other nodes before it fails. 0 waits for ever."""
