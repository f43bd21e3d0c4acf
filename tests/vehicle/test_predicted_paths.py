from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from shapely import affinity, box

from selective_replay.crossing.actions import GO, Decision
from selective_replay.datasets.rosbag2.contents import BagTopic, Contents
from selective_replay.datasets.rosbag2.plan import ODOMETRY, plan_for
from selective_replay.perception.messages import read_objects
from selective_replay.safety.shield import Shield
from selective_replay.scene.objects import PredictedPath
from selective_replay.scene.prediction import moved_on
from selective_replay.scene.scene import MAX_PREDICTED_POINTS
from selective_replay.settings.loading import load_settings
from selective_replay.settings.sections import VehicleSettings

from studies.drive_bags import AUTOWARE, PREDICTED, pose
from tests.support.bags import drive_bag, drive_past, experience_of
from tests.support.helpers import scene_with
from tests.support.rig import Rig
from tests.support.road import ACROSS, Car, Thing, message


def path(places, yaw=ACROSS, confidence=0.3, step=1):
    poses = [pose(complex(each), yaw) for each in places]
    return {"path": poses, "time_step": {"sec": step}, "confidence": confidence}


def standing(place, *paths, **changes):
    return Thing(place, ACROSS, changes={"kinematics": {"predicted_paths": paths}, **changes})


PULLING_OUT = [10 - 12j, 10 - 8j, 10 - 2j, 10 + 4j, 10 + 12j]


def test_predicted_objects_in_a_bag_train_as_tracked_ones_do(tmp_path):
    tracked = drive_bag(tmp_path / "tracked", [drive_past(3, 6)], noise=1)
    predicted = drive_bag(tmp_path / "predicted", [drive_past(3, 6)], PREDICTED, noise=1)
    np.testing.assert_equal(*(tuple(experience_of(each)[0]) for each in (tracked, predicted)))


def test_a_bag_with_both_of_autowares_topics_needs_no_choice():
    kinds = {"/odom": ODOMETRY, "/predicted": PREDICTED, "/tracked": AUTOWARE}
    contents = Contents(Counter(BagTopic(*each) for each in kinds.items()))
    chosen = [], ["bag.objects_topic=/predicted"]
    plans = (plan_for(contents, load_settings(None, each)) for each in chosen)
    assert [plan.objects for plan in plans] == ["/tracked", "/predicted"]


@pytest.mark.parametrize(
    ("paths", "goes"),
    [
        ([], True),
        ([path(PULLING_OUT)], False),
        ([path([10 - 12j] * 5, confidence=0.7), path(PULLING_OUT)], False),
        ([path(PULLING_OUT, confidence=0)], False),
        ([path(PULLING_OUT, confidence=0.001)], True),
        ([path(PULLING_OUT, step=20)], True),
        ([path(PULLING_OUT, step=0), path([np.nan, 1]), path([10])], True),
    ],
)
def test_a_standing_car_that_is_predicted_to_pull_out_holds_us(paths, goes):
    rig = Rig(kind=PREDICTED, things=[standing(10 - 12j, *paths)])
    assert (8 in rig.drive(1)) == goes


def test_a_new_prediction_withdraws_a_go():
    rig = Rig(kind=PREDICTED)
    rig.until(lambda: rig.car.x > 0.3)
    rig.car.things = [standing(10 - 12j, path(PULLING_OUT))]
    assert 0 in rig.drive(0.3)


def test_a_path_follows_its_frame_and_its_polygon():
    corners = [{"x": x, "y": y} for x, y in ((1, -1), (5, -1), (5, 1), (1, 1))]
    shape = {"type": 2, "footprint": {"points": corners}}
    car = Car(kind=PREDICTED, things=[standing(10 + 0j, path([10, 10 + 7j]), shape=shape)])
    half_turn = np.diag([-1.0, -1, 1, 1])
    objects, _ = read_objects(PREDICTED, message(PREDICTED, car.objects())).placed(
        half_turn, "object"
    )
    ((own,),) = moved_on(objects, 0.25).paths
    np.testing.assert_allclose(own.position, [-10 - 3j, -10 - 10j], atol=1e-6)
    np.testing.assert_allclose([*own.time, *own.yaw], [-0.25, 0.75, *[objects.yaw[0]] * 2])


def test_past_the_limit_the_nearest_objects_keep_their_paths():
    long = path(np.linspace(0, 1, 200) + 500j)
    rig = Rig(kind=PREDICTED, things=[standing(200 - 9 * n + 30j, *[long] * 20) for n in range(6)])
    rig.drive(0.1)
    points = rig.surroundings.views[-1].objects.path_points
    assert (points.sum(), points[0]) == (MAX_PREDICTED_POINTS, 0)


@given(
    st.floats(-25, 25), st.floats(0, 30), st.floats(-3, 3), st.floats(1, 12), st.floats(-0.6, 0.6)
)
def test_the_shield_vetoes_every_arc_that_shapely_finds_to_overlap(x, y, yaw, speed, rate):
    def arc(times):
        fine = np.linspace(0, 8, 801)
        places = complex(x, y) + speed * 0.01 * np.exp(1j * (yaw + rate * fine)).cumsum()
        return PredictedPath(times, np.interp(times, fine, places), yaw + rate * times)

    scene, vehicle = scene_with((500, 500, 0, 0)), VehicleSettings()
    scene.objects.paths[0] = (arc(np.arange(0, 8.1, 0.5)),)
    times = np.arange(0, float(vehicle.launch().times(np.array(30.0))), 0.05)
    overlaps = any(
        box(-0.9, ego - 5, 0.9, ego).intersects(
            affinity.translate(
                affinity.rotate(box(-2.5, -0.9, 2.5, 0.9), own, use_radians=True), at.real, at.imag
            )
        )
        for ego, at, own in zip(vehicle.launch().distances(times), *arc(times)[1:], strict=True)
    )
    assert Shield(vehicle, 0).safest(scene, Decision(GO)).shielded or not overlaps
