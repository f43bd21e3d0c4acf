import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from selective_replay.perception.messages import read_objects
from selective_replay.scene.footprints import Boxes, penetration
from selective_replay.scene.objects import Label

from studies.drive_bags import AUTOWARE, DERIVED, VISION, header
from tests.support.road import Thing, message


def placed(kind, thing, transform=None):
    name = "detections" if kind == VISION else "objects"
    sent = message(kind, {"header": header(0, "map"), name: [thing.fields(kind, 0, 0)]})
    transform = np.eye(4) if transform is None else transform
    return read_objects(kind, sent).placed(transform, "object" if kind == AUTOWARE else "header")[0]


@given(st.integers(0, 10**6))
def test_an_outline_of_any_shape_and_place_touches_what_shapely_says(seed):
    rng = np.random.default_rng(seed)
    count, place, yaw = rng.integers(4, 14), complex(*rng.normal(0, 3, 2)), rng.uniform(-3, 3)
    angles = (np.arange(count) + rng.uniform(0, 0.9, count)) / count
    own = rng.uniform(0.5, 8, count) * np.exp(2j * np.pi * angles) + complex(*rng.normal(0, 3, 2))
    shape = {"type": 2, "footprint": {"points": [{"x": z.real, "y": z.imag} for z in own]}}
    objects = placed(AUTOWARE, Thing(place, yaw, changes={"shape": shape}))
    corners = place + own * np.exp(1j * yaw)
    outline = shapely.Polygon(np.column_stack((corners.real, corners.imag)))
    for x, y in rng.normal(0, 6, (20, 2)):
        touches = outline.intersects(shapely.box(x - 2, y - 1, x + 2, y + 1))
        assert (penetration(Boxes(complex(x, y), 1, 2 + 1j), objects)[0] > 0) == touches


def guess(name, score):
    return {"hypothesis": {"class_id": name, "score": score}}


@pytest.mark.parametrize(
    ("kind", "changes", "label"),
    [
        (DERIVED, {"classification": 4}, Label.PEDESTRIAN),
        (DERIVED, {"classification": 10}, Label.UNKNOWN),
        (VISION, {"results": [guess("Person", 0.9)]}, Label.PEDESTRIAN),
        (VISION, {"results": [guess("vehicle.bus.rigid", 0.9)]}, Label.BUS),
        (VISION, {"results": [guess("car", 0.6), guess("cyclist", 0.3)]}, Label.BICYCLE),
        (VISION, {"results": [guess("7", 0.0)]}, Label.UNKNOWN),
        (AUTOWARE, {"classification": [{"label": 200, "probability": 1.0}]}, Label.UNKNOWN),
    ],
)
def test_each_messages_classes_are_read(kind, changes, label):
    assert placed(kind, Thing(9 + 0j, changes=changes)).label.tolist() == [label]


def test_a_stated_acceleration_and_turn_rate_are_used_and_zeros_are_not():
    rates = {
        "twist_with_covariance": {"twist": {"angular": {"z": 0.3}}},
        "acceleration_with_covariance": {"accel": {"linear": {"x": -2.0, "y": 3.0}}},
    }
    stated = placed(AUTOWARE, Thing(9 + 0j, 2.0, 10, changes={"kinematics": rates}))
    np.testing.assert_allclose([stated.acceleration, stated.turn_rate], [[-2], [0.3]])
    silent = placed(AUTOWARE, Thing(9 + 0j, 2.0, 10))
    assert np.isnan([silent.acceleration, silent.turn_rate]).all()


def test_a_box_in_a_cameras_axes_gets_its_footprint_and_not_its_side_view():
    optical = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]])
    box = {"center": {"position": {"x": 1.0, "z": 20.0}}, "size": {"x": 1.8, "y": 1.5, "z": 4.5}}
    objects = placed(VISION, Thing(0j, changes={"bbox": box}), optical)
    assert (objects.position[0], objects.length[0], objects.width[0]) == (20 - 1j, 1.8, 4.5)
    assert np.cos(objects.yaw[0]) == pytest.approx(0)
