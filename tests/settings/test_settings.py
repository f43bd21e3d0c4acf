import pytest

from selective_replay import SHARE, InputError
from selective_replay.settings.documents import dotted_fields
from selective_replay.settings.loading import load_settings, parameter_file
from selective_replay.settings.model import Settings
from selective_replay.settings.traits import Trait
from selective_replay.worlds.tasks import load_task, load_tasks

from tests import ROOT

CLEAN = "seed: 10\nmemory:\n  strategy: coverage\n  fifo: 1000000\nlearner:\n  dropout: 0.001\n"


def from_file(tmp_path, text):
    (tmp_path / "s.yaml").write_text(text, "utf-8")
    return load_settings(tmp_path / "s.yaml")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.upper(),
        CLEAN.replace("1000000", "1e6").replace("0.001", "1e-3").replace(": 10\n", ": 010\n"),
        "seed: 10.0\nmemory.strategy: coverage\nmemory.fifo: 1_000_000\nlearner.dropout: '.001'",
    ],
)
def test_a_file_as_people_type_it_reads_like_the_clean_one(tmp_path, text):
    assert from_file(tmp_path, text) == from_file(tmp_path, CLEAN) != Settings()


def test_assignments_are_read_as_meant_and_override_a_file():
    given = ["memory.fifo=1e6", "learner.learning_rate=1e-3", "driver.exploration=1"]
    given += ["curriculum.tasks=[left, right]", "curriculum.episodes=[2e3,5]", "memory.budget=1MiB"]
    settings = load_settings(SHARE / "config" / "fifo.yaml", given)
    assert (settings.memory.fifo, settings.memory.episodic) == (10**6, 0)
    assert (settings.learner.learning_rate, settings.driver.exploration) == (0.001, 1.0)
    assert settings.curriculum.stages() == [("left", 2000), ("right", 5)]
    assert settings.memory.budget == 2**20


@pytest.mark.parametrize(
    ("assignment", "cause"),
    [
        ("memory.stratgy=reward", "did you mean 'memory.strategy'"),
        ("strategy=reward", "did you mean 'memory.strategy'"),
        ("memory.strategy=covrage", "did you mean 'coverage'"),
        ("memory=5", "is a group"),
        ("seed", "KEY=VALUE"),
        ("seed=1.5", "seed=1.5"),
        ("seed=1e999999", "whole number"),
        ("learner.dropout=nan", "learner.dropout"),
        ("learner.dropout=0,5", "learner.dropout=0,5"),
        ("curriculum.episodes=[1,2]", "2 numbers for 10 tasks"),
        ("curriculum.episodes=-1", "curriculum.episodes=-1"),
        ("curriculum.tasks=[left", "not valid YAML"),
        ("memory.budget=big", "not a size"),
    ],
)
def test_a_bad_assignment_is_named(assignment, cause):
    with pytest.raises(InputError, match=cause):
        load_settings(None, [assignment])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("seed: 1\nseed: 2", "given twice"),
        ("memory.fifo: 1\nMemory: {fifo: 2}", "given twice"),
        ("- seed", "key: value"),
        ("memroy:\n  fifo: 1", "did you mean 'memory.fifo'"),
        ("/**:\n  ros__parameters: {seed: 1}\nseed: 2", "outside of any node"),
        pytest.param("#" * 70_000, "limit of 64 KiB", id="large"),
    ],
)
def test_a_bad_file_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        from_file(tmp_path, text)


def test_written_settings_read_back_the_same(tmp_path):
    settings = load_settings(None, ["curriculum.tasks=a: b/é.yaml", "learner.learning_rate=1e-7"])
    assert from_file(tmp_path, parameter_file(settings.flat())) == settings


def test_every_setting_is_described_and_the_shipped_files_load():
    assert all(field.description for field in dotted_fields(Settings).values())
    shipped = {path.stem: load_settings(path) for path in (SHARE / "config").glob("*.yaml")}
    assert shipped["sim"] == Settings() != shipped["unlimited"]


@pytest.mark.parametrize(
    "assignment", ["memory.strategy=coverage", "driver.encoder=path_time", "driver.encoder=objects"]
)
def test_a_setting_changes_only_itself(assignment):
    name, value = assignment.split("=")
    assert load_settings(None, [assignment]).flat() == Settings().flat() | {name: value}


@pytest.mark.parametrize(
    ("preset", "saved"), [("objects", "format_2_objects"), ("dense", "format_2")]
)
def test_an_older_learners_file_gives_the_values_that_its_release_saved(preset, saved):
    shortened = {"hidden", "updates_per_transition", "warm_up", "export_every"}
    now = load_settings(SHARE / "config" / f"{preset}.yaml")
    then = load_settings(ROOT / "tests" / "saved" / saved / "settings.yaml")
    assert now.learner.model_dump(exclude=shortened) == then.learner.model_dump(exclude=shortened)
    assert now.flat(Trait.MEANING) == then.flat(Trait.MEANING)
    assert (now.memory.precision, then.learner.weight_decay) == (then.memory.precision, 0)


def test_a_setting_that_has_gone_is_named_unless_a_run_saved_it(tmp_path, capsys):
    load_settings(ROOT / "tests" / "saved" / "format_2" / "settings.yaml")
    assert not capsys.readouterr().err
    assert from_file(tmp_path, "vehicle:\n  merge_seconds: 1") == Settings()
    assert load_settings(None, ["experiment.recall=false"]) == Settings()
    assert capsys.readouterr().err.count("is no longer a setting") == 2


def test_what_a_resumed_run_may_change_gives_no_meaning_or_shape_to_what_it_stored():
    changeable = set(Settings.names(Trait.CHANGEABLE))
    assert {"run.jobs", "driver.shield"} <= changeable >= set(Settings.names(Trait.ONE_START))
    assert changeable.isdisjoint(Settings.names(Trait.MEANING | Trait.SHAPE | Trait.CAPACITY))


def test_tasks_are_found_by_name_or_file_and_mistakes_are_named(tmp_path):
    (own := tmp_path / "left.yaml").write_bytes(b"\xef\xbb\xbfManoeuvre: LEFT\r\nlanes: 2.0\r\n")
    assert load_task(str(own)) == load_task("Left2")
    with pytest.raises(InputError, match="two different tasks"):
        load_tasks(["left", str(own)])
    with pytest.raises(InputError, match="did you mean 'challenge'"):
        load_task("chalenge")
    own.write_text("lanes: 2")
    with pytest.raises(InputError, match="'manoeuvre' is missing"):
        load_task(str(own))
