"""Which of a bag's topics to train from, or what it lacks."""

from collections.abc import Container
from typing import NamedTuple

from selective_replay.datasets.rosbag2.contents import Contents
from selective_replay.errors import InputError
from selective_replay.perception.messages import KINDS, PREDICTED
from selective_replay.perception.messages.occupancy_grid import OCCUPANCY_GRID
from selective_replay.settings.model import Settings
from selective_replay.settings.sections import BagSettings

TRANSITIONS = "selective_replay_msgs/msg/Transitions"
ODOMETRY = "nav_msgs/msg/Odometry"
TF = "tf2_msgs/msg/TFMessage"
REQUEST = "std_msgs/msg/Bool"
TYPES = (TRANSITIONS, ODOMETRY, TF, REQUEST, OCCUPANCY_GRID, *KINDS)
MAX_LISTED = 40
_REQUEST = "request_topic", REQUEST, "take every stop for a junction"
_VISIBILITY = "visibility_topic", OCCUPANCY_GRID, "go by the shadows of objects alone"


class Plan(NamedTuple):
    """Either transitions, or the topics of a drive."""

    transitions: tuple[str, ...] = ()
    odometry: str = ""
    objects: str = ""
    tf: tuple[str, ...] = ()
    request: str = ""
    visibility: str = ""

    @property
    def topics(self) -> tuple[str, ...]:
        return self.transitions or tuple(
            filter(None, (self.odometry, self.objects, *self.tf, self.request, self.visibility))
        )


def plan_for(contents: Contents, settings: Settings) -> Plan:
    """Raise `InputError` with the cause if there is nothing to train from."""
    bag, vehicle = settings.bag, settings.vehicle
    wants_drive = bag.odometry_topic or bag.objects_topic
    transitions = _topics(contents, [TRANSITIONS])
    if bag.transitions_topic:
        return Plan((_choose(transitions, bag, "transitions_topic", "Transitions"),))
    if transitions and not wants_drive:
        return Plan(tuple(transitions))
    odometry, objects = _topics(contents, [ODOMETRY]), _topics(contents, KINDS)
    if not (odometry or objects or wants_drive):
        raise InputError(
            f"it has neither {TRANSITIONS} nor {ODOMETRY} with objects ({', '.join(KINDS)})"
        )
    if not bag.objects_topic:  # Autoware publishes its objects both ways.
        objects = _topics(contents, KINDS.keys() - {PREDICTED}) or objects
    tf = {_absolute(name) for name in bag.tf_topics}
    return Plan(
        odometry=_choose(odometry, bag, "odometry_topic", ODOMETRY),
        objects=_choose(objects, bag, "objects_topic", " or ".join(KINDS)),
        tf=tuple(name for name in _topics(contents, [TF]) if _absolute(name) in tf),
        request=_named(contents, "" if vehicle.map else vehicle.request_topic, *_REQUEST),
        visibility=_named(contents, vehicle.visibility_topic, *_VISIBILITY),
    )


def holdings(contents: Contents) -> str:
    """Return a sentence that lists the topics."""
    listed = [f"{topic.name} ({topic.type}, {n:,})" for topic, n in sorted(contents.counts.items())]
    if len(listed) > MAX_LISTED:
        listed[MAX_LISTED:] = [f"and {len(listed) - MAX_LISTED} more, which `bag info` shows"]
    return f"It holds {', '.join(listed) or 'no topics'}"


def _topics(contents: Contents, types: Container[str]) -> list[str]:
    return sorted({topic.name for topic, n in contents.counts.items() if n and topic.type in types})


def _absolute(name: str) -> str:
    return "/" + name.lstrip("/")


def _named(contents: Contents, wanted: str, setting: str, kind: str, otherwise: str) -> str:
    """A relative name was resolved in a namespace that the bag does not tell."""
    found = [
        name
        for name in _topics(contents, [kind])
        if _absolute(name) == wanted
        or (wanted[:1] != "/" and _absolute(name).endswith(f"/{wanted}"))
    ]
    if wanted and len(found) != 1:
        raise InputError(
            f"vehicle.{setting} is {wanted}, but {len(found)} such topics of {kind} were "
            f"recorded: give its full name, or leave it empty to {otherwise}"
        )
    return found[0] if wanted else ""


def _choose(candidates: list[str], settings: BagSettings, setting: str, kind: str) -> str:
    if wanted := getattr(settings, setting):
        candidates = [name for name in candidates if _absolute(name) == _absolute(wanted)]
        if not candidates:
            raise InputError(f"bag.{setting} is {wanted}, but no {kind} was recorded there")
    if not candidates:
        raise InputError(f"it has no {kind}")
    if len(candidates) > 1:
        raise InputError(f"set bag.{setting} to one of {', '.join(candidates)}")
    return candidates[0]
