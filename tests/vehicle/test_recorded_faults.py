"""Drives that differ from a clean one in one way. The car waits 9 s while three others cross."""

import cmath
from contextlib import closing

import numpy as np
import pytest

from selective_replay import InputError
from selective_replay.crossing.actions import GO, Result
from selective_replay.datasets.rosbag2.codec import described, encode
from selective_replay.datasets.rosbag2.plan import ODOMETRY, REQUEST
from selective_replay.datasets.rosbag2.writer import BagWriter
from selective_replay.settings.loading import load_settings

from studies.derived_outcomes import stops_in
from studies.drive_bags import AUTOWARE, DERIVED, START, VISION, header, pose
from tests.support.bags import experience_of
from tests.support.helpers import call_json
from tests.support.road import ACROSS, PEDESTRIAN, STEP, Car, Thing, crossing_car, merged

pytestmark = pytest.mark.slow  # Each writes and reads a whole drive.

TRAFFIC = [crossing_car(9, arrives, 11) for arrives in (4, 6, 8)]
CENTRED = "vehicle.centre_ahead=0"
NAN = float("nan")


def record(
    folder,
    *extra,
    kind=AUTOWARE,
    traffic=TRAFFIC,
    wanted=lambda time: 0,
    change=None,
    request=None,
    begins=0,
):
    """`wanted` is its speed while it waits, and `change` may alter any message."""
    car = Car(1.5, kind=kind, speed=wanted(0), things=[*traffic, *extra])
    types = {"/odom": ODOMETRY, "/objects": kind, "/car/at_yield": REQUEST}
    topics = {name: described(name, each) for name, each in types.items()}
    with closing(BagWriter(folder, topics.values(), "mcap", 2**30)) as writer:
        while car.time < 22:
            sent = {"/odom": car.odometry()} | (
                {"/objects": car.objects()} if car.objects_due else {}
            )
            if request and (value := request(car.time)) is not None:
                sent["/car/at_yield"] = {"data": value}
            for name, fields in sent.items() if car.time >= begins else ():
                fields = merged(fields, (change and change(name, car)) or {})
                stamp = START * 10**9 + round(car.time * 1e9)
                writer.write(topics[name], stamp, encode(types[name], fields))
            car.step(wanted(car.time) if car.time < 9 - STEP / 2 else 8)
    return folder


def outcomes(folder, *assignments):
    """Return the derived rewards, the observations before them, and the tally."""
    steps, tally = experience_of(folder, CENTRED, *assignments)
    return steps.reward[steps.derived], steps.observation[steps.derived], tally


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return outcomes(record(tmp_path_factory.mktemp("clean")))


def assert_as_clean(folder, clean, *warnings):
    rewards, _, tally = outcomes(folder)
    np.testing.assert_allclose(rewards, clean[0], atol=0.011)
    assert len(tally.warnings()) == len(warnings)
    assert all(words in said for words, said in zip(warnings, tally.warnings(), strict=True))


def by_geometry(start_speed=0.0, acceleration=1.5, top_speed=8.0, length=5.0, margin=0.3):
    """Say of each moment whether it collides, from when the ego and each car are in the way."""
    after = np.arange(0, 20, 0.002)
    metres = np.minimum(start_speed + acceleration * after, top_speed).cumsum() * 0.002
    hits = []
    for moment in np.arange(45) * 0.2:
        in_lane = (
            moment + after[np.abs(start_speed * moment + metres - 9) < length / 2 + 0.9 + margin]
        )
        hits.append(any((np.abs(in_lane - car.at) * 11 < 3.15 + margin).any() for car in TRAFFIC))
    return np.array(hits)


