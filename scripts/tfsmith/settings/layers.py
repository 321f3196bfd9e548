"""Precedence: defaults, shipped profile, the user's file, tfsmith.toml, their profiles, TFSMITH_* variables, flags."""

import difflib
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import platformdirs

from tfsmith import data
from tfsmith.errors import BadInput, unknown
from tfsmith.settings import secrets, toml_text
from tfsmith.settings.coerce import FIELDS, coerce, flatten
from tfsmith.settings.model import Settings
from tfsmith.settings.origin import Flag, Level, Origin
from tfsmith.settings.target import Target

FORMAT = 1
PROJECT_FILE = "tfsmith.toml"
PROFILE_NAME = re.compile(r"\w[\w-]{0,63}", re.ASCII)
MAX_FILE_BYTES = 1 << 20
MAX_PROFILE_DEPTH = 32
# Choosing one kind of source withdraws what earlier layers said about the others.
_WITHDRAWS = {
    "source.url": ("source.archive", "source.path"),
    "source.archive": ("source.url", "source.ref", "source.path", "source.sha256"),
    "source.path": ("source.url", "source.ref", "source.archive"),
}


@dataclass(frozen=True)
class Layer:
    origin: Origin
    table: dict[str, Any]
    base: Path
    replace_lists: bool = False  # Its lists are whole, and do not add to those of earlier layers.

    def flat(self) -> dict[str, object]:
        return flatten(self.table, self.origin.name)


@dataclass(frozen=True)
class Loaded:
    settings: Settings
    values: dict[str, object]
    origins: dict[str, tuple[Origin, ...]]  # A list that grows has several.

    def origin(self, key: str) -> str:
        return ", ".join(map(str, self.origins[key]))


def with_flag(flags: Sequence[Flag], name: str, key: str, value: str | Sequence[str]) -> list[Flag]:
    """Adds a flag, unless its value is empty. A list is passed as TOML, which keeps its commas."""
    text = value if isinstance(value, str) else json.dumps(list(value), ensure_ascii=False)
    return [*flags, Flag(name, key, text)] if value else list(flags)


def load(flags: Sequence[Flag] = ()) -> Loaded:
    defaults, files = _defaults(), _files()
    profiles = _profiles(files)
    this_run = [*_environment(os.environ), *_flag_layers(flags)]

    naming = next(layer for layer in reversed([defaults, *files, *this_run]) if "profile" in layer.flat())
    name = str(coerce("profile", naming.flat()["profile"], naming.origin.name, naming.base)).lower()
    shipped = _lineage(name, naming.origin, profiles)
    own: list[Layer] = []
    while shipped and shipped[-1].origin.level is Level.STORED:
        own.insert(0, shipped.pop())
    return _load([defaults, *shipped, *files, *own, *this_run, Layer(naming.origin, {"profile": name}, Path())])


def load_instead(values: dict[str, Any], origin: str, flags: Sequence[Flag]) -> Loaded:
    """Takes `values` in place of every profile, file and variable."""
    return _load([_defaults(), Layer(Origin(Level.SHIPPED, origin), values, Path.cwd()), *_flag_layers(flags)])


def project_folder() -> Path:
    """Gives the nearest folder with a tfsmith.toml, up to the repository's root, or else the current one."""
    here = Path.cwd()
    folders = [here, *here.parents]
    # Outside a repository, a file further up may be anybody's.
    root = next((folder for folder in folders if os.path.exists(folder / ".git")), here)  # noqa: PTH110 - never raises
    inside = folders[: folders.index(root) + 1]
    return next((folder for folder in inside if (folder / PROJECT_FILE).exists()), here)


def profile_names() -> list[str]:
    return sorted(_profiles(_files()))


def own_profile_names() -> list[str]:
    return [name for layer in _files() for name, _ in _own_profiles(layer)]


def _defaults() -> Layer:
    return Layer(Origin(Level.SHIPPED, "default"), data.table("defaults"), project_folder())


def _files() -> list[Layer]:
    paths = [platformdirs.user_config_path("tfsmith") / "config.toml", project_folder() / PROJECT_FILE]
    return [_read(path, Origin(Level.STORED, str(path))) for path in paths if path.exists()]


def _profiles(files: Sequence[Layer]) -> dict[str, Layer]:
    profiles = dict(_shipped_profiles())
    for layer in files:
        profiles |= _own_profiles(layer)
    return profiles


def _flag_layers(flags: Sequence[Flag]) -> list[Layer]:
    return [Layer(Origin(Level.FLAG, name), {key: value}, Path.cwd()) for name, key, value in flags]


def _load(layers: Sequence[Layer]) -> Loaded:
    loaded = _merge(layers)
    secrets.remember(loaded.values)
    _validate(loaded)
    return loaded


