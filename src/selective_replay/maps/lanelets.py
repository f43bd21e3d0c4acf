"""Lanelets and their rules, with the meaning that Lanelet2 and Autoware give to their tags."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely

from selective_replay.scene.route import lengths_along

Tags = dict[str, str]

USERS = {
    **dict.fromkeys(("", "road", "highway", "play_street", "exit"), "car"),
    **{"bus_lane": "bus", "bicycle_lane": "bicycle"},
    **dict.fromkeys(("crosswalk", "walkway"), "pedestrian"),
}
"""The fastest road user that each subtype is for."""
PARTICIPANTS = {
    "car": ("vehicle:car", "vehicle"),
    "bus": ("vehicle:bus",),
    "bicycle": ("bicycle",),
    "pedestrian": ("pedestrian",),
}
YES, NO = ("yes", "true", "1"), ("no", "false", "0")
KILOMETRES_AN_HOUR = 1 / 3.6
UNITS = {"mph": 0.44704, "m/s": 1.0, "mps": 1.0}
URBAN_LIMIT, RURAL_LIMIT = 50 * KILOMETRES_AN_HOUR, 100 * KILOMETRES_AN_HOUR
TOP_SPEEDS = {"pedestrian": 1.4, "bicycle": 25 * KILOMETRES_AN_HOUR}
STOP_SIGNS, YIELD_SIGNS = {"stop_sign", "de206", "usr1-1"}, {"yield_sign", "de205", "usr1-2"}


class Rule(NamedTuple):
    """A regulatory element."""

    subtype: str
    yielding: frozenset[int]
    """The lanelets that it tells to give way."""
    priority: frozenset[int]
    """The lanelets that they give way to."""
    stop_lines: list[np.ndarray]
    signs: frozenset[str]

    @property
    def demands_stop(self) -> bool:
        return self.subtype == "all_way_stop" or bool(self.signs & STOP_SIGNS)

    def binds(self, lanelet: "Lanelet") -> bool:
        """Whether it tells a lanelet that it belongs to to stop or to give way."""
        is_sign = self.subtype == "traffic_sign" and self.signs & (STOP_SIGNS | YIELD_SIGNS)
        return bool(is_sign) or lanelet.id in self.yielding


@dataclass(frozen=True, eq=False)
class Lanelet:
    """A piece of a lane, in one direction of travel."""

    id: int
    centre: np.ndarray
    """Its centre line, as x + iy."""
    heights: np.ndarray
    """Of the centre line's points. They are NaN where the map gives none."""
    outline: shapely.Geometry
    entry: tuple[int, int]
    """The points at which its bounds begin. They are the `exit` of those that lead to it."""
    exit: tuple[int, int]
    tags: Tags
    rules: list[Rule]
    """Those that it refers to, and those that give it a role."""
    is_reversed: bool = False

    @cached_property
    def along(self) -> np.ndarray:
        return lengths_along(self.centre)

    @cached_property
    def axis(self) -> shapely.LineString:
        return line_string(self.centre)

    @cached_property
    def bend(self) -> float:
        """The angle by which it turns to the left."""
        first, last = np.diff(self.centre)[[0, -1]]
        return float(np.angle(last * first.conjugate()))

    @property
    def length(self) -> float:
        return float(self.along[-1])

    @property
    def width(self) -> float:
        return self.outline.area / max(self.length, 0.01)

    @property
    def turn(self) -> str:
        """Autoware's maps give a turn to each lanelet in a junction, and to no other."""
        return self.tags.get("turn_direction", "")

    @cached_property
    def user(self) -> str:
        """`car`, `bus`, `bicycle` or `pedestrian`, or nothing, as for a road's shoulder."""
        usual = USERS.get(self.tags.get("subtype", ""), "")
        if usual not in ("car", "bus"):
            return usual
        for user, names in PARTICIPANTS.items():
            said = [self.tags[key] for name in names if (key := f"participant:{name}") in self.tags]
            if said[0] in YES if said else user == usual:
                return user
        return ""

    @property
    def speed_limit(self) -> float:
        """In m/s. A number without a unit is in km/h."""
        limit = RURAL_LIMIT if self.tags.get("location") == "nonurban" else URBAN_LIMIT
        if given := re.match(r"(\d{1,3}(?:\.\d+)?)\s*(\S*)", self.tags.get("speed_limit", "")):
            limit = float(given[1]) * UNITS.get(given[2], KILOMETRES_AN_HOUR) or limit
        return min(limit, TOP_SPEEDS.get(self.user, limit))

    def directions(self) -> list["Lanelet"]:
        """Return it once for each direction in which vehicles may use it."""
        if self.tags.get("one_way") not in NO or self.user == "pedestrian":
            return [self]
        turns = {"left": "right", "right": "left"}
        back = replace(
            self,
            centre=self.centre[::-1],
            heights=self.heights[::-1],
            entry=self.exit[::-1],
            exit=self.entry[::-1],
            tags=self.tags | {"turn_direction": turns.get(self.turn, self.turn)},
            is_reversed=True,
        )
        return [self, back]


def coordinates(points: np.ndarray) -> np.ndarray:
    """Return x + iy in the form that Shapely takes."""
    return np.column_stack((points.real, points.imag))


def line_string(points: np.ndarray) -> shapely.LineString:
    return shapely.LineString(coordinates(points))
