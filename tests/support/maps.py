"""Small Lanelet2 maps."""

from itertools import pairwise

import numpy as np

from selective_replay.maps.road_map import RoadMap

from studies.rigs.lanelet_maps import MapWriter

QUARTER = np.exp(1j * np.linspace(0, np.pi / 2, 12))
STOP_LINE = np.array([-2 - 10j, 2 - 10j])


class Crossing(MapWriter):
    """A road from the south crosses one from the west, or turns right into it."""

    def __init__(self, tagged=True, cuts=(), shift=0, **tags):
        super().__init__(shift=shift)

        def inside(line, turn="straight"):
            return self.lanelet(line, **tags, **({"turn_direction": turn} if tagged else {}))

        self.south = self.lanelet([-120j, -8j], **tags)
        ends = [-8, *cuts, 8]
        self.pieces = [inside(1j * np.array(pair)) for pair in pairwise(ends)]
        self.straight, self.right = self.pieces[0], inside(8 - 8j - 8 * QUARTER.conj(), "right")
        self.north = self.lanelet([8j, 60j], **tags)
        self.west = self.lanelet([-150, -8], **tags)
        self.main = inside([-8, 8])
        self.east = self.lanelet([8, 60], **tags)

    def give_priority(self):
        minor = [self.straight, self.right]
        self.rule("right_of_way", [self.main], yield_=minor, right_of_way=[self.main])
        return self


def places(writer, folder):
    """Return each place under its lanelet."""
    return {each.lanelet: each for each in RoadMap(writer.write(folder / "map.osm")).yield_lines}


def junction(
    path, start=3.0, turn=1, shift=0, yields=("straight",), signal=False, approach=False, sign=""
):
    """A road along x, which from `start` crosses another or turns left into it."""
    writer = MapWriter(turn, shift)
    lanes = {
        "before": writer.lanelet([start - 60, start]),
        "straight": writer.lanelet([start, start + 14], turn_direction="straight"),
        "left": writer.lanelet(start + 9j - 9j * QUARTER, turn_direction="left"),
        "after": writer.lanelet([start + 14, start + 90]),
        "main": writer.lanelet(start + 9 + np.array([-60j, 60j])),
    }
    own = [lanes[name] for name in (["before"] if approach else yields)]
    stop_line = start - 1 + np.array([-2j, 2j])
    writer.rule("right_of_way", own, stop_line, yield_=own, right_of_way=[lanes["main"]])
    if "straight" not in yields:
        writer.rule("right_of_way", [], yield_=[lanes["main"]], right_of_way=[lanes["straight"]])
    if sign:
        writer.rule("traffic_sign", [lanes["before"]], stop_line, sign)
    if signal:
        writer.rule("traffic_light", [lanes[signal]], stop_line)
    return writer.write(path / "lanelet2_map.osm"), lanes
