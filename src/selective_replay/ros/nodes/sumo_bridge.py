"""The bridge node: the simulated world, with the run's coordinator beside it."""

import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

from rclpy.clock import Clock as NodeClock
from rclpy.clock import ClockType
from rosgraph_msgs.msg import Clock

from selective_replay.agent.onnx_policy import OnnxPolicy
from selective_replay.agent.recorder import OutcomeReport
from selective_replay.crossing.actions import Decision, Outcome, Result
from selective_replay.crossing.machine import Command
from selective_replay.errors import InputError
from selective_replay.evaluation.report.runs import write_run_report
from selective_replay.messages import STEP_NANOSECONDS
from selective_replay.ros import conversions, topics
from selective_replay.ros.managed import ANOTHER_RUN, ManagedNode
from selective_replay.ros.markers import Markers
from selective_replay.run.display import print_table
from selective_replay.run.progress import Progress
from selective_replay.scene.scene import Scene
from selective_replay.seeds import traffic_seed
from selective_replay.stop import Interrupted
from selective_replay.training.algorithm import experience_of
from selective_replay.training.curriculum import Coordinator, TestRound, Trial
from selective_replay.training.preflight import check_tasks
from selective_replay.training.rollouts import Tests
from selective_replay.worlds.driving import DrivingWorld
from selective_replay.worlds.task_files import GymTask
from selective_replay_msgs import msg

FRAME = "map"
REPEAT_SECONDS = 0.5


