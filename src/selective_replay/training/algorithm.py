"""The whole algorithm: drive, keep a few of the transitions, and train a DQN on what is kept.

`train` runs these functions in one process. The ROS nodes call the same classes, with topics
between them. No task label or boundary reaches the choice of what to keep, or the learner.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import count
from typing import TYPE_CHECKING

from selective_replay.crossing.actions import Result, counterfactual_transitions, transition_of
from selective_replay.agent.agent import Agent, Rollout
from selective_replay.agent.onnx_policy import OnnxPolicy
from selective_replay.memory.transitions import Transitions
from selective_replay.settings.sections import RewardSettings
from selective_replay.worlds.task_files import AnyTask
from selective_replay.worlds.world import World

if TYPE_CHECKING:  # `evaluate` needs only `rollout`, and should not wait for torch.
    from selective_replay.run.progress import Progress
    from selective_replay.training.bags.feed import Feed
    from selective_replay.training.curriculum import Coordinator, Trial
    from selective_replay.training.trainer import Trainer

USUAL_REWARDS = RewardSettings()


def train(
    trainer: Trainer, coordinator: Coordinator, drive: Callable[[Trial, OnnxPolicy], Rollout]
) -> Iterator[tuple[Trial, Progress]]:
    """Go through the curriculum. Yield before each episode, when it is safe to stop.

    `drive` is `rollout`, here or on another core.
    """
    while trial := coordinator.next_trial(progress := learn(trainer)):
        yield trial, progress
        # The newest policy, or with the gate on, the last that passed it.
        episode = drive(trial, trainer.policy)
        coordinator.record(trial, episode.verdict)
        if not trial.test:
            remember(trainer, episode.transitions, trial.name)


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
    rewards: RewardSettings = USUAL_REWARDS,
    episode: int = 0,
    explore: bool = False,
    derive: bool = False,
) -> Rollout:
    """Drive one episode. The agent encodes each scene, asks its policy, and applies the shield."""
    agent.reset()
    percepts, decisions, outcomes, parts = [world.reset(task, seed)], [], [], []
    for step in count():
        before = agent.observe(percepts[-1])
        decision = agent.decide(percepts[-1], episode, step, explore)
        outcome, percept = world.step(decision.action)
        after = agent.observe(percept)
        parts.append(transition_of(before, outcome, after, rewards, episode=episode, step=step))
        percepts.append(percept)
        decisions.append(decision)
        outcomes.append(outcome)
        if outcome.result is not Result.ONGOING:
            break
    # With hindsight, each moment of waiting also says what going would have done.
    real, going = Transitions.joined(parts), world.counterfactuals() if derive else []
    transitions = Transitions.joined([real, *counterfactual_transitions(real, going, rewards)])
    transitions.check(agent.space.shape, len(agent.space.actions))
    return Rollout(percepts, decisions, outcomes, transitions, world.verdict(), going)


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
