import json
import signal

import pytest

from selective_replay.ros import topics
from selective_replay.ros.markers import MARKERS
from selective_replay.ros.processes.graph import LEARNING_NODES, NODES

from tests.support.helpers import SHORT_RUN, call_json

GRAPH_RUN = [*SHORT_RUN, "curriculum.episodes=15", "evaluation.every=10", "sim.timeout=6"]


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    return call_json("train", *GRAPH_RUN, "--out", tmp_path_factory.mktemp("reference"))


def finish(graph, bridge):
    graph.until(lambda: bridge.poll() is not None, 120)
    assert bridge.returncode == 0, graph.log("sumo_bridge").read_text()
    return json.loads((graph.folder / "run" / "summary.json").read_text())


@pytest.mark.parametrize("order", [NODES, NODES[::-1]], ids=["bridge_last", "bridge_first"])
def test_any_start_order_loses_nothing(graph, reference, order):
    nodes = {}
    for name in order:
        nodes[name] = graph.start(name, *GRAPH_RUN)
        if name != order[-1]:
            graph.expect(name, state="active")
    assert finish(graph, nodes["sumo_bridge"]) == reference


def test_the_run_is_unchanged_when_each_node_drops_out_for_a_while(graph, reference):
    progress = graph.collect(topics.PROGRESS)
    nodes = {name: graph.start(name, *GRAPH_RUN, "use_sim_time=true") for name in NODES}
    for turn, name in enumerate(NODES, 1):
        graph.until(lambda turn=turn: progress and progress[-1].memory.episodes >= 2 * turn)
        assert graph.change(name, "deactivate")
        graph.expect(name, state="inactive")
        assert graph.change(name, "activate")
    assert finish(graph, nodes["sumo_bridge"]) == reference


def test_the_run_ends_whole_after_the_driver_and_the_memory_are_killed(graph):
    progress = graph.collect(topics.PROGRESS)
    nodes = {name: graph.start(name, *GRAPH_RUN) for name in NODES}
    for episodes, name in ((3, "driver"), (10, "replay_memory")):
        graph.until(lambda episodes=episodes: progress and progress[-1].memory.episodes >= episodes)
        nodes[name].kill()
        nodes[name].wait(10)
        graph.start(name, *GRAPH_RUN)
    assert finish(graph, nodes["sumo_bridge"])["episodes"] == 30


def test_the_run_goes_on_when_a_repeat_brings_a_restarted_memory_to_its_old_count(graph):
    slowly = *GRAPH_RUN, "sim.speed=10", "evaluation.interim_episodes=0", "run.save_every=600"
    progress, status = graph.collect(topics.PROGRESS), graph.collect(topics.MEMORY_STATUS)
    nodes = {name: graph.start(name, *slowly) for name in NODES}
    graph.until(lambda: progress and progress[-1].memory.episodes)
    assert graph.change("learner", "deactivate")  # So that the bridge never hears of the loss.
    nodes["replay_memory"].kill()
    nodes["replay_memory"].wait(10)
    graph.start("replay_memory", *slowly)
    graph.until(lambda: status[-1].lost_messages)
    assert graph.change("learner", "activate")
    graph.until(lambda: status[-1].episodes > 1, 30)


@pytest.mark.parametrize(
    "settings", [("sim.approach=30", "driver.shield=true"), ("driver.encoder=objects",)]
)
def test_up_and_train_give_the_same_policy_and_no_test_passes_through_dds(graph, settings):
    settings = *GRAPH_RUN, "curriculum.episodes=4", "learner.warm_up=0", "sim.timeout=10", *settings
    scenes, outcomes = graph.collect(topics.SCENE), graph.collect(topics.OUTCOME)
    nodes = {name: graph.start(name, *settings) for name in NODES}
    summary = finish(graph, nodes["sumo_bridge"])
    assert summary == call_json("train", *settings, "--out", graph.folder / "train")
    nodes["learner"].terminate()
    assert nodes["learner"].wait(30) == 0
    assert summary["policy_version"] > 1
    assert len({(graph.folder / out / "policy.onnx").read_bytes() for out in ("run", "train")}) == 1
    assert len({scene.id for scene in scenes if not scene.step}) in range(1, 8 + 1)
    last = [each for each in outcomes if each.result][-1]
    assert (last.episode, last.label) == (7, "right")
    assert last.next_scene_id == scenes[-1].id


def test_a_test_in_real_time_holds_up_neither_the_diagnostics_nor_ctrl_c(graph):
    markers, diagnostics = graph.collect(MARKERS), graph.collect(topics.DIAGNOSTICS)
    slowly = *GRAPH_RUN, "sim.speed=0.1", "sim.approach=30"  # A test takes over a minute.
    *_, bridge = (graph.start(name, *slowly) for name in (*LEARNING_NODES, "sumo_bridge"))
    graph.until(lambda: markers)
    diagnostics.clear()
    graph.until(lambda: sum(e.status[0].name == "/sumo_bridge" for e in diagnostics) > 1, 30)
    bridge.send_signal(signal.SIGINT)
    assert bridge.wait(30) == 0
    assert "Traceback" not in graph.log("sumo_bridge").read_text()


def test_a_bridge_alone_says_what_it_waits_for_and_gives_up(graph):
    assert graph.start("sumo_bridge", "run.stall_timeout=1").wait(60) == 1
    assert "waiting for the memory and the learner" in graph.log("sumo_bridge").read_text()
