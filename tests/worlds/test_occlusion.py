"""Hidden road in simulation. Shapely judges what can be seen."""

from contextlib import closing

import numpy as np
import pytest
import shapely

from selective_replay import InputError
from selective_replay.agent.agent import Agent
from selective_replay.agent.peeking import CREEPING, EDGING, Peeking
from selective_replay.crossing.actions import BRAKE, GO, Decision, Result
from selective_replay.crossing.manoeuvres import Egos
from selective_replay.crossing.viewpoints import seen_from
from selective_replay.safety.shield import shield_for
from selective_replay.scene.hidden import WatchedLanes, is_phantom
from selective_replay.scene.lanes import Lane
from selective_replay.scene.lookout import Lookout
from selective_replay.scene.objects import NO_OBJECTS, Objects
from selective_replay.scene.route import Route, even_steps
from selective_replay.scene.visibility import Occlusion, Shadows, walls_of
from selective_replay.settings.model import Settings
from selective_replay.settings.sections import DriverSettings, SimSettings, VehicleSettings
from selective_replay.worlds.recorded.world import RecordedWorld
from selective_replay.worlds.sumo.corners import occluders_of
from selective_replay.worlds.sumo.families import ROADS, road_of
from selective_replay.worlds.sumo.world import SumoWorld
from selective_replay.worlds.tasks import load_task

VEHICLE, SHIELDED = VehicleSettings(), DriverSettings(shield=True)
EDGE = -3.2
"""Of the main road, along y."""
HEDGE = [[-60, -9], [-4, -9], [-4, -3.6], [-60, -3.6]]
OVERGROWN = [[-60, -9], [-4, -9], [-4, -2.7], [-60, -2.7]]


@pytest.fixture(scope="module")
def world():
    with closing(SumoWorld(SimSettings(), VEHICLE)) as own:
        yield own


def task_from(tmp_path, text):
    (file := tmp_path / "own.yaml").write_text(text)
    return load_task(str(file))


def shield_alone():
    agent = Agent(Settings().space, SHIELDED, VEHICLE, 0, shield_for(SHIELDED, VEHICLE))
    agent.swap(lambda scene: GO)
    return agent.decide


def policy_alone():
    """It has no shield, and goes only when nobody could be hidden within 60 m."""
    peeking = Peeking(None)

    def choose(scene):
        near = np.abs(scene.hidden.position - scene.ego.position) < 60
        return Decision(BRAKE if near.any() and not scene.going else GO, revocable=True)

    return lambda scene: peeking.decide(scene, choose)


def drive(world, task, seed, decide):
    scene, steps = world.reset(task, seed), []
    while True:
        steps.append((scene, decision := decide(scene)))
        outcome, scene = world.step(decision)
        if outcome.result is not Result.ONGOING:
            return steps, world.verdict().result


def nose_of(scene):
    return scene.ego.position + scene.ego.heading * scene.ego.length / 2


def lines_of_sight(eye, points):
    ends = np.stack((np.full(points.shape, eye), points), axis=-1)
    return shapely.linestrings(np.stack((ends.real, ends.imag), axis=-1))


def test_shadows_are_where_a_line_of_sight_meets_a_polygon_or_a_vehicle():
    rng, origin = np.random.default_rng(0), 5e5 + 4e6j
    for _ in range(10):
        corners = 20 + rng.uniform(2, 12, 7) * np.exp(2j * np.pi * np.arange(7) / 7) + origin
        polygon = np.transpose((corners.real, corners.imag))
        truck = shapely.affinity.rotate(
            shapely.box(-15, 4, -5, 6.5), yaw := rng.uniform(0, 3), use_radians=True
        )
        truck = shapely.affinity.translate(truck, origin.real, origin.imag)
        objects = Objects.of([1], [origin.real - 10, origin.imag + 5.25, yaw, 0, 0, 10, 2.5])
        view = Occlusion(walls_of([polygon]), 50, True).view_from(origin, objects)
        points = origin + rng.uniform(-60, 60, (400, 2)) @ (1, 1j)
        sights, both = lines_of_sight(origin, points), shapely.Polygon(polygon).union(truck)
        far, hidden = np.abs(points - origin) > 50, view.hides(points)
        surely = shapely.intersects(sights, both.buffer(-0.15)) | far
        surely &= ~shapely.contains_xy(truck, points.real, points.imag)
        assert hidden[surely].all()
        assert not hidden[~shapely.intersects(sights, both) & ~far].any()
        assert 10 < (hidden & ~far).sum() < 200


