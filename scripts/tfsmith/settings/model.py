"""Every setting and its type. Defaults are in config/defaults.toml, meanings in docs/settings.md."""

from pathlib import Path
from typing import Annotated, Literal, TypeVar

from msgspec import Meta, Struct

T = TypeVar("T")


def _text(pattern: str, expected: str, **extra: bool) -> Meta:
    return Meta(pattern=f"^(?:{pattern})$", description=expected, extra=extra)


# `extra` tells settings.coerce how to read a value, and settings.layers which lists grow.
Word = Annotated[str, _text(r"[a-z0-9][a-z0-9_.+*-]*", "a name", lower=True)]
Python = Annotated[str, _text(r"3\.[1-9]\d?t?", "a Python 3 minor version such as 3.11 or 3.14t", lower=True)]
Version = Annotated[str, _text(r"(\d+(\.\d+){0,3})?", "a version such as 9.3")]
CudaVersion = Annotated[str, _text(r"auto|none|\d+\.\d+(\.\d+)?", "auto, none or a version such as 12.8", lower=True)]
Capability = Annotated[
    str, _text(r"(\d\d?\.\d|(sm_|compute_)?\d{2,3})a?", "a capability such as 8.6, 86 or sm_86", lower=True)
]
Sha256 = Annotated[str, _text(r"([0-9a-f]{64})?", "64 hexadecimal digits", lower=True)]
Location = Annotated[str, _text(r"(?!-).*", "a URL or path that does not start with '-'", spaced=True)]
Ref = Annotated[str, _text(r"(?![-+])[^\s:*?\[\\~^]*", "a tag, branch or full commit id")]
Inside = Annotated[str, _text(r"(?!/)(?!(.*/)?\.\.(/|$)).+", "a relative path without '..'")]
Endpoint = Annotated[str, _text(r"((https?|grpcs?)://[^\s/]+\S*)?", "an http, https, grpc or grpcs URL")]
Header = Annotated[str, _text(r"[\w.-]+=.*", "NAME=VALUE", spaced=True)]
Growing = Annotated[tuple[T, ...], Meta(extra={"grows": True})]
Flags = Annotated[tuple[str, ...], Meta(extra={"grows": True, "shell": True})]


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Edit(Section, frozen=True):
    files: Inside
    pattern: str
    replace: str


class Dependency(Section, frozen=True):
    folder: Inside
    archive: Location
    sha256: Sha256
    for_tests: bool = False


class SourceSection(Section, frozen=True):
    url: Location
    ref: Ref
    path: Path | None
    archive: Location
    sha256: Sha256
    mirrors: tuple[Location, ...]
    dependencies: tuple[Dependency, ...]
    overlay: Path | None
    patches: Growing[Path]
    edits: Growing[Edit]
    regenerate_flatbuffers: bool


class BazelSection(Section, frozen=True):
    version: Version
    flags: Flags
    x86_64: Flags
    aarch64: Flags
    ppc64le: Flags
    startup: Flags


class Tools(Section, frozen=True):
    download: bool
    channel: Location
    bundle: Path | None
    pins: Path | None = None


class CudaSection(Section, frozen=True):
    version: tuple[CudaVersion, ...]
    capabilities: tuple[Capability, ...]
    cudnn: Version
    compiler: Literal["auto", "clang", "nvcc"]
    paths: tuple[Path, ...]
    tensorrt: bool


class Android(Section, frozen=True):
    ndk: Path | None
    api: Annotated[int, Meta(ge=1, le=999)]


class Selective(Section, frozen=True):
    models: tuple[Path, ...]
    custom_ops: tuple[Path, ...]
    delegated_ops: tuple[str, ...]
    keep_types: tuple[Literal["quantized", "float16"], ...]


class Sdk(Section, frozen=True):
    static: bool


class MaceSection(Section, frozen=True):
    model: Annotated[str, _text(r"([A-Za-z_][A-Za-z0-9_]*)?", "a model tag, which is a C++ name")]


class Features(Section, frozen=True):
    """None leaves the checkout's own default."""

    xla: bool | None
    mkl: bool | None
    nccl: bool | None
    xnnpack: bool | None
    gcp: bool | None
    aws: bool | None
    hdfs: bool | None


class WheelSection(Section, frozen=True):
    name: Annotated[str, _text(r"([A-Za-z0-9]([\w.-]*[A-Za-z0-9])?)?", "a Python package name")]
    repair: bool
    system_python: bool


class Package(Section, frozen=True):
    name: Annotated[str, _text(r"[a-z][a-z0-9+-]{0,62}[a-z0-9]", "2 to 64 lower-case letters, digits, + and -")]
    release: Annotated[int, Meta(ge=0)]
    maintainer: Annotated[str, _text(r"[^<>]{1,100} <[^<>\s]{1,100}@[^<>\s]{1,100}>", "Name <address>")]


class Speed(Section, frozen=True):
    levers: tuple[Word, ...]


class Cache(Section, frozen=True):
    size_gb: Annotated[float, Meta(ge=0)]


class Remote(Section, frozen=True):
    cache: Endpoint
    upload: bool
    executor: Endpoint
    instance: str
    trust_workers: bool
    headers: tuple[Header, ...]
    properties: tuple[Header, ...]


class Matrix(Section, frozen=True):
    exclude: tuple[Word, ...]


class Settings(Section, frozen=True):
    profile: str
    products: Annotated[tuple[Word, ...], Meta(min_length=1)]
    python: tuple[Python, ...]
    out: Path
    jobs: Annotated[int, Meta(ge=0, le=5000)]
    target: Word
    cpu: Word
    glibc: Annotated[str, _text(r"[a-z0-9.]+", "auto, system or a version such as 2.28", lower=True, decimal=True)]
    compiler: Annotated[str, _text(r"(?!-).+", "auto, hermetic, a compiler's name or its path")]
    mode: Literal["release", "debug", "asan", "ubsan"]
    mode_files: tuple[Annotated[str, _text(r".+", "a path", spaced=True)], ...]
    copts: Flags
    linkopts: Flags
    environment_flags: bool
    system_libs: tuple[Word, ...]
    source: SourceSection
    bazel: BazelSection
    tools: Tools
    cuda: CudaSection
    android: Android
    selective: Selective
    sdk: Sdk
    mace: MaceSection
    features: Features
    wheel: WheelSection
    package: Package
    matrix: Matrix
    speed: Speed
    cache: Cache
    remote: Remote
