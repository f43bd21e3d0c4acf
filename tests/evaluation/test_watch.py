import io
import json
import os
from contextlib import closing

import numpy as np
import pytest
from PIL import Image, ImageColor

from selective_replay.evaluation.evaluate import load_policy
from selective_replay.evaluation.watching.captions import explanation
from selective_replay.evaluation.watching.episodes import first_tests, watch_episode
from selective_replay.evaluation.watching.film import CAUSE, HEIGHT, STATES, WIDTH, Film
from selective_replay.evaluation.watching.framing import Framing
from selective_replay.settings.loading import load_settings
from selective_replay.worlds.driving import DrivingWorld

from studies.rigs.policies import constant_policy
from tests.support.helpers import call_json, run_command

NO_SCREEN = {name: value for name, value in os.environ.items() if name != "DISPLAY"}


def shows(frame, colour):
    wanted = ImageColor.getrgb(STATES.get(colour, colour))
    colours = (each for _, each in frame.convert("RGB").getcolors())
    return any(max(abs(a - b) for a, b in zip(c, wanted, strict=True)) < 25 for c in colours)


def test_the_failures_of_evaluate_fail_again_in_a_gif(tmp_path):
    (policy := tmp_path / "go.onnx").write_bytes(constant_policy([0.5, -0.5, -1, -1, -1]))
    file, tests = tmp_path / "failures.json", ("--task", "left2", "--episodes", 10)
    summary = call_json("evaluate", policy, *tests, "--failures", file)
    assert len(json.loads(file.read_text())["episodes"]) == round(10 - 10 * summary["mean_success"])
    done = run_command("watch", policy, "--failures", file, cwd=tmp_path, env=NO_SCREEN)
    assert done.stdout.count("left2: collision") == 3
    with Image.open(tmp_path / "watch.gif") as gif:
        assert (shows(gif, "go"), shows(gif, "collision"), shows(gif, CAUSE)) == (
            True,
            False,
            False,
        )
        gif.seek(gif.n_frames - 1)
        assert (shows(gif, "collision"), shows(gif, CAUSE)) == (True, True)


def watched(policy, task, count, *assignments):
    """Yield the frames of each episode, and its film."""
    settings = load_settings(None, assignments)
    with closing(DrivingWorld(settings.sim, settings.vehicle)) as world:
        for episode in first_tests([task], count, 0):
            frames = []
            watch_episode(world, load_policy(policy, settings), settings, episode, frames.append)
            yield frames, Film(world)


def is_in_view(framing, points):
    pixels = framing.pixels(points)
    return (
        (pixels.real > 0) & (pixels.real < WIDTH) & (pixels.imag > 0) & (pixels.imag < HEIGHT)
    ).all()


@pytest.mark.parametrize("approach", [0, 30])
def test_the_ego_and_the_car_that_hits_it_are_in_the_picture_before_the_collision(approach):
    episodes = watched("go", "bend", 12, f"sim.approach={approach}")
    crashes = [frames for frames, _ in episodes if frames[-1].state == "collision"]
    assert crashes
    for frames in crashes:
        framing, hit = Framing.of(frames, complex(WIDTH, HEIGHT)), frames[-1].decision.cause
        car = [f.scene.objects.position[f.scene.objects.id == hit] for f in frames[-20:]]
        assert abs(car[-1][0] - frames[-1].scene.ego.position) < 10
        assert is_in_view(framing, np.concatenate(car))
        assert is_in_view(framing, np.array([frame.scene.ego.position for frame in frames]))


def test_a_brake_on_the_approach_is_shown_with_its_reason_and_a_ring_around_its_cause():
    for frames, film in watched("go", "left2", 1, "sim.approach=30", "driver.shield=true"):
        held = next(frame for frame in frames if frame.decision.cause is not None)
        for frame in (held, frames[-1]):
            film.show(frame)
    assert (held.state, held.scene.ego.speed > 1) == ("brake", True)
    assert explanation(held.decision) == f"the shield saw a conflict: object {held.decision.cause}"
    with Image.open(io.BytesIO(film.gif())) as gif:
        assert (shows(gif, "brake"), shows(gif, CAUSE), shows(gif, "go")) == (True, True, False)
