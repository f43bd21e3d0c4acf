"""`base` with the Autoware preset, in a stand-in for an Autoware vehicle.

python -m studies.autoware MAP... [laps=N] [seed=N]
    Laps through each place of the maps in turn, in simulated time and without DDS.
python -m studies.autoware [shadow] [active] [blind] [soak] [laps=N] [seed=N]
    All the nodes, over DDS, in a SUMO town.
"""

import shutil
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from selective_replay.evaluation.evaluate import load_policy
from selective_replay.maps.road_map import RoadMap, read_map
from selective_replay.vehicle.launches import MeasuredLaunches

from studies.rigs.autoware_laps import Lap, junction_of, settings_for, traffic_at
from studies.rigs.autoware_stand_in import STEP
from studies.rigs.commands import summaries
from studies.rigs.onboard_graph import ONBOARD_NODES, Autoware, stop
from studies.rigs.tables import print_table

RUNS = Path("runs/autoware").absolute()
OPTIONS = dict(word.split("=") for word in sys.argv[1:] if "=" in word)
SEED = "--seed", OPTIONS.get("seed", 0)
SPEED, SOAK_MINUTES, SAMPLES = 4, 30, 6


DRIVERS = {
    "Nobody, as a control": ("", False),
    "`base`, with Autoware's own checks off": ("active", False),
    "`base`, with Autoware's own checks": ("active", True),
    "Autoware alone, with `base` in shadow mode": ("shadow", True),
}


def on_maps(files: list[str]) -> None:
    """All drivers meet the same traffic. Shadow mode drives every fourth lap."""
    laps, seed = int(OPTIONS.get("laps", 250)), int(OPTIONS.get("seed", 0))
    maps = [read_map(file) for file in files]
    places = [(each, number) for each in maps for number in range(len(each.yield_lines))]
    header = "Laps", "Places", "Through", "Collisions", "Deadlocks", "Mean wait", "Recorded"
    print_table(["Who drives", *header], _rows(places, laps, seed))


def _rows(places: list[tuple[RoadMap, int]], laps: int, seed: int) -> Iterator[list[object]]:
    for name, (mode, checks) in DRIVERS.items():
        launches = MeasuredLaunches(settings_for(places[0][0], "active").vehicle)
        found = [
            _lap(*places[lap % len(places)], mode, checks, seed * 10**6 + lap, launches)
            for lap in range(0, laps, 4 if mode == "shadow" else 1)
        ]
        counts = Counter(each["result"] for each in found)
        yield [
            *(name, len(found), len({each["place"] for each in found})),
            *(counts[result] for result in ("through", "collision", "deadlock")),
            f"{fmean(each['stood'] for each in found):.1f} s",
            sum(each["recorded"] for each in found) if mode else "",
        ]


def _lap(
    road_map: RoadMap, number: int, mode: str, checks: bool, seed: int, launches: MeasuredLaunches
) -> dict[str, Any]:
    settings, lanelet = (
        settings_for(road_map, mode or "shadow"),
        road_map.yield_lines[number].lanelet,
    )
    users = traffic_at(road_map, number, np.random.default_rng(seed))
    policy = load_policy("base", settings) if mode else None
    lap = Lap(junction_of(road_map, number), users, settings, policy, checks, seed, launches)
    if (result := lap.drive()) != "through" and mode:
        print(result, lanelet, mode, checks, seed, lap.samples[-1], file=sys.stderr, flush=True)
    return {
        "place": (road_map.path, number),
        "result": result,
        "stood": STEP * sum(each.speed < 0.1 for each in lap.samples),
        "recorded": bool(mode) and any(e.advised and e.lanelet == lanelet for e in lap.records()),
    }


def started(name: str, mode: str, *settings: str) -> Autoware:
    """From `base`, in config/small.yaml's memory."""
    shutil.rmtree(RUNS / name, ignore_errors=True)
    graph = Autoware(RUNS / name)
    graph.boot(mode, "init_from=base", "memory.budget=16MiB", *settings)
    return graph


