"""`methods:` and `spaces:` in the config: variants, users' own classes, and what to search."""

import re
from dataclasses import replace
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from netrep.config.base import Settings, as_list, check_choice
from netrep.errors import suggest
from netrep.methods.catalog import CATALOG
from netrep.methods.method import CHOICES, ONLY_AS, Method

POSITIVE = "learning_rate batch_size patience kernel width units budget search_rows".split()


def _number(value: Any) -> Any:
    """Turn text such as 1e-3 into a number, which YAML does not."""
    if isinstance(value, list):
        return list(map(_number, value))
    return float(value) if re.fullmatch(r"[\d.]+e[-+]?\d+", str(value), re.I) else value


def _values(values: Any) -> Any:
    """Check that a searched setting has a list to choose from, or a range."""
    if not isinstance(values, dict):
        if values == []:
            raise ValueError("there is nothing to choose from; list some values.")
        return _number(as_list(values))
    values = {key: _number(value) for key, value in values.items()}
    bounds = values.get("low"), values.get("high")
    if set(values) - {"low", "high", "log"} or not all(type(b) in (int, float) for b in bounds):
        raise ValueError("write a range as {low: 0.001, high: 0.1, log: true}.")
    if values["low"] > values["high"] or (values.get("log") and values["low"] <= 0):
        raise ValueError("low must not be above high, and on a log scale it must be above 0.")
    return values


Space = dict[str, Annotated[Any, AfterValidator(_values)]]


class Variant(Settings):
    base: str | None = None
    source: str | None = Field(default=None, alias="import")
    params: dict[str, Annotated[Any, BeforeValidator(_number)]] = {}
    space: Space | None = None

    @model_validator(mode="after")
    def _fits_base(self) -> Self:
        if (self.base is None) == (self.source is None):
            raise ValueError("give either `base`, a built-in method, or `import`, your own.")
        if self.base is None:
            if not re.fullmatch(r"(.+\.py|[\w.]+):\w+", self.source or ""):
                raise ValueError("write `import` as file.py:Class, or as module:Class.")
            return self
        if self.base not in CATALOG:
            raise ValueError(f"unknown method '{self.base}'; {suggest(self.base, CATALOG)}")
        for key, value in self.params.items():
            _check(self.base, CATALOG[self.base], key, value)
        check_space(self.base, CATALOG[self.base], self.space or {})
        return self

    def method(self, name: str, spaces: dict[str, Space]) -> Method:
        if self.base:
            base = CATALOG[self.base]
            summary, params = f"Variant of {self.base}", base.params | self.params
            method = replace(base, summary=summary, params=params, paper=base.paper | self.params)
        else:
            assert self.source
            method = Method(
                "own", self.source, f"Your own, {self.source}", self.params, needs_labels=False
            )
        if self.space is not None:
            return with_space(method, self.space)
        if name in spaces and name != self.base:
            return with_space(method, spaces[name])
        # What the user has set stays set.
        inherited = spaces.get(self.base or "default", {})
        return with_space(method, {k: v for k, v in inherited.items() if k not in self.params})


def with_space(method: Method, space: Space) -> Method:
    return replace(method, space=space)


def check_space(name: str, method: Method, space: Space) -> None:
    for key, values in space.items():
        if method.kind not in ("network", "own"):
            raise ValueError(f"only networks are searched; remove the space of {name}.")
        if any(key in only for only in ONLY_AS.values()):
            raise ValueError(f"'{key}' changes the data, which trials share; make variants of it.")
        for value in values if isinstance(values, list) else [values["low"]]:
            if method.kind == "network":
                _check(name, method, key, value)


def _check(name: str, method: Method, key: str, value: Any) -> None:
    if key not in method.params:
        raise ValueError(f"{name} has no setting '{key}'; {suggest(key, method.params)}")
    if method.has_library_settings:
        return
    check_choice(key, value, CHOICES.get(key, [value]))
    if key in POSITIVE and not (type(value) in (int, float) and value > 0):
        raise ValueError(f"{key} must be a number above 0; change '{value}'.")
    if key == "ranks" and not (
        isinstance(value, list) and value and all(type(v) is int and v > 0 for v in value)
    ):
        raise ValueError("ranks are the members' places on validation rows, as in [1, 2, 3].")
