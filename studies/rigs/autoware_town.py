"""The stand-in for Autoware in a SUMO town, as a ROS node that speaks only Autoware's messages.

It keeps its distance and stops at a red light. With `limit` it has no check of its own at the main
road, and obeys the velocity limit alone. With `person` it waits for a long gap. It prints a JSON
line for each lap. With `--van`, each lap begins shortly before the main road, where a van is parked
at the corner and a car comes from behind it.
"""

import cmath
import json
import math
import signal
import sys
import time
from collections.abc import Callable
from enum import Enum
from functools import partial
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import libsumo as sumo
import numpy as np
import rclpy
import typer
from lifecycle_msgs.srv import GetState
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from selective_replay.datasets.rosbag2.codec import encode
from selective_replay.datasets.rosbag2.plan import ODOMETRY
from selective_replay.perception.messages.occupancy_grid import OCCUPANCY_GRID
from selective_replay.ros.topics import message_type
from selective_replay.scene.scene import nearest_on

from studies.drive_bags import MAP_SHIFT, MAP_TURN, PREDICTED
from studies.rigs import autoware_stand_in as autoware
from studies.rigs.autoware_grid import GRID_TOPIC, LIDAR_AHEAD, OccupancyGrid, sensed
from studies.rigs.autoware_stand_in import CYCLE, NOSE, STEP, Actor, Junction, Line, StandIn
from studies.rigs.foreign_messages import LIMITS
from studies.rigs.town import EXITS, SPEED_LIMIT, Town

RANGE, RED_SECONDS, LEADER_SECONDS, PATIENCE, GAP = 150.0, 22.0, 16.0, 180.0, 10.0
PLAN_SECONDS = 0.5
"""Python is slow to serialise trajectories, so they are sent seldom, and with few points."""
TRAJECTORY, CLOCK_TOPIC = "autoware_planning_msgs/msg/Trajectory", "/clock"
TOPICS = {
    autoware.ODOMETRY_TOPIC: ODOMETRY,
    autoware.UNCUT_TOPIC: TRAJECTORY,
    autoware.TRAJECTORY_TOPIC: TRAJECTORY,
    autoware.OBJECTS_TOPIC: PREDICTED,
    GRID_TOPIC: OCCUPANCY_GRID,
    "/planning/scenario_planning/max_velocity": LIMITS,
    CLOCK_TOPIC: "rosgraph_msgs/msg/Clock",
}
ADAPTER, DRIVER = "vehicle_adapter", "driver"
ANSWER_SECONDS = 60.0
VAN_SIZE, VAN_NAME, VAN_LEAD_IN = (7.0, 2.2), 0, 14.0
HIDDEN_CAR_SECONDS = 4.0, 11.0
"""When a car from behind the van reaches the junction, from the start of a lap.

That spans the times at which the vehicle is in its lane, if it drives on or stops only briefly.
"""
BEYOND, BEYOND_A_VAN = 28.0, autoware.LENGTH + 1
"""Metres from the junction's exit to the nose, at which a lap ends."""


class Pace(str, Enum):
    REAL_TIME = "real-time"
    LOCK_STEP = "lock-step"
    """It publishes /clock, and takes a step once the nodes have dealt with the last one."""
    ALONE = "alone"
    """No nodes are running, so it waits for nothing."""


class Van(str, Enum):
    NONE = "none"
    TRACKED = "tracked"
    UNTRACKED = "untracked"
    """Perception does not report it, so only the grid tells of it."""


def parked_van(rng: np.random.Generator) -> Actor:
    """It hides the nearer lane's traffic, from the kerb of the main road or of the side road."""
    setback, (length, width) = rng.uniform(0, 2), VAN_SIZE
    if rng.random() < 0.5:
        centre, heading = complex(-3.5 - setback - length / 2, -3.4 - width / 2), 1
    else:
        centre, heading = complex(-1.2 - width / 2, -6.0 - setback - length / 2), 1j
    place = centre * MAP_TURN + MAP_SHIFT, heading * MAP_TURN
    return Actor(VAN_NAME, autoware.CAR, *place, 0.0, VAN_SIZE)


