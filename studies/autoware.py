"""`base` with the Autoware preset, in a stand-in for an Autoware vehicle.

python -m studies.autoware MAP... [rows=control,active,checked,shadow] [laps=N] [first=N] [seed=N]
    Laps through each place of the maps in turn, in simulated time and without DDS. Each lap is
    kept under runs/autoware/laps, and is not driven again until the code, `base` or the map
    changes. So a run resumes, and `first` lets several processes share the laps.
python -m studies.autoware van [rows=control,grid,no-grid,grid-only] [laps=N] [seed=N]
    Passes of a parked van, over DDS and in lock step with the nodes.
python -m studies.autoware [shadow] [active] [blind] [soak] [laps=N] [seed=N]
    All the nodes, over DDS, in a SUMO town.
"""

import hashlib
import json
import shutil
import sys
import time
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

import selective_replay
from selective_replay.evaluation.evaluate import load_policy
from selective_replay.maps.osm import map_files
from selective_replay.maps.road_map import RoadMap, read_map
from selective_replay.persistence.storage import write_file
from selective_replay.run.folder import RunFolder
from selective_replay.settings.loading import AUTOWARE_PRESET

from studies.rigs.autoware_laps import Lap, has_room, junction_of, settings_for, traffic_at
from studies.rigs.autoware_stand_in import STEP
from studies.rigs.commands import summaries
from studies.rigs.onboard_graph import ONBOARD_NODES, Autoware, stop
from studies.rigs.tables import print_table

RUNS = Path("runs/autoware").absolute()
OPTIONS = dict(word.split("=") for word in sys.argv[1:] if "=" in word)
SEED = "--seed", OPTIONS.get("seed", 0)
LOCK_STEP, ALONE = ("--pace", "lock-step"), ("--pace", "alone")
SOAK_MINUTES, SAMPLES = 30, 6
SOAK_CLIPS = "run.clips=300kB"
"""So little that the cap is reached early on."""

DRIVERS = {
    "control": ("Nobody, as a control", "", False),
    "active": ("`base`, with Autoware's own checks off", "active", False),
    "checked": ("`base`, with Autoware's own checks", "active", True),
    "shadow": ("Autoware alone, with `base` in shadow mode", "shadow", True),
}
VAN_DRIVERS = {
    "control": "Nobody, as a control",
    "grid": "`base`, with the grid",
    "no-grid": "`base`, with no grid",
    "grid-only": "`base`, with the grid, if the van is not tracked",
}
VAN_TRAFFIC = 0.25
"""The share of the town's traffic that comes, besides the car from behind the van in each pass."""
OUTCOMES = "Through", "Collisions, seen in time", "Collisions, seen too late", "Deadlocks"


def chosen_rows(known: Collection[str]) -> list[str]:
    rows = OPTIONS.get("rows", ",".join(known)).split(",")
    if unknown := [row for row in rows if row not in known]:
        sys.exit(f"There is no row {unknown[0]}. Choose from {', '.join(known)}.")
    return rows


def outcomes(laps: list[dict[str, Any]]) -> list[int]:
    counts = Counter((lap["result"], lap.get("seen_in_time")) for lap in laps)
    return [
        counts["through", None] + counts["success", None],
        *(counts["collision", in_time] for in_time in (True, False)),
        counts["deadlock", None] + counts["timeout", None],
    ]


def on_maps(files: list[str]) -> None:
    """All drivers meet the same traffic. Shadow mode drives every fourth lap."""
    rows, maps, places = chosen_rows(DRIVERS), [read_map(file) for file in files], []
    for road_map in maps:
        for number, line in enumerate(road_map.yield_lines):
            if has_room(road_map, number):
                places.append((road_map, number))
            else:
                print(f"Lanelet {line.lanelet} is left out, as the map has no room for its way.\n")
    if not places:
        sys.exit("The maps have no place to drive through.")
    header = "Who holds the vehicle", "Laps", "Places", *OUTCOMES, "Mean wait", "Recorded"
    print_table(header, _rows(rows, places, RUNS / "laps" / _digest(maps)))


def _digest(maps: list[RoadMap]) -> str:
    """Of everything that decides a lap, so that a kept lap is never one of other code."""
    studies, digest = Path(__file__).parent, hashlib.sha256()
    files = [Path(__file__), Path(AUTOWARE_PRESET), RunFolder.named("base").root / "policy.onnx"]
    files += sorted(Path(selective_replay.__file__).parent.rglob("*.py"))
    files += [studies / "rigs" / f"autoware_{name}.py" for name in ("laps", "stand_in")]
    for file in files + [file for each in maps for file in map_files(each.path)]:
        digest.update(file.read_bytes())
    return digest.hexdigest()[:12]


def _rows(
    rows: list[str], places: list[tuple[RoadMap, int]], folder: Path
) -> Iterator[list[object]]:
    first, seed = int(OPTIONS.get("first", 0)), int(OPTIONS.get("seed", 0))
    numbers = range(first, first + int(OPTIONS.get("laps", 250)))
    folder.mkdir(parents=True, exist_ok=True)
    for row in rows:
        (name, mode, checks), found = DRIVERS[row], []
        for lap in (each for each in numbers if mode != "shadow" or each % 4 == 0):
            if not (file := folder / f"{row}-{seed}-{lap}.json").exists():
                driven = _lap(*places[lap % len(places)], mode, checks, seed * 10**6 + lap)
                write_file(file, json.dumps(driven).encode())
            found.append(json.loads(file.read_text()))
            if mode and found[-1]["result"] != "through":
                print(f"{row}, lap {lap}: {found[-1]}", file=sys.stderr, flush=True)
        yield [
            *(name, len(found), len({each["place"] for each in found}), *outcomes(found)),
            f"{fmean([each['stood'] for each in found] or [0]):.1f} s",
            sum(each["recorded"] for each in found) if mode else "",
        ]


