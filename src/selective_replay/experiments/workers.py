"""Running jobs side by side, on this machine or on a Ray cluster."""

import os
import signal
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from joblib import Parallel, delayed, parallel_config

from selective_replay.errors import InputError, missing_extra
from selective_replay.evaluation.report.results import Record
from selective_replay.experiments.finished import States
from selective_replay.experiments.protocol import Job, ProtocolSettings
from selective_replay.memory.strategies import VARIABLE, strategy_files

Outcome = tuple[int, Record, States]


def outcomes(jobs: Sequence[Job], experiment: ProtocolSettings, runs: Path) -> Iterator[Outcome]:
    """Yield each job's number and results as it finishes. Workers need no shared disk."""
    strategies = os.pathsep.join(map(str, strategy_files().values()))
    here = experiment.backend == "local"
    moments = runs.absolute() / "moments.db" if here and experiment.recall else None
    calls = (delayed(_work)(number, job, strategies, moments) for number, job in enumerate(jobs))
    with _here() if here else _on_ray():
        workers = experiment.jobs or -1
        yield from Parallel(workers, return_as="generator_unordered", batch_size=1)(calls)


def _work(number: int, job: Job, strategies: str, moments: Path | None) -> Outcome:
    os.environ[VARIABLE] = strategies
    from selective_replay.experiments.run import run_job  # Only a worker needs torch.

    return number, *run_job(job, moments)


@contextmanager
def _here() -> Iterator[None]:
    with (
        tempfile.TemporaryDirectory(prefix="selective_replay_") as scratch,
        parallel_config("loky", initializer=_serve, initargs=(os.getpid(), scratch)),
    ):
        yield


def _serve(parent: int, scratch: str) -> None:
    """In a worker: leave Ctrl-C and tidying up to the parent, and never outlive it."""

    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tempfile.tempdir = scratch
    threading.Thread(target=end_with_parent, daemon=True).start()


@contextmanager
def _on_ray() -> Iterator[None]:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if find_spec("ray") is None:
        raise missing_extra("ray", "ray")
    import ray
    from ray.util.joblib.ray_backend import RayBackend

    class Streaming(RayBackend):
        """Its pool calls back for each result, though it does not tell joblib so."""

        supports_return_generator = True

    try:
        ray.init(address="auto", log_to_driver=False, logging_level="error")
    except ConnectionError:
        raise InputError("no Ray cluster answers: run `ray start`, or set RAY_ADDRESS") from None
    try:
        with parallel_config(Streaming()):
            yield
    finally:
        ray.shutdown()
