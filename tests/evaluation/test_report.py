import base64
import re
from itertools import combinations
from xml.etree.ElementTree import fromstring

import pytest
from matplotlib.figure import Figure

from selective_replay import InputError
from selective_replay.evaluation.report.measures import (
    forgetting,
    forward_transfer,
    half_width,
    summary_of,
)
from selective_replay.evaluation.report.page import page
from selective_replay.evaluation.report.plots import PANEL_INCHES, composition_panels
from selective_replay.evaluation.report.results import RESULTS_FILE, Record, Results
from selective_replay.evaluation.report.runs import read_folders

from tests.support.helpers import AT_THE_LINE, SHORT_RUN, call_json


def record(first, second, name="b", unit="episodes"):
    """Tasks `a` and `name` get 10 episodes each, and are tested at 0, 10 and 20."""
    curves = {"a": first, name: second}
    return Record(
        unit=unit,
        stages=[("a", 10), (name, 20)],
        curves={task: list(zip((0, 10, 20), own, strict=True)) for task, own in curves.items()},
        final={task: {"success": own[-1], "episodes": 10} for task, own in curves.items()},
        make_up=[(10, {"a": 4}), (20, {"a": 1, name: 3})],
    )


def results(*records, method="m"):
    methods = {method: dict(enumerate(records))}
    return Results(title=method, settings={method: {"seed": 0, "of": method}}, methods=methods)


def test_forgetting_is_the_fall_since_each_tasks_training_ended():
    assert forgetting(record([0, 0.9, 0.5], [0, 0, 1])) == pytest.approx((0.4 + 0) / 2)
    untested = record([0, 0.9, 0.5], [0, 0, 1])
    untested.curves = {task: curve[-1:] for task, curve in untested.curves.items()}
    assert forgetting(untested) is None


def test_an_inherited_task_is_forgotten_from_the_runs_start_and_a_lone_task_not_at_all():
    run = record([0.9, 0.7, 0.5], [0, 0, 1])
    run.stages = [("b", 20)]
    assert forgetting(run) is None
    run.before = {"a": {"success": 0.9}, "b": {"success": 0}}
    assert forgetting(run) == pytest.approx((0.4 + 0) / 2)


def test_forward_transfer_is_the_share_of_the_area_that_a_lone_network_left():
    alone, after = record([0, 1, 1], [0, 0, 1]), record([0, 1, 0], [0, 0.5, 1])
    assert forward_transfer(after, [alone]) == pytest.approx((0 + (0.75 - 0.5) / 0.5) / 2)


def test_the_names_of_thin_bands_side_by_side_do_not_overlap():
    run = record([0, 1, 1], [0, 0, 1])
    held = {"a": 896, "roundabout": 52, "turning": 52}
    run.make_up = [(0, {"a": 1}), (4, held), (20, held)]
    figure = Figure(PANEL_INCHES, layout="constrained")
    composition_panels(results(run))[0].draw(axes := figure.add_subplot(title="m"))
    figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in axes.texts]
    assert len(boxes) == 3
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_an_interval_is_students():
    assert half_width([1, 2, 3]) == pytest.approx(4.303 / 3**0.5, rel=1e-3)
    assert half_width([1]) is None


def test_the_worst_task_is_found_for_each_seed_before_averaging():
    seeds = results(record([0, 1, 0.2], [0, 0, 1]), record([0, 1, 1], [0, 0, 0.4]))
    method = summary_of(seeds)["methods"]["m"]
    assert (method["worst_success"], method["tasks"]["a"]["success"]) == (0.3, 0.6)
    assert method["memory_share"] == {"a": 0.25, "b": 0.75}


def test_a_page_stands_alone_and_keeps_names_as_text():
    name = '<b>"$\\x$&'
    html = page(results(record([0, 1, 1], [0, 0, 1], name), method=name)).decode()
    assert "<b>" not in html
    assert "&lt;b&gt;" in html
    sources = re.findall(r'(?:src|href)="([^"]*)"', html)
    assert len(sources) == 4  # Two tasks, their mean and the memory.
    pictures = [base64.b64decode(s.removeprefix("data:image/svg+xml;base64,")) for s in sources]
    assert name in "".join(fromstring(pictures[1]).itertext())


@pytest.mark.slow
def test_runs_that_differ_only_in_their_seed_are_one_method(tmp_path):
    short = *SHORT_RUN, *AT_THE_LINE, "memory.fifo=5", "memory.episodic=50", "run.report=true"
    runs = [call_json("train", *short, f"seed={n}", "--out", tmp_path / f"s{n}") for n in (0, 1)]
    assert "What the memory holds" in (tmp_path / "s0" / "report.html").read_text("utf-8")
    (method,) = summary_of(read_folders([tmp_path / "s0", tmp_path / "s1"]))["methods"].values()
    assert method["mean_success"] == pytest.approx(sum(run["mean_success"] for run in runs) / 2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format": 2}', "has format 2"),
        ('{"format": 1, "tit', "damaged"),
        (
            results(record([0] * 3, [0] * 3, unit="transitions"), method="t").model_dump_json(),
            "like",
        ),
    ],
    ids=["newer", "cut", "units"],
)
def test_results_that_cannot_be_compared_are_refused(tmp_path, text, cause):
    good = results(record([0] * 3, [0] * 3)).model_dump_json()
    for name, content in (("good", good), ("bad", text)):
        (tmp_path / name).mkdir()
        (tmp_path / name / RESULTS_FILE).write_text(content)
    with pytest.raises(InputError, match=cause):
        read_folders([tmp_path / "good", tmp_path / "bad"])
