"""Episodes in `sumo-gui`."""

import time

import numpy as np

from selective_replay.crossing.actions import STEP_SECONDS
from selective_replay.evaluation.watching.captions import caption_lines, deciding_object
from selective_replay.evaluation.watching.episodes import Frame
from selective_replay.worlds.driving import DrivingWorld

VIEW = "View #0"
HALF_WIDTH, HALF_HEIGHT = 70, 35
PATH_COLOUR, CAUSE_COLOUR, UNSEEN = (86, 180, 233, 255), (228, 0, 43, 255), (0, 0, 0, 0)
CIRCLE = np.exp(2j * np.pi * np.linspace(0, 1, 25))
END_SECONDS = 1.0


class Window:
    def __init__(self, world: DrivingWorld) -> None:
        self._world = world

    def show(self, frame: Frame) -> None:
        sumo = self._world.simulated.sumo
        if not frame.seconds:
            self._begin(frame)
        cause = deciding_object(frame.scene, frame.decision)
        sumo.polygon.setColor("cause", CAUSE_COLOUR if cause.size else UNSEEN)
        if cause.size:  # The window is next drawn after the coming step.
            centre = cause.position[0] + STEP_SECONDS * cause.velocity[0]
            sumo.polygon.setShape("cause", _shape(centre + (cause.reach[0] + 1) * CIRCLE))
        lines = [frame.headline] if frame.ended else caption_lines(frame.decision)
        sumo.poi.setType("caption", "; ".join(lines))
        if frame.ended:
            time.sleep(END_SECONDS)

    def _begin(self, frame: Frame) -> None:
        sumo, scene = self._world.simulated.sumo, frame.scene
        ((x, y),) = _shape(scene.points_ahead(np.array([scene.stop_line])))
        height = max(HALF_HEIGHT, abs(complex(x, y) - scene.ego.position) + scene.ego.length)
        sumo.gui.setBoundary(VIEW, x - HALF_WIDTH, y - height, x + HALF_WIDTH, y + height)
        sumo.polygon.add("path", _shape(frame.path), PATH_COLOUR, layer=100, lineWidth=0.3)
        sumo.polygon.add("cause", _shape(CIRCLE), UNSEEN, layer=100, lineWidth=0.4)
        sumo.poi.add("caption", x, y + 0.9 * height, UNSEEN, layer=100)


def _shape(points: np.ndarray) -> list[tuple[float, float]]:
    return [(point.real, point.imag) for point in points.tolist()]