def driven(name: str, driver: str, laps: int) -> dict[str, object]:
    with started(name, name, "--use-sim-time") as graph:
        graph.drive(driver, "--laps", OPTIONS.get("laps", laps), "--speed", SPEED, *SEED)
        graph.until(lambda: graph.vehicle.poll() is not None, 7200)
        return figures(graph)


def figures(graph: Autoware) -> dict[str, object]:
    laps = graph.laps()
    graph.wait(2)
    (graph.folder.root.parent / "laps.txt").write_text("\n".join(map(str, laps)))
    counts = "crossings", "scenes", "missed_decisions", "withdrawals"
    found = {
        "Laps": _counted(laps, "result"),
        "On the way, they met": _counted(laps, "met"),
        "Mean wait at the main road": f"{fmean(lap['waited'] for lap in laps):.1f} s",
        "Laps with another stop, of 2 s or more": sum(lap["stood_elsewhere"] > 2 for lap in laps),
        "Held anywhere else": f"{sum(lap['held_elsewhere'] for lap in laps):.1f} s",
        **{f"`{name}`": graph.value("vehicle_adapter", name) for name in counts},
        "Policies accepted": graph.value("gate", "accepted_policies"),
    }
    stop(graph.supervisor)
    return found


def shadow() -> None:
    found = driven("shadow", "person", 12)
    (report,) = summaries([["report", RUNS / "shadow" / "run"]])
    goes = [each for each in report["crossings"] if each["would_go"]]
    found["Lanelets of the crossings"] = _counted(report["crossings"], "lanelet")
    found["We would have gone by then, and collided"] = _counted(goes, "collides")
    print_table(["Shadow mode", "Result"], found.items())


def active() -> None:
    print_table(["Active mode", "Result"], driven("active", "limit", 100).items())


def blind() -> None:
    """The control: the same vehicle, with none of our nodes to hold it."""
    with Autoware(RUNS / "blind") as graph:
        graph.drive("limit", "--laps", OPTIONS.get("laps", 100), "--speed", 1000, *SEED)
        graph.until(lambda: graph.vehicle.poll() is not None, 3600)
        print_table(["Never held", "Result"], [["Laps", _counted(graph.laps(), "result")]])


def soak() -> None:
    """In active mode and real time."""
    with started("soak", "active") as graph:
        graph.drive("limit", *SEED)
        nodes, began = graph.processes(), time.monotonic()

        def sample() -> list[object]:
            graph.wait(60 * SOAK_MINUTES / SAMPLES)
            resident = (nodes[each].memory_info().rss for each in ONBOARD_NODES)
            folder = sum(file.stat().st_size for file in graph.folder.root.rglob("[!.]*"))
            minutes = round((time.monotonic() - began) / 60)
            return [minutes, *(f"{size / 1e6:.1f}" for size in (*resident, folder))]

        header = "Minute", *(f"`{each}`" for each in ONBOARD_NODES), "Folder"
        print_table(header, (sample() for _ in range(SAMPLES)))
        busy = sum(sum(node.cpu_times()[:2]) for node in nodes.values()) / (
            time.monotonic() - began
        )
        found = figures(graph) | {"CPU of the five nodes": f"{busy:.0%} of one core"}
    print_table(["Soak", "Result"], found.items())


def _counted(rows: list[dict[str, Any]], key: str) -> str:
    return ", ".join(f"{n} {value}" for value, n in Counter(row[key] for row in rows).most_common())


if __name__ == "__main__":
    parts = {part.__name__: part for part in (shadow, active, blind, soak)}
    words = [word for word in sys.argv[1:] if "=" not in word]
    if files := [word for word in words if word not in parts]:
        on_maps(files)
    for name in [word for word in words if word in parts] if words else parts:
        parts[name]()
