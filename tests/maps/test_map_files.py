from xml.etree.ElementTree import parse

import pytest

from selective_replay import InputError
from selective_replay.maps.road_map import RoadMap, read_map

from tests.support.maps import Crossing

lanelet2 = pytest.importorskip("lanelet2", reason="it has wheels for Linux x86-64 alone")

ZONE_54 = lanelet2.projection.UtmProjector(lanelet2.io.Origin(35.9, 139.9), False, False)


def with_degrees(file, utm):
    """Keep the local tags, and add the latitudes that put their origin at a place in UTM."""
    tree = parse(file)
    for node in tree.iter("node"):
        x, y = (float(node.find(f"tag[@k='local_{axis}']").get("v")) for axis in "xy")
        point = ZONE_54.reverse(lanelet2.core.BasicPoint3d(utm.real + x, utm.imag + y, 0))
        node.attrib |= {"lat": repr(point.lat), "lon": repr(point.lon)}
    tree.write(file)
    return file


@pytest.mark.parametrize("northing", [3_973_000, 4_000_050], ids=["in a square", "over its edge"])
def test_with_no_projector_file_each_place_is_in_its_own_mgrs_square(tmp_path, northing):
    file = Crossing().give_priority().write(tmp_path / "map.osm")
    road_map = RoadMap(with_degrees(file, 403_000 + northing * 1j))
    centre = 3000 + northing % 100_000 * 1j
    line = road_map.lines_near(centre)[0]
    assert line.at(line.stop) == pytest.approx(centre - 8j, abs=0.01)
    assert abs(line.lanes[0].line - centre).min() < 1
    assert road_map.holds(3000 + (northing - 110) % 100_000 * 1j)


def test_our_places_are_those_of_the_librarys_routing_graph(tmp_path):
    from studies.autoware_rule import our_lanes, watched_lanes

    for road in (Crossing(), Crossing().give_priority()):
        file = with_degrees(road.write(tmp_path / "map.osm"), 403_000 + 3_973_000j)
        theirs = {number: lanes for number, lanes in watched_lanes(file).items() if lanes}
        assert our_lanes(RoadMap(file).survey) == theirs
        assert theirs[road.right] == {road.main}


def test_a_folder_of_parts_is_one_map(tmp_path):
    road = Crossing().give_priority()
    whole = with_degrees(road.write(tmp_path / "whole.xml"), 403_000 + 3_973_000j)
    (tmp_path / "map_projector_info.yaml").write_text("projector_type: Local")
    (parts := tmp_path / "lanelet2_map.osm").mkdir()
    for name, lacking in (("a.osm", road.main), ("b.OSM", road.straight)):
        tree = parse(whole)
        tree.getroot().remove(tree.find(f"relation[@id='{lacking}']"))
        tree.write(parts / name)
    expected = [each.describe() for each in RoadMap(whole).yield_lines]
    assert (len(expected), expected[0]["y"]) == (2, -8)
    for folder in (tmp_path, parts):
        assert [each.describe() for each in read_map(folder).yield_lines] == expected


def test_a_folder_of_different_maps_or_of_none_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"holds no \.osm file"):
        read_map(tmp_path)
    Crossing().write(tmp_path / "a.osm")
    Crossing(shift=50).write(tmp_path / "b.osm")
    with pytest.raises(InputError, match="not parts of one map"):
        read_map(tmp_path)
