"""Turns a value as people write it into the type that the model declares."""

import functools
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from tfsmith import data
from tfsmith.errors import BadInput, unknown
from tfsmith.redaction import MASK, join_options, redact
from tfsmith.settings import toml_text
from tfsmith.settings.model import Dependency, Section, Settings

MAX_ITEMS = 2000
MAX_TEXT = 100_000
_SHIPPED = "tfsmith:"  # starts the path of a file that comes with tfsmith, wherever that is installed
_BOOLEANS = {
    "true": True,
    "yes": True,
    "on": True,
    "1": True,
    "false": False,
    "no": False,
    "off": False,
    "0": False,
}


@dataclass(frozen=True)
class Field:
    annotation: Any
    shape: inspect.Type

    @property
    def grows(self) -> bool:
        return "grows" in _unwrap(self.shape)[1]

    def plain(self, value: object) -> object:
        """Gives the value as a settings file would hold it."""
        if value is None and isinstance(self.shape, inspect.UnionType):
            return _unset_word(self.shape)
        return msgspec.to_builtins(value, enc_hook=_path_text)


def _path_text(path: Path) -> str:
    shipped = _shipped_folder()
    return f"{_SHIPPED}{path.relative_to(shipped)}" if path.is_relative_to(shipped) else str(path)


@functools.cache
def _shipped_folder() -> Path:
    return data.CONFIG.resolve()


def _unset_word(shape: inspect.UnionType) -> str:
    return "auto" if isinstance(shape.types[0], inspect.BoolType) else ""


def _fields(section: type[Section], prefix: str = "") -> Iterator[tuple[str, Field]]:
    for field in msgspec.structs.fields(section):
        if isinstance(field.type, type) and issubclass(field.type, Section):
            yield from _fields(field.type, f"{field.name}.")
        else:
            yield prefix + field.name, Field(field.type, inspect.type_info(field.type))


FIELDS = dict(_fields(Settings))


def coerce(key: str, value: object, origin: str, base: Path) -> object:
    """`base` is the folder that relative paths start from."""
    if key not in FIELDS:
        raise unknown("setting", key, FIELDS, origin)
    field = FIELDS[key]
    try:
        typed = msgspec.convert(_normalise(value, field.shape, base), field.annotation, strict=False)
    except (ValueError, RuntimeError, msgspec.ValidationError) as error:
        raise BadInput(f"{origin}: {key} = {_shown(key, value)}: {error}") from None
    if key in ("source.url", "source.archive", "source.dependencies") or (key == "compiler" and "/" in typed):
        return _anchored(typed, base)
    return typed


def _anchored(value: Any, base: Path) -> object:
    """A text that may be a URL or a name is a relative path only if there is such a file."""
    if isinstance(value, tuple):
        return tuple(_anchored(item, base) for item in value)
    if isinstance(value, Dependency):
        return msgspec.structs.replace(value, archive=_anchored(value.archive, base))
    return str(base / value) if value and os.path.exists(base / value) else value  # noqa: PTH110 - never raises


def _shown(key: str, value: object) -> str:
    """Where a list of flags or headers is malformed, nothing tells which of its words are secret."""
    if key.startswith(("bazel.", "remote.")) and key != "bazel.version":
        return MASK
    return redact(repr(value)[: MAX_TEXT // 10])[:200]


def _unwrap(shape: inspect.Type) -> tuple[inspect.Type, dict[str, Any]]:
    if isinstance(shape, inspect.Metadata):
        return shape.type, {**(shape.extra or {}), **(shape.extra_json_schema or {})}
    return shape, {}


def _normalise(value: object, shape: inspect.Type, base: Path) -> object:
    shape, hints = _unwrap(shape)
    if isinstance(value, str):
        _require_plain(value)
    match shape:
        case inspect.VarTupleType():
            item = shape.item_type
            given = _as_list(value, item, "shell" in hints)
            if len(given) > MAX_ITEMS:
                raise ValueError(f"a list may hold at most {MAX_ITEMS} items")
            items = [_normalise(one, item, base) for one in given]
            if "shell" in hints and all(isinstance(one, str) for one in items):
                items = list(join_options(map(str, items)))
            return items if "grows" in hints else [one for at, one in enumerate(items) if one not in items[:at]]
        case inspect.UnionType():
            unset = isinstance(value, str) and value.strip().lower() in ("", _unset_word(shape))
            return None if unset else _normalise(value, shape.types[0], base)
        case inspect.StructType() if isinstance(value, dict):
            # A field with no constraint, such as a regex, is taken to the letter.
            shapes = {field.name: field.type for field in shape.fields if isinstance(field.type, inspect.Metadata)}
            table = {_key(name): one for name, one in value.items()}
            return {name: _normalise(one, shapes[name], base) if name in shapes else one for name, one in table.items()}
        case inspect.BoolType():
            return _BOOLEANS.get(str(value).strip().lower(), value)
        case inspect.LiteralType():
            word = str(value).strip().lower()
            if word not in shape.values:
                raise ValueError(f"expected one of {', '.join(map(str, shape.values))}")
            return word
        case inspect.CustomType():
            if not isinstance(value, str) or not value.strip():
                raise ValueError("expected a path")
            if value.startswith(_SHIPPED):
                return (_shipped_folder() / value.removeprefix(_SHIPPED)).resolve()
            return (base / Path(value.strip()).expanduser()).resolve()
        case inspect.StrType() if type(value) in (str, int) or (type(value) is float and "decimal" in hints):
            text = str(value).strip().lower() if "lower" in hints else str(value).strip()
            if shape.pattern and not re.match(shape.pattern, text):
                raise ValueError(f"expected {hints['description']}")
            return text
    return value


def _require_plain(text: str) -> None:
    if len(text) > MAX_TEXT:
        raise ValueError(f"a value may hold at most {MAX_TEXT} characters")
    control = re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", text.strip())
    if control:
        raise ValueError(f"contains the character {control[0]!r}")
    if re.search(rf"[=/?&]{re.escape(MASK)}(?!\*)", text):
        raise ValueError(f"{MASK} stands where tfsmith hid a value; put the value back")


def _as_list(value: object, item_shape: inspect.Type, shell: bool) -> list[Any]:
    if not isinstance(value, str):
        return value if isinstance(value, list) else [value]
    text = value.strip()
    if text.startswith(("[", "{")):
        return _as_list(toml_text.loads(f"value = {text}")["value"], item_shape, shell)
    if shell:
        return shlex.split(text)
    item, hints = _unwrap(item_shape)
    separator = r"[,\s]+" if isinstance(item, inspect.StrType) and "spaced" not in hints else ","
    return [part for part in re.split(separator, text) if part.strip()]


def _key(name: str) -> str:
    return name.strip().lower().replace("-", "_")


def flatten(table: dict[str, Any], origin: str, prefix: str = "") -> dict[str, object]:
    """Gives dotted, lower-case keys. `cuda = ...` is short for `cuda.version`."""
    flat: dict[str, object] = {}
    for name, value in table.items():
        key = prefix + _key(name)
        if isinstance(value, dict) and not prefix and key not in FIELDS:
            entries = flatten(value, origin, f"{key}.")
        else:
            entries = {"cuda.version" if key == "cuda" else key: value}
        twice = flat.keys() & entries.keys()
        if twice:
            raise BadInput(f"{origin}: {twice.pop()} is set twice, in different spellings")
        flat |= entries
    return flat
