"""One of Bazel's Clang commands, taken apart so that it can be run in stages."""

import os

SOURCE_SUFFIXES = (".cc", ".cpp", ".cxx")
_SEARCH = ("-I", "-iquote", "-isystem", "-idirafter", "-nostdinc")
_MACROS = ("-D", "-U", "-include", "-imacros")
_CODE = ("-f", "-m", "-O", "-std", "-g0", "-pthread", "-target", "--target", "--sysroot", "--gcc-", "-B", "-no-canon")
_WARNINGS = ("-W", "-w", "-pedantic", "-Qunused-arguments")
# These record source positions, read modules, or hide further options from us.
_UNSERVED = ("-fsanitize", "-fprofile", "-fcoverage", "-ftest-coverage", "-fmodule", "-fplugin", "-Wp,", "-include-pch")
_WITH_VALUE = frozenset(
    "-I -iquote -isystem -idirafter -D -U -include -imacros -target --sysroot -B -mllvm -MF -o -x".split()  # noqa: SIM905
)


class Unserved(Exception):
    """Why a compile must run as Bazel gave it."""


class Compile:
    def __init__(self, argv: list[str]) -> None:
        self.driver = argv[0]
        self.source = self.output = self.dependencies = ""
        self.search: list[str] = []
        self.macros: list[str] = []
        self.code: list[str] = []
        self.warnings: list[str] = []
        words = iter(argv[1:])
        for word in words:
            self._add([word, next(words, "")] if word in _WITH_VALUE else [word])
        if not (self.source and self.output and self.dependencies):
            raise Unserved("it is not a C++ compile")

    def _add(self, option: list[str]) -> None:
        name = option[0]
        if name in ("-c", "-MD") or "".join(option) == "-xc++" or name.startswith("-frandom-seed="):
            return
        if name == "-o":
            self.output = option[1]
        elif name == "-MF":
            self.dependencies = option[1]
        elif name.startswith(_UNSERVED):
            raise Unserved(f"it has {name}")
        elif name.startswith(_SEARCH):
            self.search += option
        elif name.startswith(_MACROS):
            self.macros += option
        elif name.startswith(_CODE) or name in ("-Wdeprecated", "-Wno-deprecated"):  # These set a macro.
            self.code += option
        elif name.startswith(_WARNINGS):
            self.warnings += option
        elif name.endswith(SOURCE_SUFFIXES) and not (name.startswith("-") or self.source):
            self.source = name
        else:
            raise Unserved(f"it has {name}")

    def preprocess_source(self) -> bytes | None:
        """Also writes the list of headers that Bazel checks, which is therefore the same as upstream's."""
        listing = ["-MD", "-MF", self.dependencies, "-MQ", self.output]
        return self._run(*self.search, *self.macros, *self.warnings, *listing, "-E", "-xc++", self.source)

    def preprocess(self, text: bytes) -> bytes | None:
        return self._run(*self.search, *self.macros, "-w", "-E", "-xc++", "-", stdin=text)

    def precompile(self, text_file: str, output: str, parent: str) -> bool:
        """Makes a precompiled header of preprocessed text, on top of `parent` if there is one."""
        making = ["-w", "-Wno-everything", "-fpch-instantiate-templates", "-Xclang", "-fno-pch-timestamp"]
        return self._run(*_using(parent), *making, "-xc++-header", text_file, "-o", output) is not None

    def finish(self, text: bytes, precompiled: str) -> bool:
        """Makes the object from the preprocessed text that `precompiled` does not hold."""
        arguments = [*self.warnings, *_using(precompiled), "-xc++-cpp-output", "-c", "-", "-o", self.output]
        return self._run(*arguments, stdin=text) is not None

    def _run(self, *arguments: str, stdin: bytes = b"") -> bytes | None:
        """Returns the compiler's output, or None if it fails. The command that then runs shows the errors."""
        argv = [self.driver, *self.code, *arguments, "-Qunused-arguments", "-fno-crash-diagnostics"]
        with open(os.memfd_create("in"), "w+b") as given, open(os.memfd_create("out"), "w+b") as printed:
            given.write(stdin)
            given.seek(0)
            streams = [
                (os.POSIX_SPAWN_DUP2, given.fileno(), 0),
                (os.POSIX_SPAWN_DUP2, printed.fileno(), 1),
                (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
            ]
            _, status = os.waitpid(os.posix_spawnp(self.driver, argv, os.environ, file_actions=streams), 0)
            if os.WIFSIGNALED(status) or os.WEXITSTATUS(status) > 1:
                raise Unserved("the compiler was killed or crashed")
            printed.seek(0)
            return None if status else printed.read()


def _using(precompiled: str) -> list[str]:
    """The text is preprocessed already, so no predefined macro may expand in it again."""
    flags = ["-undef", "-fno-validate-pch"]
    if precompiled:
        flags += ["-include-pch", precompiled]
    return [word for flag in flags for word in ("-Xclang", flag)]
