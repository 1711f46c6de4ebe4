"""Plans what a study fits on one split: searches, representations and classifiers."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

from netrep.catalog import ONLY_AS, TARGET_ENCODINGS, TRAINING, Method
from netrep.config import Study
from netrep.entries import is_file
from netrep.errors import NetrepError
from netrep.fingerprint import is_network
from netrep.graph import Graph
from netrep.settings import as_list

STAGES = {"representation": "represent", "classifier": "classify"}
NETWORK_AS = {
    "representation": "netrep.representations.learned:Learned",
    "classifier": "netrep.classifiers.neural:Neural",
}


class Fits:
    def __init__(self, graph: Graph, catalog: dict[str, Method], study: Study) -> None:
        self.graph, self.catalog, self.study = graph, catalog, study
        self.fitted: set[str] = set()  # every representation and model, members included
        self.searches: dict[str, int] = {}  # the folders of their trials, and how many count

    def models(self, split: str) -> Iterator[str]:
        for representation, seed in product(self.study.representations, self.study.seeds):
            matrices = self._fit("representation", representation, seed, split=split)
            for name in self.study.classifiers:
                if self.catalog[name].kind == "committee":
                    yield self._committee(name, seed, split=split, representation=matrices)
                else:
                    yield self._fit("classifier", name, seed, split=split, representation=matrices)

    def _fit(self, role: str, name: str, seed: int, **parents: str) -> str:
        spec = self._spec(role, name, self.graph.jobs[parents["split"]].about["protocol"])
        about = self._about(parents) | {role: name}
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
            first = self._fit(
                "representation",
                about["representation"],
                self.study.seeds[0],
                split=parents["split"],
            )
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
        others = [n for n in self.study.classifiers if self.catalog[n].kind != "committee"]
        among = as_list(method.params["among"] or others)
        if (needed := max(method.params["ranks"])) > len(among):
            raise NetrepError(
                f"{name} needs {needed} other classifiers, and has {len(among)}: add some to the "
                "study, or change its `ranks`."
            )
        candidates = [self._fit("classifier", other, seed, **parents) for other in among]
        spec = {"entry": method.entry, "params": method.params}
        settings = parents | {"method": spec, "seed": seed, "candidates": candidates}
        settings["select_by"] = self.study.select_by
        about = self._about(parents) | {"classifier": name, "seed": seed}
        inputs = [*parents.values(), *candidates]
        folder = self.graph.add(
            "classify", name, "netrep.committee:run", settings, inputs, {}, about, [method.entry]
        )
        self.fitted.add(folder)
        return folder

    def _spec(self, role: str, name: str, protocol: str) -> dict[str, Any]:
        method = self.catalog[name]
        if is_file(method.entry.rpartition(":")[0]) and is_network(method.entry):
            method = replace(method, kind="network", params=TRAINING | method.params)
        params = method.params | (method.paper if protocol == "paper" else {})
        if method.kind == "network":
            others = {key for other, keys in ONLY_AS.items() if other != role for key in keys}
            params = {key: value for key, value in params.items() if key not in others}
            params["epochs"] = self.study.epochs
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
