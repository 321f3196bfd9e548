"""Applies the levers of config/levers.toml that fit this build."""

import logging
import re
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from tfsmith import data, digests
from tfsmith.adapters import host
from tfsmith.engine.model import Fallback
from tfsmith.errors import Failure, unknown
from tfsmith.settings.model import Edit, Settings
from tfsmith.settings.target import Target
from tfsmith.source.checkout import Checkout
from tfsmith.toolchain import compiler, definition
from tfsmith.toolchain.compiler import Compiler
from tfsmith.toolchain.dependency_levers import Dependencies, Program

log = logging.getLogger(__name__)
_COMPILER_LINK = "tfsmith/toolchain/llvm"


class Lever(msgspec.Struct, forbid_unknown_fields=True):
    flags: tuple[str, ...] = ()
    edits: tuple[Edit, ...] = ()  # of files that only some checkouts have
    program: Program | None = None
    groups: str = ""  # a repository whose microkernels it compiles in groups
    compiler: int = 0  # the major version of a Clang that it brings
    compiler_fits: dict[str, str] = {}  # files and patterns, of which one marks a checkout that this Clang compiles
    shares_headers: bool = False
    fallback: Fallback | None = None
    former_names: tuple[str, ...] = ()  # which settings files may still hold


@dataclass
class Levers:
    names: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    shadows: dict[str, str | Path] = field(default_factory=dict)
    share_headers: bool = False
    fallbacks: dict[str, Fallback] = field(default_factory=dict)

    @property
    def digest(self) -> str:
        texts = {name: content for name, content in self.shadows.items() if isinstance(content, str)}
        return digests.of_value(texts)[:12]


def _chosen(settings: Settings) -> dict[str, Lever]:
    levers = data.typed("levers", dict[str, Lever])
    renamed = {former: name for name, lever in levers.items() for former in lever.former_names}
    wanted = [renamed.get(name, name) for name in settings.speed.levers]
    for name in wanted:
        if name not in (*levers, "none"):
            raise unknown("lever", name, [*levers, "none"], "speed.levers")
    return {name: lever for name, lever in levers.items() if name in wanted}


def fast_compiler(settings: Settings, checkout: Checkout) -> Compiler | None:
    """Gives the Clang that a lever brings, where the choice of compiler is open."""
    for lever in _chosen(settings).values():
        if lever.compiler and not _compiler_objection(lever, settings, checkout):
            return compiler.install_clang(lever.compiler, settings.tools)
    return None


def _compiler_objection(lever: Lever, settings: Settings, checkout: Checkout, welcome: bool = True) -> str:
    if settings.compiler != "auto":
        return "`compiler` is set"
    if Target.named(settings.target).android:
        return "the NDK brings its own compiler"
    if host.ARCH != "x86_64" or not welcome:
        return "it is only for TensorFlow Lite on x86-64"
    if not any(checkout.find(name, pattern) for name, pattern in lever.compiler_fits.items()):
        return f"this release is not known to compile with Clang {lever.compiler}"
    if settings.remote.executor and settings.remote.trust_workers:
        return "remote.trust_workers sends no compiler"
    if not definition.is_possible(settings, checkout):
        return "Bazel 8 and later have no --crosstool_top"
    if not any(Path("/usr/include/c++").glob("*/vector")):
        return "it needs the system's g++ for its headers"
    return _download_objection(settings) or _bundle_objection(lever, settings)


def _bundle_objection(lever: Lever, settings: Settings) -> str:
    """A bundle may be older than the lever. Online, a failed install is an error, or it would cost a whole rebuild."""
    try:
        if settings.tools.bundle:
            compiler.install_clang(lever.compiler, settings.tools)
    except Failure as failure:
        return failure.cause
    return ""


def _download_objection(settings: Settings) -> str:
    return "" if settings.tools.download else "tools.download is false"


def apply(settings: Settings, checkout: Checkout, found: Compiler | None, *, compiler_welcome: bool) -> Levers:
    levers, dependencies = Levers(), Dependencies(checkout)
    for name, lever in _chosen(settings).items():
        try:
            _require_fit(lever, settings, checkout, found, compiler_welcome)
            shadows: dict[str, str | Path] = {**_texts(name, lever, checkout)}
            if lever.compiler and found:
                shadows[_COMPILER_LINK] = found.cc.parents[1]
            if lever.program:
                dependencies.use_program(name, lever.program, settings.tools)
            if lever.groups:
                dependencies.group(lever.groups)
        except Failure as reason:
            log.info("The %s lever is off: %s", name, reason)
        else:
            levers.names.append(name)
            levers.flags += lever.flags
            levers.shadows |= shadows
            levers.share_headers |= lever.shares_headers
            if lever.fallback:
                levers.fallbacks[f"the {name} lever"] = lever.fallback
    levers.shadows |= dependencies.shadows()
    return levers


def _require_fit(
    lever: Lever, settings: Settings, checkout: Checkout, found: Compiler | None, compiler_welcome: bool
) -> None:
    # No compiler found means upstream's downloaded one, which is a Clang.
    if lever.shares_headers and found and found.family != "clang":
        raise Failure(f"it needs Clang, and the compiler is {found}")
    if lever.shares_headers and settings.remote.executor:
        raise Failure("remote workers do not share headers")
    if lever.compiler and (objection := _compiler_objection(lever, settings, checkout, compiler_welcome)):
        raise Failure(objection)
    if lever.program and (objection := _download_objection(settings)):
        raise Failure(objection)


def _texts(name: str, lever: Lever, checkout: Checkout) -> dict[str, str]:
    folder = data.CONFIG / "levers" / name
    texts = {str(path.relative_to(folder)): path.read_text() for path in sorted(folder.rglob("*")) if path.is_file()}
    for path in texts:
        if (checkout.root / path).exists():
            raise Failure(f"the checkout has its own {path}")
    for edit in lever.edits:
        text, count = re.subn(edit.pattern, edit.replace, checkout.text(edit.files), flags=re.MULTILINE)
        if count:
            texts[edit.files] = text
    return texts
