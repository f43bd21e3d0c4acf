import json
import os

from PIL import Image, ImageColor

from selective_replay.evaluation.watching.film import STATES

from studies.rigs.policies import constant_policy
from tests.support.helpers import call_json, run_command

NO_SCREEN = {name: value for name, value in os.environ.items() if name != "DISPLAY"}


def shows(frame, state):
    wanted = ImageColor.getrgb(STATES[state])
    colours = (colour for _, colour in frame.convert("RGB").getcolors())
    return any(max(abs(a - b) for a, b in zip(c, wanted, strict=True)) < 25 for c in colours)


def test_the_failures_of_evaluate_fail_again_in_a_gif(tmp_path):
    (policy := tmp_path / "go.onnx").write_bytes(constant_policy([0.5, -0.5, -1, -1, -1]))
    file, tests = tmp_path / "failures.json", ("--task", "left2", "--episodes", 10)
    summary = call_json("evaluate", policy, *tests, "--failures", file)
    assert len(json.loads(file.read_text())["episodes"]) == round(10 - 10 * summary["mean_success"])
    done = run_command("watch", policy, "--failures", file, cwd=tmp_path, env=NO_SCREEN)
    assert done.stdout.count("left2: collision") == 3
    with Image.open(tmp_path / "watch.gif") as gif:
        assert (shows(gif, "going"), shows(gif, "collision")) == (True, False)
        gif.seek(gif.n_frames - 1)
        assert shows(gif, "collision")
