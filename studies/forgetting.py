"""The README's picture, from the runs of `python -m studies.driving main forgetting`.

python -m studies.forgetting
"""

import json
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

ROOT = Path(__file__).parents[1]
MEMORIES = {"A FIFO alone": ("fifo", "#D55E00"), "Our memory": ("default", "#0072B2")}

if __name__ == "__main__":
    axes = (figure := Figure((8, 2.8), layout="constrained")).subplots()
    for side, (label, (name, colour)) in zip((-0.2, 0.2), MEMORIES.items(), strict=True):
        tasks = json.loads((ROOT / f"studies/results/driving/{name}-0.json").read_text())["tasks"]
        success = [100 * score["success"] for score in tasks.values()]
        bars = axes.bar(np.arange(len(tasks)) + side, success, 0.4, color=colour, label=label)
        axes.bar_label(bars, fmt="%.0f", fontsize=8)
    axes.set_xticks(range(len(tasks)), list(tasks), fontsize=8)
    axes.set(xlabel="Tasks, in the order in which they were learned", ylabel="Success (%)")
    axes.set_title("After all ten tasks, with 2.1 MB of memory each", fontsize=10, pad=12)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(frameon=False, loc="outside upper right", ncols=2)
    figure.savefig(ROOT / "docs" / "forgetting.png", dpi=110)
