"""What a picture says of a decision, be it a GIF, sumo-gui or RViz."""

import math

from selective_replay.crossing.actions import GO, Decision, action_name
from selective_replay.crossing.machine import Command
from selective_replay.scene.hidden import name_of
from selective_replay.scene.objects import Objects
from selective_replay.scene.scene import Scene
from selective_replay.settings.spaces import PAPER_ACTIONS


def carried_out(decision: Decision, command: Command) -> Decision:
    """Return the decision as the vehicle follows it. A stop sign, for one, overrules a `go`."""
    if (command.action == GO) == (decision.action == GO) and not command.reason:
        return decision
    return decision._replace(action=command.action, reason=command.reason, cause=command.cause)


def deciding_object(scene: Scene, decision: Decision) -> Objects:
    """Return the decision's cause, or no object if it has none or that is no longer in view."""
    everyone = Objects.joined([scene.objects, scene.hidden])
    return everyone.only([each == decision.cause for each in everyone.id.tolist()])


def headline(decision: Decision) -> str:
    risk = "" if math.isnan(decision.risk) else f", risk of going {decision.risk:.1%}"
    return action_name(decision.action) + risk


def explanation(decision: Decision) -> str:
    cause = "" if decision.cause is None else name_of(decision.cause)
    return ": ".join(filter(None, (decision.reason, cause)))


def values_of(decision: Decision) -> tuple[float, float] | None:
    """Return the values of going and of the best wait, from a policy that decides by them."""
    if len(decision.q_values) != len(PAPER_ACTIONS):
        return None
    return float(decision.q_values[GO]), float(max(decision.q_values[1:]))


def caption_lines(decision: Decision) -> list[str]:
    values = values_of(decision)
    valued = "value of going {:+.2f}, of waiting {:+.2f}".format(*values) if values else ""
    return [line for line in (headline(decision), explanation(decision), valued) if line]