def assert_as_geometry_says(folder, launch, *assignments):
    """The rule's grid has cells of 0.25 m, so a touch of the margin's edge may go either way."""
    hits, near = (by_geometry(**launch, margin=margin) for margin in (0.175, 0.425))
    (moments,) = stops_in(folder, load_settings(None, assignments))
    going = [each.going for each in moments[:-1]]
    judged = np.array([each is not None for each in going]) & (hits == near)
    assert judged.sum() >= 39  # The rest only graze.
    collided = np.array([bool(each) and each.result is Result.COLLISION for each in going])
    assert collided[judged].tolist() == hits[judged].tolist()


def test_the_summary_counts_the_collisions_that_geometry_gives(tmp_path, clean):
    assert_as_geometry_says(bag := record(tmp_path / "bag"), {})
    summary = call_json("train", "--bag", bag, "driver.encoder=objects", "--out", tmp_path / "run")
    assert summary["bags"][0]["derived_collisions"] == np.count_nonzero(clean[0] < -1) > 20


@pytest.mark.parametrize(
    ("assignment", "launch"),
    [
        (
            "vehicle.acceleration=4",
            {"acceleration": 4, "top_speed": 6.7},
        ),  # What the drive reached.
        ("vehicle.acceleration=0.7", {"acceleration": 0.7}),
        ("vehicle.go_speed=2", {"top_speed": 2}),
        ("vehicle.length=2", {"length": 2}),
    ],
)
def test_the_declared_vehicle_decides_what_would_have_collided(tmp_path, assignment, launch):
    assert (by_geometry(**launch) != by_geometry()).sum() > 3
    assert_as_geometry_says(record(tmp_path), launch, assignment, "vehicle.crossing_length=15")


def test_a_vehicle_that_rolls_and_never_stops_is_waiting(tmp_path):
    assert_as_geometry_says(record(tmp_path, wanted=lambda time: 0.3), {"start_speed": 0.3})


def test_a_creep_is_not_taken_for_the_go(tmp_path):
    *_, tally = outcomes(record(tmp_path, wanted=lambda time: 0.3 * (time > 2)))
    assert tally.counts["moments"] == 46
    assert tally.counts["derived_collisions"] == pytest.approx(by_geometry().sum(), abs=4)


def polygon(corners):
    return {"points": [{"x": each.real, "y": each.imag} for each in corners]}


def autoware_outline(place, yaw, corners):
    """`corners` are on the road."""
    own = [(each - place) * cmath.exp(-1j * yaw) for each in corners]
    return Thing(place, yaw, label=0, changes={"shape": {"type": 2, "footprint": polygon(own)}})


def high(kind, z):
    position = {"position": {"z": z}}
    return {
        AUTOWARE: {"kinematics": {"pose_with_covariance": {"pose": position}}},
        DERIVED: {"pose": position},
        VISION: {"bbox": {"center": position}},
    }[kind]


