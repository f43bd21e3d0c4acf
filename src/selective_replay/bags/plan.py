"""Which of a bag's topics to train from, or what it lacks."""

from collections.abc import Container
from typing import NamedTuple

from selective_replay.bags.contents import Contents
from selective_replay.drives.objects import KINDS
from selective_replay.errors import InputError
from selective_replay.sections import Bag

TRANSITIONS = "selective_replay_msgs/msg/Transitions"
ODOMETRY = "nav_msgs/msg/Odometry"
TF = "tf2_msgs/msg/TFMessage"
MAX_LISTED = 40


class Plan(NamedTuple):
    """Either transitions, or the topics of a drive."""

    transitions: tuple[str, ...] = ()
    odometry: str = ""
    objects: str = ""
    tf: tuple[str, ...] = ()

    @property
    def topics(self) -> tuple[str, ...]:
        return self.transitions or (self.odometry, self.objects, *self.tf)


def plan_for(contents: Contents, settings: Bag) -> Plan:
    """Raise `InputError` with the cause if there is nothing to train from."""
    wants_drive = settings.odometry_topic or settings.objects_topic
    transitions = _topics(contents, [TRANSITIONS])
    if settings.transitions_topic:
        return Plan((_choose(transitions, settings, "transitions_topic", "Transitions"),))
    if transitions and not wants_drive:
        return Plan(tuple(transitions))
    odometry, objects = _topics(contents, [ODOMETRY]), _topics(contents, KINDS)
    if not (odometry or objects or wants_drive):
        raise InputError(
            f"it has neither {TRANSITIONS} nor {ODOMETRY} with objects ({', '.join(KINDS)})"
        )
    tf = {_absolute(name) for name in settings.tf_topics}
    return Plan(
        odometry=_choose(odometry, settings, "odometry_topic", ODOMETRY),
        objects=_choose(objects, settings, "objects_topic", " or ".join(KINDS)),
        tf=tuple(name for name in _topics(contents, [TF]) if _absolute(name) in tf),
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


def _choose(candidates: list[str], settings: Bag, setting: str, kind: str) -> str:
    if wanted := getattr(settings, setting):
        candidates = [name for name in candidates if _absolute(name) == _absolute(wanted)]
        if not candidates:
            raise InputError(f"bag.{setting} is {wanted}, but no {kind} was recorded there")
    if not candidates:
        raise InputError(f"it has no {kind}")
    if len(candidates) > 1:
        raise InputError(f"set bag.{setting} to one of {', '.join(candidates)}")
    return candidates[0]
