"""An animated picture of episodes, seen from above with the ego pointing up. It needs no screen."""

import cmath
import io
from collections.abc import Sequence
from xml.etree import ElementTree

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from selective_replay.crossing.actions import STEP_SECONDS
from selective_replay.evaluation.watching.captions import (
    deciding_object,
    explanation,
    values_of,
)
from selective_replay.evaluation.watching.episodes import Frame
from selective_replay.evaluation.watching.framing import Framing
from selective_replay.scene.lanes import Lane
from selective_replay.scene.objects import Objects
from selective_replay.scene.visibility import Visibility
from selective_replay.worlds.driving import DrivingWorld
from selective_replay.worlds.sumo.junctions import CARS, read_network

WIDTH, HEIGHT, BAR = 720, 340, 44
FINE = 2
"""Drawn this much larger and then scaled down, which smooths the edges."""
TRACK_POINTS, TRACK_WIDTH = 200, 2.5
SPEED_UP = 2
END_MILLISECONDS = 900
GROUND, PAVEMENT, ROAD, MARKING, OTHERS = "#f3f3ef", "#dcdcd6", "#5b5f66", "#8d9199", "#f0e442"
PEOPLE, CAUSE = "#ff7ad9", "#e4002b"
SHADE, SHADE_OPACITY, WALL = "#1b1f3a", 95, "#6b4423"
SHADE_PIXELS = 2
RING = 8
"""Pixels between the deciding object and the ring that marks it."""
SMALLEST = 1.0
"""Metres. A pedestrian of the true size would be two pixels."""
STATES = {
    "go": "#56B4E9",
    "creep": "#9F86FF",
    "brake": "#E69F00",
    "success": "#009E73",
    "collision": "#D55E00",
    "timeout": "#CC79A7",
}


