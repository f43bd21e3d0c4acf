import pytest
from rcl_interfaces.srv import DescribeParameters, SetParameters
from rclpy.parameter import Parameter

from selective_replay.settings.loading import load_settings
from selective_replay.settings.model import Settings


def set_parameter(graph, name, value):
    change = [Parameter(name, value=value).to_parameter_msg()]
    return graph.call(SetParameters, "replay_memory/set_parameters", parameters=change).results[0]


def test_a_node_goes_through_its_lifecycle_and_reads_numbers_as_meant(graph):
    numbers = "memory.fifo=1e3", "driver.exploration=1", "learner.learning_rate='1e-3'"
    node = graph.start("replay_memory", "autostart=false", *numbers)
    graph.expect("replay_memory", state="unconfigured")
    names = list(Settings().flat())
    described = graph.call(DescribeParameters, "replay_memory/describe_parameters", names=names)
    assert [bool(each.description) for each in described.descriptors] == [True] * len(names)
    assert "memory.episodic=2.5" in set_parameter(graph, "memory.episodic", 2.5).reason
    assert set_parameter(graph, "memory.episodic", "2e1").successful

    assert graph.change("replay_memory", "configure")
    saved = load_settings(graph.folder / "run" / "settings.yaml")
    assert (saved.memory.fifo, saved.memory.episodic) == (1000, 20)
    assert (saved.driver.exploration, saved.learner.learning_rate) == (1.0, 0.001)
    assert not set_parameter(graph, "seed", 1).successful
    for _ in range(2):
        assert graph.change("replay_memory", "activate")
        graph.until(lambda: graph.node.count_subscribers("transitions"))
        assert graph.change("replay_memory", "deactivate")
        graph.until(lambda: not graph.node.count_subscribers("transitions"))
    assert (graph.folder / "run" / "memory" / "memory.db").exists()

    assert graph.change("replay_memory", "cleanup")
    assert set_parameter(graph, "seed", 1).successful
    assert not graph.change("replay_memory", "configure")
    assert "seed=0, not 1" in graph.log("replay_memory").read_text()
    assert graph.change("replay_memory", "shutdown")
    assert node.wait(30) == 0


@pytest.mark.parametrize(
    ("assignment", "cause"),
    [("memory.fiffo=1", "did you mean 'memory.fifo'"), ("seed=true", "should be a number")],
)
def test_a_bad_parameter_ends_a_node_with_one_message(graph, assignment, cause):
    assert graph.start("driver", assignment).wait(60) == 2
    (line,) = graph.log("driver").read_text().splitlines()
    assert cause in line
