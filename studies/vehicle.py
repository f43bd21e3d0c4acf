"""The onboard graph, with SUMO standing in for the vehicle.

python -m studies.vehicle [shadow] [soak]
"""

import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from selective_replay import SHARE
from selective_replay.settings.model import Settings

from studies.crossings import NO_TESTS
from studies.rigs.commands import summaries
from studies.rigs.onboard_graph import ONBOARD_NODES, Onboard, stop
from studies.rigs.tables import print_table

SMALL = "--config", SHARE / "config" / "small.yaml"
TASK, DRIVES, SPEED = "left", 150, 4
SOAK_MINUTES, SAMPLES, CROSSINGS = 30, 6, 100
EARLIER = Path("runs/crossings/trained")


def shadow() -> None:
    with tempfile.TemporaryDirectory() as name, Onboard(Path(name) / "run") as graph:
        graph.boot("shadow", *SMALL, "--use-sim-time")
        graph.until(graph.folder.policy.exists)
        policies = shutil.copy(graph.folder.policy, Path(name)), graph.folder.policy
        graph.drive("person", TASK, "--crossings", DRIVES, "--speed", SPEED)
        graph.until(lambda: graph.vehicle.poll() is not None, 3600)
        graph.wait(3)
        print(graph.statuses, file=sys.stderr)
        stop(graph.supervisor)
        runs = summaries(["evaluate", each, "--task", TASK, "--episodes", 500] for each in policies)
    rows = (
        [when, *(run["tasks"][TASK][rate] for rate in ("success", "collision", "timeout"))]
        for when, run in zip(("Untrained", f"After {DRIVES} crossings"), runs, strict=True)
    )
    print_table([f"Advice on `{TASK}`", "Success", "Collisions", "Time-outs"], rows)


def soak() -> None:
    """In active mode and real time, starting from the default run."""
    summaries([["train", "gate.enabled=true", *NO_TESTS, "--out", EARLIER]])
    with tempfile.TemporaryDirectory() as name, Onboard(Path(name)) as graph:
        graph.boot("active", *SMALL, "vehicle.mode=active", f"init_from={EARLIER}")
        graph.drive("commands", *Settings().curriculum.tasks)
        nodes, began = graph.processes(), time.monotonic()

        def written() -> int:
            return sum(node.io_counters().write_bytes for node in nodes.values())

        def samples() -> list[object]:
            graph.wait(60 * SOAK_MINUTES / SAMPLES)
            resident = (nodes[each].memory_info().rss for each in ONBOARD_NODES)
            folder = sum(file.stat().st_size for file in Path(name).rglob("[!.]*"))
            minutes = round((time.monotonic() - began) / 60)
            return [minutes, *(f"{size / 1e6:.1f}" for size in (*resident, folder))]

        before = written()
        header = "Minute", *(f"`{each}`" for each in ONBOARD_NODES), "Folder"
        print_table(header, (samples() for _ in range(SAMPLES)))
        hours = (time.monotonic() - began) / 3600
        endings = graph.endings()
        graph.wait(2)
        figures = {
            f"The first {CROSSINGS} crossings": _counted(endings[:CROSSINGS]),
            "All crossings": _counted(endings),
            "Scenes": graph.value("vehicle_adapter", "scenes"),
            "Missed decisions": graph.value("vehicle_adapter", "missed_decisions"),
            "The shield's vetoes": graph.value("driver", "vetoes"),
            "Withdrawals": graph.value("vehicle_adapter", "withdrawals"),
            "The launch": graph.statuses["vehicle_adapter"]["launch"],
            "Updates": graph.value("learner", "updates"),
            "Policies accepted": graph.value("gate", "accepted_policies"),
            "Policies refused": graph.value("gate", "refused_policies"),
            "Written to disk": f"{(written() - before) / hours / 1e6:.0f} MB an hour",
            "CPU of the five nodes": f"{_seconds(nodes) / hours / 36:.0f}% of one core",
        }
        print(graph.statuses, file=sys.stderr)
    print_table(["Measure", "Result"], figures.items())


def _seconds(nodes: dict) -> float:
    return float(np.sum([node.cpu_times()[:2] for node in nodes.values()]))


def _counted(endings: list[str]) -> str:
    return ", ".join(f"{count} {ending}" for ending, count in Counter(endings).most_common())


if __name__ == "__main__":
    parts = {part.__name__: part for part in (shadow, soak)}
    for name in sys.argv[1:] or parts:
        parts[name]()
