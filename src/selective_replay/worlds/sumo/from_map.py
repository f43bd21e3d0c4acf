"""Making a task of a place in a Lanelet2 map."""

from pathlib import Path

from selective_replay.errors import InputError
from selective_replay.maps.places import Place
from selective_replay.maps.road_map import RoadMap
from selective_replay.persistence.scratch import ScratchFolder
from selective_replay.worlds.sumo import fairness
from selective_replay.worlds.sumo.drawn_network import write_network
from selective_replay.worlds.sumo.map_layout import APPROACH, EXIT, links_of
from selective_replay.worlds.task_files import MapPlace, SlowTraffic

KEYS = "lanelet", "network", "approach", "exit", "stop_sign", "people", "traffic", "perception"
FLOWING = 10.0
"""In m/s. Slower traffic stays longer in the way, so less of it makes a task as hard."""
HEADWAY, QUEUE_SPACING = 1.0, 7.5
"""SUMO's drivers keep so many seconds apart, plus the metres that a car takes in a queue."""
OFFERED = 5


def places_on(road_map: RoadMap, lanelet: int) -> list[Place]:
    """Return at least one, or say why there is none and which lanelets would do."""
    places = road_map.survey.places
    if found := [each for each in places if each.lanelet == lanelet]:
        return found
    if not places:
        raise InputError(f"{road_map.path} has no place to give way. {road_map.why_no_place()}")
    cause, asked = "is not in the map", road_map.lanelets.get(lanelet)
    if asked:
        places = sorted(places, key=lambda e: abs(e.course.at(e.stop) - asked.centre[-1]))
        is_signalled = any(each.id == lanelet for each in road_map.survey.signalled)
        cause = "is controlled by a signal" if is_signalled else "names no place to give way"
    offered = ", ".join([*dict.fromkeys(str(each.lanelet) for each in places)][:OFFERED])
    raise InputError(f"lanelet {lanelet} {cause}: `map info` lists the places, such as {offered}")


def write_task(
    road_map: RoadMap, place: Place, out: Path, success: fairness.Success
) -> fairness.Draft:
    """Write the task and, beside it, its network. One that is too easy is written all the same."""
    network = fairness.network_beside(out, road_map.path)
    own, others = links_of(road_map.survey, place)
    if not others:
        cause = (
            "gives way only to oncoming traffic in its own lane, which cannot be simulated"
            if place.conflicts
            else "has a sign or a rule, but the map shows no lane or crosswalk that it meets"
        )
        raise InputError(f"lanelet {place.lanelet} {cause}")
    feeds = {each.before.name: each.before.speed for each in others}
    rate = fairness.FIRST_FLOW / max(1.5, len(feeds)) * min(1, max(feeds.values()) / FLOWING)
    # A lane that is over half full leaves no gap. Only a driver who forces a way in gets through.
    most = 0.5 / (HEADWAY + QUEUE_SPACING / max(feeds.values()))
    has_people = any(each.inside.allow for each in others)
    with ScratchFolder() as name:
        write_network(own, others, drawn := Path(name) / "net.xml")

        def with_rate(rate: float) -> MapPlace:
            limit = round(min(max(own.inside.speed, 1), 40), 2)
            return MapPlace(
                lanelet=place.lanelet,
                network=drawn,
                approach=APPROACH,
                exit=EXIT,
                stop_sign=place.must_stop,
                people=rate * has_people,
                traffic=SlowTraffic(rate=rate, speed_limit=limit),
            )

        draft = fairness.fairest(with_rate, rate, most, success)
        if draft.too_hard:
            raise InputError(
                f"lanelet {place.lanelet} makes no fair task: even in light traffic, a driver who "
                f"knows the future gets through in time in only {draft.foresight:.0%} of the "
                "episodes. Allow more time, such as sim.timeout=40"
            )
        title = f"{place.turn} on lanelet {place.lanelet} of a Lanelet2 map."
        fairness.write_draft(draft, title, KEYS, out, network)
    return draft
