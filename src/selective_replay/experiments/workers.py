"""Running an experiment's jobs side by side."""

import os
from collections.abc import Iterator, Sequence

from joblib import Parallel, delayed

from selective_replay.evaluation.report.results import Record
from selective_replay.experiments.finished import States
from selective_replay.experiments.protocol import Job, ProtocolSettings
from selective_replay.memory.strategies import VARIABLE, strategy_files
from selective_replay.workers import workers_on

Outcome = tuple[int, Record, States]


def outcomes(jobs: Sequence[Job], experiment: ProtocolSettings) -> Iterator[Outcome]:
    """Yield each job's number and results as it finishes. Workers need no shared disk."""
    strategies = os.pathsep.join(map(str, strategy_files().values()))
    calls = (delayed(_work)(number, job, strategies) for number, job in enumerate(jobs))
    with workers_on(experiment.backend):
        workers = experiment.jobs or -1
        yield from Parallel(workers, return_as="generator_unordered", batch_size=1)(calls)


def _work(number: int, job: Job, strategies: str) -> Outcome:
    os.environ[VARIABLE] = strategies
    from selective_replay.experiments.run import run_job  # Only a worker needs torch.

    return number, *run_job(job)
