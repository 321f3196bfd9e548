"""manifest.json: what an artifact is, what it was made from, and how it was checked."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from tfsmith import digests, home

NAME = "manifest.json"


class Check(Struct, frozen=True):
    name: str
    status: Literal["passed", "failed", "not runnable"]
    detail: str = ""


class Origin(Struct, frozen=True, omit_defaults=True):
    kind: Literal["git", "archive", "checkout", "wheel"]
    location: str
    ref: str = ""
    commit: str = ""
    sha256: str = ""
    dependencies: dict[str, str] = {}  # archive: SHA-256


class Cpu(Struct, frozen=True):
    target: str
    flags: tuple[str, ...]


class Manifest(Struct, frozen=True, kw_only=True):
    format: Literal[1] = 1
    product: str
    variant: str = ""  # tells apart builds of one product in one cell
    profile: str
    cell: str
    version: str
    arch: str
    target: str = "host"
    python: str  # empty where the product does not depend on it
    cuda: str  # the exact version, or "none"
    cpu: Cpu
    source: Origin
    source_time: int = 0  # seconds since 1970; dates the packages
    patches: dict[str, str]  # name: SHA-256, in the order applied
    tools: dict[str, str]
    flags: tuple[str, ...]  # the lines of the Bazel rc file, less those about this machine
    operators: tuple[str, ...] = ()  # of a selective library
    models: tuple[str, ...] = ()  # the files that it was made for, which its checks run
    runtime_packages: tuple[str, ...] = ()  # to install beside a wheel
    inputs: dict[str, str]  # a digest for each thing whose change calls for a rebuild
    actions: dict[str, int] = {}  # of the Bazel call, by how they ran
    checks: tuple[Check, ...] = ()
    files: dict[str, str] = {}  # path: SHA-256, or `-> target` for a link


def read(folder: Path) -> Manifest | None:
    return home.load(folder / NAME, Manifest)


def files(folder: Path) -> dict[str, str]:
    return {name: digest for name, digest in digests.of_tree(folder).items() if name != NAME}


def damaged(folder: Path, manifest: Manifest) -> list[str]:
    found = files(folder)
    return [name for name, digest in manifest.files.items() if found.get(name) != digest]
