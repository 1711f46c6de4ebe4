"""Puts a study's report together."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import polars as pl
from jinja2 import Template

from netrep.evaluation.comparison import CONTEST
from netrep.evaluation.study import Outcome, write_results
from netrep.report import dataset, findings, scores, style
from netrep.report.contest import Contest
from netrep.report.page import Section
from netrep.store.files import atomic
from netrep.store.layout import STUDIES
from netrep.store.plans import StudyPlan
from netrep.store.records import (
    ModelRecord,
    RepresentationRecord,
    SplitRecord,
    is_finished,
    read_record,
)


def write_study(study: StudyPlan) -> None:
    """Write the tables, the winners and the report, from the models that have finished."""
    if (outcome := write_results(study)) is None:
        return
    folder = STUDIES / study.name
    with atomic(folder / "report") as files, style.styled():
        page = _page(outcome, Section(study.name, files))
    source = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    html = Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True).render(page=page)
    with atomic(folder / "report.html") as draft:
        draft.write_text(html, encoding="utf-8")


def _page(outcome: Outcome, page: Section) -> Section:
    keys = outcome.tables["metrics"].select(CONTEST).unique(maintain_order=True).rows()
    contests = {key: Contest(outcome, *key) for key in keys}
    ranks = outcome.tables["ranks"].partition_by("kind") if "ranks" in outcome.tables else []
    page.section("Findings").items(_findings(outcome, contests, ranks))
    if ranks:
        section = page.section("Across datasets")
        for table in ranks:
            caption = (
                f"Each {table[0, 'kind']} by its mean test {contests[keys[0]].metric_name}. "
                f"A bar joins those that Nemenyi's test cannot tell apart at 5%; Friedman's p is "
                f"{table[0, 'friedman_p']:.2g}."
            )
            section.figure(
                f"ranks-of-{table[0, 'kind']}s", scores.critical_difference(table), caption
            )
    for (name, protocol), contest in contests.items():
        section = page.section(contest.title, f"{name}/{protocol}-")
        if len(contests) > 1:
            section.text(findings.of_contest(contest))
        dataset.describe(section, contest)
    if "published" in outcome.tables:
        _published(page.section("Published figures"), outcome)
    _provenance(page.section("Provenance"), outcome)
    return page


def _findings(
    outcome: Outcome, contests: dict[tuple[Any, ...], Contest], ranks: list[pl.DataFrame]
) -> list[str]:
    found, models = [], outcome.study.models
    if lacking := sum(not is_finished(model) for model in models):
        found.append(
            f"{lacking} of the {len(models)} models did not finish, and are left out: "
            "`unfinished.txt` says why."
        )
    for (name, protocol), contest in contests.items():
        if protocol == "paper" and (name, "strict") in contests:
            found += filter(None, [findings.inflation(contests[name, "strict"], contest)])
        else:
            found.append(findings.of_contest(contest, is_brief=len(contests) > 1))
    return found + list(map(findings.across, ranks))


def _published(section: Section, outcome: Outcome) -> None:
    table = outcome.tables["published"]

    def number(name: str) -> pl.Expr:
        return pl.col(name).round(4).cast(pl.String).str.strip_suffix(".0")

    ours = pl.concat_str(number("ours"), " ± " + number("spread"), ignore_nulls=True)
    names = [c.name for c in table.select(pl.col(pl.String)) if c.count()]
    shown = table.select(
        pl.col(names).fill_null("any"),
        number("published"),
        ours=pl.when(pl.col("runs") > 0).then(ours).otherwise(pl.lit("not run")),
    )
    assert outcome.study.published
    source = outcome.study.published["source"]
    caption = f"From {source}. Ours are means ± standard deviations over seeds and folds."
    section.table("published", shown, caption)


def _provenance(section: Section, outcome: Outcome) -> None:
    records = map(read_record, filter(is_finished, outcome.study.fitted))
    fits = [fit for fit in records if isinstance(fit, RepresentationRecord | ModelRecord)]
    folders = filter(is_finished, {fit.settings.split for fit in fits})
    splits = list(map(SplitRecord.read, folders))
    first, last = (
        datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%d %H:%M")
        for time in (min(fit.started for fit in fits), max(fit.finished for fit in fits))
    )
    devices = sorted({fit.device for fit in fits if fit.device})
    versions = {f"{n} {v}" for record in [*fits, *splits] for n, v in record.versions.items()}
    section.text(
        f"Fitted from {first} to {last} UTC, with Python {fits[0].python}, "
        f"{', '.join(sorted(versions))}."
        + (f" Networks trained on: {', '.join(devices)}." if devices else "")
    )
    settings = {
        (fit.about.classifier or fit.about.representation, fit.about.protocol): ", ".join(
            f"{key} {value}" for key, value in fit.settings.method["params"].items()
        )
        for fit in fits
    }
    rows = [(*key, text) for key, text in sorted(settings.items())]
    table = pl.DataFrame(rows, ["method", "protocol", "settings"], orient="row")
    section.section("Settings", is_folded=True).table("settings", table, "Before any search.")
    if inputs := sorted({item for split in splits for item in split.inputs.items()}):
        table = pl.DataFrame(inputs, ["file", "sha256"], orient="row")
        section.section("Source files", is_folded=True).table("sources", table, "")
