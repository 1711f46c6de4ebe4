"""Studies to jobs. A job's folder is named by all that determines it, so studies share work."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

from netrep.config import Config, Dataset, Study
from netrep.errors import NetrepError, some
from netrep.fingerprint import code_of, digest
from netrep.jobs import Job
from netrep.layout import CHECKSUMS, FOLDERS
from netrep.records import FORMAT
from netrep.sources import Checksums, find_files, natural

# Captures are metered together up to this size, because a job's start costs as much.
BUNDLE_BYTES = 1 << 27
PCAP_HEADER = 24
READERS = {"table": "netrep.datasets.table:run", "nsl-kdd": "netrep.datasets.nsl_kdd:run"}
HINTS = {"nsl-kdd": "get it from github.com/defcom17/NSL_KDD, or set data_dir to where it is."}

Source = dict[str, str]  # the folders of `flows` and, for a capture, `labels`


class Plan:
    """Studies are planned when asked for, so one that is not run needs none of its files."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.catalog = config.catalog()
        self.checksums = Checksums(CHECKSUMS)
        self.jobs: dict[str, Job] = {}
        self.studies: dict[str, dict[str, Any]] = {}

    def study(self, name: str) -> dict[str, Any]:
        """All that the study's metrics depend on."""
        if name not in self.studies:
            study = self.config.study(name)
            models = [model for data in study.datasets for model in self._models(data, study)]
            representations = {self.jobs[model].settings["representation"] for model in models}
            self.studies[name] = {
                "format": FORMAT,
                "name": name,
                "select_by": study.select_by,
                "alarm_budget": study.alarm_budget,
                "models": models,
                "representations": sorted(representations),
                **code_of("netrep.evaluation.study"),
            }
        return self.studies[name]

    def job(self, folder: str) -> Job:
        # A target that is a folder, and a job on a cluster's node, come without their study.
        for name in self.config.studies:
            if folder not in self.jobs:
                with suppress(NetrepError):
                    self.study(name)
        if folder not in self.jobs:
            raise NetrepError(f"No study leads to {folder} any more: run a study by its name.")
        return self.jobs[folder]

    def _models(self, dataset: str, study: Study) -> Iterator[str]:
        split = self._split(dataset, study)
        for representation, seed in product(study.representations, study.seeds):
            matrices = self._fit("representation", representation, study, seed, split=split)
            for classifier in study.classifiers:
                yield self._fit(
                    "classifier", classifier, study, seed, split=split, representation=matrices
                )

    def _fit(self, kind: str, name: str, study: Study, seed: int, **parents: str) -> str:
        method = self.catalog[name]
        params = method.params | (method.paper if study.protocol == "paper" else {})
        modules = [method.entry]
        if method.network:
            params |= {"network": method.network, "epochs": study.epochs}
            modules.append(method.network)
        settings = parents | {"entry": method.entry, "params": params, "seed": seed}
        about = self.jobs[list(parents.values())[-1]].about | {kind: name, "seed": seed}
        stage = "classify" if kind == "classifier" else "represent"
        call = f"netrep.{kind}s.job:run"
        return self._add(stage, name, call, settings, [*parents.values()], [], about, modules)

    def _split(self, name: str, study: Study) -> str:
        dataset = self.config.datasets[name]
        tests = self._sources(name, dataset)
        parents = [
            folder for part in tests.values() for source in part for folder in source.values()
        ]
        split = study.split.model_dump(exclude={"folds", "test"} if dataset.test else {"folds"})
        settings = {
            "sources": tests.pop("train"),
            "tests": tests,
            "task": study.task,
            "protocol": study.protocol,
            "split": split,
            **dataset.model_dump(include={"normal", "drop", "keep", "sample"}),
        }
        about = {
            "dataset": name,
            "synthetic": dataset.format == "demo",
            "task": study.task,
            "protocol": study.protocol,
        }
        return self._add("split", name, "netrep.datasets.prepare:run", settings, parents, [], about)

    def _sources(self, name: str, dataset: Dataset) -> dict[str, list[Source]]:
        """For 'train', which is yet to be split, and for each named test set."""
        if dataset.format == "demo":
            return {"train": [self._demo(dataset)]}
        hint = HINTS.get(dataset.format, f"correct datasets.{name}, or run from its folder.")
        parts = {
            part: find_files(patterns, self.config.data_dir, hint)
            for part, patterns in ({"train": dataset.files} | dataset.test).items()
        }
        tested = {Path(file).resolve() for part in dataset.test for file in parts[part]}
        for file in parts["train"]:
            if Path(file).resolve() in tested:
                raise NetrepError(f"{file} is under both `files` and `test`: keep it in one.")
        if dataset.format != "capture":
            return {part: [self._table(f, dataset) for f in files] for part, files in parts.items()}

        captures = list(dict.fromkeys(file for files in parts.values() for file in files))
        for file in captures:
            if Path(file).stat().st_size <= PCAP_HEADER:
                raise NetrepError(f"{file} holds no packets: capture again, or leave it out.")
        labels = self._label_sources(name, dataset, captures, parts["train"])
        return {
            part: [
                self._capture({f: labels[f] for f in bundle}, dataset) for bundle in _bundles(files)
            ]
            for part, files in parts.items()
        }

    def _label_sources(
        self, name: str, dataset: Dataset, captures: list[str], training: list[str]
    ) -> dict[str, str]:
        """Each capture's class, or its file of labels."""
        assert dataset.labels
        if dataset.labels.source == "folder":
            folders = {file: Path(file).absolute().parent.name for file in captures}
            if len({folders[file].lower() for file in training}) < 2:
                raise NetrepError(
                    f"Every capture of '{name}' is in the folder '{folders[training[0]]}', and a "
                    "classifier needs two classes: add captures in a folder for another."
                )
            return folders
        hint = f"correct datasets.{name}.labels.files."
        files = find_files(dataset.labels.files, self.config.data_dir, hint)
        if len(files) != len(captures):
            raise NetrepError(
                f"'{name}' has {len(captures)} captures but {len(files)} files of labels "
                f"({some(files, 3)}): give one for each, test captures included."
            )
        if len(dataset.labels.files) == 1:
            captures = sorted(captures, key=natural)
        return dict(zip(captures, files, strict=True))

    def _demo(self, dataset: Dataset) -> Source:
        settings = {"size": dataset.size, "seed": dataset.seed}
        made = self._add("generate", "demo", "netrep.datasets.demo.generate:run", settings, [], [])
        return self._capture({f"{made}/demo.pcap": f"{made}/labels.csv"}, dataset, made)

    def _capture(self, labels: dict[str, str], dataset: Dataset, made: str | None = None) -> Source:
        """`made` is the job that writes the files, if one does."""
        captures, parents = list(labels), [made] if made else []
        name = Path(captures[0]).stem
        settings = {"captures": captures, **dataset.flows.model_dump()}
        call = "netrep.capture.meter:run"
        flows = self._add("meter", name, call, settings, parents, [] if made else captures)

        if dataset.labels and dataset.labels.source == "folder":
            call, settings, files = "by_folder", {"folders": labels}, []
        else:
            column = dataset.labels.name if dataset.labels else None
            settings = {"files": labels, "column": column, "normal": dataset.normal}
            call, files = "by_packet", [] if made else list(labels.values())
        call, settings["flows"] = f"netrep.capture.labels:{call}", flows
        labelled = self._add("label", name, call, settings, [flows, *parents], files)
        return {"flows": flows, "labels": labelled}

    def _table(self, file: str, dataset: Dataset) -> Source:
        settings: dict[str, Any] = {"file": file}
        settings["label"] = (dataset.labels and dataset.labels.name) or "label"
        if dataset.format == "table":
            settings |= {
                "text": dataset.text + dataset.drop,  # a dropped column may hold anything
                "decimal": dataset.decimal,
            }
        call = READERS[dataset.format]
        return {"flows": self._add("read", Path(file).stem, call, settings, [], [file])}

    def _add(
        self,
        stage: str,
        name: str,
        call: str,
        settings: dict[str, Any],
        parents: list[str],
        files: list[str],
        about: dict[str, Any] | None = None,
        uses: list[str] | None = None,
    ) -> str:
        """The parents' folders are among `settings`, and so their hashes are in this one."""
        modules = [entry.partition(":")[0] for entry in [call, *(uses or [])]]
        inputs, code = self.checksums.of(files), code_of(*modules)
        name = re.sub(r"[^\w+.-]+", "_", name)[:80].lstrip(".")
        folder = f"{FOLDERS[stage]}/{name}-{digest([call, settings, inputs, code])}"
        self.jobs[folder] = Job(folder, call, settings, parents, inputs, modules, code, about or {})
        return folder


def _bundles(files: list[str]) -> Iterator[list[str]]:
    bundle: list[str] = []
    total = 0
    for file in files:
        size = Path(file).stat().st_size
        if bundle and total + size > BUNDLE_BYTES:
            yield bundle
            bundle, total = [], 0
        bundle.append(file)
        total += size
    yield bundle
