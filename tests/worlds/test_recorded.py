import csv
import json
from contextlib import closing

import gymnasium
import numpy as np
import pytest
from PIL import Image
from shapely import LineString, affinity, box

from selective_replay.worlds.recorded.world import RecordedWorld
from selective_replay.worlds.tasks import task_contents

from tests.support.helpers import TINY_RUN, call, call_json, refusal, run_json
from tests.support.tracks import (
    UTM,
    User,
    cross_traffic,
    dlr_file,
    interaction_file,
    stop_and_go,
    straight,
    task_file,
)

pytestmark = pytest.mark.slow  # Each runs whole commands.

LEFT_TURN = [-8j, *(-7.5 - 4j + 7.5 * np.exp(1j * np.linspace(0, np.pi / 2, 30))), -50 + 3.5j]
RIGHT_TURN = [-8j, *(6 - 6j - 6 * np.exp(-1j * np.linspace(0, np.pi / 2, 30))), 50]


@pytest.fixture
def task(tmp_path):
    interaction_file(tmp_path / "tracks.csv", cross_traffic())
    return task_file(tmp_path / "real.yaml", "tracks.csv")


def logged(policy, task, episodes, *further):
    log = task.with_name("log.csv")
    call_json("evaluate", policy, "--task", task, "--episodes", episodes, "--log", log, *further)
    with log.open() as file:
        return list(csv.DictReader(file))


def footprint(centre, yaw, length, width):
    shape = affinity.rotate(box(-length / 2, -width / 2, length / 2, width / 2), yaw, (0, 0), True)
    return affinity.translate(shape, centre.real, centre.imag)


def brakes_in_time(user, time, history):
    """Let someone who drives straight react 0.5 s after the ego is in their lane, and brake."""
    at, velocity, yaw = user.state(time)
    ahead, speed = np.exp(1j * yaw), abs(velocity)
    own = [
        (when, (centre - at) / ahead, pace)
        for when, centre, heading, pace in history
        if abs(((centre - at) / ahead).imag) < 0.8
        and (heading / ahead).real > np.cos(np.radians(15))
    ]
    if not own or own[-1][0] != time or own[-1][1].real < 0:
        return False
    place, ego = -speed * (time - own[0][0]), own[-1][1].real
    for now in np.arange(own[0][0], time + 8, 0.02):
        speed = max(0, speed - 0.02 * 3.4 * (now > own[0][0] + 0.5))
        place, ego = place + 0.02 * speed, ego + 0.02 * own[-1][2] * (now > time)
        if now > time and ego - place < own[-1][1].real - 0.05:
            return False
    return True


def collides(users, path, went, grown, acceleration=2.6, length=5.0):
    """A roll-out in Shapely, from the users' true motion and not from the file."""
    line, excused, distance, speed = LineString([(p.real, p.imag) for p in path]), set(), 0, 0
    history = []
    for time in went + np.arange(0, 20, 0.02):
        if distance > 30:
            break
        back, centre, front = (
            complex(*line.interpolate(max(0, distance + d)).coords[0]) for d in (-0.1, 0, 0.1)
        )
        history.append((time, centre, (front - back) / abs(front - back), speed))
        for user in users:
            if user.begin <= time <= user.end and abs(user.place(time) - centre) < 9:
                at, _, yaw = user.state(time)
                ego = footprint(centre, np.angle(front - back), length + grown, 1.8 + grown)
                if user.name not in excused and ego.intersects(footprint(at, yaw, *user.size)):
                    if not brakes_in_time(user, time, history):
                        return True
                    excused.add(user.name)
        faster = min(8, speed + 0.02 * acceleration)
        distance, speed = distance + 0.01 * (speed + faster), faster
    return False


