"""Transitions, batches and progress, to and from their messages. Reading checks them."""

from collections.abc import Sequence

import numpy as np

from selective_replay.errors import InputError
from selective_replay.memory.batch import Batch
from selective_replay.memory.layout import checked_rows, standard_layout
from selective_replay.memory.steps import Steps
from selective_replay.messages import (
    DERIVED,
    check_spaces,
    derived_fields,
    from_field,
    read_derived,
    transitions_fields,
)
from selective_replay.ros.arrays import build
from selective_replay.run.progress import MemoryStatus, Progress
from selective_replay_msgs import msg, srv


def transitions_message(source: str, sequence: int, steps: Steps, actions: int) -> msg.Transitions:
    return build(msg.Transitions, transitions_fields(source, sequence, steps, actions))


def sample_reply(batches: Sequence[Batch]) -> srv.Sample.Response:
    shape = batches[0].observation.shape[1:]
    columns = {
        name: np.concatenate([getattr(batch, name) for batch in batches])
        for name in ("id", *standard_layout(shape), DERIVED)
    }
    extras = derived_fields(columns.pop(DERIVED))
    fields = {"batches": len(batches), "observation_shape": shape, **columns, **extras}
    return build(srv.Sample.Response, fields)


def read_sample(
    reply: srv.Sample.Response, size: int, shape: tuple[int, ...], actions: int
) -> list[Batch]:
    if reply.error or not reply.batches:
        raise InputError(reply.error or "the reply has no batches")
    check_spaces(reply.observation_shape, actions, shape, actions)
    layout, rows = standard_layout(shape), reply.batches * size
    given = {name: from_field(reply, name, (rows, *c.shape), c.dtype) for name, c in layout.items()}
    columns = checked_rows(layout, given, actions, rounded=())
    columns[DERIVED] = read_derived(reply, rows).astype(np.float32)
    return [
        Batch({name: column[start : start + size] for name, column in columns.items()})
        for start in range(0, rows, size)
    ]


def read_progress(message: msg.Progress) -> Progress:
    memory = MemoryStatus(*(getattr(message.memory, name) for name in MemoryStatus._fields))
    return Progress(memory, *(getattr(message, name) for name in Progress._fields[1:]))
