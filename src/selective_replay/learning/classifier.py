"""An MLP that learns labels from a replay memory, by plain SGD."""

import copy

import numpy as np
import torch
from torch.nn.functional import cross_entropy, huber_loss

from selective_replay.learning.dqn import move_average
from selective_replay.learning.networks import dense_network
from selective_replay.memory.fields import Batch
from selective_replay.settings.sections import LearnerSettings


class Classifier:
    def __init__(self, width: int, classes: int, settings: LearnerSettings, seed: int) -> None:
        torch.set_num_threads(settings.threads)
        torch.manual_seed(seed)
        self._network = dense_network(width, classes, settings.hidden, settings.dropout)
        self._judge = copy.deepcopy(self._network) if settings.average else self._network
        self._settings, self._updates = settings, 0

    def update(self, batch: Batch) -> None:
        """Take one step on transitions whose actions are their labels."""
        settings, weights = self._settings, list(self._network.parameters())
        scores = self._network.train()(torch.from_numpy(batch.observation))
        loss = cross_entropy(scores, labels := torch.from_numpy(batch.action))
        if settings.consistency:
            # Only where the average is right, or it would hold back each new class.
            averaged = self._scores(batch.observation)
            known = (averaged.argmax(1) == labels)[:, None]
            loss = loss + settings.consistency * huber_loss(known * scores, known * averaged)
        for weight, slope in zip(weights, torch.autograd.grad(loss, weights), strict=True):
            weight.data.sub_(slope, alpha=settings.learning_rate)
        self._updates += 1
        if settings.average:
            with torch.no_grad():
                move_average(
                    list(self._judge.parameters()), weights, self._updates, settings.average
                )

    def predict(self, images: np.ndarray) -> np.ndarray:
        return self._scores(images).argmax(1).numpy()

    def errors(self, images: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return cross_entropy(self._scores(images), torch.tensor(labels), reduction="none").numpy()

    def _scores(self, images: np.ndarray) -> torch.Tensor:
        with torch.no_grad():
            return self._judge.eval()(torch.from_numpy(images))
