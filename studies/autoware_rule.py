"""Compare our places with Autoware's rule, worked out apart from us with Lanelet2's routing graph.

python -m studies.autoware_rule FOLDER

It reads every .osm file below FOLDER, such as a clone of autoware_core. The rule is that of
`generateObjectiveLanelets` in Autoware's intersection module. The library reads and projects the
map, and decides what follows and what conflicts with what.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import parse

import lanelet2
from lanelet2.core import ConstLanelet
from lanelet2.traffic_rules import Locations, Participants

from selective_replay.maps.places import Survey
from selective_replay.maps.road_map import RoadMap

from studies.rigs.tables import print_table

COLUMNS = (
    "Unsignalled",
    "Autoware's places",
    "Also ours",
    "Same lanes",
    "Only ours",
    "Further places",
)
"""Further places are at crosswalks, stop signs, and junctions drawn with no `turn_direction`."""


def load(file: Path) -> Any:
    """Autoware's own elements are unknown to the plain library, which reports and skips them."""
    first = parse(file).find("node")
    origin = lanelet2.io.Origin(*(float(first.get(name) or 0) for name in ("lat", "lon")))
    found, _ = lanelet2.io.loadRobust(str(file), lanelet2.projection.UtmProjector(origin))
    if not first.get("lat"):
        for point in found.pointLayer:
            point.x, point.y = (float(point.attributes[name]) for name in ("local_x", "local_y"))
    return found


def watched_lanes(file: Path) -> dict[int, set[int]]:
    """Return, for each junction lanelet with no signal at its approach, the lanelets it watches."""
    road_map = load(file)
    rules = lanelet2.traffic_rules.create(Locations.Germany, Participants.Vehicle)
    graph, found = lanelet2.routing.RoutingGraph(road_map, rules), {}
    for lanelet in road_map.laneletLayer:
        if "turn_direction" not in lanelet.attributes or not rules.canPass(lanelet):
            continue
        before = graph.previous(lanelet)
        own = [lanelet, *before, *(each for lane in before for each in graph.following(lane))]
        lanes = [each for lane in before for each in graph.besides(lane)]
        approach = [lanelet, *(each for lane in lanes for each in graph.following(lane))]
        if any(each.trafficLights() for each in approach):
            continue
        exempt = {each.id for each in own}
        for rule in lanelet.rightOfWay():
            if lanelet.id in [each.id for each in rule.rightOfWayLanelets()]:
                for other in rule.yieldLanelets():
                    exempt |= {other.id, *(each.id for each in graph.previous(other))}
        conflicting = (e for e in graph.conflicting(lanelet) if isinstance(e, ConstLanelet))
        found[lanelet.id] = {each.id for each in conflicting} - exempt
    return found


def our_lanes(survey: Survey) -> dict[int, set[int]]:
    """Return the same for each junction lanelet in our places that gives way to another road."""
    found = {
        lanelet.id: {e.other.id for e in survey.conflicts.yielded(lanelet) if e.other.user == "car"}
        for place in survey.places
        for lanelet in place.course.between(place.stop + 0.1, place.exit - 0.1)
        if lanelet.turn
    }
    return {number: lanes for number, lanes in found.items() if lanes}


def rows(folder: Path) -> Iterator[list[object]]:
    total: Counter[str] = Counter()
    for file in (files := sorted(folder.rglob("*.osm"))):
        survey = RoadMap(file).survey
        unsignalled, ours = watched_lanes(file), our_lanes(survey)
        theirs = {number: lanes for number, lanes in unsignalled.items() if lanes}
        both = theirs.keys() & ours.keys()
        same = [number for number in both if theirs[number] == ours[number]]
        extra = ours.keys() - theirs.keys()
        further = [each for each in survey.places if each.lanelet not in ours]
        for number in sorted({*theirs, *extra} - {*same}):
            lanes = f"Autoware watches {theirs.get(number)}, and we {ours.get(number)}"
            print(f"{file}, lanelet {number}: {lanes}", file=sys.stderr)
        counts = [len(each) for each in (unsignalled, theirs, both, same, extra, further)]
        total.update(dict(zip(COLUMNS, counts, strict=True)))
        if any(counts):
            yield [Path(*file.parts[-3:]), *counts]
    yield [f"All {len(files)} maps", *(total[name] for name in COLUMNS)]


if __name__ == "__main__":
    print_table(["Map", *COLUMNS], rows(Path(sys.argv[1])))
