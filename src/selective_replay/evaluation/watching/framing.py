"""Choosing the part of the world that a film of one episode shows."""

import cmath
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from selective_replay.evaluation.watching.captions import deciding_object
from selective_replay.evaluation.watching.episodes import Frame
from selective_replay.scene.objects import Objects

MARGIN = 6.0
"""Metres around all that matters."""
REACH = 75.0
"""Metres from the ego's path beyond which nothing widens the picture."""
NEAR = 5.0
"""Metres from the ego's path within which a road user passes it."""
LEAD_SECONDS = 3.0
"""For how long a road user is in the picture before it passes the ego's path."""
MOST_PIXELS_A_METRE = 7.0


class Framing(NamedTuple):
    """A view from above, in which the ego points up at the stop line."""

    centre: complex
    turn: complex
    pixels_a_metre: float
    size: complex
    """The picture's width + i its height."""

    @classmethod
    def of(cls, frames: Sequence[Frame], size: complex) -> "Framing":
        """Fit in the ego's path, whoever decided an action or was hit, and the passing traffic."""
        at_the_line = min(frames, key=lambda frame: abs(frame.scene.stop_line))
        turn, path = 1j * cmath.exp(-1j * at_the_line.scene.ego.yaw), frames[0].path
        others = _others(frames, path)
        points = turn * np.append(path, others[_distances(others, path) < REACH])
        low, high = (complex(edge(points.real), edge(points.imag)) for edge in (np.min, np.max))
        extent = high - low + 2 * MARGIN * (1 + 1j)
        scale = min(size.real / extent.real, size.imag / extent.imag, MOST_PIXELS_A_METRE)
        return cls((low + high) / 2 / turn, turn, scale, size)

    def pixels(self, points: np.ndarray) -> np.ndarray:
        """Return places in the picture, each as pixels to the right + i pixels down."""
        return np.conj((points - self.centre) * self.turn) * self.pixels_a_metre + self.size / 2

    def points(self, pixels: np.ndarray) -> np.ndarray:
        """Return what is at places in the picture."""
        return self.centre + np.conj(pixels - self.size / 2) / self.pixels_a_metre / self.turn


def _others(frames: Sequence[Frame], path: np.ndarray) -> np.ndarray:
    seen = Objects.joined([frame.scene.objects for frame in frames])
    times = np.repeat([each.seconds for each in frames], [f.scene.objects.size for f in frames])
    near = _distances(seen.position, path) < NEAR
    hit = frames[-1].decision.cause
    coming = np.zeros(seen.size, bool) if hit is None else seen.id == hit
    for passer in np.unique(seen.id[near]):
        own = seen.id == passer
        passes = times[own & near].min()
        coming |= own & (times <= passes) & (times >= passes - LEAD_SECONDS)
    causes = [deciding_object(frame.scene, frame.decision).position for frame in frames]
    return np.concatenate([seen.position[coming], *causes])


def _distances(points: np.ndarray, path: np.ndarray) -> np.ndarray:
    return np.abs(points[:, None] - path).min(axis=1)
