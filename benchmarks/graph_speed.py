"""Throughput and latency of the real nodes over DDS."""

import itertools
import time
from array import array
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from selective_replay.ros import topics
from selective_replay.ros.conversions import policy_message, scene_message, time_message

from benchmarks.footprint import resident
from benchmarks.measuring import Row, dearer, faster, in_turn, seconds_each
from benchmarks.scaling import busy_scene
from studies.rigs.commands import PAPER
from studies.rigs.policies import constant_policy
from studies.rigs.probe import ENCODER, MESSAGE_ROWS, Feeder, Probe

ROUNDS, TRIPS = 7, 400


def sending() -> Iterator[Row]:
    with Probe() as probe:
        probe.start_node("replay_memory", PAPER, ENCODER)
        feeder = Feeder(probe, 10 * MESSAGE_ROWS)
        rivals = {
            "many": seconds_each(lambda: feeder.send(60, MESSAGE_ROWS, in_flight=2), 1),
            "one": seconds_each(lambda: feeder.send(2 * MESSAGE_ROWS, 1, in_flight=100), 1),
        }
        times = in_turn(rivals, 9)
    many, one = times["many"] / (60 * MESSAGE_ROWS), times["one"] / (2 * MESSAGE_ROWS)
    work = f"A transition into the memory node, {MESSAGE_ROWS} a message"
    yield faster(work, many, "one a message", one, " µs", 25)


class RoundTrip:
    def __init__(self, probe: Probe, prefix: str, objects: int) -> None:
        self._probe, self.gap = probe, False
        self.answer = probe.newest(topics.DECISION._replace(name=f"{prefix}decision"))
        self._publisher = probe.publisher(topics.SCENE._replace(name=f"{prefix}scene"))
        self._scene, self._ids = scene_message(busy_scene(objects)), itertools.count(1)
        self._scene.closed_loop = True
        self._velocities = np.array(self._scene.object_vx)

        def answered() -> object:
            self._publisher.publish(self._scene)
            return self.answer

        probe.until(answered)

    def place_ego(self, beyond_the_line: float, speed: float) -> None:
        scene = self._scene
        scene.ego_y = scene.path_y[0] = beyond_the_line - scene.ego_length / 2
        scene.ego_speed, scene.stop_line, scene.going = speed, -beyond_the_line, speed > 0

    def _move_on(self) -> None:
        """The cars drive on at changing speeds, so the shield predicts two motions for each."""
        scene, step = self._scene, next(self._ids)
        speeds = self._velocities * (1 + 0.1 * np.sin(step / 5 + np.arange(len(self._velocities))))
        places = (np.array(scene.object_x) + 0.2 * speeds + 200) % 400 - 200
        # In a gap, each car has just passed the path. It starts again there once it is far away.
        passed = np.copysign(np.where(places * speeds > 0, np.abs(places), 0).clip(min=5), speeds)
        scene.object_x = array("d", passed if self.gap else places)
        scene.object_vx = array("d", speeds)
        scene.id, scene.header.stamp = step, time_message(step * 200_000_000)

    def seconds(self) -> float:
        self._move_on()
        time.sleep(0.002)  # Scenes come by a clock, so each finds its node asleep.
        start = time.perf_counter()
        self._publisher.publish(self._scene)
        self._probe.until(lambda: self.answer[0].scene_id == self._scene.id)
        return time.perf_counter() - start


def latency() -> Iterator[Row]:
    """The learner is owed more updates than it can finish, so it never rests."""
    with Probe() as probe:
        nodes = {
            name: probe.start_node(name, PAPER, ENCODER, "learner.updates_per_transition=100")
            for name in ("replay_memory", "learner", "driver")
        }
        probe.start(str(Path(__file__).with_name("echo.py")))
        Feeder(probe, 10 * MESSAGE_ROWS).send(6, MESSAGE_ROWS, in_flight=1)
        driver, echo = RoundTrip(probe, "", 50), RoundTrip(probe, "echo/", 50)
        probe.until(lambda: driver.seconds() and driver.answer[0].policy_version > 2)
        version, start = driver.answer[0].policy_version, time.perf_counter()
        trips = in_turn({"driver": driver.seconds, "echo": echo.seconds}, ROUNDS * TRIPS)
        swaps = (driver.answer[0].policy_version - version) / (time.perf_counter() - start)
        megabytes = resident(nodes["driver"]) / 1e6
    yield from _percentiles(trips, f"50 objects, {swaps:.0f} new policies a second", 3)
    yield _drivers_memory(megabytes)


def shielded_latency() -> Iterator[Row]:
    """The onboard preset, with a policy that always goes, so that the shield judges every scene."""
    onboard = "vehicle.mode=shadow", "gate.enabled=false", "driver.max_scene_age=0"
    with Probe() as probe:
        node = probe.start_node("driver", *onboard)
        probe.start(str(Path(__file__).with_name("echo.py")))
        probe.publisher(topics.POLICY).publish(
            policy_message(constant_policy([1.0, 0, 0, 0, 0], 2), 2)
        )
        driver, echo = RoundTrip(probe, "", 100), RoundTrip(probe, "echo/", 100)
        probe.until(lambda: driver.seconds() and driver.answer[0].shielded)
        for driver.gap, case in ((False, "the shield vetoes"), (True, "the shield passes")):
            trips = in_turn({"driver": driver.seconds, "echo": echo.seconds}, ROUNDS * TRIPS)
            if driver.answer[0].shielded == driver.gap:
                raise RuntimeError(f"it is not so that {case}")
            yield from _percentiles(trips, f"100 objects, {case}", 4)
        # Too late to stop at the line, so the shield weighs going on, creeping and braking.
        driver.gap = False
        driver.place_ego(1.0, 2.5)
        trips = in_turn({"driver": driver.seconds, "echo": echo.seconds}, ROUNDS * TRIPS)
        yield from _percentiles(trips, "100 objects, shielded in mid-junction", 4)
        yield _drivers_memory(resident(node) / 1e6)


def _drivers_memory(megabytes: float) -> Row:
    work = "The driver's resident memory after that"
    return Row(work, f"{megabytes:.1f} MB", "", "", "under 150 MB", megabytes < 150)


def _percentiles(trips: dict[str, np.ndarray], case: str, most: float) -> Iterator[Row]:
    for name, percentile, limit in (("p99", 99, most), ("median", 50, None)):
        ours, bare = (
            np.percentile(each.reshape(ROUNDS, -1), percentile, axis=1) for each in trips.values()
        )
        work = f"Scene to decision, {name}, {case}"
        yield dearer(work, ours, "bare rclpy", bare, " ms", limit)
