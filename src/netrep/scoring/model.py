"""A fitted model, from flows to predictions and alarms."""

import io
import pickle
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs

from netrep.datasets.columns import select_features
from netrep.errors import NetrepError, some
from netrep.evaluation.quality import alarm_threshold, attack_score, share_of
from netrep.io.names import plain_categories, plain_names
from netrep.io.sources import Paths, named_files
from netrep.methods import estimators
from netrep.progress import log
from netrep.scoring import loading, packing
from netrep.scoring.checks import DamagedError, require
from netrep.scoring.description import FORMAT
from netrep.scoring.reading import IDENTIFIERS, Reader
from netrep.scoring.reasons import unusual
from netrep.scoring.screening import Screen
from netrep.scoring.trust import StepCode, Trust
from netrep.splitting.blanking import blank_addresses
from netrep.splitting.endpoints import conversations


class Model:
    """Scores new traffic.

    `path` is a model's folder, or an export. `trust` names the files and packages of your own
    methods in it. A budget, as a share or in alarms a day, replaces the study's.
    """

    def __init__(
        self,
        path: str | PathLike[str],
        trust: Sequence[str] = (),
        alarm_budget: float | None = None,
        alarms_a_day: float | None = None,
        allow_changed_code: bool = False,
    ) -> None:
        self.path, self.trust = Path(path), Trust(trust, allow_changed_code)
        self.description, self.files = packing.read(self.path)
        self.classes, self.threshold = self.description.classes, self.description.threshold
        self._loaded: dict[str, tuple[StepCode, Any]] = {}
        if alarms_a_day is not None:
            if alarm_budget is not None:
                raise NetrepError("Give the budget as a share or in alarms a day, not as both.")
            alarm_budget = share_of(alarms_a_day, self.description.normal_flows_a_day)
        if alarm_budget is not None:
            if self.threshold is None:
                raise NetrepError("This model has no normal class, so it raises no alarms.")
            if not alarm_budget >= 0:
                raise NetrepError("An alarm budget cannot be negative: correct it.")
            with self._reading("normal.npy"):
                normal = np.load(io.BytesIO(self.files["normal.npy"]))
                self.threshold = alarm_threshold(normal, alarm_budget)

    def score(self, inputs: Paths, continuous: bool = False) -> pl.DataFrame:
        """Return a row for each flow of these captures or tables, in memory."""
        screen = Screen(self.description)
        scores = list(self.stream(self.reader(inputs, continuous), screen))
        _warn(screen)
        return pl.concat(scores, how="diagonal_relaxed")

    def export(self, path: str | PathLike[str]) -> None:
        description = self.description.model_copy(update={"threshold": self.threshold}, deep=True)
        files = dict(self.files)
        for name, step in description.steps.items():
            if step.format < FORMAT and step.kind == "representation":  # it may hold text values
                with suppress(NetrepError), self._step(name) as estimator:
                    files[f"{name}.pickle"], step.format = pickle.dumps(estimator, 5), FORMAT
        packing.write(packing.Packed(description, files), Path(path))

    def networks(self) -> dict[str, Any]:
        """Return the model's trained networks as plain PyTorch modules, by their methods' names."""
        found = {}
        for name in (name for name, step in self.description.steps.items() if step.kind != "join"):
            with self._step(name) as estimator:
                if hasattr(estimator, "trained"):
                    found[name.rpartition("-")[0]] = estimator.trained()
        return found

    def reader(self, inputs: Paths, continuous: bool = False) -> Reader:
        return Reader(self.description, named_files(inputs), continuous)

    def stream(self, reader: Reader, screen: Screen) -> Iterator[pl.DataFrame]:
        """Yield the scores in batches. It ends in an error if a file had no usable values."""
        for flows in reader:
            yield self._predict(flows, screen)
        screen.refuse_unusable_files()

    def predict(self, flows: pl.DataFrame) -> pl.DataFrame:
        """Score a table in memory, such as `netrep.flows` gives.

        `score` is how much a flow looks like an attack; where no class is normal, it is the
        predicted class's.
        """
        if self.description.reader.format not in ("capture", "demo"):  # as its reader would
            flows = flows.rename(dict(zip(flows.columns, plain_names(flows.columns), strict=True)))
            text = cs.string(include_categorical=True) | cs.enum() | cs.boolean()
            flows = flows.with_columns(plain_categories(text.cast(pl.String)).replace("", None))
        for column in flows.select(cs.list() & cs.starts_with("packet_")):  # as pandas has them
            flows = flows.with_columns(column.list.to_array(len(column[0])))
        scores = self._predict(flows, screen := Screen(self.description))
        screen.refuse_unusable_files()
        _warn(screen)
        return scores

    def _predict(self, flows: pl.DataFrame, screen: Screen) -> pl.DataFrame:
        where = str(flows[0, "file"]) if "file" in flows.columns and len(flows) else "The table"
        features, normal = (
            self._features(flows, where),
            np.isin(self.classes, self.description.normal),
        )
        screen.add(features, where)
        scores, told = (
            self._run(features, flows) if len(flows) else (np.zeros((0, len(normal))), [])
        )
        found: dict[str, Any] = {
            "prediction": pl.Series(self.classes).gather(scores.argmax(1)),
            "score": scores.max(1).astype(float),
        }
        if self.threshold is not None:
            danger = attack_score(scores, normal, self.description.scores)
            raised = np.flatnonzero(danger > self.threshold)
            general = unusual(features[raised], self.description.profile)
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

    def _features(self, flows: pl.DataFrame, where: str) -> pl.DataFrame:
        kinds, given = self.description.features, flows.schema
        if lacking := [name for name in kinds if name not in given]:
            raise NetrepError(
                f"{where} lacks {some(lacking, 5)}, which this model learned from in "
                f"'{self.description.about.dataset}': give it a table with the same columns."
            )
        simple = {"Float32": pl.Float32, "String": pl.String}
        schema = pl.Schema({name: simple.get(kind, given[name]) for name, kind in kinds.items()})
        return select_features(flows.with_columns(file=pl.lit(where)), schema)

    def _seen_by(self, representation: Any, features: pl.DataFrame, flows: pl.DataFrame) -> Any:
        if getattr(representation, "reads_addresses", False):
            return conversations(flows)
        is_blanked = self.description.about.protocol == "strict"
        reads_payload = getattr(representation, "reads_payload", True)
        if is_blanked and reads_payload and features.schema.get("payload") == pl.Binary:
            return features.with_columns(blank_addresses(flows))
        return features

    def _run(self, features: pl.DataFrame, flows: pl.DataFrame) -> tuple[np.ndarray, list[str]]:
        """Return the scores, and the reasons of a step that gives its own."""
        told: list[str] = []
        outputs: dict[str, np.ndarray] = {}
        for name, step in self.description.steps.items():
            inputs = [outputs[source] for source in step.inputs]
            if step.kind == "join":
                outputs[name] = np.hstack(inputs)
                continue
            with self._step(name) as estimator:
                if step.kind == "representation":
                    seen = self._seen_by(estimator, features, flows)
                    outputs[name] = estimators.as_matrix(estimator.transform(seen), len(flows))
                elif step.kind == "committee":
                    outputs[name] = estimators.class_scores(estimator, inputs)
                else:
                    outputs[name] = estimators.score_once(estimator, inputs[0])
                    told = estimator.reasons(inputs[0]) if hasattr(estimator, "reasons") else told
                require(len(outputs[name]) == len(flows), "it gives the wrong number of rows")
        with self._reading(self.description.last):
            scores = outputs[self.description.last]
            require(scores.shape[1:] == (len(self.classes),), "its scores do not fit its classes")
            require(np.isfinite(scores).all(), "its scores are not finite")
        return scores, told

    @contextmanager
    def _step(self, name: str) -> Iterator[Any]:
        """Give the step's estimator, which can meanwhile reach only the code that it may run."""
        steps = self.description.steps
        if name not in self._loaded:
            code = self.trust.for_step(steps[name], list(steps.values()))
            with code.active(), self._reading(name):
                data = self.files[f"{name}.pickle"]
                self._loaded[name] = code, loading.loads(data, code, steps[name].format)
        code, estimator = self._loaded[name]
        with code.active(), self._reading(name):
            yield estimator

    @contextmanager
    def _reading(self, part: str) -> Iterator[None]:
        """Turn any failure of a stored part into one line. Its cause stays attached for Python."""
        try:
            yield
        except NetrepError:
            raise
        except (Exception, pl.exceptions.PanicException) as error:
            # A library's own message may quote a cell, and a cell may hold a payload.
            is_ours = isinstance(error, DamagedError | ImportError)
            cause = str(error) if is_ours else type(error).__name__
            cure = (
                "export it again" if self.path.is_file() else "delete it, and run its study again"
            )
            if self.trust.files or self.trust.packages:
                cure = f"check the code that you trust, or {cure}"
            raise NetrepError(f"{self.path} is damaged in {part} ({cause}): {cure}.") from error


def _warn(screen: Screen) -> None:
    for warning in screen.warnings():
        log.warning(warning)
