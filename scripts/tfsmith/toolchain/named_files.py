"""Makes inputs of the local files and folders that the user's flags name.

Bazel does not look into what it only hands to the compiler, so each digest also becomes a flag that does nothing.
"""

import itertools
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tfsmith import digests, home
from tfsmith.adapters import contents
from tfsmith.errors import BadInput
from tfsmith.settings.model import Settings
from tfsmith.toolchain import compiler_flags

MAX_FILES = 100_000  # in one folder
# What may stand before a path in one word: `@`, `-I`, `-include`, `--version-script=` and their kin.
_BEFORE_PATH = re.compile(r"@|-[BILT]|-i(nclude|macros|system|quote|dirafter|sysroot)|-[^=]*=")
# These name an output, or a place that matters only when the program runs.
_NO_INPUT = re.compile(
    r"-f[\w-]*prefix-map=|-fprofile-(instr-)?(generate|dir)=|--?(rpath|Map|dynamic-linker)(=|$)|--sysroot=/$"
)
_SEARCH_PATH = re.compile(r"--(?P<host>host_)?action_env=(?P<name>C|C(PLUS)?_INCLUDE_|LIBRARY_)PATH=(?P<path>.*)")
_REPOSITORY = re.compile(r"--(?:override_repository|override_module|inject_repository)=[^=]+=(.+)")
_HOLDS_PATH = re.compile(r"[=,: ](/(?!/)|~/|\.\.?/|%workspace%|file:)|^(/(?!/)|--bazelrc=|--workspace_status_command)")


@dataclass
class NamedFiles:
    digests: dict[str, str] = field(default_factory=dict)  # by path
    flags: list[str] = field(default_factory=list)  # that put the digests into Bazel's cache keys
    left_to_bazel: str = ""  # a setting or flag whose files only Bazel can judge


def find(flags: Sequence[str], settings: Settings, root: Path) -> NamedFiles:
    """Looks through the user's own `flags`. Relative paths start at `root`."""
    named = NamedFiles()
    left_out = {".git", str(settings.out), str(home.root())}
    flags = [*flags, *_search_paths_as_options(flags)]
    for_compiler = [flag for flag in flags if compiler_flags.OPTION.fullmatch(flag.partition("=")[0])]
    for option in dict.fromkeys(flag.partition("=")[0] for flag in for_compiler):
        words = compiler_flags.words(flags, option, root)
        found = {str(path): _digest(path, left_out, deep=deep) for path, deep in _paths(words, root)}
        if found:
            named.digests |= found
            named.flags.append(_idle_flag(option, digests.of_value(list(found.values()))[:16]))
    for flag in (*flags, *settings.bazel.startup):
        repository = _REPOSITORY.fullmatch(flag)
        if repository:
            folder = root / os.path.expanduser(repository[1].removeprefix("%workspace%/"))  # noqa: PTH111
            named.digests[str(folder)] = _digest(folder, left_out, deep=True)
        if repository or (flag not in for_compiler and _HOLDS_PATH.search(flag)):
            named.left_to_bazel = flag.partition("=")[0] if flag.startswith("--") else "a path among Bazel's flags"
    return named


def _search_paths_as_options(flags: Sequence[str]) -> Iterator[str]:
    for found in filter(None, map(_SEARCH_PATH.fullmatch, flags)):
        option = "linkopt=-L" if found["name"] == "LIBRARY_" else "copt=-I"
        yield from (f"--{found['host'] or ''}{option}{folder}" for folder in found["path"].split(":"))


def _paths(words: Sequence[str], root: Path) -> Iterator[tuple[Path, bool]]:
    """Yields each path that exists, and whether its subfolders count too."""
    parts = [part for word in words for part in (word.split(",") if re.match(r"-W[alp],", word) else [word])]
    parts = [part for part in parts if part != "-Xlinker"]
    for before, part in itertools.pairwise(["", *parts]):
        if _NO_INPUT.match(part) or (_NO_INPUT.fullmatch(before) and not part.startswith("-")):
            continue
        prefix = _BEFORE_PATH.match(part)
        name = part[prefix.end() if prefix else 0 :].strip('"<>')
        if os.path.isfile(root / name):  # noqa: PTH113 - Path's raises on a word that is too long for a name
            yield root / name, False
        # Bazel follows the headers in the workspace's own folders, and a macro only spells a folder.
        elif name.startswith("/") and os.path.isdir(name) and not part.startswith("-D"):  # noqa: PTH112
            yield Path(name), not (part.startswith("-L") or before == "-L")


def _digest(path: Path, left_out: set[str], *, deep: bool) -> str:
    if not path.is_dir():
        return contents.of_files(path, [("", str(path))])[:16]
    entries = digests.walk(path, left_out) if deep else ((entry.name, entry) for entry in os.scandir(path))
    files = [(name, entry.path) for name, entry in itertools.islice(entries, MAX_FILES + 1)]
    if len(files) > MAX_FILES:
        raise BadInput(f"a flag names {path}, which holds over {MAX_FILES} files", "Name the folder that is needed.")
    return contents.of_files(path, files)[:16]


def _idle_flag(option: str, digest: str) -> str:
    if option.endswith("linkopt"):
        return f"{option}=-L/tfsmith/{digest}"  # no such folder exists
    files = ".*@" if option.endswith("per_file_copt") else ""
    return f"{option}={files}-DTFSMITH_INPUTS_{digest}"
