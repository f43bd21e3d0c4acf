"""Soft actor-critic with a selective replay memory, on three pendulums in turn.

    python examples/sac.py --memory stratified --seed 0

The agent is never told which pendulum it has. The three marked lines are all that the memory asks.
"""

import argparse
import copy
import json

import gymnasium
import numpy as np
import torch
from torch import Tensor, nn

from selective_replay import ReplayMemory

PENDULUMS = {"long": (1.0, 1.4), "usual": (1.0, 1.0), "small": (0.4, 0.5)}  # Mass and length.
MEMORIES = {
    "fifo": {"fifo": 1000, "episodic": 0},
    "unlimited": {"fifo": 1_000_000, "episodic": 0},
    "distribution": {"fifo": 100, "episodic": 900, "strategy": "distribution"},
    "stratified": {"fifo": 100, "episodic": 900, "strategy": "stratified"},
}
GAMMA, BATCH, WARM_UP, TORQUE = 0.98, 128, 200, 2.0


def network(inputs: int, outputs: int) -> nn.Module:
    hidden = nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU()
    return nn.Sequential(*hidden, nn.Linear(64, outputs))


class Sac:
    def __init__(self) -> None:
        self.actor, self.critics = network(3, 2), nn.ModuleList(network(4, 1) for _ in range(2))
        self.targets = copy.deepcopy(self.critics).requires_grad_(False)
        self.log_alpha = torch.zeros((), requires_grad=True)
        self.acting = [*self.actor.parameters(), self.log_alpha]
        self.optimiser = torch.optim.Adam(
            [*self.acting, *self.critics.parameters()], 1e-3, fused=True
        )

    def draw(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        """Return actions from -1 to 1, and their log-probabilities."""
        mean, log_std = self.actor(observation).chunk(2, -1)
        normal = torch.distributions.Normal(mean, log_std.clamp(-10, 2).exp(), validate_args=False)
        action = (raw := normal.rsample()).tanh()
        return action, (normal.log_prob(raw) - torch.log(1 + 1e-6 - action**2)).sum(-1)

    @torch.no_grad()
    def act(self, observation: np.ndarray, explore: bool) -> np.ndarray:
        seen = torch.from_numpy(observation)
        return (self.draw(seen)[0] if explore else self.actor(seen)[:1].tanh()).numpy()

    def update(self, batch: dict[str, Tensor]) -> None:
        def values(critics: nn.ModuleList, observation: Tensor, action: Tensor) -> Tensor:
            both = torch.cat((observation, action), 1)
            return torch.cat([critic(both) for critic in critics], 1)

        alpha, before, after = (
            self.log_alpha.detach().exp(),
            batch["observation"],
            batch["next_observation"],
        )
        with torch.no_grad():
            action, log_p = self.draw(after)
            later = values(self.targets, after, action).amin(1) - alpha * log_p
            wanted = batch["reward"] + batch["discount"] * later
        self.optimiser.zero_grad()
        (values(self.critics, before, batch["action"]) - wanted[:, None]).square().mean().backward()
        action, log_p = self.draw(before)
        loss = alpha * log_p - values(self.critics, before, action).amin(1)
        (loss - self.log_alpha * (log_p.detach() - 1)).mean().backward(inputs=self.acting)
        self.optimiser.step()
        for old, new in zip(self.targets.parameters(), self.critics.parameters(), strict=True):
            old.lerp_(new.detach(), 0.01)


def pendulum(name: str) -> gymnasium.Env:
    env = gymnasium.make("Pendulum-v1")
    env.unwrapped.m, env.unwrapped.l = PENDULUMS[name]
    return env


def train(options: dict, steps: int, seed: int) -> Sac:
    torch.manual_seed(seed)
    agent, memory = Sac(), None
    for number, env in enumerate(map(pendulum, PENDULUMS)):
        observation, _ = env.reset(seed=1000 + 10 * seed + number)
        for _ in range(steps):
            action = agent.act(observation, explore=True)
            after, reward, terminated, truncated, _ = env.step(TORQUE * action)
            transition = {
                "observation": observation[None],
                "action": action[None],
                "reward": np.float32([reward]),
                "discount": np.float32([0 if terminated else GAMMA]),
                "next_observation": after[None],
            }
            if memory is None:
                memory = ReplayMemory.like(transition, **options, seed=seed)  # 1
            memory.add(**transition)  # 2
            if memory.offered > WARM_UP:
                batch = memory.sample(BATCH)  # 3
                agent.update({name: torch.from_numpy(each) for name, each in vars(batch).items()})
            observation = env.reset()[0] if terminated or truncated else after
    return agent


def mean_return(agent: Sac, name: str, episodes: int) -> float:
    env, total = pendulum(name), 0.0
    for episode in range(episodes):
        (observation, _), truncated = env.reset(seed=episode), False
        while not truncated:
            observation, reward, _, truncated, _ = env.step(TORQUE * agent.act(observation, False))
            total += float(reward)
    return total / episodes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--memory", choices=MEMORIES, default="stratified")
    parser.add_argument("--steps", type=int, default=10_000, help="on each pendulum")
    parser.add_argument("--tests", type=int, default=50, help="episodes on each, at the end")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    torch.set_num_threads(1)
    trained = train(MEMORIES[given.memory], given.steps, given.seed)
    print(json.dumps({name: round(mean_return(trained, name, given.tests)) for name in PENDULUMS}))
