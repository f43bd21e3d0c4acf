import copy

import numpy as np
import pytest
import torch
from torch.nn.functional import huber_loss

from selective_replay import Batch
from selective_replay.learning.dqn import GUARD_TEMPERATURE, DoubleDqn
from selective_replay.learning.networks import q_network
from selective_replay.learning.passes import DensePasses, Passes
from selective_replay.learning.replay_ratio import ReplayRatio
from selective_replay.settings.sections import LearnerSettings


def random_batch(rng, shape, size=16):
    return Batch(
        {
            "observation": rng.normal(size=(size, *shape)).astype(np.float32),
            "action": rng.integers(5, size=size),
            "reward": rng.normal(0, 2, size).astype(np.float32),
            "discount": rng.choice([0, 0.9], size).astype(np.float32),
            "next_observation": rng.normal(size=(size, *shape)).astype(np.float32),
            "derived": rng.random(size) < 0.3,
        }
    )


@pytest.mark.parametrize("plain", [True, False], ids=["plain", "averaged"])
@pytest.mark.parametrize("guard", [0, 0.5])
@pytest.mark.parametrize("shape", [(7,), (4, 18, 26)])
def test_updates_equal_textbook_double_dqn(shape, guard, plain):
    torch.manual_seed(0)
    network, rng = q_network(shape, 5, [16, 8], dropout=0), np.random.default_rng(0)
    online, target = copy.deepcopy(network), copy.deepcopy(network)
    optimiser = torch.optim.Adam(online.parameters(), 3e-3, eps=1e-13)
    own = (
        {"average": 0, "sparsity": 0, "consistency": 0}
        if plain
        else {"average": 3, "consistency": 2}
    )
    settings = LearnerSettings(learning_rate=3e-3, target_every=8, guard=guard, **own)
    dqn = DoubleDqn(network, settings, rng)
    for update in range(1, 21):
        batch = random_batch(rng, shape)
        dqn.update(batch)
        observation, action, reward, discount, after, derived = map(
            torch.tensor, vars(batch).values()
        )
        rows = torch.arange(len(batch))
        wanted = reward + discount * target(after)[rows, online(after).argmax(1)].detach()
        optimiser.zero_grad()
        values = online(observation)
        soft_maximum = GUARD_TEMPERATURE * (values / GUARD_TEMPERATURE).logsumexp(1)
        conservative = guard * (~derived * (soft_maximum - values[rows, action])).mean()
        held = settings.consistency * huber_loss(values, target(observation).detach())
        (huber_loss(values[rows, action], wanted) + conservative + held).backward()
        optimiser.step()
        first = online[0].weight.data
        first -= first.clamp(-3e-3 * settings.sparsity, 3e-3 * settings.sparsity)
        share = float(update % 8 == 0) if plain else max(1 / 3, 8 / (update + 7))
        for old, new in zip(target.parameters(), online.parameters(), strict=True):
            old.data = (1 - share) * old.data + share * new.data
    policy = (online if plain else target).state_dict()
    torch.testing.assert_close(dqn.policy_network.state_dict(), policy, atol=2e-5, rtol=1e-3)
    torch.testing.assert_close(network.state_dict(), online.state_dict(), atol=2e-5, rtol=1e-3)


def test_the_hand_written_passes_equal_autograd_under_dropout():
    torch.manual_seed(0)
    network, x, slope = q_network((7,), 5, [16, 9, 8], 0.3), torch.randn(11, 7), torch.randn(11, 5)
    results = []
    for kind in (Passes, DensePasses):
        passes = kind(copy.deepcopy(network), np.random.default_rng(0))
        values = passes.forward(x, 2 * x)
        passes.backward(slope)
        results.append((passes.values(x), *values, passes.gradient))
    torch.testing.assert_close(*results)


def test_dropout_varies_training_values_but_keeps_their_mean():
    torch.manual_seed(0)
    passes = DensePasses(q_network((7,), 5, [32], 0.25), np.random.default_rng(0))
    x = torch.ones(20_000, 7)
    values, _ = passes.forward(x, x)
    assert not torch.equal(values, passes.forward(x, x)[0])
    assert values.std(0).min() > 0.02
    torch.testing.assert_close(values.mean(0), passes.values(x)[0], atol=0.005, rtol=0)


def test_the_pace_holds_its_ratio_whatever_the_chunks():
    replay_ratio = ReplayRatio(LearnerSettings(updates_per_transition=0.3, warm_up=10))
    for transitions in (3, 4, 11, 12, 13, 500, 510):
        replay_ratio.observe(transitions)
    assert (replay_ratio.counts.pending, replay_ratio.counts.skipped) == (150, 0)


def test_a_backlog_is_skipped_and_counted_and_an_older_memory_owes_nothing():
    replay_ratio = ReplayRatio(
        LearnerSettings(updates_per_transition=0.5, warm_up=0, max_backlog=400)
    )
    replay_ratio.observe(10_000)
    assert (replay_ratio.counts.pending, replay_ratio.counts.skipped) == (200, 4800)
    replay_ratio.counts.pending = 0
    replay_ratio.observe(9000)
    replay_ratio.observe(9010)
    assert replay_ratio.counts.pending == 5
