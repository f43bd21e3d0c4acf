"""Every pass of a drive is a row and a clip, which can be watched and made a task."""

import json
import re
import shutil
import zlib
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from selective_replay import InputError
from selective_replay.crossing.clip_file import clip_bytes, read_clip
from selective_replay.persistence.disk import Disk
from selective_replay.persistence.storage import pack
from selective_replay.run.crossing_log import CrossingLog
from selective_replay.run.folder import RunFolder
from selective_replay.settings.sections import RunSettings
from selective_replay.vehicle.advice import CrossingRecord
from selective_replay.vehicle.clip_store import ClipStore
from selective_replay.worlds.recorded.from_clip import write_task
from selective_replay.worlds.tasks import load_task

from tests.support.helpers import call, call_json, refusal
from tests.support.maps import MapWriter
from tests.support.rig import Rig
from tests.support.road import ACROSS, PEDESTRIAN, Thing, crossing_car
from tests.support.scripted_drive import JUNCTION, LANE, check_rows, drive_all_kinds, keeping, kept
from tests.vehicle.test_maps import junction

ONE_OF_EACH = dict.fromkeys(("through", "collided", "withdrawn", "stuck", "not_assessed"), 1)


@pytest.fixture(scope="module")
def driven(tmp_path_factory):
    root = tmp_path_factory.mktemp("driven")
    rig = keeping(Rig(f"vehicle.map={junction(root, JUNCTION)[0]}"), root / "run")
    drive_all_kinds(rig)
    return rig, root / "run", kept(rig, root / "run")


@pytest.fixture
def run(driven, tmp_path):
    return shutil.copytree(driven[1], tmp_path / "run")


def page_data(run):
    page = (run / "report.html").read_text()
    return json.loads(re.search(r'id="drive" type="application/json">(.*?)</script>', page)[1])


def test_each_kind_of_pass_is_a_row_with_the_gap_that_shapely_finds(driven, run):
    rig, _, log = driven
    report = call_json("report", run)
    check_rows(rows := report["crossings"], rig.car)
    assert report["crossing_counts"] == log.counts() == {"passes": 5, **ONE_OF_EACH}
    assert CrossingLog(RunFolder(run).crossings, Disk(), 1).counts() == log.counts()
    assert rows[0]["waited"] == pytest.approx(sum(e["seconds"] for e in rows[0]["causes"]), abs=0.2)
    assert rows[0]["causes"][0]["reason"] == "the shield saw a conflict"
    data = page_data(run)
    assert (data["attention"], sorted(data["clips"])) == ([5, 3, 2], list("12345"))
    hit = data["clips"]["5"]["frames"][-1]
    assert (hit["state"], [box[-1] for box in hit["objects"]].count(1)) == ("collision", 1)


def test_the_same_drive_from_its_bag_gives_the_same_rows(driven, run, tmp_path):
    rig, out = driven[0], tmp_path / "from_bag"
    settings = f"vehicle.map={rig.settings.vehicle.map}", "run.report=false"
    summary = call_json(
        "train", "--bag", rig.car.write_bag(tmp_path / "bag"), *settings, "--out", out
    )
    recorded, live = (call_json("report", each) for each in (out, run))
    check_rows(recorded["crossings"], rig.car)
    assert summary["crossing_counts"] == recorded["crossing_counts"] == live["crossing_counts"]
    for ours, theirs in zip(recorded["crossings"], live["crossings"], strict=True):
        for name in ("went", "waited", "x"):
            assert ours[name] == pytest.approx(theirs[name], abs=0.3)
    assert page_data(out)["clips"]["1"]["frames"][0]["risk"] is not None


