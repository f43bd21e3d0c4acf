"""The transforms between frames over a stretch of time, as tf2 would give them."""

import math
from collections import deque
from collections.abc import Iterable
from typing import Any

import numpy as np

from selective_replay.errors import InputError
from selective_replay.perception.poses import (
    Row,
    frame_name,
    interpolated,
    inverted,
    matrices,
    pose_row,
    seconds,
)

HOLD_SECONDS = 0.25
"""How far before its first or after its last message a moving transform still counts as known."""
ALWAYS = math.inf

Link = tuple[str, str]
"""A parent frame and its child."""


class Frames:
    def __init__(self, links: dict[Link, dict[float, Row]] | None = None) -> None:
        self._links = links or {}

    def copy(self) -> "Frames":
        return Frames({link: dict(poses) for link, poses in self._links.items()})

    def add_tf(self, message: Any, static: bool) -> None:
        for each in message.transforms:
            link = frame_name(each.header.frame_id), frame_name(each.child_frame_id)
            row = pose_row(each.transform.translation, each.transform.rotation)
            if math.isfinite(sum(row)):
                time = ALWAYS if static else seconds(each.header.stamp)
                self._links.setdefault(link, {})[time] = row

    def keep_newest(self, seconds: float) -> None:
        """Forget what is further than this from each link's last message, on either side."""
        for poses in self._links.values():
            newest = next(reversed(poses))
            while abs((oldest := next(iter(poses))) - newest) > seconds and ALWAYS not in poses:
                del poses[oldest]

    def set_link(self, link: Link, poses: Iterable[tuple[float, Row]]) -> None:
        self._links.pop(link[::-1], None)
        self._links[link] = dict(poses)

    def between(self, source: str, target: str, times: np.ndarray) -> np.ndarray:
        """Return what takes points from `source` to `target` at each time; NaN where unknown."""
        result = np.tile(np.eye(4), (len(times), 1, 1))
        for before, after in self.route(source, target):
            if (after, before) in self._links:
                result = self._at((after, before), times) @ result
            else:
                result = inverted(self._at((before, after), times)) @ result
        return result

    def route(self, source: str, target: str) -> list[Link]:
        """The shortest, since odometry may join two frames that tf joins through a third."""
        routes: dict[str, list[Link]] = {source: []}
        queue = deque([source])
        while queue and target not in routes:
            here = queue.popleft()
            for link in self._links:
                if here in link and (there := link[link[0] == here]) not in routes:
                    routes[there] = [*routes[here], (here, there)]
                    queue.append(there)
        if target not in routes:
            known = ", ".join(f"{parent} > {child}" for parent, child in list(self._links)[:30])
            raise InputError(
                f"no transform joins the frame '{source}' to the odometry's frame "
                f"'{target}': we need /tf and /tf_static, or set bag.tf_topics. "
                f"The transforms are {known}"
            )
        return routes[target]

    def _at(self, link: Link, at: np.ndarray) -> np.ndarray:
        poses = self._links[link]
        if ALWAYS in poses:
            return matrices(np.array([poses[ALWAYS]]))
        times = np.array(sorted(poses))
        result = matrices(interpolated(at, times, np.array([poses[time] for time in times])))
        result[(at < times[0] - HOLD_SECONDS) | (at > times[-1] + HOLD_SECONDS)] = np.nan
        return result
