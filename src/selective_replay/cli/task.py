import json
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Argument, Option, Typer

from selective_replay.cli.options import Assignments, Config, Folder, Json, Map
from selective_replay.errors import InputError

if TYPE_CHECKING:
    from selective_replay.worlds.sumo.fairness import Draft, Success
    from selective_replay.worlds.task_files import RealJunction

task = Typer(help="Make tasks.", no_args_is_help=True, rich_markup_mode=None)
TaskFile = Annotated[Path, Option(metavar="FILE", help="The task file to write.")]


@task.command("from-map")
def from_map(
    path: Map,
    lanelet: Annotated[int, Option(metavar="ID", help="A place's lanelet, from `map info`.")],
    out: TaskFile,
    assignments: Assignments = None,
    way: Annotated[
        int, Option(metavar="N", min=1, help="Which one, if `map info` lists the lanelet again.")
    ] = 1,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Turn a place of a Lanelet2 map into a task for your vehicle."""
    from selective_replay.maps.road_map import read_map
    from selective_replay.worlds.sumo.from_map import places_on, write_task

    success = _success_with(config, assignments)
    places = places_on(road_map := read_map(path), lanelet)
    if way > len(places):
        raise InputError(
            f"lanelet {lanelet} names {len(places)} place(s), so there is no way {way}"
        )
    place = places[way - 1]
    draft = write_task(road_map, place, out, success)
    facts = {"lanelet": lanelet, "turn": place.turn, "stop_sign": place.must_stop}
    which = f", way {way} of {len(places)} (see --way)" if len(places) > 1 else ""
    _report(draft, success, out, f"{place.turn} on lanelet {lanelet}{which}", facts, as_json)


@task.command("from-net")
def from_net(
    network: Annotated[Path, Argument(metavar="NET", help="A SUMO network, plain or gzipped.")],
    assignments: Assignments = None,
    junction: Annotated[
        str | None,
        Option(metavar="ID", help="By default, the one with the most lanes to give way to."),
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="The task file. Without it, the junctions are listed."),
    ] = None,
    approach: Annotated[
        str | None, Option(metavar="EDGE", help="Where the ego waits. By default, a minor road.")
    ] = None,
    manoeuvre: Annotated[
        str, Option(metavar="WAY", help="left, forward or right. By default, the hardest.")
    ] = "",
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Turn a junction of a SUMO network into a task for your vehicle."""
    from selective_replay.run.display import print_rows
    from selective_replay.worlds.sumo.from_net import write_task
    from selective_replay.worlds.sumo.junctions import fitting, matching, read_network, routes_at

    success, net = _success_with(config, assignments), read_network(network)
    junctions = list(fitting(net).values()) if junction is None else [routes_at(net, junction)]
    if not junctions:
        raise InputError(f"{network} has no junction where a car gives way without signals")
    if junction is None and out is None:
        found = [routes[0].describe() for routes in junctions]
        if as_json:
            print(json.dumps({"junctions": found}, indent=2))
        else:
            print_rows(found[0], (map(str, each.values()) for each in found))
        return
    junctions.sort(key=lambda routes: -routes[0].lanes)
    routes = [route for own in junctions for route in own]
    routes = matching(routes, approach=approach, manoeuvre=manoeuvre.lower())
    if out is None:
        raise InputError("say where the task goes, such as --out corner.yaml")
    route, draft = write_task(network, routes, out, success, any_way=bool(approach or manoeuvre))
    facts = route.describe()
    what = f"{route.manoeuvre} from '{route.approach}' at junction '{facts['junction']}'"
    _report(draft, success, out, what, facts, as_json)


def _success_with(config: Path | None, assignments: list[str] | None) -> "Success":
    """Return what scores a task with the user's vehicle."""
    from selective_replay.cli.ignored import NOT_FOR_MAKING_TASKS, say_ignored
    from selective_replay.evaluation.evaluate import baseline_success
    from selective_replay.settings.loading import given_values, load_settings

    settings = load_settings(config, assignments or ())
    say_ignored(settings, given_values(config, assignments or ()), NOT_FOR_MAKING_TASKS)
    return partial(baseline_success, given=settings)


def _report(
    draft: "Draft", success: "Success", out: Path, what: str, facts: dict[str, Any], as_json: bool
) -> None:
    from selective_replay.worlds.tasks import load_task

    ttc = success(cast("RealJunction", load_task(str(out))), "ttc")
    if as_json:
        rates = {"go": draft.go, "ttc": ttc, "foresight": draft.foresight, "fair": draft.fair}
        print(json.dumps(facts | {"task": str(out)} | rates, indent=2))
        return
    print(
        f"Wrote {out} and its network: {what}. Going blindly succeeds {draft.go:.0%} of the time, "
        f"the ttc rule {ttc:.0%}, and a driver who knows the future {draft.foresight:.0%}."
    )
    if draft.too_easy and not draft.too_hard:
        print(
            "The task is easy, so a good score on it says little. A longer sim.timeout may "
            "allow more traffic."
        )


@task.command("from-crossing")
def from_crossing(
    run: Folder,
    number: Annotated[int, Argument(metavar="N", help="Its number in the report, from 1.")],
    out: TaskFile,
    as_json: Json = False,
) -> None:
    """Turn a crossing of a drive into a task, with its traffic in a CSV beside it."""
    from selective_replay.evaluation.report.crossings import RunCrossings
    from selective_replay.run.folder import RunFolder
    from selective_replay.worlds.recorded.from_clip import write_task

    crossings = RunCrossings(RunFolder(run))
    record, clip = crossings.one(number)
    tracks = write_task(record, clip, crossings.settings.vehicle, out)
    if as_json:
        print(json.dumps({"task": str(out), "recording": str(tracks)}, indent=2))
    else:
        print(f"Wrote {out}, and its traffic in {tracks}.")


@task.command("from-tracks")
def from_tracks(
    tracks: Annotated[
        Path, Argument(metavar="FILE", help="A CSV in INTERACTION's or DLR-UT's columns.")
    ],
    track: Annotated[
        str | None, Option(metavar="ID", help="Without it, those that fit are listed.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="The task file to write.")] = None,
    as_json: Json = False,
) -> None:
    """Turn the path of a recorded driver who stopped and crossed into a task."""
    from selective_replay.datasets.tracks.files import read_recording
    from selective_replay.run.display import print_rows
    from selective_replay.worlds.recorded.from_tracks import Drivers, write_task

    if (track is None) != (out is None):
        raise InputError("give --track and --out together, or neither to list the drivers")
    drivers = Drivers(read_recording([tracks]))
    if track is not None and out:
        write_task(tracks, stop := drivers.one(track), out)
        found = stop.describe() | {"task": str(out)}
        print(json.dumps(found, indent=2) if as_json else f"Wrote {out}: {found['manoeuvre']}.")
    elif not (listed := [each.describe() for each in drivers.all()]):
        raise InputError(f"in {tracks}, no driver stops and then crosses or joins other traffic")
    elif as_json:
        print(json.dumps({"tracks": listed}, indent=2))
    else:
        print_rows(listed[0], (map(str, each.values()) for each in listed))
