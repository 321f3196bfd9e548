"""The TensorFlow C and C++ libraries, with headers, a CMake package and pkg-config files."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

from tfsmith import data, home
from tfsmith.adapters import elf
from tfsmith.checks import consumers, linkage, wheels
from tfsmith.checks.subject import Checks, Subject, expect
from tfsmith.engine import bazelrc
from tfsmith.engine.model import Step
from tfsmith.engine.workspace import Workspace
from tfsmith.errors import Failure
from tfsmith.projects import files
from tfsmith.projects.build import Build, Recipe
from tfsmith.projects.package_tree import PackageTree
from tfsmith.projects.protocol import Product
from tfsmith.projects.tensorflow import built_wheel
from tfsmith.projects.tf_tree import version_macros
from tfsmith.settings.model import Settings
from tfsmith.source.checkout import Checkout

log = logging.getLogger(__name__)
CC, FRAMEWORK, C = "libtensorflow_cc.so", "libtensorflow_framework.so", "libtensorflow.so"
# Taken whole. The rest of what a build installs (MLIR, Python, gRPC...) comes only as far as these include it.
_HEADER_FOLDERS = ("tensorflow/c", "tensorflow/cc", "tensorflow/core", "absl", "google", "Eigen", "unsupported")
_IN_HEADERS = re.compile(r"lib(protobuf|absl_\w+|nsync\w*)\.so")
_CLIENT_SESSION = "include/tensorflow/cc/client/client_session.h"
PROGRAMS = "tf-checks"
SQUARE = (7.0, 10.0, 15.0, 22.0)  # of the matrix 1, 2, 3, 4, which those programs all use
_CONSUMERS = {"saved_model.cc": "tensorflow_cc", "client_session.cc": "tensorflow_cc", "c_api.c": "tensorflow"}


class TensorFlowSdk(Product):
    name = "cc"
    parts = ("main", "devel")

    def resolve(self, settings: Settings, checkout: Checkout) -> Recipe:
        if uses_pywrap(settings, checkout):
            return Recipe((built_wheel.target(checkout),), heavy=True)
        return Recipe(tuple(f"//tensorflow:{name}" for name in (CC, FRAMEWORK, C, "install_headers")), heavy=True)

    def steps(self, build: Build, workspace: Workspace, folder: Path) -> list[Step]:
        arguments = workspace, build.checkout.version, folder
        if not uses_pywrap(build.settings, build.checkout):
            title = "gather the libraries and their headers, and write the CMake and pkg-config files"
            return [Step(title, partial(_from_targets, *arguments))]
        title = "make the SDK of the wheel's libraries and headers, and the source's headers"
        return [built_wheel.query(build.checkout, workspace, folder), Step(title, partial(_from_built, *arguments))]

    def checks(self, subject: Subject) -> Checks:
        def run(program: Path) -> str:
            expect(subject.run(program, data.TEMPLATES / PROGRAMS / "model").out, SQUARE)
            return ""

        return {
            **consumers.checks(subject, PROGRAMS, _CONSUMERS, run),
            "its public headers find all that they include": partial(_check_headers, subject),
            **linkage.checks(subject),
        }

    def stage(self, tree: PackageTree, products: Mapping[str, Path]) -> None:
        if "wheel" not in products:  # which brings the same libraries
            tree.add_sdk(products[self.name], "main", "tensorflow")


def uses_pywrap(settings: Settings, checkout: Checkout) -> bool:
    """With those rules, the C and C++ libraries have no targets of their own."""
    return bool(checkout.repo_env(*bazelrc.join_values(settings.bazel.flags)).get("USE_PYWRAP_RULES"))


def _check_headers(subject: Subject) -> str:
    include, public = subject.folder / "include", files.listing("cc").headers
    lacking = [name for name in public if not (include / name).is_file()]
    source, compiler = subject.new_folder() / "headers.cc", subject.compiler()
    source.write_text("".join(f'#include "{name}"\n' for name in public if name not in lacking))
    subject.run(*compiler.driver(cxx=True), "-std=c++17", "-M", f"-I{include}", source, **compiler.env)
    count = f"{len(public) - len(lacking)} of {len(public)}"
    return f"{count}; it lacks {', '.join(lacking)}" if lacking else count


def _from_built(workspace: Workspace, version: str, folder: Path) -> None:
    from_wheel(built_wheel.find(workspace, folder), version, _workspace_roots(workspace), folder)


def _from_targets(workspace: Workspace, version: str, folder: Path) -> None:
    built = workspace.bin / "tensorflow"
    _libraries({name: built / name for name in (CC, FRAMEWORK, C)}, workspace.output_base, version, folder)
    # install_headers leaves protobuf's under src/.
    _headers([built / "include", built / "include/src"], _workspace_roots(workspace), folder)
    _describe([workspace.tree / "LICENSE"], version, folder)


def _workspace_roots(workspace: Workspace) -> list[Path]:
    tops, roots = (workspace.bin, workspace.output_base), files.listing("cc").include_roots
    return [workspace.bin, *source_roots(workspace.tree), *(top / "external" / root for top in tops for root in roots)]


def source_roots(tree: Path) -> list[Path]:
    return [tree, tree / "third_party/xla", tree / "third_party/xla/third_party/tsl"]


def from_wheel(wheel: Path, version: str, roots: Sequence[Path], folder: Path) -> None:
    """Headers that the wheel lacks are looked up in `roots`, the source's."""
    listing = files.listing("cc")
    with home.scratch() as scratch:
        package = wheels.unpack(wheel, scratch) / "tensorflow"
        libraries = {name: package / _soname(name, version) for name in (CC, FRAMEWORK)}
        lacking = [path.name for path in libraries.values() if not path.is_file()]
        if lacking:
            raise Failure(f"{wheel.name} has no {' and no '.join(lacking)}", "Build the SDK from source: inv build-cc")
        _libraries(libraries, scratch, version, folder)
        external = [package / "include/external" / root for root in listing.include_roots]
        _headers([package / "include"], [*external, *roots], folder)
        licences = [*scratch.glob("*.dist-info/**/LICENSE"), *package.glob("include/LICENSE")][:1]
        _describe([*licences, *package.glob("THIRD_PARTY_NOTICES.txt")], version, folder)
    lacking = [name for name in listing.headers if not (folder / "include" / name).is_file()]
    if lacking and not roots:
        fix = "To fill them in, pass this release's source with --source or --ref."
        log.warning("the wheel lacks these public headers:\n  %s\n%s", "\n  ".join(lacking), fix)


