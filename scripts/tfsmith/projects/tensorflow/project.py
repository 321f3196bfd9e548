"""How full TensorFlow is compiled."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from tfsmith import data
from tfsmith.engine import bazelrc
from tfsmith.engine.bazelrc import Line
from tfsmith.engine.workspace import Workspace
from tfsmith.errors import BadInput
from tfsmith.projects.build import Build
from tfsmith.projects.problem import Problem
from tfsmith.projects.tensorflow.sdk import TensorFlowSdk, uses_pywrap
from tfsmith.projects.tensorflow.wheel import TensorFlowWheel
from tfsmith.projects.tf_tree import flags, system
from tfsmith.projects.tf_tree.project import READS, TreeProject
from tfsmith.settings.model import Settings
from tfsmith.settings.target import HOST, Target
from tfsmith.source.checkout import PIP_PACKAGE, Checkout
from tfsmith.toolchain import compiler, cpu
from tfsmith.toolchain.compiler import Compiler
from tfsmith.toolchain.install import program
from tfsmith.toolchain.knowledge import known

_EMBEDDING_RULE = "third_party/xla/xla/util/build_defs.bzl"
_WHEEL_RULE = f"{PIP_PACKAGE}/utils/tf_wheel.bzl"


class TensorFlow(TreeProject):
    name = "TensorFlow"
    products = (TensorFlowWheel(), TensorFlowSdk())
    guests = ("tflite", "benchmark")  # Lite's wheel is linked in another way.
    reads = (*READS, "cuda.", "features.")
    has_cuda = True
    helpers = ("patchelf",)
    job_memory_gb = 2
    disk_gb = 20

    def builds_for(self, product: str, target: Target) -> bool:
        return target.name == HOST or product in self.guests

    def pythons(self, checkout: Checkout) -> Sequence[str]:
        return checkout.pythons

    def python_packages(self, version: str, checkout: Checkout) -> tuple[str, ...]:
        numpy = checkout.find(f"{PIP_PACKAGE}/setup.py", r"^\s*'(numpy[^']*)'")
        return (numpy[0] if numpy else checkout.numpy(version), *known().build_packages)

    def find_compiler(
        self, request: str, settings: Settings, checkout: Checkout, downloadable: bool
    ) -> Compiler | None:
        tools, tested = settings.tools, checkout.tested_clang
        if not tools.download:
            return compiler.find(request, tools, ["clang"] if checkout.needs_clang else ["gcc", "clang"])
        if request == "auto" and downloadable:
            return None
        if tested and request in ("auto", "clang"):
            return compiler.find(request, tools, ["clang"], range(tested, tested + 1))
        # Trees from before the move to Clang lack includes that GCC 13 needs.
        return compiler.find(request, tools, ["gcc"], range(9, 13) if request == "auto" else compiler.ANY_MAJOR)

    def default_cpu(self) -> str:
        return cpu.host_level()

    def rc_lines(self, build: Build) -> list[Line]:
        lines = flags.shared(build, _own_lines(build), _compiler_lines(build.toolchain.compiler))
        modules = system.needs(build, "module")
        if modules and not build.python.is_systems:
            cause = f"the build imports {', '.join(modules.values())}, and its own Python cannot see the system's"
            raise BadInput(f"system_libs: {cause}", "Set wheel.system_python = true, or drop those names.")
        return lines

    def workspace(self, build: Build, folder: Path, lines: Sequence[Line], cache_keys: Sequence[str]) -> Workspace:
        common = super().workspace(build, folder, lines, cache_keys)
        shadows = {**common.shadows, f"{flags.HELPERS}/patchelf": program(build.settings.tools, "patchelf")}
        if build.checkout.find(_EMBEDDING_RULE, r"^\s*xxd "):  # The machine's own comes first on the PATH.
            shadows[f"{flags.HELPERS}/xxd"] = (data.TEMPLATES / "xxd").read_text()
        # Some releases pack the wheel with no PATH at all, where nothing but /usr/bin can be found.
        rule = build.checkout.text(_WHEEL_RULE)
        if rule and "use_default_shell_env" not in rule:
            shadows[_WHEEL_RULE] = re.sub(r"(ctx\.actions\.run\()", r"\1use_default_shell_env = True,", rule)
        return replace(common, shadows=shadows)

    def problems(self, build: Build, workspace: Workspace) -> Iterator[Problem]:
        from tfsmith.projects.tensorflow import health

        return health.problems(build, workspace)


def _compiler_lines(found: Compiler | None) -> Iterator[Line]:
    if found and found.family == "clang" and found.major >= 16:
        # configure.py adds this for some versions only, and never for the build's tools.
        yield bazelrc.build(*(f"--{option}=-Wno-gnu-offsetof-extensions" for option in ("copt", "host_copt")))


def _own_lines(build: Build) -> Iterator[Line]:
    checkout, ref = build.checkout, build.source.provenance.ref
    if build.bazel.major > 6 and not uses_pywrap(build.settings, checkout):
        # install_headers declares its folder as a file.
        yield bazelrc.build("--noincompatible_disallow_unsound_directory_outputs")
    if build.settings.wheel.name and checkout.wheel_rule:
        # The rule declares its output under this very name, and setuptools writes the normalised one.
        yield bazelrc.build(f"--repo_env=WHEEL_NAME={re.sub(r'[-_.]+', '_', build.settings.wheel.name).lower()}")
    # Another suffix, such as a fork's, is no valid version, and setuptools says so only in the last action.
    tag = re.fullmatch(rf"v{re.escape(checkout.version)}(-rc\d+)?", ref)
    if checkout.wheel_rule and tag:
        yield bazelrc.build("--repo_env=ML_WHEEL_TYPE=release", f"--repo_env=ML_WHEEL_VERSION_SUFFIX={tag[1] or ''}")