def lookout_on_a_straight_lane():
    route = Route.along(np.array([-20j, 40j]), 12.5 + even_steps(-10, 30), 0).after(12.5)
    lane = Lane(np.array([-200, 50 + 0j]), 3.2, 10.0)
    return Lookout(WatchedLanes([lane], route, 5 + 1.8j, 20))


def test_road_that_was_just_seen_empty_fills_no_faster_than_the_limit():
    lookout, screen = lookout_on_a_straight_lane(), np.array([[-90 - 3j, 5 - 3j]])
    before = lookout.phantoms(0.0, Shadows(-5j, range=80)).x[0]
    assert -84 < before < -76
    for time in np.arange(0.1, 4.05, 0.1):
        phantom = lookout.phantoms(time, Shadows(-5j, screen, 80))
    assert phantom.x[0] == pytest.approx(before + 40, abs=5)
    assert phantom.velocity[0] == pytest.approx(10)
    assert lookout_on_a_straight_lane().phantoms(0.0, Shadows(-5j, screen)).x[0] > -6


def test_a_track_is_kept_behind_something_but_not_in_plain_view_or_for_ever():
    lookout, view = lookout_on_a_straight_lane(), Shadows(-5j, np.array([[-20 - 3j, -2 - 3j]]))
    cars = Objects.of([1, 2], [(-50, 0, 0, 10, 0, 5, 1.8), (20, 0, 0, 10, 0, 5, 1.8)])
    lookout.with_kept(0.0, cars, view)
    kept = lookout.with_kept(2.0, NO_OBJECTS, view)
    assert (kept.id.tolist(), kept.x.tolist()) == ([1], [-30])
    assert not lookout.with_kept(3.5, NO_OBJECTS, view).size


def test_whoever_is_unseen_is_out_of_sight_and_no_nearer_than_a_phantom(world):
    task, unseen = load_task("occluded").model_copy(update={"vehicles_hide": False}), 0
    for seed in range(1, 3 * ROADS, ROADS):
        drive(world, task, seed, shield_alone())
        blocks = shapely.union_all(
            [shapely.Polygon(e) for e in occluders_of(road_of(task, seed), seed)]
        )
        clip = world.clip()
        for step, view, truth in zip(clip.steps, clip.seen, clip.truth, strict=True):
            cars = truth.objects.only(~truth.objects.vulnerable)
            cars = cars.only((np.abs(cars.x) < 60) & (cars.x * cars.vx < -10 * np.abs(cars.vx)))
            missed = cars.only(~np.isin(cars.id, view.objects.id[: view.detected]))
            fronts = missed.position + np.sign(missed.vx) * missed.length / 2
            assert shapely.intersects(lines_of_sight(nose_of(step.scene), fronts), blocks).all()
            for front in fronts[~np.isin(missed.id, view.objects.id)]:
                phantom = view.hidden.only(np.abs(view.hidden.y - front.imag) < 1)
                assert abs(phantom.x[0]) - 2.5 < abs(front.real) + 3
                unseen += 1
    assert unseen > 10


def test_a_counterfactual_moment_sees_from_its_own_place(world):
    steps, _ = drive(world, load_task("occluded"), 1, shield_alone())
    clip = world.clip()
    views = np.arange(len(steps))
    distance, speed = np.array([step[1:3] for step in clip.steps[:-1]]).T

    def nearest_phantoms(distance, speed):
        egos = Egos.of(distance, speed, clip.launch, clip.braking)
        objects, owner, hidden = seen_from(clip, egos, views)
        cars = hidden & ~objects.vulnerable
        nearest = [np.abs(objects.x[cars & (owner == view)]).min(initial=200) for view in views]
        return np.array(nearest), [set(objects.id[~hidden & (owner == view)]) for view in views]

    own, ids = nearest_phantoms(distance, speed)
    real = [np.abs(s.hidden.x[~s.hidden.vulnerable]).min(initial=200) for s, _ in steps]
    assert np.mean(np.abs(own - real) < 6) > 0.7
    detected = [set(view.objects.id[: view.detected]) for view in clip.seen]
    assert np.mean([detected[view] <= ids[view] for view in views]) > 0.9
    assert np.mean([ids[view] <= set().union(*detected[: view + 1]) for view in views]) > 0.9
    at_the_line, in_the_road = (nearest_phantoms(each + 0 * views, 0)[0] for each in (0.0, 9.0))
    assert in_the_road.max() > 2 * at_the_line.max()


