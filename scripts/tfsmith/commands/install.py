"""Installs a wheel that was built into the user's environment."""

import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tfsmith.adapters import process
from tfsmith.engine.model import Cell
from tfsmith.engine.runner import Outcome
from tfsmith.errors import BadInput
from tfsmith.settings.model import Settings
from tfsmith.settings.target import Target
from tfsmith.toolchain.python import install_packages


class Environment(NamedTuple):
    python: Path
    version: str


def requirements(outcome: Outcome) -> list[str]:
    """Gives what to hand to pip for this artifact; nothing unless it is a wheel."""
    wheels = [str(outcome.folder / name) for name in outcome.manifest.files if name.endswith(".whl")]
    return [*wheels, *outcome.manifest.runtime_packages] if wheels else []


def install_line(outcome: Outcome) -> str:
    wheel, *packages = requirements(outcome)
    return shlex.join(["pip", "install", os.path.relpath(wheel), *packages])


def active_environment() -> Environment:
    own = sys.prefix if sys.prefix != sys.base_prefix else ""
    prefix = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX") or own
    if not prefix:
        raise BadInput("--install needs an active environment", "Activate a virtualenv or a conda environment.")
    python = Path(prefix, "bin/python")
    version = process.run([python, "-c", "import sys; print(*sys.version_info[:2], sep='.')"]).strip()
    return Environment(python, version)


def wheel_for(version: str, cells: Sequence[Cell]) -> Path:
    """Gives the folder of the one wheel that fits that Python."""
    folders = [a.folder for cell in cells for a in cell.artifacts if a.manifest.python == version]
    for target in (Target.named(a.manifest.target) for cell in cells for a in cell.artifacts):
        if target.foreign:
            raise BadInput(f"--install: a wheel for {target.name} does not run here", "Copy it to that machine.")
    if len(folders) != 1:
        raise BadInput(
            f"--install: the environment has Python {version}, and this build makes {len(folders)} wheels for it",
            f"Build a wheel with --python {version} and one --cuda.",
        )
    return folders[0]


def install(outcome: Outcome, python: Path, settings: Settings) -> None:
    wheel, *_ = wanted = requirements(outcome)
    # A rebuilt wheel has the same version, which an installer would take as already there.
    install_packages(python, wanted, settings.tools, "--reinstall-package", Path(wheel).name.partition("-")[0])
