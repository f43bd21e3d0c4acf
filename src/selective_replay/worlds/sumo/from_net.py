"""Making a task of a junction in a SUMO network, with traffic that is neither idle nor unfair."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import yaml

from selective_replay.errors import InputError
from selective_replay.persistence.outputs import write_new
from selective_replay.persistence.scratch import ScratchFolder
from selective_replay.worlds.sumo.cutting import cut_out
from selective_replay.worlds.sumo.junctions import Route, read_network, refusal, route_of
from selective_replay.worlds.task_files import RealJunction, Traffic, check_suffix

MOST_BLIND_SUCCESS = 0.72
LEAST_POSSIBLE_SUCCESS = 0.98
FIRST_FLOW, HIGHEST_RATE, RATE_FACTOR = 0.4, 0.6, 1.5
ROUTES_TRIED, RATES_TRIED = 4, 3


class Draft(NamedTuple):
    route: Route
    task: RealJunction
    go: float
    foresight: float
    """The success of going blindly, and of a driver who knows the future, on training traffic."""

    @property
    def fair(self) -> bool:
        return self.go <= MOST_BLIND_SUCCESS and self.foresight >= LEAST_POSSIBLE_SUCCESS


Success = Callable[[RealJunction, str], float]
"""How often the driver of a name, `go` or `foresight`, gets through a task."""


def write_task(
    source: Path, routes: Sequence[Route], out: Path, success: Success, any_way: bool = False
) -> Draft:
    """Write the first route that makes a fair task, and beside it the junction's own network.

    With `any_way`, an unfair one will do. No other file is written over.
    """
    check_suffix(out)
    network = out.with_suffix(".net.xml")
    with ScratchFolder() as name:
        drafts = []
        for number, route in enumerate(routes[:ROUTES_TRIED]):
            drafts.append(_with_traffic(success, source, route, Path(name) / f"{number}.xml"))
            if drafts[-1].fair:
                break
        draft = drafts[-1] if drafts[-1].fair else drafts[0]
        if not (draft.fair or any_way):
            reason = (
                f"makes no fair task, as `go` succeeds {draft.go:.0%} of the time and a driver "
                f"who knows the future {draft.foresight:.0%} (with --approach or --manoeuvre it "
                "is written all the same)"
            )
            raise refusal(read_network(source), draft.route.own.getJunction().getID(), reason)
        files = {network: draft.task.network.read_bytes(), out: _task_file(draft, network.name)}
    write_new(files)
    return draft


def _with_traffic(success: Success, source: Path, route: Route, cut: Path) -> Draft:
    speed = min(40, max(5, *(stream.getFromLane().getSpeed() for stream in route.streams)))
    cut_out(source, route, speed, cut)
    try:
        route_of(cut, route.approach, route.exit)
    except InputError:
        reason = "has a right of way that netconvert cannot rebuild without its neighbours"
        raise refusal(read_network(source), route.own.getJunction().getID(), reason) from None
    rate = FIRST_FLOW / max(1.5, route.lanes)
    for _ in range(RATES_TRIED):
        traffic = Traffic(speed_limit=speed, rate=round(min(rate, HIGHEST_RATE), 2))
        task = RealJunction(network=cut, approach=route.approach, exit=route.exit, traffic=traffic)
        draft = Draft(route, task, success(task, "go"), success(task, "foresight"))
        too_easy, too_hard = draft.go > MOST_BLIND_SUCCESS, draft.foresight < LEAST_POSSIBLE_SUCCESS
        if too_easy == too_hard:  # It is fair, or no rate will make it so.
            break
        rate *= RATE_FACTOR if too_easy else 1 / RATE_FACTOR
    return draft


def _task_file(draft: Draft, network: str) -> bytes:
    values = draft.task.model_dump(mode="json") | {"network": network}
    ordered = {key: values[key] for key in ("network", "approach", "exit", "traffic", "perception")}
    title = f"# Go {draft.route.manoeuvre}, giving way to {draft.route.lanes} lane(s).\n"
    return (title + yaml.safe_dump(ordered, sort_keys=False, allow_unicode=True)).encode()
