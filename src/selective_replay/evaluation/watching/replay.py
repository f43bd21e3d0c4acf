"""Showing a crossing of a drive again: as it went, or with another policy at the wheel."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from selective_replay.agent.agent import Agent
from selective_replay.crossing.actions import BRAKE, GO, Decision, Result, Verdict
from selective_replay.crossing.clip import Clip
from selective_replay.evaluation.evaluate import Episode, load_policy
from selective_replay.evaluation.watching.episodes import Frame, watch_episode, who_was_hit
from selective_replay.evaluation.watching.film import Film
from selective_replay.scene.lanes import Lane
from selective_replay.scene.objects import NO_OBJECTS, Objects
from selective_replay.scene.views import TrackedObjects
from selective_replay.seeds import traffic_seed
from selective_replay.settings.loading import load_settings
from selective_replay.settings.model import Settings
from selective_replay.settings.traits import Trait
from selective_replay.vehicle.advice import CrossingRecord
from selective_replay.vehicle.moments import MAX_VIEW_AGE
from selective_replay.worlds.driving import DrivingWorld
from selective_replay.worlds.recorded.from_clip import write_task

LEAD_SECONDS, MOST_FRAMES = 8.0, 200
"""A replay begins so long before anyone went. A longer one leaves frames out."""
ROAD_WIDTH, FOOTWAY_WIDTH, SHORTEST_TRACK, TRACK_POINTS = 3.2, 2.0, 5.0, 20


def frames_of(
    record: CrossingRecord, clip: Clip, name: str, adviser: Agent | None = None
) -> list[Frame]:
    """The decisions are the clip's own, or else what `adviser` says along the driven way."""
    first = min(record.went, record.went if record.would_go is None else record.would_go)
    steps = [step for step in clip.steps if step.time >= first - LEAD_SECONDS] or clip.steps[-1:]
    steps = steps[:: -(1 + len(steps) // MOST_FRAMES)][::-1]
    frames: list[Frame] = []
    for step in steps:
        decision = step.decision
        if not (scene := clip.scene_at(step.time, MAX_VIEW_AGE)):
            blind = replace(clip, seen=[TrackedObjects(step.time, NO_OBJECTS, 0)])
            scene = blind.scene_at(step.time, MAX_VIEW_AGE)
        elif adviser and step.distance < clip.length:
            going = bool(frames and frames[-1].decision.action == GO and step.distance > 0)
            decision = adviser.decide(replace(scene, going=going))
        assert scene
        frame = Frame(name, step.time - steps[0].time, scene, decision or Decision(BRAKE))
        frames.append(frame._replace(is_decided=bool(decision), is_advice=record.by == "person"))
    if clip.result:
        hit = who_was_hit(frames[-1].scene) if clip.result is Result.COLLISION else None
        last = Decision(BRAKE, cause=hit)
        frames[-1] = frames[-1]._replace(result=clip.result, decision=last, is_decided=False)
    return frames


def roads_of(clip: Clip) -> list[Lane]:
    """Return the map's lanes, the vehicle's own way, and wherever else anyone moved."""
    seen = Objects.joined([NO_OBJECTS, *(view.objects for view in clip.seen)])
    roads = [*clip.lanes, Lane(clip.route.centre[::4], ROAD_WIDTH, 0)]
    for own in map(seen.only, (seen.id == each for each in np.unique(seen.id))):
        if abs(own.position[-1] - own.position[0]) > SHORTEST_TRACK:
            rows = np.linspace(0, own.size - 1, TRACK_POINTS).astype(int)
            on_foot = bool(own.vulnerable.mean() > 0.5)
            roads.append(
                Lane(own.position[rows], FOOTWAY_WIDTH if on_foot else ROAD_WIDTH, 0, on_foot)
            )
    return sorted(roads, key=lambda road: not road.is_crosswalk)


def film_of(frames: Sequence[Frame], clip: Clip) -> bytes:
    film = Film(roads_of(clip))
    film.add(frames)
    return film.gif()


def drive_anew(
    record: CrossingRecord,
    clip: Clip,
    policy: str,
    saved: Settings,
    config: Path | None,
    assignments: Sequence[str],
) -> tuple[bytes, Verdict]:
    """Return the film and the verdict of the crossing's task, for the vehicle of the drive."""
    own = [] if config else [f"{name}={value}" for name, value in saved.flat(Trait.EPISODE).items()]
    settings = load_settings(config, [*own, *assignments])
    loaded = load_policy(policy, settings)
    world = DrivingWorld(settings.sim, settings.vehicle)
    with TemporaryDirectory() as folder, closing(world):
        write_task(record, clip, saved.vehicle, task := Path(folder) / "crossing.yaml")
        film, seed = Film(world), traffic_seed(settings.seed, 0, test=True)
        episode = Episode(task=str(task), seed=seed)
        verdict = watch_episode(world, loaded, settings, episode, film.show)
    return film.gif(), verdict
