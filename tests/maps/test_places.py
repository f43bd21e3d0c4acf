import numpy as np
import pytest

from selective_replay.maps.road_map import RoadMap

from studies.rigs.lanelet_maps import MapWriter
from tests.support.helpers import call, call_json, refusal
from tests.support.maps import QUARTER, STOP_LINE, Crossing, places


def span(line):
    return pytest.approx([line.at(line.stop), line.at(line.exit)], abs=0.05)


@pytest.mark.parametrize("tagged", [True, False])
def test_with_no_rule_all_that_conflict_give_way(tmp_path, tagged):
    found = places(road := Crossing(tagged), tmp_path)
    assert {n: len(each.lanes) for n, each in found.items()} == {
        road.straight: 1,
        road.right: 1,
        road.main: 2,
    }
    assert span(found[road.straight]) == [-8j, 8j]
    assert found[road.right].turn == "right"


def test_a_place_has_the_lane_that_it_gives_way_to(tmp_path):
    found = places(road := Crossing(speed_limit="36").give_priority(), tmp_path)
    assert found.keys() == {road.straight, road.right}
    (lane,) = found[road.straight].lanes
    assert lane.line[[0, -1]] == pytest.approx([-101.6, 21.6], abs=0.05)
    assert lane[1:] == (pytest.approx(3.2), pytest.approx(10), False)
    assert not found[road.straight].must_stop


@pytest.mark.parametrize("cuts", [(-7,), (0,), (-6.5, -3, 1)])
@pytest.mark.parametrize("tagged", [True, False])
def test_a_junction_in_pieces_is_crossed_whole(tmp_path, tagged, cuts):
    found = places(road := Crossing(tagged, cuts).give_priority(), tmp_path)
    (line,) = (each for number, each in found.items() if number != road.right)
    assert (line.lanelet, len(line.lanes)) == (road.straight, 1)
    # With no turns, Lanelet2 stops at the end of a yielding lanelet that is before the conflict.
    start = cuts[0] if cuts[0] < 0 and not tagged else -8
    assert span(line) == [start * 1j, 8j]


def test_a_lane_in_pieces_is_one_lane(tmp_path):
    assert len(places(road := Crossing(cuts=(-1, 1)), tmp_path)[road.main].lanes) == 2


@pytest.mark.parametrize("where", ["right", "south", "beside"])
@pytest.mark.parametrize("tagged", [True, False])
def test_a_signal_on_one_lane_controls_its_whole_approach(tmp_path, tagged, where):
    road = Crossing(tagged, cuts=(-5,)).give_priority()
    road.beside = road.lanelet(np.array([-120j, -8j]) - 3.2)
    road.rule("traffic_light", [getattr(road, where)], STOP_LINE - 3.6 * (where == "beside"))
    assert places(road, tmp_path) == {}


def test_a_signal_for_oncoming_traffic_or_an_earlier_junction_does_not(tmp_path):
    road = Crossing().give_priority()
    road.rule("traffic_light", [road.lanelet(np.array([-8j, -120j]) - 3.2)], STOP_LINE - 3.2)
    road.rule("traffic_light", [road.south], STOP_LINE - 40j)
    assert places(road, tmp_path).keys() == {road.straight, road.right}


@pytest.mark.parametrize("tagged", [True, False])
def test_a_stop_sign_is_a_place_at_its_line(tmp_path, tagged):
    road = Crossing(tagged)
    road.rule("traffic_sign", [road.south], STOP_LINE, sign="stop_sign")
    found = places(road, tmp_path)
    assert (span(found[road.straight]), found[road.straight].must_stop) == ([-10j, 8j], True)
    # Autoware watches from any lanelet with a turn, unless a rule exempts it.
    assert [n for n, each in found.items() if not each.must_stop] == [road.main] * tagged


def test_a_stop_sign_counts_where_the_map_leaves_the_other_road_out(tmp_path):
    road = MapWriter()
    road.rule("traffic_sign", [own := road.lanelet([-50j, 0])], STOP_LINE, sign="de206")
    assert span(places(road, tmp_path)[own]) == [-10j, 5j]


