"""An animated picture of episodes, seen from above with the ego pointing up. It needs no screen."""

import cmath
import io
from xml.etree import ElementTree

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from selective_replay.crossing.actions import STEP_SECONDS
from selective_replay.agent.encoders import PATH_DISTANCES
from selective_replay.evaluation.watching.episodes import Frame
from selective_replay.worlds.driving import DrivingWorld
from selective_replay.worlds.sumo.junctions import CARS, read_network

WIDTH, HEIGHT, BAR = 720, 300, 44
PIXELS_A_METRE = 5.0
STOP_LINE = complex(WIDTH / 2, HEIGHT - 70)
FINE = 2
"""Drawn this much larger and then scaled down, which smooths the edges."""
TRACK_POINTS, TRACK_WIDTH = 200, 2.5
SPEED_UP = 2
END_MILLISECONDS = 900
GROUND, PAVEMENT, ROAD, MARKING, OTHERS = "#f3f3ef", "#dcdcd6", "#5b5f66", "#8d9199", "#f0e442"
PEOPLE = "#ff7ad9"
SMALLEST = 1.0
"""Metres. A pedestrian of the true size would be two pixels."""
STATES = {
    "waiting": "#E69F00",
    "going": "#56B4E9",
    "success": "#009E73",
    "collision": "#D55E00",
    "timeout": "#CC79A7",
}


class Film:
    def __init__(self, world: DrivingWorld) -> None:
        self._world = world
        self._frames: list[Image.Image] = []
        self._milliseconds: list[int] = []
        self._font = ImageFont.load_default(14 * FINE)

    def show(self, moment: Frame) -> None:
        ego, colour = moment.scene.ego, STATES[moment.state]
        if not moment.seconds:
            self._origin, self._turn = complex(ego.x, ego.y), 1j * cmath.exp(-1j * ego.yaw)
            self._background = self._roads()
            self._path = self._pixels(moment.scene.points_ahead(PATH_DISTANCES))
        draw = ImageDraw.Draw(frame := self._background.copy())
        draw.line(self._path, colour, 2 * FINE, "curve")
        others = moment.scene.objects
        sizes = np.maximum((others.length, others.width), SMALLEST)
        for *box, person in zip(
            others.position, others.yaw, *sizes, others.vulnerable, strict=True
        ):
            draw.polygon(self._box(*box), PEOPLE if person else OTHERS, "black")
        footprint = self._box(complex(ego.x, ego.y), ego.yaw, ego.length, ego.width)
        draw.polygon(footprint, colour, "white", FINE)
        self._caption(draw, moment)
        self._frames.append(frame.reduce(FINE).quantize(64, Image.Quantize.FASTOCTREE))
        step = round(1000 * STEP_SECONDS / SPEED_UP)
        self._milliseconds.append(END_MILLISECONDS if moment.ended else step)

    def gif(self) -> bytes:
        first, *others = self._frames
        options = {"append_images": others, "duration": self._milliseconds, "loop": 0}
        first.save(
            file := io.BytesIO(), "GIF", save_all=True, comment="selective_replay", **options
        )
        return file.getvalue()

    def _pixels(self, points: np.ndarray) -> list[tuple[float, float]]:
        turned = ((points - self._origin) * self._turn).conj() * PIXELS_A_METRE + STOP_LINE
        return [(FINE * point.real, FINE * point.imag) for point in turned]

    def _box(
        self, centre: complex, yaw: float, length: float, width: float
    ) -> list[tuple[float, float]]:
        corners = np.array([1, 1, -1, -1]) * length / 2 + np.array([1j, -1j, -1j, 1j]) * width / 2
        return self._pixels(centre + corners * cmath.exp(1j * yaw))

    def _roads(self) -> Image.Image:
        image = Image.new("RGB", (FINE * WIDTH, FINE * (HEIGHT + BAR)), GROUND)
        recorded = self._world.current is self._world.recorded
        (self._draw_tracks if recorded else self._draw_network)(ImageDraw.Draw(image))
        return image

    def _draw_tracks(self, draw: ImageDraw.ImageDraw) -> None:
        """A track file has no map, so the roads are where vehicles drove."""
        recording, path, *_ = self._world.recorded.traffic
        tracks = (recording.track(number)[1] for number in range(len(recording.names)))
        for track in sorted(tracks, key=lambda each: -each.vulnerable.mean()):
            line = self._pixels(track.position[:: 1 + track.size // TRACK_POINTS] - path[0])
            colour = PAVEMENT if track.vulnerable.mean() > 0.5 else ROAD
            draw.line(line, colour, round(FINE * PIXELS_A_METRE * TRACK_WIDTH), "curve")

    def _draw_network(self, draw: ImageDraw.ImageDraw) -> None:
        network = read_network(file := self._world.simulated.scenario.network)
        lanes = [lane for edge in network.getEdges(False) for lane in edge.getLanes()]
        for lane in sorted(lanes, key=lambda lane: lane.allows(CARS)):
            line = self._pixels(np.array(lane.getShape()) @ (1, 1j))
            width = round(FINE * PIXELS_A_METRE * lane.getWidth())
            draw.line(line, MARKING if lane.allows(CARS) else PAVEMENT, width + FINE, "curve")
            draw.line(line, ROAD if lane.allows(CARS) else PAVEMENT, width - FINE, "curve")
        for node in network.getNodes():
            if len(node.getShape()) > 3:
                draw.polygon(self._pixels(np.array(node.getShape()) @ (1, 1j)), ROAD)
        for lane in ElementTree.parse(file).iterfind("edge[@function='crossing']/lane"):
            ends = np.array([each.split(",") for each in lane.attrib["shape"].split()], float) @ (
                1,
                1j,
            )
            for stripe in np.linspace(ends[0], ends[-1], round(abs(ends[-1] - ends[0])) + 1)[1:-1]:
                yaw = cmath.phase(ends[-1] - ends[0])
                draw.polygon(self._box(stripe, yaw, 0.5, float(lane.attrib["width"])), PAVEMENT)

    def _caption(self, draw: ImageDraw.ImageDraw, moment: Frame) -> None:
        def box(left: float, right: float, top: float, bottom: float, colour: str) -> None:
            draw.rectangle([FINE * each for each in (left, top, right, bottom)], colour)

        def text(x: float, y: float, words: str, anchor: str = "lm") -> None:
            draw.text((FINE * x, FINE * y), words, "black", self._font, anchor)

        box(0, WIDTH, HEIGHT, HEIGHT + BAR, "white")
        text(
            12, HEIGHT + BAR / 2, f"{moment.task[:24]}   {moment.seconds:.1f} s   {moment.caption}"
        )
        zero, unit = WIDTH - 150, 80 / max(1, 0, *map(abs, moment.values or ()))
        for row, value in enumerate(moment.values or ()):
            y, state = HEIGHT + 13 + 18 * row, ("going", "waiting")[row]
            text(zero - 90, y, f"value of {state}", "rm")
            box(zero - 80, zero + 80, y - 6, y + 6, GROUND)
            box(
                zero + unit * min(0, value),
                zero + unit * max(0, value),
                y - 6,
                y + 6,
                STATES[state],
            )
            text(WIDTH - 12, y, f"{value:+.2f}", "rm")
