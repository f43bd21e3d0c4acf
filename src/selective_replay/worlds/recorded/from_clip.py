"""Making a task of a drive's clip: the way that was driven, and the traffic that was seen."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import yaml

from selective_replay.crossing.actions import STEP_SECONDS, Result
from selective_replay.crossing.clip import Clip
from selective_replay.errors import InputError
from selective_replay.persistence.outputs import write_new
from selective_replay.scene.objects import Label, Objects
from selective_replay.settings.sections import VehicleSettings
from selective_replay.vehicle.advice import CrossingRecord
from selective_replay.worlds.recorded.traffic import IN_SIGHT
from selective_replay.worlds.sight import STEPS_BEFORE
from selective_replay.worlds.task_files import SHORTEST_PATH, check_suffix

COLUMNS = (
    *("track_id", "timestamp_ms", "agent_type", "x", "y", "vx", "vy", "psi_rad", "length", "width"),
)
CARRIED_ON = 60
"""Seconds for which those who were seen last keep their velocity, as a careful ego takes longer."""
LEAD_AT_REST, LEAD_ROLLING = 2.0, 0.4
"""Seconds before the moment that mattered within which an episode starts."""
LONGEST_APPROACH = 25.0
SMALLEST = 0.1


def write_task(record: CrossingRecord, clip: Clip, vehicle: VehicleSettings, out: Path) -> Path:
    """Return the track file, which is written beside the task. Its time counts from 0."""
    check_suffix(out)
    if (tracks := out.with_suffix(".csv")).name.lower() == out.name.lower():
        raise InputError(f"the traffic goes into {tracks}: name the task {out.stem}.yaml")
    # After a collision, the others no longer do what they would have done.
    end = clip.steps[-1].time if clip.result is Result.COLLISION else np.inf
    views = [(v.time, v.objects.only(slice(v.detected))) for v in clip.seen if v.time <= end]
    line = clip.route.poses(
        np.linspace(0, length := max(clip.length, SHORTEST_PATH + 1), int(length) + 1)
    )[0]
    if not any((np.abs(objects.position - line[0]) < IN_SIGHT).any() for _, objects in views):
        raise InputError("nobody was seen near that crossing, so it would test nothing")
    origin, file = min(views[0][0], clip.steps[0].time), io.StringIO()
    csv.writer(file, lineterminator="\n").writerows([COLUMNS, *_rows(views, origin)])
    *starts, approach, speed = _start(record, clip, vehicle)
    earliest = min(starts[1], views[0][0] + STEPS_BEFORE * STEP_SECONDS)
    last_seen = max(time for time, objects in views if objects.size)
    values = {
        "recording": tracks.name,
        "starts": [round(min(max(e, earliest), last_seen - 0.01) - origin, 3) for e in starts],
        "approach": round(approach, 2),
        **({"approach_speed": round(speed, 2)} if approach else {}),
        "path": np.column_stack((line.real, line.imag)).round(2).tolist(),
    }
    about = (
        f"# A crossing of a drive. Its result was: {record.result}.\n"
        f"# It was driven with vehicle.length={clip.size.real:g} vehicle.width={clip.size.imag:g}\n"
        f"# vehicle.acceleration={clip.launch.acceleration:.2g} "
        f"vehicle.go_speed={clip.launch.speed:.2g}.\n"
    )
    text = yaml.safe_dump(values, sort_keys=False, default_flow_style=None, allow_unicode=True)
    write_new({tracks: file.getvalue().encode(), out: (about + text).encode()})
    return tracks


def _start(
    record: CrossingRecord, clip: Clip, vehicle: VehicleSettings
) -> tuple[float, float, float, float]:
    """Return the earliest and the latest start, the metres before the line, and the speed."""
    times, distances, speeds = np.array([step[:3] for step in clip.steps]).T
    moment = record.would_go if record.collides and record.would_go is not None else record.went
    rolled_in = np.interp(record.went, times, speeds) > vehicle.creep_speed and distances[0] < -1
    if not rolled_in:
        return moment - LEAD_AT_REST, moment, 0.0, 0.0
    first = int((distances >= -LONGEST_APPROACH).argmax())
    time, distance, speed = clip.steps[first][:3]
    return time - LEAD_ROLLING / 2, time + LEAD_ROLLING / 2, max(0.0, -distance), speed


def _rows(views: list[tuple[float, Objects]], origin: float) -> Iterator[tuple[object, ...]]:
    end, last = views[-1]
    onward = [
        (end + seconds, last.with_position(last.position + seconds * last.velocity))
        for seconds in range(1, CARRIED_ON + 1)
    ]
    for time, objects in (*views, *onward):
        sizes = np.maximum((objects.length, objects.width), SMALLEST)
        values = np.column_stack((*objects[1:3], objects.vx, objects.vy, objects.yaw, *sizes))
        for who, label, row in zip(objects.id, objects.label, values.round(3), strict=True):
            yield who, round(1000 * (time - origin)), Label(label).name.lower(), *row.tolist()
