"""Whether a traffic light controls an approach. A map may attach it to only one of its lanes."""

from collections.abc import Iterable

import numpy as np
import shapely

from selective_replay.maps.graph import Course
from selective_replay.maps.lanelets import Lanelet, line_string

LONGEST_SETBACK = 25.0
"""How far before its junction a light's stop line may be."""
WIDEST_APPROACH = 6.0
"""How far beside a lane's centre the stop line of another lane of its approach may end."""
SAME_DIRECTION = np.cos(np.radians(35))


class Signals:
    def __init__(self, lanelets: Iterable[Lanelet]) -> None:
        self._stops: list[tuple[shapely.Point, complex]] = []
        """Where each signalled lane stops, and its heading there."""
        lines = []
        for lanelet in filter(has_light, lanelets):
            course = Course([lanelet])
            edge = shapely.get_point(course.axis, 0 if lanelet.turn else -1)
            for rule in (each for each in lanelet.rules if each.subtype == "traffic_light"):
                for line in [line_string(each) for each in rule.stop_lines] or [edge]:
                    nearest = shapely.get_point(shapely.shortest_line(line, course.axis), 0)
                    self._stops.append((nearest, course.heading(course.axis.project(nearest))))
                    lines.append(line)
        self._tree = shapely.STRtree(lines)

    def control(self, course: Course, start: float, end: float) -> bool:
        """Whether traffic in the course's direction stops for a light along this stretch."""
        stretch = line_string(course.line(start - WIDEST_APPROACH, end + WIDEST_APPROACH))
        for index in self._tree.query(stretch, "dwithin", WIDEST_APPROACH):
            place, heading = self._stops[index]
            along = start - WIDEST_APPROACH + stretch.project(place)
            if start <= along <= end and (heading / course.heading(along)).real > SAME_DIRECTION:
                return True
        return False


def has_light(lanelet: Lanelet) -> bool:
    return lanelet.user == "car" and any(e.subtype == "traffic_light" for e in lanelet.rules)
