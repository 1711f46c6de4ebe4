"""A model with all that it needs, as named files: from a results folder, or from its export.

model.json       the format, the classes, the threshold, how to read flows, and the steps
<step>.pickle    a fitted estimator
normal.npy       the normal validation flows' scores, from which another budget gets its threshold
"""

import io
import json
import zipfile
from contextlib import chdir
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from netrep import parts
from netrep.errors import NetrepError, some
from netrep.evaluation.quality import alarm_threshold, attack_score, budget_of
from netrep.files import atomic, read_json
from netrep.layout import STUDIES
from netrep.records import ESTIMATOR, UNCLAIMED, is_finished, read_record

FORMAT = 1
LARGEST = 16 << 30  # bytes, unpacked
Files = dict[str, bytes]


def read(model: Path) -> Files:
    if model.is_file():
        return _unzipped(model)
    if not is_finished(model):
        inside = [path for path in (model / "best", model) if any(map(is_finished, path.glob("*")))]
        hint = f"name one of {some(sorted(inside[0].glob('*')), 3)}" if inside else "check the name"
        raise NetrepError(f"{model} is neither a model's folder nor an export: {hint}.")
    folder = model.resolve()
    record = read_record(folder)
    if "classifier" not in record["about"] or "scores" not in record:
        raise NetrepError(f"{model} is no model: take a study's best/<dataset>, or its `model`.")
    if record["format"] < 2:
        raise NetrepError(f"{model} lacks what scoring needs: run its study again.")
    # Records name their parents from the folder that the workflow ran in.
    studies = model.absolute().parents[1] if model.is_symlink() else None
    with chdir(root := folder.parents[2]):
        try:
            return _gathered(str(folder.relative_to(root)), studies)
        except FileNotFoundError as error:
            raise NetrepError(
                f"{model} needs {error.filename}, which is gone: run its study again. To move a "
                "model, use `netrep export`."
            ) from None


def write(files: Files, path: Path) -> None:
    with (
        atomic(path) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed,
    ):
        for name, data in files.items():
            packed.writestr(name, data)


def _unzipped(path: Path) -> Files:
    try:
        with zipfile.ZipFile(path) as packed:
            if sum(member.file_size for member in packed.infolist()) > LARGEST:
                raise NetrepError(f"{path} unpacks to more than 16 GB, which no model needs.")
            files = {name: packed.read(name) for name in packed.namelist()}
        is_newer = json.loads(files["model.json"])["format"] > FORMAT
    except (zipfile.BadZipFile, zipfile.zlib.error, KeyError, ValueError):  # type: ignore[attr-defined]
        raise NetrepError(f"{path} is not a whole export of a model: export it again.") from None
    if is_newer:
        raise NetrepError(f"{path} was written by a newer netrep: upgrade to read it.")
    return files


def _gathered(model: str, study: Path | None) -> Files:
    record = read_record(model)
    folder = record["settings"]["split"]
    split, files, steps = read_record(folder), Files(), dict[str, Any]()
    versions: dict[str, str] = {}

    def add(source: str) -> str:
        found, name = read_record(source), Path(source).name
        versions.update(found["versions"])
        is_model = "scores" in found
        inputs = found.get("members", [found["settings"]["representation"]] if is_model else [])
        kind = "committee" if "members" in found else "classifier"
        if not is_model:
            kind = "join" if inputs else "representation"
        steps[name] = {"kind": kind, "inputs": list(map(add, inputs))}
        if kind != "join":
            files[f"{name}.pickle"] = Path(source, ESTIMATOR).read_bytes()
        return name

    normal, threshold = np.isin(split["classes"], split["normal"]), None
    if normal.any() and not normal.all():
        labels = pl.read_parquet(Path(folder, "validation.labels.parquet"), glob=False)
        scores = parts.matrix(model, "validation")[labels["normal"].to_numpy()]
        dangers = np.sort(attack_score(scores, normal, record["scores"]))
        threshold = alarm_threshold(dangers, _budget(model, study, split))
        np.save(buffer := io.BytesIO(), dangers)
        files["normal.npy"] = buffer.getvalue()
    schema = pl.read_parquet_schema(Path(folder, "validation.parquet").read_bytes())
    description = {
        "format": FORMAT,
        "about": record["about"],
        "last": add(model),
        "steps": steps,
        "versions": versions,
        "scores": record["scores"],
        "threshold": threshold,
        "reader": {k: split["settings"]["dataset"][k] for k in ("format", "flows", "decimal")},
        "features": {name: str(dtype.base_type()) for name, dtype in schema.items()},
        "profile": read_json(Path(folder, "profile.json")),
        **{key: split[key] for key in ("classes", "normal", "normal_flows_a_day")},
    }
    return {"model.json": json.dumps(description, indent=1).encode()} | files


def _budget(model: str, study: Path | None, split: dict[str, Any]) -> float:
    """That of the study whose winner was named; else of the newest study that has the model."""
    paths = [*(study.glob("plan-*.json") if study else [])] or STUDIES.glob("*/plan-*.json")
    plans = map(read_json, sorted(paths, key=lambda path: -path.stat().st_mtime))
    return budget_of(next((p for p in plans if model in p.get("fitted", [])), UNCLAIMED), split)
