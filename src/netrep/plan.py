"""Studies to jobs."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from netrep.config import Config
from netrep.errors import NetrepError
from netrep.fingerprint import PACKAGE, code_of
from netrep.fits import Fits
from netrep.graph import Graph
from netrep.jobs import Job
from netrep.partitions import plan_splits
from netrep.published import BY_HAND, below
from netrep.records import FORMAT
from netrep.sources import locate
from netrep.syntax import digest

TEMPLATE = PACKAGE / "report" / "page.html"


class Plan:
    """Studies are planned when asked for, so one that is not run needs none of its files."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.catalog = config.catalog()
        self.graph = Graph()
        self.jobs = self.graph.jobs
        self.studies: dict[str, dict[str, Any]] = {}

    def study(self, name: str) -> dict[str, Any]:
        """All that the study's metrics depend on."""
        if name not in self.studies:
            study = self.config.study(name)
            self.check_files([name])
            fits = Fits(self.graph, self.catalog, study)
            splits, models, final = list[str](), list[str](), dict[str, int]()
            for data in study.datasets:
                for folds, last in plan_splits(self.graph, self.config, study, data):
                    splits += folds
                    models += (model for split in folds for model in fits.models(split))
                    if last:
                        splits.append(last)
                        models += (refits := list(fits.models(last, folds)))
                        final |= dict.fromkeys(refits, len(folds))
            published = self.config.published.get(study.published or "")
            self.studies[name] = {
                "format": FORMAT,
                "name": name,
                "select_by": study.select_by,
                "alarm_budget": study.alarm_budget,
                "alarms_a_day": study.alarms_a_day,
                "is_pooled": bool(study.split.test_files),
                "audits": [self._audit(split) for split in splits],
                "models": models,
                "final": final,  # the final models, each with the number that it has as a fold
                "needed": self._behind(models),
                "fitted": sorted(fits.fitted),
                "searches": fits.searches,
                "published": published and published.model_dump(exclude_none=True),
                **code_of("netrep.report.build"),
                "template": digest(TEMPLATE.read_text(encoding="utf-8")),
            }
        return self.studies[name]

    def check_files(self, studies: Sequence[str]) -> None:
        """One message for all the files that must be fetched by hand."""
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
        """Each with the page that offers it."""
        dataset, data_dir = self.config.datasets[name], self.config.data_dir
        patterns = dataset.files + [pattern for test in dataset.test.values() for pattern in test]
        missing = {}
        for pattern in patterns + (dataset.labels.files if dataset.labels else []):
            file = pattern.replace("{data_dir}", data_dir)
            page = BY_HAND.get(below(file, data_dir).partition("/")[0])
            if page and not locate(pattern, data_dir):
                missing[file] = page
        return missing

    def job(self, folder: str) -> Job:
        # A target that is a folder, and a job on a cluster's node, come without their study.
        for name in self.config.studies:
            if folder not in self.jobs:
                with suppress(NetrepError):
                    self.study(name)
        if folder not in self.jobs:
            raise NetrepError(f"No study leads to {folder} any more: run a study by its name.")
        return self.jobs[folder]

    def _behind(self, models: list[str]) -> list[str]:
        """Return the other folders that scoring and the report read, back to the splits."""
        found, waiting = set(models), list(models)
        while waiting:
            if (job := self.jobs[waiting.pop()]).stage != "split":
                waiting += set(job.parents) - found
                found.update(job.parents)
        return sorted(found - set(models))

    def _audit(self, split: str) -> str:
        about, call = self.jobs[split].about, "netrep.audit.job:run"
        return self.graph.add("audit", about["dataset"], call, {"split": split}, [split], {}, about)
