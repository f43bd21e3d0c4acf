"""The whole algorithm: drive, keep a few of the transitions, and train a DQN on what is kept.

`train` runs these functions in one process. The ROS nodes call the same classes, with topics
between them. No task label or boundary reaches the choice of what to keep, or the learner.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple

from selective_replay.agent.agent import Agent
from selective_replay.agent.experience import transitions_of
from selective_replay.agent.onnx_policy import OnnxPolicy
from selective_replay.crossing.actions import Decision, Outcome, Result, Verdict, transition_of
from selective_replay.crossing.clip import Trace
from selective_replay.errors import InputError
from selective_replay.memory.transitions import Transitions
from selective_replay.settings.model import Settings
from selective_replay.training.curriculum import Coordinator, TestRound, Trial
from selective_replay.worlds.task_files import AnyTask, GymTask
from selective_replay.worlds.world import World

if TYPE_CHECKING:  # `evaluate` needs only `rollout`, and should not wait for torch.
    from selective_replay.run.progress import Progress
    from selective_replay.training.bags.feed import Feed
    from selective_replay.training.trainer import Trainer


class Rollout(NamedTuple):
    """One whole episode. It has one percept more than it has decisions."""

    percepts: list[Any]
    decisions: list[Decision]
    outcomes: list[Outcome]
    verdict: Verdict
    transitions: Transitions | None = None
    """Only of a training episode."""
    trace: Trace | None = None
    """Only in driving."""
    going: Sequence[Outcome | None] = ()
    """What going would have done at each decision, if that was asked for."""


def train(
    trainer: Trainer,
    coordinator: Coordinator,
    drive: Callable[[Trial, OnnxPolicy], Rollout],
    test: Callable[[TestRound, OnnxPolicy], Iterator[Rollout]],
) -> Iterator[tuple[Trial | TestRound, Progress]]:
    """Go through the curriculum. Yield before each episode, when it is safe to stop."""
    while work := coordinator.next_work(progress := learn(trainer)):
        yield work, progress
        # The policy is the newest one or, with the gate on, the last that passed it.
        if isinstance(work, Trial):
            if transitions := drive(work, trainer.policy).transitions:
                remember(trainer, transitions, work.name)
            continue
        verdicts = []
        for episode in test(work, trainer.policy):
            verdicts.append(episode.verdict)
            yield work, progress
        coordinator.record(work, verdicts)


def train_offline(trainer: Trainer, feed: Feed) -> Iterator[None]:
    """The same, with recorded transitions in the place of a world."""
    progress = learn(trainer)
    for transitions in feed.pieces(trainer.replay.memory.offered):
        if transitions is not None:
            remember(trainer, transitions)
            progress = learn(trainer)
        yield
    feed.conclude(progress)


def rollout(
    world: World,
    agent: Agent,
    task: AnyTask,
    seed: int,
    settings: Settings | None = None,
    episode: int = 0,
) -> Rollout:
    """Drive one episode: with `settings` to learn from it, and without them as a test.

    The agent encodes each scene, asks its policy, and applies the shield.
    """
    agent.reset()
    percepts: list[Any] = [world.reset(task, seed)]
    decisions, outcomes = [], []
    for step in count():
        decisions.append(agent.decide(percepts[-1], episode, step, explore=bool(settings)))
        outcome, percept = world.step(decisions[-1])
        percepts.append(percept)
        outcomes.append(outcome)
        if outcome.result is not Result.ONGOING:
            break
    driven = Rollout(percepts, decisions, outcomes, world.verdict(), trace=world.trace())
    if settings is None:
        return driven
    if isinstance(task, GymTask):
        transitions = Transitions.joined(
            transition_of(
                percepts[step],
                outcome,
                percepts[step + 1],
                settings.reward,
                episode=episode,
                step=step,
            )
            for step, outcome in enumerate(outcomes)
        )
        transitions.check(agent.space.shape, len(agent.space.actions))
        return driven._replace(transitions=transitions)
    return driven._replace(transitions=experience_of(world, settings, episode))


def experience_of(world: World, settings: Settings, episode: int) -> Transitions:
    """Return the transitions of the driving episode that has just ended.

    With hindsight, its traffic also says what any other motion would have done, at any moment.
    """
    run_on = settings.sim.run_on if settings.space.closed_loop else 0.0
    if transitions := transitions_of(world.clip(run_on), settings, episode):
        return transitions
    raise InputError(
        f"training episode {episode} gave nothing to learn from: it needs more of the traffic "
        "after it (sim.run_on), or for the paper's actions a wait at the line (sim.approach)"
    )


def remember(trainer: Trainer, transitions: Transitions, label: str = "") -> None:
    """Sum n-step returns, and offer each transition to the FIFO and to the long-term store.

    The store's strategy, by default reservoir sampling, decides what stays. `label` is for reports.
    """
    trainer.replay.add("train", transitions, label)
    if trainer.gate:
        trainer.gate.held_out.add(transitions)  # Those that the memory has left out.


def learn(trainer: Trainer) -> Progress:
    """Make the updates that the replay ratio calls for, each on a batch from both stores."""
    learner, memory = trainer.learner, trainer.replay.memory
    learner.replay_ratio.observe(memory.offered)
    while learner.replay_ratio.counts.pending:
        learner.update(memory.sample(learner.batch_size))
    if "td_error" in memory.needs:
        trainer.replay.policy = trainer.policy
    progress = trainer.progress()
    trainer.save_if_due()
    return progress
