"""A bag as a stream of experience, in pieces that each end with an episode."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from hashlib import blake2b
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from selective_replay.agent.experience import transitions_of
from selective_replay.crossing.actions import Result
from selective_replay.datasets.rosbag2.bag import Bag
from selective_replay.datasets.rosbag2.codec import decode
from selective_replay.datasets.rosbag2.contents import Message, Tally
from selective_replay.datasets.rosbag2.drive_reader import DriveReader
from selective_replay.datasets.rosbag2.finding import find_bags
from selective_replay.datasets.rosbag2.plan import TYPES, Plan, holdings, plan_for
from selective_replay.errors import InputError
from selective_replay.memory.episodes import EpisodeJoiner, Sources
from selective_replay.memory.transitions import Transitions
from selective_replay.messages import check_spaces, check_transitions, read_transitions
from selective_replay.settings.model import Settings
from selective_replay.settings.spaces import DRIVING_SPACES
from selective_replay.vehicle.accounts import Account
from selective_replay.vehicle.moments import Review

PIECE_ROWS = 180
"""Few enough for one quick message, and for the smallest backlog that the learner allows."""
BREATH = 500
"""Messages after which the stream yields even if it found nothing, so that it can be stopped."""
MANY = 10
FIRST_LOOK = 40
"""How many breaths of a bag are read to find mistakes before a run begins."""


Named = tuple[bytes, Transitions]


class Piece(NamedTuple):
    episode: bytes
    """Names a crossing, or a source's run of transitions, alike in every file that holds it."""
    start: int
    """How many of that episode's transitions come before these."""
    transitions: Transitions
    completes: bool
    """Whether it is the last of a crossing. A recording that shows more of that adds nothing."""


def _name(origin: object, *columns: np.ndarray) -> bytes:
    digest = blake2b(repr(origin).encode(), digest_size=16)
    for column in columns:
        digest.update(column.tobytes())
    return digest.digest()


def _name_of_crossing(review: Review) -> bytes:
    """A simulator may repeat a stamp and a pose in other traffic, so the next objects count too."""
    mark = review.passage.mark
    view = next((each for each in review.clip.seen if each.time >= mark.time), None)
    places = np.sort(view.objects.position[: view.detected].round(2)) if view else np.empty(0)
    return _name("crossing", np.array((mark.time, *mark.pose)), places)


class Experience:
    def __init__(self, bag: Bag, settings: Settings, explains: bool = True) -> None:
        """With `explains`, errors name the bag and list what it holds."""
        self._bag, self._settings, self._explains = bag, settings, explains
        self._contents = bag.overview(TYPES)
        with self._explained():
            self.plan = plan_for(self._contents, settings)
        self.tally = Tally()
        counts = self._contents.counts.items()
        self.message_count = sum(n for topic, n in counts if topic.name in self.plan.topics)
        self._read = 0
        self.on_pass: Callable[[Account], None] | None = None
        self.read_to_its_end = False

    @property
    def share(self) -> float:
        """How much of the bag has been read, from 0 to 1."""
        return min(1.0, self._read / self.message_count)

    def pieces(self) -> Generator[Piece | None, None, None]:
        """The pieces depend on the bag and the settings alone, never on a clock."""
        given = self.plan, self._settings, self.tally
        reader = _Recorded(*given) if self.plan.transitions else _Driven(*given, self.on_pass)
        with self._explained():
            for message in self._bag.messages(self.plan.topics):
                self._read += 1
                for named in reader.add(message):
                    yield from self._cut(*named)
                if self._read % BREATH == 0:
                    yield None
            for named in reader.finish():
                yield from self._cut(*named)
            self.read_to_its_end = True
            if not self.tally.counts["rows"]:
                causes = [reader.why_empty(), *self.tally.warnings(), *self._bag.losses]
                raise InputError("; ".join(causes))

    def report(self) -> dict[str, Any]:
        """Return the counts and the warnings, after a reading."""
        return {**self.tally.counts, "warnings": [*self._bag.losses, *self.tally.warnings()]}

    def look(self) -> None:
        """Read up to the first experience, so as to raise the errors that training would."""
        with closing(self.pieces()) as pieces:
            any(piece is not None for piece in islice(pieces, FIRST_LOOK))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if not self._explains:
                raise
            raise InputError(f"{self._bag.path}: {error}. {holdings(self._contents)}") from None

    def _cut(self, episode: bytes, transitions: Transitions) -> Iterator[Piece]:
        collided = transitions.result == Result.COLLISION
        self.tally.counts.update(
            rows=transitions.size,
            derived_rows=int(transitions.derived.sum()),
            derived_collisions=int((transitions.derived & collided).sum()),
        )
        ends, start = np.flatnonzero(transitions.run_ends()) + 1, 0
        while start < transitions.size:
            within = ends[(ends > start) & (ends <= start + PIECE_ROWS)]
            piece = transitions.only(
                slice(start, int(within[-1]) if len(within) else start + PIECE_ROWS)
            )
            if not (piece.terminated[-1] or piece.truncated[-1]):
                piece = piece._replace(truncated=np.append(piece.truncated[:-1], True))
            is_last = start + piece.size == transitions.size
            yield Piece(episode, start, piece, is_last and not self.plan.transitions)
            start += piece.size


