"""Finding, layering and validating the TOML files of ``config/``."""

import tomllib
from collections import namedtuple
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from polyindex.errors import InputError, require_type

Settings = TypeVar("Settings")

_PACKAGE = Path(__file__).parent
# The wheel carries config/ inside the package; a checkout keeps it beside the package.
CONFIG = _PACKAGE / "config" if (_PACKAGE / "config").is_dir() else _PACKAGE.parent / "config"


def read_toml(path: Path) -> dict[str, Any]:
    """A TOML file with its keys in lower case."""
    try:
        return _lower_keys(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None


def load_settings(name: str) -> Any:
    """A shipped file as a named tuple, with one for each table. A kernel can use these as constants."""
    return _frozen(read_toml(CONFIG / f"{name}.toml"))


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return namedtuple("Table", value)(*map(_frozen, value.values()))
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def read_named(kind: str, name: str | PathLike[str]) -> dict[str, Any]:
    """The shipped "profile" or "preset" of this name, or else the user's file at this path."""
    require_type(f"a {kind}", name, str | PathLike, "a name or a TOML file")
    shipped = {path.stem: path for path in sorted((CONFIG / f"{kind}s").glob("*.toml"))}
    path = shipped.get(str(name).lower(), Path(name))
    if not path.is_file():
        raise InputError(f"there is no {kind} '{name}': give a TOML file or one of {', '.join(shipped)}")
    return read_toml(path)


def overlay(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """`base` with `changes` applied, table by table."""
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = overlay(base[key], value) if nested else value
    return merged


def validate(schema: type[Settings], values: dict[str, Any], source: str) -> Settings:
    """Build the dataclass `schema` from `values`, or raise an error that names each bad key."""
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(schema).validate_python(values)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise InputError(f"{source}: {'; '.join(fault.removeprefix(': ') for fault in faults)}") from None


def _lower_keys(table: dict[str, Any]) -> dict[str, Any]:
    return {key.lower(): _lower_keys(item) if isinstance(item, dict) else item for key, item in table.items()}
