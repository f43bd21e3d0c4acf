"""A planner's word that the vehicle is at a junction, which lapses with its publisher."""

import math
from collections import deque
from statistics import median

SHORTEST_LAPSE = 1.0
MISSED_BEATS = 3


class Request:
    """It may be sent on each change, or be repeated. Once it is repeated, silence ends it."""

    def __init__(self) -> None:
        self._value: bool | None = None
        self._periods: deque[float] = deque(maxlen=5)
        self.heard_at = -math.inf

    def add(self, value: bool, time: float) -> None:
        if value == self._value:
            self._periods.append(time - self.heard_at)
        self._value, self.heard_at = value, time

    def lapse(self) -> None:
        """Its publisher has gone, and the next one may have other habits."""
        self._value = None
        self._periods.clear()

    def holds(self, time: float) -> bool:
        patience = MISSED_BEATS * median(self._periods) if self._periods else math.inf
        return bool(self._value) and time - self.heard_at <= max(SHORTEST_LAPSE, patience)
