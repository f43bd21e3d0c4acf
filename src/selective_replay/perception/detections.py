"""The objects of one message, whatever its type, and placing them in another frame."""

import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from selective_replay.errors import InputError
from selective_replay.perception.poses import Row, frame_name, matrices, pose_row, seconds, yaws
from selective_replay.scene.objects import STANDING_SPEED, Label, Objects, PredictedPath
from selective_replay.scene.scene import MAX_CORNERS, MAX_CORNERS_IN_ALL, MAX_MAGNITUDE, MAX_OBJECTS

IMPROBABLE = 0.1
"""The probability of existing below which an object is left out. Exactly 0 means not filled in."""
VULNERABLE_SHARE = 0.25
TOP_SPEED, TOP_ACCELERATION, TOP_TURN_RATE = 150.0, 20.0, 10.0
USUAL_SIZES = np.full((len(Label), 2), (4.5, 1.8))
"""By class: the length and width of an object whose message gives none."""
USUAL_SIZES[[Label.TRUCK, Label.BUS, Label.TRAILER]] = 12.0, 2.5
USUAL_SIZES[[Label.MOTORCYCLE, Label.BICYCLE]] = 2.0, 0.8
USUAL_SIZES[[Label.UNKNOWN, Label.PEDESTRIAN, Label.ANIMAL]] = 0.6
MAX_PATHS, MAX_PATH_POSES = 20, 200
UNSTATED = (math.nan,) * 3


class Detection(NamedTuple):
    """One object as its message gives it. `pose`, `twist` and `accel` are geometry_msgs'."""

    name: Hashable
    pose: Any
    size: tuple[float, float, float]
    label: Label
    twist: Any = None
    accel: Any = None
    tracked: bool = True
    """If not, its twist counts only where its positions bear it out."""
    cylinder: bool = False
    outline: np.ndarray | None = None
    """Its corners as x + iy in its own axes, which need not surround its pose."""
    paths: Sequence[tuple[float, Sequence[Any]]] = ()
    """For each predicted path, the seconds between its poses, and those, as messages or rows."""
    improbable: bool = False
    """Such an object counts only if its track is established, as when it is briefly hidden."""


class Placed(NamedTuple):
    objects: Objects
    """Their velocities are as stated, even where not `velocity_known`."""
    bottom: np.ndarray
    """The height of each object's underside."""


class Detections:
    """One message's objects, still in its own frame. A bad value spoils only its own object."""

    def __init__(self, header: Any, found: Iterable[Detection]) -> None:
        self.time, self.frame = seconds(header.stamp), frame_name(header.frame_id)
        given = list(islice(found, MAX_OBJECTS + 1))
        if len(given) > MAX_OBJECTS:
            raise InputError(f"it holds more than {MAX_OBJECTS:,} objects")
        table = np.array([_numbers(each) for each in given], np.float64).reshape(-1, 19)
        table[~(np.abs(table) < MAX_MAGNITUDE)] = np.nan
        stated = np.array([each.twist is not None for each in given], bool)
        lost = np.isnan(table[:, :2]).any(axis=1)
        spoilt = np.isnan(table[:, :10]).any(axis=1) | (np.isnan(table[:, 10:12]).any(1) & stated)
        self.spoilt = int(spoilt.sum())
        """How many objects held NaN, an infinity or a value beyond 1e9."""
        if len(given) and lost.all():
            raise InputError("no object in it has a position: all are NaN, or beyond 1e9")
        self._table, self._found = table[~lost], [given[row] for row in np.flatnonzero(~lost)]
        self.names = [each.name for each in self._found]
        self.improbable = np.array([each.improbable for each in self._found], bool)
        self._paths = [(n, *path) for n, each in enumerate(self._found) for path in _tables(each)]
        self._found = [each._replace(paths=()) if each.paths else each for each in self._found]

    def placed(self, transform: np.ndarray, twist_frame: str) -> Placed:
        """Return them in the frame that `transform` leads to, with their rows as ids."""
        table, found = self._table, self._found
        poses = transform @ matrices(np.nan_to_num(table[:, :7]))
        axes = poses[:, :3, :3] if twist_frame == "object" else transform[:3, :3]
        vectors = axes @ np.nan_to_num(table[:, 10:]).reshape(-1, 3, 3).transpose(0, 2, 1)
        velocity, acceleration, _ = (vectors[:, 0] + 1j * vectors[:, 1]).T
        unoriented = np.isnan(table[:, 3:7].sum(axis=1))
        stated = ~(np.isnan(table[:, 10:12]).any(axis=1) | unoriented) & (twist_frame != "none")
        stated &= np.abs(velocity) < TOP_SPEED
        known = stated & np.array([each.tracked for each in found], bool)

        label = np.array([each.label for each in found], np.uint8)
        yaw, sizes = _upright(poses, table[:, 7:10])
        footprint = np.where(sizes[:, :2] > 0, sizes[:, :2], USUAL_SIZES[label])
        cylinder = np.array([each.cylinder for each in found], bool) | unoriented
        footprint[unoriented] = np.hypot(*footprint[unoriented].T)[:, None]
        velocity = np.where(stated, velocity, 0)
        course = np.where(np.abs(velocity) < STANDING_SPEED, yaw, np.angle(velocity))
        along = (acceleration * np.exp(-1j * course)).real
        boxes = np.column_stack((poses[:, :2, 3], yaw, velocity.real, velocity.imag, footprint))
        outline = _fit_outlines(boxes, found, unoriented)
        objects = Objects.of(
            np.arange(len(found)),
            boxes,
            label=label,
            velocity_known=known,
            acceleration=_rate(along, known, TOP_ACCELERATION),
            turn_rate=_rate(vectors[:, 2, 2], known, TOP_TURN_RATE),
            cylinder=cylinder,
            outline=outline,
        )
        for row, path in _placed_paths(self._paths, transform, poses, boxes):
            objects.paths[row] = *(objects.paths[row] or ()), path
        return Placed(objects, poses[:, 2, 3] - np.nan_to_num(sizes[:, 2]) / 2)


