"""What a project and its products are told of one cell of the matrix."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from tfsmith.engine.manifest import Cpu
from tfsmith.engine.workspace import Shadows
from tfsmith.settings.model import Settings
from tfsmith.settings.target import HOST, Target
from tfsmith.source.checkout import Checkout
from tfsmith.source.sync import Source
from tfsmith.toolchain.bazel import Bazel
from tfsmith.toolchain.compiler import Compiler
from tfsmith.toolchain.crossing import Cross
from tfsmith.toolchain.cuda.choice import Cuda
from tfsmith.toolchain.farm import Farm
from tfsmith.toolchain.levers import Levers
from tfsmith.toolchain.python import Python


@dataclass(frozen=True)
class Toolchain:
    """The cells of one CUDA choice share this."""

    target: Target
    compiler: Compiler | None  # for this machine; None for one that Bazel downloads
    target_compiler: Compiler | None  # None for one that only Bazel knows
    fingerprint: str
    cpu: Cpu
    tools: dict[str, str]  # the versions for the manifest
    env: dict[str, str] = field(default_factory=dict)  # what Bazel needs to find it
    label: str = ""  # ends the name of its builds' folder
    cross: Cross | None = None
    cuda: Cuda | None = None
    farm: Farm | None = None
    levers: Levers = field(default_factory=Levers)

    @property
    def glibc(self) -> str:
        return self.cross.glibc if self.cross else ""

    @property
    def id(self) -> str:
        return cell_id("", self.cuda.version if self.cuda else "none", self.target.name)


@dataclass(frozen=True)
class Recipe:
    """A product asks this of a checkout."""

    targets: tuple[str, ...]
    heavy: bool = False  # It compiles most of the tree, so it needs Python and is worth analysing first.
    made_of: tuple[str, ...] = ()  # the checkout's own targets, where `targets` are in `shadows`
    variant: str = ""  # tells apart builds of one product in one cell
    shadows: Shadows = field(default_factory=dict)
    programs: Mapping[str, Path] = field(default_factory=dict)  # that its steps run
    operators: tuple[str, ...] = ()
    models: tuple[Path, ...] = ()
    inputs: Mapping[str, object] = field(default_factory=dict)  # whatever else calls for a rebuild when it changes


@dataclass(frozen=True)
class Build:
    settings: Settings
    source: Source
    bazel: Bazel
    toolchain: Toolchain
    python: Python
    recipes: Mapping[str, Recipe]  # by product
    per_python: bool  # Some product depends on the Python.

    @property
    def checkout(self) -> Checkout:
        return self.source.checkout

    @property
    def name(self) -> str:
        name = f"{self.settings.profile}-{self.source.label}{self.toolchain.label}"
        return name if self.settings.mode == "release" else f"{name}-{self.settings.mode}"

    @property
    def heavy(self) -> bool:
        return any(recipe.heavy for recipe in self.recipes.values())

    @property
    def needs_python(self) -> bool:
        return self.heavy or self.per_python

    def cell(self, per_python: bool) -> str:
        return f"cp{self.python.version.replace('.', '')}-{self.toolchain.id}" if per_python else self.toolchain.id


def cell_id(python_version: str, cuda: str, target: str = HOST) -> str:
    device = {"none": "cpu", "auto": "auto"}.get(cuda) or f"cu{'.'.join(cuda.split('.')[:2])}"
    device = device if target == HOST else target
    return f"cp{python_version.replace('.', '')}-{device}" if python_version else device
