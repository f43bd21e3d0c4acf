"""Transitions and batches, to and from their messages. Reading checks them."""

from collections.abc import Sequence

import numpy as np

from selective_replay.errors import InputError
from selective_replay.memory.batch import Batch
from selective_replay.memory.layout import checked_rows, standard_layout
from selective_replay.memory.steps import STEP_TYPES, Steps
from selective_replay.ros.arrays import from_field, to_field
from selective_replay_msgs import msg, srv

MAX_ROWS = 10_000
MAX_SOURCE_LENGTH = 256


def transitions_message(source: str, sequence: int, steps: Steps, actions: int) -> msg.Transitions:
    return msg.Transitions(
        source=source,
        sequence=sequence,
        observation_shape=steps.observation.shape[1:],
        num_actions=actions,
        **{name: to_field(column) for name, column in steps._asdict().items()},
    )


def read_transitions(message: msg.Transitions, shape: tuple[int, ...], actions: int) -> Steps:
    _check_shape(message.observation_shape, shape)
    rows = len(message.action)
    if message.num_actions != actions:
        raise InputError(f"num_actions is {message.num_actions}, but should be {actions}")
    if rows > MAX_ROWS:
        raise InputError(f"a message holds at most {MAX_ROWS:,} rows, not {rows:,}")
    if not 0 < len(message.source) <= MAX_SOURCE_LENGTH:
        raise InputError(f"source should have 1 to {MAX_SOURCE_LENGTH} characters")
    from_field(message, "extra_values", (rows, len(message.extra_names)), np.float64)
    columns = (
        from_field(message, name, (rows, *shape) if "observation" in name else (rows,), dtype)
        for name, dtype in STEP_TYPES.items()
    )
    return Steps(*columns)


def sample_reply(batches: Sequence[Batch]) -> srv.Sample.Response:
    shape = batches[0].observation.shape[1:]
    columns = {
        name: to_field(np.concatenate([getattr(batch, name) for batch in batches]))
        for name in ("id", *standard_layout(shape))
    }
    return srv.Sample.Response(batches=len(batches), observation_shape=shape, **columns)


def read_sample(
    reply: srv.Sample.Response, size: int, shape: tuple[int, ...], actions: int
) -> list[Batch]:
    if reply.error or not reply.batches:
        raise InputError(reply.error or "the reply has no batches")
    _check_shape(reply.observation_shape, shape)
    layout, rows = standard_layout(shape), reply.batches * size
    given = {name: from_field(reply, name, (rows, *c.shape), c.dtype) for name, c in layout.items()}
    columns = checked_rows(layout, given, actions)
    return [
        Batch({name: column[start : start + size] for name, column in columns.items()})
        for start in range(0, rows, size)
    ]


def _check_shape(given: Sequence[int], shape: tuple[int, ...]) -> None:
    if tuple(given) != shape:
        raise InputError(f"observation_shape is {list(given[:8])}, but should be {list(shape)}")
