"""Making a task of a drive's clip: the way that was driven, and the traffic that was seen."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml

from selective_replay.crossing.actions import GO, STEP_SECONDS, Result
from selective_replay.crossing.clip import Clip
from selective_replay.crossing.gaps import MOVING_SPEED
from selective_replay.errors import InputError
from selective_replay.persistence.outputs import write_new
from selective_replay.persistence.scratch import ScratchFolder
from selective_replay.scene.objects import Label, Objects
from selective_replay.settings.sections import SimSettings, VehicleSettings
from selective_replay.vehicle.advice import CrossingRecord
from selective_replay.worlds.recorded.traffic import HEADING_REACH, IN_SIGHT, heading_of
from selective_replay.worlds.recorded.world import RecordedWorld
from selective_replay.worlds.sight import STEPS_BEFORE
from selective_replay.worlds.task_files import SHORTEST_PATH, RecordedTask, check_suffix

COLUMNS = (
    *("track_id", "timestamp_ms", "agent_type", "x", "y", "vx", "vy", "psi_rad", "length", "width"),
)
CARRIED_ON = 60
"""Seconds for which those who were seen last keep their velocity, as a careful ego takes longer."""
LEAD_AT_REST, LEAD_ROLLING = 2.0, 0.4
"""Seconds before the moment that mattered within which an episode starts."""
LONGEST_APPROACH = 25.0
APPROACH_SHARES = (1, 0.75, 0.5, 0.25, 0)
OFF_THE_WAY = 1.0
SMALLEST = 0.1


class Start(NamedTuple):
    """Between which times an episode starts, how far before the line, and at most how fast."""

    earliest: float
    latest: float
    approach: float = 0.0
    speed: float = 0.0


class _EmptyRoad(RecordedWorld):
    """For timing a task's ego, which drives on through whoever it meets."""

    def _has_collided(self) -> bool:
        return False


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
    last_seen = max(time for time, objects in views if objects.size)
    earliest = views[0][0] + STEPS_BEFORE * STEP_SECONDS
    path = np.column_stack((line.real, line.imag)).round(2).tolist()
    if _has_rolled_in(record, clip, vehicle):
        with ScratchFolder() as folder:
            (draft := Path(folder) / "traffic.csv").write_text(file.getvalue())
            task = RecordedTask(recording=(draft,), path=path, starts=(0, 0))
            start = _rolling_start(clip, task, vehicle, earliest)
    else:
        moment = record.would_go if record.collides and record.would_go is not None else record.went
        start = Start(moment - LEAD_AT_REST, moment)
    earliest = min(start.latest, earliest)
    starts = (max(min(max(each, earliest), last_seen - 0.01), origin) for each in start[:2])
    values = {
        "recording": tracks.name,
        "starts": [round(each - origin, 3) for each in starts],
        "approach": start.approach,
        **({"approach_speed": start.speed} if start.approach else {}),
        "path": path,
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


def _has_rolled_in(record: CrossingRecord, clip: Clip, vehicle: VehicleSettings) -> bool:
    times, distances, speeds = np.array([step[:3] for step in clip.steps]).T
    return bool(np.interp(record.went, times, speeds) > vehicle.creep_speed and distances[0] < -1)


def _rolling_start(
    clip: Clip, task: RecordedTask, vehicle: VehicleSettings, earliest: float
) -> Start:
    """Time the start so that an ego that just goes meets the traffic as the vehicle did.

    It is slower than a fast driver and faster than a slow one, so from the same place at the same
    time it would miss whoever mattered. The approach is the longest that the clip's traffic covers.
    """
    _, distances, speeds = np.array([step[:3] for step in clip.steps]).T
    when, where = _encounter(clip)
    world = _EmptyRoad(SimSettings(), vehicle.model_copy(update={"mode": "simulated"}))
    longest = min(-float(distances[0]), _straight_approach(clip))
    for share in APPROACH_SHARES:
        approach = round(share * longest, 2)
        speed = round(float(speeds[(distances >= -approach).argmax()]), 2)
        world.reset(task.model_copy(update={"approach": approach, "approach_speed": speed}), 0)
        world.step(GO)
        taken, reached = np.array([step[:2] for step in world.steps]).T
        start = when - float(np.interp(where, reached, taken))
        if start - LEAD_ROLLING / 2 >= earliest:
            break
    return Start(start - LEAD_ROLLING / 2, start + LEAD_ROLLING / 2, approach, speed)


def _encounter(clip: Clip) -> tuple[float, float]:
    """Return when and where the vehicle was hit, or else was nearest to anyone who moved."""
    times, distances = np.array([step[:2] for step in clip.steps]).T
    if clip.result is Result.COLLISION:
        return float(times[-1]), float(distances[-1])
    # If it met nobody, the moment at the line stands in.
    at_the_line = int((distances >= 0).argmax()) if distances.max() >= 0 else -1
    meetings = [(np.inf, float(times[at_the_line]), float(distances[at_the_line]))]
    for view in (view for view in clip.seen if times[at_the_line] <= view.time <= times[-1]):
        distance = float(np.interp(view.time, times, distances))
        moving = view.objects.position[np.abs(view.objects.velocity) > MOVING_SPEED]
        apart = np.abs(moving - clip.route.poses(distance)[0]).min(initial=np.inf)
        meetings.append((apart, view.time, distance))
    return min(meetings)[1:]


def _straight_approach(clip: Clip) -> float:
    """A task's ego comes up in a straight line, which must not leave the way that was driven."""
    before = np.arange(0, LONGEST_APPROACH + 1)
    line = clip.route.poses(np.array([0, HEADING_REACH]))[0]
    off = np.abs(clip.route.poses(-before)[0] - (line[0] - before * heading_of(line)))
    return float(before[np.logical_and.accumulate(off <= OFF_THE_WAY)][-1])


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
