import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from selective_replay import InputError
from selective_replay.agent.recorder import OutcomeReport, Recorder
from selective_replay.crossing.actions import CREEP, GO, Outcome, Result
from selective_replay.settings.sections import RewardSettings
from selective_replay.settings.spaces import driving_space

OBSERVATION = np.zeros((1, 1), np.float32)
REPORTS = [
    OutcomeReport(3, 0, 10, 11, Outcome(2, 2, Result.ONGOING), "left"),
    OutcomeReport(3, 1, 11, 12, Outcome(4, 5, Result.TIMEOUT), "left"),
]


def recorder_for(encoder):
    return Recorder(driving_space(encoder), RewardSettings())


def deliver(recorder, events):
    return [
        recording
        for event in events
        for recording in (
            recorder.add_report(event)
            if isinstance(event, OutcomeReport)
            else recorder.add_scene(event, OBSERVATION + event)
        )
    ]


@given(st.permutations([10, 11, 12, *REPORTS]))
def test_an_episode_is_recorded_once_in_any_order_and_a_repeat_keeps_its_number(events):
    recorder = recorder_for("objects")
    ((sequence, steps, label),) = deliver(recorder, events)
    assert (sequence, label) == (0, "left")
    assert steps.observation[:, 0, 0].tolist() == [10, 11]
    assert steps.next_observation[:, 0, 0].tolist() == [11, 12]
    assert (steps.action.tolist(), steps.duration.tolist()) == ([2, 4], [2, 5])
    np.testing.assert_allclose(steps.reward, [-0.02, -0.05])
    assert (steps.terminated.tolist(), steps.truncated.tolist()) == ([False] * 2, [False, True])
    assert [recording.sequence for recording in deliver(recorder, events)] == [0]


def test_an_abandoned_episode_gives_the_rows_that_it_can_and_counts_the_rest():
    recorder = recorder_for("objects")
    following = OutcomeReport(4, 0, 20, 21, Outcome(GO, 20, Result.SUCCESS), "")
    recordings = deliver(recorder, [10, 11, *REPORTS, 20, 21, following])
    assert [each.transitions.episode.tolist() for each in recordings] == [[3], [4]]
    assert recorder.unmatched == 1


def test_the_papers_actions_include_no_creep():
    with pytest.raises(InputError, match="use 0 to 4"):
        deliver(recorder_for("objects"), [REPORTS[0]._replace(outcome=Outcome(CREEP, 1, 0))])


@pytest.mark.parametrize(
    ("ending", "scenes", "alternatives"),
    [
        (Outcome(GO, 20, Result.SUCCESS), [10, 11], [0b11, 0b01]),
        (Outcome(GO, 20, Result.COLLISION), [10, 11], [0b11, 0b11]),
        (Outcome(GO, 150, Result.TIMEOUT), [10], [0b11]),
        (Outcome(1, 1, Result.TIMEOUT), [10], [0b11]),
    ],
)
def test_with_encounters_each_go_that_ended_is_a_row_be_it_real_or_not(
    ending, scenes, alternatives
):
    last = REPORTS[1]._replace(outcome=ending, counterfactuals=[Outcome(GO, 7, Result.COLLISION)])
    ((_, rows, _),) = deliver(recorder_for("encounters"), [10, 11, 12, REPORTS[0], last])
    rows.check(OBSERVATION.shape, 4, next_observations=False)
    assert (rows.observation.ravel().tolist(), rows.alternatives.tolist()) == (scenes, alternatives)
    assert (rows.action == GO).all()
    assert rows.reward[0] == pytest.approx(-1.07)
    assert np.flatnonzero(~rows.derived).tolist() == [rows.size - 1]


def test_with_encounters_waits_alone_give_nothing():
    assert deliver(recorder_for("encounters"), [10, 11, 12, *REPORTS]) == []
