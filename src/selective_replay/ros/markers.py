"""A scene and its decision as RViz markers. They cost nothing while nobody listens."""

import math
import time
from typing import Any

import numpy as np
from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from selective_replay.agent.encoders import PATH_DISTANCES
from selective_replay.crossing.actions import Decision, action_name
from selective_replay.crossing.machine import Command
from selective_replay.evaluation.watching.captions import (
    caption_lines,
    carried_out,
    deciding_object,
)
from selective_replay.ros.managed import ManagedNode
from selective_replay.ros.topics import STATUS, Topic
from selective_replay.scene.objects import Objects
from selective_replay.scene.scene import Scene
from selective_replay.scene.visibility import Visibility

MARKERS = Topic("markers", MarkerArray, STATUS)
MOST_A_SECOND = 20
MAX_OBJECTS = 100
HEIGHT = 1.5
ACTIONS = {
    "go": ColorRGBA(r=0.34, g=0.71, b=0.91, a=1.0),
    "creep": ColorRGBA(r=0.62, g=0.53, b=1.0, a=1.0),
    "brake": ColorRGBA(r=0.9, g=0.62, b=0.0, a=1.0),
}
CAUSE = ColorRGBA(r=0.89, g=0.0, b=0.17, a=0.7)
CAUSE_MARGIN = 0.6
HIDDEN = ColorRGBA(r=0.8, g=0.8, b=0.8, a=0.3)
SHADE = ColorRGBA(r=0.1, g=0.12, b=0.23, a=0.4)
SHADE_REACH, SHADE_CELL = 60.0, 1.5
OTHERS = ColorRGBA(r=0.8, g=0.8, b=0.8, a=1.0)


class Markers:
    def __init__(self, node: ManagedNode) -> None:
        self._publisher = node.advertise(MARKERS)
        self._shown_at = -math.inf

    @property
    def wanted(self) -> bool:
        return bool(self._publisher.get_subscription_count())

    def show(
        self, scene: Scene, decision: Decision, frame: str, command: Command | None = None
    ) -> None:
        """With the `command` in force, it shows what the vehicle does where that differs."""
        if time.monotonic() - self._shown_at < 1 / MOST_A_SECOND or not self.wanted:
            return
        self._shown_at = time.monotonic()
        decision = carried_out(decision, command) if command else decision
        ego, colour = scene.ego, ACTIONS[action_name(decision.action)]
        path = _marker("path", Marker.LINE_STRIP, colour, 0, 0, (0.3, 0, 0))
        path.points = [
            Point(x=p.real, y=p.imag) for p in scene.points_ahead(PATH_DISTANCES).tolist()
        ]
        caption = _marker("decision", Marker.TEXT_VIEW_FACING, colour, ego.x, ego.y, (0, 0, 2))
        caption.pose.position.z, caption.text = 4 * HEIGHT, "\n".join(caption_lines(decision))
        own = _box("ego", colour, ego.x, ego.y, ego.yaw, ego.length, ego.width)
        near = scene.objects.only(
            abs(scene.objects.position - ego.position).argsort()[:MAX_OBJECTS]
        )
        others = _boxes("objects", OTHERS, near) + _boxes("hidden", HIDDEN, scene.hidden)
        others += _boxes("cause", CAUSE, deciding_object(scene, decision), CAUSE_MARGIN)
        others += [_shade(scene.visibility, ego.position)] if scene.visibility else []
        markers = [Marker(action=Marker.DELETEALL), path, caption, own, *others]
        for number, marker in enumerate(markers):
            # Without a stamp, RViz uses the latest transform, whichever clock it follows.
            marker.header, marker.id = Header(frame_id=frame), number
        self._publisher.publish(MarkerArray(markers=markers))


def _shade(visibility: Visibility, centre: complex) -> Any:
    """Return what is out of sight as stripes that touch, which takes fewer points than cells."""
    steps = np.arange(-SHADE_REACH, SHADE_REACH, SHADE_CELL)
    hidden = visibility.hides(centre + steps + 1j * steps[:, None])
    row, column = np.nonzero(np.diff(hidden, prepend=False, append=False))
    ends = centre + steps[0] + SHADE_CELL * (column - 0.5) + 1j * steps[row]
    marker = _marker("shade", Marker.LINE_LIST, SHADE, 0, 0, (SHADE_CELL, 0, 0))
    marker.points = [Point(x=each.real, y=each.imag) for each in ends.tolist()]
    return marker


def _boxes(group: str, colour: ColorRGBA, objects: Objects, margin: float = 0.0) -> list[Any]:
    sizes = objects.length + 2 * margin, objects.width + 2 * margin
    boxes = zip(objects.x, objects.y, objects.yaw, *sizes, strict=True)
    return [_box(group, colour, *each) for each in boxes]


def _box(
    group: str, colour: ColorRGBA, x: float, y: float, yaw: float, length: float, width: float
) -> Any:
    box = _marker(group, Marker.CUBE, colour, x, y, (length, width, HEIGHT))
    box.pose.position.z = HEIGHT / 2
    box.pose.orientation.z, box.pose.orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)
    return box


def _marker(
    group: str, kind: int, colour: ColorRGBA, x: float, y: float, size: tuple[float, float, float]
) -> Any:
    marker = Marker(ns=group, type=kind, color=colour)
    marker.pose.position.x, marker.pose.position.y = float(x), float(y)
    marker.scale.x, marker.scale.y, marker.scale.z = map(float, size)
    return marker
