"""The `objects` encoder: a row of features for each of the objects that matter most.

Stored policies and memories depend on these numbers: a change needs a new encoder name.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from selective_replay.scene.footprints import Boxes, ego_along_path
from selective_replay.scene.launch import Launch, arrival_times
from selective_replay.scene.objects import Label, Objects
from selective_replay.scene.scene import Ego, Scene
from selective_replay.settings.sections import USUAL_CROSSING_LENGTH, USUAL_LAUNCH

ROWS, FEATURES = 6, 32
LIMIT = 4.0
"""Features are clipped to this. Distances and times pass through asinh, so small ones stay fine."""
CELLS = 24
SLOW = 2.0
"""Added to a speed that turns metres into seconds, since what stands may set off."""
STRAIGHT, TIGHTEST = 1e-6, 0.2
"""Curvatures, in radians a metre. The formulas divide by one."""
GAPS = 10
"""The first features are gaps. In a row without an object, they are as wide as can be."""


class Cells(NamedTuple):
    boxes: Boxes
    enters: np.ndarray
    leaves: np.ndarray


@lru_cache(maxsize=1)  # It stays the same while the ego waits.
def _crossing(ego: Ego, path: bytes, length: float, launches: tuple[Launch, ...]) -> Cells:
    """The ego at even steps along its path, and the time in which it may be nearest to each."""
    scene = Scene(ego, np.frombuffer(path).reshape(2, -1), Objects.of([], []))
    step = (length or USUAL_CROSSING_LENGTH) / (CELLS - 1)
    edges = step * (np.arange(CELLS + 1) - 0.5).clip(0, CELLS - 1)
    earliest, latest = arrival_times(launches or (USUAL_LAUNCH,), edges, max(0.0, ego.speed))
    return Cells(ego_along_path(scene, step * np.arange(CELLS), pivot=0), earliest[:-1], latest[1:])


class Encounters(NamedTuple):
    """Metres between the footprints, in each object's own direction of travel.

    The axes are the motion model, the object and the ego's cell. All three are below 0 in a hit.
    """

    beside: np.ndarray
    short: np.ndarray
    """By which the object has not yet reached the ego."""
    past: np.ndarray
    cosine: np.ndarray
    """Of the angle between their directions."""


def encounters(crossing: Cells, objects: Objects, offsets: np.ndarray) -> Encounters:
    """Move each object at constant velocity, and along its present arc at its acceleration.

    `offsets` are the ego's cells as metres ahead of each object + i metres to its left.
    """
    ego, speed = crossing.boxes, np.abs(objects.velocity)[:, None]
    rates = np.zeros((2, 2, objects.size, 1))
    rates[:, 1, :, 0] = objects.acceleration, objects.turn_rate
    acceleration, turn_rate = np.where(np.isnan(rates), 0, rates)
    curvature = (turn_rate / np.maximum(speed, 1)).clip(-TIGHTEST, TIGHTEST)
    curvature[np.abs(curvature) < STRAIGHT] = STRAIGHT

    spoke = 1 + 1j * curvature * offsets  # From the arc's centre, as a part of its radius.
    turned, radius = np.angle(spoke), np.abs(spoke)
    along, aside = turned / curvature, np.abs((1 - radius) / curvature)
    angle = np.angle(ego.heading) - objects.course[:, None] - turned
    cosine = np.cos(angle)
    cos, sin = np.abs(cosine), np.abs(np.sin(angle))
    reach = cos * ego.half.real + sin * ego.half.imag + objects.length[:, None] / 2
    breadth = sin * ego.half.real + cos * ego.half.imag + objects.width[:, None] / 2

    stops = np.where(acceleration < 0, speed / np.maximum(-acceleration, 1e-9), np.inf)
    early, late = np.minimum(crossing.enters, stops), np.minimum(crossing.leaves, stops)
    least, most = ((speed + acceleration * time / 2) * time for time in (early, late))
    return Encounters(aside - breadth, along - reach - most, least - along - reach, cosine)


def object_features(scene: Scene) -> NDArray[np.float32]:
    """Each object is mirrored to the ego's left, so one side of the road teaches the other."""
    objects, ego, path = scene.objects, scene.ego, np.asarray(scene.path, float).tobytes()
    crossing = _crossing(ego, path, scene.crossing_length, tuple(scene.launches))
    speed, course = np.abs(objects.velocity), np.exp(1j * objects.course)
    offsets = (crossing.boxes.centre - objects.position[:, None]) / course[:, None]
    beside, short, past, cosine = encounters(crossing, objects, offsets)

    pace, each = speed[:, None] + SLOW, np.arange(objects.size)
    apart = np.maximum(short, past)
    clearance, aside = np.maximum(beside, apart), 2 * np.maximum(beside - 0.5, 0)
    # Seconds by which the ego is first, by which it is second, and the better of the two.
    first, second = 2 * (short / pace + aside), 2 * (past / pace + aside)
    either = 2 * np.maximum(apart / pace, aside - 0.5)
    meanwhile = np.maximum(beside[1], 10 * apart[1] / pace - 5)
    gaps = np.concatenate((clearance, first, second, either, [beside[1], meanwhile])).min(axis=2)
    closest = clearance[1].argmin(axis=1)

    # These hold whichever way the object turns.
    distances = np.abs(offsets)
    spare = ((distances - objects.length[:, None] / 2) / pace - crossing.leaves).min(axis=1)
    nearest = offsets[each, distances.argmin(axis=1)]

    place, heading = scene.in_ego_frame(objects.position), course / ego.heading
    side = np.where(place.imag < 0, -1, 1)
    acceleration, turn_rate = np.nan_to_num((objects.acceleration, objects.turn_rate))
    columns = np.array(
        (
            *np.arcsinh(
                (*gaps, spare, np.abs(nearest) / 5, place.real / 10, side * place.imag / 10)
            ),
            *(crossing.leaves[closest] / 3, cosine[1, each, closest], np.cos(np.angle(nearest))),
            *(
                heading.real,
                side * heading.imag,
                speed / 10,
                acceleration / 2,
                side * turn_rate * 2,
            ),
            *(objects.length / 5, objects.width / 2, ~objects.velocity_known),
            *(objects.vulnerable, objects.label == Label.PEDESTRIAN),
            side * scene.in_ego_frame(crossing.boxes.centre[-1]).imag / 20,
            side * (crossing.boxes.heading[-1] / ego.heading).imag,
        )
    )
    # Ties go by the features, so that the order of the objects makes no difference.
    order = np.lexsort((*columns, clearance.min(axis=(0, 2)) / pace[:, 0]))[:ROWS]
    rows = np.zeros((ROWS, FEATURES), np.float32)
    rows[:, :GAPS] = LIMIT
    rows[: len(order), : len(columns)] = columns.T[order]
    rows[:, len(columns) :] = crossing.leaves[CELLS // 3] / 3, crossing.leaves[-1] / 5, ego.speed
    return rows.clip(-LIMIT, LIMIT)
