"""The typed settings: a user's config on top of the shipped one."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveInt,
    model_validator,
)

from netrep.config.base import (
    Flows,
    Name,
    Seed,
    Settings,
    Share,
    SomeTexts,
    Texts,
    as_list,
    check_choice,
    distinct,
    validate,
)
from netrep.config.rules import Rule, check_zone
from netrep.config.variants import Space, Variant, check_space, with_space
from netrep.errors import NetrepError, suggest
from netrep.methods.catalog import CATALOG
from netrep.methods.method import Method, joined
from netrep.methods.recipe import Recipe
from netrep.store.layout import CONFIG, FOLDERS
from netrep.store.metric_names import QUALITY
from netrep.store.settings import Params

RULES = [*FOLDERS, "all", "plan", "evaluate"]
SHIPPED = "config.yaml", "detectors.yaml", "papers.yaml", "spaces.yaml"
SECTIONS = ("datasets", "methods", "spaces", "studies", "published")


def shipped_root() -> Path:
    """Return the Snakefile's folder: inside an installed package, or above it in a checkout."""
    package = Path(__file__).parents[1]
    return package / "shipped" if (package / "shipped").is_dir() else package.parents[1]


class Labels(Settings):
    source: Literal["folder", "packets", "rules", "iscx-xml", "column", "none"] = Field(
        alias="from"
    )
    name: str | None = None
    files: Texts = []
    classes: Texts = []
    rules: list[Rule] = []
    default: str = Field(default="normal", min_length=1)
    zone: Annotated[str, AfterValidator(check_zone)] | None = None
    offset: float = Field(default=0.0, ge=-(10**9), le=10**9)

    @model_validator(mode="after")
    def _fits_source(self) -> Self:
        allowed = {
            "folder": {"classes"},
            "none": set(),
            "packets": {"files", "name"},
            "rules": {"files", "rules", "default", "zone", "offset"},
            "iscx-xml": {"files"},
            "column": {"name"},
        }[self.source]
        if wrong := min(self.model_fields_set - allowed - {"source"}, default=None):
            raise ValueError(f"`{wrong}` does not apply to labels from {self.source}; remove it.")
        if "files" in allowed and not (self.files or self.rules):
            needed = "`rules` or `files`" if "rules" in allowed else "`files`"
            raise ValueError(f"labels from {self.source} need {needed}; add them.")
        for rule in self.rules:
            rule.window(self.zone, self.offset)
        return self


class Sample(Settings):
    normal: PositiveInt
    attack: PositiveInt


def _sample(value: Any) -> Any:
    """Check a mapping as a `Sample` here.

    Otherwise a misspelt key would be reported as "not a number".
    """
    return Sample.model_validate(value) if isinstance(value, dict) else value


class Dataset(Settings):
    format: Literal[
        "capture", "table", "nsl-kdd", "kdd99", "unsw-nb15", "cse-cic-ids2018", "iscx2012", "demo"
    ]
    files: Texts = []
    test: dict[Name, SomeTexts] = {}
    labels: Labels | None = None
    normal: SomeTexts | None = None
    flows: Flows = Flows()
    continuous: bool = False
    drop: Texts = []
    keep: Texts = []
    drop_rows: Annotated[list[Literal["incomplete", "duplicates"]], BeforeValidator(as_list)] = []
    text: Texts = []
    decimal: Literal[".", ","] | None = None
    sample: Annotated[PositiveInt | Sample | None, BeforeValidator(_sample)] = None
    size: int = Field(6000, ge=100)
    seed: Seed = 0

    @model_validator(mode="after")
    def _fits_format(self) -> Self:
        needed, allowed = {
            "capture": ({"files", "labels"}, {"test", "flows", "continuous"}),
            "table": ({"files", "labels"}, {"test", "text", "decimal"}),
            "demo": (set(), {"size", "seed", "flows"}),
        }.get(self.format, ({"files"}, {"test", "labels"}))
        allowed |= needed | {"format", "normal", "drop", "keep", "drop_rows", "sample"}
        for key in sorted(needed):
            if not getattr(self, key):
                raise ValueError(f"format {self.format} needs `{key}`; add it.")
        if wrong := min(self.model_fields_set - allowed, default=None):
            raise ValueError(f"`{wrong}` does not apply to format {self.format}; remove it.")
        source = self.labels.source if self.labels else "none"
        if source != "none" and (source == "column") == (self.format == "capture"):
            raise ValueError(
                "a table takes labels from a column, and a capture from anything else."
            )
        if self.labels and self.format not in ("capture", "table"):
            check_choice("labels.name", self.labels.name or "label", ["label", "attack"])
        for name in self.test:
            if name in ("train", "validation") or "." in name:
                raise ValueError(f"a test set cannot be called '{name}'; rename it.")
        return self

    @property
    def is_labelled(self) -> bool:
        return not (self.labels and self.labels.source == "none")


