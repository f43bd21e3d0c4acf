"""No command writes over what is not ours to replace."""

import pytest

from tests.support.helpers import TINY_RUN, call, call_json, refusal

MINE = b"a: the user's own\n"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    call_json("train", *TINY_RUN, "--out", out := tmp_path_factory.mktemp("run"))
    return out


@pytest.mark.parametrize(
    "name",
    ["policy.onnx", "metrics.csv", "settings.yaml", "summary.json", "report.html", "bag/a.mcap"],
)
@pytest.mark.parametrize("command", ["train", "up", "merge"])
def test_a_new_run_leaves_the_users_files_alone(run, tmp_path, command, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(MINE)
    words = ["memory", "merge", run] if command == "merge" else [command, *TINY_RUN]
    said = refusal(tmp_path, *words, "bag.record=true", "--out", tmp_path)
    assert f"{tmp_path / name.partition('/')[0]} exists" in said


def test_a_run_may_share_its_folder_with_other_files(tmp_path):
    (tmp_path / "notes.txt").write_bytes(MINE)
    call_json("train", *TINY_RUN, "--out", tmp_path)
    assert (tmp_path / "notes.txt").read_bytes() == MINE


@pytest.mark.parametrize("name", ["metrics.csv", "summary.json", "curves.png", "report.html"])
def test_an_experiment_leaves_the_users_files_alone(tmp_path, name):
    (tmp_path / name).write_bytes(MINE)
    assert name in refusal(tmp_path, "experiment", "gridworld", "--quick", "--out", tmp_path)


def writing(run):
    once = "--task", "left", "--episodes", 1
    return {
        "html": ("report", run, "--out"),
        "json": ("evaluate", "go", *once, "--failures"),
        "gif": ("watch", "go", *once, "--out"),
    }


@pytest.mark.parametrize("kind", ["html", "json", "gif"])
def test_an_output_replaces_only_its_own_kind(run, tmp_path, kind):
    command, file = writing(run)[kind], tmp_path / f"out.{kind}"
    for content in (MINE, (run / "policy.onnx").read_bytes(), (run / "summary.json").read_bytes()):
        file.write_bytes(content)
        assert f"{file} exists" in refusal(tmp_path, *command, file)
    file.unlink()
    assert [call(*command, file).returncode for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("kind", ["html", "json"])
def test_a_policy_is_never_an_output(run, kind):
    assert "exists" in refusal(run, *writing(run)[kind], run / "policy.onnx")
