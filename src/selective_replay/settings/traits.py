"""What a setting means to the rest of the program. Each field declares this in its annotation."""

from enum import Flag, auto
from functools import cache

from selective_replay.settings.documents import Section, dotted_fields


class Trait(Flag):
    CHANGEABLE = auto()
    """A resumed run may change it. Any other setting shapes what the run has stored."""
    ONE_START = auto()
    """A resumed run does not remember it: it belongs to the machine, or is a risk if forgotten."""
    SAFEGUARD = auto()
    """A vehicle does not remember it, so a safeguard that was turned off once does not stay off."""
    MEANING = auto()
    """It gives stored transitions their meaning, so memories that differ in it do not mix."""
    SHAPE = auto()
    """It decides the size of the network, or of the gate's data, that `init_from` takes over."""
    METHOD = auto()
    """It is part of how a run learns. A merge and a run with `init_from` start from its value."""
    CAPACITY = auto()
    """It decides the size of the replay memory, together with the others that do."""
    EPISODE = auto()
    """It decides how a test episode goes, beside the task and the policy."""
    INCIDENTAL = auto()
    """It changes nothing that any one simulated run learns or scores."""
    BAG_TOPIC = auto()
    """It decides which of a bag's topics are read."""
    BAG_DRIVE = auto()
    """It decides which transitions a recorded drive gives."""


@cache
def names_with(traits: Trait, model: type[Section]) -> tuple[str, ...]:
    """Return the dotted names of the settings that have any of `traits`.

    A trait of a whole section holds for each of its settings.
    """
    names: list[str] = []
    for name, field in model.model_fields.items():
        has_it = any(isinstance(each, Trait) and each & traits for each in field.metadata)
        if isinstance(field.default, Section):
            section = type(field.default)
            members = dotted_fields(section) if has_it else names_with(traits, section)
            names += (f"{name}.{member}" for member in members)
        elif has_it:
            names.append(name)
    return tuple(names)
