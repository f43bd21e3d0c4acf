"""Two runs, one gated and one from bags, under any sequence of what people do to them."""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from selective_replay import InputError
from selective_replay.agent.onnx_policy import OnnxPolicy

from tests.support.bags import KEEPING_ALL, day_file, days_learned
from tests.support.helpers import AT_THE_LINE, LENIENT_GATE, TINY_RUN, call, call_json, files_in

CHANGES = st.sampled_from(
    [
        *[()] * 6,
        ("evaluation.episodes=3",),
        ("gate.enabled=false",),
        ("gate.enabled=true",),
        ("driver.shield=true",),
        ("reward.collision=-9",),
        ("memory.strategy=coverage",),
        ("init_from=/nonexistent",),
    ]
)
FILES = st.sampled_from(
    [
        *("learner/checkpoint.safetensors", "learner/checkpoint*.safetensors"),
        *(
            "memory/memory.db",
            "memory/memory*.db",
            "gate/gate.safetensors",
            "gate/gate*.safetensors",
        ),
        *("gate/*.onnx", "policy.onnx", "settings.yaml", "summary.json", "coordinator/tests.json"),
        "player/bags.db",
    ]
)
SHORT_EPISODES = "sim.timeout=8", "evaluation.episodes=2"
PLACES = st.sampled_from(["a.mcap", "b.mcap", "c/a.mcap", "d/e/f.mcap"])


def policy_in(file):
    try:
        return OnnxPolicy.read(file)
    except InputError:
        return None


class OrdinaryUse(RuleBasedStateMachine):
    def __init__(self, template, true_scores):
        super().__init__()
        self._true_scores = true_scores
        self._temporary = TemporaryDirectory()
        self.root = shutil.copytree(template, Path(self._temporary.name) / "root")
        self.driven, self.recorded, self.archive = (
            self.root / n for n in ("sim", "bags", "archive")
        )
        self.days, self.last_day = {"a.mcap": 1}, 1
        self.episodes, self.pinned = 120, None

    def teardown(self):
        """Whatever came before, the next start must hold up."""
        try:
            self.train((), 5)
            self.learn(())
        finally:
            self._temporary.cleanup()

    def command(self, run, *arguments):
        """Return what it printed, or None if it refused."""
        before, policy = files_in(self.root), policy_in(run / "policy.onnx")
        done = call(*arguments, "--json")
        if done.returncode:
            assert (done.returncode, files_in(self.root)) == (2, before), done.stderr
            return None
        if policy:
            kept = policy.model in map(Path.read_bytes, run.rglob("*.onnx"))
            assert kept or policy_in(run / "policy.onnx").version > policy.version
        return json.loads(done.stdout)

    def check_scores(self, run, printed):
        """Many sequences lead to the same policy and settings, which are evaluated only once."""
        if printed:
            policy, saved = run / "policy.onnx", run / "settings.yaml"
            key = policy.read_bytes(), saved.read_text().replace(str(self.root), "")
            if key not in self._true_scores:
                self._true_scores[key] = call_json("evaluate", policy, "--config", saved)["tasks"]
            assert printed == self._true_scores[key]

    @rule(changes=CHANGES, more=st.sampled_from([0, 0, 15]))
    def train(self, changes, more):
        longer = f"curriculum.episodes={self.episodes + more}"
        if summary := self.command(self.driven, "train", longer, *changes, "--out", self.driven):
            self.episodes += more
            self.check_scores(self.driven, summary["tasks"])
            assert self.pinned in (None, (self.driven / "policy.onnx").read_bytes())

    @rule(changes=CHANGES)
    def learn(self, changes):
        run = self.recorded
        if summary := self.command(run, "train", "--bag", self.archive, *changes, "--out", run):
            learned = days_learned(run)
            assert [learned[day] for day in self.days.values()] == [60] * len(self.days)
            self.check_scores(run, summary["tasks"])

    @rule(order=st.sampled_from(["pin", "rollback", "unpin"]))
    def steer(self, order):
        if self.command(self.driven, "policy", order, self.driven):
            self.pinned = None if order == "unpin" else (self.driven / "policy.onnx").read_bytes()

    @rule(driven=st.booleans(), files=FILES, harm=st.sampled_from(["delete", "cut", "garble"]))
    def damage(self, driven, files, harm):
        for file in (self.driven if driven else self.recorded).glob(files):
            data = file.read_bytes()
            file.unlink()
            if harm != "delete":
                file.write_bytes(data[: len(data) // 2] if harm == "cut" else data[::-1])

    @rule(place=PLACES)
    def record(self, place):
        self.days[place] = self.last_day = self.last_day + 1
        day_file(self.archive / place, self.last_day)

    @rule(source=PLACES, place=PLACES, keep=st.booleans())
    def move_or_copy(self, source, place, keep):
        if source in self.days and source != place:
            (self.archive / place).parent.mkdir(parents=True, exist_ok=True)
            (shutil.copy if keep else shutil.move)(self.archive / source, self.archive / place)
            self.days[place] = self.days[source] if keep else self.days.pop(source)

    @rule()
    def rename_the_archive(self):
        self.archive = self.archive.rename(f"{self.archive}_")


@pytest.mark.timeout(900)
def test_nothing_is_lost_doubled_or_misreported(tmp_path):
    driven = *TINY_RUN, *AT_THE_LINE, *LENIENT_GATE, *SHORT_EPISODES
    call_json("train", *driven, "--out", tmp_path / "sim")
    bag, recorded = day_file(tmp_path / "archive" / "a.mcap", 1), (*KEEPING_ALL, *SHORT_EPISODES)
    call_json("train", "--bag", bag, *recorded, "bag.evaluate=true", "--out", tmp_path / "bags")
    few, true_scores = settings(max_examples=20, stateful_step_count=12), {}
    run_state_machine_as_test(lambda: OrdinaryUse(tmp_path, true_scores), settings=few)
