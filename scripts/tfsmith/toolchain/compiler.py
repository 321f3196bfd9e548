"""The C and C++ compiler, and a fingerprint of all that Bazel does not hash about it."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from tfsmith import digests, home
from tfsmith.adapters import host, process
from tfsmith.errors import BadInput, Failure
from tfsmith.settings.model import Tools
from tfsmith.toolchain import system_headers
from tfsmith.toolchain.install import install
from tfsmith.toolchain.knowledge import known

Family = Literal["gcc", "clang"]
ANY_MAJOR = range(1, 100)
NAME = re.compile(r"(gcc|clang)(?:-(\d+))?")
_LAUNCHERS = ("ccache", "sccache", "distcc", "icecc")
# Shared with every -dev package, whose installation must not cost a rebuild.
_SHARED_INCLUDES = re.compile(r"/usr(/local)?/include(/\w+-linux-gnu\w*)?")


class Compiler(Struct, frozen=True):
    family: Family
    version: str
    cc: Path
    flags: tuple[str, ...] = ()  # that make a Clang compile for another machine

    def __str__(self) -> str:
        return f"{self.family} {self.version}"

    @property
    def major(self) -> int:
        return int(self.version.split(".")[0])

    @property
    def env(self) -> dict[str, str]:
        return {"PATH": f"{process.SYSTEM_PATH}:{self.cc.parent}", "LC_ALL": "C"}

    def attempt(self, *arguments: str | Path, source: str = "") -> process.Result:
        return process.attempt([self.cc, *self.flags, *arguments], env=self.env, stdin=source.encode(), cwd=Path("/"))

    def driver(self, *, cxx: bool) -> list[str]:
        if self.family == "clang":  # one that we install has no clang++
            return [str(self.cc), "--driver-mode=g++", *self.flags] if cxx else [str(self.cc), *self.flags]
        return [str(self.cc.with_name(self.cc.name.replace("gcc", "g++")) if cxx else self.cc)]

    def library(self, name: str) -> Path | None:
        path = Path(self.attempt(f"-print-file-name={name}").out.strip())
        return path.resolve() if path.is_absolute() else None

    @staticmethod
    def include_folders(verbose_output: str) -> list[str]:
        return re.findall(r"^ (/.*)$", verbose_output.partition("#include <...>")[2].partition("End of")[0], re.M)


def find(
    request: str, tools: Tools, families: Sequence[Family] = ("gcc", "clang"), majors: range = ANY_MAJOR
) -> Compiler:
    """`request` is auto, `gcc`, `clang-17` or a path. `families` and `majors` guide an open choice."""
    named = NAME.fullmatch(request.lower())
    if request != "auto" and not named:
        compiler = probe(os.path.expanduser(request))  # noqa: PTH111
        if compiler:
            return compiler
        raise BadInput(f"compiler = {request!r} is not a working GCC or Clang", "Give auto, gcc, clang-18 or a path.")
    if named:
        families = ["gcc" if named[1] == "gcc" else "clang"]
        majors = range(int(named[2]), int(named[2]) + 1) if named[2] else majors
    for family in families:
        for compiler in map(probe, _names(family, majors)):
            if compiler and compiler.family == family and compiler.major in majors:
                return compiler
    return _install(families[0], majors, tools)


def _names(family: Family, majors: range) -> Iterator[str]:
    yield family
    yield from (f"{family}-{major}" for major in reversed(majors) if major < 40)


def probe(name: str) -> Compiler | None:
    """Looks past ccache and its kin: configure cannot read them, and Bazel has its own cache."""
    folders = [""] if "/" in name else os.get_exec_path()
    for path in (Path(folder, name).absolute() for folder in folders):
        if not (os.path.isfile(path) and os.access(path, os.X_OK)):  # noqa: PTH113
            continue
        if path.resolve().name in _LAUNCHERS:
            if "/" in name:
                return probe(path.name)
            continue
        # Through a link, Clang would report its headers under another path than Bazel expects.
        path = path.resolve() if "clang" in path.resolve().name else path
        macros = dict(
            re.findall(r"#define (\w+) (\d+)", Compiler("gcc", "", path).attempt("-dM", "-E", "-xc", "-").out)
        )
        if "__clang__" in macros:
            return Compiler("clang", ".".join(macros[f"__clang_{n}__"] for n in ("major", "minor", "patchlevel")), path)
        if "__GNUC__" in macros:
            return Compiler("gcc", ".".join(macros[f"__GNUC{n}__"] for n in ("", "_MINOR", "_PATCHLEVEL")), path)
    return None


def _install(family: Family, majors: range, tools: Tools) -> Compiler:
    major = min(max(known().default_major[family], majors[0]), majors[-1])
    if family == "clang":
        return install_clang(major, tools, f"lld {major}.*")

    def forget_prefix(prefix: Path) -> None:
        for specs in prefix.glob("lib/gcc/*/*/specs"):  # they make the prefix a run path of every binary
            home.write(specs, re.sub(rb"-rpath /[^\s}]+", b"", specs.read_bytes()))

    prefix, _ = install(tools, f"gcc {major}", f"gxx {major}.*", "binutils", finish=forget_prefix)
    return _installed(prefix / "bin/gcc")


def install_clang(major: int, tools: Tools, *others: str) -> Compiler:
    """Installs the bare compiler, without conda's C and C++ libraries. Its name tells it to use the host's."""
    name = f"bin/{host.ARCH.replace('ppc', 'powerpc')}-linux-gnu-clang"

    def rename(prefix: Path) -> None:
        (prefix / name).hardlink_to(prefix / f"bin/clang-{major}")

    prefix, _ = install(tools, f"clang {major}", f"clang-{major} {major}.* default*", *others, finish=rename)
    return _installed(prefix / name)


def _installed(program: Path) -> Compiler:
    def ask() -> tuple[Family, str, str]:
        compiler = probe(str(program))
        if not compiler:
            raise Failure(f"{program} does not run", "Install a compiler with the system's package manager.")
        return compiler.family, compiler.version, str(compiler.cc)

    # Starting it would take a tenth of a build with nothing to do.
    key = ("compiler", program, program.exists() and program.stat().st_mtime_ns)
    family, version, cc = home.remember(key, tuple[Family, str, str], ask)
    return Compiler(family, version, Path(cc))


def compile_files(compiler: Compiler, *, all_headers: bool = False) -> list[str]:
    """Lists its programs, its own headers and the C library's; `all_headers` adds every other library's."""
    includes = "".join(f"#if __has_include(<{name}>)\n#include <{name}>\n#endif\n" for name in known().libc_headers)
    listing = compiler.attempt("-xc++", "-v", "-M", "-", source=includes)
    files = set(re.findall(r"(?<=\s)/\S+", listing.out))
    for folder in compiler.include_folders(listing.err):
        if all_headers or not _SHARED_INCLUDES.fullmatch(folder):
            files.update(f"{parent}/{name}" for parent, _, names in os.walk(folder) for name in names)
    helpers = re.findall(r'^ "?(/[^\s"]+)"? -(?:E|cc1)', listing.err, re.MULTILINE)
    helpers.append(shutil.which("as", path=compiler.env["PATH"]) or "")
    return [path for path in (*sorted(files), *helpers, str(compiler.cc)) if os.path.isfile(path)]  # noqa: PTH113


def fingerprint(compiler: Compiler, *, all_headers: bool = False, cross: bool = False) -> str:
    """Covers the `compile_files` and the linkers."""
    others = [shutil.which(name, path=compiler.env["PATH"]) or "" for name in ("ld", "ld.gold", "ld.lld")]
    others += [compiler.attempt(f"-print-prog-name={name}").out.strip() for name in ("as", "ld") if cross]
    paths = [*compile_files(compiler, all_headers=all_headers), *filter(os.path.isfile, others)]

    def by_name_and_content() -> str:
        """The files' places do not count, so that equal toolchains share a cache."""
        contents = sorted(
            (path.rpartition("/")[2], digests.of_file(path)) for path in set(map(os.path.realpath, paths))
        )
        return digests.of_value(str(compiler), host.ARCH, contents)[:16]

    # Any write changes ctime, which no program can set back.
    unchanged = [(s.st_ino, s.st_size, s.st_ctime_ns) for s in map(os.stat, paths)]
    own = home.remember(("fingerprint", compiler, paths, unchanged), str, by_name_and_content)
    return system_headers.with_changes(own, compiler.cc)
