"""A car on a straight road along x, the things around it, and the messages that it would send."""

import cmath
import math
from dataclasses import dataclass, field

from selective_replay.datasets.rosbag2.codec import decode, described, encode

from studies.drive_bags import AUTOWARE, VISION, header, one_object, pose

STEP = 0.05
PEDESTRIAN = {"size": (0.5, 0.5), "label": 7}
ACROSS = math.pi / 2


def message(kind, fields):
    """Return it as it would be read from a bag."""
    return decode(described("/topic", kind), encode(kind, fields))


def merged(fields, changes):
    if not (isinstance(fields, dict) and isinstance(changes, dict)):
        return changes
    return fields | {name: merged(fields.get(name), value) for name, value in changes.items()}


@dataclass
class Thing:
    """It is at `place` at the time `at`, and in the messages from `since` to `until`."""

    place: complex
    yaw: float = 0.0
    speed: float = 0.0
    size: tuple = (4.5, 1.8)
    label: int = 1
    acceleration: float = 0.0
    at: float = 0.0
    since: float = -math.inf
    until: float = math.inf
    changes: dict = field(default_factory=dict)
    noise: object = None
    """A random generator, for the errors of `drive_bags.Sensors`."""

    def place_at(self, time):
        gone = max(0, time - self.at)
        metres = self.speed * (time - self.at) + self.acceleration * gone**2 / 2
        return self.place + metres * cmath.exp(1j * self.yaw)

    def touches(self, x, time):
        """Whether it overlaps a car of 5 m by 1.8 m at x. It must face along an axis."""
        along, across = self.size[:: -1 if abs(math.sin(self.yaw)) > 0.5 else 1]
        apart = self.place_at(time) - x
        near = abs(apart.real) < (5 + along) / 2 and abs(apart.imag) < (1.8 + across) / 2
        return near and self.since <= time <= self.until

    def fields(self, kind, name, time, misplaced=0j):
        place = self.place_at(time) + misplaced
        speed = self.speed + self.acceleration * max(0, time - self.at)
        if self.noise:
            place += complex(*self.noise.normal(0, 0.15, 2))
            speed += self.noise.normal(0, 0.2)
        fields = one_object(kind, name, place, self.yaw, speed, self.size)
        if kind == AUTOWARE:
            fields["classification"] = [{"label": self.label, "probability": 1.0}]
        return merged(fields, self.changes)


def crossing_car(x, arrives, speed=15.0, **options):
    return Thing(complex(x), ACROSS, speed, at=arrives, **options)


@dataclass
class Car:
    """Its centre starts at the origin. It takes silence for "hold"."""

    acceleration: float = 2.6
    deceleration: float = 3.0
    kind: str = AUTOWARE
    time: float = 0.0
    x: float = 0.0
    speed: float = 0.0
    things: list = field(default_factory=list)
    override: float | None = None
    """The speed that a person or another system wants, whatever is commanded."""
    clock_error: float = 0.0
    misplaced: complex = 0j
    """The error of its localisation, which its perception shares."""
    hits: tuple = ()

    def step(self, command):
        wanted = (command or 0.0) if self.override is None else self.override
        change = min(self.acceleration * STEP, max(-self.deceleration * STEP, wanted - self.speed))
        self.x += (self.speed + change / 2) * STEP
        self.time, self.speed = round(self.time + STEP, 6), self.speed + change
        self.hits += tuple(each for each in self.things if each.touches(self.x, self.time))

    @property
    def objects_due(self):
        return round(self.time / STEP) % 2 == 0

    def odometry(self):
        return {
            "header": header(self.time + self.clock_error, "map"),
            "pose": {"pose": pose(self.x + self.misplaced, 0)},
            "twist": {"twist": {"linear": {"x": self.speed}}},
        }

    def objects(self):
        found = [
            thing.fields(self.kind, name, self.time, self.misplaced)
            for name, thing in enumerate(self.things)
            if thing.since <= self.time <= thing.until
        ]
        name = "detections" if self.kind == VISION else "objects"
        return {"header": header(self.time + self.clock_error, "map"), name: found}

    def path(self, points=(-10, 1000)):
        poses = [{"pose": pose(complex(point), 0)} for point in points]
        return {"header": header(self.time + self.clock_error, "map"), "poses": poses}
