"""Where the states that each method keeps lie, among those that were visited."""

from collections.abc import Mapping

import numpy as np
from sklearn.manifold import TSNE
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

from selective_replay.evaluation.report.results import Results
from selective_replay.experiments.finished import States

VISITED = "unlimited"
NEIGHBOURS = 10


def add_embedding(results: Results, kept: Mapping[str, States]) -> None:
    with threadpool_limits(1):  # Threads change the picture, and crawl on a busy machine.
        _embed(results, kept)


def _embed(results: Results, kept: Mapping[str, States]) -> None:
    """A t-SNE keeps no distances, so the figures beside it are measured on the states."""
    points = {
        name: each.observations.reshape(len(each.tasks), -1).astype(np.float32)
        for name, each in kept.items()
    }
    # Equal states, such as an empty road, would otherwise be spread into a disc of their own.
    distinct, which = np.unique(np.concatenate(list(points.values())), axis=0, return_inverse=True)
    tsne = TSNE(perplexity=min(30, len(distinct) / 4), random_state=0)
    places = iter(tsne.fit_transform(distinct).astype(float).round(2)[which.ravel()].tolist())
    for name, states in kept.items():
        results.embedding[name] = [
            (x, y, task) for task, (x, y) in zip(states.tasks, places, strict=False)
        ]
        count, tasks = min(NEIGHBOURS, len(states.tasks) - 1), np.array(states.tasks)
        search = NearestNeighbors(n_neighbors=count).fit(points[name])
        same = tasks[search.kneighbors(return_distance=False)] == tasks[:, None]
        results.extras[name] = {"same_task_neighbours": round(float(same.mean()), 4)}
        if VISITED in points and name != VISITED:
            distances = search.kneighbors(points[VISITED], 1)[0].ravel()
            visited = np.array(kept[VISITED].tasks)
            by_task = [distances[visited == task].mean() for task in np.unique(visited)]
            results.extras[name]["distance_to_kept"] = round(float(np.mean(by_task)), 4)
