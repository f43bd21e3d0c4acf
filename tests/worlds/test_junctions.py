import gzip
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree

import numpy as np
import pytest
import sumo

from selective_replay import InputError
from selective_replay.crossing.actions import GO, Result
from selective_replay.evaluation.evaluate import baseline_success
from selective_replay.settings.loading import load_settings
from selective_replay.worlds.sumo.from_net import write_task
from selective_replay.worlds.sumo.junctions import fitting, matching, read_network, routes_at
from selective_replay.worlds.sumo.netconvert import add, netconvert
from selective_replay.worlds.task_files import (
    Crossroads,
    Perception,
    RealJunction,
    Traffic,
    Vehicles,
)
from selective_replay.worlds.tasks import load_task

from tests.support.helpers import boxes_of, call, call_json

NODES = {
    "west": (-150, 20),
    "lights": (-25, 0),
    "tee": (0, 0),
    "bend": (12, 0),
    "east": (40, 3),
    "side": (-30, -60),
    "north": (-25, 60),
}
MAIN_ROAD = ("west", "lights"), ("lights", "tee"), ("tee", "bend"), ("bend", "east")


def town(folder, *options):
    """A skewed T with sidewalks, between signals and the map's end, both a short edge away."""
    nodes, edges = Element("nodes"), Element("edges")
    for name, (x, y) in NODES.items():
        kind = "traffic_light" if name == "lights" else "priority"
        add(nodes, "node", {"id": name, "x": x, "y": y, "type": kind})
    for road in (*MAIN_ROAD, ("side", "tee"), ("north", "lights")):
        for start, end in (road, road[::-1]):
            kind = {"priority": 1 + (road in MAIN_ROAD), "speed": 14, "sidewalkWidth": 2}
            add(edges, "edge", {"id": f"{start}-{end}", "from": start, "to": end, **kind})
    ElementTree(nodes).write(folder / "nodes.xml")
    ElementTree(edges).write(folder / "edges.xml")
    netconvert(folder, "-n", "nodes.xml", "-e", "edges.xml", "--crossings.guess", *options)
    (packed := folder / "a, town.net.xml.gz").write_bytes(
        gzip.compress((folder / "net.net.xml").read_bytes())
    )
    return packed


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    return town(tmp_path_factory.mktemp("town"))


@pytest.mark.slow
def test_a_junction_becomes_a_fair_task_that_can_be_moved(network, tmp_path):
    (listed,) = call_json("task", "from-net", network)["junctions"]
    assert (listed["junction"], listed["approach"], listed["lanes"]) == ("tee", "side-tee", 2)
    (source := tmp_path / "a" / "tee.net.xml").parent.mkdir()
    source.write_bytes(whole := gzip.decompress(network.read_bytes()))
    assert call_json("task", "from-net", source, "--out", tmp_path / "a" / "tee.yaml")["fair"]
    assert source.read_bytes() == whole
    source.unlink()
    task = (tmp_path / "a").rename(tmp_path / "b") / "tee.yaml"
    go, ttc = (call_json("evaluate", p, "--task", task, "--episodes", 60) for p in ("go", "ttc"))
    assert go["mean_success"] <= 0.8 <= ttc["mean_success"]


@pytest.mark.parametrize(("options", "side"), [((), 1), (("--lefthand",), -1)])
def test_traffic_keeps_its_side_and_comes_from_afar(world, tmp_path, options, side):
    source = town(tmp_path, *options)
    route = routes_at(read_network(source), "tee")[0]
    assert route.manoeuvre == ("left" if side == 1 else "right")
    task = RealJunction(network=source, approach=route.approach, exit=route.exit)
    x, y, _, vx, *_ = boxes_of(*(world.reset(task, seed) for seed in range(10)))
    near = np.abs(x) < 20
    assert (np.sign(y[near]) == -side * np.sign(vx[near])).all()
    assert x.min() < -150 < 150 < x.max()
    assert np.abs(vx).min() > 10  # No signal holds anyone up.
    start = world.reset(task.model_copy(update={"traffic": Traffic(rate=0)}), 0)
    outcome, end = world.step(GO)
    assert outcome.result is Result.SUCCESS
    assert np.abs(start.points_ahead(np.arange(0, 60, 0.05)) - complex(*end.ego[:2])).min() < 0.2


@pytest.mark.parametrize(
    ("junction", "cause"), [("lights", "has signals"), ("bend", "no conflict"), ("te", "not in")]
)
def test_a_junction_that_does_not_fit_is_refused_with_those_that_do(network, junction, cause):
    with pytest.raises(InputError, match=f"{cause}.*the nearest that fit are tee"):
        routes_at(read_network(network), junction)