def recorded_encoder(settings: Settings) -> str | None:
    """Return the encoder of the first recorded transitions that would be learned from."""
    for bag in (bag for path in settings.bag.paths for bag in find_bags(Path(path))):
        with suppress(InputError):  # Reading the bag says what is wrong with it.
            topics = plan_for(bag.overview(TYPES), settings).transitions
            for topic, _, data in islice(bag.messages(topics), 1) if topics else ():
                shape = tuple(getattr(decode(topic, data), "observation_shape", ()))
                return next((n for n, each in DRIVING_SPACES.items() if each.shape == shape), None)
    return None


class _Recorded:
    def __init__(self, plan: Plan, settings: Settings, tally: Tally) -> None:
        self._settings, self._tally = settings, tally
        self._shape = settings.space.shape
        self._sources = Sources()
        self._joiner = EpisodeJoiner(settings.memory.unfinished_rows, 0)
        self._names: dict[str, bytes] = {}
        """For each source with an unfinished run, the name of the message that began it."""

    def add(self, recorded: Message) -> Iterable[Named]:
        topic, _, data = recorded
        try:
            message = decode(topic, data)
            spaces = message.observation_shape, message.num_actions
        except (InputError, AttributeError) as error:
            self._tally.refuse(topic.name, error)
            return ()
        try:
            check_spaces(*spaces, self._shape, len(self._settings.space.actions))
        except InputError as error:  # No fault of one message: the bag is for another network.
            raise InputError(f"on {topic.name}, {error}: set driver.encoder to match") from None
        try:
            transitions = read_transitions(message, self._settings)
            check_transitions(transitions, self._settings)
        except (InputError, AttributeError) as error:
            self._tally.refuse(topic.name, error)
            return ()
        if not self._sources.admit(message.source, message.sequence):
            return ()
        return self._joined(message.source, message.sequence, transitions)

    def _joined(self, source: str, sequence: int, transitions: Transitions) -> Iterator[Named]:
        name = _name((source, sequence), *transitions)
        self._names.setdefault(source, name)
        for own, rows in self._joiner.add(source, transitions, 0):
            yield self._names.pop(own), rows
            self._names.setdefault(source, _name(("rest", name)))
        if not self._joiner.holds(source):
            del self._names[source]

    def finish(self) -> Iterable[Named]:
        self._tally.counts["lost_messages"] = self._sources.gaps_after_first
        return ((self._names.pop(source), rows) for source, rows in self._joiner.expire(1))

    def why_empty(self) -> str:
        return "none of its transitions can be used"


class _Driven:
    def __init__(
        self, plan: Plan, settings: Settings, tally: Tally, on_pass: Callable[..., None] | None
    ) -> None:
        self._reader = DriveReader(plan, settings, tally)
        self._reader.tell(on_pass)
        self._tally, self._vehicle, self._request = tally, settings.vehicle, plan.request
        self._settings = settings

    def add(self, message: Message) -> Iterable[Named]:
        return self._transitions(self._reader.add(message))

    def finish(self) -> Iterable[Named]:
        return self._transitions(self._reader.finish())

    def why_empty(self) -> str:
        counts = self._tally.counts
        if counts["unusable_odometry"] > MANY and not counts["crossings"]:
            return "its odometry cannot be used"
        if counts["queues"] and not counts["crossings"]:
            return (
                f"it has no junction: all {counts['queues']:,} of its waits were behind a vehicle"
            )
        if self._vehicle.map and not counts["crossings"]:
            return "it has no junction: the vehicle never crossed from a yield line of the map"
        if self._request and not counts["stops"]:
            return f"it has no junction: {self._request} was never true while the vehicle waited"
        if counts["crossings"]:
            return (
                f"no objects can be placed in any of its {counts['crossings']:,} crossings: "
                "their stamps and those of the transforms must be on the odometry's clock"
            )
        return (
            f"it has no crossing: the vehicle stopped {counts['stops']:,} times, and never then "
            f"drove {self._vehicle.crossing_length:g} m (see vehicle.creep_speed and "
            "vehicle.crossing_length)"
        )

    def _transitions(self, reviews: Iterable[Review]) -> Iterator[Named]:
        for review in reviews:
            if transitions := transitions_of(review.clip, self._settings):
                yield _name_of_crossing(review), transitions
