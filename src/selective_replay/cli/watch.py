import os
import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

from typer import Option

from selective_replay.cli.options import Assignments, Config, Policy, Seed, Tasks
from selective_replay.errors import InputError

MOST_FILMED = 50


def watch(
    policy: Policy,
    assignments: Assignments = None,
    task: Tasks = None,
    episodes: Annotated[int, Option(metavar="N", min=1, help="Episodes for each task.")] = 3,
    seed: Seed = None,
    failures: Annotated[
        Path | None, Option(metavar="FILE", help="Show episodes that `evaluate` saved.")
    ] = None,
    out: Annotated[
        Path | None,
        Option("--out", "--gif", metavar="FILE", help="Write a GIF instead of opening sumo-gui."),
    ] = None,
    crossing: Annotated[
        int | None, Option(metavar="N", help="Replay this crossing of the run's report, from 1.")
    ] = None,
    other: Annotated[
        str | None,
        Option("--policy", metavar="POLICY", help="With --crossing: let this one drive it anew."),
    ] = None,
    config: Config = None,
) -> None:
    """Show what a policy does. Without a screen, or for a recording, it writes watch.gif."""
    if crossing is not None:
        if task or failures:
            raise InputError("--crossing shows one crossing: leave --task and --failures out")
        _watch_crossing(policy, crossing, other, out, config, assignments or [])
        return
    if other:
        raise InputError("--policy goes with --crossing: otherwise, give the policy first")
    from traci import FatalTraCIError

    from selective_replay.cli.ignored import LEARNING_ONLY, say_ignored
    from selective_replay.evaluation.evaluate import Failures, load_policy
    from selective_replay.evaluation.watching.episodes import (
        failed_episodes,
        first_tests,
        needs_film,
        watch_episode,
    )
    from selective_replay.evaluation.watching.film import Film
    from selective_replay.evaluation.watching.window import Window
    from selective_replay.persistence.outputs import ANIMATION
    from selective_replay.settings.loading import given_values, load_settings
    from selective_replay.worlds.driving import DrivingWorld
    from selective_replay.worlds.tasks import with_folders_listed

    task = task and with_folders_listed(task)
    saved = Failures.read(failures) if failures else None
    given = [f"{name}={value}" for name, value in (saved.settings if saved else {}).items()]
    given += [*([f"seed={seed}"] if seed else []), *(assignments or ())]
    settings = load_settings(config, given)
    if saved:
        shown = failed_episodes(saved, task, episodes)
        if len(shown) < len(saved.episodes):
            some = f"Showing {len(shown)} of the {len(saved.episodes):,} failures"
            print(f"{some}: --episodes and --task choose how many.", file=sys.stderr)
    else:
        shown = first_tests(task or settings.curriculum.tasks, episodes, settings.seed)
    no_screen = sys.platform == "linux" and not os.environ.get("DISPLAY")
    if not out and (no_screen or needs_film(shown)):
        out = Path("watch.gif")
    if not out:
        settings = load_settings(config, ["sim.backend=gui", *given])
    if out and (len(shown) > MOST_FILMED or out.suffix.lower() != ".gif"):
        raise InputError(f"--out takes a .gif file, for at most {MOST_FILMED} episodes in all")
    if out:
        ANIMATION.check(out)
    loaded = load_policy(policy, settings)
    say_ignored(settings, given_values(config, assignments or ()), LEARNING_ONLY)
    world = DrivingWorld(settings.sim, settings.vehicle)
    with suppress(FatalTraCIError), closing(world):  # TraCI fails when the user closes the window.
        film = Film(world)
        show = film.show if out else Window(world).show
        for episode in shown:
            result, seconds, *_ = watch_episode(world, loaded, settings, episode, show)
            print(f"{episode.task}: {result.name.lower()} after {seconds:.1f} s")
    if out:
        ANIMATION.write(out, film.gif())
        print(f"The animation is {out}", file=sys.stderr)


def _watch_crossing(
    run: str,
    number: int,
    other: str | None,
    out: Path | None,
    config: Path | None,
    assignments: list[str],
) -> None:
    from selective_replay.evaluation.report.crossings import RunCrossings
    from selective_replay.evaluation.watching.replay import drive_anew, film_of, frames_of
    from selective_replay.persistence.outputs import ANIMATION
    from selective_replay.run.folder import RunFolder

    if (out := out or Path("watch.gif")).suffix.lower() != ".gif":
        raise InputError("--out takes a .gif file")
    if (config or assignments) and not other:
        raise InputError("settings cannot change what happened: give --policy to drive it anew")
    ANIMATION.check(out)
    crossings, name = RunCrossings(RunFolder.named(run)), f"crossing {number}"
    record, clip = crossings.one(number)
    if other:
        gif, verdict = drive_anew(record, clip, other, crossings.settings, config, assignments)
        print(f"{name} with {other}: {verdict.result.name.lower()} after {verdict.seconds:.1f} s")
    else:
        gif = film_of(frames_of(record, clip, name, crossings.adviser()), clip)
        print(": ".join(filter(None, (name, record.result, record.why))))
    ANIMATION.write(out, gif)
    print(f"The animation is {out}", file=sys.stderr)
