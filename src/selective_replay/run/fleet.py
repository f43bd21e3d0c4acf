"""Looking into a memory, and joining the memories of several vehicles."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from selective_replay.documents import validate
from selective_replay.errors import InputError
from selective_replay.run import lives
from selective_replay.run.folder import MEANING, RunFolder
from selective_replay.run.sizing import build_memory
from selective_replay.run.stop import StopRequest
from selective_replay.settings import REPLAY_PRESET, Settings, given_values, load_settings
from selective_replay.storage import State


def describe(folder: RunFolder) -> State:
    memory, state = lives.open_memory(folder)
    kept, settings = memory.episodic.contents(), folder.saved_settings()
    actions = enumerate(settings.space.actions)
    return {
        "strategy": settings.memory.strategy,
        "stored": len(memory),
        "offered": memory.offered,
        "episodes": state["episodes"],
        "lives": sum(rows > 0 for rows in state["lives"].values()),
        "fifo": len(memory.fifo),
        "fifo_capacity": memory.fifo.capacity,
        "episodic": len(kept),
        "episodic_capacity": memory.episodic.capacity,
        "episodic_derived": int(np.sum(vars(kept).get("derived", 0))),
        "episodic_actions": {name: int(np.sum(kept.action == n)) for n, name in actions},
        "bytes": memory.nbytes,
    }


def merge_settings(
    folders: Sequence[RunFolder], config: Path | None, assignments: Sequence[str]
) -> Settings:
    if not folders:
        raise InputError("give the folders of the runs to merge")
    kept = folders[0].saved_settings().flat().items()
    shaping = ("seed", "memory.", "learner.", "gate.rows", *MEANING)
    preset = {name: value for name, value in kept if name.startswith(shaping)}
    # Learning from a memory alone is offline, as from bags: nothing corrects an over-valued action.
    guard = load_settings(preset=REPLAY_PRESET).learner.guard
    preset["learner.guard"] = preset["learner.guard"] or guard
    return validate(Settings, preset | given_values(config, assignments))


def merge(
    folders: Sequence[RunFolder],
    out: RunFolder,
    settings: Settings,
    updates: int,
    stop: StopRequest,
) -> None:
    """Write a run's folder with the joined memory, and a policy that has learned from it alone."""
    if out.holds_state():
        raise InputError(f"{out.root} already holds a run: use another folder")
    for folder in folders:
        folder.check_alike(settings, MEANING, "merge")
    out.check_earlier(settings)
    memory = build_memory(settings)
    if not memory.episodic.capacity:
        raise InputError("a merge fills the long-term store, so memory.episodic must not be 0")
    joined = lives.merge(memory, folders)

    from selective_replay.run.trainer import Trainer  # After the checks, as torch is slow to load.

    with closing(Trainer(settings, out, (memory, joined))) as trainer:
        learner = trainer.learner
        learner.pace.observe(memory.offered)
        learner.pace.counts.owed, learner.pace.counts.skipped = updates, 0
        while learner.pace.counts.owed and not stop.made:
            learner.update(memory.sample(learner.batch_size))
        learner.pace.counts.owed = 0
        learner.export()
