"""SUMO in an Autoware vehicle's place, which speaks only Autoware's messages.

It keeps its distance, stops at a red light, rolls up to the main road, and sets off at 1 m/s2. With
`limit` it has no check of its own at that road, and obeys the velocity limit alone. With `person`
it waits for a long gap. It prints a JSON line for each lap.
"""

import cmath
import json
import signal
import sys
import time
from collections import deque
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
from selective_replay.scene.scene import lengths_along, nearest_on

from studies.drive_bags import MAP_SHIFT, MAP_TURN, PREDICTED, START, header, one_object, pose
from studies.rigs.foreign_messages import LIMITS
from studies.rigs.town import CENTRE_AHEAD, EXITS, LENGTH, Town

STEP, STEPS_A_CYCLE = 0.05, 2
ACCELERATION = DECELERATION = 1.0
CRUISING, ROLLING, CROSSING = 5.0, 1.5, 2.8
DELAY = 0.3
"""Seconds that a velocity limit takes to reach the wheels."""
RANGE, RED_SECONDS, LEADER_SECONDS, PATIENCE, GAP = 150.0, 22.0, 12.0, 180.0, 10.0
TOPICS = {
    "/localization/kinematic_state": ODOMETRY,
    "/planning/trajectory": "autoware_planning_msgs/msg/Trajectory",
    "/perception/object_recognition/objects": PREDICTED,
    "/clock": "rosgraph_msgs/msg/Clock",
}
ODOMETRY_TOPIC, TRAJECTORY_TOPIC, OBJECTS_TOPIC, CLOCK_TOPIC = TOPICS


def mapped(place: complex, heading: complex) -> tuple[complex, float]:
    return place * MAP_TURN + MAP_SHIFT, cmath.phase(heading * MAP_TURN)


def front_of(name: str) -> tuple[complex, complex]:
    """SUMO gives the front bumper, and degrees clockwise from north."""
    heading = cmath.exp(1j * np.radians(90 - sumo.vehicle.getAngle(name)))
    return complex(*sumo.vehicle.getPosition(name)), heading


class Stack:
    """Localisation, planning, perception and the velocity limit selector, as seen from outside."""

    def __init__(self, speed: float, seed: int) -> None:
        self._speed, self._rng = speed, np.random.default_rng(seed)
        node = rclpy.create_node("autoware", start_parameter_services=False)
        self._publishers = {
            name: node.create_publisher(message_type(kind), name, 1)
            for name, kind in TOPICS.items()
        }
        self.limits: dict[str, float] = {}
        latched = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        for kind, name, handle in (
            (LIMITS, "max_velocity_candidates", self._on_limit),
            (f"{LIMITS}ClearCommand", "clear_velocity_limit", self._on_clear),
        ):
            topic = f"/planning/scenario_planning/{name}"
            node.create_subscription(message_type(kind), topic, handle, latched)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self.now, self._due = time.time() - START, time.monotonic()
        self._names: dict[str, int] = {}
        self._numbers = count()

    def advance(self) -> None:
        sumo.simulationStep()
        self.now, self._due = self.now + STEP, self._due + STEP / (self._speed or 1)
        if self._speed:  # Having fallen behind, it does not rush to catch up.
            self._due = max(self._due, time.monotonic() - 0.02)
            self._send(CLOCK_TOPIC, {"clock": header(self.now, "")["stamp"]})
        self._executor.spin_once(timeout_sec=0)
        while (left := self._due - time.monotonic()) > 0:
            self._executor.spin_once(timeout_sec=left)

    def localise(self, speed: float) -> None:
        front, heading = front_of("ego")
        base = front - heading * (LENGTH / 2 + CENTRE_AHEAD) + self._error(0.02)
        fields = {
            "header": header(self.now, "map"),
            "child_frame_id": "base_link",
            "pose": {"pose": pose(*mapped(base, heading))},
            "twist": {"twist": {"linear": {"x": speed + self._error(0.02).real}}},
        }
        self._send(ODOMETRY_TOPIC, fields)

    def plan(self, way: np.ndarray, metres: float) -> None:
        line = np.interp(metres + np.arange(-10, 52, 1.5), lengths_along(way), way)
        points = [{"pose": pose(*mapped(*e))} for e in zip(line, np.gradient(line), strict=True)]
        self._send(TRAJECTORY_TOPIC, {"header": header(self.now, "map"), "points": points})

    def perceive(self) -> None:
        ego, objects = front_of("ego")[0], []
        present = sumo.vehicle.getIDList()
        self._names = {name: self._names.get(name) or 1 + next(self._numbers) for name in present}
        for name in sorted(set(present) - {"ego"}):
            (front, heading), vehicle = front_of(name), sumo.vehicle
            size = vehicle.getLength(name), vehicle.getWidth(name)
            if abs((centre := front - heading * size[0] / 2 + self._error(0.1)) - ego) > RANGE:
                continue
            speed = vehicle.getSpeed(name) + self._error(0.15).real
            fields = one_object(PREDICTED, self._names[name], *mapped(centre, heading), speed, size)
            poses = [pose(*mapped(centre + heading * speed * t, heading)) for t in range(11)]
            path = {"path": poses, "time_step": {"sec": 1}, "confidence": 1.0}
            fields["kinematics"]["predicted_paths"] = [path]
            objects.append(fields | {"classification": [{"label": 1, "probability": 1.0}]})
        self._send(OBJECTS_TOPIC, {"header": header(self.now, "map"), "objects": objects})

    def _error(self, size: float) -> complex:
        return complex(*self._rng.normal(0, size, 2))

    def _send(self, name: str, fields: dict[str, Any]) -> None:
        self._publishers[name].publish(encode(TOPICS[name], fields))

    def _on_limit(self, message: Any) -> None:
        self.limits[message.sender] = message.max_velocity

    def _on_clear(self, message: Any) -> None:
        if message.command:
            self.limits.pop(message.sender, None)


