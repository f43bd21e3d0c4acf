import numpy as np
import pytest

from selective_replay import InputError
from selective_replay.datasets.rosbag2.codec import encode
from selective_replay.datasets.rosbag2.plan import TRANSITIONS
from selective_replay.memory.transitions import Transitions
from selective_replay.messages import transitions_fields

from tests.support.bags import (
    drive_bag,
    drive_past,
    episode_messages,
    experience_of,
    own_bag,
    texts,
    transitions_bag,
)
from tests.support.helpers import SHAPE, episode_steps


def test_recorded_rows_come_back_as_they_were(tmp_path):
    steps, _ = experience_of(transitions_bag(tmp_path, episode_messages(50)))
    for ours, expected in zip(
        steps, Transitions.joined(episode_steps(6, n) for n in range(50)), strict=True
    ):
        np.testing.assert_array_equal(ours, expected)


def test_repeats_count_once_and_gaps_and_bad_messages_are_stated(tmp_path):
    good = episode_messages(6)
    steps = episode_steps(6, 9)
    not_finite = transitions_fields("other", 0, steps._replace(reward=steps.reward * np.nan), 5)
    bad = [encode(TRANSITIONS, not_finite), good[5][:50]]
    steps, tally = experience_of(transitions_bag(tmp_path, [*good[:2], good[1], *bad, good[4]]))
    assert np.unique(steps.episode).tolist() == [0, 1, 4]
    assert steps.size == 18
    said = " ".join(tally.warnings())
    assert all(words in said for words in ("NaN", "cannot be read", "2 messages of transitions"))


def test_an_episode_that_the_recording_cut_off_is_truncated(tmp_path):
    steps, _ = experience_of(transitions_bag(tmp_path, episode_messages(1, ending=None)))
    assert steps.truncated.tolist() == [False] * 5 + [True]


def without(name):
    return lambda recorded: [each for each in recorded if each[1] != name]


CAUSES = {
    "nothing": (lambda f: own_bag(f, texts(3)), [], "neither", "/chatter (std_msgs/msg/String, 3)"),
    "shape": (
        lambda f: transitions_bag(f, episode_messages(2, shape=(7,))),
        [],
        f"[7], but should be {list(SHAPE)}",
        "/transitions",
    ),
    "topic": (
        lambda f: drive_bag(f, [drive_past(3)]),
        ["bag.objects_topic=/tracks"],
        "bag.objects_topic is /tracks",
        "/objects",
    ),
    "objects": (
        lambda f: drive_bag(f, [drive_past(3)], change=without("/objects")),
        [],
        "it has no autoware_perception_msgs",
        "/odom",
    ),
    "frame": (
        lambda f: drive_bag(f, [drive_past(3)], change=without("/tf_static")),
        [],
        "frame 'lidar' to the odometry's frame 'map'",
        "map > base_link",
    ),
    "crossing": (
        lambda f: drive_bag(f, [drive_past(3)]),
        ["vehicle.crossing_length=90"],
        "stopped 1 times, and never then drove 90 m",
        "/odom",
    ),
}


@pytest.mark.parametrize("cause", CAUSES)
def test_a_useless_bag_gets_its_cause_and_its_contents(tmp_path, cause):
    make, settings, *words = CAUSES[cause]
    with pytest.raises(InputError) as raised:
        experience_of(make(tmp_path), *settings)
    for each in (str(tmp_path), "It holds", *words):
        assert each in str(raised.value)


@pytest.mark.parametrize(("stated", "collisions"), [(True, 1), (False, 0)])
def test_a_stated_result_outweighs_the_reward(tmp_path, stated, collisions):
    """Its reward is that of a success, as it may be under another vehicle's rewards."""
    crash = episode_steps(1)._replace(derived=np.ones(1, bool), result=np.uint8([2 * stated]))
    message = encode(TRANSITIONS, transitions_fields("car", 0, crash, 5))
    assert (
        experience_of(transitions_bag(tmp_path, [message]))[1].counts["derived_collisions"]
        == collisions
    )
