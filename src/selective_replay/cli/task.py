import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from selective_replay.cli.options import Json
from selective_replay.errors import InputError

task = Typer(help="Make tasks.", no_args_is_help=True, rich_markup_mode=None)


@task.command("from-net")
def from_net(
    network: Annotated[Path, Argument(metavar="NET", help="A SUMO network, plain or gzipped.")],
    junction: Annotated[
        str | None, Option(metavar="ID", help="Without it, those that fit are listed.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="The task file to write.")] = None,
    approach: Annotated[
        str | None, Option(metavar="EDGE", help="Where the ego waits. By default, a minor road.")
    ] = None,
    manoeuvre: Annotated[
        str, Option(metavar="WAY", help="left, forward or right. By default, the hardest.")
    ] = "",
    as_json: Json = False,
) -> None:
    """Turn a junction without signals into a task."""
    from selective_replay.evaluation.evaluate import baseline_success
    from selective_replay.run.display import print_rows
    from selective_replay.worlds.sumo.from_net import write_task
    from selective_replay.worlds.sumo.junctions import fitting, matching, read_network, routes_at
    from selective_replay.worlds.tasks import load_task

    net = read_network(network)
    if junction is None:
        found = [routes[0].describe() for routes in fitting(net).values()]
        if not found:
            raise InputError(f"{network} has no junction where a car gives way without signals")
        if as_json:
            print(json.dumps({"junctions": found}, indent=2))
        else:
            print_rows(found[0], (map(str, each.values()) for each in found))
        return
    routes = matching(routes_at(net, junction), approach=approach, manoeuvre=manoeuvre.lower())
    if out is None:
        raise InputError("say where the task goes, such as --out corner.yaml")
    route, _, go, foresight = write_task(
        network, routes, out, baseline_success, any_way=bool(approach or manoeuvre)
    )
    ttc = baseline_success(load_task(str(out)), "ttc")
    if as_json:
        rates = {"task": str(out), "go": go, "ttc": ttc, "foresight": foresight}
        print(json.dumps(route.describe() | rates, indent=2))
    else:
        print(
            f"Wrote {out} and its network: {route.manoeuvre} from '{route.approach}'. "
            f"Going blindly succeeds {go:.0%} of the time, the ttc rule {ttc:.0%}, "
            f"and a driver who knows the future {foresight:.0%}."
        )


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
