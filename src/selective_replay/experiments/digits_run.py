"""A run of an experiment that classifies digits instead of driving."""

import math

import numpy as np

from selective_replay.experiments.digits import load_digits
from selective_replay.experiments.protocol import ExperimentSettings
from selective_replay.learning.classifier import Classifier
from selective_replay.memory.composition import Composition
from selective_replay.memory.replay import ReplayMemory
from selective_replay.persistence.storage import State
from selective_replay.run.sizing import build_memory

NEW_DIGITS = 10
DIGIT_TASKS = {f"{first} and {first + 1}": (first, first + 1) for first in range(0, 10, 2)}


def run_with_digits(
    settings: ExperimentSettings, shuffled: bool
) -> tuple[ReplayMemory, Composition, list[State], list[tuple[str, int]]]:
    """Each digit comes once, with its label as the action. One head tells all ten apart.

    Return the memory, its composition, the tests, and each task with its number of digits.
    """
    (images, labels), (test_images, test_labels) = load_digits(settings.experiment)
    space = {"shape": images.shape[1:], "actions": 10, "low": 0, "high": 1}
    environment = settings.environment.model_copy(update=space)
    memory = build_memory(settings.model_copy(update={"environment": environment}))
    classifier = Classifier(images.shape[1], 10, settings.learner, settings.seed)
    order = np.random.default_rng(settings.seed).permutation(len(labels))
    stages = {name: order[np.isin(labels[order], pair)] for name, pair in DIGIT_TASKS.items()}
    stages = {"all": order} if shuffled else stages
    composition, every = Composition(), settings.evaluation.every or math.inf
    tests: list[State] = []

    def test() -> None:
        right = classifier.predict(test_images) == test_labels
        own = {name: right[np.isin(test_labels, pair)] for name, pair in DIGIT_TASKS.items()}
        scores = {n: {"success": float(r.mean()), "episodes": len(r)} for n, r in own.items()}
        tests.append({"progress": {"transitions": memory.offered}, "scores": scores})

    test()
    for name, members in stages.items():
        composition.label_next(memory, name)
        for start in range(0, len(members), NEW_DIGITS):
            if memory.offered - tests[-1]["progress"]["transitions"] >= every:
                test()
            new = members[start : start + NEW_DIGITS]
            seen, label, nothing = images[new], labels[new], np.zeros(len(new), np.float32)
            rows = {"reward": nothing, "discount": nothing, "next_observation": seen}
            if "td_error" in memory.needs:
                rows["td_error"] = classifier.errors(seen, label)
            memory.add(observation=seen, action=label, **rows)
            composition.count_if_due(memory, 0)
            classifier.update(memory.sample(settings.learner.batch_size))
        test()
    return memory, composition, tests, [(name, len(members)) for name, members in stages.items()]
