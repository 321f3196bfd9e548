"""The flags of a build for a debugger or with a sanitizer."""

import re
from pathlib import Path

from tfsmith.engine import bazelrc
from tfsmith.engine.bazelrc import Line
from tfsmith.errors import BadInput
from tfsmith.settings.model import Settings
from tfsmith.settings.target import Target
from tfsmith.source.checkout import Checkout
from tfsmith.toolchain import glibc, sanitizers
from tfsmith.toolchain.compiler import Compiler

_COMPILED = (".c", ".cc", ".cpp", ".cxx")
_KEEP_SYMBOLS = ("--strip=never", "--define=tflite_keep_symbols=true")
_UNFORTIFIED = "-U_FORTIFY_SOURCE"  # It needs optimisation, and hides calls from a sanitizer.


def lines(settings: Settings, checkout: Checkout, compiler: Compiler | None) -> list[Line]:
    """With `mode_files`, every other file keeps the release build's command, and so comes from the cache."""
    if settings.mode == "release":
        if settings.mode_files:
            raise BadInput("mode_files (--only) does not apply to a release build", "Pass --mode debug, asan or ubsan.")
        return []
    files = ",".join(_pattern(name, checkout.root) for name in settings.mode_files)
    if settings.mode == "debug" and not files:
        return [bazelrc.build("--config=dbg" if "dbg" in checkout.configs else "--compilation_mode=dbg")]
    if settings.mode == "debug":
        return [bazelrc.build(*_KEEP_SYMBOLS, _for_files(files, "-g", "-O0", _UNFORTIFIED))]
    if Target.named(settings.target).foreign:
        raise BadInput(f"mode = {settings.mode} cannot be built with target = {settings.target}")
    floor = glibc.floor(settings)
    if floor:
        raise BadInput(f"mode = {settings.mode} cannot be built for glibc {floor}", f"Set glibc = {glibc.SYSTEM}.")
    sanitizer = sanitizers.find(settings.mode, compiler, settings.tools)
    return [
        bazelrc.build(*_KEEP_SYMBOLS, _for_files(files or ".*", "-g1", "-O1", _UNFORTIFIED, *sanitizer.copts)),
        bazelrc.build(*(f"--linkopt={flag}" for flag in sanitizer.linkopts)),
        # On a `test` line these would make Bazel analyse everything again after each `build`.
        bazelrc.build(*(f"--test_env={name}={value}" for name, value in sanitizer.variables.items())),
    ]


def _for_files(patterns: str, *flags: str) -> str:
    """Unlike --copt, this comes after a target's own -O3."""
    return f"--per_file_copt={patterns}@{','.join(flags)}"


def _pattern(name: str, root: Path) -> str:
    """Matches a file or folder as Bazel names it. `name` is relative to the checkout or to the working folder."""
    candidates = (path.resolve() for path in (root / name, Path(name).expanduser()))
    path = next((path for path in candidates if path.exists() and root in path.parents), None)
    if path is None:
        raise BadInput(f"mode_files (--only): {name} is no file or folder inside {root}")
    if path.is_file() and path.suffix not in _COMPILED:
        raise BadInput(f"mode_files (--only): {name} is not compiled by itself", "Name a .cc file that includes it.")
    parts = path.relative_to(root).parts
    if parts[0] in ("debian", "third_party"):  # Bazel has these under external/, by the name of their repository.
        parts = parts[2:]
    if not parts:
        raise BadInput(f"mode_files (--only): {name} holds a whole dependency", "Name a file or folder inside it.")
    literal = re.sub(r"[^\w/]", ".", "/".join(parts))  # The flag gives a meaning to , and @ too.
    return f"(^|/){literal}($|/|:)"
