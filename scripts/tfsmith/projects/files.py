"""What the products' steps share: Bazel's outputs, header closures and templates."""

import os
import re
import shutil
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct

from tfsmith import data
from tfsmith.engine.model import Step
from tfsmith.engine.workspace import Workspace
from tfsmith.errors import Failure

_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)[">]', re.MULTILINE)


class Listing(Struct, frozen=True, forbid_unknown_fields=True):
    """config/products.toml lists these files of a product."""

    headers: tuple[str, ...] = ()
    include_roots: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()


def listing(product: str) -> Listing:
    return data.typed("products", dict[str, Listing])[product]


def output(workspace: Workspace, label: str) -> Path:
    return workspace.bin / label.removeprefix("//").replace(":", "/")


def copy(source: Path, target: Path, mode: int = 0o644) -> None:
    """Sets the mode afresh, since Bazel's outputs are read-only."""
    if not source.is_file():
        raise Failure(f"the build left no {source}")
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
    target.chmod(mode)


def copy_step(source: Path, folder: Path, mode: int) -> Step:
    return Step(f"copy {source.name}", partial(copy, source, folder / source.name, mode))


def write(target: Path, text: str) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(text, encoding="utf-8")
    target.chmod(0o644)


def render_folder(templates: str, folder: Path, **values: object) -> None:
    root = data.TEMPLATES / templates
    for path in root.rglob("*"):
        if path.is_file():
            name = path.relative_to(root)
            write(folder / name, data.render(f"{templates}/{name}", **values))


def header_closure(names: Iterable[str], roots: Sequence[Path]) -> dict[str, Path]:
    """Gives the named headers that exist under `roots` and all that they include, on any platform."""
    found: dict[str, Path] = {}
    pending, seen = list(names), set()
    while pending:
        name = os.path.normpath(pending.pop())
        if name in seen or name.startswith(("/", "..")):
            continue
        seen.add(name)
        path = next((root / name for root in roots if (root / name).is_file()), None)
        if path:
            found[name] = path
            for included in map(os.fsdecode, _INCLUDE.findall(path.read_bytes())):
                pending += [included, str(Path(name).parent / included)]
    return found
