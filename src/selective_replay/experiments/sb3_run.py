"""A run of an experiment in which Stable-Baselines3's DQN takes our learner's place."""

from contextlib import closing

from selective_replay.agent.agent import Agent
from selective_replay.experiments.protocol import ExperimentSettings
from selective_replay.memory.composition import Composition
from selective_replay.memory.replay import ReplayMemory
from selective_replay.persistence.storage import State
from selective_replay.run.scores import score
from selective_replay.run.sizing import memory_options
from selective_replay.sb3 import SelectiveReplayBuffer
from selective_replay.seeds import traffic_seed
from selective_replay.training.algorithm import rollout
from selective_replay.training.evaluation_sizes import final_episodes, interim_episodes
from selective_replay.worlds.gym_world import GymWorld, make_environment
from selective_replay.worlds.tasks import gym_tasks, load_tasks, task_name


def run_with_sb3(settings: ExperimentSettings) -> tuple[ReplayMemory, Composition, list[State]]:
    """Return the memory, its composition and the tests. SB3's DQN is a plain one."""
    from stable_baselines3 import DQN

    own, evaluation = settings.learner, settings.evaluation
    tasks, stages = gym_tasks(load_tasks(settings.curriculum.tasks)), settings.curriculum.stages()
    period = max(1, round(1 / own.updates_per_transition))
    model = DQN(
        "MlpPolicy",
        make_environment(next(iter(tasks.values()))),
        learning_rate=own.learning_rate,
        learning_starts=own.warm_up,
        batch_size=own.batch_size,
        gamma=own.discount,
        train_freq=period,
        target_update_interval=own.target_every * period,
        exploration_initial_eps=settings.driver.exploration,
        exploration_final_eps=settings.driver.exploration,
        replay_buffer_class=SelectiveReplayBuffer,
        replay_buffer_kwargs=memory_options(settings),
        policy_kwargs={"net_arch": list(own.hidden)},
        seed=settings.seed,
        device=own.device,
    )
    assert isinstance(model.replay_buffer, SelectiveReplayBuffer)
    memory, composition, tests = model.replay_buffer.memory, Composition(), list[State]()

    agent = Agent(settings.space, settings.driver, settings.vehicle)
    agent.swap(lambda observation: int(model.predict(observation, deterministic=True)[0]))

    def test(episodes: int) -> None:
        seeds = [traffic_seed(settings.seed, number, test=True) for number in range(episodes)]
        with closing(GymWorld(tasks)) as world:
            scores = {
                name: score([rollout(world, agent, task, seed).verdict for seed in seeds])
                for name, task in tasks.items()
            }
        tests.append({"progress": {"transitions": memory.offered}, "scores": scores})

    def count(*_: object) -> bool:
        composition.count_if_due(memory, 0)
        return True

    for task, length in stages:
        model.set_env(make_environment(tasks[name := task_name(task)]))
        model.set_random_seed(traffic_seed(settings.seed, memory.offered, test=False))
        composition.label_next(memory, name)
        every = evaluation.every or length
        for done in range(0, length, every):
            if interim := interim_episodes(settings):
                test(interim)
            model.learn(min(every, length - done), count, reset_num_timesteps=False)
    test(final_episodes(settings))
    return memory, composition, tests
