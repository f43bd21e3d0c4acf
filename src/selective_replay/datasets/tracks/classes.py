"""The names that track files give to the classes of road users."""

import re
import unicodedata

from selective_replay.scene.objects import Label

ON_FOOT_OR_BICYCLE = -1
"""INTERACTION's `pedestrian/bicycle`, which leaves it open."""
SYNONYMS = {
    Label.CAR: "van minivan suv taxi pickup auto automobile passenger passengercar delivery pkw",
    Label.TRUCK: "lorry hgv heavyvehicle largevehicle truckbus semitruck lkw",
    Label.BUS: "coach minibus",
    Label.TRAILER: "semitrailer",
    Label.MOTORCYCLE: "motorbike motorcyclist moped",
    Label.BICYCLE: "bike cycle cyclist bicyclist ebike pedelec",
    Label.PEDESTRIAN: "ped person people human walker",
    Label.UNKNOWN: "other",
}
NAMES: dict[str, int] = {
    name: label
    for label in Label
    for name in (label.name.lower(), *SYNONYMS.get(label, "").split())
}


def class_of(name: str) -> int | None:
    """Return a `Label` or `ON_FOOT_OR_BICYCLE`, or None if the name is not recognised."""
    words = re.findall(r"[^\W\d_]+", unicodedata.normalize("NFKC", name).lower())
    if (whole := _look_up("".join(words))) is not None:
        return whole
    # Some data sets add words, as in `vehicle.bus.rigid` or `TYPE_CYCLIST`.
    found = {_look_up(word) for word in words} - {None}
    if found == {Label.PEDESTRIAN, Label.BICYCLE}:
        return ON_FOOT_OR_BICYCLE
    if not found and "vehicle" in words:
        return Label.CAR
    return found.pop() if len(found) == 1 else None


def _look_up(word: str) -> int | None:
    return NAMES.get(word, NAMES.get(word.removesuffix("s")))
