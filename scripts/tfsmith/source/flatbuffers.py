"""Writes a tree's checked-in FlatBuffers headers again, since each asserts the version of its flatc."""

import logging
import re
import shutil
from pathlib import Path

from tfsmith import home
from tfsmith.adapters import process
from tfsmith.errors import Failure

log = logging.getLogger(__name__)
SUFFIX = "_generated.h"
# Headers were made with different options, and each option leaves its mark.
_OPTIONS = {"--gen-object-api": "UnPack(", "--gen-compare": "operator==(", "--scoped-enums": "enum class "}


def version() -> str:
    if not shutil.which("flatc"):
        raise Failure(
            "source.regenerate_flatbuffers needs flatc, which is not on PATH",
            "Install flatbuffers-compiler with the system's package manager.",
        )
    return process.run(["flatc", "--version"]).strip()


def regenerate(tree: Path) -> None:
    # One without a schema beside it only includes another.
    headers = [path for path in sorted(tree.rglob(f"*{SUFFIX}")) if not path.is_symlink()]
    schemas = {
        header: schema
        for header in headers
        for extension in (".proto", ".fbs")
        if (schema := header.with_name(header.name.removesuffix(SUFFIX) + extension)).is_file()
    }
    if not schemas:
        raise Failure(f"source.regenerate_flatbuffers: no *{SUFFIX} has a schema beside it", "Unset it.")
    log.info("Regenerating %d FlatBuffers headers", len(schemas))
    for header, schema in schemas.items():
        old = header.read_text(errors="replace")
        options = [option for option, mark in _OPTIONS.items() if mark in old]
        with home.scratch() as scratch:
            if schema.suffix == ".proto":
                # From a schema that only forwards to another, flatc would make an empty header.
                forward = re.search(r'^import public "(.+)";\s*\Z', schema.read_text(), re.MULTILINE)
                if forward:
                    schema = tree / forward[1]
                process.run(["flatc", "--proto", "-I", ".", "-o", scratch, schema], cwd=tree)
                schema = scratch / f"{schema.stem}.fbs"
                # As upstream's genrule does, so that these types do not collide with protobuf's.
                schema.write_text(re.sub(r"\btflite\.proto\b", "tflite", schema.read_text()))
            common = ["--cpp", "--no-union-value-namespacing", "-I", "."]
            process.run(["flatc", *common, *options, "-o", header.parent, schema], cwd=tree)
