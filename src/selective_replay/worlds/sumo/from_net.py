"""Making a task of a junction in a SUMO network, with traffic that is neither idle nor unfair."""

from collections.abc import Sequence
from pathlib import Path

from selective_replay.errors import InputError
from selective_replay.persistence.scratch import ScratchFolder
from selective_replay.worlds.sumo import fairness
from selective_replay.worlds.sumo.cutting import cut_out
from selective_replay.worlds.sumo.fairness import Draft, Success
from selective_replay.worlds.sumo.junctions import Route, read_network, refusal, route_of
from selective_replay.worlds.task_files import RealJunction, Traffic

KEYS = "network", "approach", "exit", "traffic", "perception"
RATE_FACTOR = 1.5
ROUTES_TRIED, RATES_TRIED = 4, 3


def write_task(
    source: Path, routes: Sequence[Route], out: Path, success: Success, any_way: bool = False
) -> tuple[Route, Draft]:
    """Write the first route that makes a fair task, and beside it the junction's own network.

    With `any_way`, an unfair one will do. No other file is written over.
    """
    network = fairness.network_beside(out, source)
    with ScratchFolder() as name:
        drafts = []
        for number, route in enumerate(routes[:ROUTES_TRIED]):
            drafts.append(_with_traffic(success, source, route, Path(name) / f"{number}.xml"))
            if drafts[-1].fair:
                break
        route, draft = (route, drafts[-1]) if drafts[-1].fair else (routes[0], drafts[0])
        if not (draft.fair or any_way):
            reason = (
                f"makes no fair task, as `go` succeeds {draft.go:.0%} of the time and a driver "
                f"who knows the future {draft.foresight:.0%} (with --approach or --manoeuvre it "
                "is written all the same)"
            )
            raise refusal(read_network(source), route.own.getJunction().getID(), reason)
        title = f"{route.manoeuvre}, giving way to {route.lanes} lane(s)."
        fairness.write_draft(draft, title, KEYS, out, network)
    return route, draft


def _with_traffic(success: Success, source: Path, route: Route, cut: Path) -> Draft:
    speed = min(40, max(5, *(stream.getFromLane().getSpeed() for stream in route.streams)))
    cut_out(source, route, speed, cut)
    try:
        route_of(cut, route.approach, route.exit)
    except InputError:
        reason = "has a right of way that netconvert cannot rebuild without its neighbours"
        raise refusal(read_network(source), route.own.getJunction().getID(), reason) from None
    rate = fairness.FIRST_FLOW / max(1.5, route.lanes)
    for _ in range(RATES_TRIED):
        traffic = Traffic(speed_limit=speed, rate=round(min(rate, fairness.HIGHEST_RATE), 2))
        task = RealJunction(network=cut, approach=route.approach, exit=route.exit, traffic=traffic)
        draft = fairness.tried(task, success)
        if draft.too_easy == draft.too_hard:  # It is fair, or no rate will make it so.
            break
        rate *= RATE_FACTOR if draft.too_easy else 1 / RATE_FACTOR
    return draft
