import copy

import numpy as np
import pytest
import torch
from torch.nn.functional import huber_loss

from selective_replay import Batch
from selective_replay.learning.checkpoint import read_checkpoint
from selective_replay.learning.dqn import BETA_1, BETA_2, DoubleDqn
from selective_replay.learning.export import weights_in
from selective_replay.learning.loss import CQL_TEMPERATURE, Tensors, dqn_loss
from selective_replay.learning.networks import q_network
from selective_replay.learning.replay_ratio import ReplayRatio
from selective_replay.run.folder import RunFolder
from selective_replay.run.lineage import open_memory
from selective_replay.settings.sections import LearnerSettings
from selective_replay.settings.spaces import plain_space

from tests import ROOT


def random_batch(rng, shape, size=16):
    return Batch(
        {
            "observation": rng.normal(size=(size, *shape)).astype(np.float32),
            "action": rng.integers(5, size=size),
            "reward": rng.normal(0, 2, size).astype(np.float32),
            "discount": rng.choice([0, 0.9], size).astype(np.float32),
            "next_observation": rng.normal(size=(size, *shape)).astype(np.float32),
            "derived": (rng.random(size) < 0.3).astype(np.float32),
        }
    )


@pytest.mark.parametrize("plain", [True, False], ids=["plain", "averaged"])
@pytest.mark.parametrize("guard", [0, 0.5])
@pytest.mark.parametrize("shape", [(7,), (4, 18, 26)])
def test_updates_equal_textbook_double_dqn(shape, guard, plain):
    torch.manual_seed(0)
    space = plain_space(shape, 5)
    network, rng = q_network(space, [16, 8], dropout=0), np.random.default_rng(0)
    online, target = copy.deepcopy(network), copy.deepcopy(network)
    optimiser = torch.optim.AdamW(online.parameters(), 3e-3, weight_decay=0 if plain else 0.5)
    own = (
        {"average": 0, "sparsity": 0, "consistency": 0, "weight_decay": 0}
        if plain
        else {"average": 3, "consistency": 2, "sparsity": 0.02, "weight_decay": 0.5}
    )
    settings = LearnerSettings(learning_rate=3e-3, target_every=8, guard=guard, **own)
    dqn = DoubleDqn(network, space, settings, seed=0)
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
        soft_maximum = CQL_TEMPERATURE * (values / CQL_TEMPERATURE).logsumexp(1)
        conservative = guard * ((derived == 0) * (soft_maximum - values[rows, action])).mean()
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


def test_the_loss_of_a_batch_that_can_be_worked_out_by_hand():
    online, target = (torch.nn.Linear(2, 2, bias=False).requires_grad_(False) for _ in range(2))
    online.weight[:], target.weight[:] = torch.eye(2), torch.tensor([[0.0, 10], [0, 4]])
    # The online network prefers action 1 next, which the target values at 4 and not at 10.
    batch = Tensors(
        *map(torch.tensor, ([[3.0, 0]], [0], [0.5], [0.5], [[0.0, 1]], [0.0], [0.01], [], []))
    )
    loss, errors = dqn_loss(
        *map(torch.nn.Sequential, (online, target)), batch, LearnerSettings(consistency=0)
    )
    assert (errors.item(), loss.item()) == (3 - 2.5, 0.5**2 / 2)


def test_dropout_varies_training_values_but_keeps_their_mean():
    torch.manual_seed(0)
    network, count = q_network(plain_space((7,), 5), [32], 0.25), 20_000
    x, zeros = torch.ones(count, 7), torch.zeros(count)
    batch = Tensors(x, zeros.long(), zeros, zeros, x, zeros, zeros + 1, zeros, zeros)
    values, again = (dqn_loss(network, network, batch, LearnerSettings())[1] for _ in range(2))
    assert not torch.equal(values, again)
    assert values.std() > 0.02
    torch.testing.assert_close(values.mean(), network.eval()(x)[0, 0], atol=0.005, rtol=0)


@pytest.mark.parametrize("run", ["format_1", "format_1_stratified", "bags_format_1/run"])
def test_a_released_checkpoint_gives_its_weights_and_goes_on_gently(run):
    folder = RunFolder(ROOT / "tests" / "saved" / run)
    settings = folder.saved_settings()
    own, space = settings.learner, settings.space
    state = read_checkpoint(folder.checkpoint, own.batch_size)
    dqn = DoubleDqn(network := q_network(space, own.hidden, own.dropout), space, own, 0)
    dqn.restore(state["dqn"])
    # The policy was exported up to `export_every` updates before the checkpoint.
    largest_step = own.learning_rate * (1 - BETA_1) / (1 - BETA_2) ** 0.5
    drift = 1e-6 + largest_step * (dqn.updates % own.export_every)
    exported = weights_in(state["policy"].tobytes())
    for ours, theirs in zip(dqn.policy_network.parameters(), exported, strict=True):
        np.testing.assert_allclose(ours.detach(), theirs, atol=drift)
    before = network[-1].bias.detach().clone()
    dqn.update(open_memory(folder)[0].sample(own.batch_size))
    assert 0.05 < (network[-1].bias - before).abs().max() / own.learning_rate < 2


def test_the_replay_ratio_holds_whatever_the_chunks():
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
