"""The models of one dataset under one protocol, in the forms that the report needs."""

from functools import cached_property

import polars as pl

from netrep.evaluation.comparison import ENTRANT, METHODS, main_tests, reported
from netrep.evaluation.metrics import Result, Row
from netrep.evaluation.study import Outcome
from netrep.store.records import AuditRecord, ModelRecord, SplitRecord, is_finished

NAMES = {
    "macro_f1": "macro-F1",
    "f1": "F1",
    "roc_auc": "AUC",
    "average_precision": "average precision",
    "new_attack_roc_auc": "AUC on new attacks",
    "new_attack_recall": "recall of new attacks",
}


class Contest:
    def __init__(self, outcome: Outcome, dataset: str, protocol: str) -> None:
        self.outcome, self.dataset, self.protocol = outcome, dataset, protocol
        self.table, self.metric = reported(self.mine("metrics")), outcome.study.select_by
        self.metric_name = NAMES.get(self.metric, self.metric)
        models = set(self.table["model"])
        self.results = [result for result in outcome.results if result.row["model"] in models]
        # In the study's order, so that a method has the same look everywhere.
        self.names = {k: list(dict.fromkeys(r.row[k] for r in self.results)) for k in METHODS}
        self.main = main_tests(self.table)
        self.test = self.main[0, "test_set"]
        self.tests = list(dict.fromkeys([self.test, *self.table["test_set"]]))
        self.winner = self.main.row(0, named=True)
        self.split_folder = ModelRecord.read(self.winner["model"]).settings.split
        self.split = SplitRecord.read(self.split_folder)
        self.is_labelled = self.split.labelled
        marks = ["synthetic"] if self.winner["synthetic"] else []
        if protocol == "paper":
            marks.append("paper protocol")
        self.title = dataset + (f" ({', '.join(marks)})" if marks else "")

    @property
    def shown_run(self) -> str:
        """Say which of a method's several models a single score is of; '' if it has only one."""
        repeats = [kind for kind in ("seed", "fold") if self.main[kind].n_unique() > 1]
        return f"first {' and '.join(repeats)}" if repeats else ""

    def mine(self, table: str) -> pl.DataFrame:
        return self.outcome.tables[table].filter(dataset=self.dataset, protocol=self.protocol)

    def of_winner(self, table: str) -> pl.DataFrame:
        return self.mine(table).filter(**{key: self.winner[key] for key in (*ENTRANT, "fold")})

    def result(self, row: Row) -> Result:
        key = row["model"], row["test_set"]
        return next(r for r in self.results if (r.row["model"], r.row["test_set"]) == key)

    @cached_property
    def audit(self) -> AuditRecord | None:
        audits = map(AuditRecord.read, filter(is_finished, self.outcome.study.audits))
        return next((a for a in audits if a.settings.split == self.split_folder), None)

    @cached_property
    def records(self) -> dict[tuple[str, str], ModelRecord]:
        """Return the record of each pair of methods, with the winner's seed and fold."""
        alike = self.main.filter(seed=self.winner["seed"], fold=self.winner["fold"])
        found = {
            (r, c): ModelRecord.read(m) for r, c, m in alike.select(*METHODS, "model").iter_rows()
        }
        pairs = ((r, c) for r in self.names["representation"] for c in self.names["classifier"])
        return {pair: found[pair] for pair in pairs if pair in found}


def name_of(row: Row) -> str:
    mark = " (which uses addresses)" if row["uses_addresses"] else ""
    return f"{row['representation']} with {row['classifier']}{mark}"


def with_interval(row: Row, metric: str, form: str = ".3f") -> str:
    value, low, high = row[metric], row[f"{metric}_low"], row[f"{metric}_high"]
    if value is None:
        return "missing"
    return f"{value:{form}}" + ("" if low is None else f" ({low:{form}} to {high:{form}})")
