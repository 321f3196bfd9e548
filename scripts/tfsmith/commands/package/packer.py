"""Plans the packages of a build in one format."""

import os
import shutil
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Protocol

from tfsmith import digests, home
from tfsmith.adapters.process import Command
from tfsmith.commands.package import deb, rpm, stage, tar
from tfsmith.commands.package.inputs import Inputs
from tfsmith.commands.package.stage import Tree
from tfsmith.engine.manifest import Provenance
from tfsmith.engine.model import WORK, Artifact, Step
from tfsmith.errors import BadInput, Failure, unknown
from tfsmith.planning import planner
from tfsmith.planning.planner import Repack
from tfsmith.projects.package_tree import Layout
from tfsmith.settings.model import Settings, Tools


class Format(Protocol):
    @property
    def PROGRAMS(self) -> Sequence[str]: ...

    def layout(self, python: str, arch: str) -> Layout: ...

    def describe(self, tree: Tree) -> None:
        """Adds what the packer needs to know to a tree that is filled."""

    def commands(self, tree: Tree, out: Path) -> Iterator[Command]: ...


FORMATS: dict[str, Format] = {"rpm": rpm, "deb": deb, "tar": tar}


def require(name: str) -> None:
    if name not in FORMATS:
        raise unknown("format", name, FORMATS, "--format")
    missing = [program for program in ("strip", *FORMATS[name].PROGRAMS) if not shutil.which(program)]
    if missing:
        raise Failure(f"{' and '.join(missing)} not found", "docs/packaging.md lists the system packages to install.")


def plan(inputs: Inputs, name: str, settings: Settings) -> Artifact:
    packer, identity, folder = FORMATS[name], inputs.identity, settings.out / "packages" / inputs.label / name
    # Named by a digest, since rpm would expand a macro in the label.
    staging = home.area("staging") / "packages" / digests.of_value(os.fsencode(folder))[:16] / name
    tree = Tree.of(inputs, packer.layout(inputs.python, identity.arch), staging / WORK / "tree")
    steps = [
        Step(
            f"lay out {', '.join(inputs.products)}, and strip the binaries", partial(stage.fill, tree, settings.tools)
        ),
        Step("describe the packages", partial(packer.describe, tree)),
        *(Step(str(command.argv[0]), command) for command in packer.commands(tree, staging)),
    ]
    source = Provenance("artifacts", inputs.label)
    repack = Repack(name, identity.upstream, identity.cuda, source, folder, staging, steps, {})
    return planner.plan_repack(repack, settings)


def install(inputs: Inputs, buildroot: Path, tools: Tools) -> None:
    """Does a spec file's %install step."""
    if buildroot.exists() and any(buildroot.iterdir()):
        raise BadInput(f"--buildroot {buildroot} is not empty")
    with home.scratch() as scratch:
        tree = Tree.of(inputs, rpm.layout(inputs.python, inputs.identity.arch), scratch)
        stage.fill(tree, tools)
        rpm.install(tree, buildroot, Path.cwd())