def test_a_long_wait_is_one_row_and_a_pass_that_never_ends_has_one(tmp_path):
    rig = keeping(Rig("vehicle.timeout=1", things=[Thing(6 + 0j, **PEDESTRIAN)]), tmp_path)
    rig.drive(3.6)
    assert kept(rig, tmp_path).counts()["passes"] == 1
    (row,) = call_json("report", tmp_path)["crossings"]
    assert (row["result"], row["waited"]) == ("stuck", pytest.approx(3.5, abs=0.3))
    assert row["causes"][0]["seconds"] == pytest.approx(3.5, abs=0.4)
    assert len(list(RunFolder(tmp_path).clips.iterdir())) == 1


def test_a_shadow_pass_is_a_near_miss_and_its_clip_has_the_advice(tmp_path):
    rig = Rig(mode="shadow", override=0, things=[crossing_car(12, 3.15, speed=10)])
    rig.drive(1)
    rig.car.override = 8
    keeping(rig, tmp_path).until(lambda: rig.pilot.records)
    kept(rig, tmp_path)
    row = call_json("report", tmp_path)["crossings"][0]
    data = page_data(tmp_path)
    assert (row["result"], row["near_miss"], data["attention"][0]) == ("through", True, 1)
    assert data["clips"]["1"]["frames"][1]["text"].startswith("our advice: ")


def test_a_log_of_the_last_release_is_still_shown(run):
    shutil.rmtree(RunFolder(run).clips)
    old = {"went": 5.0, "x": 1, "y": 2, "lanelet": None, "waited": 3, "by": "person"}
    old |= {"would_go": 4.0, "risk": 0.1, "collides": None, "advised": True}
    lines = [
        {"crossing": old | {"crashed": False}},
        {"crossing": old | {"went": 9, "crashed": True}},
    ]
    RunFolder(run).crossings.write_text("".join(f"\n{json.dumps(each)}" for each in lines))
    assert [e["result"] for e in call_json("report", run)["crossings"]] == ["through", "collided"]
    assert "has no clip" in refusal(run, "watch", run, "--crossing", 1)


def test_a_power_loss_costs_no_pass_whose_clip_was_written(driven, run):
    log = RunFolder(run).crossings
    log.write_bytes(log.read_bytes()[:700])
    check_rows(call_json("report", run)["crossings"], driven[0].car)


def test_a_damaged_clip_is_named_and_spoils_no_other(run):
    (file,) = RunFolder(run).clips.glob("3-*")
    file.write_bytes(file.read_bytes()[:-200])
    assert f"{file} is damaged" in call("report", run).stderr
    assert sorted(page_data(run)["clips"]) == list("1234")
    file.write_bytes(zlib.compress(pack({"format": 99})))
    with pytest.raises(InputError, match="has format 99"):
        read_clip(file)


def test_a_clip_comes_back_as_it_was_even_at_utm_coordinates(driven, tmp_path):
    clip, shift = driven[0].clips[0], 6e5 + 5e6j
    seen = [
        v._replace(objects=v.objects.with_position(v.objects.position + shift)) for v in clip.seen
    ]
    far = replace(clip, seen=seen, route=clip.route._replace(centre=clip.route.centre + shift))
    (file := tmp_path / "far.clip").write_bytes(clip_bytes(far, {"name": "é"}))
    read, about = read_clip(file)
    assert (about, [e[:3] for e in read.steps]) == ({"name": "é"}, [e[:3] for e in far.steps])
    assert [e.decision.cause for e in read.steps] == [e.decision.cause for e in far.steps]
    for ours, theirs in zip(read.seen, far.seen, strict=True):
        np.testing.assert_allclose(ours.objects.position, theirs.objects.position, 0, 1e-3)
    file.write_bytes(clip_bytes(clip, {}))
    view = read_clip(file)[0].seen[0]
    car = view.objects.position[0]
    assert view.visibility.hides(np.array([1.5 * car, 0.5 * car])).tolist() == [True, False]


