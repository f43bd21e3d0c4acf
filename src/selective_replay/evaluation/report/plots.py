"""The pictures of a report. Each panel draws itself on the axes that it is given."""

import base64
import io
import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle
from typing import NamedTuple

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator
from matplotlib.transforms import Bbox

from selective_replay.evaluation.report.results import Record, Results
from selective_replay.evaluation.risk import Risk

# Okabe and Ito's colours. Dashes, markers and labels repeat what the colours say.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000")
DASHES = ((1, 0), (4, 1.5), (1, 1.2), (6, 1.5, 1, 1.5), (2.5, 1.2), (9, 1.5))
MARKERS = "osD^vPX*"
PANEL_INCHES = (3.9, 2.6)
THINNEST_LABELLED = 0.05
LETTER_WIDTH, LETTER_HEIGHT = 0.02, 0.07  # Of a panel's width and height.
STYLE = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "selective_replay",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


class Panel(NamedTuple):
    title: str
    draw: Callable[[Axes], None]


class Line(NamedTuple):
    colour: str
    dashes: tuple[float, ...]


def lines_of(results: Results) -> dict[str, Line]:
    return dict(zip(results.methods, map(Line, cycle(COLOURS), cycle(DASHES)), strict=False))


def curve_panels(results: Results) -> list[Panel]:
    tasks = list(dict.fromkeys(task for each in results.records() for task in each.curves))
    panels = [Panel(task, partial(_draw_curves, results, [task])) for task in tasks]
    mean = Panel("mean of all tasks", partial(_draw_curves, results, tasks))
    return [*panels, mean] if len(tasks) > 1 else panels


def composition_panels(results: Results) -> list[Panel]:
    return [
        Panel(name, partial(_draw_composition, list(seeds.values())))
        for name, seeds in results.methods.items()
        if all(len(record.make_up) > 1 for record in seeds.values())
    ]


def embedding_panels(results: Results) -> list[Panel]:
    return [Panel(name, partial(_draw_embedding, results, name)) for name in results.embedding]


def as_data_url(panel: Panel) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(picture([panel], "svg")).decode()


def picture(panels: Sequence[Panel], kind: str = "png") -> bytes:
    """Return the panels in rows of up to three. Several share a legend."""
    rows, file = math.ceil(len(panels) / 3), io.BytesIO()
    columns = math.ceil(len(panels) / rows)
    with rc_context(STYLE):  # type: ignore[arg-type]
        size = PANEL_INCHES[0] * columns, PANEL_INCHES[1] * rows
        figure = Figure(size, dpi=100, layout="constrained")
        for number, panel in enumerate(panels, 1):
            axes = figure.add_subplot(rows, columns, number, title=panel.title)
            panel.draw(axes)
        handles, labels = figure.axes[0].get_legend_handles_labels()
        if len(panels) > 1 and handles:
            figure.legend(handles, labels, loc="outside lower center", ncols=7, handlelength=3)
        figure.savefig(file, format=kind, metadata={"Date": None})
    return file.getvalue()


def _along(points: Sequence[tuple[int, float]], positions: list[int] | np.ndarray) -> np.ndarray:
    """Seeds that count transitions are tested at slightly different positions."""
    tested_at, values = np.transpose(points)
    return np.asarray(np.interp(positions, tested_at, values))


def _label_axes(axes: Axes, record: Record, quantity: str) -> None:
    axes.set(xlabel=record.unit, ylabel=f"{quantity} (%)")
    axes.margins(x=0)
    ticks = MaxNLocator(6, steps=[1, 2, 5, 10])
    axes.xaxis.set(major_locator=ticks, major_formatter=EngFormatter(sep=""))


