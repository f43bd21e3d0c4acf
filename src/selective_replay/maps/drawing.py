"""A picture of a map with its places, so that a person can check what was found."""

import io
from pathlib import Path

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from selective_replay.errors import InputError
from selective_replay.maps.lanelets import Lanelet, line_string
from selective_replay.maps.places import Place
from selective_replay.maps.road_map import RoadMap
from selective_replay.persistence.outputs import OutputKind

MARK = "selective_replay map"
DRAWING = OutputKind("drawing of a map", MARK.encode())
FORMATS = "png", "svg"
AREAS = {
    "Road": "#d9d9d9",
    "Controlled by a signal": "#f6c9a0",
    "Crosswalk": "#a8dba8",
    "Bicycle lane": "#c9b6e4",
    "Not for cars": "#f1efe4",
}
TURNS = {"left": "#0072b2", "straight": "#222222", "right": "#cc3399"}
STOP_LINE = "#d40000"
INCHES, COLUMNS, MOST_CLOSE_UPS = 14, 3, 12
AROUND = 10.0
"""Metres that a close-up shows around its places."""


def check_drawing(file: Path) -> None:
    if file.suffix.lower().lstrip(".") not in FORMATS:
        raise InputError(f"--out takes a .png or .svg file, not {file.name}")
    DRAWING.check(file)


def write_drawing(road_map: RoadMap, file: Path) -> None:
    """Draw the whole map, and below it a close-up of each junction that has a place."""
    places = road_map.survey.places
    groups = _by_junction(places)
    shown = groups if len(groups) <= MOST_CLOSE_UPS else []
    whole = shapely.total_bounds([each.outline for each in road_map.lanelets.values()])
    top = INCHES * np.clip((whole[3] - whole[1] + 1) / (whole[2] - whole[0] + 1), 0.3, 0.8)
    rows = [INCHES / COLUMNS] * -(-len(shown) // COLUMNS)
    figure = Figure((INCHES, top + sum(rows) + 1), layout="constrained")
    grid = figure.add_gridspec(1 + len(rows), COLUMNS, height_ratios=[top, *rows])
    overview = figure.add_subplot(grid[0, :])
    _draw(overview, road_map, places, named=not shown)
    overview.set(xlabel="x (m)", ylabel="y (m)")
    found = f"{len(places)} place(s) to give way" if places else road_map.why_no_place()
    overview.set_title(f"{road_map.path.name}: {found}", parse_math=False, wrap=True)
    for number, (area, group) in enumerate(shown):
        left, bottom, right, upper = area.bounds
        letter = chr(ord("A") + number)
        overview.text(left + AROUND / 2, upper - AROUND / 2, letter, size=14, weight="bold")
        axes = figure.add_subplot(grid[1 + number // COLUMNS, number % COLUMNS])
        _draw(axes, road_map, group, named=True)
        middle, half = area.envelope.centroid, max(right - left, upper - bottom) / 2
        axes.set(title=letter, xticks=[], yticks=[], adjustable="box")
        axes.set(xlim=(middle.x - half, middle.x + half), ylim=(middle.y - half, middle.y + half))
    legend = [
        *(Patch(color=colour, label=name) for name, colour in AREAS.items()),
        *(Line2D([], [], color=c, label=f"Gives way, going {turn}") for turn, c in TURNS.items()),
        Line2D([], [], color=STOP_LINE, linewidth=3, label="Where it waits"),
    ]
    figure.legend(handles=legend, loc="outside lower center", ncols=5, frameon=False)
    kind, data = file.suffix.lower().lstrip("."), io.BytesIO()
    figure.savefig(data, format=kind, dpi=120, metadata={"Title": MARK})
    DRAWING.write(file, data.getvalue())


def _by_junction(places: list[Place]) -> list[tuple[shapely.Geometry, list[Place]]]:
    ways = [each.course.line(each.stop, each.exit) for each in places]
    areas = [line_string(way).buffer(AROUND / 3) for way in ways]
    pairs = list(zip(places, areas, strict=True))
    return [
        (part.buffer(AROUND * 2 / 3), [place for place, area in pairs if part.intersects(area)])
        for part in shapely.get_parts(shapely.union_all(areas))
    ]


def _draw(axes: Axes, road_map: RoadMap, places: list[Place], named: bool) -> None:
    signalled = {each.id for each in road_map.survey.signalled if each.turn}
    outlines: dict[str, list[np.ndarray]] = {name: [] for name in AREAS}
    for each in road_map.lanelets.values():
        parts = shapely.get_parts(each.outline)
        outlines[_kind(each, each.id in signalled)] += map(shapely.get_coordinates, parts)
    for name, own in outlines.items():
        axes.add_collection(PolyCollection(own, facecolors=AREAS[name], edgecolors="w", lw=0.4))
    for place in places:
        course, colour = place.course, TURNS.get(place.turn, TURNS["straight"])
        way = course.line(place.stop, place.exit)
        axes.plot(way.real, way.imag, color=colour, linewidth=1.2)
        tip, tail = ((e.real, e.imag) for e in (way[-1], course.at(place.exit - 0.5)))
        axes.annotate("", tip, tail, arrowprops={"arrowstyle": "->", "color": colour, "shrinkB": 0})
        across = way[0] + 1.3j * course.heading(place.stop - 1) * np.array([-1, 1])
        axes.plot(across.real, across.imag, color=STOP_LINE, linewidth=3)
    for names, place in _labels(places) if named else ():
        at, back = place.course.at(place.stop), -place.course.heading(place.stop - 1)
        side = ("right", "center", "left")[round(back.real) + 1]
        level = ("top", "center", "bottom")[round(back.imag) + 1]
        point, offset = (at.real, at.imag), (8 * back.real, 8 * back.imag)
        label = axes.annotate(names, point, offset, textcoords="offset points", size=8)
        label.set(ha=side, va=level, in_layout=False)
    axes.ticklabel_format(useOffset=False, style="plain")
    axes.set_aspect("equal", "datalim")
    axes.autoscale_view()


def _labels(places: list[Place]) -> list[tuple[str, Place]]:
    """Return one for each stop line, with all the places that begin at it."""
    by_line: dict[complex, list[Place]] = {}
    for place in places:
        by_line.setdefault(complex(np.round(place.course.at(place.stop))), []).append(place)
    return [
        ("\n".join(f"{each.lanelet} {each.turn}" for each in own), own[0])
        for own in by_line.values()
    ]


def _kind(lanelet: Lanelet, is_signalled: bool) -> str:
    if lanelet.user == "car":
        return "Controlled by a signal" if is_signalled else "Road"
    return {"pedestrian": "Crosswalk", "bicycle": "Bicycle lane"}.get(lanelet.user, "Not for cars")
