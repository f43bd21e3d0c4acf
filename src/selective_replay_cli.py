"""The `selective-replay` command. Outside the package, it can handle Ctrl-C while that loads."""

import signal
import sys

INTERRUPTED = 128 + signal.SIGINT


def main() -> None:
    interrupted = False

    def interrupt(number: int, frame: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])  # Imports may swallow it.
    try:
        _run()
    except (KeyboardInterrupt, Exception):
        if not interrupted:
            raise
        sys.exit(INTERRUPTED)  # A library that is interrupted as it loads may raise anything.
    finally:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])


def _run() -> None:
    from selective_replay.cli.main import app
    from selective_replay.errors import InputError

    try:
        app(prog_name="selective-replay")
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