def front_of(name: str) -> tuple[complex, complex]:
    """SUMO gives the front bumper, and degrees clockwise from north."""
    heading = cmath.exp(1j * np.radians(90 - sumo.vehicle.getAngle(name)))
    return complex(*sumo.vehicle.getPosition(name)), heading


class Stack:
    """The stand-in's topics, and its clock."""

    def __init__(self, pace: Pace) -> None:
        self._pace, self.selector = pace, autoware.Selector()
        node = rclpy.create_node("autoware", start_parameter_services=False)
        self._publishers = {
            name: node.create_publisher(message_type(kind), name, 1)
            for name, kind in TOPICS.items()
        }
        latched = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        for kind, name, handle in (
            (LIMITS, "max_velocity_candidates", self.selector.on_limit),
            (f"{LIMITS}ClearCommand", "clear_velocity_limit", self.selector.on_clear),
        ):
            topic = f"/planning/scenario_planning/{name}"
            node.create_subscription(message_type(kind), topic, handle, latched)
        self._states = {
            e: node.create_client(GetState, f"{e}/get_state") for e in (ADAPTER, DRIVER)
        }
        self._clear = node.create_client(Trigger, "clear_collision")
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self.now, self._due = time.time(), time.monotonic()
        self._names: dict[str, int] = {}
        self._numbers = count()
        if pace is Pace.LOCK_STEP:
            self._wait_for_the_nodes()

    def advance(self) -> None:
        sumo.simulationStep()
        self.now, self._due = self.now + STEP, self._due + STEP
        while self._pace is Pace.REAL_TIME and (left := self._due - time.monotonic()) > 0:
            self._executor.spin_once(timeout_sec=left)

    def send_clock(self) -> None:
        if self._pace is Pace.LOCK_STEP:
            self.send(CLOCK_TOPIC, lambda now: {"clock": autoware.header_at(now).stamp})

    def let_pass(self, *nodes: str) -> None:
        """In lock step, wait until each node in turn has dealt with what was sent to it.

        A node has one thread, which takes its messages before it answers a request.
        """
        for name in nodes if self._pace is Pace.LOCK_STEP else ():
            self._until(self._states[name].call_async(GetState.Request()).done)

    def clear_collision(self) -> None:
        """As a person would, or the adapter would hold the vehicle in all later laps."""
        if self._clear.service_is_ready():
            self._until(self._clear.call_async(Trigger.Request()).done)

    def is_heard(self, name: str) -> bool:
        return bool(self._publishers[name].get_subscription_count())

    def _wait_for_the_nodes(self) -> None:
        inputs = autoware.ODOMETRY_TOPIC, autoware.OBJECTS_TOPIC, autoware.UNCUT_TOPIC
        self._until(lambda: all(each.service_is_ready() for each in self._states.values()))
        self._until(lambda: all(map(self.is_heard, inputs)))
        # The adapter looks for a selector, and for new publishers, a few times a second.
        settled = time.monotonic() + 1.5
        self._until(lambda: time.monotonic() > settled)

    def _until(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + ANSWER_SECONDS
        while not condition():
            if time.monotonic() > deadline:
                raise TimeoutError("a node did not answer")
            self._executor.spin_once(timeout_sec=0.05)

    def actors(self) -> list[Actor]:
        ego, found, vehicle = front_of("ego")[0], [], sumo.vehicle
        present = vehicle.getIDList()
        self._names = {name: self._names.get(name) or 1 + next(self._numbers) for name in present}
        for name in sorted(set(present) - {"ego"}):
            front, heading = front_of(name)
            size = vehicle.getLength(name), vehicle.getWidth(name)
            if abs((centre := front - heading * size[0] / 2) - ego) <= RANGE:
                motion = centre * MAP_TURN + MAP_SHIFT, heading * MAP_TURN, vehicle.getSpeed(name)
                found.append(Actor(self._names[name], autoware.CAR, *motion, size))
        return found

    def send(self, name: str, fields_at: Callable[[float], dict[str, Any]]) -> None:
        if self.is_heard(name):
            self._publishers[name].publish(encode(TOPICS[name], fields_at(self.now)))


class Lap:
    """Of three laps, the first meets a red light and the second a queue, unless there is a van."""

    def __init__(
        self, town: Town, stack: Stack, number: int, by_person: bool, van: Van, seed: int
    ) -> None:
        self._stack, self._number, self._waits = stack, number, by_person
        self._meets = ("red", "queue", "nothing")[number % 3] if van is Van.NONE else "van"
        rng = np.random.default_rng([seed, number])
        self._parked = [] if van is Van.NONE else [parked_van(rng)]
        self._is_van_tracked, self._grid = van is Van.TRACKED, OccupancyGrid()
        self._turn = list(EXITS)[(number + number // 3) % 3]
        self._way = town.way(self._turn)
        marks = town.lane("ST")[-1], town.lane("TJ")[-1], town.lane(EXITS[self._turn])[0]
        self._signal, self._line, self._exit = (nearest_on(self._way, at)[0] for at in marks)
        self._began = stack.now
        route = self._turn if self._meets == "red" else f"{self._turn}_near"
        start = {"departSpeed": "4", "departPos": "25" if self._meets == "red" else "8"}
        if self._parked:
            start["departPos"] = str(-VAN_LEAD_IN)
            back = SPEED_LIMIT * rng.uniform(*HIDDEN_CAR_SECONDS)
            coming = {"departPos": str(-back), "departSpeed": "desired"}
            sumo.vehicle.add(f"hidden{number}", "from_west", "main", **coming)
        if self._meets == "queue":
            sumo.vehicle.add(f"leader{number}", "straight_near", departPos="-3")
            end = sumo.lane.getLength("TJ_0") - 1
            sumo.vehicle.setStop(f"leader{number}", "TJ", end, duration=LEADER_SECONDS)
        sumo.vehicle.add("ego", route, "ego", **start)
        sumo.vehicle.setSpeedMode("ego", 32)  # It takes no care by itself.
        sumo.trafficlight.setRedYellowGreenState("T", "GG")

    def drive(self) -> dict[str, Any]:
        stack, result = self._stack, "timeout"
        waited = stood = held_elsewhere = 0.0
        while "ego" not in sumo.vehicle.getIDList():
            stack.advance()
        way = Line(self._way * MAP_TURN + MAP_SHIFT)
        junction = Junction(way, SPEED_LIMIT, self._line, self._exit)
        nose = nearest_on(self._way, front_of("ego")[0])[0]
        car = StandIn(junction, nose - NOSE + 1, stack.selector, self._number, checks=False)
        sightings, hit = autoware.Sightings(car, way), None
        for step in range(round(PATIENCE / STEP)):
            car.advance()
            sumo.vehicle.setSpeed("ego", car.speed)
            stack.advance()
            nose, (base, heading) = car.metres + NOSE, way.at(car.metres)
            actors = stack.actors() + self._parked
            if is_cycle := step % round(CYCLE / STEP) == 0:
                actors = sensed(base + LIDAR_AHEAD * heading, actors)
                sightings.note(stack.now, actors)
                tracked = [e for e in actors if e.name != VAN_NAME or self._is_van_tracked]
                car.cycle(stack.now, tracked, self._stop(nose, car.speed) - NOSE)
                if stack.is_heard(GRID_TOPIC):
                    self._grid.update(base, actors)
            self._publish(car, is_cycle, step % round(PLAN_SECONDS / STEP) == 0)
            near = abs(nose - self._line) < 6
            waited += STEP * (near and car.speed < 0.1)
            stood += STEP * (not near and car.speed < 0.1)
            held_elsewhere += STEP * (stack.selector.hardest()[0] == 0 and nose < self._line - 15)
            if hit := _struck(actors, base, heading):
                result = "collision"
            elif nose > self._exit + (BEYOND_A_VAN if self._parked else BEYOND):
                result = "success"
            if result != "timeout":
                break
        sumo.vehicle.remove("ego")
        seconds = {"waited": waited, "stood_elsewhere": stood, "held_elsewhere": held_elsewhere}
        found = {"result": result, "turn": self._turn, "met": self._meets, **seconds}
        if hit:
            found["seen_in_time"] = sightings.was_in_time(stack.now, hit)
        return found | {"took": STEP * step, "nose": nose - self._line, "speed": car.speed}

    def _publish(self, car: StandIn, is_cycle: bool, has_plan: bool) -> None:
        stack = self._stack
        if is_cycle:
            stack.send_clock()
        stack.send(autoware.ODOMETRY_TOPIC, car.odometry)
        if has_plan:
            stack.send(autoware.UNCUT_TOPIC, partial(car.uncut_trajectory, every=15))
            stack.send(autoware.TRAJECTORY_TOPIC, car.trajectory)
        if is_cycle:
            stack.send(autoware.OBJECTS_TOPIC, car.objects)
            # It comes after the objects, so each scene has the grid of the cycle before.
            stack.send(GRID_TOPIC, self._grid.message)
            stack.let_pass(ADAPTER, DRIVER)
        # Between two cycles, the adapter takes the decision and sets its limit.
        else:
            stack.let_pass(ADAPTER)

    def _stop(self, nose: float, speed: float) -> float:
        """Return where the nose must stop, for a red light, a leader or the person."""
        stops = [math.inf]
        if self._meets == "red" and self._stack.now < self._began + RED_SECONDS:
            stops.append(self._signal - 1)
        leader = sumo.vehicle.getLeader("ego", 30)
        if leader and leader[0].startswith("leader"):
            stops.append(nose + leader[1])
        if self._waits and nose > self._line - 2.5 and speed < 0.05:
            self._waits = not _is_clear()
        return min([*stops, self._line - 1.5] if self._waits else stops)


def _struck(actors: list[Actor], base: complex, heading: complex) -> Actor | None:
    """SUMO's own verdict counts, and so does an overlap of footprints, as with the van."""
    if "ego" in sumo.simulation.getCollidingVehiclesIDList():
        moving = (each for each in actors if each.name != VAN_NAME)
        return min(moving, key=lambda each: abs(each.centre - base - heading * NOSE / 2))
    for actor in (each for each in actors if abs(each.centre - base) < 9):
        outline = autoware.box(actor.centre, actor.heading, actor.size)
        if outline.intersects(autoware.footprint(base, heading)):
            return actor
    return None


def _is_clear() -> bool:
    for name in set(sumo.vehicle.getIDList()) - {"ego"}:
        front, heading = front_of(name)
        coming = -(front / heading).real
        if -12 < coming < GAP * sumo.vehicle.getSpeed(name) + 5:
            return False
    return True


def main(
    driven_by: Annotated[str, typer.Argument(help="person or limit")],
    folder: Annotated[Path, typer.Argument(help="The town's files, which are made if missing.")],
    laps: int = 1000,
    pace: Pace = Pace.REAL_TIME,
    van: Van = Van.NONE,
    seed: int = 0,
    traffic: Annotated[float, typer.Option(help="The share of the town's that comes.")] = 1,
) -> None:
    # Dying within a publish can leave Fast DDS's shared memory locked for the other side.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    town = Town(folder)
    files = "-n", str(town.network), "-r", str(town.routes), "--xml-validation=never"
    collisions = "action=warn", "check-junctions", "mingap-factor=0"
    quiet = "--no-warnings", "--no-step-log", "--time-to-teleport=-1"
    options = f"--step-length={STEP}", f"--seed={seed}", *(f"--collision.{e}" for e in collisions)
    sumo.start(["sumo", *files, *quiet, *options, f"--scale={traffic}"])
    sumo.simulationStep(60)
    stack = Stack(pace)
    for number in range(laps):
        lap = Lap(town, stack, number, driven_by == "person", van, seed)
        print(json.dumps(found := lap.drive()), flush=True)
        if found["result"] == "collision":
            stack.clear_collision()
        for _ in range(round(1 / STEP)):
            stack.advance()


if __name__ == "__main__":
    typer.run(main)
