"""Disk use, and its removal. Only what tfsmith made is ever removed."""

import re
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from tfsmith import home
from tfsmith.adapters import process
from tfsmith.commands.rebuild import REBUILT
from tfsmith.engine import manifest
from tfsmith.source.managed import contents_file, edited_file

# These cost a download to get back, and `facts` holds the commit that each branch is pinned to.
_COSTLY = ("sources", "downloads", "tools", "facts")
# In these areas, what tfsmith made has a lock file of ours beside it.
_LOCKED = {
    "workspaces": ["*.lock"],
    "staging": ["*/*/*.lock", "inputs/*.lock"],
    "sources": ["*.lock"],
    "tools": ["*.lock"],
}
# In the others, it has one of these names.
_NAMED = {
    "cache": r"actions",
    "logs": r"last\.log|\d{8}-\d{6}-\d+-.+\.(log|link)",
    "scratch": r"tmp\w{8}",
    "facts": r"[0-9a-f]{32}\.json(\.lock)?",
    "downloads": r"archives|bazel|conda|uv|git(\.done|\.lock)?",
}
_SHUTDOWN_SECONDS = 10


@dataclass(frozen=True)
class Usage:
    name: str
    path: Path
    size: int
    doomed: list[Path]


def survey(out: Path, *, everything: bool, dist: bool) -> list[Usage]:
    usages = []
    for name in get_args(home.Area):
        folder = home.root() / name
        if home.is_ours(folder):
            doomed = _made_here(name, folder) if everything or name not in _COSTLY else []
            usages.append(Usage(name, folder, _size(folder), doomed))
    if out.is_dir():
        usages.append(Usage("artifacts", out, _size(out), _published(out) if dist else []))
    return usages


def _made_here(area: str, folder: Path) -> list[Path]:
    if area in _NAMED:
        return [path for path in folder.iterdir() if re.fullmatch(_NAMED[area], path.name)]
    paths = []
    for lock in (path for pattern in _LOCKED[area] for path in folder.glob(pattern) if home.is_lock(path)):
        subject = lock.with_suffix("")
        if area == "sources" and edited_file(subject):
            continue
        paths += [home.stamp(subject), contents_file(subject), subject, lock]
    return paths


def _published(out: Path) -> list[Path]:
    paths = []
    for found in (path for top in (out, out / REBUILT) for path in top.glob(f"*/*/*/{manifest.NAME}")):
        made = manifest.read(found.parent)
        if made:
            paths += [found.parent / name for name in manifest.unchanged(found.parent, made)]
    return paths


def _size(folder: Path) -> int:
    return int(process.attempt(["du", "-s", "-B1", f"{folder}/"]).out.partition("\t")[0] or 0)


def stop_servers(root: Path) -> list[Path]:
    """Returns the workspaces whose server was running."""
    import psutil

    stopped = []
    workspaces = (root / "workspaces").resolve()  # It may be a link to another disk, and the server has the real path.
    for pid_file in workspaces.glob("*/output/server/server.pid.txt"):
        with suppress(psutil.Error, ValueError):
            server = psutil.Process(int(pid_file.read_text()))
            if f"--output_base={pid_file.parents[1]}" in server.cmdline():  # the id may be another's by now
                server.terminate()
                stopped.append(pid_file.parents[2])
                deadline = time.monotonic() + _SHUTDOWN_SECONDS
                while process.is_alive(server.pid) and time.monotonic() < deadline:
                    time.sleep(0.02)
                if process.is_alive(server.pid):
                    server.kill()
    return stopped


def free(usages: list[Usage]) -> None:
    stop_servers(home.root())
    for usage in usages:
        # Stamps first, so that a half-removed folder is never trusted.
        for path in sorted(usage.doomed, key=lambda path: path.suffix != ".done"):
            home.remove(path)
            with suppress(OSError):  # the folders that this leaves empty; an area never is
                for parent in path.relative_to(usage.path.parent).parents[:-1]:
                    (usage.path.parent / parent).rmdir()
