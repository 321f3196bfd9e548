"""Reduces libnd4j's header of operators with the C++ preprocessor."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from tfsmith import home
from tfsmith.adapters import process
from tfsmith.errors import BadInput
from tfsmith.models import nd4j


def command(header: Path, includes: Sequence[Path], names: Sequence[str]) -> process.Command:
    if not header.is_file():
        raise BadInput(f"--header: {header} is not a file")
    missing = [folder for folder in includes if not folder.is_dir()]
    if missing:
        raise BadInput(f"--include: {missing[0]} is not a folder")
    try:
        compiler = shlex.split(os.environ.get("CXX", "")) or ["c++"]
    except ValueError as error:
        raise BadInput(f"CXX: {error}") from None
    folders = [f"-I{folder.absolute()}" for folder in includes]
    options = ["-E", "-P", "-x", "c++", "-std=c++11", *nd4j.defines(names), *folders]
    return process.Command([*compiler, *options, header.absolute()])


def preprocess(preprocessor: process.Command) -> bytes:
    with home.scratch() as scratch:
        process.run([*preprocessor.argv, "-o", scratch / "header"])
        return (scratch / "header").read_bytes()
