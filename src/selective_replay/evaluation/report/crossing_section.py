"""What the page needs to list a drive's passes, and to play those that need attention."""

import base64
import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from selective_replay.crossing.actions import action_name
from selective_replay.crossing.clip import Clip
from selective_replay.errors import InputError
from selective_replay.evaluation.report import crossing_tables as tables
from selective_replay.evaluation.report.crossings import RunCrossings
from selective_replay.evaluation.watching import film
from selective_replay.evaluation.watching.captions import explanation
from selective_replay.evaluation.watching.episodes import Frame
from selective_replay.evaluation.watching.framing import Framing
from selective_replay.evaluation.watching.replay import frames_of, roads_of
from selective_replay.persistence.disk import Disk
from selective_replay.scene.objects import Objects
from selective_replay.vehicle.advice import RESULTS, CrossingRecord

MOST_PLAYED, MOST_PLAYED_BYTES = 100, 8 * 10**6
FILLED_UP_TO = 12
"""Ordinary passes are played only while the page has fewer clips than this."""
WIDTH, HEIGHT, CELL = 640, 400, 8
_CELLS = (np.arange(0, WIDTH, CELL) + 1j * np.arange(0, HEIGHT, CELL)[:, None]).ravel()
VEHICLE, PERSON, PHANTOM = range(3)


def crossing_section(drive: RunCrossings) -> dict[str, Any]:
    records = drive.records
    places = tables.place_names(records)
    ranked = sorted(
        enumerate(records, 1), key=lambda e: (-e[1].importance, not e[1].collides, -e[0])
    )
    rows = [
        _row(number, each, place) | {"kept": drive.has_clip(each)}
        for number, (each, place) in enumerate(zip(records, places, strict=True), 1)
    ]
    return {
        "totals": tables.totals_table(records),
        "places": tables.places_table(records, places),
        "results": RESULTS,
        "count": len(records),
        "needing_attention": sum(bool(each.importance) for each in records),
        "size": (WIDTH, HEIGHT),
        "data": {
            "rows": rows,
            "attention": [number for number, each in ranked if each.importance],
            "clips": _played(drive, ranked),
            "cell": CELL,
            "colours": {
                **film.STATES,
                "ground": film.GROUND,
                "pavement": film.PAVEMENT,
                "road": film.ROAD,
                "cause": film.CAUSE,
                "kinds": [film.OTHERS, film.PEOPLE],
            },
        },
    }


def _row(number: int, each: CrossingRecord, place: str) -> dict[str, Any]:
    advised_after, outcome = tables.advice_of(each)
    return {
        "number": number,
        "time": tables.time_text(each.went),
        "went": each.went,
        "place": place,
        "by": each.by,
        "result": each.result,
        "gap": each.min_gap,
        "waited": each.waited,
        "advice": advised_after and round(advised_after, 1),
        "risk": each.risk,
        "outcome": outcome,
        "finding": tables.finding_of(each),
        "causes": tables.causes_text(each),
        "importance": int(each.importance),
    }


def _played(drive: RunCrossings, ranked: Sequence[tuple[int, CrossingRecord]]) -> dict[int, Any]:
    played: dict[int, Any] = {}
    size = 0
    for number, record in ranked:
        most = MOST_PLAYED if record.importance else FILLED_UP_TO
        if len(played) >= most or size > MOST_PLAYED_BYTES:
            break
        if drive.has_clip(record):
            try:
                clip = drive.one(number)[1]
            except InputError as error:  # The rest of the report is still worth having.
                Disk().say(str(error))
                continue
            played[number] = _drawing(frames_of(record, clip, "", drive.adviser()), clip)
            size += len(json.dumps(played[number]))
    return played


def _drawing(frames: Sequence[Frame], clip: Clip) -> dict[str, Any]:
    """Places are in the picture's pixels, so that the page knows no geometry."""
    framing = Framing.of(frames, complex(WIDTH, HEIGHT))
    scale = framing.pixels_a_metre
    cells = framing.points(_CELLS + CELL / 2 * (1 + 1j))

    def line(points: np.ndarray) -> list[list[int]]:
        pixels = framing.pixels(points)
        return np.column_stack((pixels.real, pixels.imag)).round().astype(int).tolist()

    def box(centre: complex, yaw: float, length: float, width: float) -> list[float]:
        place, turn = framing.pixels(np.array(centre)), -yaw - np.angle(framing.turn)
        sizes = (scale * max(each, film.SMALLEST) for each in (length, width))
        pixels = (float(place.real), float(place.imag), *sizes)
        return [*(round(float(each), 1) for each in pixels), round(turn, 2)]

    def boxes(objects: Objects, kinds: np.ndarray, cause: int | None) -> list[list[float]]:
        decides = np.array([each == cause for each in objects.id.tolist()], bool)
        shown = np.abs(objects.position - framing.centre) < abs(framing.size) / 2 / scale + 10
        return [
            [*box(*own), int(kinds[row]), int(decides[row])]
            for row, own in enumerate(
                zip(objects.position, objects.yaw, objects.length, objects.width, strict=True)
            )
            if shown[row] or decides[row]
        ]

    def picture(frame: Frame) -> dict[str, Any]:
        scene, decision = frame.scene, frame.decision
        ego, others, hidden = scene.ego, scene.objects, scene.hidden
        unseen = np.packbits(scene.visibility.hides(cells)) if scene.visibility else np.zeros(0)
        return {
            "time": round(frame.seconds, 2),
            "speed": round(ego.speed, 2),
            "risk": None if math.isnan(decision.risk) else round(decision.risk, 4),
            "action": action_name(decision.action) if frame.is_decided else "",
            "state": frame.state,
            "text": ": ".join(
                filter(None, (frame.headline, explanation(decision) * (not frame.ended)))
            ),
            "ego": box(ego.position, ego.yaw, ego.length, ego.width),
            "objects": boxes(others, np.where(others.vulnerable, PERSON, VEHICLE), decision.cause)
            + boxes(hidden, np.full(hidden.size, PHANTOM), decision.cause),
            "unseen": base64.b64encode(unseen.tobytes()).decode() if unseen.any() else "",
        }

    centre, yaw = clip.route.poses(0.0)
    ends = clip.size.real / 2 + np.array([1j, -1j]) * clip.size.imag
    return {
        "roads": [
            [line(road.line), round(scale * road.width, 1), road.is_crosswalk]
            for road in roads_of(clip)
        ],
        "path": line(frames[0].path),
        "stop_line": line(centre + ends * np.exp(1j * yaw)),
        "ten_metres": round(10 * scale, 1),
        "frames": list(map(picture, frames)),
    }
