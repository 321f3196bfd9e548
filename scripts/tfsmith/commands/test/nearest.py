"""Chooses tests for edited files by reading BUILD files. Asking Bazel would load the tree and name thousands."""

import ast
import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from tfsmith.errors import BadInput
from tfsmith.source.checkout import Checkout

log = logging.getLogger(__name__)
MOST_FILES = 200
_SHOWN = 5
_TestSources = list[tuple[str, Path]]  # the label of each test in a package, with each of its source files


def tests(root: Path, edited: Sequence[Path]) -> list[str]:
    """`edited` is relative to `root`."""
    if len(edited) > MOST_FILES:
        cause = f"{len(edited)} files count as edited, and tests are chosen for at most {MOST_FILES}"
        raise BadInput(cause, "Name the tests by their labels.")
    checkout, folders = Checkout(root), {folder for path in edited for folder in path.parents}
    packages = {folder: _test_sources(checkout, folder) for folder in folders}
    found = {path: _tests_for(checkout, path, packages) for path in edited}
    lonely = [str(path) for path in edited if not found[path]]
    if lonely:
        more = f" and {len(lonely) - _SHOWN} more" if len(lonely) > _SHOWN else ""
        cause = f"no test is near {', '.join(lonely[:_SHOWN])}{more}"
        if len(lonely) == len(edited):
            raise BadInput(cause, "Name the tests by their labels.")
        log.warning("%s", cause)
    return sorted({label for labels in found.values() for label in labels})


def _tests_for(checkout: Checkout, path: Path, packages: Mapping[Path, _TestSources]) -> list[str]:
    """Goes up from the file's folder to the first package with a test of that file."""
    if any(path.is_relative_to(folder) for folder in checkout.text(".bazelignore").split()):
        return []
    for package in path.parents:
        sources = packages[package]
        namesakes = [label for label, file in sources if file == path or file.stem == f"{path.stem}_test"]
        includers = (label for label, file in sources if f'"{path}"' in checkout.text(str(file)))
        labels = namesakes or (list(includers) if path.suffix == ".h" else [])
        if labels:
            return labels
    return []


def _test_sources(checkout: Checkout, package: Path) -> _TestSources:
    text = checkout.text(str(package / "BUILD.bazel")) or checkout.text(str(package / "BUILD"))
    try:
        calls = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Call)]
    except (SyntaxError, ValueError) as error:
        raise BadInput(f"cannot read the BUILD file in {checkout.root / package}: {error}") from None
    return [
        (f"//{'/'.join(package.parts)}:{name}", package / source)
        for call in calls
        if ast.unparse(call.func).endswith("_test")
        for name in _strings(call, "name")
        for source in _strings(call, "srcs")
    ]


def _strings(call: ast.Call, attribute: str) -> Iterator[str]:
    for keyword in call.keywords:
        if keyword.arg == attribute:
            constants = (node.value for node in ast.walk(keyword.value) if isinstance(node, ast.Constant))
            yield from (value for value in constants if isinstance(value, str))
