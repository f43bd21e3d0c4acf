"""Looking into a memory, and joining the memories of several vehicles."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from selective_replay.errors import InputError
from selective_replay.learning.replay_ratio import Counts
from selective_replay.memory.replay import ReplayMemory
from selective_replay.persistence.disk import is_saved
from selective_replay.persistence.storage import State, write_file
from selective_replay.run import lineage
from selective_replay.run.folder import RunFolder
from selective_replay.run.resuming import OFFLINE_LEARNING
from selective_replay.run.sizing import build_memory
from selective_replay.settings.documents import read_json, validate
from selective_replay.settings.loading import given_values
from selective_replay.settings.model import Settings
from selective_replay.settings.traits import Trait
from selective_replay.stop import StopRequest

FORMAT = 1


class _Unfinished(BaseModel):
    format: int = FORMAT
    parts: list[str]
    first_update: int


def describe(folder: RunFolder) -> State:
    memory, state = lineage.open_memory(folder)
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
        **({"unfinished_merge": True} if folder.merge.exists() else {}),
    }


def merge_settings(
    folders: Sequence[RunFolder], config: Path | None, assignments: Sequence[str]
) -> Settings:
    if not folders:
        raise InputError("give the folders of the runs to merge")
    first = folders[0].saved_settings()
    preset = first.flat(Trait.MEANING | Trait.SHAPE | Trait.METHOD) | {"seed": first.seed}
    known = (task for folder in folders for task in folder.known_tasks())
    preset["evaluation.inherited_tasks"] = list(dict.fromkeys(known))
    if not first.space.closed_loop:  # Learning from a memory alone is offline, as from bags.
        preset["learner.guard"] = first.learner.guard or OFFLINE_LEARNING["learner.guard"]
    return validate(Settings, preset | given_values(config, assignments))


def merge(
    folders: Sequence[RunFolder],
    out: RunFolder,
    settings: Settings,
    updates: int,
    stop: StopRequest,
) -> bool:
    """Write a run's folder with the joined memory, and a policy that has learned from it alone.

    Return whether it is finished. If not, there is no policy yet, and the same call goes on.
    """
    parts = [str(folder.root.resolve()) for folder in folders]
    begun = read_json(out.merge, _Unfinished, FORMAT) if out.merge.exists() else None
    if out.holds_run() and not (begun and begun.parts == parts):
        what = f"an unfinished merge of {' '.join(begun.parts)}" if begun else "a run"
        raise InputError(f"{out.root} already holds {what}: use another folder")
    out.check_settings(settings)
    out.check_earlier(settings)
    joined = None if is_saved(out.memory) else _joined(folders, settings)

    from selective_replay.training.trainer import Trainer  # Late, as torch is slow to load.

    with closing(Trainer(settings, out, joined)) as trainer:
        learner, memory = trainer.learner, trainer.replay.memory
        learner.writes_policy = False
        if not (begun and is_saved(out.checkpoint)):
            begun = _Unfinished(parts=parts, first_update=learner.updates)
            write_file(out.merge, begun.model_dump_json().encode())
        pending = max(0, begun.first_update + updates - learner.updates)
        learner.replay_ratio.counts = Counts(memory.offered, pending)
        while learner.replay_ratio.counts.pending:
            if stop.made:
                return False
            learner.update(memory.sample(learner.batch_size))
            trainer.save_if_due()
        learner.export()
        learner.writes_policy = True
    out.merge.unlink()
    return True


def _joined(
    folders: Sequence[RunFolder], settings: Settings
) -> tuple[ReplayMemory, lineage.Lineage]:
    for folder in folders:
        folder.check_alike(settings, Trait.MEANING, "merge")
    memory = build_memory(settings)
    if not memory.episodic.capacity:
        raise InputError("a merge fills the long-term store, so memory.episodic must not be 0")
    return memory, lineage.merge(memory, folders)