def test_a_way_that_need_not_give_way_is_refused_with_those_that_do(network):
    with pytest.raises(InputError, match="only 'side-tee' left"):
        matching(fitting(read_network(network))["tee"], manoeuvre="forward")


@pytest.mark.parametrize("content", [b"", b"<routes/>", b"\x1f\x8bgarbled", b"<net><edge"])
def test_a_file_that_is_no_network_is_named(tmp_path, content):
    (file := tmp_path / "x.net.xml").write_bytes(content)
    with pytest.raises(InputError, match="not a SUMO network"):
        read_network(file)


@pytest.mark.slow
def test_a_sharp_turn_stays_a_turn_in_the_cut(tmp_path):
    """The turn into the side road is sharper than that into the main road's other carriageway."""
    nodes, edges = Element("nodes"), Element("edges")
    for name, (x, y) in {"c": (0, 0), "e": (92, 0), "w": (-57, 0), "side": (65, 17)}.items():
        add(nodes, "node", {"id": name, "x": x, "y": y, "type": "priority"})
    shapes = {"e-c": "92,0 54,5 0,0", "c-e": "0,0 49,-1 92,0", "c-side": "0,0 14,1.6 65,17"}
    for name, shape in (shapes | {"w-c": "-57,0 0,0", "c-w": "0,0 -57,0"}).items():
        start, end = name.split("-")
        kind = {"priority": 2 - (end == "side"), "shape": shape}
        add(edges, "edge", {"id": name, "from": start, "to": end, **kind})
    ElementTree(nodes).write(tmp_path / "nodes.xml")
    ElementTree(edges).write(tmp_path / "edges.xml")
    netconvert(tmp_path, "-n", "nodes.xml", "-e", "edges.xml")
    routes = routes_at(read_network(source := tmp_path / "net.net.xml"), "c")
    _, draft = write_task(
        source, matching(routes, exit="c-side"), tmp_path / "c.yaml", baseline_success, any_way=True
    )
    assert load_task(str(tmp_path / "c.yaml")).exit == "c-side"
    assert 0.2 < draft.go < 0.9


def test_oncoming_traffic_beside_tram_lines_is_no_conflict():
    town = read_network(Path(sumo.SUMO_HOME) / "tools" / "game" / "bs3d" / "bs.net.xml")
    assert "266777507" not in fitting(town)


def test_the_fairness_check_drives_the_users_vehicle():
    task = Crossroads(manoeuvre="left", traffic=Traffic(rate=0))
    slow = load_settings(None, ["vehicle.go_speed=1", "sim.timeout=20"])
    assert [baseline_success(task, "foresight", 1, each) for each in (None, slow)] == [1, 0]


def test_a_setting_that_would_be_ignored_is_named(network):
    done = call("task", "from-net", network, "vehicle.length=9", "memory.strategy=coverage")
    assert (done.returncode, done.stderr) == (0, "warning: this command ignores memory.strategy.\n")


def test_a_task_file_is_never_written_over(network, tmp_path):
    (out := tmp_path / "tee.yaml").write_text("mine")
    with pytest.raises(InputError, match="exists"):
        write_task(network, routes_at(read_network(network), "tee"), out, baseline_success)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_a_task_file_may_name_the_whole_network(network, tmp_path):
    (file := tmp_path / "t.yaml").write_text(f'network: "{network}"\napproach: side-te\nexit: x')
    with pytest.raises(InputError, match="did you mean 'side-tee'"):
        load_task(str(file))


def test_vehicles_come_in_their_kinds_and_sizes(world):
    traffic = Traffic(vehicles=Vehicles(car=0, truck=1, motorcycle=3), speed_spread=0)
    task = Crossroads(manoeuvre="left", lanes=3, traffic=traffic)
    _, _, _, vx, _, length, _ = boxes_of(*(world.reset(task, seed) for seed in range(10)))
    assert set(length) == {2.2, 10}
    assert 0.15 < np.mean(length == 10) < 0.35
    assert np.abs(vx).max() <= 20


def test_perception_cuts_misses_and_blurs_the_same_traffic(world):
    def seen(**perception):
        task = Crossroads(manoeuvre="left", lanes=3, perception=Perception(**perception))
        return boxes_of(*(world.reset(task, seed) for seed in range(15)))

    truth = seen()
    assert np.abs(seen(range=50)[0]).max() < 52 < 100 < np.abs(truth[0]).max()
    assert 0.6 < seen(missed=0.3).size / truth.size < 0.8
    errors = (seen(position_noise=1, velocity_noise=2) - truth).std(axis=1)
    np.testing.assert_allclose(errors, [1, 1, 0, 2, 2, 0, 0], rtol=0.2)
