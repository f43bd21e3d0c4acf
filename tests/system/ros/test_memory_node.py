import sys
from array import array

import numpy as np
from rclpy.qos import qos_profile_sensor_data

from selective_replay.memory.transitions import Transitions
from selective_replay.persistence.disk import Disk
from selective_replay.ros import topics
from selective_replay.ros.conversions import read_sample, transitions_message
from selective_replay.run.folder import RunFolder
from selective_replay.settings.loading import load_settings
from selective_replay.settings.spaces import driving_space
from selective_replay.training.replay_service import ReplayService
from selective_replay_msgs import msg, srv

from studies.kills import saved_rows
from tests.support.helpers import episode_steps

OBJECTS = "driver.encoder=objects"


def rows(source, sequence, steps=None, **changes):
    message = transitions_message(source, sequence, steps or episode_steps(3), 5)
    for name, value in changes.items():
        setattr(message, name, value)
    return message


def sample(graph, **request):
    return graph.call(srv.Sample, topics.SAMPLE_SERVICE, **request)


def test_the_memory_refuses_bad_messages_counts_gaps_and_applies_a_retry_once(graph):
    graph.start("replay_memory", OBJECTS, "learner.n_step=1")
    send = graph.sender(topics.TRANSITIONS)
    assert "empty" in sample(graph, batch_size=4, batches=1).error
    bad = [
        msg.Transitions(),
        rows("a", 0, episode_steps(3, shape=(7,))),
        rows("a", 0, reward=array("f", [0, np.nan, 0])),
        rows("a", 0, reward=array("f", [0])),
        rows("a", 0, action=array("i", [0, 0, 5])),
        rows("a", 0, extra_names=["x"], extra_values=array("d")),
        rows("a", 0, num_actions=3),
        rows("", 0),
    ]
    extended = rows("b", 0, extra_names=["x"], extra_values=array("d", [1, 2, 3]))
    for message in (*bad, rows("a", 0), rows("a", 0), extended, rows("a", 3)):
        send(message)
    counts = {"episodes": 3, "transitions": 9, "lost_messages": 2, "repeated_messages": 1}
    graph.expect("replay_memory", refused=1 + len(bad), **counts)

    reply = sample(graph, batch_size=60, batches=1000, token=5)
    batches = read_sample(reply, 60, driving_space("objects"))
    assert len(batches) == 4
    assert set(batches[0].reward) == {1, 2, 3}
    assert sample(graph, batch_size=60, batches=1000, token=5) == reply
    assert sample(graph, batch_size=60, batches=1000, token=6) != reply
    assert "4,096" in sample(graph, batch_size=10**9, batches=1).error


def test_the_learner_gets_the_alternatives_and_weights_that_the_memory_draws(graph, tmp_path):
    space = (settings := load_settings(None, [])).space
    steps = Transitions.joined(
        Transitions.one(
            observation=np.full(space.shape, number / 10),
            action=0,
            reward=1 if number else -1,
            next_observation=np.empty(0),
            terminated=True,
            alternatives=235 + number,
        )
        for number in range(21)
    )
    graph.start("replay_memory")
    send = graph.sender(topics.TRANSITIONS)
    bad = transitions_message("a", 0, steps, 4)
    bad.extra_values[0] = 256
    for message in (bad, transitions_message("a", 0, steps, 4)):
        send(message)
    assert "alternatives" in graph.expect("replay_memory", refused=1, transitions=21)["message"]
    (batch,) = read_sample(sample(graph, batch_size=32, batches=1), 32, space)
    (local := ReplayService(settings, tmp_path / "memory.db")).add("a", steps)
    drawn = local.memory.sample(32)
    assert len(set(drawn.weight)) > 1
    for name in ("observation", "next_observation", "alternatives", "weight"):
        np.testing.assert_array_equal(getattr(batch, name), getattr(drawn, name), strict=True)


def test_a_lone_node_goes_on_with_the_strategy_in_its_default_folder(graph, monkeypatch):
    monkeypatch.chdir(graph.folder)
    folder = RunFolder(graph.folder / "runs" / "nodes")
    settings = load_settings(None, ["memory.strategy=distribution", "driver.encoder=objects"])
    folder.memory.parent.mkdir(parents=True)
    folder.adopt(settings, Disk())
    earlier = ReplayService(settings, folder.memory)
    earlier.add("a", episode_steps(3))
    earlier.save()
    graph.run("replay_memory", [sys.executable, "-m", "selective_replay.ros", "replay_memory"])
    graph.expect("replay_memory", state="active", transitions=3)


def test_a_best_effort_publisher_is_named_in_diagnostics(graph):
    graph.start("replay_memory")
    graph.node.create_publisher(msg.Transitions, "transitions", qos_profile_sensor_data)
    named = "probe has the wrong QoS on /transitions"
    graph.until(lambda: named in graph.status("replay_memory").get("message", ""))


def test_saving_and_expiry_go_on_without_a_clock_and_a_kill_doubles_nothing(graph):
    settings = OBJECTS, "use_sim_time=true", "run.save_every=0.2", "memory.unfinished_seconds=0.2"
    node = graph.start("replay_memory", *settings)
    send, unfinished = graph.sender(topics.TRANSITIONS), episode_steps(3, ending=None)
    graph.expect("replay_memory", state="active")
    send(rows("a", 0, unfinished))
    graph.expect("replay_memory", transitions=3)
    graph.until(lambda: saved_rows(RunFolder(graph.folder / "run")) == 3)
    node.kill()
    node.wait(10)
    graph.start("replay_memory", *settings)

    def repeated():
        send(rows("a", 0, unfinished))
        return graph.status("replay_memory").get("repeated_messages", "0") != "0"

    graph.until(repeated)
    assert graph.status("replay_memory")["transitions"] == "3"
