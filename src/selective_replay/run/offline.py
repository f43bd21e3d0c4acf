"""Learning from bags in one process, through the same memory and learner as the live loop."""

from collections.abc import Iterator
from contextlib import ExitStack, closing

from selective_replay.run.feed import Feed
from selective_replay.run.folder import RunFolder
from selective_replay.run.trainer import Trainer
from selective_replay.settings import Settings


class Offline(Trainer):
    def _set_up(self, settings: Settings, folder: RunFolder, held: ExitStack) -> None:
        held.callback(folder.lock(folder.ledger))
        folder.adopt(settings, self.disk)  # First, or the new ledger would look like another's.
        self.feed = held.enter_context(closing(Feed(settings, folder)))

    def steps(self) -> Iterator[None]:
        """Read all the bags, yielding at the safe moments to stop."""
        progress = self.learn()
        for piece in self.feed.pieces(self.intake.memory.offered):
            if piece is not None:
                self.intake.add("bags", piece)
                progress = self.learn()
            yield
        self.feed.conclude(progress)
