"""Learning from nothing in shadow mode, with SUMO standing in for the vehicle.

python -m studies.vehicle
"""

import shutil
import sys
import tempfile
from pathlib import Path

from selective_replay import SHARE

from studies.rigs.commands import summaries
from studies.rigs.onboard_graph import Onboard, stop
from studies.rigs.tables import print_table

SMALL = "--config", SHARE / "config" / "small.yaml"
TASK, DRIVES, SPEED = "left", 150, 4


def shadow() -> None:
    with tempfile.TemporaryDirectory() as name, Onboard(Path(name) / "run") as graph:
        graph.boot("shadow", "init_from=none", *SMALL, "--use-sim-time")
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


if __name__ == "__main__":
    shadow()
