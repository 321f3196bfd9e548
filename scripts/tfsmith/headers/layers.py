"""Precompiled headers, each on top of the one before, made by the first compile that needs them."""

import fcntl
import hashlib
import marshal
import os
import re

from tfsmith.headers import PRECOMPILED
from tfsmith.headers.command import Compile
from tfsmith.headers.preprocessed import Identity, Inclusion, Preprocessed
from tfsmith.headers.room import make_room

# Clang misreads a chain of more than five files, so deeper layers are parsed again on top of the third.
LONGEST_CHAIN = 4

# A layer: the name of its files, then the paths, inclusions and C typedefs that it holds.
Layer = tuple[str, list[bytes], list[Identity], list[bytes]]


def _digest(*values: object) -> str:
    return hashlib.sha1(repr(values).encode()).hexdigest()


def _write(path: str, content: bytes) -> None:
    partial = f"{path}.{os.getpid()}"
    with open(partial, "wb") as file:
        file.write(content)
    os.replace(partial, path)


class Store:
    def __init__(self, folder: str, compile: Compile) -> None:
        self.folder = folder
        self.compile = compile

    def layers(self, groups: list[list[str]], defines: bytes, paths: set[bytes]) -> list[Layer]:
        """What these groups of headers hold under this compile's flags. `paths` are the files that it reads."""
        compile = self.compile
        record = f"{self.folder}/{_digest(groups, defines, compile.driver, compile.code, compile.macros)}.layers"
        if not os.path.exists(record):
            _write(record, marshal.dumps(self._read(groups, defines)))
        with open(record, "rb") as file:
            layers: list[Layer] = marshal.loads(file.read())
        if all(paths.issuperset(path for path, _ in layer[2]) for layer in layers):
            return layers
        return self._read(groups, defines)  # The record may come from a compile with another search path.

    def _read(self, groups: list[list[str]], defines: bytes) -> list[Layer]:
        includes = ["".join(f'#include "{header}"\n' for header in group).encode() for group in groups]
        text = self.compile.preprocess(defines + b"tfsmith_layer\n".join([*includes, b""])) or b""
        layers: list[Layer] = []
        name = _digest(self.compile.driver, self.compile.code)
        for part in re.split(rb"\ntfsmith_layer(?=\n)", text)[:-1]:
            part = b"\n# " + part.partition(b"\n# ")[2] + b"\n"
            content = Preprocessed(part)
            if content.open_scope:
                break
            # Without the lines of our own list, equal headers give an equal file.
            part = re.sub(rb'\n# \d+ "<(stdin|built-in)>"( 2)?( 3)?\n+', rb'\n# 1 "<\1>"\2\3\n', part)
            name = _digest(name, hashlib.sha1(part).digest())
            if not os.path.exists(f"{self.folder}/{name}.h"):
                _write(f"{self.folder}/{name}.h", part)
            found = content.inclusions
            identities = [inclusion.identity for inclusion in found if inclusion.identity]
            typedefs = [typedef for inclusion in found for typedef in inclusion.typedefs]
            layers.append((name, [inclusion.path for inclusion in found], identities, typedefs))
        return layers

    def precompiled(self, layers: list[Layer]) -> str:
        """The file that holds these layers; empty if they do not compile. Whoever needs it next waits for it."""
        below = layers[: min(len(layers), LONGEST_CHAIN) - 1]
        parent = self.precompiled(below) if below else ""
        if below and not parent:
            return ""
        # It lies inside its parent's folder, so that it cannot outlive the file that it was made on.
        folder = f"{os.path.dirname(parent) or self.folder}/{layers[-1][0]}"
        path, failed = f"{folder}/{PRECOMPILED}", f"{folder}/failed"
        if not os.path.exists(path):
            with open(f"{self.folder}/{layers[-1][0]}.h", "rb") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                is_settled = os.path.exists(path) or os.path.exists(failed)
                if not is_settled and not self._make(folder, layers[len(below) :], parent):
                    _write(failed, b"")
        if not os.path.exists(path):
            return ""
        os.utime(path)
        return path

    def _make(self, folder: str, layers: list[Layer], parent: str) -> bool:
        make_room(self.folder)
        os.makedirs(folder, exist_ok=True)
        _write(f"{folder}/list", "".join(f'#include "{self.folder}/{layer[0]}.h"\n' for layer in layers).encode())
        return self.compile.precompile(f"{folder}/list", f"{folder}/{PRECOMPILED}", parent)


def replaced(source: Preprocessed, layers: list[Layer], limit: int) -> list[Inclusion] | None:
    """The outermost inclusions that the layers stand for, all before `limit`; None unless their texts are the same."""
    paths = {path for layer in layers for path in layer[1]}
    readings: dict[bytes, int] = {}
    for inclusion in source.inclusions:
        if inclusion.filled:
            readings[inclusion.path] = readings.get(inclusion.path, 0) + 1
    outermost: list[Inclusion] = []
    inside: list[Inclusion] = []
    for inclusion in source.inclusions:
        if outermost and inclusion.start < outermost[-1].end:
            inside.append(inclusion)
        # A file that is read more than once belongs to each file that includes it.
        elif inclusion.filled and inclusion.path in paths and readings[inclusion.path] == 1 and not inclusion.scope:
            outermost.append(inclusion)
            inside.append(inclusion)
    identities = sorted(inclusion.identity for inclusion in inside if inclusion.identity)
    if identities != sorted(identity for layer in layers for identity in layer[2]):
        return None
    typedefs = {typedef for layer in layers for typedef in layer[3]}
    needed = {typedef for inclusion in inside for typedef in inclusion.typedefs}
    declared = {typedef for inclusion in source.inclusions for typedef in inclusion.typedefs}
    if not needed <= typedefs <= declared or (outermost and outermost[-1].end > limit):
        return None
    return outermost