def likeliest(chances: Iterable[tuple[Label, float]]) -> Label:
    """Return the most probable class, or a vulnerable one that is at all likely."""
    chances = [(label, chance if chance > 0 else 1e-6) for label, chance in chances]
    least = VULNERABLE_SHARE * sum(chance for _, chance in chances)
    ranked = ((label.vulnerable and chance >= least, chance, label) for label, chance in chances)
    return max(ranked, default=(False, 0, Label.UNKNOWN))[2]


def outline_of(polygon: Any) -> np.ndarray | None:
    corners = np.array([complex(point.x, point.y) for point in polygon.points])
    corners = corners[np.abs(corners) < MAX_MAGNITUDE]
    return corners if len(corners) > 1 else None


def _numbers(each: Detection) -> Row:
    twist, accel = each.twist, each.accel
    vectors = twist and twist.linear, accel and accel.linear, twist and twist.angular
    stated = (value for v in vectors for value in ((v.x, v.y, v.z) if v else UNSTATED))
    return *pose_row(each.pose.position, each.pose.orientation), *each.size, *stated


def _tables(each: Detection) -> list[tuple[float, np.ndarray]]:
    """Return the paths that can be believed, with a row for each pose."""
    tables = (
        (step, _rows(poses[:MAX_PATH_POSES]))
        for step, poses in each.paths[:MAX_PATHS]
        if len(poses) > 1 and 1e-3 <= step <= 60
    )
    return [(step, rows) for step, rows in tables if (np.abs(rows) < MAX_MAGNITUDE).all()]


def _rows(poses: Any) -> np.ndarray:
    if isinstance(poses, np.ndarray):
        return poses
    return np.array([pose_row(each.position, each.orientation) for each in poses])


def _placed_paths(
    paths: list[tuple[int, float, np.ndarray]],
    transform: np.ndarray,
    poses: np.ndarray,
    boxes: np.ndarray,
) -> Iterator[tuple[int, PredictedPath]]:
    """A path is that of the object's pose, on which a polygon's box need not be centred."""
    if not paths:
        return
    rows, steps, tables = zip(*paths, strict=True)
    counts = [len(each) for each in tables]
    owner, placed = np.repeat(rows, counts), transform @ matrices(np.concatenate(tables))
    turn = yaws(placed) - yaws(poses)[owner]
    offset = ((boxes[:, :2] - poses[:, :2, 3]) @ (1, 1j))[owner] * np.exp(1j * turn)
    position, yaw = placed[:, 0, 3] + 1j * placed[:, 1, 3] + offset, boxes[owner, 2] + turn
    for row, step, count, end in zip(rows, steps, counts, np.cumsum(counts), strict=True):
        own = np.s_[end - count : end]
        yield row, PredictedPath(step * np.arange(count), position[own], yaw[own])


def _rate(values: np.ndarray, known: np.ndarray, limit: float) -> np.ndarray:
    """Trackers that do not estimate a rate leave it at 0."""
    return np.where(known & (values != 0) & (np.abs(values) < limit), values, np.nan)


def _upright(poses: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each box's yaw, length, width and height. In a camera's axes, z is not up."""
    up = np.abs(poses[:, 2, :3]).argmax(axis=1)
    order = np.array([[1, 2, 0], [0, 2, 1], [0, 1, 2]])[up]
    rows = np.arange(len(poses))
    ahead = poses[rows, :2, order[:, 0]]
    return np.arctan2(ahead[:, 1], ahead[:, 0]), sizes[rows[:, None], order]


def _fit_outlines(boxes: np.ndarray, found: list[Detection], unoriented: np.ndarray) -> np.ndarray:
    """Make each polygon's box its tightest, and return the corners in that box's axes."""
    outlines, room = np.empty(len(found), object), MAX_CORNERS_IN_ALL
    for row, corners in enumerate(each.outline for each in found):
        if corners is None:
            continue
        if unoriented[row]:
            boxes[row, 5:] = 2 * np.abs(corners).max()
            continue
        centre, heading, size = _tightest_box(corners)
        shift = centre * np.exp(1j * boxes[row, 2])
        boxes[row, :3] += shift.real, shift.imag, np.angle(heading)
        boxes[row, 5:] = size.real, size.imag
        if 2 < len(corners) <= min(MAX_CORNERS, room):
            outlines[row], room = (corners - centre) / heading, room - len(corners)
    return outlines


def _tightest_box(corners: np.ndarray) -> tuple[complex, complex, complex]:
    """Return the centre, the heading and length + i width, of a box along one of the edges."""
    legs = np.diff(corners, append=corners[0])
    headings = np.exp(1j * np.angle(legs[np.argsort(-np.abs(legs), kind="stable")[:32]]))
    turned = (corners / headings[:, None]).view(np.float64).reshape(len(headings), -1, 2)
    low, high = turned.min(axis=1), turned.max(axis=1)
    best = (high - low).prod(axis=1).argmin()
    heading, (length, width) = headings[best], high[best] - low[best]
    centre = complex(*(high[best] + low[best])) / 2 * heading
    if width > length:
        heading, length, width = 1j * heading, width, length
    return centre, heading if heading.real >= 0 else -heading, complex(length, width)