def test_ordinary_clips_make_room_first_and_the_cap_always_holds(tmp_path):
    store = ClipStore.within(tmp_path, RunSettings(clips=10**6, disk_limit=1600))
    kinds = {
        "c": {"result": "collided"},
        "n": {"near_miss": True},
        "d": {"advised": True},
        "o": {},
    }

    def left_after(order):
        for kind in order:
            record = CrossingRecord(next(numbers), 0, 0, None, 0, "person", **kinds[kind])
            store.add(record, 100 * kind.encode())
            assert sum(file.stat().st_size for file in tmp_path.iterdir()) <= 400
        return "".join(sorted(file.read_text()[0] for file in tmp_path.iterdir()))

    numbers = iter(range(100))
    assert [left_after(each) for each in ("cndooo", "c", "oo", "c", "ddc", "nc")] == [
        *("cdno", "ccdn", "ccdn", "cccn", "cccc", "cccc")
    ]


def test_clips_can_be_turned_off(tmp_path):
    rig = keeping(Rig("run.clips=0"), tmp_path)
    rig.until(lambda: rig.pilot.records)
    assert not RunFolder(tmp_path).clips.exists()


def test_text_from_a_drive_stays_text(run):
    text = "</script><img src=x onerror=alert(1)>"
    log = CrossingLog(RunFolder(run).crossings, Disk(), 2**20)
    log.add(CrossingRecord(1, 0, 0, text, 0, "policy", result="stuck", why=text))
    call("report", run)
    assert "<img src=x" not in (run / "report.html").read_text()
    assert text in page_data(run)["rows"][-1]["finding"]


def test_watch_replays_a_crossing_or_lets_another_policy_drive_it(run, tmp_path):
    watch = "watch", run, "--out", tmp_path / "one.gif", "--crossing"
    assert call(*watch, 5).stdout == "crossing 5: collided: it touched object 0\n"
    with Image.open(tmp_path / "one.gif") as gif:
        assert gif.n_frames > 10
    assert "timeout" in call(*watch, 5, "--policy", "wait", "sim.timeout=1").stdout
    assert "use 1 to 5" in refusal(run, *watch, 0)


def test_a_folder_of_crossings_is_a_regression_suite(run, tmp_path):
    for number in (2, 5):
        call_json("task", "from-crossing", run, number, "--out", tmp_path / f"suite/{number}.yaml")
    suite = (tmp_path / "suite").rename(tmp_path / "moved")
    evaluate = "evaluate", "go", "--task", suite, "--episodes", 2, "--json", "--max-collisions"
    failed = call(*evaluate, 1)
    assert (failed.returncode, "the limit is 1" in failed.stderr) == (1, True)
    tasks = json.loads(failed.stdout)["tasks"]
    assert (list(tasks), tasks["5"]["collision"]) == (["2", "5"], 1)
    assert call(*evaluate, round(2 + 2 * tasks["2"]["collision"])).returncode == 0
    late = call("evaluate", "wait", "--task", suite, "--episodes", 1, "--max-timeouts", 1)
    assert (late.returncode, "2 of 2 episodes ran out of time" in late.stderr) == (1, True)
    assert "nobody was seen" in refusal(
        run, "task", "from-crossing", run, 4, "--out", suite / "4.yaml"
    )
    assert "exists" in refusal(run, "task", "from-crossing", run, 1, "--out", suite / "2.yaml")
    assert "holds no task file" in refusal(run, "evaluate", "go", "--task", run / "adapter")


