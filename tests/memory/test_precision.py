import numpy as np
import pytest

from selective_replay import InputError, ReplayMemory

from tests.support.helpers import numbered_rows


def stored(values, **storage):
    memory = ReplayMemory((1,), fifo=len(values), episodic=0, **storage)
    observation = np.array(values)[:, None]
    both = {"observation": observation, "next_observation": observation}
    memory.add(**numbered_rows(0, len(values)) | both)
    kept, batch = memory.fifo.contents(), memory.sample(9)
    assert batch.observation.dtype == batch.next_observation.dtype == np.float32
    assert np.array_equal(batch.next_observation, kept.observation[batch.id])
    return kept.observation[:, 0]


@pytest.mark.parametrize("bounds", [(-1, 1), (-1, 2), (-0.3, 7), (2, 5), (-4, 0)])
def test_uint8_is_within_half_a_level_over_its_whole_range(bounds):
    values = np.linspace(*bounds, 2000, dtype=np.float32)
    error = stored(values, precision="uint8", observation_range=bounds) - values
    assert abs(error).max() <= 0.501 * (bounds[1] - bounds[0]) / 254


def test_uint8_keeps_pixels_and_zeros_exactly():
    assert stored(range(256), precision="uint8").tolist() == list(range(256))
    assert stored([0], precision="uint8", observation_range=(-0.3, 7)) == [0]


def test_float16_keeps_three_digits():
    values = np.linspace(-60000, 60000, 999)
    np.testing.assert_allclose(stored(values, precision="float16"), values, rtol=5e-4)


def test_float32_keeps_values_whose_squares_overflow():
    assert stored([3e38]) == np.float32(3e38)


@pytest.mark.parametrize(("precision", "value"), [("uint8", -1), ("uint8", 256), ("float16", 1e5)])
def test_a_value_that_does_not_fit_is_refused(precision, value):
    with pytest.raises(InputError, match=f"observation {value:g} is out of range"):
        stored([0, value], precision=precision)


@pytest.mark.parametrize("bounds", [(1, 1), (2, 1), (0, np.nan), (0, np.inf), (1,)])
def test_an_empty_or_endless_range_is_refused(bounds):
    with pytest.raises(InputError, match="observation_range"):
        ReplayMemory((1,), precision="uint8", observation_range=bounds)


@pytest.mark.parametrize(("precision", "gain"), [("float16", 1.9), ("uint8", 3.5)])
def test_a_budget_holds_more_compact_rows(precision, gain):
    plain, compact = (
        ReplayMemory((103,), budget=2**20, precision=p) for p in ("float32", precision)
    )
    assert compact.episodic.capacity > gain * plain.episodic.capacity
    assert compact.nbytes <= 2**20
