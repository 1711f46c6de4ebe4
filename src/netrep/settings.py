"""Typed settings whose mistakes are told in one line."""

from collections.abc import Sequence
from typing import Any, Literal, TypeVar, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from netrep.errors import NetrepError, suggest


class Settings(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise ValueError("expected settings, as in {name: value}")
        fields = {field.alias or name: field for name, field in cls.model_fields.items()}
        given = dict(given)
        for key, value in given.items():
            if key not in fields:
                raise ValueError(f"unknown setting '{key}'; {suggest(str(key), fields)}")
            kind = fields[key].annotation
            if get_origin(kind) is Literal:
                given[key] = value.lower() if isinstance(value, str) else value
                check_choice(key, given[key], get_args(kind))
        return given


Kind = TypeVar("Kind", bound=Settings)


def check_choice(key: str, value: Any, choices: Sequence[Any]) -> None:
    if value not in choices:
        raise ValueError(f"{key} cannot be '{value}'; {suggest(str(value), map(str, choices))}")


def validate(kind: type[Kind], given: dict[str, Any], origin: str) -> Kind:
    try:
        return kind.model_validate(given)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        where = ".".join(
            str(part) for part in error["loc"] if part not in ("[key]", "constrained-int")
        )
        problem = error["msg"].removeprefix("Value error, ")
        if error["type"] == "missing":
            problem = "it is missing; add it."
        elif error["type"] != "value_error":
            problem = f"{problem[0].lower()}{problem[1:]}; change {str(error['input'])[:40]!r}."
        raise NetrepError(f"{origin}{where and ', at '}{where}: {problem}") from None
