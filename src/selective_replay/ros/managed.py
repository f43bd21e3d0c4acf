"""What the nodes share: the lifecycle, parameters, refusals and periodic work."""

import time
import traceback
import uuid
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter

from selective_replay.errors import InputError
from selective_replay.persistence.disk import Disk
from selective_replay.persistence.storage import Unavailable
from selective_replay.ros.health import Health
from selective_replay.ros.parameters import declare_settings, read_folder, read_settings
from selective_replay.ros.topics import LATCHED, MEMORY_STATUS, SHARED_LATCH, Topic, run_of
from selective_replay.settings.ros_parameters import is_setting
from selective_replay.stop import StopRequest
from selective_replay.vehicle.topic_names import check_topics

TICK_SECONDS = 0.25
DIAGNOSTICS_SECONDS = 1.0
ANOTHER_RUN = "another run is on this graph: use another ROS_DOMAIN_ID or namespace"


class ManagedNode(LifecycleNode):
    """A subclass builds its state in `set_up` and its topics in `connect`.

    Whatever those put on `while_configured` and `while_active` is undone by the mirrored
    transition, so an inactive node is silent and deaf.
    """

    def __init__(self, name: str) -> None:
        # Declaring what we were given is the only way to see, and refuse, an unknown key.
        super().__init__(name, automatically_declare_parameters_from_overrides=True)
        declare_settings(self)
        self.add_on_set_parameters_callback(self._check_changes)
        self.stop: StopRequest | None = None
        """For work that keeps the node from its executor for long."""
        self.exit_code: int | None = None
        self.health = Health(self)
        self.while_configured, self.while_active = ExitStack(), ExitStack()
        self.disk = Disk()
        self._retrying = False
        self._phase = "unconfigured"
        self._failure: Exception | None = None
        self._subscribed: list[Topic] = []
        self._saved_at = self._reported_at = 0.0
        # On the steady clock, since /clock may be absent, paused or step back.
        self.create_timer(
            TICK_SECONDS, self._on_tick, clock=Clock(clock_type=ClockType.STEADY_TIME)
        )

    def set_up(self) -> None:
        """Build the node's state from `settings` and `folder`."""

    def connect(self) -> None:
        """Create publishers, subscriptions and services."""

    def tick(self) -> None:
        """Do periodic work, while active."""

    def save(self, wait: bool = True) -> None:
        """Write the node's state: now and then without `wait`, and when it stops being active."""

    def report(self) -> tuple[list[str], Mapping[str, object]]:
        """Return warnings and values for diagnostics, while active."""
        return [], {}

    def error(self) -> str:
        """Return why an active node cannot do its job, for diagnostics."""
        return ""

    def claim(self, file: Path) -> None:
        """Take the subfolder of the run's folder that holds `file`."""
        self.while_configured.callback(self.folder.lock(file))
        self.folder.adopt(self.settings, self.disk)

    def advertise(self, topic: Topic) -> Any:
        publisher = self.create_publisher(topic.type, topic.name, topic.qos)
        self.while_active.callback(self.destroy_publisher, publisher)
        return publisher

    def listen(
        self,
        topic: Topic,
        handle: Callable[[Any], None],
        until: ExitStack | None = None,
        raw: bool = False,
    ) -> None:
        def guarded(message: Any) -> None:
            try:
                self.check_run(message)
                handle(message)
            except InputError as error:
                self.health.refuse(topic.name, error)

        shared = self._keeps_to_its_run or topic is MEMORY_STATUS
        qos = SHARED_LATCH if topic.qos is LATCHED and shared else topic.qos
        subscription = self.create_subscription(topic.type, topic.name, guarded, qos, raw=raw)
        (until or self.while_active).callback(self.destroy_subscription, subscription)
        if until is None:  # Whoever picks its own subscriptions reports on them too.
            self._subscribed.append(topic)
            self.while_active.callback(self._subscribed.remove, topic)

    def serve(self, kind: Any, name: str, handle: Callable[[Any, Any], Any]) -> None:
        self.while_active.callback(self.destroy_service, self.create_service(kind, name, handle))

    def check_run(self, message: Any) -> None:
        if self._keeps_to_its_run and run_of(message) not in ("", self.run):
            raise InputError(
                "it is from a run with another `out`: give that its own ROS_DOMAIN_ID or namespace"
            )

    @property
    def _keeps_to_its_run(self) -> bool:
        """Otherwise, a bag that another run recorded may be played to the memory."""
        return self.settings.onboard or self.settings.gate.enabled

    def new_source(self) -> str:
        """Return a name for this start's transitions."""
        return f"{self.get_fully_qualified_name()[:190]}/{uuid.uuid4().hex}@{self.run}"

    def stamped(self, message: Any) -> Any:
        message.header.stamp = self.get_clock().now().to_msg()
        if hasattr(message, "run"):
            message.run = self.run
        return message

    def fail(self, reason: str, code: int = 1) -> None:
        """End the process. Code 2 is for a user's mistake."""
        self.get_logger().error(reason)
        self.exit_code = code

    def report_if_due(self) -> bool:
        """Publish the diagnostics, unless that was done within the last second."""
        if (now := time.monotonic()) - self._reported_at < DIAGNOSTICS_SECONDS:
            return False
        self._reported_at = now
        warnings, values = self.report() if self._phase == "active" else ([], {})
        warnings += self.health.mismatches(self._subscribed) + self.disk.warnings()
        error = self._failure or (self.error() if self._phase == "active" else "")
        self.health.publish(self._phase, str(error), warnings, values)
        return True

    def autostart(self) -> None:
        if str(self.get_parameter("autostart").value).lower() != "true":
            return
        self._retrying = False
        for trigger in (self.trigger_configure, self.trigger_activate):
            if trigger() != TransitionCallbackReturn.SUCCESS:
                passing = isinstance(self._failure, Unavailable) and self._phase == "unconfigured"
                self._retrying = passing and self.settings.run.respawn
                if not self._retrying:
                    self.exit_code = 2 if isinstance(self._failure, InputError) else 1
                return

    def release(self) -> None:
        """Save and let go of everything, from any state."""
        with self.while_configured:
            self.while_active.close()

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._enter("inactive", self._configure, self.while_configured)

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._enter("unconfigured", self.while_configured.close)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._enter("active", self._activate, self.while_active)

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._enter("inactive", self.while_active.close)

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.exit_code = 0
        return self._enter("finalized", self.release)

    def on_error(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.release()
        self._phase = "unconfigured"
        return TransitionCallbackReturn.SUCCESS

    def _configure(self) -> None:
        self.settings = read_settings(self)
        self.folder = read_folder(self, self.settings)
        self.run = self.folder.run
        self.disk = Disk(self.folder.root, self.settings.run.disk_limit, self._warn)
        check_topics(self.settings.vehicle)
        self.set_up()

    def _warn(self, text: str) -> None:
        self.get_logger().warning(text)

    def _activate(self) -> None:
        self.connect()
        self._saved_at = time.monotonic()
        self.while_active.callback(self.save)

    def _enter(
        self, phase: str, work: Callable[[], None], undo: ExitStack | None = None
    ) -> TransitionCallbackReturn:
        try:
            work()
        except Exception as error:  # rclpy would swallow it without a word.
            if str(error) != str(self._failure):
                self.get_logger().error(
                    str(error) if isinstance(error, InputError) else traceback.format_exc()
                )
            self._failure = error
            if undo is None:
                return TransitionCallbackReturn.ERROR
            undo.close()
            return TransitionCallbackReturn.FAILURE
        self._phase, self._failure = phase, None
        return TransitionCallbackReturn.SUCCESS

    def _check_changes(self, changes: list[Parameter]) -> SetParametersResult:
        ours = [each.name for each in changes if is_setting(each.name) or each.name == "out"]
        try:
            if ours and self._phase != "unconfigured":
                raise InputError(
                    f"{ours[0]} is read when the node is configured: clean it up first"
                )
            read_settings(self, changes)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _on_tick(self) -> None:
        now = time.monotonic()
        if self._phase == "active":
            self.tick()
            if now - self._saved_at > self.settings.run.save_every - TICK_SECONDS / 2:
                self.save(wait=False)
                self._saved_at = now
        if self.report_if_due() and self._retrying and self._phase == "unconfigured":
            self.autostart()
