"""Choosing a new task's traffic, so that it is neither idle nor impossible, and writing it."""

import math
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import yaml

from selective_replay.persistence.outputs import NEW, OutputKind, write_new
from selective_replay.worlds.task_files import RealJunction, check_suffix

MOST_BLIND_SUCCESS = 0.72
AIMED_BLIND_SUCCESS = 0.66
LEAST_POSSIBLE_SUCCESS = 0.98
RATES_TRIED, STEP_DOWN = 5, 0.65
FIRST_FLOW, HIGHEST_RATE = 0.4, 0.6
TITLE = "# Go "
TASK = OutputKind("", rf"\A{TITLE}".encode())

Success = Callable[[RealJunction, str], float]
"""How often the driver of a name, `go` or `foresight`, gets through a task."""


class Draft(NamedTuple):
    task: RealJunction
    go: float
    foresight: float
    """The success of going blindly, and of a driver who knows the future, on training traffic."""

    @property
    def too_easy(self) -> bool:
        return self.go > MOST_BLIND_SUCCESS

    @property
    def too_hard(self) -> bool:
        return self.foresight < LEAST_POSSIBLE_SUCCESS

    @property
    def fair(self) -> bool:
        return not (self.too_easy or self.too_hard)


def tried(task: RealJunction, success: Success) -> Draft:
    return Draft(task, success(task, "go"), success(task, "foresight"))


def fairest(
    with_rate: Callable[[float], RealJunction], rate: float, most: float, success: Success
) -> Draft:
    """Return a fair draft, or else the busiest one that can be done, or else the quietest.

    Driving with foresight takes far longer than going blindly, so the latter guides the search.
    """
    go = cache(lambda rate: success(with_rate(rate), "go"))

    def scaled(rate: float, factor: float) -> float:
        return round(min(rate * factor, most), 3)

    def drafted(rate: float) -> Draft:
        return Draft(with_rate(rate), go(rate), success(with_rate(rate), "foresight"))

    rates = [scaled(rate, 1)]
    if not (go(rates[0]) or go(0)):  # Even an empty junction takes too long to cross.
        return Draft(with_rate(0), 0, 0)
    while go(rates[-1]) > MOST_BLIND_SUCCESS and len(rates) < RATES_TRIED:
        rates.append(scaled(rates[-1], _factor_for(go(rates[-1]))))
    # More traffic is not always harder, as it may block those who would cross the ego's way.
    draft = drafted(rate := min(rates, key=go))
    for _ in range(RATES_TRIED):
        if not draft.too_hard:
            break
        busier, rate = rate, scaled(rate, min(_factor_for(draft.go), STEP_DOWN))
        if (draft := drafted(rate)).too_easy and not draft.too_hard:
            between = scaled(math.sqrt(rate * busier), 1)
            if go(between) <= MOST_BLIND_SUCCESS and (other := drafted(between)).fair:
                return other
    return draft


def _factor_for(blind_success: float) -> float:
    """The chance to meet nobody falls about exponentially with the rate of traffic."""
    factor = math.log(AIMED_BLIND_SUCCESS) / math.log(min(max(blind_success, 0.01), 0.99))
    return min(max(factor, 1 / 3), 2)


def network_beside(out: Path, source: Path) -> Path:
    """Return the file for a task's own network, and refuse a task file that is someone else's."""
    check_suffix(out)
    if not TASK.fits(out):  # Ours may be written again, if it comes out the same.
        NEW.check(out)
    network = out.with_suffix(".net.xml")
    is_source = network.exists() and network.samefile(source)
    return out.with_suffix(".junction.net.xml") if is_source else network


def write_draft(draft: Draft, title: str, keys: Iterable[str], out: Path, network: Path) -> None:
    """Write the task, with these keys, and its network. No other file is written over."""
    values = draft.task.model_dump(mode="json") | {"network": network.name}
    text = yaml.safe_dump({key: values[key] for key in keys}, sort_keys=False, allow_unicode=True)
    write_new({network: draft.task.network.read_bytes(), out: f"{TITLE}{title}\n{text}".encode()})
