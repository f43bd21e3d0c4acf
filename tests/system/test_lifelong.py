"""What learning keeps and what it must not spoil, on driving tasks."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from selective_replay.agent.experience import transitions_of
from selective_replay.crossing.actions import GO, LONGEST_WAIT, Result
from selective_replay.crossing.clip import Step
from selective_replay.evaluation.evaluate import agent_for, load_policy
from selective_replay.memory.transitions import Transitions
from selective_replay.run.resuming import locate
from selective_replay.scene.objects import Label, Objects
from selective_replay.scene.views import TrackedObjects
from selective_replay.settings.loading import load_settings
from selective_replay.training.algorithm import learn, remember, rollout
from selective_replay.training.trainer import Trainer
from selective_replay.worlds.sumo.world import SumoWorld
from selective_replay.worlds.task_files import Crossroads, SlowTraffic, Traffic
from selective_replay.worlds.tasks import load_task

from studies import clutter, memories
from tests.support.helpers import call_json

pytestmark = pytest.mark.slow


def test_a_fifo_forgets_the_roundabout_and_the_default_memory_does_not():
    stream = list(memories.episodes([("roundabout", 6), ("challenge", 10)], 100, test=False))
    unseen = Transitions.joined(memories.episodes([("roundabout", 3)], 100, test=True))
    small = "memory.fifo=400", "memory.episodic=1200"  # The bytes of 2,000 slots of a FIFO.
    faster = "learner.updates_per_transition=0.1"
    at_first, default, fifo = (
        memories.log_loss(memories.learned(episodes, [faster, *memory]), unseen)
        for episodes, memory in (
            (stream[:6], small),
            (stream, small),
            (stream, ("memory.fifo=2000", "memory.episodic=0")),
        )
    )
    assert default < 1.2 * at_first
    assert fifo > 1.35 * default


def test_a_quarter_of_an_hour_beside_a_parked_car_does_not_make_it_a_risk(world, tmp_path):
    start = world.reset(Crossroads(manoeuvre="forward", traffic=Traffic(rate=0)), 0)
    while world.step(LONGEST_WAIT)[0].result is Result.ONGOING:
        pass
    beside, rates = start.points_ahead(np.array([12.0]))[0] + 3.2, np.zeros(1)
    box = beside.real, beside.imag, np.pi / 2, 0, 0, 4.5, 1.8
    car = Objects.of(
        [0], box, label=np.array([Label.CAR], np.uint8), acceleration=rates, turn_rate=rates
    )
    views = [TrackedObjects(time, car, 1) for time in np.arange(0, 60, 0.1)]
    wait = replace(
        world.clip(), seen=views, truth=None, margin=0.3, steps=[Step(0, 0, 0), Step(60, 0, 0)]
    )
    settings, folder = locate(
        "up", {"vehicle.mode": "shadow", "gate.enabled": False}, tmp_path / "run"
    )

    def risk(trainer):
        return agent_for(trainer.policy, {}, settings).decide(replace(start, objects=car)).risk

    with closing(Trainer(settings, folder)) as trainer:
        before, updates = risk(trainer), learn(trainer).updates
        for minute in range(15):
            remember(trainer, transitions_of(wait, settings, minute))
            progress = learn(trainer)
        assert progress.updates > updates + 300
        assert risk(trainer) <= max(before, 0.005) < settings.driver.max_risk


def test_base_fits_the_encoder_and_reaches_a_floor_on_each_task():
    scores = call_json("evaluate", "base", "--episodes", 10, "--seed", 100)["tasks"]
    assert len(scores) == 10
    assert min(each["success"] for each in scores.values()) >= 0.7
    assert sum(each["collision"] for each in scores.values()) <= 0.21


@pytest.mark.parametrize("thing", clutter.THINGS)
def test_base_is_not_held_by_what_stands_beside_an_empty_road(thing):
    cleared, went = clutter.tally("base", thing, 60, seed=100)
    assert went >= 0.95 * cleared > 25


def test_base_does_not_take_slow_traffic_for_cars_that_are_about_to_speed_up(world):
    task = Crossroads(manoeuvre="right", traffic=SlowTraffic(rate=0.07, speed_limit=2.8))

    def waited(policy, *assignments):
        settings = load_settings(None, assignments)
        agent = agent_for(load_policy(policy, settings), {}, settings)
        return sum(rollout(world, agent, task, seed).verdict.waited for seed in range(101, 125, 2))

    assert waited("base") < 2 * waited("go", "driver.shield=true")


def test_base_seldom_flips_between_go_and_brake_as_it_rolls_up():
    settings = load_settings(None, ["sim.approach=40"])
    agent, withdrawals = agent_for(load_policy("base", settings), {}, settings), 0
    with closing(SumoWorld(settings.sim)) as world:
        for seed in range(101, 131, 2):
            driven = rollout(world, agent, load_task("roundabout"), seed)
            steps = zip(driven.percepts, driven.decisions, strict=False)
            withdrawals += sum(s.going and s.stop_line > 5 and d.action != GO for s, d in steps)
    assert withdrawals <= 22