class SumoBridgeNode(ManagedNode):
    """In lock-step: a scene waits for its decision, and an episode for the learner."""

    def set_up(self) -> None:
        settings, held = self.settings, self.while_configured
        check_tasks(settings)
        self.claim(self.folder.tests)
        self._coordinator = coordinator = Coordinator(settings, self.folder, self.disk)
        self._tests = Tests(settings, coordinator.tasks, coordinator.final_tests)
        world = held.enter_context(self._tests).world
        assert isinstance(world, DrivingWorld)
        self._world, world.on_step = world, self._on_step
        self._bag = None
        if settings.bag.record:
            from selective_replay.datasets.rosbag2.recorder import RunBag

            bag = RunBag(self.folder.bag, settings, self.get_namespace())
            self._bag = held.enter_context(closing(bag))
        self._progress: Progress | None = None
        self._policy: msg.Policy | None = None
        self._work: Trial | TestRound | None = None
        self._testing: Iterator[bool] | None = None
        self._loaded: tuple[Trial, Scene] | None = None
        self._driving = False
        self._unanswered: tuple[topics.Topic, Any] | None = None
        self._source, self._scene_id = self.new_source(), time.time_ns()
        self._sequence = self._steps = self._repeats = 0
        self._seen_version = self._awaited_version = self._memory_start = 0
        self._count_before = 0, 0

    def connect(self) -> None:
        own = topics.SCENE, topics.OUTCOME, topics.TRANSITIONS
        self._outlets = {topic.name: self.advertise(topic) for topic in own}
        uses_clock = self.get_parameter("use_sim_time").value
        self._clock_outlet = self.advertise(topics.CLOCK) if uses_clock else None
        self._markers = Markers(self)
        self.listen(topics.DECISION, self._on_decision)
        self.listen(topics.PROGRESS, self._on_progress)
        self.listen(topics.POLICY, self._on_policy)
        # One test at each turn of the executor, which so gets to the diagnostics and to a Ctrl-C.
        steady = NodeClock(clock_type=ClockType.STEADY_TIME)
        self._test_timer = self.create_timer(0, self._test_next, clock=steady)
        self.while_active.callback(self.destroy_timer, self._test_timer)
        self._bar = self.while_active.enter_context(closing(self._coordinator.progress_bar()))
        self._moved_at = self._repeated_at = time.monotonic()

    def tick(self) -> None:
        now, limit = time.monotonic(), self.settings.run.stall_timeout
        identity = self.get_name(), self.get_namespace()
        if self.get_node_names_and_namespaces().count(identity) > 1:
            self.fail(ANOTHER_RUN)
        elif limit and now - self._moved_at > limit and not self._testing:
            self.fail(f"{self._waiting_for()} for {limit:g} s: see /diagnostics")
        elif now - max(self._moved_at, self._repeated_at) > REPEAT_SECONDS and self._unanswered:
            # One remedy for every loss, be it before discovery or by a node's restart:
            # say it again. The other nodes apply nothing twice.
            topic, message = self._unanswered
            self._outlets[topic.name].publish(message)
            self._repeated_at = now
            self._repeats += 1

    def report(self) -> tuple[list[str], Mapping[str, object]]:
        stalled = time.monotonic() - self._moved_at > 4 * REPEAT_SECONDS and not self._testing
        return [self._waiting_for()] if stalled else [], {
            "task": self._work.name if isinstance(self._work, Trial) else "",
            "episodes": self._progress.memory.episodes if self._progress else 0,
            "repeats": self._repeats,
        }

    def _waiting_for(self) -> str:
        if self._driving:
            return f"waiting for the driver to decide with policy {self._awaited_version}"
        if isinstance(self._work, TestRound):
            return f"waiting for policy {self._work.progress.policy_version}, to test it"
        return "waiting for the memory and the learner"

    def _on_policy(self, message: msg.Policy) -> None:
        if message.run == self.run:
            self._policy = message
            self._go_on()

    def _on_progress(self, message: msg.Progress) -> None:
        self._progress = conversions.read_progress(message)
        self._memory_start = message.memory.start
        self._go_on()

    def _go_on(self) -> None:
        """Begin the coordinator's next work, if the learner has caught up with the last."""
        progress = self._progress
        if self._driving or self._testing or progress is None or self.exit_code is not None:
            return
        # A memory that has restarted may have lost one episode and gained the last: same count.
        count = self._memory_start, progress.memory.episodes
        if isinstance(self._work, Trial) and count == self._count_before:
            return  # The learner has not yet heard of the last episode.
        self._count_before = count
        self._work = work = self._coordinator.next_work(progress)
        self._unanswered = None
        if work is None:
            self._finish()
            return
        self._bar.show(work.description, self._coordinator.position(progress))
        if isinstance(work, Trial):
            with self._simulating():
                self._begin_episode(work, progress.policy_version)
        elif self._policy and self._policy.version == progress.policy_version:
            self._testing = self._run_tests(work, conversions.read_policy(self._policy))
            self._test_timer.reset()

    def _run_tests(self, tests: TestRound, policy: OnnxPolicy) -> Iterator[bool]:
        self._loaded, verdicts = None, []  # Tests may take the world.
        for driven in self._tests.each(policy, tests.episodes):
            verdicts.append(driven.verdict)
            self._moved_at = time.monotonic()
            yield True
        self._coordinator.record(tests, verdicts)

    def _test_next(self) -> None:
        with self._simulating():
            if not (self._testing and next(self._testing, False)):
                self._testing = None
                self._test_timer.cancel()
                self._go_on()

    def _begin_episode(self, trial: Trial, policy_version: int) -> None:
        if policy_version != self._seen_version:
            self._seen_version = self._awaited_version = policy_version
        loaded, self._loaded = self._loaded, None
        scene = loaded[1] if loaded and loaded[0] == trial else self._load(trial)
        self._driving, self._scenes = True, [scene]
        self._decisions: list[Decision] = []
        self._outcomes: list[Outcome] = []
        self._show(trial, scene)

    def _load(self, trial: Trial) -> Scene:
        assert not isinstance(trial.task, GymTask)
        return self._world.reset(trial.task, trial.seed)

    def _on_decision(self, message: msg.Decision) -> None:
        trial, current = self._work, self._driving and message.scene_id == self._scene_id
        if not current or message.policy_version < self._awaited_version:
            return
        assert isinstance(trial, Trial)
        decision = conversions.read_decision(message)
        with self._simulating():
            self._carry_out(trial, decision)
            if self._outcomes[-1].result is not Result.ONGOING:
                self._end_episode(trial, message.policy_version)

    def _carry_out(self, trial: Trial, decision: Decision) -> None:
        outcome, scene = self._world.step(decision)
        # From now on any policy will do, since a user may put one of their own in force.
        self._awaited_version = 1
        self._steps += int(outcome.steps)
        ids = self._scene_id, self._scene_id + 1
        report = OutcomeReport(trial.episode, len(self._outcomes), *ids, outcome, trial.name)
        self._scenes.append(scene)
        self._decisions.append(decision)
        self._outcomes.append(outcome)
        self._show(trial, scene)
        # One subscriber is the driver, which has no use for our outcomes.
        if self._outlets[topics.OUTCOME.name].get_subscription_count() > 1:
            done = conversions.outcome_message(report)
            done.chosen_by = msg.Outcome.BY_SHIELD if decision.shielded else msg.Outcome.BY_DRIVER
            self._publish(topics.OUTCOME, done)

    def _end_episode(self, trial: Trial, policy_version: int) -> None:
        self._driving = False
        transitions = experience_of(self._world, self.settings, trial.episode)
        # In one message, so that the learner never begins on a part of the episode.
        message = conversions.transitions_message(
            self._source, self._sequence, transitions, len(self.settings.space.actions)
        )
        message.label, self._sequence = trial.name, self._sequence + 1
        self._ask(topics.TRANSITIONS, message)
        if self._bag:
            steps = self._scenes, self._decisions, self._outcomes
            self._bag.record(*steps, transitions, trial.name, policy_version)
        # While the learner works on another core. Only a new task or a restart makes it wrong.
        following = trial.episode + 1
        seed = traffic_seed(self.settings.seed, following, test=False)
        likely = trial._replace(seed=seed, episode=following)
        self._loaded = likely, self._load(likely)

    def _show(self, trial: Trial, scene: Scene) -> None:
        self._scene_id += 1
        message = conversions.scene_message(scene)
        message.id, message.episode = self._scene_id, trial.episode
        message.step = len(self._outcomes)
        self._ask(topics.SCENE, message)
        if self._clock_outlet:
            self._clock_outlet.publish(Clock(clock=message.header.stamp))

    def _on_step(self, scene: Scene, command: Command) -> None:
        """At `sim.speed=1`, a test or a final `go` keeps the node from its executor for seconds."""
        if self.stop and self.stop.made:
            raise Interrupted
        self._moved_at = time.monotonic()
        self.report_if_due()
        self._markers.show(scene, self._world.decision, FRAME, command)

    @contextmanager
    def _simulating(self) -> Iterator[None]:
        """A mistake in a task or a setting ends the run, where a bad message is only refused."""
        try:
            yield
        except InputError as error:
            self.fail(str(error), code=2)
        except Interrupted:
            self.exit_code = 0

    def _ask(self, topic: topics.Topic, message: Any) -> None:
        """Publish a message that is repeated until the loop moves on."""
        self._publish(topic, message)
        self._unanswered = topic, message
        self._moved_at = time.monotonic()

    def _publish(self, topic: topics.Topic, message: Any) -> None:
        message.header.stamp = conversions.time_message(self._steps * STEP_NANOSECONDS)
        message.header.frame_id = FRAME
        if topic is not topics.TRANSITIONS:  # Their source names the run.
            message.run = self.run
        self._outlets[topic.name].publish(message)

    def _finish(self) -> None:
        assert self._coordinator.summary is not None
        self._bar.close()
        # The report is written before the learner has saved its last policy.
        policy = conversions.read_policy(self._policy) if self._policy else None
        write_run_report(self.folder, self.stop, policy)
        print_table(self._coordinator.summary)
        print(f"The policy is {self.folder.policy}", flush=True)
        self.exit_code = 0