RAIL = [16 - 2j, 24 - 2j, 24 - 2.3j, 16 - 2.3j]
WALL = [16 - 2j, 45 - 2j, 45 + 9j, 46 + 9j, 46 - 3j, 16 - 3j]
HARMLESS = {
    "a rail that is diagonal in its own frame": autoware_outline(20 - 2.1j, 0.8, RAIL),
    "a rail whose pose is on the path": autoware_outline(20 + 0j, 0, RAIL),
    "a wall round a corner": autoware_outline(30 - 2j, 0.3, WALL),
    "a post that the car passes within the margin": Thing(20 + 1.2j, size=(0.3, 0.3), label=0),
    "what can be driven under": Thing(20 + 0j, label=11),
    "what can be driven over": Thing(20 + 0j, label=10),
    "what is improbable": Thing(20 + 0j, changes={"existence_probability": 0.05}),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_what_cannot_be_hit_changes_no_outcome(tmp_path, clean, name):
    assert_as_clean(record(tmp_path, HARMLESS[name]), clean)


@pytest.mark.parametrize("kind", [AUTOWARE, DERIVED, VISION])
def test_a_sign_overhead_needs_no_label(tmp_path, clean, kind):
    sign = Thing(20 + 0j, size=(0.5, 3), label=0, changes=high(kind, 6))
    *_, tally = outcomes(record(tmp_path, sign, kind=kind))
    assert tally.counts["derived_collisions"] == clean[2].counts["derived_collisions"]


@pytest.mark.parametrize("on_the_road", [True, False])
def test_a_derived_objects_outline_may_be_in_either_frame(tmp_path, clean, on_the_road):
    corners = RAIL if on_the_road else [(each - 20 + 1j) * cmath.exp(-0.8j) for each in RAIL]
    rail = Thing(20 - 1j, 0.8, changes={"shape": {"type": 0}, "polygon": polygon(corners)})
    assert_as_clean(record(tmp_path, rail, kind=DERIVED), clean)


@pytest.mark.parametrize(("ahead", "size"), [(0.3, (5, 1.8)), (2.2, (0.4, 0.4))])
def test_the_egos_own_reflection_is_no_object(tmp_path, clean, ahead, size):
    def follows(name, car):
        car.things[-1].place = complex(car.x + ahead)

    assert_as_clean(record(tmp_path, Thing(complex(ahead), size=size), change=follows), clean)


TORN = [{"label": 10, "probability": 0.6}, {"label": 7, "probability": 0.4}]
DOUBTFUL = {
    "a parked car": Thing(20 + 0j),
    "what may be a leaf or a person": Thing(20 + 0j, changes={"classification": TORN}),
    "what is not very probable": Thing(20 + 0j, changes={"existence_probability": 0.2}),
    "a person up a hill": Thing(20 + 0j, **PEDESTRIAN, changes=high(AUTOWARE, 6)),
    "what is too high to be believed": Thing(20 + 0j, label=0, changes=high(AUTOWARE, 19)),
    "what has no size": Thing(20 + 0j, size=(NAN, 0)),
    "what has no orientation": Thing(20 + 0j, yaw=0, changes=high(AUTOWARE, NAN)),
    "a hazard": Thing(20 + 0j, label=9),
    "a rail across the path, whose pose is not": autoware_outline(
        20 + 9j, 0, [20 - 2j, 20 + 2j, 21]
    ),
    "a car that seems to run over the waiting ego": crossing_car(2, 1),
}


@pytest.mark.parametrize("name", DOUBTFUL)
def test_in_doubt_it_is_real_and_a_drive_through_it_teaches_no_outcome(tmp_path, name):
    steps, tally = experience_of(record(tmp_path, DOUBTFUL[name]), CENTRED)
    assert GO not in steps.action
    assert (tally.counts["contradicted_crossings"], tally.counts["derived_collisions"]) == (1, 0)
    assert "seem to hit something" in tally.warnings()[-1]


def twist(x):
    return {"kinematics": {"twist_with_covariance": {"twist": {"linear": {"x": x}}}}}


@pytest.mark.parametrize(
    "bad", [Thing(400j, changes=twist(NAN)), Thing(complex(NAN)), Thing(400j, yaw=NAN)]
)
def test_one_bad_object_spoils_no_other(tmp_path, clean, bad):
    assert_as_clean(record(tmp_path, bad), clean, "held NaN")


@pytest.mark.parametrize(("speed", "warning"), [(NAN, "held NaN"), (0, "bag.twist_frame")])
def test_a_velocity_that_is_missing_comes_from_the_positions(tmp_path, clean, speed, warning):
    traffic = [crossing_car(9, car.at, 11, changes=twist(speed)) for car in TRAFFIC]
    assert_as_clean(record(tmp_path, traffic=traffic), clean, warning)
    np.testing.assert_allclose(outcomes(tmp_path)[1][2:], clean[1][2:], atol=0.01)


@pytest.mark.parametrize(
    ("topic", "time", "changes", "warnings"),
    [
        ("/objects", 5, {"header": {"frame_id": "camera"}}, ["1 messages on /objects"]),
        ("/objects", 5, {"header": header(-1e6, "map")}, []),
        ("/odom", 5, {"header": header(-1e6, "map")}, ["1 messages on /odom"]),
        ("/odom", 12, {"pose": {"pose": pose(900j, 0)}}, ["1 messages on /odom"]),
        ("/odom", 12, {"twist": {"twist": {"linear": {"x": 0.0}}}}, ["1 messages on /odom"]),
        ("/odom", 12, {"twist": {"twist": {"linear": {"x": NAN}}}}, ["twist holds NaN"]),
    ],
)
def test_one_bad_message_is_left_out(tmp_path, clean, topic, time, changes, warnings):
    def change(name, car):
        return changes if (name, car.time) == (topic, time) else None

    assert_as_clean(record(tmp_path, change=change), clean, *warnings)


def oriented(z, w):
    return {"pose": {"pose": {"orientation": {"z": z, "w": w}}}}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        (lambda car: oriented(0, 0), "orientation is missing"),
        (lambda car: oriented(0.38, 0.92), "orientation disagrees"),
        (lambda car: oriented(1, 0), "orientation disagrees"),
        (lambda car: {"twist": {"twist": {"linear": {"x": 0.0}}}}, "twist disagrees"),
        (lambda car: {"twist": {"twist": {"linear": {"x": 3.6 * car.speed}}}}, "twist disagrees"),
        (lambda car: {"pose": {"pose": pose(0j, 0)}}, "twist disagrees"),
    ],
)
def test_odometry_that_contradicts_itself_is_refused_by_name(tmp_path, changes, cause):
    record(tmp_path, change=lambda name, car: changes(car) if name == "/odom" else None)
    with pytest.raises(InputError, match=f"its odometry cannot be used.*{cause}"):
        outcomes(tmp_path)