@pytest.mark.parametrize("driver", [shield_alone, policy_alone])
@pytest.mark.parametrize("hedge", [HEDGE, OVERGROWN])
def test_it_creeps_up_to_see_and_edges_on_only_if_that_is_not_enough(
    world, tmp_path, driver, hedge
):
    text = (
        f"{{manoeuvre: forward, traffic: {{rate: 0.001, speed_limit: 12}}, occluders: [{hedge}]}}"
    )
    steps, result = drive(world, task_from(tmp_path, text), 1, driver())
    assert result is Result.SUCCESS
    creeping, edging = ([s for s, d in steps if d.reason == each] for each in (CREEPING, EDGING))
    assert -4.5 < max(nose_of(scene).imag for scene in creeping) < EDGE
    assert bool(edging) == (hedge is OVERGROWN)
    assert max(scene.ego.speed for scene in creeping) <= 1.8
    assert all(scene.ego.speed <= 1 for scene in edging)
    assert all(is_phantom(d.cause) for _, d in steps if d.action != GO and d.reason)


def test_where_going_blindly_collides_looking_first_does_not(world):
    task, seeds = load_task("occluded"), range(1, 10 * ROADS, ROADS)
    blind = [drive(world, task, seed, lambda scene: Decision(GO))[1] for seed in seeds]
    crashed = [seed for seed, end in zip(seeds, blind, strict=True) if end is Result.COLLISION]
    assert len(crashed) >= 2
    assert {drive(world, task, seed, shield_alone())[1] for seed in crashed[:2]} == {Result.SUCCESS}


def test_the_tasks_traffic_stops_for_an_ego_that_has_stood_in_its_lane(world):
    """It pulls out once nobody is near, and then stays."""
    task = load_task("occluded").model_copy(update={"range": (0, 0), "rate": (0.2, 0.2)})
    decide = shield_alone()
    steps, result = drive(
        world, task, 1, lambda s: Decision(BRAKE) if nose_of(s).imag > -2.5 else decide(s)
    )
    last = steps[-1][0]
    assert result is Result.TIMEOUT
    assert ((np.abs(last.objects.x) < 20) & (np.abs(last.objects.velocity) < 0.5)).any()


def test_a_recordings_lanes_are_where_vehicles_drove(tmp_path):
    rows = ["track_id,timestamp_ms,agent_type,x,y,vx,vy,psi_rad,length,width"]
    for car in range(12):
        for tick in range(150):
            x, way = 12 * tick / 10 - 100, 1 if car % 2 else -1
            place = f"{1000 + way * x},{2000 - 2 * way},{12 * way},0,{0 if way > 0 else np.pi}"
            rows.append(f"{car},{9000 * car + 100 * tick},car,{place},4.5,1.8")
    (tmp_path / "tracks.csv").write_text("\n".join(rows))
    hedge = (np.array(HEDGE) + np.array([1000, 2000])).tolist()
    text = f"{{recording: tracks.csv, path: [[1000, 1990], [1000, 2030]], occluders: [{hedge}]}}"
    scene = RecordedWorld(SimSettings(), VEHICLE).reset(task_from(tmp_path, text), 0)
    assert sorted(round(lane.line.imag.mean()) for lane in scene.lanes) == [8, 12]
    assert (scene.hidden.y.tolist(), scene.hidden.vx.tolist()) == ([8], [12])
    assert -12 < scene.hidden.x[0] < -5


@pytest.mark.parametrize(
    ("occluders", "cause"),
    [
        ("[[0, 0], [1, 0], [1, 1]]", "number 1 is not 3 or more corners"),
        ("[[[0, 0], [1, 0], [1, 1]], [[0, 0], [1, 0]]]", "number 2 is not"),
        ("hedge", "list of polygons"),
        ("[[[0, 0], [1, 0], [1, .nan]]]", "occluders"),
        (str([[[0, 0]] * 1001]), "at most 1000 corners"),
    ],
    ids=range(5),
)
def test_a_malformed_occluder_is_named(tmp_path, occluders, cause):
    with pytest.raises(InputError, match=cause):
        task_from(tmp_path, f"manoeuvre: left\noccluders: {occluders}")
