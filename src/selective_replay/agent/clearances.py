"""How near an object and the ego would come, by three models of the object's motion.

A `steady` object keeps its speed, and an `eager` one speeds up to the limit. Both follow their way
where that is known, and otherwise go straight on. On an `arc`, it keeps its turn rate and its
acceleration. Seen from an object's own track, all three move along a line.
"""

from typing import NamedTuple

import numpy as np

from selective_replay.crossing.collision import (
    ALIGNED,
    LANE_CENTRE,
    ORDINARY_BRAKING,
    REACTION_SECONDS,
)
from selective_replay.crossing.manoeuvres import Manoeuvre
from selective_replay.scene.route import Route
from selective_replay.scene.ways import Followers, Ways

STEADY, ARC, EAGER = 0, 1, 2
GOING_KNOTS, STOPPING_KNOTS = np.r_[0, 3:32:2], np.array([0, 11, 21, 31, 31])
"""Those of a trajectory at which the ego is placed. A stand has a place at each of its ends."""
SLOW = np.float32(2.0)
"""Added to a speed that turns metres into seconds, since what stands may set off."""
SETTING_OFF = np.float32(2.5)
STRAIGHT, TIGHTEST = 1e-4, 0.2
"""Curvatures, in radians a metre. The formulas divide by one."""
NEAR_MISS = 0.1

_COUNTS = np.array([len(GOING_KNOTS), *[len(STOPPING_KNOTS)] * (len(Manoeuvre) - 1)])
KNOTS = np.concatenate((GOING_KNOTS, *[STOPPING_KNOTS] * (len(Manoeuvre) - 1)))
MANOEUVRE_OF_PLACE = np.repeat(np.arange(len(Manoeuvre)), _COUNTS)
LAST_PLACES = _COUNTS.cumsum() - 1
EXIT = LAST_PLACES[Manoeuvre.GO]
_LEGS = [slice(last + 1 - count, last) for count, last in zip(_COUNTS, LAST_PLACES, strict=True)]
"""For each manoeuvre, its legs from one place to the next."""


class Sighting(NamedTuple):
    """The ego's places, as seen from the tracks of objects. The axes are place and object."""

    along: np.ndarray
    aside: np.ndarray
    cosine: np.ndarray
    """With `sine`, of the angle between the ego and the track."""
    sine: np.ndarray


class Motion(NamedTuple):
    speed: np.ndarray
    acceleration: np.ndarray
    top_speed: np.ndarray


class Clearances(NamedTuple):
    """The last axis is of objects. The first five fields have one of models before it, and the
    first three one of manoeuvres before that."""

    clearance: np.ndarray
    """Metres between the footprints, at the least."""
    lead: np.ndarray
    """Seconds by which the ego passes first."""
    lag: np.ndarray
    """Seconds by which it passes second."""
    time_margin: np.ndarray
    """Seconds between their passes, in a `go`."""
    lateral_clearance: np.ndarray
    """Metres between the object's track and the ego, in a `go`."""
    despite_braking: np.ndarray
    """The clearance and the lead of a `go`, if a steady object brakes once the ego has merged in
    front of it. The collision rule excuses a hit that this avoids."""
    closest: np.ndarray
    """The place at which a `go` comes nearest to the object."""
    meeting: np.ndarray
    """The place at which a `go` enters the object's track, or is nearest to it."""


class RouteOnWays:
    """The Frenet coordinates of the ego's route on each way, for its places to be looked up in.

    A place is given as `points`: an index into the route's points, with a fraction.
    """

    def __init__(self, ways: Ways, route: Route, points: np.ndarray) -> None:
        self._first = int(points.min())
        used = np.arange(self._first, int(points.max()) + 2).clip(max=len(route.yaw) - 1)
        along, aside, self._headings = ways.frames.of(route.centre[used])
        turn = np.exp(1j * route.yaw[used]) * self._headings.conj()
        self._table = np.array((along, aside, turn.real, turn.imag), np.float32).reshape(4, -1)

    def seen_by(self, followers: Followers, points: np.ndarray) -> np.ndarray:
        """Return the fields of a `Sighting`."""
        fraction, whole = np.modf(points - self._first)
        index = whole.astype(np.intp) + followers.way * self._headings.shape[1]
        seen = self._table.take(index, axis=1)
        seen += (self._table.take(index + 1, axis=1) - seen) * fraction
        seen[0] -= followers.along
        seen[1] -= followers.aside
        return seen

    def turn_until(self, followers: Followers, points: np.ndarray) -> np.ndarray:
        there = self._headings[followers.way, points.astype(np.intp) - self._first]
        return np.abs(np.angle(there * followers.heading.conj()))