class Split(Settings):
    by: Literal["auto", "files", "time", "groups", "random"] = "auto"
    validation: Share = 0.15
    test: Share = 0.2
    seed: Seed = 0
    folds: int = Field(default=1, ge=1, le=100)
    hold_out: Texts = []  # attack families; each is missing from one fold's training
    test_files: Texts = []  # each is one fold's test set

    @model_validator(mode="after")
    def _leaves_training(self) -> Self:
        if self.validation + self.test >= 1:
            raise ValueError("validation and test leave nothing for training; lower them.")
        if (self.folds > 1) + bool(self.hold_out) + bool(self.test_files) > 1:
            raise ValueError("folds, hold_out and test_files each make folds; keep one of them.")
        return self


class Study(Settings):
    datasets: SomeTexts
    representations: SomeTexts
    classifiers: SomeTexts
    task: Literal["binary", "multiclass"] = "binary"
    protocol: Literal["strict", "paper", "both"] = "strict"
    split: Split = Split()
    seeds: Annotated[
        list[Seed], BeforeValidator(as_list), AfterValidator(distinct), Field(min_length=1)
    ] = [0]
    epochs: PositiveInt = Recipe.epochs
    trials: int = Field(32, ge=0, le=9000)
    search_seed: Seed = 0
    search_sample: PositiveInt | None = 200_000
    select_by: Literal[
        "macro_f1",
        "accuracy",
        "precision",
        "recall",
        "f1",
        "roc_auc",
        "average_precision",
        "new_attack_roc_auc",
        "new_attack_recall",
    ] = "macro_f1"
    alarm_budget: float = Field(0.01, ge=0, lt=1)
    alarms_a_day: float | None = Field(None, ge=0)
    test_on: Texts = []
    published: str | None = None


class Figure(Settings):
    """Holds published scores. A name that is left out stands for the mean over all of its kind."""

    dataset: str | None = None  # also matches the names that start with it
    test_set: str | None = None
    representation: str | None = None
    classifier: str | None = None
    scores: dict[str, float]

    @model_validator(mode="after")
    def _are_metrics(self) -> Self:
        for name in self.scores:
            check_choice("a score", name, [*QUALITY, "validation_score", "encoded_width"])
        return self


class Published(Settings):
    source: str
    figures: list[Figure]


def _with_commas(names: object) -> object:
    """Write a list of partitions as Slurm takes it."""
    return ",".join(map(str, names)) if isinstance(names, list) else names


Partitions = Annotated[str | None, BeforeValidator(_with_commas)]


class Cluster(Settings):
    account: str | None = None
    qos: str | None = None
    partition: Partitions = None
    gpu_partition: Partitions = None
    gpus: bool = True
    max_hours: float = Field(default=24, ge=1 / 60)
    max_gigabytes: float | None = Field(default=None, ge=1)


