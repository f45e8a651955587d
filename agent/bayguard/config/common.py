"""What the sections of the configuration share."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
)

from bayguard.addresses import host_and_port
from bayguard.errors import InputError, mistakes
from bayguard.models.runner import locate

M = TypeVar("M", bound=BaseModel)

# Names go into topics, so they cannot hold a separator or a wildcard.
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]


class Section(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False, frozen=True)


class Source(NamedTuple):
    """The file as it was written. References are checked against it, and not against the
    validated sections, so that one mistake does not hide the others."""

    folder: Path
    tables: dict[str, Any]

    @staticmethod
    def of(info: ValidationInfo) -> "Source":
        assert isinstance(info.context, Source)
        return info.context

    def table(self, *keys: str) -> dict[str, Any] | None:
        found: Any = self.tables
        for key in keys:
            found = found.get(key) if isinstance(found, dict) else None
        return found if isinstance(found, dict) else None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from error


def validated(tables: dict[str, Any], path: Path, kind: type[M]) -> M:
    try:
        return kind.model_validate(tables, context=Source(path.absolute().parent, tables))
    except ValidationError as error:
        raise InputError("\n  ".join([f"{path}:", *mistakes(error)])) from error


def load_toml(path: Path, kind: type[M]) -> M:
    return validated(read_toml(path), path, kind)


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return Source.of(info).folder / path


def _model(name: object, info: ValidationInfo) -> Path:
    if not isinstance(name, str) or not (folder := locate(name, Source.of(info).folder)).is_dir():
        raise ValueError(f"{name!r} is neither a bundled model nor a folder")
    return folder


Model = Annotated[Path, BeforeValidator(_model)]
Address = Annotated[tuple[str, int], BeforeValidator(host_and_port, json_schema_input_type=str)]
LocalPath = Annotated[Path, Field(strict=False), AfterValidator(_beside_the_file)]
