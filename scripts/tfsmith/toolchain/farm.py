"""The toolchain for remote execution, with which no worker can put another compiler's object into the cache.

A Clang that tfsmith installed is sent with the compiles. What they take from the system, each of them compares first.
"""

import os
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from tfsmith import data, home
from tfsmith.adapters import elf, process
from tfsmith.errors import BadInput
from tfsmith.settings.model import Settings
from tfsmith.settings.target import Target
from tfsmith.source.checkout import Checkout
from tfsmith.toolchain import compiler, definition
from tfsmith.toolchain.compiler import Compiler

JOBS = 64  # Each holds a request open, even in the queue, and a small farm may serve only a hundred at once.
_PACKAGE = "tfsmith/farm"
_SENT = "llvm"  # the link to an installed Clang, in that package
_OWN_TOOLCHAIN = re.compile(r"--(host_)?crosstool_top|--extra_toolchains")


@dataclass(frozen=True)
class Farm:
    flags: tuple[str, ...]
    shadows: dict[str, str | Path]


class Description(Struct):
    """This is costly to find out, and changes only with the compiler's fingerprint."""

    compared: list[str]
    checksums: str
    sent: list[str]
    include_folders: list[str]
    linker: str


def resolve(
    settings: Settings,
    checkout: Checkout,
    found: Compiler | None,
    fingerprint: str,
    given: Iterable[str],
    *,
    cuda: bool,
) -> Farm | None:
    """`given` are the user's own flags. Upstream's downloaded compiler, which is not `found`, is sent by its rules."""
    if not settings.remote.executor or settings.remote.trust_workers:
        return None
    objection = _objection(settings, checkout, found, given, cuda=cuda)
    if objection:
        fix = "If every worker has this machine's compilers at the same paths, set remote.trust_workers = true."
        raise BadInput(f"remote.executor: the workers' compiler cannot be checked {objection}", fix)
    return _with_driver(found, fingerprint, settings) if found else None


def _objection(
    settings: Settings, checkout: Checkout, found: Compiler | None, given: Iterable[str], *, cuda: bool
) -> str:
    if any(map(_OWN_TOOLCHAIN.match, given)):
        return "when your flags choose the toolchain"
    target = Target.named(settings.target)
    if target.foreign or not target.bazel_cpu:
        return f"in a build for {target.abi}"
    if cuda and (found or settings.cuda.paths):
        return "with a local compiler or toolkit for CUDA"
    if found and not definition.is_possible(settings, checkout):
        return "under Bazel 8 or later"
    return ""


def _with_driver(found: Compiler, fingerprint: str, settings: Settings) -> Farm:
    prefix = found.cc.parents[1]
    is_sent = found.family == "clang" and prefix.resolve().is_relative_to(home.area("tools").resolve())
    facts = home.remember(
        ("farm", found, fingerprint),
        Description,
        lambda: _describe(found, prefix if is_sent else None, all_headers=bool(settings.system_libs)),
    )
    start = f"{_PACKAGE}/{_SENT}/bin/{found.cc.name}" if is_sent else str(found.cc)
    texts = {
        "driver": (data.TEMPLATES / "farm-driver").read_text(),
        "compiler": f"{start}\n",
        "compared": "".join(f"{path}\n" for path in facts.compared),
        "expected": facts.checksums,
    }
    shadows: dict[str, str | Path] = {f"{_PACKAGE}/{name}": text for name, text in texts.items()}
    shadows |= definition.files(
        _PACKAGE,
        cpu=Target.named(settings.target).bazel_cpu,
        family=found.family,
        driver="driver",
        include_folders=facts.include_folders,
        files=[*texts, *facts.sent],
        linker=facts.linker,
    )
    if is_sent:
        shadows[f"{_PACKAGE}/{_SENT}"] = prefix
    return Farm((*definition.flags(_PACKAGE), f"--host_crosstool_top=//{_PACKAGE}:toolchain"), shadows)


def _describe(found: Compiler, sent_prefix: Path | None, *, all_headers: bool) -> Description:
    files = {os.path.realpath(path) for path in compiler.compile_files(found, all_headers=all_headers)}
    folders = definition.include_folders(found)
    sent: list[str] = []
    if sent_prefix:
        prefix = sent_prefix.resolve()
        libraries = [name for name, path in elf.resolve(found.cc)[0].items() if path and path.is_relative_to(prefix)]
        headers = [str(path.relative_to(prefix)) for path in prefix.glob("lib/clang/*/include/**/*") if path.is_file()]
        own = [f"bin/{found.cc.name}", *(f"lib/{name}" for name in libraries), *headers]
        sent = sorted(f"{_SENT}/{name}" for name in own)
        files = {path for path in files if not Path(path).is_relative_to(prefix)}
        folders = [folder for folder in folders if not Path(folder).resolve().is_relative_to(prefix)]
        folders.append(f"%workspace%/{_PACKAGE}/{_SENT}/lib/clang")
    compared = sorted(files)
    return Description(compared, _checksums(found, compared), sent, folders, _linker(found))


def _checksums(found: Compiler, files: list[str]) -> str:
    """Gives what the driver's `describe` prints on this machine."""
    libgcc = Path(found.attempt("-print-libgcc-file-name").out.strip())
    listed = process.run(["xargs", "-0", "cksum"], env=found.env, stdin="\0".join(files).encode())
    return process.run(["cksum"], env=found.env, stdin=libgcc.read_bytes()) + listed


def _linker(found: Compiler) -> str:
    """Bazel's own detection prefers them in this order."""
    return next((name for name in ("lld", "gold") if shutil.which(f"ld.{name}", path=found.env["PATH"])), "")
