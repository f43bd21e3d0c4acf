import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from selective_replay.cli.options import Assignments, Config, Json, Policy, Seed, Tasks
from selective_replay.errors import InputError


def evaluate(
    policy: Policy,
    assignments: Assignments = None,
    task: Tasks = None,
    episodes: Annotated[
        str | None, Option(metavar="N", help="Episodes for each task. By default, 200.")
    ] = None,
    seed: Seed = None,
    failures: Annotated[
        Path | None, Option(metavar="FILE", help="Save the failed episodes, for `watch`.")
    ] = None,
    log: Annotated[
        Path | None, Option(metavar="FILE", help="Write a CSV with a line for each episode.")
    ] = None,
    trace: Annotated[
        Path | None, Option(metavar="FILE", help="Write a CSV with a line for each step.")
    ] = None,
    max_collisions: Annotated[
        int | None, Option(metavar="N", min=0, help="Exit with 1 if more episodes collide.")
    ] = None,
    max_timeouts: Annotated[
        int | None, Option(metavar="N", min=0, help="Exit with 1 if more run out of time.")
    ] = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Score a policy on simulated traffic that no run trains on, or on a recording."""
    from selective_replay.cli.ignored import LEARNING_ONLY, say_ignored
    from selective_replay.cli.output import print_summary
    from selective_replay.crossing.actions import Result
    from selective_replay.evaluation import evaluate as scoring
    from selective_replay.persistence.outputs import FAILURES, LOG, TRACE
    from selective_replay.settings.loading import given_values, load_settings
    from selective_replay.worlds.tasks import load_tasks, with_folders_listed

    options = {"evaluation.episodes": episodes, "seed": seed}
    given = [f"{name}={value}" for name, value in options.items() if value is not None]
    settings = load_settings(config, [*(assignments or ()), *given])
    outputs = [
        (kind, file) for kind, file in ((FAILURES, failures), (LOG, log), (TRACE, trace)) if file
    ]
    for kind, file in outputs:
        kind.check(file)
    if len({file.resolve() for _, file in outputs}) < len(outputs):
        raise InputError("--log, --trace and --failures need a file each")
    names = with_folders_listed(task) if task else settings.curriculum.tasks
    loaded = scoring.load_policy(policy, settings)
    say_ignored(settings, given_values(config, assignments or ()), LEARNING_ONLY)
    if tests := scoring.score_all(loaded, load_tasks(names), settings):
        print_summary(scoring.scores_of(tests), as_json)
        if failures:
            scoring.failures_of(tests, names, settings).write(failures)
        if log:
            LOG.write(log, scoring.log_of(tests))
        if trace:
            TRACE.write(trace, scoring.trace_of(tests))
        limits = (
            (Result.COLLISION, "collided", max_collisions),
            (Result.TIMEOUT, "ran out of time", max_timeouts),
        )
        for result, ending, limit in limits:
            failed = [each.task for each in tests if each.verdict.result is result]
            if limit is not None and len(failed) > limit:
                where = ", ".join(dict.fromkeys(failed))
                over = f"{len(failed):,} of {len(tests):,} episodes {ending}"
                print(f"{over}, and the limit is {limit:,}: see {where}", file=sys.stderr)
                raise Exit(1)


def report(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Runs and experiments.")],
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="By default report.html: in a lone DIR, or else here."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Write one page for a folder, or one that compares several."""
    from selective_replay.cli.output import print_methods
    from selective_replay.evaluation.report.crossing_tables import totals_table
    from selective_replay.evaluation.report.measures import summary_of
    from selective_replay.evaluation.report.page import page
    from selective_replay.evaluation.report.runs import read_folders
    from selective_replay.persistence.outputs import REPORT
    from selective_replay.run.display import print_rows
    from selective_replay.vehicle.advice import counts_of

    results = read_folders(folders)
    file = out or (folders[0] if len(folders) == 1 else Path()) / "report.html"
    if file.is_dir() or not (file.suffix or file.exists()):
        file /= "report.html"
    REPORT.write(file, page(results))
    if results.crossings and not as_json:
        print_rows(*totals_table(results.crossings)[1:])
    if as_json or not results.crossings or any(each.final for each in results.records()):
        crossings = [each._asdict() for each in results.crossings]
        counts = counts_of(each.result for each in results.crossings)
        drive = {"crossings": crossings, "crossing_counts": counts} if crossings else {}
        print_methods(summary_of(results) | drive, as_json)
    print(f"The report is {file}", file=sys.stderr)