@pytest.mark.parametrize(
    "request_", [lambda time: time < 9.3, lambda time: {0: True, 11: False}.get(time)]
)
def test_a_request_may_be_repeated_or_sent_on_each_change(tmp_path, clean, request_):
    rewards, *_ = outcomes(record(tmp_path, request=request_), "vehicle.request_topic=at_yield")
    np.testing.assert_array_equal(rewards[-40:], clean[0][-40:])


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        (lambda time: False, "never true"),
        (lambda time: time < 5, "no crossing"),
        (lambda time: True if time < 2 else None, "no crossing"),
        (None, "vehicle.request_topic is /car/at_yield, but 0"),
    ],
)
def test_a_stop_without_a_request_is_no_experience(tmp_path, request_, cause):
    with pytest.raises(InputError, match=cause):
        outcomes(record(tmp_path, request=request_), "vehicle.request_topic=/car/at_yield")


def test_a_wait_behind_a_car_is_no_experience(tmp_path):
    with pytest.raises(InputError, match="behind a vehicle"):
        outcomes(record(tmp_path, Thing(7 + 0j, acceleration=1.5, at=8), traffic=[]))


def test_a_wait_at_the_front_of_a_queue_is(tmp_path):
    leader = Thing(6 + 0j, acceleration=2.5, at=1)
    *_, tally = outcomes(record(tmp_path, leader, traffic=[], wanted=lambda t: 1.5 * (2 < t < 6)))
    assert 15 < tally.counts["moments"] < 30


def test_a_car_that_waits_across_the_junction_is_no_queue(tmp_path, clean):
    assert_as_clean(record(tmp_path, Thing(14 + 3j, 2 * ACROSS)), clean)


@pytest.mark.parametrize("stale", ["message_count: ", "  message_count: 220"])
def test_counts_of_zero_in_the_metadata_are_not_believed(tmp_path, clean, stale):
    file = record(tmp_path) / "metadata.yaml"
    lines = file.read_text().splitlines()
    assert any(stale in line for line in lines)
    zeroed = (line.partition(":")[0] + ": 0" if stale in line else line for line in lines)
    file.write_text("\n".join(zeroed))
    assert_as_clean(tmp_path, clean)
