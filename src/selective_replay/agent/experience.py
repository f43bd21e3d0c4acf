"""From a clip to transitions: the one place where driving becomes experience."""

import zlib
from collections.abc import Iterator

import numpy as np

from selective_replay.agent.encounters import encode
from selective_replay.agent.paper import paper_transitions
from selective_replay.crossing import moments
from selective_replay.crossing.actions import (
    STEP_SECONDS,
    Result,
)
from selective_replay.crossing.clip import Clip
from selective_replay.crossing.clutter import clutter_for
from selective_replay.crossing.counterfactuals import Counterfactuals, packed
from selective_replay.crossing.manoeuvres import Egos, Manoeuvre, planned
from selective_replay.crossing.viewpoints import seen_from
from selective_replay.memory.transitions import DTYPES, Transitions
from selective_replay.scene.objects import Objects
from selective_replay.scene.route import Route
from selective_replay.settings.model import Settings
from selective_replay.settings.sections import RewardSettings

MOST_MOMENTS = 1000
"""Of one clip."""
MOST_DRAWS = 10
"""A training episode must give something, and a draw of very few moments may by chance not."""
ROLLING, SLOWED_BY_CURVES = 0.3, 0.15
"""The part of the moments in which the ego has not stopped at the line, and the part in which it
has, but then slows down for curves like one that rolls."""
WITHOUT_LANES = 0.15
"""The part of the batches in which no lanes are shown, as on a vehicle that has no map."""
SHORTEST_FUTURE = 3.0
"""Seconds before a clip's end in which no moment is drawn, since no outcome would be known."""


def transitions_of(clip: Clip, settings: Settings, episode: int = 0) -> Transitions | None:
    """Return what can be learned from a clip, or None if there is nothing."""
    if not (clip.seen and clip.steps):
        return None
    derive = settings.sim.derive if clip.truth else settings.bag.derive
    if not settings.space.closed_loop:
        return paper_transitions(clip, settings, episode, derive)
    first = clip.steps[0]
    words = settings.seed, episode, zlib.crc32(np.array(first[:3]).tobytes())
    rng, future = np.random.default_rng(words), Counterfactuals(clip)
    for _ in range(MOST_DRAWS if derive and clip.truth else 1):
        batches = _drawn(clip, settings, rng) if derive else _driven(clip)
        labelled = (_moments(clip, future, *each, settings.reward, rng, derive) for each in batches)
        if parts := [each for each in labelled if each]:
            break
    else:
        return None
    found = Transitions.joined(parts)
    found = found.only(rng.permutation(found.size))
    # The last row stands for the episode itself, which the memory counts by it.
    steps = np.arange(found.size, dtype=DTYPES["step"])
    return found._replace(
        episode=np.full(found.size, episode, DTYPES["episode"]),
        step=steps,
        derived=steps < steps[-1],
    )


Batch = tuple[Route, Egos, np.ndarray]
"""Egos on one route, and the view that each of them has."""


def _drawn(clip: Clip, settings: Settings, rng: np.random.Generator) -> Iterator[Batch]:
    times = np.array([view.time for view in clip.unblocked or clip.seen])
    usable = np.flatnonzero((times >= clip.steps[0].time) & (times < times[-1] - SHORTEST_FUTURE))
    if not len(usable):
        return
    seconds = times[usable[-1]] - times[usable[0]] + STEP_SECONDS
    count = min(MOST_MOMENTS, max(2, round(seconds * settings.learner.moments_per_second)))
    rolling, slowed = max(1, round(ROLLING * count)), round(SLOWED_BY_CURVES * count)
    plain, route = count - rolling - slowed, moments.rolling_route(clip, rng)
    yield clip.route, moments.from_rest(clip, clip.route, plain, rng), rng.choice(usable, plain)
    both = moments.from_rest(clip, route, slowed, rng), moments.rolling(clip, route, rolling, rng)
    yield route, Egos(*np.hstack(both)), rng.choice(usable, slowed + rolling)


