"""Typed settings whose mistakes are told in one line."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from netrep.errors import NetrepError, suggest


def as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def distinct(values: list[Any]) -> list[Any]:
    return list(dict.fromkeys(values))


def _name(name: str) -> str:
    # Names become folders, Snakemake's targets, MLflow's keys and cells of metrics.csv.
    if not (
        name[:1].isalnum() and len(name) <= 80 and all(c.isalnum() or c in "_+.-" for c in name)
    ):
        raise ValueError("a name starts with a letter or digit, and has only those and _ + . -")
    return name


Name = Annotated[str, AfterValidator(_name)]
Texts = Annotated[list[str], BeforeValidator(as_list), AfterValidator(distinct)]
SomeTexts = Annotated[Texts, Field(min_length=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Share = Annotated[float, Field(gt=0, lt=1)]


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


class Flows(Settings):
    """How captures are cut into flows."""

    idle: float = Field(default=180.0, gt=0, le=10**9)
    active: float | None = Field(default=60.0, ge=0, le=10**9)  # 0 or null: never
    payload_bytes: int = Field(default=7500, ge=0, le=1 << 20)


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
