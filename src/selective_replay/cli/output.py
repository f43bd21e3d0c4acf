"""The last words of a command."""

import json
import sys

from selective_replay.evaluation.report.runs import write_run_report
from selective_replay.evaluation.report.tables import overall_table
from selective_replay.run.display import print_rows, print_table
from selective_replay.run.folder import RunFolder
from selective_replay.run.scores import Summary
from selective_replay.settings.model import Settings
from selective_replay.stop import StopRequest
from selective_replay.worlds.tasks import load_tasks


def print_summary(summary: Summary, as_json: bool) -> None:
    if as_json:
        print(json.dumps(summary, indent=2))
        return
    if "bags" in summary:
        bags = [bag for bag in summary["bags"] if "copy_of" not in bag]
        rows, derived, known = (
            sum(bag.get(name, 0) for bag in bags) for name in ("rows", "derived_rows", "known_rows")
        )
        repeats = f" {known:,} were also in other files, and were learned once." if known else ""
        print(
            f"Read {rows:,} transitions, {derived:,} of them counterfactual, from {len(bags)} "
            f"bag(s).{repeats} The policy has had {summary['updates']:,} updates."
        )
    if summary["tasks"]:
        print_table(summary)


def print_methods(summary: Summary, as_json: bool) -> None:
    if as_json:
        print(json.dumps(summary, indent=2))
    else:
        print_rows(*overall_table(summary)[1:])


def print_ending(
    summary: Summary | None, settings: Settings, folder: RunFolder, stop: StopRequest, as_json: bool
) -> None:
    if summary and settings.bag.paths and settings.bag.evaluate:
        scores = _tested(settings, folder, stop)
        summary = folder.write_summary(summary | scores) if scores else None
    if summary is None:
        print(f"Stopped. The same command goes on from {folder.root}.", file=sys.stderr)
    else:
        write_run_report(folder, stop)
        print_summary(summary, as_json)
        print(f"The policy is {folder.policy}", file=sys.stderr)


def _tested(settings: Settings, folder: RunFolder, stop: StopRequest) -> Summary | None:
    """Return the scores of a run from bags, with `before` if it has one. None if it is stopped."""
    from selective_replay.evaluation.evaluate import load_policy, score_all, scores_of

    def scores(run: RunFolder) -> Summary | None:
        policy = load_policy(str(run.policy), settings)
        tests = score_all(policy, load_tasks(settings.tested_tasks), settings, stop)
        return scores_of(tests) if tests else None

    after, earlier = scores(folder), RunFolder.named(settings.init_from)
    if not (after and settings.init_from and earlier.policy.exists()):
        return after
    before = scores(earlier)
    return after | {"before": before["tasks"]} if before else None
