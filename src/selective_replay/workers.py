"""Where jobs run: on this machine's cores, or on a Ray cluster."""

import os
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from importlib.util import find_spec

from joblib import parallel_config
from joblib.externals.loky import ProcessPoolExecutor

from selective_replay.errors import InputError, missing_extra
from selective_replay.persistence.scratch import ScratchFolder


def workers_on(backend: str) -> AbstractContextManager[None]:
    return _here() if backend == "local" else _on_ray()


@contextmanager
def local_pool(workers: int) -> Iterator[Executor]:
    """For jobs that are not all known beforehand. Those that are left at the end are dropped."""
    with _without_lokys_traceback(), ScratchFolder() as scratch:
        pool = ProcessPoolExecutor(workers, initializer=_serve, initargs=(os.getpid(), scratch))
        try:
            # Workers inherit the mask, so Ctrl-C cannot reach them while they start.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            try:
                pool.submit(int)
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            yield pool
        finally:
            pool.shutdown(kill_workers=True)


@contextmanager
def _here() -> Iterator[None]:
    with (
        _without_lokys_traceback(),
        ScratchFolder() as scratch,
        parallel_config("loky", initializer=_serve, initargs=(os.getpid(), scratch)),
    ):
        yield


@contextmanager
def _without_lokys_traceback() -> Iterator[None]:
    """After killing its workers, loky may look up a job that it has just dropped."""

    def report(raised: threading.ExceptHookArgs) -> None:
        is_lokys = raised.thread and raised.thread.name == "ExecutorManagerThread"
        if not (is_lokys and raised.exc_type is KeyError):
            usual(raised)

    usual, threading.excepthook = threading.excepthook, report
    try:
        yield
    finally:
        threading.excepthook = usual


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

    # Ray prints its cluster's troubles to standard output, which is for our results alone.
    with redirect_stdout(sys.stderr):
        try:
            ray.init(address="auto", log_to_driver=False, logging_level="error")
        except ConnectionError:
            problem = "no Ray cluster answers: run `ray start`, or set RAY_ADDRESS"
            raise InputError(problem) from None
        try:
            with parallel_config(Streaming()):
                yield
        finally:
            ray.shutdown()
