"""What the ego of each counterfactual moment would have seen from its own place."""

import numpy as np

from selective_replay.crossing.actions import STEP_SECONDS
from selective_replay.crossing.clip import Clip
from selective_replay.crossing.manoeuvres import Egos
from selective_replay.scene.hidden import WatchedLanes
from selective_replay.scene.objects import Objects
from selective_replay.scene.prediction import moved_on
from selective_replay.scene.visibility import Occlusion, behind, diagonals, rims

GLANCES = (12, 6, 2, 0)
"""Steps before a moment at which its ego has looked. They stand in for a `Lookout`'s memory."""
EYE_SPACING = 0.05
"""Metres within which egos share their view of what never moves."""


def seen_from(clip: Clip, egos: Egos, views: np.ndarray) -> tuple[Objects, np.ndarray, np.ndarray]:
    """Return the objects of all the moments, each one's moment, and which are phantoms.

    `views` are places in `clip.unblocked`. Each ego is taken to have come at a steady speed.
    """
    assert clip.occlusion
    occlusion, lanes = clip.occlusion, WatchedLanes(clip.lanes, clip.route, clip.size, clip.length)
    table = Objects.joined([view.objects for view in clip.unblocked])
    sizes = np.array([view.objects.size for view in clip.unblocked])
    firsts, outlines = sizes.cumsum() - sizes, rims(table)
    # A wall without length hides nothing. The last row is for the places that no object fills.
    bodies = np.append(diagonals(table) * ~table.vulnerable[:, None, None], np.zeros((1, 2, 2)), 0)

    delays, sightings = None, []
    for glance, earlier in zip(GLANCES, (GLANCES[0], *GLANCES), strict=False):
        then = np.maximum(views - glance, 0)
        distance = egos.distance - egos.speed * (views - then) * STEP_SECONDS
        centre, yaw = clip.route.poses(np.rint(distance / EYE_SPACING) * EYE_SPACING)
        eyes = centre + np.exp(1j * yaw) * clip.size.real / 2
        slots = np.arange(sizes[then].max(initial=0))
        filled = slots < sizes[then, None]
        rows = np.where(filled, firsts[then, None] + slots, -1)
        moment, row = np.nonzero(filled)[0], rows[filled]

        hidden = _fixed_shadows(occlusion, eyes, lanes.points.ravel())
        covered = behind(eyes[moment], outlines[row], occlusion.walls[None])
        if occlusion.vehicles_hide:
            walls = bodies[rows].reshape(len(eyes), 2 * len(slots), 2)
            hidden |= behind(eyes, lanes.points.reshape(1, -1), walls)
            points = outlines[rows].reshape(len(eyes), -1)
            covered |= behind(eyes, points, walls).reshape(*rows.shape, outlines.shape[1])[filled]
        hidden = hidden.reshape(len(eyes), *lanes.points.shape)
        delays = lanes.delays(hidden, delays, (earlier - glance) * STEP_SECONDS)
        near = np.abs(table.position[row] - centre[moment]) <= occlusion.range
        found = near & ~covered.all(axis=1)
        sightings.append(np.array((moment, row, (views - then)[moment]))[:, found])

    assert delays is not None
    moment, row, age = np.hstack(sightings[::-1])
    tracks, track = np.unique(table.id, return_inverse=True)
    newest = np.unique(moment * len(tracks) + track[row], return_index=True)[1]
    objects = moved_on(table.only(row[newest]), age[newest] * STEP_SECONDS)
    phantoms, owner = lanes.phantoms(delays)
    is_phantom = np.arange(objects.size + phantoms.size) >= objects.size
    return Objects.joined([objects, phantoms]), np.append(moment[newest], owner), is_phantom


def _fixed_shadows(occlusion: Occlusion, eyes: np.ndarray, points: np.ndarray) -> np.ndarray:
    eyes, which = np.unique(eyes, return_inverse=True)
    far = np.abs(points - eyes[:, None]) > occlusion.range
    return (far | behind(eyes, points[None], occlusion.walls[None]))[which]
