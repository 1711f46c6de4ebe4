"""A fitted model, from flows to predictions and alarms."""

import io
import json
from collections.abc import Iterator, Sequence
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs

from netrep import entries, estimators
from netrep.datasets.blanking import blank_addresses
from netrep.datasets.columns import select_features
from netrep.datasets.endpoints import conversations
from netrep.delimited import plain_names
from netrep.errors import NetrepError, some
from netrep.evaluation.quality import alarm_threshold, attack_score, share_of
from netrep.scoring import loading, packing
from netrep.scoring.reading import Reader
from netrep.scoring.reasons import unusual
from netrep.sources import Paths, named_files

IDENTIFIERS = "file flow row src_ip src_port dst_ip dst_port protocol start end packets".split()


class Model:
    """`path` is a model's folder, or an export. `trust` names the files and packages of your own
    methods in it. A budget, as a share or in alarms a day, replaces the study's.
    """

    def __init__(
        self,
        path: str | PathLike[str],
        trust: Sequence[str] = (),
        alarm_budget: float | None = None,
        alarms_a_day: float | None = None,
    ) -> None:
        self.files, self.trust = packing.read(Path(path)), list(trust)
        self.description: dict[str, Any] = json.loads(self.files["model.json"])
        self.classes: list[str] = self.description["classes"]
        self.threshold: float | None = self.description["threshold"]
        self._estimator = cache(
            lambda step: loading.loads(self.files[f"{step}.pickle"], self.trust)
        )
        if alarms_a_day is not None:
            if alarm_budget is not None:
                raise NetrepError("Give the budget as a share or in alarms a day, not as both.")
            alarm_budget = share_of(alarms_a_day, self.description["normal_flows_a_day"])
        if alarm_budget is not None:
            if self.threshold is None:
                raise NetrepError("This model has no normal class, so it raises no alarms.")
            if not alarm_budget >= 0:
                raise NetrepError("An alarm budget cannot be negative: correct it.")
            normal = np.load(io.BytesIO(self.files["normal.npy"]))
            self.threshold = alarm_threshold(normal, alarm_budget)

    def score(self, inputs: Paths, continuous: bool = False) -> pl.DataFrame:
        """A row for each flow of these captures or tables, in memory."""
        return pl.concat(self.stream(self.reader(inputs, continuous)), how="diagonal_relaxed")

    def export(self, path: str | PathLike[str]) -> None:
        description = self.description | {"threshold": self.threshold}
        packing.write(
            self.files | {"model.json": json.dumps(description, indent=1).encode()}, Path(path)
        )

    def reader(self, inputs: Paths, continuous: bool = False) -> Reader:
        return Reader(self.description, named_files(inputs), continuous)

    def stream(self, reader: Reader) -> Iterator[pl.DataFrame]:
        return map(self._predict, reader)

    def predict(self, flows: pl.DataFrame) -> pl.DataFrame:
        """Of a table in memory, such as `netrep.flows` gives.

        `score` is how much a flow looks like an attack; where no class is normal, it is the
        predicted class's.
        """
        if self.description["reader"]["format"] not in ("capture", "demo"):  # as its reader would
            flows = flows.rename(dict(zip(flows.columns, plain_names(flows.columns), strict=True)))
            text = cs.string(include_categorical=True) | cs.enum() | cs.boolean()
            flows = flows.with_columns(text.cast(pl.String).str.strip_chars().str.to_lowercase())
        for column in flows.select(cs.list() & cs.starts_with("packet_")):  # as pandas has them
            flows = flows.with_columns(column.list.to_array(len(column[0])))
        return self._predict(flows)

    def _predict(self, flows: pl.DataFrame) -> pl.DataFrame:
        features, normal = self._features(flows), np.isin(self.classes, self.description["normal"])
        with entries.only(self.trust):
            scores, told = (
                self._run(features, flows) if len(flows) else (np.zeros((0, len(normal))), [])
            )
        found: dict[str, Any] = {
            "prediction": pl.Series(self.classes).gather(scores.argmax(1)),
            "score": scores.max(1).astype(float),
        }
        if self.threshold is not None:
            danger = attack_score(scores, normal, self.description["scores"])
            raised = np.flatnonzero(danger > self.threshold)
            general = unusual(features[raised], self.description["profile"])
            texts = (
                [told[row] or text for row, text in zip(raised, general, strict=True)]
                if told
                else general
            )
            reasons = pl.repeat(None, len(flows), dtype=pl.String, eager=True).scatter(
                raised, texts
            )
            found |= {
                "score": danger.astype(float),
                "alarm": danger > self.threshold,
                "reason": reasons,
            }
        known = flows.select(name for name in IDENTIFIERS if name in flows.columns)
        return known.hstack(pl.DataFrame(found)) if known.width else pl.DataFrame(found)

    def _features(self, flows: pl.DataFrame) -> pl.DataFrame:
        kinds, about = self.description["features"], self.description["about"]
        where = flows[0, "file"] if "file" in flows.columns and len(flows) else "The table"
        if lacking := [name for name in kinds if name not in flows.columns]:
            raise NetrepError(
                f"{where} lacks {some(lacking, 5)}, which this model learned from in "
                f"'{about['dataset']}': give it a table with the same columns."
            )
        simple = {"Float32": pl.Float32, "String": pl.String}
        schema = pl.Schema({n: simple.get(kind, flows.schema[n]) for n, kind in kinds.items()})
        return select_features(flows.with_columns(file=pl.lit(where)), schema)

    def _seen_by(self, representation: Any, features: pl.DataFrame, flows: pl.DataFrame) -> Any:
        if getattr(representation, "reads_addresses", False):
            return conversations(flows)
        is_blanked = self.description["about"]["protocol"] == "strict"
        reads_payload = getattr(representation, "reads_payload", True)
        if is_blanked and reads_payload and features.schema.get("payload") == pl.Binary:
            return features.with_columns(blank_addresses(flows))
        return features

    def _run(self, features: pl.DataFrame, flows: pl.DataFrame) -> tuple[np.ndarray, list[str]]:
        """The scores, and the reasons of a step that gives its own."""
        told: list[str] = []
        outputs: dict[str, np.ndarray] = {}
        for name, step in self.description["steps"].items():  # each comes after its inputs
            inputs = [outputs[source] for source in step["inputs"]]
            if step["kind"] == "join":
                outputs[name] = np.hstack(inputs)
                continue
            estimator = self._estimator(name)
            if step["kind"] == "representation":
                seen = self._seen_by(estimator, features, flows)
                outputs[name] = estimators.as_matrix(estimator.transform(seen), len(flows))
            elif step["kind"] == "committee":
                outputs[name] = estimators.class_scores(estimator, inputs)
            else:
                outputs[name] = estimators.score_once(estimator, inputs[0])
                told = estimator.reasons(inputs[0]) if hasattr(estimator, "reasons") else told
        return outputs[self.description["last"]], told
