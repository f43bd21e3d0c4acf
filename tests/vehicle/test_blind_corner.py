"""A real vehicle's classes at a corner that hides the road."""

from contextlib import closing

import numpy as np
import pytest

from selective_replay import InputError
from selective_replay.agent.peeking import CREEPING, EDGING
from selective_replay.crossing.actions import GO, Decision, Result
from selective_replay.datasets.rosbag2.codec import described, encode
from selective_replay.datasets.rosbag2.plan import ODOMETRY
from selective_replay.datasets.rosbag2.writer import BagWriter
from selective_replay.perception.messages.occupancy_grid import OCCUPANCY_GRID, read_grid

from tests.support.bags import experience_of
from tests.support.blind_corner import BlindCar, grid_fields
from tests.support.rig import Rig
from tests.support.road import STEP, Car, merged, message

GRID = "vehicle.visibility_topic=grid"
TOO_SOON_TO_SEE = 2.5
"""When a car arrives that a vehicle which sets off at once does not see in time."""


def cross(car, *assignments, grids=False, foreign=False):
    """Return the reasons for which the car was held back on its way across."""
    rig = Rig("vehicle.crossing_length=20", "vehicle.deceleration=1.5", *assignments)
    rig.car, rig.answers, reasons = car, not foreign, set()
    while car.x < 20 and not car.hits:
        assert car.time < 25
        if grids and car.objects_due:
            rig.surroundings.add_grid("", message(OCCUPANCY_GRID, car.grid()))
        rig.drive(STEP)
        if foreign and rig.questions:
            rig.pilot.answer(rig.questions[-1].id, Decision(GO))
        reasons.add(rig.crossing.command.reason)
    return reasons


@pytest.mark.parametrize("foreign", [False, True])
def test_it_creeps_past_a_parked_van_with_no_grid(foreign):
    car = BlindCar.meeting([TOO_SOON_TO_SEE], deceleration=1.5)
    assert CREEPING in cross(car, foreign=foreign)
    assert not car.hits


@pytest.mark.parametrize("grids", [False, True])
def test_only_a_grid_knows_of_a_wall(grids):
    car = BlindCar.meeting([TOO_SOON_TO_SEE], van=False, deceleration=1.5)
    cross(car, *[GRID] * grids, grids=grids)
    assert bool(car.hits) != grids


def test_a_missing_grid_is_no_clear_view_and_no_reason_to_wait_for_ever():
    assert not {CREEPING, EDGING} & cross(Car())
    assert EDGING in cross(Car(), GRID)


def test_a_late_grid_counts_as_missing_and_is_named():
    rig, free = Rig(GRID, answers=False), np.ones((300, 300))
    rig.drive(0.2)
    rig.surroundings.add_grid("", message(OCCUPANCY_GRID, grid_fields(0.2, free, -75 - 75j)))
    rig.drive(0.3)
    assert not rig.pilot.warnings()
    assert np.abs(rig.questions[-1].scene.hidden.position).min() > 50
    rig.drive(0.5)
    assert "no recent grid" in rig.pilot.warnings()[0]
    with pytest.raises(InputError, match=r"stamp is -0\.8 s"):
        rig.surroundings.add_grid("", message(OCCUPANCY_GRID, grid_fields(0.2, free, -75 - 75j)))


def test_a_grid_is_read_in_its_own_pose_and_only_free_cells_are_seen():
    values = np.array([[1, 42, 43, 50], [0, -1, 58, 99]])
    grid = read_grid(message(OCCUPANCY_GRID, grid_fields(0, values, 10 + 5j, np.pi / 2)))
    cells = 10 + 5j + 0.5j * (np.arange(4) + 0.5 + 1j * (np.arange(2)[:, None] + 0.5))
    assert grid.hides(cells, cells[0, 0]).tolist() == [[0, 0, 1, 1], [0, 1, 1, 1]]
    assert grid.hides(cells[0, 0] + np.array([50j, -50j]), cells[0, 0]).tolist() == [1, 0]
    assert grid.hides(cells, 0j).all()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"info": {"width": 3}}, "3 x 2 has 4 values"),
        ({"info": {"width": 0}}, "needs 1 to 4,000,000 cells"),
        ({"info": {"width": 2**31, "height": 2**31}}, "needs 1 to 4,000,000 cells"),
        ({"info": {"resolution": 0.0}}, "resolution"),
        ({"info": {"resolution": np.nan}}, "resolution"),
        ({"info": {"origin": {"position": {"x": np.nan}}}}, "origin holds NaN"),
    ],
)
def test_a_malformed_grid_is_refused_with_its_cause(changes, cause):
    with pytest.raises(InputError, match=cause):
        read_grid(message(OCCUPANCY_GRID, merged(grid_fields(0, np.ones((2, 2)), 0j), changes)))


def test_a_bag_gives_no_label_where_the_junction_itself_was_never_seen(tmp_path):
    def safe_labels(name, value):
        car, values = Car(), np.ones((80, 80))
        values[:, 48:54] = value
        kinds = {"/odom": ODOMETRY, "/objects": car.kind, "/grid": OCCUPANCY_GRID}
        topics = {topic: described(topic, kind) for topic, kind in kinds.items()}
        with closing(BagWriter(tmp_path / name, topics.values(), "mcap", 2**30)) as writer:
            while car.time < 14:
                car.step(8.0 * (car.time > 4))
                grid = grid_fields(car.time, values, -20 - 20j)
                due = [car.odometry(), *(car.objects(), grid) * car.objects_due]
                for topic, fields in zip(kinds, due, strict=False):
                    writer.write(topics[topic], round(car.time * 1e9), encode(kinds[topic], fields))
        rows = experience_of(tmp_path / name, GRID, "vehicle.centre_ahead=0")[0]
        return (rows.derived & (rows.result == Result.SUCCESS)).sum()

    assert safe_labels("seen", 1) > 10
    assert safe_labels("unseen", 50) == 0
    with pytest.raises(InputError, match="visibility_topic is other, but 0 such topics"):
        experience_of(tmp_path / "seen", "vehicle.visibility_topic=other")