class Lap:
    """Of three laps, the first meets a red light and the second a queue."""

    def __init__(self, town: Town, stack: Stack, number: int, by_person: bool) -> None:
        self._stack, self._by_person = stack, by_person
        self._meets = ("red", "queue", "nothing")[number % 3]
        self._turn = list(EXITS)[(number + number // 3) % 3]
        self._way = town.way(self._turn)
        marks = town.lane("ST")[-1], town.lane("TJ")[-1], town.lane(EXITS[self._turn])[0]
        self._signal, self._line, self._exit = (nearest_on(self._way, at)[0] for at in marks)
        self._released = self._was_held = False
        self._limits = deque([np.inf], maxlen=round(DELAY / STEP))
        self._speed, self._began = CRUISING, stack.now
        route = self._turn if self._meets == "red" else f"{self._turn}_near"
        start = {"departSpeed": str(CRUISING), "departPos": "25" if self._meets == "red" else "8"}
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
        for step in range(round(PATIENCE / STEP)):
            nose = nearest_on(self._way, front_of("ego")[0])[0]
            change = (self._wanted(nose) - self._speed) / STEP
            self._speed = max(
                0.0, self._speed + STEP * np.clip(change, -DECELERATION, ACCELERATION)
            )
            sumo.vehicle.setSpeed("ego", self._speed)
            stack.advance()
            stack.localise(self._speed)
            if step % STEPS_A_CYCLE == 0:
                stack.plan(self._way, nose)
                stack.perceive()
            near = abs(nose - self._line) < 6
            waited += STEP * (near and self._speed < 0.1)
            stood += STEP * (not near and self._speed < 0.1)
            held_elsewhere += STEP * (bool(stack.limits) and nose < self._line - 8)
            if "ego" in sumo.simulation.getCollidingVehiclesIDList():
                result = "collision"
            elif nose > self._exit + 28:
                result = "success"
            if result != "timeout":
                break
        sumo.vehicle.remove("ego")
        seconds = {"waited": waited, "stood_elsewhere": stood, "held_elsewhere": held_elsewhere}
        return {"result": result, "turn": self._turn, "met": self._meets, **seconds}

    def _wanted(self, nose: float) -> float:
        def slowing(speed: float, metres: float) -> float:
            return np.sqrt(speed**2 + 1.6 * DECELERATION * max(0.0, metres))

        self._limits.append(min(self._stack.limits.values(), default=np.inf))
        self._was_held |= self._limits[0] == 0
        speeds = [CRUISING, self._limits[0]]
        if self._meets == "red" and self._stack.now < self._began + RED_SECONDS:
            speeds.append(slowing(0, self._signal - 1 - nose))
        leader = sumo.vehicle.getLeader("ego", 30)
        if leader and leader[0].startswith("leader"):
            speeds.append(slowing(0, leader[1]))
        if self._by_person:
            at_line = nose > self._line - 2.5 and self._speed < 0.05
            self._released |= at_line and _is_clear()
        else:
            self._released |= self._was_held or nose > self._line
        if not self._released:
            speeds.append(slowing(ROLLING, self._line - 8 - nose))
            speeds += [slowing(0, self._line - 1.5 - nose)] if self._by_person else []
        elif nose < self._exit + LENGTH:
            speeds.append(CROSSING)
        return min(speeds)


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
) -> None:
    # Dying within a publish can leave Fast DDS's shared memory locked for the other side.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    town = Town(folder)
    files = "-n", str(town.network), "-r", str(town.routes), "--xml-validation=never"
    collisions = "action=warn", "check-junctions", "mingap-factor=0"
    quiet = "--no-warnings", "--no-step-log", "--time-to-teleport=-1"
    options = f"--step-length={STEP}", f"--seed={seed}", *(f"--collision.{e}" for e in collisions)
    sumo.start(["sumo", *files, *quiet, *options])
    sumo.simulationStep(60)
    stack = Stack(speed, seed)
    for number in range(laps):
        print(json.dumps(Lap(town, stack, number, driven_by == "person").drive()), flush=True)
        for _ in range(round(1 / STEP)):
            stack.advance()


if __name__ == "__main__":
    typer.run(main)
