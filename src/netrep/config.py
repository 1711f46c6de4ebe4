"""The typed settings: a user's config on top of the shipped one."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveInt,
    model_validator,
)

from netrep.catalog import CATALOG, CHOICES, Method
from netrep.errors import NetrepError, suggest
from netrep.rules import Rule, check_zone
from netrep.settings import Settings, check_choice, validate

RULES = "all download generate meter label read split represent classify plan evaluate".split()


def shipped_root() -> Path:
    """Where the Snakefile is: inside an installed package, or else above it in a checkout."""
    package = Path(__file__).parent
    return package / "shipped" if (package / "shipped").is_dir() else package.parents[1]


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _distinct(values: list[Any]) -> list[Any]:
    return list(dict.fromkeys(values))


def _name(name: str) -> str:
    # Names become folders, Snakemake's targets, MLflow's keys and cells of metrics.csv.
    if not (
        name[:1].isalnum() and len(name) <= 80 and all(c.isalnum() or c in "_+.-" for c in name)
    ):
        raise ValueError("a name starts with a letter or digit, and has only those and _ + . -")
    return name


def _number(value: Any) -> Any:
    """YAML reads 1e-3 as text."""
    return float(value) if re.fullmatch(r"[\d.]+e[-+]?\d+", str(value), re.I) else value


Name = Annotated[str, AfterValidator(_name)]
Texts = Annotated[list[str], BeforeValidator(_as_list), AfterValidator(_distinct)]
SomeTexts = Annotated[Texts, Field(min_length=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Share = Annotated[float, Field(gt=0, lt=1)]


class Flows(Settings):
    idle: float = Field(default=180.0, gt=0, le=10**9)
    active: float | None = Field(default=60.0, ge=0, le=10**9)  # 0 or null: never
    payload_bytes: int = Field(default=7500, ge=0, le=1 << 20)


class Labels(Settings):
    source: Literal["folder", "packets", "rules", "iscx-xml", "column"] = Field(alias="from")
    name: str | None = None
    files: Texts = []
    rules: list[Rule] = []
    default: str = Field(default="normal", min_length=1)
    zone: Annotated[str, AfterValidator(check_zone)] | None = None
    offset: float = Field(default=0.0, ge=-(10**9), le=10**9)

    @model_validator(mode="after")
    def _fits_source(self) -> Self:
        allowed = {
            "folder": set(),
            "packets": {"files", "name"},
            "rules": {"files", "rules", "default", "zone", "offset"},
            "iscx-xml": {"files"},
            "column": {"name"},
        }[self.source]
        for key in sorted(self.model_fields_set - allowed - {"source"}):
            raise ValueError(f"`{key}` does not apply to labels from {self.source}; remove it.")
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
    """Checked here, or a misspelt key would be blamed on the number that it also is not."""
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
        allowed |= needed | {"format", "normal", "drop", "keep", "sample"}
        for key in sorted(needed):
            if not getattr(self, key):
                raise ValueError(f"format {self.format} needs `{key}`; add it.")
        for key in sorted(self.model_fields_set - allowed):
            raise ValueError(f"`{key}` does not apply to format {self.format}; remove it.")
        if self.labels and (self.labels.source == "column") == (self.format == "capture"):
            raise ValueError(
                "a table takes labels from a column, and a capture from anything else."
            )
        if self.labels and self.format not in ("capture", "table"):
            check_choice("labels.name", self.labels.name or "label", ["label", "attack"])
        for name in self.test:
            if name in ("train", "validation") or "." in name:
                raise ValueError(f"a test set cannot be called '{name}'; rename it.")
        return self


class Variant(Settings):
    base: str
    params: dict[str, Annotated[Any, BeforeValidator(_number)]] = {}

    @model_validator(mode="after")
    def _fits_base(self) -> Self:
        if self.base not in CATALOG:
            raise ValueError(f"unknown method '{self.base}'; {suggest(self.base, CATALOG)}")
        known = CATALOG[self.base].params
        for key, value in self.params.items():
            if key not in known:
                raise ValueError(f"{self.base} has no setting '{key}'; {suggest(key, known)}")
            check_choice(key, value, CHOICES.get(key, [value]))
        return self

    def method(self) -> Method:
        base = CATALOG[self.base]
        return replace(
            base,
            summary=f"Variant of {self.base}",
            params=base.params | self.params,
            paper=base.paper | self.params,
        )


class Split(Settings):
    by: Literal["auto", "files", "time", "groups", "random"] = "auto"
    validation: Share = 0.15
    test: Share = 0.2
    seed: Seed = 0
    folds: Literal[1] = 1

    @model_validator(mode="after")
    def _leaves_training(self) -> Self:
        if self.validation + self.test >= 1:
            raise ValueError("validation and test leave nothing for training; lower them.")
        return self


class Study(Settings):
    datasets: SomeTexts
    representations: SomeTexts
    classifiers: SomeTexts
    task: Literal["binary", "multiclass"] = "binary"
    protocol: Literal["strict", "paper"] = "strict"
    split: Split = Split()
    seeds: Annotated[
        list[Seed], BeforeValidator(_as_list), AfterValidator(_distinct), Field(min_length=1)
    ] = [0]
    epochs: PositiveInt = 30
    trials: NonNegativeInt = 0
    select_by: Literal[
        "macro_f1", "accuracy", "precision", "recall", "f1", "roc_auc", "average_precision"
    ] = "macro_f1"
    alarm_budget: float = Field(0.01, ge=0, lt=1)

    @model_validator(mode="after")
    def _has_no_search(self) -> Self:
        if self.trials:
            raise ValueError("this version cannot search for settings; set trials: 0.")
        return self


class Config(Settings):
    data_dir: str = "data"
    mirror: str | None = None
    run: Texts = []
    datasets: dict[Name, Dataset] = {}
    methods: dict[Name, Variant] = {}
    studies: dict[Name, Study] = {}

    def catalog(self) -> dict[str, Method]:
        return CATALOG | {name: variant.method() for name, variant in self.methods.items()}

    def study(self, name: str) -> Study:
        if name not in self.studies:
            raise NetrepError(f"Unknown study '{name}': {suggest(name, self.studies)}")
        return self.studies[name]

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        catalog = self.catalog()
        lists = [("run", self.run, list(self.studies))]
        for name, study in self.studies.items():
            if name in RULES:
                raise ValueError(f"'{name}' is a rule of the workflow; rename the study.")
            lists.append((f"studies.{name}.datasets", study.datasets, list(self.datasets)))
            for kind in ("representation", "classifier"):
                known = [key for key, method in catalog.items() if method.kind == kind]
                lists.append((f"studies.{name}.{kind}s", getattr(study, f"{kind}s"), known))
        for where, names, known in lists:
            for name in names:
                if name not in known:
                    raise ValueError(f"{where} has the unknown '{name}'; {suggest(name, known)}")
        return self


def load_config(user: dict[str, Any], root: Path | None = None) -> Config:
    """Snakemake would merge key by key, but a dataset or study replaces its namesake whole."""
    shipped = read_yaml((root or shipped_root()) / "config" / "config.yaml")
    user = {key: value for key, value in user.items() if value is not None}
    merged = shipped | user
    for section in ("datasets", "methods", "studies"):
        if isinstance(user.get(section), dict):
            merged[section] = (shipped.get(section) or {}) | user[section]
    if isinstance(user.get("studies"), dict) and user["studies"] and "run" not in user:
        merged["run"] = list(user["studies"])
    return validate(Config, merged, "In the config")


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        settings = yaml.safe_load(path.read_bytes()) or {}
    except OSError as error:
        raise NetrepError(f"Cannot read {path} ({error.strerror}): check its name.") from None
    except yaml.YAMLError as error:
        problem = " ".join(str(error).replace('in "<byte string>", ', "at ").split())
        raise NetrepError(f"{path} is not valid YAML; correct it: {problem}") from None
    if not isinstance(settings, dict):
        raise NetrepError(f"{path} holds no settings: write it as `name: value` lines.")
    return settings
