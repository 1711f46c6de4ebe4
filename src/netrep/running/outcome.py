"""The start and the end of a study's run: its plan, its results, and what the terminal hears."""

from collections.abc import Iterator
from pathlib import Path

from netrep.planning.job import Job
from netrep.running.logs import failure, reporting
from netrep.store.files import read_json
from netrep.store.layout import STUDIES
from netrep.store.plans import StudyPlan, replace_plan
from netrep.store.records import can_be_evaluated, is_finished, read_record

MOST_CAUSES, MOST_WARNINGS = 10, 30  # that are shown


def store_plan(study_as_json: str, output: str, log_file: str) -> None:
    study = StudyPlan.model_validate_json(study_as_json)
    with reporting(study.name, Path(log_file), f"the plan of {len(study.models)} models"):
        replace_plan(study, output)


def evaluate(plan_file: str, log_file: str) -> None:
    study = StudyPlan.model_validate(read_json(Path(plan_file)))
    with reporting(study.name, Path(log_file), f"the evaluation of {len(study.models)} models"):
        _write_study(study)


def tell_outcome(study: StudyPlan, jobs: dict[str, Job]) -> list[str]:
    """Print the ranking of what finished. Return a line for each cause of what did not."""
    from netrep.running.ranking import print_ranking

    name, problems = study.name, []
    table, listing = STUDIES / name / "metrics.csv", STUDIES / name / "unfinished.txt"
    unfinished = [model for model in study.models if not can_be_evaluated(model)]
    if unfinished or not all(map(is_finished, study.audits)):
        _write_study(study)
    if unfinished:
        causes = {jobs[model].label: _cause(model, jobs) for model in unfinished}
        listing.parent.mkdir(parents=True, exist_ok=True)
        listing.write_text("".join(f"{t}: {c[1]}\n" for t, c in causes.items()), "utf-8")
        problems.append(
            f"{len(unfinished)} of the {len(study.models)} models of '{name}' "
            f"did not finish; {listing} lists them."
        )
        problems += list(dict.fromkeys(map(": ".join, causes.values())))[:MOST_CAUSES]
    if table.is_file():
        print_ranking(table, study.select_by)
        print(f"All models: {table}\nWinners: {table.parent / 'best'}")
        print(f"Report: {table.parent / 'report.html'}", flush=True)
    return problems


def warnings_of(studies: list[StudyPlan], jobs: dict[str, Job]) -> Iterator[str]:
    """Yield the warnings of these studies' jobs, those of earlier runs included, each once."""
    folders = dict.fromkeys(folder for study in studies for folder in study.jobs)
    lines = {
        f"  {jobs[folder].title}: {warning}": None
        for folder in filter(is_finished, folders)
        for warning in read_record(folder).warnings
    }
    if lines:
        yield "Warnings:"
        yield from list(lines)[:MOST_WARNINGS]
    if len(lines) > MOST_WARNINGS:
        yield f"  and {len(lines) - MOST_WARNINGS:,} more, which the report and the logs have"


def first_unfinished(folder: str, jobs: dict[str, Job]) -> Job:
    """Return the first job on the way to this one that has not finished; a failed one if any."""
    waiting = [first_unfinished(p, jobs) for p in jobs[folder].parents if not _is_done(jobs[p])]
    failed = (job for job in waiting if failure(job.folder))
    return next(failed, waiting[0]) if waiting else jobs[folder]


def _is_done(job: Job) -> bool:
    if job.stage == "download":  # its folder is gone once its file has been read
        return not failure(job.folder)
    return is_finished(job.folder)


def _cause(folder: str, jobs: dict[str, Job]) -> tuple[str, str]:
    job = first_unfinished(folder, jobs)
    unknown = "it did not start, or was killed, as for lack of memory: run again, with fewer cores."
    return job.title, failure(job.folder) or unknown


def _write_study(study: StudyPlan) -> None:
    from netrep.report.build import write_study  # slow to load, and planning does without

    write_study(study)
