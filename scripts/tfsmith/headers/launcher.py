"""Runs one compile with precompiled headers where that gives the same program, and else as Bazel gave it."""

import gc
import marshal
import os
import re
import sys

from tfsmith.headers import GUIDE, JOURNAL
from tfsmith.headers.command import Compile, Unserved
from tfsmith.headers.layers import Layer, Store, replaced
from tfsmith.headers.preprocessed import Preprocessed

Group = tuple[list[str], list["Group"]]  # headers, and the groups that can go on top of them
_DIRECTIVE = re.compile(rb"^[ \t]*#[ \t]*(if|endif|define|include)(.*)", re.MULTILINE)


def main() -> None:
    folder, *argv = sys.argv[1:]
    gc.disable()  # This process ends before its garbage matters.
    try:
        outcome = f"served with {_serve(Compile(argv), folder)}"
    except Exception as reason:  # Whatever went wrong, the build goes on without us.
        outcome = f"plain as {reason}"
    try:
        with open(f"{folder}/{JOURNAL}", "a") as journal:
            journal.write(f"{outcome}, after {sum(os.times()[:4]):.2f} s of CPU: {argv[-1]}\n")
    finally:
        if outcome.startswith("plain"):
            os.execvp(argv[0], argv)
        os._exit(0)


def _serve(compile: Compile, folder: str) -> str:
    with open(f"{folder}/{GUIDE}", "rb") as file:
        groups, edited = marshal.loads(file.read())
    if _is_edited(compile.source, edited):
        raise Unserved("it is edited")
    text = compile.preprocess_source()
    if text is None:
        raise Unserved("it does not preprocess")
    source = Preprocessed(text)
    # Nothing moves ahead of the user's own code, where it could hide a missing #include.
    edits = [each.start for each in source.inclusions if _is_edited(os.fsdecode(each.path), edited)]
    limit = min([source.code_starts, *edits])
    chain = _chain(groups, [each.path.decode() for each in source.inclusions if each.end < limit])
    store = Store(folder, compile)
    paths = {inclusion.path for inclusion in source.inclusions}
    best: list[Layer] = []
    for defines in dict.fromkeys([_early_defines(compile.source), b""]):
        if len(best) < len(chain):
            best = max(best, _fitting(source, store.layers(chain, defines, paths), limit), key=len)
    while best and not store.precompiled(best):
        best = _fitting(source, best[:-1], limit)
    removed = replaced(source, best, limit)
    if not removed:
        raise Unserved("it shares no headers")
    rest = source.without(removed)
    if not compile.finish(rest, store.precompiled(best)):
        raise Unserved("it fails with shared headers")
    return f"{len(best)} of {len(chain)} layers, {len(rest)} of {len(text)} bytes parsed"


def _is_edited(path: str, edited: dict[str, set[str]]) -> bool:
    """Bazel shows a file through links. `edited` has the real paths by file name, so that few need resolving."""
    name = path.rpartition("/")[2]
    return name in edited and os.path.realpath(path) in edited[name]


def _chain(groups: list[Group], paths: list[str]) -> list[list[str]]:
    """Follows, level by level, the first group whose every header the compile reads."""
    by_name: dict[str, list[str]] = {}
    for path in paths:
        by_name.setdefault(path.rpartition("/")[2], []).append(f"/{path}")

    def is_read(header: str) -> bool:
        return any(path.endswith(f"/{header}") for path in by_name.get(header.rpartition("/")[2], ()))

    chain = []
    while group := next((group for group in groups if all(map(is_read, group[0]))), None):
        chain.append(group[0])
        groups = group[1]
    return chain


def _early_defines(source: str) -> bytes:
    """The macros that a source always sets ahead of an #include, such as EIGEN_USE_THREADS. This is only a guess."""
    with open(source, "rb") as file:
        directives = _DIRECTIVE.findall(file.read())
    depth, defines, early = 0, b"", b""
    for name, rest in directives:
        depth += (name == b"if") - (name == b"endif")
        if name == b"define" and depth == 0 and re.fullmatch(rb"\s+\w+(\s+\d+)?\s*(//.*)?", rest):
            defines += b"#define" + rest + b"\n"
        elif name == b"include" and not re.search(rb'\.(inc|def)"', rest):
            early = defines
    return early


def _fitting(source: Preprocessed, layers: list[Layer], limit: int) -> list[Layer]:
    while layers and replaced(source, layers, limit) is None:
        layers = layers[:-1]
    return layers
