"""The learner's checkpoint file, and its migration from format 1."""

from pathlib import Path

import numpy as np

from selective_replay.learning.dqn import BETA_1, BETA_2
from selective_replay.learning.export import weights_in
from selective_replay.persistence.storage import State, read_state

FORMAT = 2


def read_checkpoint(path: Path, batch_size: int) -> State:
    state = read_state(path, FORMAT, oldest=1)
    return _from_format_1(state, batch_size) if state["format"] == 1 else state


def _from_format_1(state: State, batch_size: int) -> State:
    """It had one vector for all layers, matrices by columns, and Adam's moments as plain sums."""
    old, like = state["dqn"], weights_in(state["policy"].tobytes())

    def layers(vector: np.ndarray) -> list[np.ndarray]:
        parts = np.split(vector, np.cumsum([each.size for each in like[:-1]]))
        return [
            part.reshape(each.shape, order="F" if each.ndim == 2 else "C")
            for part, each in zip(parts, like, strict=True)
        ]

    dqn = {
        "online": layers(old["online"]),
        "target": layers(old["target"]),
        "exp_avg": layers(old["adam_mean"] * (1 - BETA_1) / batch_size),
        "exp_avg_sq": layers(old["adam_square"] * (1 - BETA_2) / batch_size**2),
        "step": [old["updates"]] * len(like),
        "updates": old["updates"],
    }
    pace = state["pace"]
    counts = {
        "transitions": pace["transitions"],
        "pending": pace["owed"],
        "skipped": pace["skipped"],
    }
    return state | {"dqn": dqn, "replay_ratio": counts}