def test_only_the_entry_of_a_roundabout_gives_way(tmp_path):
    road = Crossing()
    roles = {"entry": [road.straight, road.right], "internal": [road.main], "exit": [road.east]}
    road.rule("roundabout", [road.main], **roles)
    assert places(road, tmp_path).keys() == {road.straight, road.right}


def test_a_turn_gives_way_to_oncoming_traffic(tmp_path):
    road = MapWriter()
    road.lanelet([-50j, -8j])
    left = road.lanelet(-8 - 8j + 8 * QUARTER, turn_direction="left")
    road.lanelet(np.array([50j, -50j]) - 3.2)
    ((number, line),) = places(road, tmp_path).items()
    assert (number, np.diff(line.lanes[0].line).imag.max() < 0) == (left, True)


def test_a_crosswalk_belongs_to_the_junction_beside_it_or_is_its_own_place(tmp_path):
    road = Crossing().give_priority()
    for y in (-12j, 40j):
        road.lanelet(y + np.array([-4, 4]), "crosswalk")
    found = places(road, tmp_path)
    assert found.keys() == {road.straight, road.right, road.north}
    assert span(found[road.straight]) == [-14.6j, 8j]
    assert [each.is_crosswalk for each in found[road.right].lanes] == [True, False]
    assert span(found[road.north]) == [37.4j, 41.6j]


def test_we_give_way_to_a_bicycle_lane_but_have_no_place_on_it(tmp_path):
    road = MapWriter()
    own = road.lanelet([-8j, 8j], turn_direction="straight")
    road.lanelet([-8, 8], "bicycle_lane", turn_direction="straight")
    ((number, line),) = places(road, tmp_path).items()
    assert (number, line.lanes[0].speed_limit < 8) == (own, True)


def test_a_two_way_lanelet_counts_in_both_directions(tmp_path):
    road = MapWriter()
    minor, main = road.lanelet([-8j, 8j], one_way="no"), road.lanelet([-50, 50], one_way="no")
    road.rule("right_of_way", [minor, main], yield_=[minor], right_of_way=[main])
    north, south = RoadMap(road.write(tmp_path / "map.osm")).yield_lines
    assert (span(north), span(south)) == ([-8j, 8j], [8j, -8j])
    assert [lane.line[0] for lane in south.lanes] == pytest.approx([-50, 50])


def test_a_bridge_is_no_conflict(tmp_path):
    road = MapWriter()
    road.lanelet([-50j, 50j])
    road.lanelet([-50, 50])
    assert len(places(road, tmp_path)) == 2
    text = (file := tmp_path / "map.osm").read_text()
    file.write_text(text.replace('"ele" v="0"', '"ele" v="9"', 4).replace('v="0"', 'v="3"'))
    assert RoadMap(file).yield_lines == []


def test_a_place_is_near_from_60_metres_before_it(tmp_path):
    road_map = RoadMap(Crossing(shift=7j).give_priority().write(tmp_path / "map.osm"))
    assert [len(road_map.lines_near(y)) for y in (-61j, 15j, -110j)] == [2, 2, 0]
    assert road_map.yield_lines[0].stop > 60


def test_map_info_says_why_it_finds_no_place(tmp_path):
    road = Crossing().give_priority()
    road.rule("traffic_light", [road.right], STOP_LINE)
    reason = "2 controlled by a traffic light, 1 given priority"
    assert reason in call("map", "info", file := road.write(tmp_path / "map.osm")).stdout
    assert reason in call_json("map", "info", file)["reason"]


def test_map_info_draws_and_replaces_only_its_own_drawing(tmp_path):
    file = Crossing().give_priority().write(tmp_path / "map.osm")
    out = tmp_path / "map.svg"
    for _ in range(2):
        assert call("map", "info", file, "--out", out).returncode == 0
    assert "2 place(s) to give way" in out.read_text()
    out.write_text("mine")
    assert "exists" in refusal(tmp_path, "map", "info", file, "--out", out)
    assert ".png or .svg" in refusal(tmp_path, "map", "info", file, "--out", file)
