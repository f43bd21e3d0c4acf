"""What keeping clips adds to the time from a scene to its decision, on a vehicle.

python -m benchmarks.clip_cost
"""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from selective_replay.datasets.rosbag2.codec import decode, described, encode
from selective_replay.datasets.rosbag2.plan import ODOMETRY
from selective_replay.evaluation.evaluate import agent_for, load_policy
from selective_replay.perception.messages import read_objects, twist_frame_of
from selective_replay.perception.odometry import Odometer, read_odometry
from selective_replay.settings.loading import load_settings
from selective_replay.vehicle.clip_store import ClipStore
from selective_replay.vehicle.lessons import Lessons
from selective_replay.vehicle.pilot import DecisionRequest, Pilot
from selective_replay.vehicle.surroundings import Surroundings

from benchmarks.measuring import HEADER, Row, dearer, in_turn
from studies.drive_bags import AUTOWARE, header, one_object, pose
from studies.rigs.tables import print_table

ROUNDS, PASSES_A_ROUND, CARS = 15, 3, 30
STEP, WAIT, CROSSING_LENGTH = 0.1, 4.0, 20.0
PATH = "nav_msgs/msg/Path"


def _message(kind: str, fields: dict[str, Any]) -> Any:
    return decode(described("/topic", kind), encode(kind, fields))


class ShadowDrive(ExitStack):
    """The adapter's pilot and worker process, and the driver's agent, with no DDS between them.

    One junction follows another at once, so the worker is busy with a pass during the next.
    """

    def __init__(self, *assignments: str) -> None:
        super().__init__()
        own = "vehicle.mode=shadow", "driver.shield=true"
        settings = load_settings(
            None, [*own, f"vehicle.crossing_length={CROSSING_LENGTH}", *assignments]
        )
        self.store = ClipStore.within(Path(self.enter_context(TemporaryDirectory())), settings.run)
        self._lessons = self.enter_context(closing(Lessons(settings, self.store)))
        self._agent = agent_for(load_policy("base", settings), {}, settings)
        self._surroundings = Surroundings(settings.vehicle, twist_frame_of(AUTOWARE, "auto"))
        self._asked: deque[DecisionRequest] = deque()
        self._pilot = Pilot(
            settings.vehicle,
            settings.driver,
            self._surroundings,
            self._asked.append,
            lambda report, chooser: None,
        )
        self._odometer, self._time, self._x = Odometer(), 0.0, 0.0
        self.rounds: list[list[float]] = []
        """The seconds that each decision took."""

    def round(self) -> float:
        self.rounds.append([])
        for _ in range(PASSES_A_ROUND):
            self._pass()
        self._learn(wait=60)  # Or this worker would slow the rival's round.
        return float(np.median(self.rounds[-1]))

    def _pass(self) -> None:
        """A person waits at the line, crosses, and brakes for the next line."""
        line, rising = self._x, np.arange(0, 8, 2.5 * STEP)
        path = {"poses": [{"pose": pose(complex(line + x), 0)} for x in (-10, 200)]}
        self._surroundings.add_path(PATH, _message(PATH, path | {"header": header(0, "map")}))
        for speed in (*np.zeros(round(WAIT / STEP)), *rising, *np.full(20, 8), *rising[::-1]):
            self._time, self._x = self._time + STEP, self._x + speed * STEP
            self._step(float(speed), line)

    def _step(self, speed: float, line: float) -> None:
        stamped = {"header": header(self._time, "map")}
        motion = {
            "pose": {"pose": pose(complex(self._x), 0)},
            "twist": {"twist": {"linear": {"x": speed}}},
        }
        if now := self._odometer.add(read_odometry(_message(ODOMETRY, stamped | motion))):
            self._pilot.follow(now, self._x < line + CROSSING_LENGTH)
        for finished in self._pilot.finished():
            self._lessons.submit(finished)
        objects = _message(AUTOWARE, stamped | {"objects": list(self._traffic())})

        start, decided = time.perf_counter(), False
        self._pilot.see(read_objects(AUTOWARE, objects))
        while self._asked:
            request, decided = self._asked.popleft(), True
            self._pilot.answer(request.id, self._agent.decide(request.scene))
        if decided:
            self.rounds[-1].append(time.perf_counter() - start)
        self._learn()

    def _traffic(self) -> Iterator[dict[str, Any]]:
        """Cars on the lanes beside the vehicle's own, so that none ever hits it."""
        for number in range(CARS):
            lane, speed = (4, 8, -4, -8, 12)[number % 5], 6.0 + number % 5
            laps, ahead = divmod(7 * number + speed * self._time - self._x, 210)
            name, place = number + CARS * (int(laps) % 1000), self._x + ahead - 105 + 1j * lane
            yield one_object(AUTOWARE, name, place, 0, speed, (4.5, 1.8))

    def _learn(self, wait: float = 0.0) -> None:
        for lesson in self._lessons.done(wait):
            self._pilot.learn(lesson)
        self._pilot.records.clear()


def clips() -> Iterator[Row]:
    with ShadowDrive() as keeping, ShadowDrive("run.clips=0") as without:
        in_turn({"with": keeping.round, "without": without.round}, ROUNDS)
        kept = len(keeping.store.files())
        if kept < ROUNDS * PASSES_A_ROUND or without.store.files():
            raise RuntimeError(f"only {kept} clips were kept, or some in spite of run.clips=0")
    for name, percentile in (("median", 50), ("p99", 99)):
        ours, bare = (
            np.array([np.percentile(each, percentile) for each in drive.rounds[1:]])
            for drive in (keeping, without)
        )
        work = f"Objects to decision while clips are kept, {name}, {CARS} objects"
        yield dearer(work, ours, "run.clips=0", bare, " ms", 1.1)


if __name__ == "__main__":
    print_table(HEADER, (row.cells() for row in clips()))
