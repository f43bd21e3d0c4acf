"""What a drive showed: each crossing, and what the policy would have done there."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timezone
from statistics import median

import numpy as np

from selective_replay.agent.onnx_policy import OnnxPolicy
from selective_replay.crossing.actions import GO
from selective_replay.errors import InputError
from selective_replay.evaluation.report.tables import Table
from selective_replay.run.crossing_log import read_crossings
from selective_replay.run.folder import RunFolder
from selective_replay.settings.model import Settings
from selective_replay.vehicle.advice import Advice, CrossingRecord

YEAR_2000 = 946_684_800
"""An earlier stamp is that of a simulated clock."""


def crossings_of(
    folder: RunFolder, settings: Settings, policy: OnnxPolicy | None
) -> list[CrossingRecord]:
    """A vehicle has noted its advice. A bag's crossings are judged by the policy in force now."""
    found = {}
    file = folder.recorded_crossings if settings.bag.paths else folder.crossings
    if settings.bag.paths and not policy:
        with suppress(InputError):
            policy = OnnxPolicy.read(folder.policy)
    for crossing, wait in read_crossings(file, settings.space.shape):
        if wait and policy:
            prediction = policy.predict(wait.observations)
            goes = (prediction.best_actions(settings.driver.max_risk) == GO) & ~np.array(
                wait.vetoes
            )
            risks = np.full(len(goes), np.nan) if prediction.risk is None else prediction.risk
            advice = list(map(Advice, wait.times, goes.tolist(), risks.tolist()))
            crossing = crossing.with_advice(advice, wait.times, wait.collisions)
        found[crossing.went, crossing.x, crossing.y] = crossing
    return list(found.values())


def crossing_tables(crossings: Sequence[CrossingRecord]) -> list[Table]:
    goes = [each for each in crossings if each.by == "person" and each.would_go is not None]
    leads = [each.went - each.would_go for each in goes if each.would_go is not None]
    persons = [each for each in crossings if each.by == "person"]
    counts = {
        "Crossings by the policy": len(crossings) - len(persons),
        "Crossings by a person": len(persons),
        "Real collisions": sum(each.crashed for each in crossings),
        "We would have gone by the time that the person did": len(goes),
        "Of those, we would have collided": sum(bool(each.collides) for each in goes),
        "Of those, it cannot be told": sum(each.collides is None for each in goes),
    }
    rows = [[name, f"{count:,}"] for name, count in counts.items()]
    rows += [["Median lead over the person", f"{median(leads):.1f} s"]] if leads else []
    header = "time", "x", "y", "lanelet", "driver", "went after", "we go after", "risk", "our going"
    return [
        Table("In all", ["measure", "result"], rows),
        Table("Each crossing", list(header), [_row(each) for each in crossings]),
    ]


def _row(each: CrossingRecord) -> list[str]:
    if each.would_go is None:
        ours, result = "not by then" if each.advised else "not asked", ""
    else:
        ours = f"{max(0.0, each.waited - each.went + each.would_go):.1f} s"
        result = {True: "COLLIDES", False: "is safe", None: "cannot be told"}[each.collides]
    return [
        _time(each.went),
        f"{each.x:.1f}",
        f"{each.y:.1f}",
        "" if each.lanelet is None else str(each.lanelet),
        each.by + ", who COLLIDED" * (each.crashed and each.by == "person"),
        f"{each.waited:.1f} s",
        ours,
        "" if each.risk is None else f"{each.risk:.1%}",
        result,
    ]


def _time(stamp: float) -> str:
    if stamp < YEAR_2000:
        return f"{stamp:.1f} s"
    return datetime.fromtimestamp(stamp, timezone.utc).strftime("%Y-%m-%d %H:%M:%S UTC")
