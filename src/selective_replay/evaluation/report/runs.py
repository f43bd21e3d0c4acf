"""Reading runs' folders as results, alone or side by side."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from selective_replay.agent.onnx_policy import OnnxPolicy, name_of
from selective_replay.errors import InputError
from selective_replay.evaluation.report.crossings import RunCrossings
from selective_replay.evaluation.report.results import RESULTS_FILE, Results, record_of
from selective_replay.evaluation.risk import FORMAT, Risk, measure_risk
from selective_replay.memory.tables import read_owner
from selective_replay.persistence.disk import Disk, look_at
from selective_replay.persistence.outputs import REPORT
from selective_replay.persistence.storage import State, write_file
from selective_replay.run.folder import RunFolder
from selective_replay.run.history import read_tests, scores_before
from selective_replay.settings.documents import read_json
from selective_replay.stop import StopRequest
from selective_replay.training.evaluation_sizes import risk_episodes
from selective_replay.worlds.tasks import task_name


def read_run(folder: RunFolder, policy: OnnxPolicy | None = None) -> Results:
    """`policy` is the one in force, where its file may not have been written yet."""
    in_force = name_of(policy.model) if policy else folder.policy_name()
    settings, name = folder.saved_settings(), folder.root.resolve().name
    curriculum, owner = settings.curriculum, None
    with suppress(InputError):  # The scores are worth a page without it.
        owner = look_at(folder.memory, read_owner)
    record = record_of(
        curriculum.unit,
        [(task_name(task), length) for task, length in curriculum.stages()],
        tests := look_at(folder.tests, read_tests) or [],
        (owner or {}).get("census", {}).get("counts", []),
    )
    measured = tests[-1]["progress"] if tests else {}
    if settings.init_from:
        record.before = scores_before(tests)
    if settings.bag.paths and folder.summary.exists():
        with suppress(ValueError):
            measured = json.loads(folder.summary.read_bytes())
            record.stages, record.final = [], measured["tasks"]
            record.before = measured.get("before", {})
    if record.final and not _is_of_the_policy(measured, folder, in_force):
        record.final = {}
    methods = {name: {settings.seed: record}}
    results = Results(title=name, settings={name: settings.flat()}, methods=methods)
    results.drive = RunCrossings(folder, policy)
    with suppress(InputError, OSError):
        risk = read_json(folder.risk, Risk, FORMAT)
        if record.final and risk.policy_name == in_force:
            results.risk = risk
    return results


def _is_of_the_policy(progress: State, folder: RunFolder, name: str | None) -> bool:
    """Release 0.1.0 noted only the version of the policy that it tested."""
    if "policy_name" in progress:
        return progress["policy_name"] == name
    with suppress(InputError):
        return progress["policy_version"] == OnnxPolicy.read(folder.policy).version
    return False


def write_run_report(
    folder: RunFolder, stop: StopRequest | None = None, policy: OnnxPolicy | None = None
) -> None:
    """Bring the page up to date with the summary. A page that cannot be written is a warning."""
    settings = folder.saved_settings()
    if not settings.run.report or (
        REPORT.fits(folder.report)
        and folder.report.stat().st_mtime >= folder.summary.stat().st_mtime
    ):
        return
    from selective_replay.evaluation.report.page import page  # Matplotlib is slow to load.

    try:
        results = read_run(folder, policy)
        if settings.space.risks and results.records()[0].final:
            policy = policy or OnnxPolicy.read(folder.policy)
            if not (risk := measure_risk(policy, settings, risk_episodes(settings), stop)):
                return
            folder.risk.parent.mkdir(exist_ok=True)  # A run from bags has had no coordinator.
            write_file(folder.risk, risk.model_dump_json().encode())
            results.risk = risk
        REPORT.write(folder.report, page(results))
    except InputError as error:
        Disk().say(str(error))


def read_folders(folders: Sequence[Path]) -> Results:
    """Return runs and experiments as one. Runs that differ only in their seed are one method."""
    parts = [
        Results.read(each) if (each / RESULTS_FILE).exists() else read_run(RunFolder(each))
        for each in folders
    ]
    if len(parts) == 1:
        return parts[0]
    whole = Results(title=", ".join(part.title for part in parts), settings={}, methods={})
    for folder, part in zip(folders, parts, strict=True):
        for name, seeds in part.methods.items():
            settings = {key: value for key, value in part.settings[name].items() if key != "seed"}
            alike = (other for other, own in whole.settings.items() if own == settings)
            label = next(alike, f"{folder}: {name}" if name in whole.methods else name)
            whole.settings[label] = settings
            whole.methods.setdefault(label, {}).update(seeds)
    if len({record.unit for record in whole.records()}) > 1:
        raise InputError("some of these count episodes and others transitions: compare like ones")
    return whole
