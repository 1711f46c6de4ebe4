"""The end of a study's run: its results, and what the terminal hears of them."""

from typing import Any

from netrep.errors import one_line
from netrep.jobs import Job, failure
from netrep.layout import STUDIES
from netrep.records import can_be_evaluated, is_finished
from netrep.startup import hurry


def evaluate(study: dict[str, Any]) -> None:
    hurry()
    from netrep.report.build import write_study

    with one_line():
        write_study(study)


def tell_outcome(study: dict[str, Any], jobs: dict[str, Job]) -> list[str]:
    """Prints the ranking of what finished. Returns a line for each cause of what did not."""
    from netrep.evaluation.ranking import print_ranking

    name, problems = study["name"], []
    table, listing = STUDIES / name / "metrics.csv", STUDIES / name / "unfinished.txt"
    unfinished = [model for model in study["models"] if not can_be_evaluated(model)]
    if unfinished or not all(map(is_finished, study["audits"])):
        evaluate(study)
    if unfinished:
        causes = {jobs[model].title: _cause(model, jobs) for model in unfinished}
        listing.parent.mkdir(parents=True, exist_ok=True)
        listing.write_text("".join(f"{t}: {c[1]}\n" for t, c in causes.items()), "utf-8")
        problems.append(
            f"{len(unfinished)} of the {len(study['models'])} models of '{name}' "
            f"did not finish; {listing} lists them."
        )
        problems += list(dict.fromkeys(": ".join(cause) for cause in causes.values()))[:10]
    if table.is_file():
        print_ranking(table, study["select_by"])
        print(f"All models: {table}\nWinners: {table.parent / 'best'}")
        print(f"Report: {table.parent / 'report.html'}", flush=True)
    return problems


def _cause(folder: str, jobs: dict[str, Job]) -> tuple[str, str]:
    """The first job on the way to this one that did not finish, and its reason."""
    for parent in jobs[folder].parents:
        # A download's folder is gone once it has been read.
        if failure(parent) if jobs[parent].stage == "download" else not is_finished(parent):
            return _cause(parent, jobs)
    return jobs[folder].title, failure(folder) or "it was stopped, or did not start: run again."