@pytest.mark.parametrize(
    ("path", "ego"),
    [
        ((-8j, 40j), {}),
        (LEFT_TURN, {}),
        (RIGHT_TURN, {}),
        ((-8j, 40j), {"acceleration": 1.0, "length": 8.0}),
    ],
    ids=["forward", "left", "right", "a slow van"],
)
def test_logged_results_agree_with_an_independent_roll_out(tmp_path, path, ego):
    dlr_file(tmp_path / "tracks.csv", users := [straight("z", 0, 90j, 1, 1), *cross_traffic()])
    task = task_file(tmp_path / "real.yaml", "tracks.csv", np.array(path) + UTM, span=[0, 120])
    lines = logged("random", task, 40, *(f"vehicle.{name}={value}" for name, value in ego.items()))
    sure = []
    for line in lines:
        small, large = (collides(users, path, float(line["went"]), g, **ego) for g in (-0.3, 0.3))
        if small == large:
            assert (line["result"] == "collision") == small, line
            sure.append(small)
    assert len(sure) >= 34 and 3 <= sum(sure) <= len(sure) - 3


@pytest.mark.parametrize(
    ("catches_up", "speed", "result"),
    [(3.5, 33, "collision"), (4.6, 38, "collision"), (4.6, 12, "success"), (3.5, 25, "success")],
)
def test_a_hit_from_behind_counts_if_ordinary_braking_would_not_have_avoided_it(
    tmp_path, catches_up, speed, result
):
    covered = 1.3 * min(catches_up, 8 / 2.6) ** 2 + 8 * max(0, catches_up - 8 / 2.6)
    follower = straight("1", catches_up - 0.2, 1j * (covered - 8 - 7), 1j * speed, 2)
    interaction_file(tmp_path / "tracks.csv", [follower, straight("2", 0, 30, 0, 25.42)])
    task = task_file(tmp_path / "real.yaml", "tracks.csv", span=[0, 25.41])
    assert [line["result"] for line in logged("go", task, 1, "sim.timeout=19.99")] == [result]


def test_those_of_the_own_approach_are_left_out_but_no_one_else(tmp_path):
    own = [stop_and_go(f"own{n}", 9 * n) for n in range(6)]
    interaction_file(tmp_path / "tracks.csv", [*own, straight("far", 0, 30, 0, 60)])
    task = task_file(tmp_path / "real.yaml", "tracks.csv")
    assert {line["result"] for line in logged("go", task, 20)} == {"success"}
    walker = User("walker", 0, 60, lambda t: -7j + t / 100 * 1j, "pedestrian", (0.5, 0.5))
    interaction_file(tmp_path / "tracks.csv", [*own, walker])
    assert {line["result"] for line in logged("go", task, 20)} == {"collision"}


def test_whole_episodes_lie_in_the_span_and_waiting_never_goes(task):
    task_file(task, "tracks.csv", span=[40, 80])
    lines = logged("wait", task, 30)
    assert [line["episode"] for line in lines] == list(map(str, range(30)))
    assert {(line["task"], line["went"], line["result"]) for line in lines} == {
        ("real", "", "timeout")
    }
    starts = [float(line["start"]) for line in lines]
    assert 40 <= min(starts) < 43 and 51 < max(starts) <= 80 - 25.4


QUICK, LONGEST_EPISODE = "sim.timeout=1", 6.4


@pytest.fixture
def trained(task, monkeypatch):
    """Run `train`. Return the stretches that its training and its tests met, and what it said."""
    starts, reset = [], RecordedWorld.reset

    def noting(*arguments):
        starts.append((scene := reset(*arguments)).time)
        return scene

    def train():
        monkeypatch.setattr(RecordedWorld, "reset", noting)
        short = f"curriculum.tasks={task}", "curriculum.episodes=20", "learner.warm_up=1e6"
        done = call("train", *TINY_RUN, *short, QUICK, "--out", task.parent / "run")
        assert (done.returncode, len(starts)) == (0, 25), done.stderr
        parts = starts[:20], starts[20:]
        return *((min(each), max(each) + LONGEST_EPISODE) for each in parts), done.stderr

    return train


@pytest.mark.parametrize(
    ("seconds", "spans", "cut"),
    [(120, {}, 78.6), (22, {}, 10.3), (120, {"span": [0, 50], "test_span": [50, 120]}, 50)],
    ids=["the last third", "half of a short one", "as asked"],
)
def test_train_is_scored_on_traffic_that_it_has_not_met(task, trained, seconds, spans, cut):
    interaction_file(task.with_name("tracks.csv"), cross_traffic(seconds))
    task_file(task, "tracks.csv", **spans)
    training, test, said = trained()
    assert cut - 10 < training[1] <= test[0] < cut + 20
    assert "warning" not in said
    evaluated = [float(line["start"]) for line in logged("go", task, 5, QUICK)]
    assert min(evaluated) == test[0]


