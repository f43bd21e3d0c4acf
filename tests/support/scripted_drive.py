"""Five laps of one mapped junction, with one pass of each kind, and a judge of them."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pytest
from shapely import affinity, box

from selective_replay.persistence.disk import Disk
from selective_replay.run.crossing_log import ONBOARD_BYTES, CrossingLog
from selective_replay.run.folder import RunFolder
from selective_replay.vehicle.clip_store import ClipStore

from studies.drive_bags import AUTOWARE, write_bag
from tests.support.road import PEDESTRIAN, Car, Thing, crossing_car

RESULTS = ["through", "withdrawn", "stuck", "not assessed", "collided"]
LINE, LANE, EXIT = 0.0, 12.5, 20.0
"""Where the car's centre is at the stop line, at the lane's middle, and when it is through."""
JUNCTION = 3.5
"""The `start` of the map's junction that gives those."""


@dataclass
class RecordingCar(Car):
    """It notes what it would have published, and where it and everything else really were."""

    blind: bool = False
    recorded: list = field(default_factory=list)
    laps: list = field(default_factory=list)

    @property
    def objects_due(self):
        return super().objects_due and not self.blind

    def step(self, command):
        super().step(command)
        self.recorded.append((self.time, "/odom", self.odometry()))
        if self.objects_due:
            self.recorded.append((self.time, "/objects", self.objects()))
        self.laps[-1].append((self.time, self.x, self.speed, list(self.things)))

    def write_bag(self, folder):
        write_bag(folder, AUTOWARE, self.recorded)
        return folder


def keeping(rig, run):
    """Have a rig keep its clips in a run's folder."""
    (folder := RunFolder(run)).adopt(rig.settings, Disk())
    rig.store = ClipStore.within(folder.clips, rig.settings.run)
    return rig


def kept(rig, run):
    """End a rig's drive, and return the log of its passes."""
    rig.finish()
    log = CrossingLog(RunFolder(run).crossings, Disk(), ONBOARD_BYTES)
    for record in rig.pilot.records:
        log.add(record)
    return log


def begin_lap(driven, *things):
    """The car is put back at the line, with a break in its odometry."""
    car = driven.car
    car.time, car.x, car.speed, car.override = car.time + 5, LINE, 0.0, None
    car.things = [make(car.time) for make in things]
    car.laps.append([])


def finish_lap(driven):
    driven.until(lambda: driven.car.x > EXIT + 3)
    driven.drive(0.3)


def lap_through(driven):
    begin_lap(driven, lambda now: crossing_car(LANE, now + 3))
    finish_lap(driven)


def lap_with_a_collision(driven):
    """The other car appears so late that nothing helps."""
    car = driven.car
    begin_lap(driven)
    driven.until(lambda: car.x > 9)
    car.things = [crossing_car(car.x + 3, car.time + 0.6, until=car.time + 1)]
    driven.drive(3)


def drive_all_kinds(driven):
    """`driven` is a `Rig` or a `Live`, whose policy always goes unless the shield objects."""
    driven.car = car = RecordingCar()
    lap_through(driven)

    begin_lap(driven)
    driven.until(lambda: car.speed > 2.3)
    car.things = [crossing_car(LANE, car.time + 2.2), crossing_car(LANE, car.time + 3)]
    finish_lap(driven)

    begin_lap(driven)
    driven.until(lambda: car.x > 5)
    car.things = [Thing(complex(LANE + 3), **PEDESTRIAN)]
    driven.until(lambda: car.speed == 0)
    driven.drive(1)
    car.things = []
    finish_lap(driven)

    begin_lap(driven)
    car.blind = True
    driven.drive(0.5)
    car.override = 8
    finish_lap(driven)
    car.blind = False

    lap_with_a_collision(driven)
    return car


def check_rows(rows, car, metres=0.05):
    assert [each["result"] for each in rows] == RESULTS, rows
    assert [each["min_gap"] for each in rows] == [
        gap and pytest.approx(gap, abs=metres) for gap in map(smallest_gap, car.laps)
    ]
    assert [bool(each["why"]) for each in rows] == [each != "through" for each in RESULTS]
    assert {each["lanelet"] for each in rows} == {rows[0]["lanelet"]} != {None}


def smallest_gap(lap):
    """By Shapely, from the true places, a hundred times a second until the car is through."""
    gaps = []
    for (then, before, _, _), (now, x, _, things) in pairwise(lap):
        for time in np.linspace(then, now, 6) if before < EXIT else ():
            centre = np.interp(time, (then, now), (before, x))
            gaps += [
                _footprint(centre, 0, (5, 1.8)).distance(
                    _footprint(e.place_at(time), e.yaw, e.size)
                )
                for e in things
                if e.since <= time <= e.until
            ]
    return min(gaps, default=None)


def _footprint(centre, yaw, size):
    shape = affinity.rotate(box(*-np.array(size) / 2, *np.array(size) / 2), yaw, use_radians=True)
    return affinity.translate(shape, centre.real, centre.imag)