def _lap(road_map: RoadMap, number: int, mode: str, checks: bool, seed: int) -> dict[str, Any]:
    """Each lap is the vehicle's first, so that it does not depend on the laps before it."""
    settings, lanelet = (
        settings_for(road_map, mode or "shadow"),
        road_map.yield_lines[number].lanelet,
    )
    users = traffic_at(road_map, number, np.random.default_rng(seed))
    policy = load_policy("base", settings) if mode else None
    lap = Lap(junction_of(road_map, number), users, settings, policy, checks, seed)
    return {
        "place": f"{road_map.path.name}, row {number + 1}, lanelet {lanelet}",
        "result": lap.drive(),
        "seen_in_time": lap.seen_in_time,
        "stood": STEP * sum(bool(each.speed < 0.1) for each in lap.samples),
        "end": lap.samples[-1]._asdict() | {"reason": lap.pilot.crossing.command.reason},
        "recorded": bool(mode) and any(e.advised and e.lanelet == lanelet for e in lap.records()),
    }


def van() -> None:
    """Autoware's own checks are off, and `base` learns nothing on the way."""
    header = "Who holds the vehicle", "Passes", *OUTCOMES, "Mean time", "Missed decisions"
    print_table(header, map(_van_row, chosen_rows(VAN_DRIVERS)))


def _van_row(row: str) -> list[object]:
    name, settings = f"van-{row}-{SEED[1]}", ["--use-sim-time", "learner.updates_per_transition=0"]
    settings += ["vehicle.visibility_topic="] * (row == "no-grid")
    parked = "--van", "untracked" if row == "grid-only" else "tracked", "--traffic", VAN_TRAFFIC
    is_held, count = row != "control", int(OPTIONS.get("laps", 100))
    shutil.rmtree(RUNS / name, ignore_errors=True)
    with started(name, "active", *settings) if is_held else Autoware(RUNS / name) as graph:
        graph.drive("limit", "--laps", count, *parked, *(LOCK_STEP if is_held else ALONE), *SEED)
        graph.until(lambda: graph.vehicle.poll() is not None, 120 * count)
        laps = graph.laps()
        graph.wait(1.5 * is_held)  # The diagnostics come once a second.
        missed = graph.value("vehicle_adapter", "missed_decisions") if is_held else ""
    seconds = f"{fmean(lap['took'] for lap in laps):.1f} s"
    return [VAN_DRIVERS[row], len(laps), *outcomes(laps), seconds, missed]


def started(name: str, mode: str, *settings: str) -> Autoware:
    """From `base`, in config/small.yaml's memory."""
    shutil.rmtree(RUNS / name, ignore_errors=True)
    graph = Autoware(RUNS / name)
    graph.boot(mode, "init_from=base", "memory.budget=16MiB", *settings)
    return graph


def driven(name: str, driver: str, laps: int) -> dict[str, object]:
    with started(name, name, "--use-sim-time") as graph:
        graph.drive(driver, "--laps", OPTIONS.get("laps", laps), *LOCK_STEP, *SEED)
        graph.until(lambda: graph.vehicle.poll() is not None, 7200)
        return figures(graph)


def figures(graph: Autoware) -> dict[str, object]:
    laps = graph.laps()
    graph.wait(2)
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
        graph.drive("limit", "--laps", OPTIONS.get("laps", 100), *ALONE, *SEED)
        graph.until(lambda: graph.vehicle.poll() is not None, 3600)
        print_table(["Never held", "Result"], [["Laps", _counted(graph.laps(), "result")]])


def soak() -> None:
    """In active mode and real time."""
    with started("soak", "active", SOAK_CLIPS) as graph:
        graph.drive("limit", *SEED)
        nodes, began = graph.processes(), time.monotonic()

        def sample() -> list[object]:
            graph.wait(60 * SOAK_MINUTES / SAMPLES)
            resident = (nodes[each].memory_info().rss for each in ONBOARD_NODES)
            folder, clips = _size_of(graph.folder.root), _size_of(graph.folder.clips)
            minutes = round((time.monotonic() - began) / 60)
            return [minutes, *(f"{size / 1e6:.2f}" for size in (*resident, folder, clips))]

        header = "Minute", *(f"`{each}`" for each in ONBOARD_NODES), "Folder", "Clips"
        print_table(header, (sample() for _ in range(SAMPLES)))
        busy = sum(sum(node.cpu_times()[:2]) for node in nodes.values()) / (
            time.monotonic() - began
        )
        found = figures(graph) | {"CPU of the five nodes": f"{busy:.0%} of one core"}
    print_table(["Soak", "Result"], found.items())


def _size_of(folder: Path) -> int:
    size = 0
    for file in folder.rglob("*"):
        with suppress(FileNotFoundError):  # The nodes replace their files as they run.
            size += file.stat().st_size * file.is_file()
    return size


def _counted(rows: list[dict[str, Any]], key: str) -> str:
    return ", ".join(f"{n} {value}" for value, n in Counter(row[key] for row in rows).most_common())


if __name__ == "__main__":
    parts = {part.__name__: part for part in (shadow, active, blind, van, soak)}
    words = [word for word in sys.argv[1:] if "=" not in word]
    if files := [word for word in words if word not in parts]:
        on_maps(files)
    for name in [word for word in words if word in parts] if words else parts:
        parts[name]()