def test_tests_are_held_out_of_the_traffic_and_not_of_an_empty_end(task, trained):
    interaction_file(
        task.with_name("tracks.csv"), [*cross_traffic(), straight("z", 400, 999, 0, 1)]
    )
    training, test, _ = trained()
    assert training[1] <= test[0] < test[1] < 120


@pytest.mark.parametrize(
    ("seconds", "spans", "advice"),
    [(120, {"span": [0, 40]}, "a test_span too"), (12, {}, "too short to hold a part out")],
)
def test_train_refuses_tests_that_would_meet_its_training(task, seconds, spans, advice):
    interaction_file(task.with_name("tracks.csv"), cross_traffic(seconds))
    task_file(task, "tracks.csv", **spans)
    train = "train", *TINY_RUN, QUICK, "--out", task.parent / "run"
    said = refusal(task.parent, *train, f"curriculum.tasks={task}")
    assert "task real would be tested on traffic that this run trains on" in said and advice in said


@pytest.mark.parametrize("setting", ["curriculum.tasks=[{},{}]", "evaluation.inherited_tasks={1}"])
def test_train_refuses_tests_that_would_meet_another_tasks_training(task, setting):
    other = task_file(task.with_name("other.yaml"), "tracks.csv", span=[0, 40], test_span=[80, 120])
    task_file(task, "tracks.csv", span=[20, 60])
    train = "train", *TINY_RUN, f"curriculum.tasks={other}", setting.format(other, task)
    lengths = ["curriculum.episodes=[5,0]"] * setting.startswith("curriculum")
    said = refusal(task.parent, *train, *lengths, "--out", task.parent / "run")
    assert "task real would be tested" in said and "that other does not train on" in said


def test_train_says_so_if_a_test_span_asks_for_its_training_traffic(task, trained):
    task_file(task, "tracks.csv", span=[0, 40], test_span=[0, 40])
    training, test, said = trained()
    assert training[0] < 5 and 32 < training[1] <= 40 and test[1] <= 40
    assert "task real is tested on traffic that this run trains on" in said


def test_commands_name_what_was_left_out_once_and_take_an_id_as_it_was_saved(task):
    tracks, out = task.with_name("tracks.csv"), task.with_name("made.yaml")
    users = [*cross_traffic(), stop_and_go("170.0", 20), straight("3", 9, 0, 1, 0)]
    interaction_file(tracks, users)
    made = call("task", "from-tracks", tracks, "--track", "170.0", "--out", out, "--json")
    assert json.loads(made.stdout)["track"] == "170"
    interaction_file(tracks, users)
    for done in (made, call("evaluate", "go", "--task", out, "--task", task, "--episodes", 1)):
        assert done.returncode == 0 and done.stderr.count("left out 1 row") == 1


def test_the_shield_and_ttc_see_recorded_traffic(task):
    def collisions(*arguments):
        return [line["result"] for line in logged(arguments[0], task, 30, *arguments[1:])].count(
            "collision"
        )

    assert collisions("go") >= 5
    assert collisions("go", "driver.shield=true") == collisions("ttc") == 0


