"""Drives whose right answers follow from geometry, and some whose answers SUMO gives."""

import cmath

import numpy as np
import pytest

from selective_replay.agent.encoders import path_time
from selective_replay.crossing.actions import GO, Result
from selective_replay.settings.loading import load_settings

from studies.derived_outcomes import compare, rates, stops_in
from studies.drive_bags import AUTOWARE, DERIVED, LIDAR, START, VEHICLE, VISION, transform
from tests.support.bags import WAITED, drive_bag, drive_past, experience_of

# The ego is in the cars' lane from 2.0 to 3.1 s after going, and a car is in its way for 0.45 s.
DRIVE = drive_past(6.0)
HIT, CLEAR = (3.0, 4.0), ((0.2, 2.4), (4.6, 8.1))


def moments_in(folder, *assignments):
    (moments,) = stops_in(folder, load_settings(None, [VEHICLE, *assignments]))
    return moments


def results(moments, first, last):
    within = (m for m in moments if first - 0.1 < m.time - START < last + 0.1)
    return {each.going and each.going.result for each in within}


def assert_as_geometry_says(moments):
    assert results(moments, *HIT) == {Result.COLLISION}
    assert [results(moments, *span) for span in CLEAR] == [{Result.SUCCESS}] * 2


@pytest.mark.parametrize("noise", [0, 1])
@pytest.mark.parametrize("kind", [AUTOWARE, DERIVED, VISION])
def test_each_kind_of_object_gives_both_sides_of_the_gap(tmp_path, kind, noise):
    moments = moments_in(drive_bag(tmp_path, [DRIVE], kind, noise))
    assert moments[-1].time - START == pytest.approx(WAITED * 0.2, abs=0.03)
    assert_as_geometry_says(moments)


@pytest.mark.parametrize("kind", [AUTOWARE, DERIVED, VISION])
def test_a_recorded_scene_encodes_as_the_true_one(tmp_path, kind):
    moments = moments_in(drive_bag(tmp_path, [DRIVE], kind))[-30:]
    truth = [path_time(scene) for scene in DRIVE.scenes[WAITED - 29 : WAITED + 1]]
    assert np.ptp(truth, axis=0).max() > 0.5
    np.testing.assert_allclose([path_time(each.scene) for each in moments], truth, atol=0.03)


def test_a_moving_transform_is_followed(tmp_path):
    def through_a_turning_mast(recorded):
        yield from recorded[1:]
        for time in np.arange(0, 15, 0.05):
            back = LIDAR * cmath.exp(-0.2j * time)
            yield time, "/tf", transform(time, "base_link", "mast", 0j, 0.2 * time)
            yield time, "/tf", transform(time, "mast", "/lidar", back, -0.2 * time)

    assert_as_geometry_says(moments_in(drive_bag(tmp_path, [DRIVE], change=through_a_turning_mast)))


def dropping(name, first, last):
    return lambda recorded: [r for r in recorded if r[1] != name or not first < r[0] < last]


def test_moments_whose_future_was_not_seen_are_skipped(tmp_path):
    moments = moments_in(drive_bag(tmp_path, [DRIVE], change=dropping("/objects", 5.4, 6.8)))
    assert results(moments, 1.0, 6.0) == {None}
    assert results(moments, 7.0, 8.0) == {Result.SUCCESS}


def test_a_crossing_with_a_gap_in_the_odometry_is_left_out(tmp_path):
    folder = drive_bag(tmp_path, [DRIVE, DRIVE], change=dropping("/odom", 9, 10))
    assert experience_of(folder)[1].counts["crossings"] == 1


def test_the_vehicles_size_decides_what_is_hit(tmp_path):
    folder = drive_bag(tmp_path, [DRIVE])
    hits = [
        sum(bool(m.going) and m.going.result is Result.COLLISION for m in moments_in(folder, size))
        for size in ("vehicle.length=2", "vehicle.length=5", "vehicle.margin=1.5")
    ]
    assert 0 < hits[0] < hits[1] < hits[2]


def test_derived_rows_are_marked_and_can_be_left_out(tmp_path):
    folder = drive_bag(tmp_path, [DRIVE] * 3)
    steps, tally = experience_of(folder)
    plain, _ = experience_of(folder, "bag.derive=false")
    assert set(steps.action[steps.derived]) == {GO}
    assert steps.reward[steps.derived].min() < -1 < 0 < steps.reward[steps.derived].max()
    np.testing.assert_array_equal(steps.observation[~steps.derived], plain.observation)
    assert (np.count_nonzero(plain.action == GO), plain.derived.any()) == (3, False)
    assert tally.warnings() == []


def test_a_wrong_twist_frame_is_noticed(tmp_path):
    _, tally = experience_of(drive_bag(tmp_path, [DRIVE]), "bag.twist_frame=header")
    assert "check bag.twist_frame" in tally.warnings()[0]


@pytest.mark.slow
def test_derived_outcomes_agree_with_sumo():
    _, collisions, agree, caught, skipped = rates(compare("challenge", 700, count=6, moments=150))
    assert collisions > 30
    assert min(agree, caught) > 0.93
    assert skipped < 0.15
