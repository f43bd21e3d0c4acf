"""Episodes in `sumo-gui`, with the path and the policy's values drawn in."""

import time

from selective_replay.agent.encoders import PATH_DISTANCES
from selective_replay.evaluation.watching.episodes import Frame
from selective_replay.worlds.sumo.world import SumoWorld

VIEW = "View #0"
HALF_WIDTH, HALF_HEIGHT = 70, 35
PATH_COLOUR = (86, 180, 233, 255)
VALUES = " (value of going {:+.2f}, of waiting {:+.2f})"
END_SECONDS = 1.0


class Window:
    def __init__(self, world: SumoWorld) -> None:
        self._world = world

    def show(self, moment: Frame) -> None:
        sumo, (x, y, *_) = self._world.sumo, moment.scene.ego
        if not moment.seconds:
            corners = x - HALF_WIDTH, y - HALF_HEIGHT, x + HALF_WIDTH, y + HALF_HEIGHT
            sumo.gui.setBoundary(VIEW, *corners)
            path = [(p.real, p.imag) for p in moment.scene.points_ahead(PATH_DISTANCES)]
            sumo.polygon.add("path", path, PATH_COLOUR, layer=100, lineWidth=0.3)
            sumo.poi.add("caption", x, y - HALF_HEIGHT / 2, (0, 0, 0, 0), layer=100)
        values = VALUES.format(*moment.values) if moment.values else ""
        sumo.poi.setType("caption", moment.state + values)
        if moment.ended:
            time.sleep(END_SECONDS)
