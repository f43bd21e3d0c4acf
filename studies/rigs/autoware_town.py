"""The stand-in for Autoware in a SUMO town, as a ROS node that speaks only Autoware's messages.

It keeps its distance and stops at a red light. With `limit` it has no check of its own at the main
road, and obeys the velocity limit alone. With `person` it waits for a long gap. It prints a JSON
line for each lap.
"""

import cmath
import json
import math
import signal
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import libsumo as sumo
import numpy as np
import rclpy
import typer
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions

from selective_replay.datasets.rosbag2.codec import encode
from selective_replay.datasets.rosbag2.plan import ODOMETRY
from selective_replay.ros.topics import message_type
from selective_replay.scene.scene import nearest_on

from studies.drive_bags import MAP_SHIFT, MAP_TURN, PREDICTED
from studies.rigs import autoware_stand_in as autoware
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
    "/planning/scenario_planning/max_velocity": LIMITS,
    CLOCK_TOPIC: "rosgraph_msgs/msg/Clock",
}


def front_of(name: str) -> tuple[complex, complex]:
    """SUMO gives the front bumper, and degrees clockwise from north."""
    heading = cmath.exp(1j * np.radians(90 - sumo.vehicle.getAngle(name)))
    return complex(*sumo.vehicle.getPosition(name)), heading


class Stack:
    """The stand-in's topics, and its clock."""

    def __init__(self, speed: float) -> None:
        self._speed, self.selector = speed, autoware.Selector()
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
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self.now, self._due = time.time(), time.monotonic()
        self._names: dict[str, int] = {}
        self._numbers = count()

    def advance(self) -> None:
        sumo.simulationStep()
        self.now, self._due = self.now + STEP, self._due + STEP / (self._speed or 1)
        if self._speed:  # Having fallen behind, it does not rush to catch up.
            self._due = max(self._due, time.monotonic() - 0.02)
            stamp = {"sec": int(self.now), "nanosec": int(self.now % 1 * 1e9)}
            self.send(CLOCK_TOPIC, lambda _: {"clock": stamp})
        self._executor.spin_once(timeout_sec=0)
        while (left := self._due - time.monotonic()) > 0:
            self._executor.spin_once(timeout_sec=left)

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
        if (publisher := self._publishers[name]).get_subscription_count():
            publisher.publish(encode(TOPICS[name], fields_at(self.now)))


class Lap:
    """Of three laps, the first meets a red light and the second a queue."""

    def __init__(self, town: Town, stack: Stack, number: int, by_person: bool) -> None:
        self._stack, self._number, self._waits = stack, number, by_person
        self._meets = ("red", "queue", "nothing")[number % 3]
        self._turn = list(EXITS)[(number + number // 3) % 3]
        self._way = town.way(self._turn)
        marks = town.lane("ST")[-1], town.lane("TJ")[-1], town.lane(EXITS[self._turn])[0]
        self._signal, self._line, self._exit = (nearest_on(self._way, at)[0] for at in marks)
        self._began = stack.now
        route = self._turn if self._meets == "red" else f"{self._turn}_near"
        start = {"departSpeed": "4", "departPos": "25" if self._meets == "red" else "8"}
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
        for step in range(round(PATIENCE / STEP)):
            car.advance()
            sumo.vehicle.setSpeed("ego", car.speed)
            stack.advance()
            stack.send(autoware.ODOMETRY_TOPIC, car.odometry)
            nose = car.metres + NOSE
            if step % round(CYCLE / STEP) == 0:
                car.cycle(stack.now, stack.actors(), self._stop(nose, car.speed) - NOSE)
                stack.send(autoware.OBJECTS_TOPIC, car.objects)
            if step % round(PLAN_SECONDS / STEP) == 0:
                stack.send(autoware.UNCUT_TOPIC, partial(car.uncut_trajectory, every=15))
                stack.send(autoware.TRAJECTORY_TOPIC, car.trajectory)
            near = abs(nose - self._line) < 6
            waited += STEP * (near and car.speed < 0.1)
            stood += STEP * (not near and car.speed < 0.1)
            held_elsewhere += STEP * (stack.selector.hardest()[0] == 0 and nose < self._line - 15)
            if "ego" in sumo.simulation.getCollidingVehiclesIDList():
                result = "collision"
            elif nose > self._exit + 28:
                result = "success"
            if result != "timeout":
                break
        sumo.vehicle.remove("ego")
        seconds = {"waited": waited, "stood_elsewhere": stood, "held_elsewhere": held_elsewhere}
        return {"result": result, "turn": self._turn, "met": self._meets, **seconds}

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
    speed: Annotated[float, typer.Option(help="Publish /clock, this much faster than time.")] = 0,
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
    stack = Stack(speed)
    for number in range(laps):
        print(json.dumps(Lap(town, stack, number, driven_by == "person").drive()), flush=True)
        for _ in range(round(1 / STEP)):
            stack.advance()


if __name__ == "__main__":
    typer.run(main)