class Film:
    def __init__(self, place: DrivingWorld | Sequence[Lane]) -> None:
        """The roads are those of a world's present episode, or else are given."""
        self._place = place
        self._episode: list[Frame] = []
        self._pictures: list[Image.Image] = []
        self._milliseconds: list[int] = []
        self._font = ImageFont.load_default(14 * FINE)

    def show(self, frame: Frame) -> None:
        """An episode is drawn once it has ended, since only then is it known what mattered."""
        self._episode.append(frame)
        if frame.ended:
            self.add(self._episode)
            self._episode = []

    def add(self, frames: Sequence[Frame]) -> None:
        self._framing = Framing.of(frames, complex(WIDTH, HEIGHT))
        roads, path = self._roads(), self._pixels(frames[0].path)
        self._pictures += [self._picture(each, roads.copy(), path) for each in frames]
        step = round(1000 * STEP_SECONDS / SPEED_UP)
        self._milliseconds += [END_MILLISECONDS if each.ended else step for each in frames]

    def gif(self) -> bytes:
        first, *others = self._pictures
        options = {"append_images": others, "duration": self._milliseconds, "loop": 0}
        first.save(
            file := io.BytesIO(), "GIF", save_all=True, comment="selective_replay", **options
        )
        return file.getvalue()

    def _picture(
        self, frame: Frame, image: Image.Image, path: list[tuple[float, float]]
    ) -> Image.Image:
        draw, scene, colour = ImageDraw.Draw(image), frame.scene, STATES[frame.state]
        self._shade(image, scene.visibility)
        draw.line(path, colour, 2 * FINE, "curve")
        for box in self._boxes(scene.hidden):
            draw.polygon(box, None, OTHERS, FINE)
        for box, person in zip(self._boxes(scene.objects), scene.objects.vulnerable, strict=True):
            draw.polygon(box, PEOPLE if person else OTHERS, "black")
        ego = scene.ego
        draw.polygon(self._box(ego.position, ego.yaw, ego.length, ego.width), colour, "white", FINE)
        self._mark(draw, deciding_object(scene, frame.decision))
        self._caption(draw, frame)
        return image.reduce(FINE).quantize(64, Image.Quantize.FASTOCTREE)

    def _shade(self, image: Image.Image, visibility: Visibility | None) -> None:
        if visibility is None:
            return
        rows, columns = SHADE_PIXELS * (
            np.mgrid[: HEIGHT // SHADE_PIXELS, : WIDTH // SHADE_PIXELS] + 0.5
        )
        hidden = visibility.hides(self._framing.points(columns + 1j * rows))
        mask = Image.fromarray(np.uint8(SHADE_OPACITY) * hidden)
        image.paste(SHADE, (0, 0), mask.resize((FINE * WIDTH, FINE * HEIGHT)))

    def _mark(self, draw: ImageDraw.ImageDraw, objects: Objects) -> None:
        """Draw a ring around each. For one that is outside the picture, it is at the edge."""
        radii = RING + objects.reach * self._framing.pixels_a_metre
        for place, radius in zip(self._framing.pixels(objects.position), radii, strict=True):
            x, y = np.clip((place.real, place.imag), 0, (WIDTH, HEIGHT))
            corners = x - radius, y - radius, x + radius, y + radius
            draw.ellipse([FINE * each for each in corners], None, CAUSE, 3 * FINE)

    def _pixels(self, points: np.ndarray) -> list[tuple[float, float]]:
        return [(point.real, point.imag) for point in FINE * self._framing.pixels(points)]

    def _width(self, metres: float) -> int:
        return round(FINE * self._framing.pixels_a_metre * metres)

    def _boxes(self, objects: Objects) -> list[list[tuple[float, float]]]:
        sizes = np.maximum((objects.length, objects.width), SMALLEST)
        return list(map(self._box, objects.position, objects.yaw, *sizes))

    def _box(
        self, centre: complex, yaw: float, length: float, width: float
    ) -> list[tuple[float, float]]:
        corners = np.array([1, 1, -1, -1]) * length / 2 + np.array([1j, -1j, -1j, 1j]) * width / 2
        return self._pixels(centre + corners * cmath.exp(1j * yaw))

    def _roads(self) -> Image.Image:
        image = Image.new("RGB", (FINE * WIDTH, FINE * (HEIGHT + BAR)), GROUND)
        draw, place = ImageDraw.Draw(image), self._place
        if not isinstance(place, DrivingWorld):
            for lane in place:
                colour = PAVEMENT if lane.is_crosswalk else ROAD
                draw.line(self._pixels(lane.line), colour, self._width(lane.width), "curve")
            return image
        (self._draw_tracks if place.current is place.recorded else self._draw_network)(draw, place)
        for wall in place.current.site.walls:
            draw.line(self._pixels(wall), WALL, 2 * FINE)
        return image

    def _draw_tracks(self, draw: ImageDraw.ImageDraw, world: DrivingWorld) -> None:
        """A track file has no map, so the roads are where vehicles drove."""
        recording, path, *_ = world.recorded.traffic
        tracks = (recording.track(number)[1] for number in range(len(recording.names)))
        for track in sorted(tracks, key=lambda each: -each.vulnerable.mean()):
            line = self._pixels(track.position[:: 1 + track.size // TRACK_POINTS] - path[0])
            colour = PAVEMENT if track.vulnerable.mean() > 0.5 else ROAD
            draw.line(line, colour, self._width(TRACK_WIDTH), "curve")

    def _draw_network(self, draw: ImageDraw.ImageDraw, world: DrivingWorld) -> None:
        network = read_network(file := world.simulated.scenario.network)
        lanes = [lane for edge in network.getEdges(False) for lane in edge.getLanes()]
        for lane in sorted(lanes, key=lambda lane: lane.allows(CARS)):
            line = self._pixels(np.array(lane.getShape()) @ (1, 1j))
            width = self._width(lane.getWidth())
            draw.line(line, MARKING if lane.allows(CARS) else PAVEMENT, width + FINE, "curve")
            draw.line(line, ROAD if lane.allows(CARS) else PAVEMENT, width - FINE, "curve")
        for node in network.getNodes():
            if len(node.getShape()) > 3:
                corners = self._pixels(np.array(node.getShape()) @ (1, 1j))
                draw.polygon(corners, ROAD)
                draw.line([*corners, corners[0]], ROAD, 2 * FINE)  # Over the seams with its lanes.
        for lane in ElementTree.parse(file).iterfind("edge[@function='crossing']/lane"):
            ends = np.array([each.split(",") for each in lane.attrib["shape"].split()], float) @ (
                1,
                1j,
            )
            for stripe in np.linspace(ends[0], ends[-1], round(abs(ends[-1] - ends[0])) + 1)[1:-1]:
                yaw = cmath.phase(ends[-1] - ends[0])
                draw.polygon(self._box(stripe, yaw, 0.5, float(lane.attrib["width"])), PAVEMENT)

    def _caption(self, draw: ImageDraw.ImageDraw, frame: Frame) -> None:
        def box(left: float, right: float, top: float, bottom: float, colour: str) -> None:
            draw.rectangle([FINE * each for each in (left, top, right, bottom)], colour)

        def text(x: float, y: float, words: str, anchor: str = "lm") -> None:
            draw.text((FINE * x, FINE * y), words, "black", self._font, anchor)

        box(0, WIDTH, HEIGHT, HEIGHT + BAR, "white")
        rows, decision = (HEIGHT + 13, HEIGHT + 31), frame.decision
        moment = f"{frame.task[:16]}   {frame.seconds:.1f} s   {frame.scene.ego.speed:.1f} m/s"
        text(12, rows[0], f"{moment}   {frame.headline}")
        text(12, rows[1], "" if frame.ended else explanation(decision))
        if not (values := values_of(decision)):
            return
        zero, unit = WIDTH - 110, 50 / max(1, *map(abs, values))
        bars = ("going", STATES["go"]), ("waiting", STATES["brake"])
        for y, value, (name, colour) in zip(rows, values, bars, strict=True):
            text(zero - 58, y, f"value of {name}", "rm")
            box(zero - 50, zero + 50, y - 6, y + 6, GROUND)
            box(zero + unit * min(0, value), zero + unit * max(0, value), y - 6, y + 6, colour)
            text(WIDTH - 12, y, f"{value:+.2f}", "rm")
