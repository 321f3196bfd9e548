"""The base of a project in TensorFlow's tree, which its configure.py and .bazelrc set up."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

import msgspec

from tfsmith import __version__, digests, home
from tfsmith.adapters import host
from tfsmith.adapters.process import SYSTEM_PATH, Command
from tfsmith.engine import bazelrc
from tfsmith.engine.bazelrc import Line
from tfsmith.engine.buildlog import BuildLog
from tfsmith.engine.manifest import Cpu
from tfsmith.engine.workspace import Workspace
from tfsmith.errors import BadInput
from tfsmith.projects.build import Build, Toolchain
from tfsmith.projects.protocol import Project
from tfsmith.projects.tf_tree import flags, forecast, shadows
from tfsmith.settings.model import Settings
from tfsmith.settings.target import Target, unsupported
from tfsmith.source.checkout import Checkout
from tfsmith.toolchain import compiler, cpu, cpu_needs, crossing, farm, glibc, levers, own_flags, python, sharing
from tfsmith.toolchain.compiler import Compiler
from tfsmith.toolchain.cuda import choice
from tfsmith.toolchain.python import Python

READS = (
    "python",
    "wheel.system_python",
    "features.xnnpack",
    "system_libs",
    "matrix.",
    "speed.",
    "remote.",
    "tools.bundle",
)


class TreeProject(Project):
    tree_name = "TensorFlow"
    takes_lever_compiler = False

    @abstractmethod
    def builds_for(self, product: str, target: Target) -> bool: ...

    @abstractmethod
    def pythons(self, checkout: Checkout) -> Sequence[str]:
        """Lists the Pythons that it builds with, or none if any will do."""

    @abstractmethod
    def python_packages(self, version: str, checkout: Checkout) -> tuple[str, ...]: ...

    @abstractmethod
    def find_compiler(
        self, request: str, settings: Settings, checkout: Checkout, downloadable: bool
    ) -> Compiler | None:
        """Gives None for upstream's own, if that is `downloadable`."""

    @abstractmethod
    def default_cpu(self) -> str: ...

    def require_possible(self, settings: Settings) -> None:
        target = Target.named(settings.target)
        if not target.buildable:
            raise unsupported(target.name)
        for product in settings.products:
            if not self.builds_for(product, target):
                fix = "Use `build-tflite` or `benchmark`, or --set products=tflite,benchmark."
                raise BadInput(f"{product} cannot be built with target = {target.name}", fix)
        self._floor(settings)

    def _floor(self, settings: Settings) -> str:
        if "glibc" in self.reads:
            return glibc.floor(settings)
        if settings.glibc not in ("auto", glibc.SYSTEM) and set(self.guests).intersection(settings.products):
            fix = "Build TensorFlow Lite apart, with --profile lite."
            raise BadInput(f"glibc = {settings.glibc} does not apply to a build of {self.name}", fix)
        return ""

    def recognise(self, root: Path) -> Checkout:
        return recognise(root)

    def python(self, version: str, settings: Settings, checkout: Checkout) -> Python:
        supported, release = self.pythons(checkout), f"TensorFlow {checkout.version}"
        if not version:
            fits = python.RUNNING in checkout.pythons or not checkout.pythons
            version = python.RUNNING if fits else checkout.pythons[-1]
        elif version.endswith("t"):
            if not checkout.lock_file(version).is_file():
                fix = "It has no lock file for it. Choose another --python or --ref."
                raise BadInput(f"{release} does not support free-threaded Python {version}", fix)
        elif supported and version not in supported:
            fix = f"It supports {', '.join(supported)}. Choose one of those, or another --ref."
            raise BadInput(f"{release} does not support Python {version}", fix)
        systems = settings.wheel.system_python  # which is used with the packages that it has
        tools = msgspec.structs.replace(settings.tools, download=False) if systems else settings.tools
        local, packages = systems or not checkout.hermetic_python, self.python_packages(version, checkout)
        return Python(version, tools, local, packages, only_conda=bool(self._floor(settings)))

    def toolchain(self, cuda: str, settings: Settings, checkout: Checkout) -> Toolchain:
        target = Target.named(settings.target)
        gpu = choice.choose(cuda, settings, checkout, lambda: self._compiler(settings, checkout))
        given = own_flags.flags(settings, target.arch, checkout.root)
        given += list(checkout.expand(given))
        own_flags.require_supported(given, with_cuda=bool(gpu))
        found = gpu.compiler if gpu else self._compiler(settings, checkout)
        floor = self._floor(settings)
        cross = crossing.resolve(target, floor, settings, checkout, found)
        fingerprint = compiler.fingerprint(found, all_headers=bool(settings.system_libs)) if found else ""
        if cross:
            fingerprint = digests.of_value(fingerprint, target, cross.fingerprint)[:16]
        main = cross.compiler if cross else found
        cpu_name = self.default_cpu() if settings.cpu == "auto" else settings.cpu
        question = ("cpu", __version__, cpu_name, target, fingerprint, host.cpu())
        tuning = home.remember(question, Cpu, lambda: cpu.resolve(cpu_name, main, target))
        tuning = cpu_needs.without_upstream_sse(tuning, main, checkout, target)
        tools = {"compiler": str(main or "hermetic"), **(cross.tools if cross else {}), **(gpu.tools if gpu else {})}
        applied = levers.apply(settings, checkout, main, compiler_welcome=self.takes_lever_compiler)
        remote = farm.resolve(settings, checkout, found, fingerprint, given, cuda=bool(gpu))
        label = glibc.label(floor, target) if "glibc" in self.reads else ""
        return Toolchain(
            target,
            found,
            main,
            fingerprint,
            tuning,
            tools,
            label=label,
            cross=cross,
            cuda=gpu,
            farm=remote,
            levers=applied,
        )

    def _compiler(self, settings: Settings, checkout: Checkout) -> Compiler | None:
        # In a cross build the setting is the target's, and this machine's compiler makes only the build's tools.
        request = "auto" if Target.named(settings.target).foreign else settings.compiler
        registered = re.search(rf"linux_{host.ARCH}_linux_{host.ARCH}\b", checkout.text("WORKSPACE"))
        hermetic = bool(checkout.hermetic_compiler and registered and settings.tools.download)
        # The downloaded compiler has its own C library, and sees no header under /usr.
        local_headers = settings.system_libs or settings.wheel.system_python
        if request.lower() != "hermetic":
            return self.find_compiler(request, settings, checkout, hermetic and not local_headers)
        if local_headers:
            raise BadInput("compiler = hermetic excludes system_libs and wheel.system_python", "Set compiler = auto.")
        if not hermetic:
            cause = f"compiler = hermetic: this checkout downloads none for {host.ARCH}, or tools.download is false"
            raise BadInput(cause, "Set compiler = auto.")
        return None

    def implied_cpu_flags(self, build: Build) -> list[str]:
        return cpu_needs.upstream_flags(build.checkout, build.toolchain.target, heavy=build.heavy)

    def workspace(self, build: Build, folder: Path, lines: Sequence[Line], cache_keys: Sequence[str]) -> Workspace:
        plain, toolchain = super().workspace(build, folder, lines, cache_keys), build.toolchain
        compiler_folder = [str(toolchain.compiler.cc.parent)] if toolchain.compiler else []
        first = [*flags.machine(build.settings), bazelrc.build(f"--explain={folder / forecast.STARTED_ACTIONS}")]
        last = bazelrc.build(*(toolchain.farm.flags if toolchain.farm else ()), *cache_keys)
        return replace(
            plain,
            shadows=shadows.of(build, plain.shadows),
            env={**plain.env, "PATH": ":".join([SYSTEM_PATH, *compiler_folder, str(plain.tree / flags.HELPERS)])},
            rc_name=f"{build.cell(True)}.bazelrc",
            rc=bazelrc.dumps([*first, *lines, last, *flags.python(build)]),
            action_starter=sharing.action_starter(folder) if toolchain.levers.share_headers else "",
        )

    def estimate(self, build: Build) -> str:
        return forecast.estimate(build, self.job_memory_gb, self.disk_gb)

    def companion(
        self, build: Build, workspace: Workspace, targets: Sequence[str], buildlog: BuildLog
    ) -> AbstractContextManager[None]:
        from tfsmith.projects.tf_tree.companion import accompany

        return accompany(build, workspace, targets, buildlog)

    def companion_commands(self, build: Build, workspace: Workspace, targets: Sequence[str]) -> list[Command]:
        from tfsmith.projects.tf_tree.companion import commands

        return commands(build, workspace, targets)


