"""Turning Ctrl-C and SIGTERM into a request that a loop honours at a safe moment."""

import atexit
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}


class StopRequest:
    """Create it first of all: loading torch takes long enough for an impatient Ctrl-C."""

    def __init__(self) -> None:
        self.made = False
        for number in STOP_SIGNALS:
            if number != signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:  # nohup
                signal.signal(number, lambda number, frame: self.make())
        # `up` starts its children with these blocked, so that none arrives before this point.
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        atexit.register(_ignore_signals)

    def make(self) -> None:
        self.made = True


def _ignore_signals() -> None:
    """Python puts the default handlers back while it exits, but leaves ignored signals ignored.

    Not in a handler: for a second signal that is already pending, Python would print a traceback.
    """
    for each in STOP_SIGNALS:
        signal.signal(each, signal.SIG_IGN)


class Interrupted(BaseException):
    """No `Exception`, or a library might take it for a failure of its own."""


@contextmanager
def interruptible() -> Iterator[None]:
    """For a long wait that can be given up: within it, a stop request also raises `Interrupted`."""

    def interrupt(number: int, frame: FrameType | None) -> None:
        restore()  # A second signal must not break into the tidying up.
        handlers[number](number, frame)
        raise Interrupted

    def restore() -> None:
        for number, handler in handlers.items():
            signal.signal(number, handler)

    numbers = STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ()
    handlers = {int(n): each for n in numbers if callable(each := signal.getsignal(n))}
    try:
        for number in handlers:
            signal.signal(number, interrupt)
        yield
    finally:
        restore()
