"""One pass of a junction, as it is learned from, reported and replayed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from selective_replay.crossing.actions import Decision, Result
from selective_replay.scene.lanes import Lane
from selective_replay.scene.launch import Braking, Launch
from selective_replay.scene.route import Route
from selective_replay.scene.views import TrackedObjects


class Step(NamedTuple):
    """The ego at one moment, and what was decided there."""

    time: float
    distance: float
    """Along the clip's route."""
    speed: float
    decision: Decision | None = None
    """The one in force. None where nobody was asked, as in a recorded drive."""


@dataclass(frozen=True, eq=False)
class Clip:
    """Times are on one clock, and places in one frame."""

    route: Route
    """Its distance is 0 where the ego's nose is at the stop line."""
    length: float
    """The distance at which the ego is through."""
    size: complex
    """The ego's length + i its width."""
    launch: Launch
    """How the ego sets off from rest."""
    braking: Braking
    steps: Sequence[Step]
    seen: Sequence[TrackedObjects]
    """What the vehicle perceived, with the accelerations and turn rates of its tracks."""
    result: Result
    truth: Sequence[TrackedObjects] | None = None
    """Where everyone really was. Only a simulator knows that."""
    margin: float = 0.0
    """Metres around the footprint within which a counterfactual counts as a collision."""
    lanes: tuple[Lane, ...] = ()
