"""A drive's clip as bytes: deflated safetensors with a checksum, so reading one runs no code.

It keeps what a person needs to see a pass again, and not all that learning had. Outlines become
their bounding boxes, and what was out of sight becomes a coarse raster.
"""

import math
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from selective_replay.crossing.actions import Decision, Result
from selective_replay.crossing.clip import Clip, Step
from selective_replay.errors import InputError
from selective_replay.persistence.storage import Damaged, State, check_format, pack, unpack
from selective_replay.scene.lanes import Lane
from selective_replay.scene.launch import Braking, Launch
from selective_replay.scene.objects import BOX_FIELDS, NO_OBJECTS, Objects
from selective_replay.scene.route import Route
from selective_replay.scene.views import TrackedObjects

FORMAT = 1
MAX_BYTES = 256 * 2**20
"""When inflated. No clip that we write comes near it."""
REACH = 200.0
"""Metres from the stop line within which objects are kept."""
VIEW_SECONDS, RASTER_SECONDS = 0.09, 0.39
CELL, CELLS = 2.0, 80
_FURTHER = ("label", "velocity_known", "acceleration", "turn_rate", "cylinder")
_CENTRES = CELL * (np.arange(CELLS) + 0.5 - CELLS / 2)


class HiddenCells(NamedTuple):
    """What was out of sight in a square around the stop line. Beyond it, nothing is marked."""

    centre: complex
    bits: np.ndarray

    def hides(self, points: np.ndarray) -> np.ndarray:
        places = (points - self.centre) / CELL + CELLS / 2 * (1 + 1j)
        column, row = np.floor((places.real, places.imag)).astype(int)
        inside = (np.minimum(column, row) >= 0) & (np.maximum(column, row) < CELLS)
        return inside & (np.unpackbits(self.bits)[(row * CELLS + column) * inside] > 0)


def clip_bytes(clip: Clip, about: State) -> bytes:
    """`about` is stored beside the clip, and given back with it."""
    origin = complex(clip.route.poses(0.0)[0])
    views = list(_thinned(clip.seen, VIEW_SECONDS))
    rasters = list(_thinned([view for view in views if view.visibility], RASTER_SECONDS))
    cells = origin + (_CENTRES + 1j * _CENTRES[:, None]).ravel()
    route = clip.route._replace(centre=_pairs(clip.route.centre))
    state = {
        "format": FORMAT,
        "about": about,
        "route": list(route),
        "length": float(clip.length),
        "size": [clip.size.real, clip.size.imag],
        "launch": list(map(float, clip.launch)),
        "braking": list(map(float, clip.braking)),
        "result": clip.result.name,
        "margin": clip.margin,
        "lanes": [
            [_pairs(lane.line), float(lane.width), float(lane.speed_limit), bool(lane.is_crosswalk)]
            for lane in clip.lanes
        ],
        "steps": np.array([step[:3] for step in clip.steps]),
        "decisions": [step.decision and _fields_of(step.decision) for step in clip.steps],
        "times": np.array([view.time for view in views]),
        "detected": _table([v.objects.only(slice(v.detected)) for v in views], origin),
        "carried_on": _table([v.objects.only(slice(v.detected, None)) for v in views], origin),
        "hidden": _table([view.hidden for view in views], origin),
        "raster_times": np.array([view.time for view in rasters]),
        "rasters": np.array(
            [np.packbits(v.visibility.hides(cells)) for v in rasters if v.visibility], np.uint8
        ),
    }
    return zlib.compress(pack(state), 1)


def read_clip(path: Path) -> tuple[Clip, State]:
    try:
        state = unpack(zlib.decompressobj().decompress(path.read_bytes(), MAX_BYTES), path)
        check_format(state["format"], FORMAT, path)
        return _clip_of(state), state["about"]
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (zlib.error, LookupError, TypeError, ValueError) as error:
        raise Damaged(path, error) from None


def _clip_of(state: State) -> Clip:
    route = Route(*state["route"])
    route = route._replace(centre=route.centre @ (1, 1j))
    origin = complex(route.poses(0.0)[0])
    detected, carried_on, hiding = (
        _objects(state[name], origin) for name in ("detected", "carried_on", "hidden")
    )
    rasters = [None, *(HiddenCells(origin, bits) for bits in state["rasters"])]
    newest = np.searchsorted(state["raster_times"], np.asarray(state["times"]), "right")
    return Clip(
        route=route,
        length=state["length"],
        size=complex(*state["size"]),
        launch=Launch(*state["launch"]),
        braking=Braking(*state["braking"]),
        steps=[
            Step(time, distance, speed, fields and Decision(**fields))
            for (time, distance, speed), fields in zip(
                state["steps"].tolist(), state["decisions"], strict=True
            )
        ],
        seen=[
            TrackedObjects(time, Objects.joined([seen, kept]), seen.size, hidden, rasters[raster])
            for time, raster, seen, kept, hidden in zip(
                state["times"].tolist(), newest.tolist(), detected, carried_on, hiding, strict=True
            )
        ],
        result=Result[state["result"]],
        margin=state["margin"],
        lanes=tuple(Lane(line @ (1, 1j), *rest) for line, *rest in state["lanes"]),
    )


def _thinned(views: Sequence[TrackedObjects], seconds: float) -> Iterator[TrackedObjects]:
    last = -math.inf
    for view in views:
        if view.time - last >= seconds:
            last = view.time
            yield view


def _pairs(points: np.ndarray) -> np.ndarray:
    return np.column_stack((points.real, points.imag))


def _fields_of(decision: Decision) -> State:
    return {
        "action": int(decision.action),
        "reason": decision.reason,
        "shielded": bool(decision.shielded),
        "risk": float(decision.risk),
        "cause": None if decision.cause is None else int(decision.cause),
    }


def _table(parts: Sequence[Objects], origin: complex) -> State:
    """Places count from the origin, since single precision is too coarse for UTM's."""
    objects = Objects.joined([NO_OBJECTS, *parts])
    view = np.repeat(np.arange(len(parts)), np.array([part.size for part in parts], int))
    near = np.abs(objects.position - origin) < REACH
    objects = objects.with_position(objects.position - origin).only(near)
    columns = {name: getattr(objects, name) for name in (*BOX_FIELDS, *_FURTHER)}
    return {
        "sizes": np.bincount(view[near], minlength=len(parts)),
        "id": objects.id,
        **{n: c.astype(np.float32) if c.dtype == float else c for n, c in columns.items()},
    }


def _objects(table: State, origin: complex) -> Iterator[Objects]:
    boxes = np.column_stack([table[name] for name in BOX_FIELDS])
    objects = Objects.of(table["id"], boxes, **{name: table[name] for name in _FURTHER})
    objects = objects.with_position(objects.position + origin)
    for size, end in zip(table["sizes"], table["sizes"].cumsum(), strict=True):
        yield objects.only(slice(end - size, end))
