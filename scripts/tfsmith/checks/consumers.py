"""Builds and runs small programs against an SDK, as its users would."""

import functools
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from tfsmith import data
from tfsmith.checks.subject import Checks, Subject


def checks(subject: Subject, templates: str, programs: Mapping[str, str], run: Callable[[Path], str]) -> Checks:
    """`programs` maps each source in that templates folder to its pkg-config name. `run` judges a program."""
    sources = data.TEMPLATES / templates

    def with_cmake(source: str) -> str:
        cmake, folder = subject.program("cmake"), subject.new_folder()
        compiler = subject.compiler()
        (cc, *c_flags), (cxx, *cxx_flags) = compiler.driver(cxx=False), compiler.driver(cxx=True)
        compilers = {"CC": cc, "CFLAGS": " ".join(c_flags), "CXX": cxx, "CXXFLAGS": " ".join(cxx_flags), **compiler.env}
        options = [f"-DCMAKE_PREFIX_PATH={subject.folder}", f"-DCMAKE_MAKE_PROGRAM={subject.program('make')}"]
        subject.run(cmake, "-S", sources, "-B", folder, f"-DPROGRAM={source}", *options, **compilers)
        subject.run(cmake, "--build", folder, **compilers)
        return run(folder / "program")

    def with_pkg_config(source: str) -> str:
        def ask(*options: str) -> Sequence[str]:
            query: list[str | Path] = [subject.program("pkg-config"), *options, programs[source]]
            return shlex.split(subject.run(*query, PKG_CONFIG_LIBDIR=str(subject.folder / "lib/pkgconfig")).out)

        program = subject.new_folder() / "program"
        compiler, cxx = subject.compiler(), not source.endswith(".c")
        driver = [*compiler.driver(cxx=True), "-std=c++17"] if cxx else compiler.driver(cxx=False)
        rpath = f"-Wl,-rpath,{ask('--variable=libdir')[0]}"
        subject.run(*driver, sources / source, "-o", program, *ask("--cflags", "--libs"), rpath, **compiler.env)
        return run(program)

    builders = {"find_package": with_cmake, "pkg-config": with_pkg_config}
    return {
        f"{source} runs, built through {tool}": functools.partial(builders[tool], source)
        for source, tool in _pairs(programs, list(builders))
    }


def _pairs(programs: Mapping[str, str], tools: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Programs of one language and library take turns with the tools, since a compile may take many seconds."""
    alike = defaultdict(list)
    for source, library in programs.items():
        alike[Path(source).suffix, library].append(source)
    for sources in alike.values():
        for number in range(max(len(sources), len(tools))):
            yield sources[number % len(sources)], tools[number % len(tools)]
