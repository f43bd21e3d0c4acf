"""A drive's passes as tables of text: in all, for each place, and one by one."""

import math
from collections.abc import Sequence
from datetime import datetime, timezone
from itertools import product
from statistics import median

from selective_replay.evaluation.report.tables import Table
from selective_replay.scene.hidden import name_of
from selective_replay.vehicle.advice import (
    COLLIDED,
    NOT_ASSESSED,
    STUCK,
    THROUGH,
    WITHDRAWN,
    CrossingRecord,
)

YEAR_2000, YEAR_9000 = 946_684_800, 221_845_392_000
"""A stamp outside these is that of a simulated clock."""
SAME_PLACE = 10.0
"""Metres within which passes without a map are of one place."""
HEADINGS = {
    THROUGH: "Through",
    COLLIDED: "Real collisions",
    WITHDRAWN: "Withdrawn",
    STUCK: "Stuck",
    NOT_ASSESSED: "Not assessed",
}


def totals_table(crossings: Sequence[CrossingRecord]) -> Table:
    persons = [each for each in crossings if each.by == "person"]
    goes = [each for each in persons if each.would_go is not None]
    leads = [each.went - each.would_go for each in goes if each.would_go is not None]
    counts = {
        "Crossings by the policy": len(crossings) - len(persons),
        "Crossings by a person": len(persons),
        **{name: sum(e.result == result for e in crossings) for result, name in HEADINGS.items()},
        "Near misses": sum(each.near_miss for each in crossings),
    }
    if persons:
        counts |= {
            "We and the person differed": sum(each.differs for each in persons),
            "We would have gone by the time that the person did": len(goes),
            "Of those, we would have collided": sum(bool(each.collides) for each in goes),
            "Of those, it cannot be told": sum(each.collides is None for each in goes),
        }
    rows = [[name, f"{count:,}"] for name, count in counts.items()]
    rows += [["Median lead over the person", f"{median(leads):.1f} s"]] if leads else []
    return Table("In all", ["measure", "result"], rows)


def place_names(crossings: Sequence[CrossingRecord]) -> list[str]:
    """Return each pass's place: its lanelet, or else where the first pass near it began."""
    cells: dict[tuple[int, int], CrossingRecord] = {}
    names = []
    for each in crossings:
        column, row = int(each.x // SAME_PLACE), int(each.y // SAME_PLACE)
        around = product(range(column - 1, column + 2), range(row - 1, row + 2))
        known = (cells[cell] for cell in around if cell in cells)
        near = (e for e in known if math.dist((e.x, e.y), (each.x, each.y)) < SAME_PLACE)
        first = next(near, None) or cells.setdefault((column, row), each)
        mapped = each.lanelet is not None
        names.append(f"lanelet {each.lanelet}" if mapped else f"x={first.x:.0f} y={first.y:.0f}")
    return names


def places_table(crossings: Sequence[CrossingRecord], names: Sequence[str]) -> Table:
    """The places at which we and the driver differed most often come first."""
    places: dict[str, list[CrossingRecord]] = {}
    for name, each in zip(names, crossings, strict=True):
        places.setdefault(name, []).append(each)
    rows = []
    for name, own in sorted(places.items(), key=lambda place: -sum(e.differs for e in place[1])):
        compared = sum(e.by == "person" and e.advised and e.result != NOT_ASSESSED for e in own)
        differed = f"{sum(e.differs for e in own):,} of {compared:,}" if compared else ""
        bad = (sum(e.result == result for e in own) for result in (COLLIDED, WITHDRAWN, STUCK))
        waited = f"{median(each.waited for each in own):.1f} s"
        rows.append([name, f"{len(own):,}", differed, *map(str, bad), waited])
    header = ["place", "passes", "we and the driver differed", COLLIDED, WITHDRAWN, STUCK]
    return Table("Each place", [*header, "median wait"], rows)


def advice_of(each: CrossingRecord) -> tuple[float | None, str]:
    """Return the seconds of the wait after which we advised to go, and what came of that."""
    if each.would_go is None:
        if each.by == "policy":
            return None, ""
        return None, "the driver went first" if each.advised else "not asked"
    outcome = {True: "COLLIDES", False: "is safe", None: "cannot be told"}[each.collides]
    return max(0.0, each.waited - each.went + each.would_go), outcome


def finding_of(each: CrossingRecord) -> str:
    """Return in a sentence or two what there is to say of a pass."""
    parts = [f"{each.result}: {each.why}" if each.why else each.result * (each.result != THROUGH)]
    if each.near_miss:
        parts.append(f"near miss: the smallest gap was {each.min_gap:.2f} m")
    if each.differs and each.would_go is None:
        parts.append("the driver went while we would have waited")
    elif each.differs and each.would_go is not None:
        lead = f"we would have gone {each.went - each.would_go:.1f} s before the driver"
        parts.append(lead + ", and collided" * bool(each.collides))
    if each.doubt and each.by == "person":
        parts.append(f"the outcome of our advice cannot be told, since {each.doubt}")
    return " ".join(f"{part[0].upper()}{part[1:]}." for part in parts if part)


def causes_text(each: CrossingRecord) -> str:
    def who(cause: int | None) -> str:
        return "" if cause is None else f" ({name_of(cause)})"

    return "; ".join(f"{e['seconds']:.1f} s: {e['reason']}{who(e['object'])}" for e in each.causes)


def time_text(stamp: float) -> str:
    if not YEAR_2000 <= stamp < YEAR_9000:
        return f"{stamp:.1f} s"
    return datetime.fromtimestamp(stamp, timezone.utc).strftime("%Y-%m-%d %H:%M:%S UTC")
