"""Plans what a study fits on one split: searches, representations and classifiers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, product

from netrep.config.base import as_list
from netrep.config.schema import Study
from netrep.errors import NetrepError, some
from netrep.methods.catalog import ADDRESSES
from netrep.methods.entries import entries_of, is_file
from netrep.methods.method import ONLY_AS, TARGET_ENCODINGS, TRAINING, Method, joined
from netrep.methods.own_code import is_network
from netrep.planning.graph import Graph
from netrep.planning.job import Needs
from netrep.planning.searches import plan_search
from netrep.store.settings import (
    About,
    ClassifySettings,
    CommitteeSettings,
    JoinSettings,
    Judging,
    Params,
    RepresentSettings,
    SearchedSettings,
    Spec,
    SplitSettings,
)

NETWORK_AS = {
    "representation": "netrep.representations.learned:Learned",
    "classifier": "netrep.classifiers.neural:Neural",
    "detector": "netrep.classifiers.reconstruction:Reconstruction",
}


class FitPlanner:
    def __init__(self, graph: Graph, catalog: dict[str, Method], study: Study) -> None:
        self.graph, self.catalog, self.study = graph, catalog | {"addresses": ADDRESSES}, study
        self.fitted: set[str] = set()  # every representation and model, members included
        self.searches: dict[str, int] = {}  # the folders of their trials, and how many count
        self.folds_of: dict[str, Sequence[str]] = {}  # by final split

    def models(self, split: str, folds: Sequence[str] = ()) -> Iterator[str]:
        """Plan representations x seeds x classifiers on a split, and yield the models' folders.

        A final split comes with its `folds`, on which its votes choose their members.
        """
        self._check(split)
        self.folds_of[split] = folds
        cells = product(self.study.representations, self.study.seeds, self.study.classifiers)
        yield from dict.fromkeys(self._model(split, r, c, seed) for r, seed, c in cells)

    def _model(self, split: str, representation: str, name: str, seed: int) -> str:
        method = self.catalog[name]
        if method.reads_addresses:  # then neither the representation nor the seed matters
            representation, seed = "addresses", self.study.seeds[0]
        matrices = self._matrices(split, representation, seed)
        about = self.graph.jobs[matrices].about.updated(classifier=name, seed=seed)
        if method.reads_addresses:
            about = about.updated(uses_addresses=True)
        if method.kind == "committee":
            return self._committee(split, matrices, about)
        spec = self.spec("classifier", name, about.protocol)
        search = self._search(split, name, spec, about)
        settings = ClassifySettings(
            split=split, representation=matrices, method=spec, seed=seed, search=search
        )
        parents = {"representation": [matrices]}
        return self._add_fit(
            "classify", name, "netrep.classifiers.job:job", settings, parents, about
        )

    def _matrices(self, split: str, name: str, seed: int) -> str:
        about = self.graph.jobs[split].about.updated(representation=name, seed=seed)
        if len(names := joined(name, self.catalog)) > 1:
            members = [self._matrices(split, one, seed) for one in names]
            call, join = (
                "netrep.representations.join:job",
                JoinSettings(split=split, members=members),
            )
            parents = {"split": [split], "members": members}
            return self.graph.add("represent", name, call, join, parents, about=about)
        spec = self.spec("representation", name, about.protocol)
        search = self._search(split, name, spec, about)
        settings = RepresentSettings(split=split, method=spec, seed=seed, search=search)
        return self._add_fit(
            "represent", name, "netrep.representations.job:job", settings, {}, about
        )

    def _search(self, split: str, name: str, spec: Spec, about: About) -> str | None:
        """Plan one search for all seeds, if the method has any. A classifier's search is made on
        the first seed's representation.
        """
        method, study = self.catalog[name], self.study
        if not ("network" in spec and study.trials and method.space):
            return None
        given: dict[str, Params] = {"default": {}}
        published = {
            key: value
            for key, value in method.paper.items()
            if key != "encoding" and spec["params"].get(key, value) != value
        }
        if published:
            given["published"] = published
        searched = SearchedSettings(
            split=split,
            method=spec,
            given=given,
            space=method.space,
            seed=study.search_seed,
            sample=study.search_sample,
        )
        if about.classifier:
            searched.representation = self._matrices(split, about.representation, study.seeds[0])
        about, needs = about.updated(seed=study.search_seed), _needs(method, spec)
        folder = plan_search(self.graph, name, searched, study.trials, about, _uses(spec), needs)
        self.searches[self.graph.jobs[folder].work] = study.trials
        return folder

    def _committee(self, split: str, matrices: str, about: About) -> str:
        name, seed = about.classifier, about.seed
        method, among = self.catalog[name], self._members(name)
        candidates = [self._model(split, about.representation, one, seed) for one in among]
        if any(self.graph.jobs[model].about.uses_addresses for model in candidates):
            about = about.updated(uses_addresses=True)
        settings = CommitteeSettings(
            split=split,
            representation=matrices,
            method=Spec(entry=method.entry, params=method.params),
            seed=seed,
            candidates=candidates,
        )
        if "ranks" in method.params:
            if (needed := max(method.params["ranks"])) > len(among):
                raise NetrepError(
                    f"{name} needs {needed} other classifiers, and has {len(among)}: add some to "
                    "the study, or change its `ranks`."
                )
            settings.judging = Judging(select_by=self.study.select_by)
            if self.study.select_by == "new_attack_recall":  # no other depends on the alarms
                settings.judging.alarm_budget = self.study.alarm_budget
                settings.judging.alarms_a_day = self.study.alarms_a_day
            if folds := self.folds_of[split]:
                settings.stand_ins = {
                    model: [self._model(fold, about.representation, one, seed) for fold in folds]
                    for model, one in zip(candidates, among, strict=True)
                }
        members = [*candidates, *chain(*settings.stand_ins.values())]
        call, parents = (
            "netrep.classifiers.committee:job",
            {"representation": [matrices], "members": members},
        )
        return self._add_fit("classify", name, call, settings, parents, about)

    def _add_fit(
        self,
        stage: str,
        name: str,
        call: str,
        settings: RepresentSettings | ClassifySettings | CommitteeSettings,
        parents: dict[str, list[str]],
        about: About,
    ) -> str:
        spec, searches = settings.method, [settings.search] if settings.search else []
        parents = {"split": [settings.split], **parents, "search": searches}
        needs = _needs(self.catalog[name], spec)
        folder = self.graph.add(stage, name, call, settings, parents, {}, about, _uses(spec), needs)
        self.fitted.add(folder)
        return folder

    def _members(self, name: str) -> list[str]:
        """Return the classifiers that a vote or a hybrid consists of."""
        method = self.catalog[name]
        if method.kind != "committee":
            return [name]
        others = [n for n in self.study.classifiers if self.catalog[n].kind != "committee"]
        return as_list(method.params.get("members") or method.params["among"] or others)

    def _check(self, split: str) -> None:
        """Refuse the methods that cannot work with the study's task, or without labels."""
        job, study = self.graph.jobs[split], self.study
        assert isinstance(job.settings, SplitSettings)
        classifiers = [member for name in study.classifiers for member in self._members(name)]
        for name in study.classifiers + classifiers:
            if self.catalog[name].needs_binary_task and study.task != "binary":
                raise NetrepError(f"{name} only tells attacks from normal flows: use task: binary.")
        if not job.settings.dataset.is_labelled:
            names = [n for whole in study.representations for n in joined(whole, self.catalog)]
            wrong = [name for name in names if self.catalog[name].needs_labels]
            detectors = [name for name, method in self.catalog.items() if method.is_detector]
            wrong += [
                n for n in classifiers if n not in detectors and self.catalog[n].kind != "own"
            ]
            if wrong:
                raise NetrepError(
                    f"'{job.about.dataset}' has no labels, which {some(wrong)} would learn from: "
                    f"take handcrafted, and one of {some(detectors)}."
                )

    def spec(self, role: str, name: str, protocol: str) -> Spec:
        """Return a method with the settings that it has in this role and under this protocol."""
        method = self.catalog[name]
        if is_file(method.entry.rpartition(":")[0]) and is_network(method.entry):
            method = replace(method, kind="network", params=TRAINING | method.params)
        params = method.params | (method.paper if protocol == "paper" else {})
        if method.kind == "network":
            others = {key for other, keys in ONLY_AS.items() if other != role for key in keys}
            params = {key: value for key, value in params.items() if key not in others}
            params["epochs"] = self.study.epochs
            role = "detector" if method.is_detector else role
            return Spec(entry=NETWORK_AS[role], params=params, network=method.entry)
        if method.kind == "classifier" and "classifier" in params:
            params["classifier"] = self.spec(role, params["classifier"], protocol)
        return Spec(entry=method.entry, params=params)


def _uses(spec: Spec) -> list[str]:
    """Return the entries whose code the method runs, though no import says so."""
    entries, encoding = entries_of(spec), spec["params"].get("encoding")
    if spec["entry"].startswith("netrep.") and encoding not in (None, *TARGET_ENCODINGS):
        entries.append("netrep.representations.encoders:table_of")
    return entries


def _needs(method: Method, spec: Spec) -> Needs:
    has_network = any(entry in NETWORK_AS.values() for entry in entries_of(spec))
    return Needs(gpu=has_network, cores=has_network or method.uses_cores, cost=method.cost)
