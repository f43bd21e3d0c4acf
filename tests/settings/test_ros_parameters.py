import pytest

from selective_replay import InputError
from selective_replay.settings.loading import load_settings, read_values

AUTOWARE = """
/**:
  ros__parameters:
    wheel_radius: 0.39
    wheel_base: 2.74
    wheel_tread: 1.63
    front_overhang: 1.0
    rear_overhang: 1.03
    left_overhang: 0.1
    right_overhang: 0.1
"""
DUMP = """
/car_1/learner:
  ros__parameters:
    autostart: true
    out: /data/run
    memory: {fifo: 7}
    qos_overrides: {/clock: {subscription: {depth: 1}}}
    start_type_description_service: true
    use_sim_time: false
"""


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "p.yaml").write_text(text)
        return tmp_path / "p.yaml"

    return save


@pytest.mark.parametrize(
    "text",
    [
        DUMP,
        "learner: {ros__parameters: {memory.fifo: 7}}",
        "car_1: {learner: {ros__parameters: {memory: {fifo: 7}}}}",
        "/**/gate: {ros__parameters: {memory.fifo: 7}}\n/**: {ros__parameters: {memory.fifo: 9}}",
        "gate: {ros__parameters: {memory.fifo: 7}}\ndriver: {ros__parameters: {memory.fifo: 7}}",
        "amcl: {ros__parameters: {seed: 3, memory.size: 1}}\n" + DUMP,
        "/**: {ros__parameters: {speed: 3, driver: ouster, costmap: {width: 3}, memory.fifo: 7}}",
    ],
)
def test_a_file_keyed_by_node_is_read_and_what_is_foreign_is_left_alone(saved, text):
    assert load_settings(saved(text)) == load_settings(None, ["memory.fifo=7"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("/**: {ros__parameters: {memory: {fiffo: 1}}}", "did you mean 'memory.fifo'"),
        ("/**: {ros__parameters: {memroy: {fifo: 1}}}", "did you mean 'memory.fifo'"),
        (
            "gate: {ros__parameters: {seed: 1}}\ndriver: {ros__parameters: {seed: 2}}",
            "differ in seed",
        ),
        (DUMP.replace("{fifo: 7}", "\n      fifo:7"), "'memory' is a group"),
        ("gate: {ros__parameters: [seed]}", "key: value"),
        (AUTOWARE.replace("2.74", "long"), "wheel_base=long"),
    ],
)
def test_a_mistake_in_what_is_ours_is_named(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        load_settings(saved(text))


def test_a_namespace_picks_its_own_vehicle_from_a_fleets_file(saved):
    file = saved(DUMP + DUMP.replace("car_1", "car_2").replace("7", "8"))
    assert [read_values(file, namespace=each)["memory.fifo"] for each in ("/car_1", "car_2")] == [
        "7",
        "8",
    ]


def test_autowares_parameters_give_the_size_unless_it_is_set(saved):
    vehicle = load_settings(saved(AUTOWARE)).vehicle
    assert (vehicle.length, vehicle.width, vehicle.centre_ahead) == (4.77, 1.83, 1.355)
    vehicle = load_settings(saved(AUTOWARE + "    vehicle.width: 2.2")).vehicle
    assert (vehicle.length, vehicle.width) == (4.77, 2.2)
