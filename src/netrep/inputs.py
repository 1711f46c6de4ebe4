"""Plans the jobs that turn a dataset's files into labelled flow tables."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from netrep.config import Config, Dataset, Labels
from netrep.errors import NetrepError, no_packets, some
from netrep.graph import Graph
from netrep.published import DOWNLOADS, READERS, below
from netrep.records import Source
from netrep.sources import find_files, natural

# Captures are metered together up to this size, because a job's start costs as much.
BUNDLE_BYTES = 1 << 27
PCAP_HEADER = 24


class Inputs:
    def __init__(self, graph: Graph, config: Config, name: str) -> None:
        self.graph, self.config, self.name = graph, config, name
        self.dataset: Dataset = config.datasets[name]
        self.labels = self.dataset.labels or Labels.model_validate({"from": "column"})

    def sources(self) -> dict[str, list[Source]]:
        """For 'train', which is yet to be split, and for each named test set."""
        if self.dataset.format == "demo":
            return {"train": [self._demo()]}
        patterns = {"train": self.dataset.files} | self.dataset.test
        parts = {part: self.find(part_patterns) for part, part_patterns in patterns.items()}
        tested = {Path(file).resolve() for part in self.dataset.test for file in parts[part]}
        for file in parts["train"]:
            if Path(file).resolve() in tested:
                raise NetrepError(f"{file} is under both `files` and `test`: keep it in one.")
        if self.dataset.format == "capture":
            return self._captures(parts)
        return {
            part: [{"flows": self._read(file, self.dataset.format)} for file in files]
            for part, files in parts.items()
        }

    def find(self, patterns: list[str]) -> list[str]:
        hint = f"correct datasets.{self.name}, or run from its folder."
        return find_files(patterns, self.config.data_dir, hint)

    def _read(self, file: str, format: str) -> str:
        settings: dict[str, Any] = {"file": file, "label": self.labels.name or "label"}
        if not self.dataset.is_labelled:
            settings["label"] = None
        if format == "table":
            text = self.dataset.text + self.dataset.drop  # a dropped column may hold anything
            settings |= {"text": text, "decimal": self.dataset.decimal}

        key = below(file, self.config.data_dir)
        # Planned even when the file is there, or its arrival would count as a changed input.
        parents = [self._download(file, key)] if key in DOWNLOADS else []
        is_awaited = parents and not Path(file).exists()
        inputs = {file: DOWNLOADS[key].sha256} if is_awaited else self.graph.checksums.of([file])
        call = reader = f"netrep.datasets.{READERS[format]}:run"
        if format == "table":  # a rotated file may be empty, but a published one never is
            call, settings["reader"] = "netrep.datasets.reading:run", reader
        return self.graph.add(
            "read", Path(file).stem, call, settings, parents, inputs, uses=[reader]
        )

    def _download(self, file: str, key: str) -> str:
        known, mirror = DOWNLOADS[key], self.config.mirror
        url = f"{mirror.rstrip('/')}/{quote(key)}" if mirror else known.url
        settings = {"file": file, "url": url, "checksum": known.sha256, "gunzip": known.gunzip}
        return self.graph.add("download", Path(file).stem, "netrep.datasets.download:run", settings)

    def _demo(self) -> Source:
        settings = {"size": self.dataset.size, "seed": self.dataset.seed}
        made = self.graph.add("generate", "demo", "netrep.datasets.demo.generate:run", settings)
        flows = self._meter([f"{made}/demo.pcap"], parents=[made])
        files = {f"{made}/demo.pcap": f"{made}/labels.csv"}
        labels = {"files": files, "column": None, "normal": self.dataset.normal}
        return self._label(flows, "labels:by_packet", labels, parents=[made])

    def _captures(self, parts: dict[str, list[str]]) -> dict[str, list[Source]]:
        captures = list(dict.fromkeys(file for files in parts.values() for file in files))
        for part in parts.values():
            if all(Path(file).stat().st_size <= PCAP_HEADER for file in part):
                raise no_packets(part)
        files = self.find(self.labels.files)
        if self.labels.source == "folder":
            self._check_folders(parts["train"])
        pairs = self._pair(captures, files) if self.labels.source == "packets" else {}
        is_xml = self.labels.source == "iscx-xml"
        xml = [self._read(file, "iscx2012") for file in files] if is_xml else []

        def source(bundle: list[str]) -> Source:
            flows = self._meter(bundle, inputs=self.graph.checksums.of(bundle))
            if self.labels.source == "none":
                return self._label(flows, "labels:as_normal", {})
            if self.labels.source == "folder":
                folders = {file: self._class_of(file) for file in bundle}
                return self._label(flows, "labels:by_folder", {"folders": folders})
            if is_xml:
                return self._label(flows, "by_iscx:run", {"xml": xml}, parents=xml)
            if self.labels.source == "rules":
                settings = self.labels.model_dump(include={"zone", "offset", "default"})
                rules = [
                    r.model_dump(mode="json", exclude_defaults=True) for r in self.labels.rules
                ]
                settings |= {"rules": rules, "files": files}
                return self._label(flows, "by_rules:run", settings, files)
            mine = {file: pairs[file] for file in bundle}
            settings = {"files": mine, "column": self.labels.name, "normal": self.dataset.normal}
            return self._label(flows, "labels:by_packet", settings, list(mine.values()))

        return {
            part: list(map(source, [files] if self.dataset.continuous else _bundles(files)))
            for part, files in parts.items()
        }

    def _check_folders(self, training: list[str]) -> None:
        if len({self._class_of(file).lower() for file in training}) < 2:
            raise NetrepError(
                f"Every capture of '{self.name}' is in the folder '{self._class_of(training[0])}', "
                "and a classifier needs two classes: add captures in a folder for another."
            )

    def _class_of(self, file: str) -> str:
        """Return the name of the capture's folder, or of the nearest above it that is a class."""
        folders = [folder.name for folder in Path(file).absolute().parents]
        for folder in folders:
            if not self.labels.classes or folder in self.labels.classes:
                return folder
        raise NetrepError(f"{file} is in no folder that labels.classes names: add its class there.")

    def _pair(self, captures: list[str], files: list[str]) -> dict[str, str]:
        if len(files) != len(captures):
            raise NetrepError(
                f"'{self.name}' has {len(captures)} captures but {len(files)} files of labels "
                f"({some(files, 3)}): give one for each, test captures included."
            )
        if len(self.labels.files) == 1:
            captures = sorted(captures, key=natural)
        return dict(zip(captures, files, strict=True))

    def _meter(self, captures: list[str], **origin: Any) -> str:
        settings = {"captures": captures, "continuous": self.dataset.continuous}
        settings |= self.dataset.flows.model_dump()
        name = Path(captures[0]).stem
        return self.graph.add("meter", name, "netrep.capture.meter:run", settings, **origin)

    def _label(
        self,
        flows: str,
        call: str,
        settings: dict[str, Any],
        files: list[str] | None = None,
        parents: list[str] | None = None,
    ) -> Source:
        labels = self.graph.add(
            "label",
            self.graph.jobs[flows].title,
            f"netrep.capture.{call}",
            settings | {"flows": flows},
            [flows, *(parents or [])],
            self.graph.checksums.of(files or []),
        )
        return {"flows": flows, "labels": labels}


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
