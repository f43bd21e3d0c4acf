"""The bridge node: the simulated world, with the run's coordinator beside it."""

import time
from collections.abc import Mapping
from contextlib import closing
from functools import partial
from typing import Any

from rosgraph_msgs.msg import Clock

from selective_replay.agent.recorder import OutcomeReport
from selective_replay.crossing.actions import Result
from selective_replay.evaluation.report.runs import write_run_report
from selective_replay.messages import STEP_NANOSECONDS
from selective_replay.ros import conversions, topics
from selective_replay.ros.managed import ANOTHER_RUN, ManagedNode
from selective_replay.ros.markers import Markers
from selective_replay.run.display import print_table
from selective_replay.run.progress import Progress
from selective_replay.scene.scene import Scene
from selective_replay.training.curriculum import Coordinator, Trial
from selective_replay.training.preflight import check_tasks
from selective_replay.worlds.driving import DrivingWorld
from selective_replay.worlds.task_files import GymTask
from selective_replay_msgs import msg

FRAME = "map"
REPEAT_SECONDS = 0.5


class SumoBridgeNode(ManagedNode):
    """In lock-step: a scene waits for its decision, and an episode for the learner."""

    def set_up(self) -> None:
        check_tasks(self.settings)
        self.claim(self.folder.tests)
        self._coordinator = Coordinator(self.settings, self.folder, self.disk)
        world = DrivingWorld(self.settings.sim, self.settings.vehicle)
        self._world = self.while_configured.enter_context(closing(world))
        self._progress: Progress | None = None
        self._trial: Trial | None = None
        self._loaded: tuple[Trial, Scene] | None = None
        self._policy: msg.Policy | None = None
        self._driving = False
        self._sent: list[tuple[topics.Topic, Any]] = []
        self._scene_id = time.time_ns()
        self._steps = self._repeats = 0
        self._seen_version = self._awaited_version = self._memory_start = 0
        self._count_before = 0, 0

    def connect(self) -> None:
        self._outlets = {
            topic.name: self.advertise(topic) for topic in (topics.SCENE, topics.OUTCOME)
        }
        uses_clock = self.get_parameter("use_sim_time").value
        self._clock_outlet = self.advertise(topics.CLOCK) if uses_clock else None
        self._markers = Markers(self)
        self.listen(topics.DECISION, self._on_decision)
        self.listen(topics.PROGRESS, self._on_progress)
        self.listen(topics.POLICY, self._on_policy)
        bar = self._coordinator.progress_bar()
        self._bar = self.while_active.enter_context(closing(bar))
        self._moved_at = self._repeated_at = time.monotonic()

    def tick(self) -> None:
        now, limit = time.monotonic(), self.settings.run.stall_timeout
        identity = self.get_name(), self.get_namespace()
        if self.get_node_names_and_namespaces().count(identity) > 1:
            self.fail(ANOTHER_RUN)
        elif limit and now - self._moved_at > limit:
            self.fail(f"{self._waiting_for()} for {limit:g} s: see /diagnostics")
        elif now - max(self._moved_at, self._repeated_at) > REPEAT_SECONDS and self._sent:
            # One remedy for every loss, be it before discovery or by a node's restart:
            # say the whole episode again. The other nodes apply nothing twice.
            for topic, message in self._sent:
                self._outlets[topic.name].publish(message)
            self._repeated_at = now
            self._repeats += 1

    def report(self) -> tuple[list[str], Mapping[str, object]]:
        stalled = time.monotonic() - self._moved_at > 4 * REPEAT_SECONDS
        return [self._waiting_for()] if stalled else [], {
            "task": self._trial.name if self._trial else "",
            "episodes": self._progress.memory.episodes if self._progress else 0,
            "repeats": self._repeats,
        }

    def _waiting_for(self) -> str:
        if self._driving:
            return f"waiting for the driver to decide with policy {self._awaited_version}"
        return "waiting for the memory and the learner"

    def _on_policy(self, message: msg.Policy) -> None:
        """For the report, which is written before the learner has saved its last policy."""
        if message.run == self.run:
            self._policy = message

    def _on_progress(self, message: msg.Progress) -> None:
        self._progress = conversions.read_progress(message)
        self._memory_start = message.memory.start
        self._begin_episode()

    def _begin_episode(self) -> None:
        last, progress = self._trial, self._progress
        if self._driving or progress is None or self.exit_code is not None:
            return
        # A memory that has restarted may have lost one episode and gained the last: same count.
        count = self._memory_start, progress.memory.episodes
        if last and not last.test and count == self._count_before:
            return  # The learner has not yet heard of the last episode.
        self._count_before = count
        self._trial = trial = self._coordinator.next_trial(progress)
        self._sent = []
        if trial is None:
            self._finish()
            return
        self._bar.show(trial.description, self._coordinator.position(progress))
        if progress.policy_version != self._seen_version:
            self._seen_version = self._awaited_version = progress.policy_version
        self._driving, self._step = True, 0
        loaded, self._loaded = self._loaded, None
        self._show(trial, loaded[1] if loaded and loaded[0] == trial else self._load(trial))

    def _load(self, trial: Trial) -> Scene:
        assert not isinstance(trial.task, GymTask)
        return self._world.reset(trial.task, trial.seed)

    def _on_decision(self, decision: msg.Decision) -> None:
        trial = self._trial
        current = self._driving and decision.scene_id == self._scene_id
        if trial is None or not current or decision.policy_version < self._awaited_version:
            return
        show = partial(self._markers.show, decision=decision, frame=FRAME)
        self._world.on_step = show if self._markers.wanted else None
        outcome, scene = self._world.step(decision.action)
        # From now on any policy will do, since a user may put one of their own in force.
        self._awaited_version = 1
        self._steps += int(outcome.steps)
        ids = self._scene_id, self._scene_id + 1
        derives = (
            self.settings.sim.derive and not trial.test and outcome.result is not Result.ONGOING
        )
        going = self._world.counterfactuals() if derives else []
        message = conversions.outcome_message(
            OutcomeReport(trial.episode, self._step, *ids, outcome, trial.name, going)
        )
        message.chosen_by = msg.Outcome.BY_SHIELD if decision.shielded else msg.Outcome.BY_DRIVER
        self._step += 1
        self._show(trial, scene)
        self._send(topics.OUTCOME, message, trial)
        if outcome.result is not Result.ONGOING:
            self._driving = False
            self._coordinator.record(trial, self._world.verdict())
            self._begin_episode()
            if not (trial.test or self._driving):  # While the learner works on the other core.
                likely = next(self._coordinator.after(trial))
                self._loaded = likely, self._load(likely)

    def _show(self, trial: Trial, scene: Scene) -> None:
        self._scene_id += 1
        message = conversions.scene_message(scene)
        message.id, message.episode, message.step = self._scene_id, trial.episode, self._step
        self._send(topics.SCENE, message, trial)
        if self._clock_outlet:
            self._clock_outlet.publish(Clock(clock=message.header.stamp))

    def _send(self, topic: topics.Topic, message: Any, trial: Trial) -> None:
        message.header.stamp = conversions.time_message(self._steps * STEP_NANOSECONDS)
        message.header.frame_id, message.test, message.run = FRAME, trial.test, self.run
        self._outlets[topic.name].publish(message)
        self._sent.append((topic, message))
        self._moved_at = time.monotonic()

    def _finish(self) -> None:
        assert self._coordinator.summary is not None
        self._bar.close()
        policy = conversions.read_policy(self._policy) if self._policy else None
        write_run_report(self.folder, self.stop, policy)
        print_table(self._coordinator.summary)
        print(f"The policy is {self.folder.policy}", flush=True)
        self.exit_code = 0