def _draw_curves(results: Results, tasks: Sequence[str], axes: Axes) -> None:
    for name, (colour, dashes) in lines_of(results).items():
        records = list(results.methods[name].values())
        own = [records[0].curves.get(task, []) for task in tasks]
        # One network for each task has no mean along the way.
        if not all(own) or len({curve[0][0] for curve in own}) > 1:
            continue
        positions = [at for at, _ in own[0]]
        curves = [[_along(each.curves[task], positions) for task in tasks] for each in records]
        seeds = 100 * np.mean(curves, axis=1)
        style = {"marker": "o"} if len(positions) == 1 else {"dashes": dashes}
        axes.plot(positions, seeds.mean(0), color=colour, label=name, clip_on=False, **style)
        axes.fill_between(positions, seeds.min(0), seeds.max(0), color=colour, alpha=0.13, lw=0)
    schedules = {tuple(each.spans(tasks[0])) for each in results.records()} - {()}
    if len(tasks) == len(schedules) == 1:
        for span in schedules.pop():
            axes.axvspan(*span, color="#e4e4e4", lw=0, zorder=0)
    _label_axes(axes, results.records()[0], "success")
    axes.set_xlim(left=0)
    lowest = min(y for each in results.records() for own in each.curves.values() for _, y in own)
    axes.set_ylim(min(90, 100 * lowest // 10 * 10), 100)


def _draw_composition(records: Sequence[Record], axes: Axes) -> None:
    # Evenly spaced, unlike the counts, so that a label lands in the middle of its band.
    positions = np.linspace(records[0].make_up[0][0], records[0].make_up[-1][0], 201)
    tasks = list(dict.fromkeys(task for _, rows in records[0].make_up for task in rows))

    def share(record: Record, task: str) -> np.ndarray:
        points = [(at, rows.get(task, 0) / sum(rows.values())) for at, rows in record.make_up]
        return _along(points, positions)

    shares = np.array([np.mean([share(each, task) for each in records], 0) for task in tasks])
    axes.stackplot(positions, 100 * shares, colors=COLOURS[:-1], alpha=0.6, ec="white", lw=0.5)
    _name_bands(axes, tasks, shares)
    _label_axes(axes, records[0], "transitions")
    axes.set_ylim(0, 100)


def _name_bands(axes: Axes, tasks: Sequence[str], shares: np.ndarray) -> None:
    """Put each name as near its band's widest part as the names of wider bands allow."""
    taken: list[Bbox] = []
    bands = zip(tasks, shares, shares.cumsum(0), strict=True)
    for task, band, top in sorted(bands, key=lambda each: -each[1].max()):
        if not len(thick := np.flatnonzero(band > THINNEST_LABELLED)):
            continue
        widest = np.median(np.flatnonzero(band > 0.9 * band.max()))
        width = LETTER_WIDTH * (len(task[:20]) + 1)
        for at in thick[np.argsort(np.abs(thick - widest))]:
            x, y = np.clip(at / (len(band) - 1), width / 2, 1 - width / 2), top[at] - band[at] / 2
            box = Bbox.from_bounds(x - width / 2, y - LETTER_HEIGHT / 2, width, LETTER_HEIGHT)
            if not box.count_overlaps(taken):
                taken.append(box)
                axes.text(
                    x, y, task[:20], transform=axes.transAxes, ha="center", va="center", size=8
                )
                break


def _draw_embedding(results: Results, method: str, axes: Axes) -> None:
    everything = np.array([point[:2] for each in results.embedding.values() for point in each])
    axes.scatter(everything[:, 0], everything[:, 1], s=3, color="#e4e4e4", lw=0, rasterized=True)
    for task, colour, marker in zip(results.tasks(), cycle(COLOURS), cycle(MARKERS)):
        points = np.array([(x, y) for x, y, own in results.embedding[method] if own == task])
        x, y = points.reshape(-1, 2).T
        axes.scatter(x, y, s=7, color=colour, marker=marker, lw=0, label=task, rasterized=True)
    axes.set_axis_off()


def risk_panels(risk: Risk) -> list[Panel]:
    return [
        Panel("calibration", partial(_draw_calibration, risk)),
        Panel("collisions against waiting", partial(_draw_trade_off, risk)),
    ]


def _draw_calibration(risk: Risk, axes: Axes) -> None:
    predicted, collided = (
        [100 * getattr(e, n) for e in risk.calibration] for n in ("predicted", "collided")
    )
    axes.plot((0, 100), (0, 100), color="#999999", dashes=DASHES[1], linewidth=1)
    axes.plot(predicted, collided, marker="o", color=COLOURS[0], clip_on=False)
    for scale, axis in ((axes.set_xscale, axes.xaxis), (axes.set_yscale, axes.yaxis)):
        scale("symlog", linthresh=1)
        axis.set_major_formatter("{x:g}")
    axes.set(xlabel="predicted risk, %", ylabel="collided, %", xlim=(0, 100), ylim=(0, 100))


def _draw_trade_off(risk: Risk, axes: Axes) -> None:
    curves = ("policy", risk.policy, "{:.1%}"), ("rule", risk.rule, "{:g} s")
    every = [(each.mean_wait, 100 * each.collision) for each in (*risk.policy, *risk.rule)]
    label_size, labelled = np.max(every, axis=0) * (0.15, 0.08), list[tuple[float, float]]()
    for (name, points, form), colour, marker in zip(curves, COLOURS, MARKERS, strict=False):
        places = [(each.mean_wait, 100 * each.collision) for each in points]
        axes.plot(*np.transpose(places), marker=marker, color=colour, label=name, clip_on=False)
        for each, place in zip(points, places, strict=True):
            if all((np.abs(np.subtract(place, other)) > label_size).any() for other in labelled):
                text = form.format(each.setting)
                axes.annotate(text, place, (4, 4), textcoords="offset points", color=colour)
                labelled.append(place)
    axes.margins(0.15)  # Room for the labels.
    axes.set(xlabel="mean wait, s", ylabel="collisions, %", xlim=(0, None), ylim=(0, None))
    axes.legend()