def _read(path: Path, origin: Origin) -> Layer:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise ValueError(f"a settings file may hold at most {MAX_FILE_BYTES} bytes")
        table = toml_text.loads(re.sub(r"\r\n?", "\n", content.decode("utf-8-sig")))
    except UnicodeDecodeError:
        raise BadInput(f"{path}: not UTF-8 text", "Save it again as UTF-8.") from None
    except (OSError, ValueError, RecursionError) as error:
        raise BadInput(f"{path}: {error}") from None
    version = _pop(table, "format", FORMAT)
    if version != FORMAT:
        raise BadInput(f"{path}: format = {version!r}, but this tfsmith reads format {FORMAT}", "Upgrade tfsmith.")
    replace_lists = _pop(table, "replace_lists", False)
    if not isinstance(replace_lists, bool):
        raise BadInput(f"{path}: replace_lists must be true or false")
    return Layer(origin, table, path.parent, replace_lists)


def _pop(table: dict[str, Any], key: str, default: object) -> Any:
    return next((table.pop(name) for name in list(table) if name.lower() == key), default)


def _shipped_profiles() -> Iterator[tuple[str, Layer]]:
    for path in (data.CONFIG / "profiles").glob("*.toml"):
        yield path.stem, _read(path, Origin(Level.SHIPPED, f"profile {path.stem}"))


def _own_profiles(layer: Layer) -> Iterator[tuple[str, Layer]]:
    tables = _pop(layer.table, "profiles", {})
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        raise BadInput(f"{layer.origin}: profiles must be tables, such as [profiles.mine]")
    for name, table in tables.items():
        if not PROFILE_NAME.fullmatch(name):
            raise BadInput(f"{layer.origin}: the profile name {name!r} may hold only letters, digits, - and _")
        yield name.lower(), Layer(Origin(Level.STORED, f"profile {name} in {layer.origin}"), table, layer.base)


def _lineage(name: str, origin: Origin, profiles: Mapping[str, Layer]) -> list[Layer]:
    chain: dict[str, Layer] = {}
    while name or not chain:
        if name not in profiles:
            raise unknown("profile", name, profiles, origin.name)
        if name in chain or len(chain) == MAX_PROFILE_DEPTH:
            raise BadInput(
                f"{origin}: profiles extend each other in a circle or over {MAX_PROFILE_DEPTH} deep: "
                + " -> ".join([*chain, name])
            )
        chain[name] = layer = profiles[name]
        name, origin = str(_pop(layer.table, "extends", "")).strip().lower(), layer.origin
    return list(reversed(chain.values()))


def _environment(environ: Mapping[str, str]) -> Iterator[Layer]:
    keys = {f"TFSMITH_{key.upper().replace('.', '_')}": key for key in [*FIELDS, "cuda"]}
    for name, value in sorted(environ.items()):
        if name in keys:
            if value:
                yield Layer(Origin(Level.STORED, name), {keys[name]: value}, Path.cwd())
        # Users' own scripts may use the prefix too, so only a near miss counts as a mistake.
        elif name.startswith("TFSMITH_") and difflib.get_close_matches(name[8:], [k[8:] for k in keys], cutoff=0.85):
            raise unknown("variable", name, keys, "environment")


def _merge(layers: Sequence[Layer]) -> Loaded:
    values: dict[str, Any] = {}
    origins: dict[str, tuple[Origin, ...]] = {}
    for layer in layers:
        given = {key: coerce(key, value, layer.origin.name, layer.base) for key, value in layer.flat().items()}
        for other in [other for key in given if given[key] for other in _WITHDRAWS.get(key, ())]:
            if values.get(other) and origins[other][-1].level is Level.FLAG:
                continue  # two flags in conflict are reported, not settled by their order
            values[other], origins[other] = coerce(other, "", layer.origin.name, layer.base), (layer.origin,)
        for key, value in given.items():
            if FIELDS[key].grows and value and values.get(key) and not layer.replace_lists:
                values[key], origins[key] = values[key] + value, (*origins[key], layer.origin)
            else:
                values[key], origins[key] = value, (layer.origin,)
    nested: dict[str, Any] = {}
    for key, value in values.items():
        section, _, name = key.rpartition(".")
        (nested.setdefault(section, {}) if section else nested)[name] = value
    return Loaded(msgspec.convert(nested, Settings), {key: values[key] for key in FIELDS}, origins)


def _validate(loaded: Loaded) -> None:
    Target.named(loaded.settings.target, loaded.origin("target"))
    for key in ("source.path", "source.archive"):
        for other in ("source.url", "source.ref", "source.archive"):
            if other != key and loaded.values[key] and loaded.values[other]:
                raise BadInput(
                    f"{key} ({loaded.origin(key)}) excludes {other} ({loaded.origin(other)})",
                    "A checkout or an archive is built as it is; only a git URL has refs. Drop one of the two.",
                )
    source = loaded.settings.source
    if not (source.url or source.archive or source.path):
        raise BadInput("there is no source", "Set source.url or source.archive, or pass --source.")
    if (source.archive and not source.sha256) or not all(each.sha256 for each in source.dependencies):
        raise BadInput(f"{loaded.origin('source.archive')}: every archive needs its SHA-256 (source.sha256)")
