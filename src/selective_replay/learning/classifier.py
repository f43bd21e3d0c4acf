"""An MLP that learns labels from a replay memory, by plain SGD."""

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from selective_replay.learning.networks import q_network
from selective_replay.memory.batch import Batch
from selective_replay.sections import Learner


class Classifier:
    def __init__(self, width: int, classes: int, settings: Learner, seed: int) -> None:
        torch.set_num_threads(settings.threads)
        torch.manual_seed(seed)
        self._network = q_network((width,), classes, settings.hidden, settings.dropout)
        self._learning_rate = settings.learning_rate

    def update(self, batch: Batch) -> None:
        """Take one step on rows whose actions are their labels."""
        scores = self._network.train()(torch.from_numpy(batch.observation))
        weights = list(self._network.parameters())
        slopes = torch.autograd.grad(cross_entropy(scores, torch.from_numpy(batch.action)), weights)
        for weight, slope in zip(weights, slopes, strict=True):
            weight.data.sub_(slope, alpha=self._learning_rate)

    def predict(self, images: np.ndarray) -> np.ndarray:
        return self._scores(images).argmax(1).numpy()

    def errors(self, images: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return cross_entropy(self._scores(images), torch.tensor(labels), reduction="none").numpy()

    def _scores(self, images: np.ndarray) -> torch.Tensor:
        with torch.no_grad():
            return self._network.eval()(torch.from_numpy(images))
