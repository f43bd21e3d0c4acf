"""Running what is missing of an experiment, and gathering its results."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from selective_replay.evaluation.report.results import Record, Results
from selective_replay.experiments.digits import load_digits
from selective_replay.experiments.finished import Finished, decisive
from selective_replay.experiments.protocol import Job, Protocol
from selective_replay.experiments.workers import outcomes
from selective_replay.run.display import ProgressBar


def run_experiment(title: str, protocol: Protocol, runs: Path) -> Results:
    own = protocol.settings.experiment
    places = [(job, Finished(runs, job)) for job in protocol.jobs]
    embedded = {
        job.method: place
        for job, place in places
        if own.embed and job.settings.seed == own.seeds[0] and job.method != "single"
    }
    missing = [
        (job, place)
        for job, place in places
        if not place.record() or (place in embedded.values() and not place.states())
    ]
    if missing:
        if own.digits:
            load_digits(own)  # Once, and not by every worker at the same time.
        runs.mkdir(parents=True, exist_ok=True)
        _run(missing, len(places), protocol)
    parts: dict[str, dict[int, list[Record]]] = {}
    for job, place in places:
        record = place.record()
        assert record
        parts.setdefault(job.method, {}).setdefault(job.settings.seed, []).append(record)
    settings = {job.method: decisive(job.settings) for job in protocol.jobs}
    if "single" in settings:
        whole = decisive(protocol.settings).items()
        settings["single"] |= {key: value for key, value in whole if key.startswith("curriculum.")}
    results = Results(
        title=title,
        settings={name: values | {"seed": list(own.seeds)} for name, values in settings.items()},
        methods={
            method: {seed: _in_turn(records) for seed, records in seeds.items()}
            for method, seeds in parts.items()
        },
    )
    if embedded:
        from selective_replay.experiments.embedding import add_embedding

        add_embedding(
            results, {n: kept for n, place in embedded.items() if (kept := place.states())}
        )
    return results


def _run(missing: Sequence[tuple[Job, Finished]], total: int, protocol: Protocol) -> None:
    done = total - len(missing)
    with closing(ProgressBar(total, unit="run")) as bar:
        bar.show("running", done)
        jobs = [job for job, _ in missing]
        for number, record, states in outcomes(jobs, protocol.settings.experiment):
            job, place = missing[number]
            place.write(record, states)
            done += 1
            bar.show(f"{job.method}, seed {job.settings.seed}", done)


def _in_turn(records: Sequence[Record]) -> Record:
    """Lay the runs of separate networks end to end, as if they were one curriculum."""
    if len(records) == 1:
        return records[0]
    whole, start = Record(unit=records[0].unit, stages=[], curves={}, final={}, make_up=[]), 0
    for record in records:
        ((task, length),) = record.stages
        whole.curves[task] = [(start + at, success) for at, success in record.curves[task]]
        whole.final |= record.final
        start += length
        whole.stages.append((task, start))
    return whole
