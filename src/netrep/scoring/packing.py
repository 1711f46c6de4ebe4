"""A model with all that it needs, as named files: from a results folder, or from its export.

model.json       the format, the classes, the threshold, how to read flows, and the steps
<step>.pickle    a fitted estimator
normal.npy       the normal validation flows' scores, from which another budget gets its threshold
"""

import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from pydantic import ValidationError

from netrep.errors import NetrepError, some
from netrep.evaluation.quality import normal_scores, threshold_of
from netrep.methods.entries import entries_of, is_file
from netrep.scoring.description import FORMAT, Description, Step
from netrep.scoring.migrations import upgraded_profile
from netrep.store.files import atomic, read_json
from netrep.store.layout import RESULTS, STUDIES
from netrep.store.plans import stored_plans
from netrep.store.records import (
    ESTIMATOR,
    FitRecord,
    JoinRecord,
    ModelRecord,
    RepresentationRecord,
    SplitRecord,
    is_finished,
    read_record,
)
from netrep.store.settings import Judging

LARGEST = 16 << 30  # bytes, unpacked
FORMAT_OF_RECORD = {2: 1, 3: 2}  # the export's format that holds such a record's files as they are
UNREADABLE = zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError


class Packed(NamedTuple):
    description: Description
    files: dict[str, bytes]  # all but model.json


def read(model: Path) -> Packed:
    if model.is_file():
        return _unzipped(model)
    if not is_finished(model):
        inside = [path for path in (model / "best", model) if any(map(is_finished, path.glob("*")))]
        hint = f"name one of {some(sorted(inside[0].glob('*')), 3)}" if inside else "check the name"
        if model.is_symlink() and not model.exists():
            hint = "what it links to is gone, so run its study again"
        raise NetrepError(f"{model} is neither a model's folder nor an export: {hint}.")
    if not isinstance(read_record(model), ModelRecord):
        raise NetrepError(f"{model} is no model: take a study's best/<dataset>, or its `model`.")
    try:
        return _Folder(model).gather()
    except FileNotFoundError as error:
        raise NetrepError(
            f"{model} needs {error.filename}, which is gone: run its study again. To move a "
            "model, use `netrep export`."
        ) from None


def write(packed: Packed, path: Path) -> None:
    with (
        atomic(path) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr("model.json", json.dumps(packed.description.model_dump(), indent=1))
        for name, data in packed.files.items():
            archive.writestr(name, data)


def _unzipped(path: Path) -> Packed:
    broken = NetrepError(f"{path} is not a whole export of a model: export it again.")
    try:
        with path.open("rb") as file, zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > LARGEST:
                raise NetrepError(f"{path} unpacks to more than 16 GB, which no model needs.")
            files = {name: archive.read(name) for name in archive.namelist()}
        fields = json.loads(files.pop("model.json"))
        if fields["format"] > FORMAT:
            raise NetrepError(f"{path} was written by a newer netrep: upgrade to read it.")
        if fields["format"] == 1:
            fields |= {"format": FORMAT, "profile": upgraded_profile(fields["profile"])}
        description = Description.model_validate(fields)
    except PermissionError:
        raise
    except (*UNREADABLE, ValidationError, AttributeError, KeyError, TypeError):
        raise broken from None
    needed = {f"{name}.pickle" for name, step in description.steps.items() if step.kind != "join"}
    if not needed <= set(files) or (description.threshold is None) == ("normal.npy" in files):
        raise broken
    return Packed(description, files)


class _Folder:
    """Gathers a model from its folder, and from the folders that its record names."""

    def __init__(self, model: Path) -> None:
        self.given, self.record = model, ModelRecord.read(model)
        # `results`, or any folder in it, may be a link to another disk. So it is looked for above
        # the path as it was given, and above the place where the model really is.
        above = [*model.absolute().parents, *model.resolve().parents]
        split = Path(self.record.settings.split).relative_to(RESULTS)
        named_so = (folder for folder in above if folder.name == RESULTS.name)
        self.results = next((p for p in above if (p / split).exists()), next(named_so, RESULTS))
        self.files: dict[str, bytes] = {}
        self.steps: dict[str, Step] = {}
        self.versions: dict[str, str] = {}

    def gather(self) -> Packed:
        folder = self._path(self.record.settings.split)
        split, profile = SplitRecord.read(folder), read_json(folder / "profile.json")
        dataset = split.settings.dataset
        reader = dataset.model_dump(include={"format", "flows", "decimal"}) | {
            "text": dataset.text + dataset.drop,
            "usual_decimals": split.summary.get("decimals", {}),
        }
        schema = pl.read_parquet_schema((folder / "validation.parquet").read_bytes())
        fields = {
            "format": FORMAT,
            "netrep": self.record.netrep,
            "about": self.record.about,
            "last": self._add_step(self.given.resolve()),
            "steps": self.steps,
            "versions": self.versions,
            "scores": self.record.scores,
            "threshold": self._threshold(folder, split),
            "reader": reader,
            "features": {name: str(dtype.base_type()) for name, dtype in schema.items()},
            "profile": upgraded_profile(profile) if split.format == 2 else profile,
            **split.model_dump(include={"classes", "normal", "normal_flows_a_day"}),
        }
        return Packed(Description.model_validate(fields), self.files)

    def _path(self, folder: str | Path) -> Path:
        return self.results / Path(folder).relative_to(RESULTS)

    def _add_step(self, folder: Path) -> str:
        record = FitRecord.read(folder)
        self.versions.update(record.versions)
        inputs = record.members
        if isinstance(record, ModelRecord) and not inputs:
            inputs = [record.settings.representation]
        for parent, fit in record.parents_fits.items():
            if parent in inputs and read_record(self._path(parent)).fit != fit:
                raise NetrepError(
                    f"{parent} was fitted again after {self.given}: run its study again."
                )
        step = {"kind": record.kind, "inputs": [self._add_step(self._path(one)) for one in inputs]}
        known = {"format": FORMAT_OF_RECORD[record.format], "own_code": _own_code(record)}
        self.steps[folder.name] = Step.model_validate(step | known)
        if not isinstance(record, JoinRecord):
            self.files[f"{folder.name}.pickle"] = (folder / ESTIMATOR).read_bytes()
        return folder.name

    def _threshold(self, folder: Path, split: SplitRecord) -> float | None:
        labels = pl.read_parquet(folder / "validation.labels.parquet", glob=False)
        scores = np.load(self.given / "validation.npy")
        normal = normal_scores(scores, self.record.scores, labels["normal"].to_numpy(), split)
        if (threshold := threshold_of(normal, self._study(), split)) is not None:
            np.save(buffer := io.BytesIO(), np.asarray(normal))
            self.files["normal.npy"] = buffer.getvalue()
        return threshold

    def _study(self) -> Judging:
        """Return the study whose winner was named, or else the newest that has the model."""
        named, name = self.given.absolute().parents[1], self.given.resolve().name
        plans = stored_plans([named]) or stored_plans(list(self._path(STUDIES).glob("*/")))
        having = [plan for plan in plans if any(fit.endswith(f"/{name}") for fit in plan.fitted)]
        return having[-1] if having else Judging()


def _own_code(record: FitRecord) -> dict[str, dict[str, str]]:
    """Return the user's files behind a fit. A record of format 2 has their names, but no hashes."""
    if not isinstance(record, RepresentationRecord | ModelRecord):
        return {}
    modules = (entry.rpartition(":")[0] for entry in entries_of(record.settings.method))
    return {file: record.own_code.get(file, {}) for file in modules if is_file(file)}
