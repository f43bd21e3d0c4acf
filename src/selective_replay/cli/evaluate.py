from typing import Annotated

from typer import Argument, Option

from selective_replay.cli.options import Assignments, Config, Json


def evaluate(
    policy: Annotated[
        str, Argument(metavar="POLICY", help="An ONNX file, or one of go, wait, random and ttc.")
    ],
    assignments: Assignments = None,
    task: Annotated[
        list[str] | None,
        Option(metavar="NAME|FILE", help="A task; may be repeated. By default, all five."),
    ] = None,
    episodes: Annotated[
        str | None, Option(metavar="N", help="Episodes for each task. By default, 200.")
    ] = None,
    seed: Annotated[str | None, Option(metavar="S", help="Chooses the traffic.")] = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Score a policy on traffic that no run trains on."""
    from selective_replay.cli.output import print_summary
    from selective_replay.run.evaluate import load_policy, score_policy
    from selective_replay.settings import load_settings
    from selective_replay.sim.tasks import load_tasks

    options = {"evaluation.episodes": episodes, "seed": seed}
    given = [f"{name}={value}" for name, value in options.items() if value is not None]
    settings = load_settings(config, [*(assignments or ()), *given])
    tasks = load_tasks(task or settings.curriculum.tasks)
    if summary := score_policy(load_policy(policy, settings), tasks, settings):
        print_summary(summary, as_json)
