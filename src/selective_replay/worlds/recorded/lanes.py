"""A recording's lanes: where vehicles drove, on their way to the ego's route."""

import numpy as np

from selective_replay.scene.lanes import Lane
from selective_replay.scene.objects import Label
from selective_replay.scene.route import lengths_along
from selective_replay.worlds.recorded.traffic import RecordedTraffic

WIDTH, FOOTWAY_WIDTH, POINT_SPACING = 3.2, 2.0, 2.0
SHORTEST = 6.0
"""Metres that a track must have come before it meets the route."""
SAME_LANE = 2.5
MOST_LANES = 16
USUAL_SPEEDS = 0.85
"""The part of a lane's drivers who keep to what is taken for its limit, as in road design."""


def driven_lanes(traffic: RecordedTraffic, route: np.ndarray) -> tuple[Lane, ...]:
    """`route` has points of the ego's way. Both it and the lanes count from the path's start."""
    samples, origin, ways = traffic.recording.samples, traffic.line[0], []
    near = np.zeros(samples.size, bool)
    for point in route:
        near |= np.abs(samples.position - origin - point) < WIDTH / 2
    for number in np.unique(samples.id[near & traffic.shown[samples.id]]):
        track = traffic.recording.track(int(number))[1]
        along = lengths_along(line := track.position - origin)
        line = np.interp(np.arange(0, along[-1] + POINT_SPACING, POINT_SPACING), along, line)
        apart = np.abs(line[:, None] - route).min(axis=1)
        met = int((apart <= max(apart.min(), WIDTH / 2)).argmax())
        if met * POINT_SPACING >= SHORTEST:
            on_foot = bool(track.label[0] == Label.PEDESTRIAN)
            ways.append((met, line, float(np.abs(track.velocity).max()), on_foot))

    lanes: list[tuple[np.ndarray, bool, list[float]]] = []
    for met, line, speed, on_foot in sorted(ways, key=lambda way: -way[0]):
        for known, kind, speeds in lanes:
            if kind == on_foot and _follows(line[: met + 1], known, either_way=on_foot):
                speeds.append(speed)
                break
        else:
            lanes.append((line, on_foot, [speed]))
    busiest = sorted(lanes, key=lambda lane: (lane[1], -len(lane[2])))[:MOST_LANES]
    return tuple(
        Lane(
            line,
            FOOTWAY_WIDTH if on_foot else WIDTH,
            max(1.0, float(np.quantile(speeds, USUAL_SPEEDS))),
            on_foot,
        )
        for line, on_foot, speeds in busiest
    )


def _follows(line: np.ndarray, known: np.ndarray, either_way: bool) -> bool:
    apart = np.abs(line[:, None] - known)
    first, last = apart[[0, -1]].argmin(axis=1)
    return bool(np.quantile(apart.min(axis=1), 0.9) < SAME_LANE and (either_way or first < last))