def _driven(clip: Clip) -> Iterator[Batch]:
    """Only the states in which the ego really was."""
    times, distances, speeds = np.array([step[:3] for step in clip.steps]).T
    seen = np.array([view.time for view in clip.seen])
    views = np.flatnonzero((seen >= times[0]) & (seen <= times[-1]))[:MOST_MOMENTS]
    distance, speed = (np.interp(seen[views], times, each) for each in (distances, speeds))
    if (before := distance < clip.length).any():
        egos = Egos.of(distance[before], speed[before].clip(min=0), clip.launch, clip.braking)
        yield clip.route, egos, views[before]


def _moments(
    clip: Clip,
    future: Counterfactuals,
    route: Route,
    egos: Egos,
    views: np.ndarray,
    rewards: RewardSettings,
    rng: np.random.Generator,
    cluttered: bool,
) -> Transitions | None:
    """Label each ego's manoeuvres, and encode what it would have seen."""
    paths = planned(route, clip.length, egos)
    elsewhere = cluttered and clip.unblocked
    times = np.array([(elsewhere or clip.seen)[view].time for view in views])
    known, collides, seconds = future.judge(paths, times[:, None])
    objects, owner, hidden = seen_from(clip, egos, views) if elsewhere else _objects_in(clip, views)
    if cluttered:
        clutter = clutter_for(clip, len(views), rng)
        hit_after = clutter.hit_after(paths)
        collides, seconds = collides | (hit_after < np.inf), np.minimum(seconds, hit_after)
        objects, owner = Objects.joined([objects, clutter.objects]), np.append(owner, clutter.owner)
        hidden = np.append(hidden, np.zeros(len(clutter.owner), bool))
    # An ego that was placed on top of someone has nothing left to decide.
    kept = known[:, Manoeuvre.GO] & (seconds > 0).all(axis=1)
    if not kept.any():
        return None
    own = kept[owner]
    egos, paths, owner = egos.only(kept), paths.only(kept), (kept.cumsum() - 1)[owner[own]]
    objects, hidden = objects.only(own), hidden[own]
    lanes = () if cluttered and rng.random() < WITHOUT_LANES else clip.lanes
    seen = encode(route, lanes, clip.size, egos, paths, objects, owner, hidden).observations
    known, collides, seconds = known[kept], collides[kept], seconds[kept]

    # Each row is of one manoeuvre, and half are of going. After a stand, the ego is taken to go.
    rows = np.arange(len(seen))
    action = rng.integers(-2, len(Manoeuvre), len(rows)).clip(min=0)
    action *= known[rows, action]
    collided, left = collides[rows, action], clip.length - paths.distances[rows, action, -1]
    restart = np.sqrt(2 * left.clip(min=0) / egos.acceleration).clip(min=left / egos.top_speed)
    steps = (seconds[rows, action] + restart * ~collided) / STEP_SECONDS
    columns = {
        "observation": seen,
        "action": action,
        "reward": np.where(collided, rewards.collision, rewards.success) + rewards.step * steps,
        "duration": steps,
        "next_observation": np.empty((len(rows), 0)),
        "terminated": np.ones(len(rows)),
        "result": np.where(collided, Result.COLLISION, Result.SUCCESS),
        "alternatives": packed(known, collides),
    }
    zeros = np.zeros(len(rows))
    return Transitions(*(np.asarray(columns.get(n, zeros), dtype) for n, dtype in DTYPES.items()))


def _objects_in(clip: Clip, views: np.ndarray) -> tuple[Objects, np.ndarray, np.ndarray]:
    """Return the objects of these views, whose place in `views` each has, and which are hidden."""
    used, which = np.unique(views, return_inverse=True)
    own = [clip.seen[view] for view in used]
    table = Objects.joined(
        [part for v in own for part in (v.objects, v.hidden) if part.size] or [own[0].objects]
    )
    visible, sizes = np.array([(v.objects.size, v.objects.size + v.hidden.size) for v in own]).T
    owner = np.repeat(np.arange(len(views)), sizes[which])
    place = np.arange(len(owner)) - (sizes[which].cumsum() - sizes[which])[owner]
    rows = (sizes.cumsum() - sizes)[which][owner] + place
    return table.only(rows), owner, place >= visible[which][owner]