def recognise(root: Path) -> Checkout:
    if not root.is_dir():
        raise BadInput(f"{root} is not a folder")
    like_litert = any((root / name).is_dir() for name in ("litert", "tflite"))
    if like_litert and not (root / "tensorflow/tensorflow.bzl").exists():
        fix = "tfsmith builds TensorFlow Lite from TensorFlow's own tree: use --profile lite."
        raise BadInput(f"{root} is a LiteRT checkout, which is not supported", fix)
    for name in ("configure.py", "WORKSPACE", "tensorflow/tensorflow.bzl"):
        if not (root / name).is_file():
            raise BadInput(f"{root} is not a TensorFlow checkout: it has no {name}")
    version = _version(Checkout(root))
    if int(version.split(".")[0]) < 2:
        raise BadInput(f"{root} is TensorFlow {version}", "tfsmith builds 2.12 and later.")
    return Checkout(root, version)


def _version(tree: Checkout) -> str:
    found = tree.find("tensorflow/tf_version.bzl", r'^TF_VERSION = "(\d+\.\d[^"]*)"')
    found = found or tree.find("tensorflow/tensorflow.bzl", r'^VERSION = "(\d+\.\d[^"]*)"')
    parts = found[:1] or tree.find("tensorflow/core/public/version.h", r"^#define TF_[A-Z]+_VERSION (\d+)")
    if not parts:
        raise BadInput(f"{tree.root} is not a TensorFlow checkout: it states no version")
    return ".".join(parts)
