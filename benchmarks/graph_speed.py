"""Throughput and latency of the real nodes over DDS."""

import itertools
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from commands import PAPER
from footprint import resident
from measuring import Row, dearer, faster, in_turn, seconds_each
from probe import MESSAGE_ROWS, Feeder, Probe
from scaling import busy_scene

from selective_replay.ros import topics
from selective_replay.ros.driving_messages import scene_message

ROUNDS, TRIPS = 7, 400


def intake() -> Iterator[Row]:
    with Probe() as probe:
        probe.start_node("replay_memory", PAPER)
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
    def __init__(self, probe: Probe, prefix: str) -> None:
        self._probe = probe
        self.answer = probe.newest(topics.DECISION._replace(name=f"{prefix}decision"))
        self._publisher = probe.publisher(topics.SCENE._replace(name=f"{prefix}scene"))
        self._scene, self._ids = scene_message(busy_scene(50)), itertools.count(1)

        def answered() -> object:
            self._publisher.publish(self._scene)
            return self.answer

        probe.until(answered)

    def seconds(self) -> float:
        time.sleep(0.002)  # Scenes come by a clock, so each finds its node asleep.
        self._scene.id = next(self._ids)
        start = time.perf_counter()
        self._publisher.publish(self._scene)
        self._probe.until(lambda: self.answer[0].scene_id == self._scene.id)
        return time.perf_counter() - start


def latency() -> Iterator[Row]:
    """The learner is owed more updates than it can finish, so it never rests."""
    with Probe() as probe:
        nodes = {
            name: probe.start_node(name, PAPER, "learner.updates_per_transition=100")
            for name in ("replay_memory", "learner", "driver")
        }
        probe.start(str(Path(__file__).with_name("echo.py")))
        Feeder(probe, 10 * MESSAGE_ROWS).send(6, MESSAGE_ROWS, in_flight=1)
        driver, echo = RoundTrip(probe, ""), RoundTrip(probe, "echo/")
        probe.until(lambda: driver.seconds() and driver.answer[0].policy_version > 2)
        version, start = driver.answer[0].policy_version, time.perf_counter()
        trips = in_turn({"driver": driver.seconds, "echo": echo.seconds}, ROUNDS * TRIPS)
        swaps = (driver.answer[0].policy_version - version) / (time.perf_counter() - start)
        megabytes = resident(nodes["driver"]) / 1e6
    for name, percentile, limit in (("p99", 99, 3), ("median", 50, None)):
        ours, bare = (
            np.percentile(each.reshape(ROUNDS, -1), percentile, axis=1) for each in trips.values()
        )
        work = f"Scene to decision, {name}, 50 objects, {swaps:.0f} new policies a second"
        yield dearer(work, ours, "bare rclpy", bare, " ms", limit)
    work = "The driver's resident memory after that"
    yield Row(work, f"{megabytes:.1f} MB", "", "", "under 120 MB", megabytes < 120)