def test_the_log_of_a_simulated_task_counts_from_its_start_and_spares_other_files(tmp_path):
    call_json("evaluate", "go", "--task", "left", "--episodes", 1, "--log", tmp_path / "log.csv")
    assert (tmp_path / "log.csv").read_text().splitlines()[1].startswith("left,0,0.0,0.0,")
    tracks = interaction_file(tmp_path / "tracks.csv", cross_traffic(15))
    assert "is no log of episodes" in refusal(tmp_path, "evaluate", "go", "--log", tracks)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"span": [500, 600]}, "span from 500 to 600 s has no traffic: the recording is from"),
        ({"span": [10, 30]}, "lasts 20.0 s, and an episode may take 25.4 s"),
        ({"span": [60, 10]}, "span should be [from, to]"),
        ({"test_span": [60, 100]}, "test_span needs span too"),
        ({"span": [0, 60], "test_span": [60, 70]}, "lasts 10.0 s, and an episode may take"),
        ({"recording": ""}, "should name a track file"),
        ({"path": (UTM, UTM + 40j)}, "give the path in the recording's coordinates"),
        ({"path": (0, 1j)}, "path should lead at least 5 m"),
        ({"path": (0,)}, "should be 2 to 1000 points"),
        ({"recording": "lost.csv"}, "lost.csv: No such file"),
    ],
)
def test_a_task_that_cannot_be_driven_is_refused_before_a_run_begins(task, values, cause):
    task_file(task, **({"recording": "tracks.csv"} | values))
    assert cause in refusal(task.parent, "evaluate", "go", "--task", task)
    tasks = f"curriculum.tasks=[left,{task}]"
    assert cause in refusal(task.parent, "train", tasks, "--out", task.parent / "run")


def test_a_task_is_known_by_its_recordings_contents(task):
    before = task_contents(str(task))
    task.with_name("tracks.csv").rename(task.with_name("moved.csv"))
    assert task_contents(str(task_file(task, "moved.csv"))) == before
    interaction_file(task.with_name("moved.csv"), cross_traffic(seed=1))
    assert task_contents(str(task)) != before


def test_from_tracks_takes_only_a_driver_who_stopped_at_the_head_and_crossed(tmp_path):
    users = [
        *cross_traffic(),
        stop_and_go("head", 20),
        stop_and_go("second", 20, -15j, waits=5),
        stop_and_go("elsewhere", 20, 300),
        stop_and_go("rider", 60)._replace(kind="bicycle"),
    ]
    tracks, out = interaction_file(tmp_path / "tracks.csv", users), tmp_path / "tasks" / "a.yaml"
    (found,) = call_json("task", "from-tracks", tracks)["tracks"]
    assert (found["track"], found["manoeuvre"], found["x"]) == ("head", "forward", 0)
    command = "task", "from-tracks", tracks, "--out", out, "--track"
    for name, cause in {
        "second": "in a queue",
        "elsewhere": "meets no other traffic",
        "rider": "a pedestrian or a rider",
        "3": "never stops",
        "haed": "did you mean 'head'",
    }.items():
        assert cause in refusal(tmp_path, *command, name)
    for _ in range(2):
        call_json(*command, "head")
    path = np.array(task_contents(str(out))["path"])
    assert np.abs(path[:, 0]).max() == 0 and abs(path[0, 1] + 8) < 0.1 and path[-1, 1] > 30
    out.write_text(out.read_text() + "span: [0, 60]\n")
    assert "exists" in refusal(tmp_path, *command, "head")


def test_watch_films_the_collision_that_evaluate_saved(task):
    failures, gif = task.with_name("failures.json"), task.with_name("seen.gif")
    lines = logged("go", task, 10, "--failures", failures, "vehicle.crossing_length=20")
    saved = json.loads(failures.read_text())
    assert len(saved["episodes"]) == sum(line["result"] == "collision" for line in lines)
    assert saved["settings"]["vehicle.crossing_length"] == 20
    done = call("watch", "go", "--failures", failures, "--episodes", 1, "--out", gif)
    assert "collision after" in done.stdout
    with Image.open(gif) as film:
        assert film.n_frames > 5


def test_a_recording_is_a_gymnasium_environment_too(task):
    with closing(gymnasium.make("selective_replay/Intersection-v0", task=task)) as environment:
        observation, _ = environment.reset(seed=0)
        assert observation in environment.observation_space
        assert environment.step(0)[4]["result"] in ("success", "collision")


def test_up_gives_the_policy_of_train_on_recorded_and_simulated_tasks(task):
    settings = *TINY_RUN, f"curriculum.tasks=[{task},left]", "curriculum.episodes=8"
    call_json("train", *settings, "--out", task.parent / "train")
    summary = run_json("up", *settings, "--out", task.parent / "up")
    assert list(summary["tasks"]) == ["real", "left"]
    assert summary["updates"] > 10
    trained, served = (task.parent / each / "policy.onnx" for each in ("train", "up"))
    assert trained.read_bytes() == served.read_bytes()
