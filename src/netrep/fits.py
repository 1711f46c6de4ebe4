"""Plans what a study fits on one split: searches, representations and classifiers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, product
from typing import Any

from netrep.catalog import CATALOG
from netrep.config import Study
from netrep.entries import is_file
from netrep.errors import NetrepError, some
from netrep.graph import Graph
from netrep.method import ONLY_AS, TARGET_ENCODINGS, TRAINING, Method, joined
from netrep.own_code import is_network
from netrep.settings import as_list

STAGES = {"representation": "represent", "classifier": "classify"}
NETWORK_AS = {
    "representation": "netrep.representations.learned:Learned",
    "classifier": "netrep.classifiers.neural:Neural",
    "detector": "netrep.classifiers.reconstruction:Reconstruction",
}
# In no study's list, so that no other classifier gets it.
ADDRESSES = Method("representation", "netrep.representations.addresses:Addresses", "", {})


class Fits:
    def __init__(self, graph: Graph, catalog: dict[str, Method], study: Study) -> None:
        self.graph, self.catalog, self.study = graph, catalog | {"addresses": ADDRESSES}, study
        self.fitted: set[str] = set()  # every representation and model, members included
        self.searches: dict[str, int] = {}  # the folders of their trials, and how many count
        self.folds_of: dict[str, Sequence[str]] = {}  # by final split

    def models(self, split: str, folds: Sequence[str] = ()) -> Iterator[str]:
        """A final split comes with its `folds`, on which its votes choose their members."""
        self._check(split)
        self.folds_of[split] = folds
        cells = product(self.study.representations, self.study.seeds, self.study.classifiers)
        yield from dict.fromkeys(self._model(split, r, c, seed) for r, seed, c in cells)

    def _model(self, split: str, representation: str, name: str, seed: int) -> str:
        if self.catalog[name].entry == CATALOG["new-conversation"].entry:
            representation, seed = "addresses", self.study.seeds[0]  # it needs no other
        parents = {"split": split, "representation": self._matrices(split, representation, seed)}
        if self.catalog[name].kind == "committee":
            return self._committee(name, seed, **parents)
        return self._fit("classifier", name, seed, **parents)

    def _matrices(self, split: str, name: str, seed: int) -> str:
        if len(names := joined(name, self.catalog)) == 1:
            return self._fit("representation", name, seed, split=split)
        members = [self._fit("representation", one, seed, split=split) for one in names]
        settings = {"split": split, "members": members}
        about = self.graph.jobs[members[0]].about | {"representation": name}
        call = "netrep.representations.join:run"
        return self.graph.add("represent", name, call, settings, [split, *members], {}, about)

    def _fit(self, role: str, name: str, seed: int, **parents: str) -> str:
        spec = self._spec(role, name, self.graph.jobs[parents["split"]].about["protocol"])
        about = self._about(parents) | {role: name}
        if self.catalog[name] is ADDRESSES:
            about["uses_addresses"] = True
        if "network" in spec and self.study.trials and self.catalog[name].space:
            parents["search"] = self._search(name, spec, about, parents)
        settings = parents | {"method": spec, "seed": seed}
        call, about = f"netrep.{role}s.job:run", about | {"seed": seed}
        folder = self.graph.add(
            STAGES[role], name, call, settings, [*parents.values()], {}, about, _uses(spec)
        )
        self.fitted.add(folder)
        return folder

    def _search(
        self, name: str, spec: dict[str, Any], about: dict[str, Any], parents: dict[str, str]
    ) -> str:
        """One for all seeds: a classifier's is made on the first seed's representation."""
        if "representation" in parents:
            first = self._matrices(parents["split"], about["representation"], self.study.seeds[0])
            parents = parents | {"representation": first}
        method, given = self.catalog[name], dict[str, Any](default={})
        published = {
            key: value
            for key, value in method.paper.items()
            if key != "encoding" and spec["params"].get(key, value) != value
        }
        if published:
            given["published"] = published
        settings: dict[str, Any] = parents | {"method": spec, "given": given, "space": method.space}
        settings |= {"trials": self.study.trials, "seed": self.study.search_seed}
        about = about | {"seed": self.study.search_seed}
        folder = self.graph.add(
            "search",
            name,
            "netrep.search:run",
            settings,
            [*parents.values()],
            {},
            about,
            _uses(spec),
        )
        self.searches[self.graph.jobs[folder].work] = self.study.trials
        return folder

    def _committee(self, name: str, seed: int, **parents: str) -> str:
        method = self.catalog[name]
        about: dict[str, Any] = self._about(parents) | {"classifier": name, "seed": seed}
        among = self._members(name)
        candidates = [
            self._model(parents["split"], about["representation"], n, seed) for n in among
        ]
        if any(self.graph.jobs[model].about.get("uses_addresses") for model in candidates):
            about["uses_addresses"] = True
        spec = {"entry": method.entry, "params": method.params}
        settings: dict[str, Any] = parents | {
            "method": spec,
            "seed": seed,
            "candidates": candidates,
        }
        inputs = [*parents.values(), *candidates]
        if "ranks" in method.params:
            if folds := self.folds_of[parents["split"]]:
                settings["stand_ins"] = {
                    model: [self._model(fold, about["representation"], n, seed) for fold in folds]
                    for model, n in zip(candidates, among, strict=True)
                }
                inputs += chain(*settings["stand_ins"].values())
            settings["select_by"] = self.study.select_by
            if self.study.select_by == "new_attack_recall":  # no other depends on the alarms
                settings["budget"] = self.study.model_dump(include={"alarm_budget", "alarms_a_day"})
            if (needed := max(method.params["ranks"])) > len(among):
                raise NetrepError(
                    f"{name} needs {needed} other classifiers, and has {len(among)}: add some to "
                    "the study, or change its `ranks`."
                )
        folder = self.graph.add(
            "classify", name, "netrep.committee:run", settings, inputs, {}, about, [method.entry]
        )
        self.fitted.add(folder)
        return folder

    def _members(self, name: str) -> list[str]:
        """The classifiers that stand behind a name."""
        method = self.catalog[name]
        if method.kind != "committee":
            return [name]
        others = [n for n in self.study.classifiers if self.catalog[n].kind != "committee"]
        return as_list(method.params.get("members") or method.params["among"] or others)

    def _check(self, split: str) -> None:
        """Detectors tell attacks from normal flows, and nothing else learns without labels."""
        settings, study = self.graph.jobs[split].settings, self.study
        dataset = self.graph.jobs[split].about["dataset"]
        detectors = [n for n, m in self.catalog.items() if m.is_detector]
        classifiers = [member for name in study.classifiers for member in self._members(name)]
        for name in study.classifiers + classifiers:
            is_hybrid = self.catalog[name].entry == CATALOG["hybrid"].entry
            if (name in detectors or is_hybrid) and study.task != "binary":
                raise NetrepError(f"{name} only tells attacks from normal flows: use task: binary.")
        if not settings["dataset"]["is_labelled"]:
            names = [n for whole in study.representations for n in joined(whole, self.catalog)]
            wrong = [name for name in names if self.catalog[name].needs_labels]
            wrong += [
                n for n in classifiers if n not in detectors and self.catalog[n].kind != "own"
            ]
            if wrong:
                raise NetrepError(
                    f"'{dataset}' has no labels, which {some(wrong)} would learn from: take "
                    f"handcrafted, and one of {some(detectors)}."
                )

    def _spec(self, role: str, name: str, protocol: str) -> dict[str, Any]:
        method = self.catalog[name]
        if is_file(method.entry.rpartition(":")[0]) and is_network(method.entry):
            method = replace(method, kind="network", params=TRAINING | method.params)
        params = method.params | (method.paper if protocol == "paper" else {})
        if method.kind == "network":
            others = {key for other, keys in ONLY_AS.items() if other != role for key in keys}
            params = {key: value for key, value in params.items() if key not in others}
            params["epochs"] = self.study.epochs
            role = "detector" if method.is_detector else role
            return {"entry": NETWORK_AS[role], "params": params, "network": method.entry}
        if method.kind == "classifier" and "classifier" in params:
            params["classifier"] = self._spec(role, params["classifier"], protocol)
        return {"entry": method.entry, "params": params}

    def _about(self, parents: dict[str, str]) -> dict[str, Any]:
        return self.graph.jobs[parents.get("representation", parents["split"])].about


def _uses(spec: dict[str, Any]) -> list[str]:
    """The entries whose code the method runs, though no import says so."""
    entries = [spec[key] for key in ("entry", "network") if key in spec]
    if isinstance(inner := spec["params"].get("classifier"), dict) and "entry" in inner:
        entries += _uses(inner)
    is_ours = spec["entry"].startswith("netrep.")
    if is_ours and spec["params"].get("encoding") not in (None, *TARGET_ENCODINGS):
        entries.append("netrep.representations.encoders:table_of")
    return entries
