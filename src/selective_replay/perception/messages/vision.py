"""vision_msgs/Detection3DArray. It has no twist, and its classes are whatever a detector names."""

import re
from collections.abc import Iterator
from typing import Any

from selective_replay.perception.detections import IMPROBABLE, Detection, likeliest
from selective_replay.scene.objects import Label

LABELS = {label.name.lower(): label for label in Label} | {
    "person": Label.PEDESTRIAN,
    "cyclist": Label.BICYCLE,
    "bike": Label.BICYCLE,
    "motorbike": Label.MOTORCYCLE,
    "van": Label.CAR,
}


def detections(message: Any) -> Iterator[Detection]:
    for each in message.detections:
        # Before version 3, a result was its own hypothesis, and the ids had other names.
        guesses = [getattr(result, "hypothesis", result) for result in each.results]
        if 0 < sum(guess.score for guess in guesses) < IMPROBABLE:
            continue
        label = likeliest((_label(getattr(g, "class_id", "")), g.score) for g in guesses)
        size = each.bbox.size
        yield Detection(getattr(each, "id", ""), each.bbox.center, (size.x, size.y, size.z), label)


def _label(name: str) -> Label:
    """Data sets join words, as in `human.pedestrian.adult`."""
    words = re.findall("[a-z]+", name.lower())
    return next((LABELS[word] for word in words if word in LABELS), Label.UNKNOWN)