@pytest.mark.parametrize(
    ("mode", "speed"), [("shadow", 3), ("shadow", 8), ("shadow", 12), ("active", 8)]
)
def test_the_task_of_a_rolled_crossing_meets_the_car_that_was_hit(tmp_path, mode, speed):
    """The task's ego is faster than a slow driver, and slower than a fast one."""
    car = crossing_car(LANE, (LANE + 36) / speed, speed=10)
    settings = f"vehicle.map={junction(tmp_path, JUNCTION)[0]}", "driver.shield=false"
    rig = Rig(*settings, mode=mode, path=(-50, 100), x=-36, speed=speed, things=[car])
    rig.car.override = speed
    keeping(rig, tmp_path / "drive").until(lambda: rig.car.x > -30)
    rig.car.override = speed if mode == "shadow" else None
    rig.drive(car.at + 1 - rig.car.time)
    assert kept(rig, tmp_path / "drive").counts()["collided"] == 1
    call_json("task", "from-crossing", tmp_path / "drive", 1, "--out", task := tmp_path / "t.yaml")
    assert load_task(str(task)).approach > 10
    going, careful = (
        call_json("evaluate", policy, "--task", task, "--episodes", 4)["tasks"]["t"]
        for policy in ("go", "ttc")
    )
    assert (going["collision"], careful["success"]) == (1, 1)


def test_a_task_starts_on_the_straight_part_of_a_curved_approach(tmp_path):
    """A task's ego comes in a straight line, which would leave the road where that bends."""
    rig = Rig(f"vehicle.map={junction(tmp_path, JUNCTION)[0]}", mode="shadow", x=-36, speed=8)
    rig.car.override, rig.car.things = 8, [Thing(-20 + 4j)]
    rig.until(lambda: rig.clips)
    route = rig.clips[0].route
    bent = route.centre + 1j * np.minimum(route.distance + 8, 0) / 3
    clip = replace(rig.clips[0], route=route._replace(centre=bent))
    write_task(rig.pilot.records[-1], clip, rig.settings.vehicle, task := tmp_path / "t.yaml")
    assert 5 < load_task(str(task)).approach < 12


@pytest.mark.parametrize(
    ("lane", "stands_at", "result"), [(12.5, 6, "withdrawn"), (12.5, 10, "stuck"), (6, 3, "stuck")]
)
def test_a_vehicle_is_stuck_if_it_stands_in_a_lane_of_the_map(tmp_path, lane, stands_at, result):
    writer = MapWriter()
    own = [writer.lanelet(ends) for ends in ([-60, 3.5], [3.5, 17.5], [17.5, 90])][1:2]
    main = writer.lanelet(lane + np.array([-60j, 60j]))
    writer.rule("right_of_way", own, 2.5 + np.array([-2j, 2j]), yield_=own, right_of_way=[main])
    rig = Rig(f"vehicle.map={writer.write(tmp_path / 'map.osm')}", mode="shadow", override=0)
    rig.drive(1)
    rig.car.override = 3
    rig.until(lambda: rig.car.x > stands_at - 1.5)
    rig.car.override = 0
    rig.drive(2)
    rig.car.override = 8
    rig.until(lambda: rig.pilot.records)
    assert [each.result for each in rig.pilot.records] == [result]


@pytest.mark.slow
def test_base_learns_a_crossing_that_went_wrong_and_keeps_the_built_in_tasks(tmp_path):
    """A car that has stood beside the junction pulls out hard, just after the ego has set off."""
    car = Thing(12 - 12j, ACROSS, acceleration=5, at=2.4)
    rig = keeping(Rig("driver.shield=false", things=[car], answers=False), tmp_path / "drive")
    rig.drive(1)
    rig.answers = True
    rig.drive(6)
    kept(rig, tmp_path / "drive")
    call_json(
        "task", "from-crossing", tmp_path / "drive", 1, "--out", task := tmp_path / "bad.yaml"
    )
    summary = call_json(
        *("train", "init_from=base", f"curriculum.tasks={task}"),
        *("evaluation.episodes=3", "evaluation.interim_episodes=0", "run.report=false"),
        *("--out", tmp_path / "run"),
    )
    before, after = summary["before"], summary["tasks"]
    assert (before.pop("bad")["collision"] > 0.5, after.pop("bad")["success"]) == (True, 1)
    lost = sum(3 * (before[name]["success"] - each["success"]) for name, each in after.items())
    assert (len(after), round(lost) <= 1) == (10, True), after
