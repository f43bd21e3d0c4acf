import json
import re
import shlex
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from selective_replay.settings.loading import load_settings
from selective_replay.worlds.tasks import load_task

from tests import ROOT
from tests.support.helpers import call
from tests.support.tracks import cross_traffic, interaction_file, stop_and_go

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    titles = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def blocks(page, language):
    return [
        dedent(each) for each in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)
    ]


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pages_with("python")
def test_the_python_examples_run(page):
    for example in blocks(page, "python"):
        exec(example, {})


@pages_with("yaml")
def test_the_yaml_examples_are_read(page, tmp_path):
    for example in blocks(page, "yaml"):
        (file := tmp_path / "example.yaml").write_text(example)
        if example.startswith(("manoeuvre", "family", "environment")):
            load_task(str(file))
        else:
            load_settings(file)


def test_the_strategy_in_the_guide_is_the_example():
    (shown,) = blocks(ROOT / "docs" / "strategy.md", "python")
    assert shown == (ROOT / "examples" / "early.py").read_text()


def test_the_junction_in_the_tutorial_is_the_example():
    (shown,) = blocks(ROOT / "docs" / "tutorial.md", "yaml")
    assert (ROOT / "examples" / "my_junction.yaml").read_text().endswith(shown)


def test_the_sac_agent_of_the_guide_runs():
    command = [sys.executable, ROOT / "examples" / "sac.py", "--steps=100", "--tests=1"]
    returns = json.loads(subprocess.check_output(command, timeout=120))
    assert len(returns) == 3
    assert all(-3300 < each < 0 for each in returns.values())


SHORTER = {
    "train": "curriculum.episodes=2 evaluation.episodes=1 evaluation.interim_episodes=0 "
    "run.report=false sim.run_on=10 learner.moments_per_second=6",
    "evaluate": "--episodes 3",
    "watch": "--episodes 1",
    "experiment": "experiment.seeds=0 experiment.jobs=1 curriculum.episodes=8 "
    "evaluation.episodes=1 evaluation.interim_episodes=1",
}
# These need upstream's tools, a map, or a second terminal. The ROS tests run the robot.
ELSEWHERE = ("ros2 ", "rviz2 ", "netconvert --osm", "selective-replay up ", "python examples/")


GUIDES = ("tutorial", "simulation", "junctions", "recordings", "environments", "strategy")


@pytest.mark.parametrize("guide", GUIDES)
def test_a_guides_commands_work_in_turn_on_shorter_runs(tmp_path, monkeypatch, guide):
    monkeypatch.chdir(tmp_path)
    interaction_file(tmp_path / "tracks.csv", [*cross_traffic(90), stop_and_go("17", 20)])
    for folder in ("config", "examples"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    for line in "".join(blocks(ROOT / "docs" / f"{guide}.md", "bash")).splitlines():
        program, *words = shlex.split(line, comments=True)
        if line.startswith(ELSEWHERE):
            continue
        if program == "export":
            monkeypatch.setenv(*words[0].split("="))
        elif program == "selective-replay":
            done = call(*words, *SHORTER.get(words[0], "").split())
            assert done.returncode == 0, done.stderr
        else:
            subprocess.run(
                [Path(sys.executable).with_name(program), *words], check=True, timeout=60
            )
    assert list((tmp_path / "runs").iterdir())
