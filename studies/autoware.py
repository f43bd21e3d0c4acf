"""The Autoware preset, with SUMO standing in for an Autoware vehicle.

python -m studies.autoware [shadow] [active] [blind] [soak] [laps=N] [seed=N]
"""

import shutil
import sys
import time
from collections import Counter
from pathlib import Path
from statistics import fmean
from typing import Any

from studies.nine_tasks import trained
from studies.rigs.commands import summaries
from studies.rigs.onboard_graph import ONBOARD_NODES, Autoware, stop
from studies.rigs.tables import print_table

RUNS = Path("runs/autoware").absolute()
OPTIONS = dict(word.split("=") for word in sys.argv[1:] if "=" in word)
SEED = "--seed", OPTIONS.get("seed", 0)
SPEED, SOAK_MINUTES, SAMPLES = 4, 30, 6


def started(name: str, mode: str, *settings: str) -> Autoware:
    """From the default run, in config/small.yaml's memory."""
    shutil.rmtree(RUNS / name, ignore_errors=True)
    start = f"init_from={trained('A', 0).absolute()}"
    graph = Autoware(RUNS / name)
    graph.boot(mode, start, "memory.budget=16MiB", *settings)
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
    for name in [word for word in sys.argv[1:] if "=" not in word] or parts:
        parts[name]()