class Config(Settings):
    data_dir: str = "data"
    mirror: str | None = None
    run: Texts = []
    datasets: dict[Name, Dataset] = {}
    methods: dict[Name, Variant] = {}
    spaces: dict[Name, Space] = {}
    studies: dict[Name, Study] = {}
    published: dict[Name, Published] = {}
    cluster: Cluster = Cluster()

    def catalog(self) -> dict[str, Method]:
        built_in = {name: with_space(m, self.spaces.get(name, {})) for name, m in CATALOG.items()}
        return built_in | {name: v.method(name, self.spaces) for name, v in self.methods.items()}

    def study(self, name: str) -> Study:
        if name not in self.studies:
            raise NetrepError(f"Unknown study '{name}': {suggest(name, self.studies)}")
        return self.studies[name]

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        catalog = self.catalog()
        networks = [name for name, method in catalog.items() if method.kind in ("network", "own")]
        lists = [("run", self.run, list(self.studies))]
        lists.append(("spaces", list(self.spaces), [*networks, "default"]))
        for name in set(self.spaces) & set(networks):
            check_space(name, catalog[name], self.spaces[name])
        single = [n for n, m in catalog.items() if m.can_be("classifier") and m.kind != "committee"]
        for name, method in catalog.items():
            if name == "addresses":
                raise ValueError(
                    "'addresses' is the name of what new-conversation reads; rename it."
                )
            if method.kind == "committee":
                members = method.params.get("among") or method.params.get("members") or []
                lists.append((f"methods.{name}", as_list(members), single))
            elif method.kind == "classifier" and "classifier" in method.params:
                plain = [n for n in single if "classifier" not in catalog[n].params]
                lists.append((f"methods.{name}", [method.params["classifier"]], plain))
        for name, study in self.studies.items():
            if name in RULES:
                raise ValueError(f"'{name}' is a rule of the workflow; rename the study.")
            lists.append((f"studies.{name}.datasets", study.datasets, list(self.datasets)))
            lists.append((f"studies.{name}.test_on", study.test_on, list(self.datasets)))
            figures = [study.published] if study.published else []
            lists.append((f"studies.{name}.published", figures, list(self.published)))
            for kind in ("representation", "classifier"):
                known = [key for key, method in catalog.items() if method.can_be(kind)]
                names = [n for whole in getattr(study, f"{kind}s") for n in joined(whole, known)]
                is_joinable = kind == "representation"
                lists.append(
                    (f"studies.{name}.{kind}s", names if is_joinable else study.classifiers, known)
                )
        for where, names, known in lists:
            for name in names:
                if name not in known:
                    raise ValueError(f"{where} has the unknown '{name}'; {suggest(name, known)}")
        return self


def load_config(user: Params, root: Path | None = None) -> Config:
    """Lay the user's settings over the shipped ones, and check them.

    A method or study replaces its namesake whole, where Snakemake would merge key by key. So does
    a dataset, unless it has no `format`: then it changes only the keys that it gives.
    """
    folder = (root or shipped_root()) / "config"
    merged: Params = {}
    for layer in [*(read_yaml(folder / name) for name in SHIPPED), user]:
        for key, value in layer.items():
            if key in SECTIONS and isinstance(value, dict):
                earlier = merged.get(key, {})
                merged[key] = earlier | (_amended(earlier, value) if key == "datasets" else value)
            elif value is not None:
                merged[key] = value
    if isinstance(user.get("studies"), dict) and user["studies"] and user.get("run") is None:
        merged["run"] = list(user["studies"])
    return validate(Config, merged, "In the config")


def _amended(shipped: Params, given: Params) -> Params:
    """Fill in each dataset that has no `format` from its shipped namesake."""
    datasets = dict(given)
    for name, keys in given.items():
        if isinstance(keys, dict) and "format" not in keys:
            if name not in shipped:
                raise NetrepError(
                    f"In the config, at datasets.{name}: `format` is missing; add it. To change a "
                    f"shipped dataset instead, {suggest(str(name), shipped)}"
                )
            datasets[name] = shipped[name] | keys
    return datasets


def user_config(path: Path | None) -> Params:
    return read_yaml(path or CONFIG) if path or CONFIG.is_file() else {}


def read_yaml(path: Path) -> Params:
    try:
        settings = yaml.load(path.read_bytes(), yaml.CSafeLoader) or {}
    except OSError as error:
        raise NetrepError(f"Cannot read {path} ({error.strerror}): check its name.") from None
    except yaml.YAMLError as error:
        problem = " ".join(str(error).replace('in "<byte string>", ', "at ").split())
        raise NetrepError(f"{path} is not valid YAML; correct it: {problem}") from None
    if not isinstance(settings, dict):
        raise NetrepError(f"{path} holds no settings: write it as `name: value` lines.")
    return settings
