"""From one message's detections after another to tracked objects, in the odometry's frame."""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from selective_replay.perception.detections import Detections
from selective_replay.scene.objects import STANDING_SPEED, Label, Objects
from selective_replay.scene.prediction import moved_on
from selective_replay.scene.scene import MAX_CORNERS_IN_ALL, MAX_OBJECTS, MAX_PREDICTED_POINTS
from selective_replay.scene.tracks import TURNING_SPEED, TrackFit, Tracks
from selective_replay.scene.views import TrackedObjects
from selective_replay.settings.sections import VehicleSettings

FORGET_SECONDS = 0.5
NAME_SECONDS = 5.0
COAST_SECONDS = 0.35
"""How long an object that a message lacks is still taken to be there."""
GATE = 2.5
"""Metres by which an object may miss the place where it was expected."""
TOP_SPEED = 45.0
FAST, SLOW = 3.0, 0.3
ERRORS = 5
OWN_RADIUS, OWN_SLACK, BIRTH_SLACK = 1.0, 0.3, 0.8
HEADROOM, GRADE, HIGHEST = 4.0, 0.04, 10.0
"""An underside between these heights is overhead. A higher one speaks of frames that disagree."""


class _Named(NamedTuple):
    id: int
    time: float
    place: complex


class Tracker:
    """It looks only at the past, as a driver must."""

    def __init__(self, vehicle: VehicleSettings, twist_frame: str) -> None:
        self._vehicle, self._twist_frame = vehicle, twist_frame
        self._tracks, self._numbers = Tracks(), count()
        self._named: dict[Hashable, _Named] = {}
        self._last = Objects.of([], [])
        self._seen_at, self._confirmed = np.empty(0), np.empty(0, bool)
        self._born_inside = np.empty(0, np.uint64)
        self.moving = self.at_odds = 0
        """Detections of fast objects, and those whose velocity disagrees with their positions."""

    def follow(
        self, detections: Detections, transform: np.ndarray, base: np.ndarray
    ) -> TrackedObjects:
        """`transform` leads from the message's frame, and `base` is the odometry's pose then."""
        time = detections.time
        objects, bottom = detections.placed(transform, self._twist_frame)
        objects = objects._replace(id=self._identify(time, objects.position, detections.names))
        self._tracks.add(time, objects)
        objects = self._with_motion(objects, self._tracks.from_positions())
        real = ~(self._is_own(objects, base) | _is_overhead(objects, bottom, base))
        if detections.improbable.any():
            real &= ~detections.improbable | np.isin(objects.id, self._last.id[self._confirmed])

        ages = time - self._seen_at
        missing = ~np.isin(self._last.id, objects.id) & (ages <= FORGET_SECONDS)
        coasts = missing & self._confirmed & self._last.velocity_known & (ages <= COAST_SECONDS)
        shown = objects.only(real)
        if coasts.any():
            shown = _within_limits(shown, moved_on(self._last.only(coasts), ages[coasts]))
        if any(shown.paths):
            shown = _with_nearest_paths(shown, complex(*base[:2, 3]))
        confirmed = real & np.isin(objects.id, self._last.id)
        self._last = Objects.joined((objects, self._last.only(missing)))
        self._seen_at = np.append(np.full(objects.size, time), self._seen_at[missing])
        self._confirmed = np.append(confirmed, self._confirmed[missing])
        return TrackedObjects(time, shown, int(real.sum()))

    def _identify(self, time: float, places: np.ndarray, names: Sequence[Hashable]) -> np.ndarray:
        """Go by a name where its track can have got here, and by distance for the rest."""
        named = {n: kept for n, kept in self._named.items() if time - kept.time <= NAME_SECONDS}
        given, points = Counter(names), places.tolist()
        usable = {row: name for row, name in enumerate(names) if name and given[name] == 1}
        ids = {
            row: kept.id
            for row, name in usable.items()
            if (kept := named.get(name))
            and abs(points[row] - kept.place) < GATE + TOP_SPEED * (time - kept.time)
        }
        if len(ids) < len(names):
            self._pair_nearest(time, places, ids)
        taken = set(ids.values())
        self._named = {name: kept for name, kept in named.items() if kept.id not in taken}
        self._named |= {name: _Named(ids[row], time, points[row]) for row, name in usable.items()}
        return np.array([ids[row] for row in range(len(names))], np.uint64)

    def _pair_nearest(self, time: float, places: np.ndarray, ids: dict[int, int]) -> None:
        """Give each place that has no id a free track, the closest pairs first, or a new one."""
        last, ages = self._last, time - self._seen_at
        distances = np.abs(places[:, None] - (last.position + ages * last.velocity))
        gates = (GATE + TOP_SPEED * ages * ~last.velocity_known) * (ages <= FORGET_SECONDS)
        pairs, taken = np.argwhere(distances < gates), set(ids.values())
        for row, track in pairs[np.argsort(distances[tuple(pairs.T)], kind="stable")].tolist():
            if row not in ids and (own := int(last.id[track])) not in taken:
                ids[row] = own
                taken.add(own)
        ids |= {row: next(self._numbers) for row in range(len(places)) if row not in ids}

    def _with_motion(self, objects: Objects, track: TrackFit) -> Objects:
        """Believe a stated velocity, unless there is none or the positions clearly disagree."""
        stated, speed, known = objects.velocity, np.abs(track.velocity), objects.velocity_known
        error = np.abs(stated - track.velocity)
        at_odds = known & (error > np.maximum(speed / 2, ERRORS * track.error))
        self.moving += int((known & (speed > FAST)).sum())
        self.at_odds += int((at_odds & (speed > FAST)).sum())
        believed = known & ~(at_odds & (speed > np.where(stated == 0, SLOW, FAST)))
        borne_out = (stated != 0) & (error < np.maximum(SLOW, ERRORS * track.error))
        velocity = np.where(believed | borne_out, stated, np.nan_to_num(track.velocity))

        moves = ~track.standing
        objects = self._tracks.completed(objects).with_velocity(velocity * moves)
        change = np.nan_to_num(track.acceleration) * np.exp(-1j * objects.course)
        turn_rate = change.imag / np.maximum(np.abs(velocity), STANDING_SPEED)
        return objects._replace(
            velocity_known=believed | ~np.isnan(speed),
            acceleration=np.where(believed, objects.acceleration, change.real),
            turn_rate=np.where(believed, objects.turn_rate, turn_rate * (speed > TURNING_SPEED))
            * moves,
        )

    def _is_own(self, objects: Objects, base: np.ndarray) -> np.ndarray:
        """The vehicle itself, as in CARLA's lists, or a reflection off its body.

        Anything else that is inside the footprint has come from outside it.
        """
        vehicle, heading = self._vehicle, np.exp(1j * np.arctan2(base[1, 0], base[0, 0]))
        from_base = (objects.position - complex(*base[:2, 3])) / heading
        offset, turn = from_base - vehicle.centre_ahead, np.exp(1j * objects.yaw) / heading
        cos, sin = np.abs(turn.real), np.abs(turn.imag)
        ahead = np.abs(offset.real) + (objects.length * cos + objects.width * sin) / 2
        aside = np.abs(offset.imag) + (objects.length * sin + objects.width * cos) / 2
        protrudes = np.maximum(ahead - vehicle.length / 2, aside - vehicle.width / 2)
        centred = np.minimum(np.abs(offset), np.abs(from_base)) < OWN_RADIUS
        centred &= (abs(offset.real) < vehicle.length / 2) & (abs(offset.imag) < vehicle.width / 2)
        if not (near := centred | (protrudes < BIRTH_SLACK)).any():
            return near
        born = objects.id[near & ~np.isin(objects.id, self._last.id)]
        self._born_inside = np.union1d(born, np.intersect1d(self._born_inside, self._last.id))
        return (centred | (protrudes < OWN_SLACK)) & np.isin(objects.id, self._born_inside)


def _is_overhead(objects: Objects, bottom: np.ndarray, base: np.ndarray) -> np.ndarray:
    """Signs and branches. A road user, or what moves, may only be further up a hill."""
    height, distance = bottom - base[2, 3], np.abs(objects.position - complex(*base[:2, 3]))
    fixed = (objects.label == Label.UNKNOWN) & objects.velocity_known
    fixed &= np.abs(objects.velocity) < 1.0
    return fixed & (height > HEADROOM + GRADE * distance) & (height < HIGHEST)


def _within_limits(detected: Objects, coasting: Objects) -> Objects:
    """Join them, unless that makes more than a scene may hold."""
    joined = Objects.joined((detected, coasting))
    corners = sum(len(each) for each in joined.outline if each is not None)
    return joined if joined.size <= MAX_OBJECTS and corners <= MAX_CORNERS_IN_ALL else detected


def _with_nearest_paths(objects: Objects, ego: complex) -> Objects:
    """Keep as many predicted paths as a scene may hold."""
    order, paths = np.abs(objects.position - ego).argsort(kind="stable"), objects.paths.copy()
    paths[order[objects.path_points[order].cumsum() > MAX_PREDICTED_POINTS]] = None
    return objects._replace(paths=paths)
