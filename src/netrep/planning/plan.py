"""Plans whole studies: datasets x representations x classifiers, and all that those need."""

from collections.abc import Sequence
from contextlib import suppress

from netrep.config.schema import Config
from netrep.errors import NetrepError
from netrep.io.published import BY_HAND, below
from netrep.io.sources import locate
from netrep.methods.syntax import digest
from netrep.planning.fingerprint import PACKAGE, code_of
from netrep.planning.fits import FitPlanner
from netrep.planning.graph import Graph
from netrep.planning.splits import plan_splits
from netrep.store.plans import PublishedFigures, StudyPlan
from netrep.store.records import FORMAT
from netrep.store.settings import AuditSettings

TEMPLATE = PACKAGE / "report" / "page.html"


class Plan:
    """Plans each study when it is asked for, so one that is not run needs none of its files."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.catalog = config.catalog()
        self.graph = Graph()
        self.jobs = self.graph.jobs
        self.studies: dict[str, StudyPlan] = {}

    def study(self, name: str) -> StudyPlan:
        if name not in self.studies:
            self.studies[name] = self._planned(name)
        return self.studies[name]

    def plan_all(self) -> None:
        """Plan every study whose files are there."""
        for name in self.config.studies:
            with suppress(NetrepError):
                self.study(name)

    def _planned(self, name: str) -> StudyPlan:
        study = self.config.study(name)
        self.check_files([name])
        fits = FitPlanner(self.graph, self.catalog, study)
        splits, models, final = list[str](), list[str](), dict[str, int]()
        for dataset in study.datasets:
            for folds, last in plan_splits(self.graph, self.config, study, dataset):
                splits += folds
                models += (model for split in folds for model in fits.models(split))
                if last:
                    splits.append(last)
                    models += (refits := list(fits.models(last, folds)))
                    final |= dict.fromkeys(refits, len(folds))
        audits, code = list(map(self._audit, splits)), code_of("netrep.report.build")
        published = None
        if known := self.config.published.get(study.published or ""):
            figures = [figure.model_dump(exclude_none=True) for figure in known.figures]
            published = PublishedFigures(source=known.source, figures=figures)
        # A download is left out, or its file's arrival would change the plan.
        every = self._with_ancestors(audits + models, last_stage="read")
        return StudyPlan(
            format=FORMAT,
            name=name,
            select_by=study.select_by,
            alarm_budget=study.alarm_budget,
            alarms_a_day=study.alarms_a_day,
            is_pooled=bool(study.split.test_files),
            audits=audits,
            models=models,
            final=final,
            needed=sorted(self._with_ancestors(models, last_stage="split") - set(models)),
            fitted=sorted(fits.fitted),
            searches=fits.searches,
            jobs={folder: self.jobs[folder].work for folder in sorted(every)},
            published=published,
            code=code.digest,
            versions=code.versions,
            template=digest(TEMPLATE.read_text(encoding="utf-8")),
        )

    def check_files(self, studies: Sequence[str]) -> None:
        """Name, in one message, all the missing files that must be fetched by hand."""
        asked = map(self.config.study, studies)
        datasets = dict.fromkeys(data for s in asked for data in s.datasets + s.test_on)
        missing = {name: files for name in datasets if (files := self._missing(name))}
        if not missing:
            return
        lines = ["These files must be fetched by hand. They may be compressed, or left in a zip."]
        for name, files in missing.items():
            lines += [f"  {name}: get them from {next(iter(files.values()))} and save them as"]
            lines += [f"    {file}" for file in files]
        others = set(datasets) - set(missing)
        runnable = [name for name in self.config.studies if name in others]  # named after them
        lines += [
            f"To run without them, take {' and '.join(missing)} out of the study's `datasets`, "
            f"or name other studies: netrep run {' '.join(runnable) or 'demo'}"
        ]
        raise NetrepError("\n".join(lines))

    def _missing(self, name: str) -> dict[str, str]:
        """Return the dataset's missing files, each with the web page that offers it."""
        dataset, data_dir = self.config.datasets[name], self.config.data_dir
        patterns = dataset.files + [pattern for test in dataset.test.values() for pattern in test]
        missing = {}
        for pattern in patterns + (dataset.labels.files if dataset.labels else []):
            file = pattern.replace("{data_dir}", data_dir)
            page = BY_HAND.get(below(file, data_dir).partition("/")[0])
            if page and not locate(pattern, data_dir):
                missing[file] = page
        return missing

    def _with_ancestors(self, folders: list[str], last_stage: str) -> set[str]:
        """Return these folders and all that they come from, but nothing behind `last_stage`."""
        found, waiting = set(folders), list(folders)
        while waiting:
            if (job := self.jobs[waiting.pop()]).stage != last_stage:
                waiting += set(job.parents) - found
                found.update(job.parents)
        return found

    def _audit(self, split: str) -> str:
        about, settings = self.jobs[split].about, AuditSettings(split=split)
        call = "netrep.audit.job:job"
        return self.graph.add(
            "audit", about.dataset, call, settings, {"split": [split]}, about=about
        )