def along_arcs(straight: Sighting, speed: np.ndarray, turn_rate: np.ndarray) -> Sighting:
    curvature = (turn_rate / np.maximum(speed, 1)).clip(-TIGHTEST, TIGHTEST)
    curvature[np.abs(curvature) < STRAIGHT] = STRAIGHT
    ahead, left, parallel, across = straight
    spoke_x, spoke_y = 1 - curvature * left, curvature * ahead
    radius = np.sqrt(spoke_x * spoke_x + spoke_y * spoke_y) + np.float32(1e-6)
    return Sighting(
        along=np.arctan2(spoke_y, spoke_x) / curvature,
        aside=(2 * left - curvature * (ahead * ahead + left * left)) / (1 + radius),
        cosine=(parallel * spoke_x + across * spoke_y) / radius,
        sine=(across * spoke_x - parallel * spoke_y) / radius,
    )


def clearances(
    way: Sighting, arc: Sighting, times: np.ndarray, motion: Motion, half: complex, size: np.ndarray
) -> Clearances:
    """`half` is half of the ego's size, and `size` has the objects' lengths and widths."""
    along, aside, cosine, sine = np.stack((way, arc, way), axis=2)
    cosine, sine = np.abs(cosine), np.abs(sine)
    reach = cosine * half.real + sine * half.imag + size[0] / 2
    breadth = sine * half.real + cosine * half.imag + size[1] / 2
    beside, short, past = _over_legs(aside, breadth, along - _travel(motion, times), reach)

    apart, pace = np.maximum(short, past), motion.speed + SLOW
    wide, going = 2 * np.maximum(beside - 0.5, 0), _LEGS[Manoeuvre.GO]
    gaps = np.array((np.maximum(beside, apart), short / pace + wide, past / pace + wide))
    clearance, lead, lag = np.stack([gaps[:, legs].min(axis=1) for legs in _LEGS], axis=1)

    own = np.s_[: EXIT + 1, STEADY]
    of_going = Sighting(*(column[: EXIT + 1] for column in way))
    ahead = of_going.along - _travel_behind(of_going, times[: EXIT + 1], motion.speed)
    clear, first, second = _over_legs(aside[own], breadth[own], ahead, reach[own])
    braked = np.maximum(clear, np.maximum(first, second)), first / pace + wide[going, STEADY]
    return Clearances(
        *(clearance, lead, lag),
        time_margin=np.maximum(apart[going] / pace, wide[going] - 0.5).min(axis=0),
        lateral_clearance=beside[going].min(axis=0),
        despite_braking=np.min(braked, axis=1),
        closest=gaps[0, going, ARC].argmin(axis=0),
        meeting=np.maximum(beside[going, STEADY], 0).argmin(axis=0) + 1,
    )


def _travel(motion: Motion, times: np.ndarray) -> np.ndarray:
    """Return how far each object has come by each time, and by each model."""
    speed, gain, top = motion
    stops = np.where(gain < 0, speed / np.maximum(-gain, 1e-6), np.float32(1e3))
    moving = np.minimum(times, stops)
    gaining, steady = np.minimum(times, np.maximum(top - speed, 0) / SETTING_OFF), speed * times
    eager = steady + SETTING_OFF * gaining * (times - gaining / 2)
    return np.stack((steady, (speed + gain / 2 * moving) * moving, eager), axis=1)


def _travel_behind(way: Sighting, times: np.ndarray, speed: np.ndarray) -> np.ndarray:
    """The same for a steady object that brakes for an ego that is ahead of it in its lane."""
    in_lane = (np.abs(way.aside) < LANE_CENTRE) & (way.cosine > ALIGNED)
    merged = in_lane & (way.along > speed * times)
    begins = np.where(merged, times, np.float32(1e3)).min(axis=0) + REACTION_SECONDS
    braking = np.minimum(np.maximum(times - begins, 0), speed / ORDINARY_BRAKING)
    return speed * np.minimum(times, begins) + (speed - ORDINARY_BRAKING / 2 * braking) * braking


def _over_legs(
    aside: np.ndarray, breadth: np.ndarray, lead: np.ndarray, reach: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the least metres on each leg by which an object is beside, short and past the ego.

    The ego is `aside` of the object's way and `lead` ahead of it, and they touch within `breadth`
    and `reach`. Only the part of a leg that is in the way counts, or else the part that is
    nearest to it. So the result does not jump as the places slide over a lane.
    """
    start, change = aside[:-1], aside[1:] - aside[:-1]
    breadth, reach = (breadth[:-1] + breadth[1:]) / 2, (reach[:-1] + reach[1:]) / 2
    rate = 1 / np.copysign(np.maximum(np.abs(change), np.float32(1e-3)), change)
    crosses = -start * rate
    beside = np.abs(start + crosses.clip(0, 1) * change) - breadth
    span = (breadth + np.maximum(beside + NEAR_MISS, 0)) * np.abs(rate)
    gained = lead[1:] - lead[:-1]
    first, last = (lead[:-1] + (crosses + side * span).clip(0, 1) * gained for side in (-1, 1))
    return beside, np.minimum(first, last) - reach, -np.maximum(first, last) - reach
