"""Plans the jobs that turn a dataset's files into labelled flow tables."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from netrep.capture.magic import PCAP_HEADER
from netrep.config.schema import Config, Dataset, Labels
from netrep.datasets.formats import reader_of
from netrep.errors import NetrepError, no_packets, some
from netrep.io.published import DOWNLOADS, below
from netrep.io.sources import find_files, locate, natural
from netrep.planning.graph import Graph
from netrep.planning.job import Needs
from netrep.store.settings import (
    DownloadSettings,
    GenerateSettings,
    LabelSettings,
    Metering,
    MeterSettings,
    ReadSettings,
    Source,
)

# Captures are metered together up to this size, because a job's start costs as much.
BUNDLE_BYTES = 1 << 27


class DatasetPlanner:
    def __init__(self, graph: Graph, config: Config, name: str) -> None:
        self.graph, self.config, self.name = graph, config, name
        self.dataset: Dataset = config.datasets[name]
        self.labels = self.dataset.labels or Labels.model_validate({"from": "column"})
        flows = self.dataset.flows
        self.metering = Metering(
            idle=flows.idle, active=flows.active, payload_bytes=flows.payload_bytes
        )
        patterns = [*self.dataset.files, *(p for test in self.dataset.test.values() for p in test)]
        self.names = _short_names(patterns, config.data_dir)

    def sources(self) -> dict[str, list[Source]]:
        """Return the flow tables of each named test set, and as 'train' those yet to be split."""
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
        format = self.dataset.format
        return {
            part: [
                Source(flows=self._read(file, format), names=[self.names[file]]) for file in files
            ]
            for part, files in parts.items()
        }

    def find(self, patterns: list[str]) -> list[str]:
        hint = f"correct datasets.{self.name}, or run from its folder."
        return find_files(patterns, self.config.data_dir, hint)

    def _read(self, file: str, format: str) -> str:
        label = (self.labels.name or "label") if self.dataset.is_labelled else None
        settings = ReadSettings(format=format, file=file, label=label)
        if format == "table":
            settings.text = self.dataset.text + self.dataset.drop  # which may hold anything
            settings.decimal = self.dataset.decimal

        key, downloads = below(file, self.config.data_dir), []
        if key in DOWNLOADS and not Path(file).exists():
            downloads, inputs = [self._download(file, key)], {file: DOWNLOADS[key].sha256}
        else:
            inputs = self.graph.checksums.of([file])
        return self.graph.add(
            "read",
            Path(file).stem,
            "netrep.datasets.reading:job",
            settings,
            {"download": downloads},
            inputs,
            uses=[reader_of(format)],
            needs=Needs(cores=True),
        )

    def _download(self, file: str, key: str) -> str:
        known, mirror = DOWNLOADS[key], self.config.mirror
        url = f"{mirror.rstrip('/')}/{quote(key)}" if mirror else known.url
        settings = DownloadSettings(file=file, url=url, checksum=known.sha256, gunzip=known.gunzip)
        return self.graph.add("download", Path(file).stem, "netrep.datasets.download:job", settings)

    def _demo(self) -> Source:
        settings = GenerateSettings(size=self.dataset.size, seed=self.dataset.seed)
        made = self.graph.add("generate", "demo", "netrep.datasets.demo.generate:job", settings)
        flows = self._meter([f"{made}/demo.pcap"], {}, generated=[made])
        files, normal = [f"{made}/labels.csv"], self.dataset.normal
        labelling = LabelSettings(flows=flows, files=files, normal=normal)
        labels = self._label("labels:packets_job", labelling, generated=[made])
        return Source(flows=flows, labels=labels, names=["demo.pcap"])

    def _captures(self, parts: dict[str, list[str]]) -> dict[str, list[Source]]:
        captures = list(dict.fromkeys(file for files in parts.values() for file in files))
        for part in parts.values():
            if all(Path(file).stat().st_size <= PCAP_HEADER for file in part):
                raise no_packets(part)
        labels, files = self.labels, self.find(self.labels.files)
        if labels.source == "folder":
            self._check_folders(parts["train"])
        pairs = self._pair(captures, files) if labels.source == "packets" else {}
        xml = [self._read(file, "iscx2012") for file in files if labels.source == "iscx-xml"]

        def label(bundle: list[str], flows: str) -> str:
            if labels.source == "none":
                return self._label("labels:normal_job", LabelSettings(flows=flows))
            if labels.source == "folder":
                classes = list(map(self._class_of, bundle))
                return self._label("labels:folder_job", LabelSettings(flows=flows, classes=classes))
            if labels.source == "iscx-xml":
                return self._label("by_iscx:job", LabelSettings(flows=flows, xml=xml))
            if labels.source == "rules":
                rules = [
                    rule.model_dump(mode="json", exclude_defaults=True) for rule in labels.rules
                ]
                settings = LabelSettings(
                    flows=flows,
                    rules=rules,
                    files=files,
                    zone=labels.zone,
                    offset=labels.offset,
                    default=labels.default,
                )
                return self._label("by_rules:job", settings)
            mine, normal = [pairs[file] for file in bundle], self.dataset.normal
            settings = LabelSettings(flows=flows, files=mine, column=labels.name, normal=normal)
            return self._label("labels:packets_job", settings)

        def source(bundle: list[str]) -> Source:
            flows = self._meter(bundle, self.graph.checksums.of(bundle))
            names = [self.names[file] for file in bundle]
            return Source(flows=flows, labels=label(bundle, flows), names=names)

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

    def _meter(
        self, captures: list[str], inputs: dict[str, str], generated: list[str] | None = None
    ) -> str:
        continuous = self.dataset.continuous
        return self.graph.add(
            "meter",
            Path(captures[0]).stem,
            "netrep.capture.meter:job",
            MeterSettings(captures=captures, continuous=continuous, flows=self.metering),
            {"generated": generated or []},
            inputs,
            needs=Needs(cores=True),
        )

    def _label(self, call: str, settings: LabelSettings, generated: list[str] | None = None) -> str:
        parents = {"flows": [settings.flows], "xml": settings.xml, "generated": generated or []}
        inputs = {} if generated else self.graph.checksums.of(settings.files)
        name = self.graph.jobs[settings.flows].title
        return self.graph.add("label", name, f"netrep.capture.{call}", settings, parents, inputs)


def _short_names(patterns: list[str], data_dir: str) -> dict[str, str]:
    """Return a name for each file that stays the same when the data moves.

    It is the file's path from its pattern's first wildcard on. Where two files would have one
    name, they get as many of the folders above as tell them apart.
    """
    depths = {}
    for pattern in patterns:
        start = re.split(r"[*?[]", pattern)[0].replace("{data_dir}", data_dir)
        fixed = len(Path(f"{start}x").expanduser().parts) - 1
        for file in locate(pattern, data_dir):
            depths[file] = max(1, len(Path(file).parts) - fixed)
    paths = {file: Path(file).absolute().parts for file in depths}
    while True:
        names = {file: "/".join(paths[file][-depth:]) for file, depth in depths.items()}
        sharers = Counter(name for name, _ in {(names[file], paths[file]) for file in names})
        if not (unclear := [file for file, name in names.items() if sharers[name] > 1]):
            return names
        for file in unclear:
            depths[file] += 1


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
