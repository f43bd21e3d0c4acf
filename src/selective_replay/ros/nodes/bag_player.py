"""The player node: it publishes the experience in bags, and waits for the learner."""

import time
from collections.abc import Iterator, Mapping
from contextlib import closing

from selective_replay.errors import InputError
from selective_replay.evaluation.report.runs import write_run_report
from selective_replay.memory.transitions import Transitions
from selective_replay.ros import topics
from selective_replay.ros.conversions import read_progress, transitions_message
from selective_replay.ros.managed import TICK_SECONDS, ManagedNode
from selective_replay.run.progress import Progress
from selective_replay.training.bags.checks import check_bags
from selective_replay.training.bags.feed import Feed
from selective_replay_msgs import msg

REPEAT_SECONDS = 0.5


class BagPlayerNode(ManagedNode):
    """Its position is the memory's count of transitions, so it must be the only publisher."""

    def set_up(self) -> None:
        if not self.settings.bag.paths:
            raise InputError("there is nothing to play: set bag.paths")
        check_bags(self.settings, self.folder)
        self.claim(self.folder.ledger)
        self._feed = self.while_configured.enter_context(closing(Feed(self.settings, self.folder)))
        self._source = self.new_source()
        self._pieces: Iterator[Transitions | None] | None = None
        self._progress: Progress | None = None
        self._unanswered: msg.Transitions | None = None
        self._sequence = self._expected = 0

    def connect(self) -> None:
        self._transitions = self.advertise(topics.TRANSITIONS)
        self.listen(topics.PROGRESS, self._on_progress)
        self._moved_at = self._sent_at = time.monotonic()

    def tick(self) -> None:
        now, limit = time.monotonic(), self.settings.run.stall_timeout
        if self._progress and not self._unanswered:
            self._play(self._progress)
        elif limit and now - self._moved_at > limit:
            self.fail(f"waiting for the memory and the learner for {limit:g} s: see /diagnostics")
        elif self._unanswered and now - self._sent_at > REPEAT_SECONDS:
            self._send()  # It may have gone out before discovery. The memory applies it once.

    def report(self) -> tuple[list[str], Mapping[str, object]]:
        stalled = time.monotonic() - self._moved_at > 4 * REPEAT_SECONDS
        warnings = ["waiting for the memory and the learner"] if stalled else []
        return warnings, {"messages": self._sequence}

    def _on_progress(self, message: msg.Progress) -> None:
        progress = read_progress(message)
        offered = progress.memory.transitions
        if self._pieces is None:
            self._pieces, self._expected = self._feed.pieces(offered), offered
        before = self._expected - (len(self._unanswered.action) if self._unanswered else 0)
        if offered == self._expected:
            self._progress, self._unanswered = progress, None
            self._play(progress)
        elif offered != before:
            self.fail("the memory has restarted, or has another publisher: start the run again")

    def _play(self, progress: Progress) -> None:
        """Send the next piece. If it is long in coming, look again at the next tick."""
        if self._pieces is None or self.exit_code is not None:
            return
        began, actions = time.monotonic(), len(self.settings.space.actions)
        try:
            for piece in self._pieces:
                self._moved_at = time.monotonic()
                if piece is not None:
                    message = transitions_message(self._source, self._sequence, piece, actions)
                    self._unanswered = self.stamped(message)
                    self._sequence += 1
                    self._expected += piece.size
                    self._send()
                if piece is not None or self._moved_at - began > TICK_SECONDS:
                    return
        except InputError as error:
            self.fail(str(error), code=2)
            return
        self._feed.conclude(progress)
        write_run_report(self.folder)
        self.exit_code = 0

    def _send(self) -> None:
        self._transitions.publish(self._unanswered)
        self._sent_at = time.monotonic()
