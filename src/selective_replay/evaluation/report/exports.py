"""The files of an experiment's folder."""

import json
from collections.abc import Iterable
from pathlib import Path

from tensorboardX import SummaryWriter

from selective_replay.evaluation.report import plots
from selective_replay.evaluation.report.measures import summary_of
from selective_replay.evaluation.report.page import page
from selective_replay.evaluation.report.results import RESULTS_FILE, Results
from selective_replay.persistence.outputs import REPORT, RESULTS, check_free
from selective_replay.persistence.storage import write_file
from selective_replay.run.history import RATES, as_csv
from selective_replay.run.scores import Summary

FILES = (
    *(RESULTS_FILE, "summary.json", "metrics.csv", "final.csv", "report.html", "tensorboard"),
    *("curves.png", "make_up.png", "embedding.png"),
)


def check_folder(folder: Path) -> None:
    """The results are written first, so they tell whether the rest is an experiment's."""
    if not RESULTS.fits(folder / RESULTS_FILE):
        check_free((folder / name for name in FILES), "an experiment")
    REPORT.check(folder / "report.html")


def export(results: Results, folder: Path) -> Summary:
    summary = summary_of(results)
    files = {
        RESULTS_FILE: results.model_dump_json().encode(),
        "metrics.csv": as_csv(_curve_rows(results)),
        "final.csv": as_csv(_final_rows(results)),
        "report.html": page(results),
    }
    pictures = {
        "curves.png": plots.curve_panels(results),
        "make_up.png": plots.composition_panels(results),
        "embedding.png": plots.embedding_panels(results),
    }
    files |= {name: plots.picture(panels) for name, panels in pictures.items() if panels}
    for name, data in files.items():
        write_file(folder / name, data)
    _write_events(results, folder / "tensorboard")
    write_file(folder / "summary.json", json.dumps(summary, indent=2).encode() + b"\n")
    return summary


def _curve_rows(results: Results) -> Iterable[Iterable[object]]:
    yield "method", "seed", "task", results.records()[0].unit, "success"
    for method, seeds in results.methods.items():
        for seed, record in seeds.items():
            for task, curve in record.curves.items():
                yield from ((method, seed, task, *point) for point in curve)


def _final_rows(results: Results) -> Iterable[Iterable[object]]:
    yield "method", "seed", "task", *RATES, "trials", "stood_inside"
    for method, seeds in results.methods.items():
        for seed, record in seeds.items():
            for task, score in record.final.items():
                rates = map(score.get, RATES)
                yield method, seed, task, *rates, score["episodes"], score.get("stood_inside")


def _write_events(results: Results, folder: Path) -> None:
    for earlier in folder.glob("*/seed_*/events.out.tfevents.*"):  # It would add to their curves.
        earlier.unlink()
    for method, seeds in results.methods.items():
        for seed, record in seeds.items():
            with SummaryWriter(str(folder / method / f"seed_{seed}")) as writer:
                for task, curve in record.curves.items():
                    for position, success in curve:
                        writer.add_scalar(f"success/{task}", success, position)
