"""SHA-256 of files, trees and values."""

import hashlib
import os
from collections.abc import Collection, Iterator
from pathlib import Path

import msgspec

from tfsmith.errors import BadInput


def of_file(path: Path | str) -> str:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123 - thousands of calls, and Path is slow
        return hashlib.file_digest(file, "sha256").hexdigest()


def of_value(*values: object) -> str:
    return hashlib.sha256(msgspec.json.encode(values, enc_hook=str, order="deterministic")).hexdigest()


def of_entry(path: Path | str) -> str:
    """Gives a file's digest, a link's target after `-> `, or nothing for whatever is neither."""
    if os.path.islink(path):  # noqa: PTH114
        return f"-> {os.readlink(path)}"  # noqa: PTH115
    return of_file(path) if os.path.isfile(path) else ""  # noqa: PTH113


def of_entries(root: Path) -> dict[str, str]:
    """Describes each file and link below `root`, by relative path. It follows no link."""
    found = {}
    for folder, folders, files in os.walk(root):
        prefix = os.path.relpath(folder, root)
        for name in files + folders:
            digest = of_entry(f"{folder}/{name}")
            if digest:
                found[name if prefix == "." else f"{prefix}/{name}"] = digest
    return dict(sorted(found.items()))


def of_tree(root: Path, left_out: Collection[str] = ()) -> dict[str, str]:
    """Gives the digest of each file that a reader finds below `root`, through links too, by relative path."""
    found = {}
    for name, entry in walk(root, left_out):
        if not entry.is_file():
            raise BadInput(f"{entry.path} is not a file, or is a link that leads nowhere")
        found[name] = of_file(entry.path)
    return dict(sorted(found.items()))


def walk(root: Path, left_out: Collection[str] = ()) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Yields all but the folders below `root`, through links too. `left_out` holds names and real paths to skip."""
    pending = [("", [os.path.realpath(root)])]
    while pending:
        prefix, ancestors = pending.pop()
        for entry in list(os.scandir(ancestors[-1])):
            if entry.name in left_out or entry.path in left_out:
                continue
            if not os.path.isdir(entry):  # noqa: PTH112 - unlike the entry's own, this survives a circle of links
                yield prefix + entry.name, entry
                continue
            real = os.path.realpath(entry)
            if real not in ancestors and real not in left_out:
                pending.append((f"{prefix}{entry.name}/", [*ancestors, real]))
