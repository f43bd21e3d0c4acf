"""Reading a Lanelet2 file. The library's own reader drops the rules that it does not know."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, iterparse

import numpy as np

from selective_replay.errors import InputError
from selective_replay.maps.projection import Point, projected
from selective_replay.scene.scene import lengths_along

MAX_BYTES = 256 * 2**20
MAX_LANELET_METRES = 20_000
SPACING = 1.0

Tags = dict[str, str]


class Rule(NamedTuple):
    """A regulatory element."""

    subtype: str
    lanelets: dict[str, list[int]]
    """By role, such as `yield`."""
    stop_lines: list[np.ndarray]


class Lanelet(NamedTuple):
    id: int
    centre: np.ndarray
    """Its centre line, as x + iy, in the direction of travel."""
    entry: tuple[int, int]
    """The points at which its bounds begin. They are the `exit` of those that lead to it."""
    exit: tuple[int, int]
    tags: Tags
    rules: list[Rule]


class _Relation(NamedTuple):
    tags: Tags
    members: list[tuple[str, str, int]]

    def of(self, kind: str, *roles: str) -> list[int]:
        return [ref for own, role, ref in self.members if own == kind and role in roles]


def read_lanelets(path: Path) -> tuple[dict[int, Lanelet], list[Rule]]:
    try:
        return _Contents(path).lanelets()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except KeyError as error:
        raise InputError(
            f"{path} is no whole Lanelet2 map: {error} is named, but missing"
        ) from None
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path} is no Lanelet2 map: {str(error)[:200]}") from None


class _Contents:
    def __init__(self, path: Path) -> None:
        points: dict[int, Point] = {}
        self._ways: dict[int, list[int]] = {}
        self._relations: dict[int, _Relation] = {}
        for element in _elements(path):
            number = int(element.attrib["id"])
            tags = {tag.get("k", ""): tag.get("v", "").strip() for tag in element.iter("tag")}
            if element.tag == "node":
                local = (tags.get(name, "") for name in ("local_x", "local_y"))
                points[number] = Point(element.get("lat", ""), element.get("lon", ""), *local)
            elif element.tag == "way":
                self._ways[number] = [int(each.attrib["ref"]) for each in element.iter("nd")]
            else:
                members = [
                    (each.get("type", ""), each.get("role", "").lower(), int(each.attrib["ref"]))
                    for each in element.iter("member")
                ]
                self._relations[number] = _Relation(
                    {k: v.lower() for k, v in tags.items()}, members
                )
        if not (points and self._of_type("lanelet")):
            raise ValueError("it holds no lanelet")
        self._places = dict(zip(points, projected(list(points.values()), path.parent), strict=True))

    def lanelets(self) -> tuple[dict[int, Lanelet], list[Rule]]:
        rules = {n: self._rule(each) for n, each in self._of_type("regulatory_element").items()}
        found = {n: self._lanelet(n, each, rules) for n, each in self._of_type("lanelet").items()}
        for rule in rules.values():
            if missing := {n for own in rule.lanelets.values() for n in own} - found.keys():
                raise KeyError(min(missing))
        return found, list(rules.values())

    def _of_type(self, kind: str) -> dict[int, _Relation]:
        return {n: each for n, each in self._relations.items() if each.tags.get("type") == kind}

    def _line(self, points: list[int]) -> np.ndarray:
        return np.array([self._places[each] for each in points], complex)

    def _rule(self, relation: _Relation) -> Rule:
        subtype = relation.tags.get("subtype", "")
        lines = relation.of("way", "refers" if subtype == "road_marking" else "ref_line")
        lanelets = {role: relation.of("relation", role) for role in ("yield", "right_of_way")}
        return Rule(subtype, lanelets, [self._line(self._ways[each]) for each in lines])

    def _lanelet(self, number: int, relation: _Relation, rules: dict[int, Rule]) -> Lanelet:
        bounds = [self._ways[way] for side in ("left", "right") for way in relation.of("way", side)]
        if len(bounds) != 2 or min(map(len, bounds)) < 2:
            raise ValueError(f"lanelet {number} needs a left and a right bound")
        # Neighbours share a bound, so its points may be in either order.
        left, right = bounds
        (a, b), (c, d) = (self._line([each[0], each[-1]]) for each in bounds)
        if abs(a - c) + abs(b - d) > abs(a - d) + abs(b - c):
            right = right[::-1]
        ring = self._line(left + right[::-1]) - a
        if (ring.conj() * np.roll(ring, -1)).imag.sum() > 0:
            left, right = left[::-1], right[::-1]
        own = [rules[each] for each in relation.of("relation", "regulatory_element")]
        centre = _between(self._line(left), self._line(right))
        ends = (left[0], right[0]), (left[-1], right[-1])
        return Lanelet(number, centre, *ends, relation.tags, own)


def _elements(path: Path) -> Iterator[Element]:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
    with path.open("rb") as file:
        for _, element in iterparse(file):
            if element.tag in ("node", "way", "relation"):
                if element.get("action") != "delete" and "id" in element.attrib:  # JOSM's mark.
                    yield element
                element.clear()


def _between(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    along = lengths_along(left), lengths_along(right)
    if (longest := max(each[-1] for each in along)) > MAX_LANELET_METRES:
        raise InputError(f"a lanelet is longer than the limit of {MAX_LANELET_METRES:,} m")
    shares = np.linspace(0, 1, 2 + int(longest / SPACING))
    sides = zip(along, (left, right), strict=True)
    return np.mean([np.interp(shares * own[-1], own, side) for own, side in sides], axis=0)