def _soname(name: str, version: str) -> str:
    return f"{name}.{version.partition('.')[0]}"


def _libraries(libraries: Mapping[str, Path], origin: Path, version: str, folder: Path) -> None:
    """Also takes whatever else they need from under `origin`, such as OpenMP."""
    lib = folder / "lib"
    for name in (CC, FRAMEWORK, C):
        # Wheels have no libtensorflow, but their libtensorflow_cc holds the C API.
        file = f"{name if name in libraries else CC}.{version}"
        if name in libraries:
            files.copy(libraries[name], lib / file, 0o755)
        (lib / _soname(name, version)).symlink_to(file)
        (lib / name).symlink_to(_soname(name, version))
    for library in libraries.values():
        for name, path in elf.resolve(library)[0].items():
            if path and path.is_relative_to(origin) and not (lib / name).exists():
                files.copy(path, lib / name, 0o755)


def _headers(installed: Sequence[Path], roots: Sequence[Path], folder: Path) -> None:
    whole = [
        str(path.relative_to(top)) for top in installed for name in _HEADER_FOLDERS for path in (top / name).rglob("*")
    ]
    existing = [root for root in (*installed, *roots) if root.is_dir()]
    for name, header in files.header_closure([*whole, *files.listing("cc").headers], existing).items():
        files.copy(header, folder / "include" / name)


def _describe(licences: Iterable[Path], version: str, folder: Path) -> None:
    """The ABI is read from the libraries, since no flag or header of a build states it."""
    for licence in licences:
        files.copy(licence, folder / licence.name)
    cxx11_abi = b"__cxx11" in elf.symbol_names(folder / "lib" / FRAMEWORK)
    # With system_libs, the headers' inline code calls these directly.
    needed = elf.resolve(folder / "lib" / FRAMEWORK)[0]
    files.render_folder(
        "tf-sdk",
        folder,
        version=version,
        system=[path.with_name(name) for name, path in sorted(needed.items()) if path and _IN_HEADERS.match(name)],
        # The second is set by upstream's BUILD file for Eigen, whatever the CPU.
        definitions=[f"_GLIBCXX_USE_CXX11_ABI={cxx11_abi:d}", "EIGEN_MAX_ALIGN_BYTES=64"],
    )
    version_macros.define(folder, version)
    header = folder / _CLIENT_SESSION
    if header.is_file() and b"13ClientSession" not in elf.symbol_names(folder / "lib" / CC):
        files.write(header, header.read_text(encoding="utf-8") + data.render("client_session.inc"))
