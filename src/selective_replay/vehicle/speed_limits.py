"""When to tell Autoware's limit selector of a limit, and how the vehicle is to brake for it."""

import math

from selective_replay.settings.sections import VehicleSettings

SENDER = "selective_replay"
SETTLING_SECONDS = 1.0
REPEAT_SECONDS = 0.2
"""The two topics keep no order between them, so the state is said again and again."""
CHANGE = 0.2
"""Metres a second by which a new limit must differ, to be sent before it is due."""
NORMAL = 1.0
"""Autoware's own deceleration and jerk."""


def constraints_of(vehicle: VehicleSettings) -> dict[str, float]:
    """Return the fields of a `VelocityLimitConstraints`. There are none without `vehicle.jerk`.

    The selector applies one sender's constraints to all limits, so ours are never softer than
    Autoware's own. A `max_acceleration` above its own would make it speed up harder.
    """
    if not vehicle.jerk:
        return {}
    jerk, deceleration = max(vehicle.jerk, NORMAL), max(vehicle.deceleration, NORMAL)
    return {
        "max_acceleration": 0.0,
        "min_acceleration": -deceleration,
        "max_jerk": jerk,
        "min_jerk": -jerk,
    }


class LimitSchedule:
    def __init__(self) -> None:
        self.sent: float | None = None
        self._sent_at, self._first_heard_at = -math.inf, math.inf

    def is_due(self, limit: float, now: float, silence: float = 0.0) -> bool:
        """Until it knows where the vehicle is, it leaves what an earlier adapter has left."""
        last = self.sent
        self._first_heard_at = min(self._first_heard_at, now - silence)
        settled = now - silence - self._first_heard_at >= SETTLING_SECONDS
        if last is None and limit == math.inf and not settled:
            return False
        changed = last is None or abs(limit - last) > CHANGE or (limit == 0) != (last == 0)
        # The time steps back when the odometry returns after a pause of its clock.
        if due := changed or abs(now - self._sent_at) >= REPEAT_SECONDS:
            self.sent, self._sent_at = limit, now
        return due
