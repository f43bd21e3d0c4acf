"""The memory node's resident memory, after ten budgets' worth of experience."""

import math
import time
from collections.abc import Iterator

import psutil

from selective_replay.crossing.actions import ACTIONS
from selective_replay.memory.strategies import STRATEGIES
from selective_replay.ros import topics
from selective_replay.ros.conversions import policy_message
from selective_replay.settings.spaces import driving_space

from benchmarks.measuring import Row
from studies.rigs.policies import constant_policy
from studies.rigs.probe import ENCODER, MESSAGE_ROWS, Feeder, Probe

BUDGET = 32 * 2**20
SHAPE = driving_space("objects").shape
SAVE_EVERY = 2


def resident(process: psutil.Process) -> int:
    return process.memory_info().rss


def budgets() -> Iterator[Row]:
    policy = policy_message(constant_policy([0.0] * len(ACTIONS), encoder="objects"), 1)
    rows = BUDGET // (2 * math.prod(SHAPE))
    for strategy in STRATEGIES:
        with Probe() as probe:
            settings = (
                f"memory.budget={BUDGET}",
                f"run.save_every={SAVE_EVERY}",
                ENCODER,
            )
            node = probe.start_node("replay_memory", f"memory.strategy={strategy}", *settings)
            feeder = Feeder(probe, 2 * rows)
            if strategy == "surprise":  # It ranks by a policy, which is no experience.
                probe.publisher(topics.POLICY).publish(policy)
                time.sleep(1)
            before = resident(node)
            feeder.send(math.ceil(10 * rows / MESSAGE_ROWS), MESSAGE_ROWS, in_flight=2)
            time.sleep(SAVE_EVERY + 0.5)
            after = resident(node)
        growth, rest = (after - before) / BUDGET, (after - BUDGET) / 1e6
        yield Row(
            f"Memory node after ten budgets of {BUDGET >> 20} MiB, `{strategy}`",
            f"the budget + {rest:.0f} MB",
            f"empty: {before / 1e6:.0f} MB",
            f"grew by {growth:.2f} budgets",
            "under 100 MB, and 1.15",
            rest < 100 and growth <= 1.15,
        )
