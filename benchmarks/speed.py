"""The table of docs/performance.md, and more. Run it on a machine that is otherwise idle.

python -m benchmarks.speed [PART ...]
"""

import os
import sys
from pathlib import Path

# One thread each. The libraries read these as they load.
os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
os.environ |= {"RL_LOGGING_LEVEL": "WARNING", "ORT_DISABLE_TELEMETRY": "1"}

from matplotlib.figure import Figure

from benchmarks import (
    clip_cost,
    footprint,
    graph_speed,
    learner_speed,
    loop_speed,
    memory_speed,
    scaling,
    whole_runs,
)
from benchmarks.measuring import HEADER
from studies.rigs.tables import print_table

PLOT = Path("runs/capacity.png")
PARTS = {
    part.__name__: part
    for part in (
        whole_runs.beside_the_release,
        memory_speed.adding_and_drawing,
        memory_speed.filling,
        memory_speed.coverage,
        learner_speed.updating,
        learner_speed.exporting,
        graph_speed.sending,
        graph_speed.latency,
        graph_speed.shielded_latency,
        clip_cost.clips,
        loop_speed.beside_sb3,
        loop_speed.up_beside_train,
        loop_speed.archive,
        memory_speed.density,
        footprint.budgets,
        scaling.objects,
        scaling.episodes,
    )
}
PANELS = {
    "Add 5 transitions and draw 60": ("distribution", "cpprb", "TorchRL"),
    "Offer one transition to coverage": ("coverage", "brute force"),
}


def plot() -> None:
    figure = Figure((8, 3.2), layout="constrained")
    for axes, (title, names) in zip(figure.subplots(1, 2), PANELS.items(), strict=True):
        for name, style in zip(names, ("o-C0", "s--C1", "^:k"), strict=False):
            curve = memory_speed.curves[name]
            label = f"{name} (ours)" if name == names[0] else name
            axes.loglog(list(curve), [1e6 * each for each in curve.values()], style, label=label)
        axes.set(
            title=title, xlabel="capacity (transitions)", ylabel="microseconds", ylim=(10, 20_000)
        )
        axes.legend()
    PLOT.parent.mkdir(exist_ok=True)
    figure.savefig(PLOT, dpi=110)
    print(f"The plot is {PLOT}", file=sys.stderr)


if __name__ == "__main__":
    names = sys.argv[1:] or list(PARTS)
    if not set(names) <= PARTS.keys():
        sys.exit(f"the parts are {', '.join(PARTS)}")
    print_table(HEADER, (row.cells() for name in names for row in PARTS[name]()))
    if {"adding_and_drawing", "coverage"} <= set(names):
        plot()
