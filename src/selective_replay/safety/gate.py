"""Deciding which policy is in force. It needs no simulator, and never sees a test episode."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime, timezone
from functools import partial
from pathlib import Path

from selective_replay.agent.onnx_policy import OnnxPolicy, name_of
from selective_replay.errors import InputError
from selective_replay.persistence.storage import State
from selective_replay.safety.active_mode import UNTRAINED_VERSION
from selective_replay.safety.held_out import Figures, HeldOut
from selective_replay.safety.policy_store import PolicyStore
from selective_replay.settings.sections import GateSettings
from selective_replay.settings.spaces import Space

FEWEST_ROWS = 5
"""Of each kind. With fewer, no policy can be shown to be as good as the one in force."""
MOST_TIMID = 0.95
"""A policy that waits in more of the safe crossings is refused, however bad the one in force."""


class Gate:
    def __init__(
        self,
        settings: GateSettings,
        space: Space,
        store: PolicyStore,
        held_out: HeldOut,
        first_policies: Iterable[Path],
        active: bool,
        max_risk: float,
    ) -> None:
        """With an empty store, start from the first of these policies that can be used."""
        self._settings, self._space, self._active = settings, space, active
        self.store, self.held_out, self._max_risk = store, held_out, max_risk
        name = self.store.record.in_force
        self.policy = self.store.policy(name) if name else None
        for first in first_policies:
            if self.policy is None and first.exists():
                self.judge(partial(OnnxPolicy.read, first))

    def judge(self, load: Callable[[], OnnxPolicy], version: int = 0) -> State | None:
        """Put a candidate into force or refuse it. Return the verdict, unless it is no news."""
        figures: State = {}
        try:
            candidate = load()
            version = candidate.version
            if name_of(candidate.model) in self.store.record.versions:
                return None
            candidate.check_fits(self._space)
            best = self._compare(candidate, figures)
        except InputError as error:
            return self._note("refused", version, str(error), figures)
        self._put_in_force(candidate, best)
        reason = "" if figures else "there is no policy to compare it with"
        return self._note("accepted", version, reason, figures)

    def pin(self, pinned: bool) -> None:
        if self.policy is None and not self.store.record.pinned:
            raise InputError("no policy is in force")
        self.store.record.pinned = pinned
        self._note("pinned" if pinned else "unpinned", self.policy.version if self.policy else 0)

    def roll_back(self, version: int = 0) -> None:
        """Go back to a kept version or the one before, and pin it against the next candidate."""
        record = self.store.record
        names = list(record.versions)
        if version:
            fitting = [name for name in names if record.versions[name] == version]
        else:
            fitting = names[: names.index(record.in_force)] if record.in_force else []
        if not fitting:
            kept = ", ".join(map(str, record.versions.values())) or "none"
            wanted = f"policy {version}" if version else "earlier policy"
            raise InputError(f"no {wanted} is kept: the kept versions are {kept}")
        active = self._active
        if active or not version:
            fitting = [name for name in fitting if record.versions[name] != UNTRAINED_VERSION]
        if not fitting and active:
            raise InputError("that is the untrained policy, which active mode does not run")
        if not fitting:
            raise InputError(
                "the only earlier policy is the untrained one: if you mean that, name version "
                f"{UNTRAINED_VERSION}"
            )
        # Whoever rolls back distrusts the newer ones, so they no longer set the bar.
        self._put_in_force(self.store.policy(fitting[-1]), best=True)
        record.pinned = True
        self._note("rolled back", record.versions[record.in_force])

    def save(self, wait: bool = True) -> None:
        self.store.save()
        self.held_out.save(wait)

    def _compare(self, candidate: OnnxPolicy, figures: State) -> bool:
        """Raise the reason for a refusal, or return whether the candidate is the best so far."""
        record, counts = self.store.record, self.held_out.counts
        if record.pinned:
            raise InputError("the policy in force is pinned")
        if self.policy is None:
            return True
        figures |= counts
        if min(counts.values()) < FEWEST_ROWS:
            raise InputError(f"fewer than {FEWEST_ROWS} crashes or crossings are held out so far")
        own = self.held_out.figures(candidate, self._max_risk)
        # Beside the best too, or many small steps down would each pass.
        rivals = self.policy, self.store.policy(record.best)
        bar = min(map(self._cost_of, rivals))
        cost = self._cost(own)
        figures |= own._asdict() | {"cost": cost, "best_cost": bar}
        if own.reckless == 1:
            raise InputError("it goes in every remembered crash")
        if own.timid > MOST_TIMID:
            raise InputError("it hardly ever goes, even where going was safe")
        if cost > bar + self._settings.tolerance:
            raise InputError("it is worse on remembered experience")
        return cost <= self._cost_of(rivals[1])

    def _cost_of(self, policy: OnnxPolicy) -> float:
        with suppress(InputError):
            return self._cost(self.held_out.figures(policy, self._max_risk))
        return 1.0

    def _cost(self, figures: Figures) -> float:
        """Return 0 for a policy that makes no mistake, and 1 for one that never goes.

        One minus the cost is the share of safe crossings that it takes, discounted by its crashes.
        A weighted sum of the two mistakes would make standing still look nearly perfect.
        """
        return 1 - (1 - figures.timid) / (1 + self._settings.crash_weight * figures.reckless)

    def _put_in_force(self, policy: OnnxPolicy, best: bool) -> None:
        self.store.put_in_force(policy, best)
        self.policy = policy

    def _note(
        self, verdict: str, version: int, reason: str = "", figures: State | None = None
    ) -> State:
        when = datetime.now(timezone.utc).isoformat(timespec="seconds")
        rounded = {name: round(value, 4) for name, value in (figures or {}).items()}
        entry = {"time": when, "version": version, "verdict": verdict, "reason": reason, **rounded}
        self.store.note(entry)
        return entry
