"""Reading Lanelet2 files. The library's own reader drops the rules that it does not know."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, iterparse

import numpy as np
import shapely

from selective_replay.errors import InputError
from selective_replay.maps.lanelets import Lanelet, Rule, Tags, coordinates
from selective_replay.maps.projection import INFO, Point, projected
from selective_replay.scene.route import lengths_along

USUAL_NAME = "lanelet2_map.osm"
MAX_BYTES = 256 * 2**20
MAX_LANELET_METRES = 20_000
SPACING = 1.0


class _Relation(NamedTuple):
    tags: Tags
    members: list[tuple[str, str, int]]

    def of(self, kind: str, *roles: str) -> list[int]:
        return [ref for own, role, ref in self.members if own == kind and role in roles]


def map_files(path: Path) -> list[Path]:
    """Return the file itself, or a folder's `lanelet2_map.osm`, or else all its `.osm` files."""
    with _naming(path):
        if not path.is_dir():
            return [path]
        if (path / USUAL_NAME).exists():
            return map_files(path / USUAL_NAME)
        files = sorted(e for e in path.iterdir() if e.suffix.lower() == ".osm" and e.is_file())
        if not files:
            raise InputError("this folder holds no .osm file")
        return files


def read_lanelets(path: Path) -> tuple[dict[int, Lanelet], bool]:
    """Return a map's lanelets, and whether its coordinates are those of MGRS."""
    files, contents = map_files(path), _Contents()
    with _naming(path):
        if sum(file.stat().st_size for file in files) > MAX_BYTES:
            raise InputError(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
    for file in files:
        with _naming(file):
            contents.read(file)
    # The parts of a divided map have a folder of their own, beside the projector's file.
    is_divided = path.is_dir() and files != [path / USUAL_NAME]
    folders = files[0].parents[: 1 + is_divided]
    with _naming(files[0] if len(files) == 1 else path):
        is_mgrs = contents.project(next((e / INFO for e in folders if (e / INFO).exists()), None))
        return contents.lanelets(), is_mgrs


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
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
    def __init__(self) -> None:
        self._points: dict[int, Point] = {}
        self._heights: dict[int, float] = {}
        self._ways: dict[int, list[int]] = {}
        self._way_subtypes: dict[int, str] = {}
        self._relations: dict[int, _Relation] = {}

    def read(self, file: Path) -> None:
        """The parts of a divided map repeat what lies on their borders."""
        points = {}
        for element in _elements(file):
            number = int(element.attrib["id"])
            tags = {e.get("k", ""): e.get("v", "").strip().lower() for e in element.iter("tag")}
            if element.tag == "node":
                local = (tags.get(name, "") for name in ("local_x", "local_y"))
                points[number] = Point(element.get("lat", ""), element.get("lon", ""), *local)
                self._heights[number] = _height(tags.get("ele", ""))
            elif element.tag == "way":
                self._ways[number] = [int(each.attrib["ref"]) for each in element.iter("nd")]
                self._way_subtypes[number] = tags.get("subtype", "")
            else:
                members = [
                    (each.get("type", ""), each.get("role", "").lower(), int(each.attrib["ref"]))
                    for each in element.iter("member")
                ]
                self._relations[number] = _Relation(tags, members)
        for number, point in points.items():
            if self._points.setdefault(number, point) != point:
                raise InputError(
                    f"its point {number} lies elsewhere in another file of the folder, so they "
                    "are not parts of one map: name one file"
                )

    def project(self, info: Path | None) -> bool:
        if not (self._points and self._of_type("lanelet")):
            raise ValueError("it holds no lanelet")
        places, is_mgrs = projected(list(self._points.values()), info)
        self._places = dict(zip(self._points, places, strict=True))
        return is_mgrs

    def lanelets(self) -> dict[int, Lanelet]:
        rules = {n: self._rule(each) for n, each in self._of_type("regulatory_element").items()}
        lanelets, roles = self._of_type("lanelet"), defaultdict(list)
        for number, rule in rules.items():
            for member in sorted(rule.yielding | rule.priority):
                if member not in lanelets:
                    raise KeyError(member)
                roles[member].append(number)
        found = {}
        for number, relation in sorted(lanelets.items()):
            own = dict.fromkeys(relation.of("relation", "regulatory_element") + roles[number])
            found[number] = self._lanelet(number, relation, [rules[each] for each in own])
        return found

    def _of_type(self, kind: str) -> dict[int, _Relation]:
        return {n: each for n, each in self._relations.items() if each.tags.get("type") == kind}

    def _line(self, points: list[int]) -> np.ndarray:
        return np.array([self._places[each] for each in points], complex)

    def _rule(self, relation: _Relation) -> Rule:
        subtype = relation.tags.get("subtype", "")
        ways = relation.of("way", "refers" if subtype == "road_marking" else "ref_line")
        lines = [self._line(self._ways[each]) for each in ways if len(self._ways[each]) > 1]
        signs = {self._way_subtypes.get(each, "") for each in relation.of("way", "refers")}
        return Rule(
            subtype,
            frozenset(relation.of("relation", "yield", "entry")),
            frozenset(relation.of("relation", "right_of_way", "internal", "exit")),
            lines,
            frozenset(signs | {relation.tags.get("sign_type", "")}),
        )

    def _lanelet(self, number: int, relation: _Relation, rules: list[Rule]) -> Lanelet:
        bounds = [self._ways[way] for side in ("left", "right") for way in relation.of("way", side)]
        if len(bounds) != 2 or min(map(len, bounds)) < 2:
            raise ValueError(f"lanelet {number} needs a left and a right bound")
        # Neighbours share a bound, so its points may be in either order.
        left, right = bounds
        (a, b), (c, d) = (self._line([each[0], each[-1]]) for each in bounds)
        if abs(a - c) + abs(b - d) > abs(a - d) + abs(b - c):
            right = right[::-1]
        ring = self._line(left + right[::-1])
        if ((ring - a).conj() * np.roll(ring - a, -1)).imag.sum() > 0:
            left, right = left[::-1], right[::-1]
        outline = shapely.make_valid(shapely.Polygon(coordinates(ring)))
        ends = (left[0], right[0]), (left[-1], right[-1])
        return Lanelet(number, *self._between(left, right), outline, *ends, relation.tags, rules)

    def _between(self, *bounds: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """Return the centre line and its heights."""
        lines = [self._line(each) for each in bounds]
        along = [lengths_along(each) for each in lines]
        if (longest := max(each[-1] for each in along)) > MAX_LANELET_METRES:
            raise InputError(f"a lanelet is longer than the limit of {MAX_LANELET_METRES:,} m")
        shares = np.linspace(0, 1, 2 + int(longest / SPACING))

        def mean(sides: list[np.ndarray]) -> np.ndarray:
            pairs = zip(along, sides, strict=True)
            return np.mean([np.interp(shares * own[-1], own, side) for own, side in pairs], axis=0)

        return mean(lines), mean([np.array([self._heights[n] for n in each]) for each in bounds])


def _height(text: str) -> float:
    """Editors write 0 where no height was measured."""
    try:
        return float(text) or np.nan
    except ValueError:
        return np.nan


def _elements(path: Path) -> Iterator[Element]:
    with path.open("rb") as file:
        for _, element in iterparse(file):
            if element.tag in ("node", "way", "relation"):
                if element.get("action") != "delete" and "id" in element.attrib:  # JOSM's mark.
                    yield element
                element.clear()
