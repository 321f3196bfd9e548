"""Estimates which headers each source reads, before the generated ones exist. Each compile checks for itself."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from tfsmith.headers.command import SOURCE_SUFFIXES

UNSEEN_BYTES = 150_000  # a guess, for a generated header or one of the C++ library
_DIRECTIVE = re.compile(rb'\n[ \t]*#[ \t]*(?:(if|endif)(ndef)?|include[ \t]*([<"])([^>"\n]+))')
_C_LIBRARY = re.compile(r"<(.*\.h|c(std\w+|string|type|assert|errno|limits|float|inttypes))>")
_FRAGMENTS = (".inc", ".def", ".inl", ".gen", ".c", *SOURCE_SUFFIXES)


@dataclass(eq=False)
class File:
    size: int
    spelling: str = ""  # how another file can include it by itself, if it can
    includes: list["File"] = field(default_factory=list)


class Survey:
    def __init__(self, declared: Mapping[str, Path | None]) -> None:
        """`declared` has the path of every file that Bazel lists, and its place on disk unless it is generated."""
        self._declared = declared
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in sorted(declared, key=lambda path: (len(path), path)):
            self._by_name[path.rpartition("/")[2]].append(path)
        self._files: dict[str, File] = {}
        self._unread: list[tuple[str, Path]] = []
        self.sources = [self._file(path) for path in sorted(declared) if path.endswith(SOURCE_SUFFIXES)]
        while self._unread:
            self._read(*self._unread.pop())

    def _file(self, path: str) -> File:
        if path not in self._files:
            self._files[path] = File(0 if _C_LIBRARY.fullmatch(path) else UNSEEN_BYTES)
            place = self._declared.get(path)
            if place:
                self._unread.append((path, place))
        return self._files[path]

    def _read(self, path: str, place: Path) -> None:
        text = place.read_bytes() if place.is_file() else b""
        file = self._files[path]
        file.size = len(text)
        for bracket, spelling in _unconditional_includes(text):
            beside = os.path.normpath(f"{path}/../{spelling}")
            if bracket == '"' and beside in self._declared and beside != spelling:
                file.includes.append(self._file(beside))
                continue
            header = self._file(self._find(bracket, spelling, path))
            file.includes.append(header)
            if not spelling.endswith(_FRAGMENTS):
                header.spelling = max(header.spelling, spelling, key=len)

    def _find(self, bracket: str, spelling: str, includer: str) -> str:
        if bracket == "<" and "/" not in spelling:
            return f"<{spelling}>"
        fitting = [path for path in self._by_name[spelling.rpartition("/")[2]] if f"/{path}".endswith(f"/{spelling}")]
        return max(fitting, key=lambda path: len(os.path.commonpath([path, includer])), default=f"<{spelling}>")


def _unconditional_includes(text: bytes) -> Iterator[tuple[str, str]]:
    depth = 0
    for number, (keyword, negated, bracket, spelling) in enumerate(_DIRECTIVE.findall(b"\n" + text)):
        if keyword == b"if" and not (number == 0 and negated):  # The first #ifndef is the include guard.
            depth += 1
        elif keyword == b"endif":
            depth = max(depth - 1, 0)
        elif spelling and depth == 0:
            yield bracket.decode(), spelling.decode(errors="replace")
