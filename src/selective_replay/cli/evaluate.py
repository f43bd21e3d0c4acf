from pathlib import Path
from typing import Annotated

from typer import Option

from selective_replay.cli.options import Assignments, Config, Json, Policy, Seed, Tasks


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
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Score a policy on traffic that no run trains on."""
    from selective_replay.cli.output import print_summary
    from selective_replay.evaluation.evaluate import (
        failures_of,
        load_policy,
        scores_of,
        verdicts_of,
    )
    from selective_replay.persistence.outputs import FAILURES
    from selective_replay.settings.loading import load_settings
    from selective_replay.worlds.tasks import load_tasks

    options = {"evaluation.episodes": episodes, "seed": seed}
    given = [f"{name}={value}" for name, value in options.items() if value is not None]
    settings = load_settings(config, [*(assignments or ()), *given])
    if failures:
        FAILURES.check(failures)
    names = task or settings.curriculum.tasks
    if verdicts := verdicts_of(load_policy(policy, settings), load_tasks(names), settings):
        print_summary(scores_of(verdicts), as_json)
        if failures:
            failures_of(verdicts, names, settings).write(failures)
