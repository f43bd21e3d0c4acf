import pytest
from scipy.stats import binomtest

from selective_replay.crossing.actions import Result, Verdict
from selective_replay.persistence.disk import Disk
from selective_replay.run.folder import RunFolder
from selective_replay.run.progress import MemoryStatus, Progress
from selective_replay.run.scores import wilson_interval
from selective_replay.settings.loading import load_settings
from selective_replay.training.curriculum import Coordinator, Trial
from selective_replay.training.evaluation_sizes import risk_episodes


def walk(root, *assignments):
    """Return the tasks trained on, the size of each round of tests, and the summary.

    The tests collide until something has been trained.
    """
    folder = RunFolder(root)
    folder.tests.parent.mkdir()
    coordinator = Coordinator(load_settings(None, assignments), folder, Disk())
    trained, rounds = [], []
    while work := coordinator.next_work(Progress(MemoryStatus(len(trained), 0, 0, 0), 0, 0, 1, "")):
        if isinstance(work, Trial):
            trained.append(work.name)
            continue
        rounds.append(len(work.episodes))
        result = Result.SUCCESS if trained else Result.COLLISION
        verdicts = [Verdict(result, 1, stood_inside=n % 2 == 0) for n in range(rounds[-1])]
        coordinator.record(work, verdicts)
    return trained, rounds, coordinator.summary


@pytest.mark.parametrize(("episodes", "trained"), [("[0,2,0]", ["right"] * 2), ("0", [])])
def test_a_task_of_no_episodes_is_tested_and_not_trained_on(tmp_path, episodes, trained):
    given = "curriculum.tasks=[left,right,bend]", f"curriculum.episodes={episodes}"
    found, rounds, summary = walk(tmp_path, *given, "evaluation.episodes=4")
    assert (found, rounds, list(summary["tasks"])) == (trained, [12], ["left", "right", "bend"])
    assert summary["tasks"]["bend"]["stood_inside"] == 0.5
    assert "before" not in summary


def test_a_run_with_init_from_tests_all_its_tasks_before_it_trains(tmp_path):
    given = "init_from=base", "curriculum.tasks=left", "evaluation.inherited_tasks=right"
    _, rounds, summary = walk(tmp_path, *given, "evaluation.episodes=4")
    assert rounds == [8, 8]
    for task in ("left", "right"):
        assert (summary["before"][task]["success"], summary["tasks"][task]["success"]) == (0, 1)


@pytest.mark.parametrize(("episodes", "most"), [(2, 550), (40, 1880), (500, 5300)])
def test_a_short_run_gets_short_tests(tmp_path, episodes, most):
    given = f"curriculum.episodes={episodes}"
    _, rounds, _ = walk(tmp_path, given)
    assert len(rounds) == 10
    assert most / 2 < sum(rounds) + 6 * 10 * risk_episodes(load_settings(None, [given])) <= most


@pytest.mark.parametrize("successes", [0, 7, 30])
def test_an_interval_is_wilsons(successes):
    known = binomtest(successes, 30).proportion_ci(method="wilson")
    assert wilson_interval(successes / 30, 30) == pytest.approx(tuple(known))
