import numpy as np
import pytest

from selective_replay import InputError
from selective_replay.maps.road_map import RoadMap
from selective_replay.scene.scene import nearest_on

from studies.drive_bags import MAP_SHIFT, MAP_TURN, VEHICLE
from tests.support.bags import drive_bag, drive_past, experience_of
from tests.support.helpers import call, call_json, refusal
from tests.support.maps import junction
from tests.support.rig import Rig
from tests.support.road import PEDESTRIAN, Thing

ARC = np.linspace(0, np.pi / 2, 12)


def test_map_info_gives_the_stop_line_and_the_length(tmp_path):
    _, lanes = junction(tmp_path, turn=1j, shift=100, yields=("straight", "left"))
    straight, left = call_json("map", "info", tmp_path)["yield_lines"]
    place = {"x": 100, "y": 2, "heading": 1.571, "stop_line": True}
    place |= {"stop_sign": False, "lanes": 1, "crosswalks": 0}
    assert straight == place | {"lanelet": lanes["straight"], "length": 15, "turn": "straight"}
    assert left["length"] == pytest.approx(1 + 9 * np.pi / 2, abs=0.1)
    assert "2 place(s) to give way" in call("map", "info", tmp_path).stdout


def test_a_map_may_mark_the_lanelet_that_leads_to_the_junction(tmp_path):
    file, lanes = junction(tmp_path, approach=True)
    lines = [each.describe() for each in RoadMap(file).yield_lines]
    assert [(e["lanelet"], e["x"], e["turn"]) for e in lines] == [
        (lanes["before"], 2, turn) for turn in ("straight", "left")
    ]


@pytest.mark.parametrize("signal", ["straight", "before"])
def test_a_signal_leaves_nothing_to_decide(tmp_path, signal):
    assert RoadMap(junction(tmp_path, signal=signal)[0]).yield_lines == []


@pytest.mark.parametrize("kind", ["MGRS", "LocalCartesianUTM", "LocalCartesian"])
def test_we_read_what_the_lanelet2_library_writes(tmp_path, kind):
    lanelet2 = pytest.importorskip("lanelet2", reason="it has wheels for Linux x86-64 alone")
    core, origin = lanelet2.core, lanelet2.io.Origin(35.9033, 139.9337)
    projector = lanelet2.projection.UtmProjector(origin)
    if kind == "LocalCartesian":
        projector = lanelet2.projection.LocalCartesianProjector(origin)
    rng, theirs = np.random.default_rng(0), core.LaneletMap()

    def bound(line, backwards):
        points = [core.Point3d(core.getId(), p.real, p.imag, 0) for p in line[:: 1 - 2 * backwards]]
        stored = core.LineString3d(core.getId(), points)
        return stored.invert() if backwards else stored

    for number in range(12):
        turn, shift = np.exp(2j * np.pi * rng.random()), complex(*rng.uniform(-300, 300, 2))
        left, right = (shift + turn * radius * np.exp(1j * ARC) for radius in (10, 13.5))
        theirs.add(
            core.Lanelet(core.getId(), bound(left, number % 2), bound(right, number % 3 > 1))
        )
    lanelet2.io.write(str(file := tmp_path / "m.osm"), theirs, projector)
    corner = 0
    if kind == "MGRS":  # The origin's place in its square, 54SVE.
        corner = 3778.0 + 73748.2j
    else:
        info = f"projector_type: {kind}\nmap_origin: {{latitude: 35.9033, longitude: 139.9337}}"
        (tmp_path / "map_projector_info.yaml").write_text(info)
    ours = RoadMap(file).lanelets
    for lanelet in theirs.laneletLayer:
        centre = np.array([complex(p.x, p.y) for p in lanelet.centerline]) + corner
        own = ours[lanelet.id].centre
        assert np.abs(own[[0, -1]] - centre[[0, -1]]).max() < 0.15
        assert max(nearest_on(centre, each)[1] for each in own) < 0.4


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: "image: map.pgm", "is no Lanelet2 map"),
        (lambda text: text[: len(text) // 2], "is no Lanelet2 map"),
        (lambda text: text.replace('v="lanelet"', 'v="route"'), "holds no lanelet"),
        (lambda text: text.replace('<node id="1"', '<node id="9999"'), "1 is named, but missing"),
        (lambda text: text.replace('role="left"', 'role=""'), "left and a right bound"),
        (lambda text: text.replace("local_x", "x"), "numbers for local_x"),
        (lambda text: text.replace('v="3.0000"', 'v="nan"'), "numbers for local_x"),
    ],
)
def test_a_file_that_is_no_map_is_named(tmp_path, change, cause):
    file, _ = junction(tmp_path)
    file.write_text(change(file.read_text()))
    assert cause in refusal(tmp_path, "map", "info", file)


def test_a_rolling_car_is_held_at_the_line_and_crosses_the_maps_length(tmp_path):
    rig = Rig(f"vehicle.map={junction(tmp_path, start=23)[0]}", speed=1.5, override=1.5)
    rig.requested, rig.car.things = False, [Thing(30 + 0j, **PEDESTRIAN)]
    rig.until(lambda: rig.command is not None)
    rig.car.override = None
    assert (max(rig.drive(5)), rig.command, rig.car.speed) == (1.5, 0, 0)
    assert 22 - 2 < rig.car.x + 2.5 < 22
    rig.car.things, start = [], rig.car.x
    rig.until(lambda: rig.command is None and rig.car.x > start + 1)
    assert rig.car.x - 2.5 == pytest.approx(23 + 14, abs=0.6)
    rig.car.override = 8
    rig.until(lambda: rig.waits)
    assert rig.waits[0][-1].scene.crossing_length == pytest.approx(23 + 14 + 2.5 - start, abs=0.2)


@pytest.mark.parametrize(
    "where", [{"signal": "straight"}, {"start": 20}, {"yields": ["left"]}, {"turn": -1}], ids=str
)
def test_no_other_stop_is_a_junction(tmp_path, where):
    rig = Rig(f"vehicle.map={junction(tmp_path, **where)[0]}")
    assert (rig.drive(2), rig.questions, rig.pilot.lacking) == ({None}, [], "")


def test_a_map_of_another_place_says_so(tmp_path):
    rig = Rig(f"vehicle.map={junction(tmp_path, shift=5000)[0]}")
    assert rig.drive(1) == {None}
    assert "does not hold the vehicle's position" in rig.pilot.lacking


def test_a_bag_is_read_by_the_way_that_was_driven(tmp_path):
    bag = drive_bag(tmp_path / "bag", [drive_past(3, 6)])

    def setting(name, shift=MAP_SHIFT, **options):
        (folder := tmp_path / name).mkdir()
        return f"vehicle.map={junction(folder, 2, 1j * MAP_TURN, shift, **options)[0]}"

    transitions, tally = experience_of(bag, setting("yields"), "vehicle.request_topic=/absent")
    assert tally.counts["crossings"] == 1
    assert tally.counts["derived_collisions"] == experience_of(bag)[1].counts["derived_collisions"]
    assert transitions.duration[-1] * 0.2 == pytest.approx((2 * 21 / 2.5) ** 0.5, abs=0.1)
    with pytest.raises(InputError, match="never crossed from a yield line"):
        experience_of(bag, setting("priority", yields=["left"]))
    elsewhere = "--bag", bag, VEHICLE, setting("elsewhere", shift=0), "--out", tmp_path / "run"
    assert "does not hold the vehicle's position" in refusal(tmp_path, "train", *elsewhere)
