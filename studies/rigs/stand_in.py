"""SUMO in a vehicle's place. It publishes odometry, a path, objects and a request.

Behind `person` a careful driver crosses, and behind `commands` it follows the adapter's speed.
It prints how each crossing ended. Lines on its standard input change its clock:
`silent`, `running`, `back` and `speed N`.
"""

import cmath
import heapq
import select
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import count, islice, takewhile
from typing import Annotated

import numpy as np
import rclpy
import typer
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from selective_replay.crossing.actions import STEP_SECONDS
from selective_replay.datasets.rosbag2.codec import encode
from selective_replay.datasets.rosbag2.plan import ODOMETRY, REQUEST, TF
from selective_replay.ros.topics import STATIC, STATUS, message_type
from selective_replay.scene.scene import Scene
from selective_replay.seeds import traffic_seed
from selective_replay.worlds.tasks import load_task

from studies.drive_bags import (
    AUTOWARE,
    LIDAR,
    MAP_SHIFT,
    MAP_TURN,
    REQUEST_TOPIC,
    START,
    Recorded,
    Sensors,
    header,
    pose,
    transform,
)
from studies.rigs.sumo_drives import FILMED_METRES, PATIENCE, Drive, FilmedWorld, drives

PAUSE = 1.0
"""Seconds of silence between junctions."""
STEP_BACK = 1000.0
STEPS_BETWEEN_PATHS = 10
"""A planner repeats its path, and the first may be sent before DDS has found the adapter."""


class SteadySensors(Sensors):
    """For drives that come a step at a time, whose messages must keep their beat."""

    def _clock(self, end: float, rate: float) -> np.ndarray:
        times = np.arange(0.5 / rate, end, 1 / rate)
        return times + self._rng.normal(0, 0.002 * self.noise, len(times)).clip(-0.005, 0.005)


def path_of(scene: Scene, now: float) -> Recorded:
    points = (scene.path[0] + 1j * scene.path[1]) * MAP_TURN + MAP_SHIFT
    poses = [{"pose": pose(point, cmath.phase(MAP_TURN))} for point in points]
    return now, "/path", {"header": header(now, "map"), "poses": poses}


class StandIn:
    def __init__(self, kind: str, speed: float, seed: int, own_clock: bool, silent: bool) -> None:
        self._speed, self._seed, self._silent = speed, seed, silent
        self._sensors = SteadySensors(kind, seed=seed)
        self._types = {"/odom": ODOMETRY, "/objects": kind, "/path": "nav_msgs/msg/Path"}
        self._types |= {"/tf_static": TF, "/clock": "rosgraph_msgs/msg/Clock"}
        self._types[REQUEST_TOPIC] = REQUEST
        node = rclpy.create_node("stand_in", start_parameter_services=False)
        self._publishers = {
            name: node.create_publisher(
                message_type(each), name, STATIC if "tf" in name else STATUS
            )
            for name, each in self._types.items()
        }
        twist = message_type("geometry_msgs/msg/TwistStamped")
        node.create_subscription(twist, "command", self._on_command, STATUS)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self._wanted_speed, self._own_clock = 0.0, own_clock
        self._send("/tf_static", transform(0, "base_link", "lidar", LIDAR, 0))
        self._now = self._played = self._clocked = time.time() - START
        self._due, self._steps_back = time.monotonic(), False

    def behind_a_person(self, task: str) -> Iterator[str]:
        for drive in drives(task, self._seed):
            self._play([path_of(drive.scenes[0], self._now), *self._record(drive.scenes)])
            yield "success"
            self._pause()

    def by_commands(self, tasks: list[str]) -> Iterator[str]:
        """The tasks take turns, on traffic that no run was trained on."""
        with closing(FilmedWorld()) as world:
            for episode in count():
                task = load_task(tasks[episode % len(tasks)])
                scene = world.reset(task, traffic_seed(self._seed, episode, test=True))
                yield self._cross(world, scene)
                self._pause()

    def _cross(self, world: FilmedWorld, scene: Scene) -> str:
        """SUMO is a step ahead of what is published, so a command takes up to 0.2 s to act."""
        self._wanted_speed, queued = 0.0, []
        for step in range(round(PATIENCE / STEP_SECONDS)):
            if step % STEPS_BETWEEN_PATHS == 0:
                self._play([path_of(scene, self._now)])
            self._send(REQUEST_TOPIC, {"data": True})
            crashed, travelled, after = world.roll(self._wanted_speed)
            queued = list(heapq.merge(queued, self._record([scene, after]), key=lambda m: m[0]))
            due = list(takewhile(lambda message: message[0] <= self._now, queued))
            self._play(due)
            scene, queued = after, queued[len(due) :]
            if crashed or travelled >= FILMED_METRES:
                return "collision" if crashed else "success"
        return "timeout"

    def _record(self, scenes: list[Scene]) -> list[Recorded]:
        start, self._now = self._now, self._now + STEP_SECONDS * (len(scenes) - 1)
        return self._sensors.record(Drive(0, 0, scenes), start)

    def _pause(self) -> None:
        self._now += PAUSE
        if self._steps_back:
            self._now, self._played = self._now - STEP_BACK, self._played - STEP_BACK
            self._steps_back = False

    def _play(self, messages: list[Recorded]) -> None:
        for at, name, fields in messages:
            self._due += (at - self._played) / self._speed
            self._played = at
            if self._own_clock:  # Having fallen behind, it does not rush to catch up.
                self._due = max(self._due, time.monotonic() - 0.02)
            while (left := self._due - time.monotonic()) > 0:
                self._executor.spin_once(timeout_sec=left)
            if self._own_clock and not self._silent and abs(at - self._clocked) > 0.1:
                self._send("/clock", {"clock": header(at, "")["stamp"]})
                self._clocked = at
            self._send(name, fields)
            self._obey()

    def _send(self, name: str, fields: dict[str, object]) -> None:
        self._publishers[name].publish(encode(self._types[name], fields))

    def _on_command(self, message: object) -> None:
        self._wanted_speed = message.twist.linear.x

    def _obey(self) -> None:
        while select.select([0], [], [], 0)[0]:
            match sys.stdin.buffer.raw.readline().decode().split():
                case ["silent" | "running" as state]:
                    self._silent = state == "silent"
                case ["back"]:
                    self._steps_back = True
                case ["speed", factor]:
                    self._speed = float(factor)
                case _:  # Whoever started it has gone.
                    sys.exit()


def main(
    driven_by: Annotated[str, typer.Argument(help="person or commands")],
    tasks: list[str],
    crossings: int = 1000,
    speed: Annotated[float, typer.Option(help="Publish /clock, this much faster than time.")] = 0,
    silent: Annotated[bool, typer.Option(help="Begin without /clock.")] = False,
    kind: str = AUTOWARE,
    seed: int = 0,
) -> None:
    # Dying within a publish can leave Fast DDS's shared memory locked for the other side.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    vehicle = StandIn(kind, speed or 1, seed, own_clock=bool(speed), silent=silent)
    endings = (
        vehicle.behind_a_person(*tasks) if driven_by == "person" else vehicle.by_commands(tasks)
    )
    for ending in islice(endings, crossings):
        print(ending, flush=True)


if __name__ == "__main__":
    typer.run(main)
