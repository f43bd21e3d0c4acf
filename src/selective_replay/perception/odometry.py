"""Reading odometry, and finding out whether it can be believed."""

import cmath
import math
from collections import deque
from typing import Any, NamedTuple

from selective_replay.errors import InputError
from selective_replay.perception.frames import Link
from selective_replay.perception.poses import Row, frame_name, pose_row, seconds
from selective_replay.scene.scene import MAX_MAGNITUDE

MAX_GAP = 0.5
"""Seconds without odometry after which we no longer know what the vehicle did."""
MAX_JUMP = 2.0
MAX_SPEED_JUMP = 2.0
MAX_ACCELERATION = 15.0

WINDOW_SECONDS, WINDOWS = 0.4, 3
"""Twist and positions are compared over each window. A jump of the position spoils only one."""
TOLERANCE_METRES, TOLERANCE_SHARE = 0.35, 0.3
LEVER = 4.0
"""How far the child frame may be from the rear axle. In a turn, it slides sideways by that."""
MAX_SLIDE = 5.0
"""Metres by which a position may be corrected. A twist that misses more has stopped working."""
MAX_STEP_ERROR = 0.5
"""Metres by which the twist may overstate the way from one message to the next."""
BAD_TWIST = "the odometry's twist disagrees with its positions: twist.linear.x must be the speed"
BAD_ORIENTATION = "the odometry's orientation disagrees with the direction in which it moves"


class Odometry(NamedTuple):
    time: float
    speed: float
    pose: Row
    link: Link
    follows: bool = False
    """Whether we know what the vehicle did since the one before."""
    fault: str = ""
    """Why it cannot be believed."""
    travelled: float = 0.0
    """Metres since the first message. Reversing counts against it."""
    clock: float = 0.0
    """Seconds since the first message, without the steps of the stamps' clock."""

    @property
    def position(self) -> complex:
        return complex(*self.pose[:2])

    @property
    def heading(self) -> complex:
        x, y, z, w = self.pose[3:]
        return cmath.exp(1j * math.atan2(2 * (x * y + z * w), w * w + x * x - y * y - z * z))


def read_odometry(message: Any) -> Odometry:
    pose, header = message.pose.pose, message.header
    row = pose_row(pose.position, pose.orientation)
    speed = message.twist.twist.linear.x  # The twist is in the child frame, so x is ahead.
    for name, values in (("pose", row), ("twist", (speed,))):
        if not sum(map(abs, values)) < MAX_MAGNITUDE:
            raise InputError(f"its {name} holds NaN, an infinity or a value beyond 1e9")
    if math.hypot(*row[3:]) < 1e-3:
        raise InputError("its orientation is missing: the quaternion is all zeros")
    link = frame_name(header.frame_id), frame_name(message.child_frame_id) or "base_link"
    return Odometry(seconds(header.stamp), speed, row, link)


class Odometer:
    """A message that breaks with those before it counts only once the next one bears it out."""

    def __init__(self) -> None:
        self._last: Odometry | None = None
        self._doubtful: Odometry | None = None
        self._agreement = _Agreement()
        self._period = 0.0
        self.outliers = 0

    def add(self, odometry: Odometry) -> Odometry | None:
        """Return it with its further fields filled in, unless it is left out."""
        last, doubtful = self._last, self._doubtful
        if last and -MAX_GAP < odometry.time - last.time <= 0:
            return None  # Repeated, or out of order.
        self._doubtful = None
        if last is None or _is_smooth(last, odometry):
            self.outliers += doubtful is not None
        elif doubtful is None or _breaks(doubtful, odometry):
            self.outliers += doubtful is not None
            self._doubtful = odometry
            return None
        now = self._advanced(last, odometry) if last else odometry
        self._last = now._replace(fault=self._agreement.add(last if now.follows else None, now))
        return self._last

    def _advanced(self, last: Odometry, now: Odometry) -> Odometry:
        """Go by speed times time, unless the vehicle has clearly not moved that far."""
        elapsed, speed = now.time - last.time, (last.speed + now.speed) / 2
        metres, moved = abs(speed * elapsed), abs(now.position - last.position)
        overstated = metres > MAX_STEP_ERROR + (1 + TOLERANCE_SHARE) * moved
        # If the messages come as often as before, it is the twist that is wrong and not the clock.
        stepped = elapsed < 0 or (overstated and elapsed > 2 * self._period)
        self._period = elapsed
        if overstated or stepped:
            metres = min(metres, moved)
        if stepped:
            elapsed = metres / abs(speed) if speed else 0.0
        return now._replace(
            follows=not (stepped or _breaks(last, now)),
            travelled=last.travelled + math.copysign(metres, speed),
            clock=last.clock + elapsed,
        )


def _breaks(last: Odometry, now: Odometry) -> bool:
    elapsed, speed = now.time - last.time, max(abs(last.speed), abs(now.speed))
    jumped = abs(now.position - last.position) > MAX_JUMP + speed * elapsed
    return jumped or not 0 < elapsed <= MAX_GAP or now.link != last.link


def _is_smooth(last: Odometry, now: Odometry) -> bool:
    limit = MAX_SPEED_JUMP + MAX_ACCELERATION * (now.time - last.time)
    turned = (now.heading / last.heading).real < 0.7
    return not (_breaks(last, now) or turned or abs(now.speed - last.speed) > limit)


class _Window(NamedTuple):
    moved: complex
    reckoned: complex
    """Where its speeds and headings would have taken the vehicle."""
    tolerance: float


class _Agreement:
    """A fault stands until twist and positions agree again.

    They also agree at a stand if the twist is stuck at 0, so that clears only a short slide.
    """

    def __init__(self) -> None:
        self._windows: deque[_Window] = deque(maxlen=WINDOWS)
        self._fault, self._slid = "", 0.0

    def add(self, last: Odometry | None, now: Odometry) -> str:
        if last is None:
            self._windows.clear()
            self._first, self._reckoned = now, 0j
            return self._fault
        self._reckoned += (now.time - last.time) * (last.speed + now.speed) / 2 * now.heading
        if now.time - self._first.time >= WINDOW_SECONDS:
            moved = now.position - self._first.position
            tolerance = TOLERANCE_METRES + LEVER * abs(now.heading - self._first.heading)
            tolerance += TOLERANCE_SHARE * min(abs(moved), abs(self._reckoned))
            self._windows.append(_Window(moved, self._reckoned, tolerance))
            if self._fault and (error := abs(moved - self._reckoned)) > tolerance:
                self._slid += error
            self._first, self._reckoned = now, 0j
            if len(self._windows) == WINDOWS:
                self._judge()
        return self._fault

    def _judge(self) -> None:
        apart = [abs(moved - reckoned) > tolerance for moved, reckoned, tolerance in self._windows]
        moved, reckoned, tolerance = map(sum, zip(*self._windows, strict=True))
        if all(apart) and abs(moved - reckoned) > tolerance:
            as_far = abs(abs(moved) - abs(reckoned)) < TOLERANCE_SHARE * abs(moved)
            self._slid += 0 if self._fault else abs(moved - reckoned)
            self._fault = BAD_ORIENTATION if as_far else BAD_TWIST
        elif not any(apart) and abs(moved) > 2 * tolerance:
            self._fault, self._slid = "", 0.0
        elif not any(apart) and self._slid <= MAX_SLIDE:
            self._fault = ""
