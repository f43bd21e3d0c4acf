"""How far a run has come, over all of its starts."""

from typing import Any, NamedTuple


class MemoryStatus(NamedTuple):
    episodes: int
    transitions: int
    stored: int
    lost_messages: int


class Progress(NamedTuple):
    """The learner's counts at a moment when it has caught up with the memory."""

    memory: MemoryStatus
    updates: int
    skipped_updates: int
    policy_version: int
    policy_name: str

    def flat(self) -> dict[str, Any]:
        counts = self._asdict()
        return counts.pop("memory")._asdict() | counts
