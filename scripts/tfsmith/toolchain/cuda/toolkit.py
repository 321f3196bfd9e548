"""CUDA toolkits on this machine and the libraries that go with them, with versions from their own files."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tfsmith import digests
from tfsmith.adapters import host
from tfsmith.toolchain.cuda import versions
from tfsmith.toolchain.cuda.catalogue import cuda_catalogue

_TARGET = "[as]*" if host.ARCH == "aarch64" else host.ARCH  # NVIDIA says aarch64 for a Jetson, and sbsa for a server


@dataclass(frozen=True)
class Part:
    """A part is cuDNN, cuBLAS or the like."""

    prefix: Path
    version: str  # empty for those that come with the toolkit
    headers: Path  # the folder
    libraries: Path
    files: tuple[Path, ...]


@dataclass(frozen=True)
class Toolkit:
    root: Path
    version: str
    headers: Path  # the folder

    @staticmethod
    def at(root: Path) -> "Toolkit | None":
        # Conda's packages keep the headers under targets/, and share include/ with other packages.
        headers = _glob(root.resolve(), [f"targets/{_TARGET}-linux/include/cuda.h", "include/cuda.h"])
        number = _macro(headers[0], "CUDA_VERSION") if headers else ""
        # Upstream rejects Debian's packages, which spread the toolkit over /usr.
        if not (number and (root / "bin/nvcc").is_file()) or root.resolve() == Path("/usr"):
            return None
        series = f"{int(number) // 1000}.{int(number) % 1000 // 10}"
        exact = re.search(rf'"cuda"\s*:\s*\{{[^}}]*"version"\s*:\s*"({series}\.\d+)', _text(root / "version.json"))
        return Toolkit(root.resolve(), exact[1] if exact else series, headers[0].parent)

    def __str__(self) -> str:
        return f"{self.version} in {self.root}"

    def newest_host(self, family: str) -> int | None:
        """Gives the last major version of GCC or Clang that its nvcc takes."""
        pattern = r"#if __GNUC__ (>=?) *(\d+)" if family == "gcc" else r"#if \(__clang_major__ (>=?) *(\d+)"
        limit = re.search(pattern, _text(self.headers / "crt/host_config.h"))
        return int(limit[2]) - (limit[1] == ">=") if limit else None

    def library_folders(self) -> list[Path]:
        return _glob(self.headers.parent, ["lib64", "lib"])

    def fingerprint(self, parts: Iterable[Part]) -> str:
        folders = [self.root / "bin", self.root / "nvvm", self.headers, *self.library_folders()]
        files = [f"{parent}/{name}" for folder in folders for parent, _, names in os.walk(folder) for name in names]
        return fingerprint(self.version, [*files, *(path for part in parts for path in part.files)])


def fingerprint(version: str, files: Iterable[str | Path]) -> str:
    """It goes by size and date: hashing gigabytes would slow every build that has nothing to do."""
    seen = []
    for path in sorted(map(str, files)):
        with suppress(OSError):  # a dangling link
            status = os.stat(path)  # noqa: PTH116 - thousands of calls, and Path is slow
            seen.append((path.rpartition("/")[2], status.st_size, status.st_mtime_ns))
    return digests.of_value(version, seen)[:16]


def installed(paths: Sequence[Path]) -> list[Toolkit]:
    """Gives those in `paths`, or if there is none, in the usual places."""
    found = list(filter(None, map(Toolkit.at, paths))) or filter(None, map(Toolkit.at, _usual_roots()))
    return list(dict.fromkeys(found))


def _usual_roots() -> Iterator[Path]:
    yield from (Path(os.environ[name]) for name in ("CUDA_HOME", "CUDA_PATH") if os.environ.get(name))
    nvcc = shutil.which("nvcc")
    if nvcc:
        yield Path(nvcc).resolve().parent.parent
    yield from _glob(Path("/"), cuda_catalogue().search["toolkits"])


def parts(name: str, prefixes: Iterable[Path], wanted: str = "") -> Iterator[Part]:
    """Gives each prefix's copy that has both header and library, where upstream's search would look."""
    search, spec = cuda_catalogue().search, cuda_catalogue().parts[name]
    for prefix in dict.fromkeys(prefixes):
        for header in _glob(prefix, (str(Path(folder, spec.header)) for folder in search["headers"])):
            numbers = (_macro(header, f"{spec.macros}_{n}(?:_VERSION)?") for n in ("MAJOR", "MINOR", "PATCH(?:LEVEL)?"))
            version = ".".join(filter(None, numbers)) if spec.macros else ""
            major = f".{version.partition('.')[0]}" if version else ""
            library = f"lib{spec.library}.so{major}*"
            libraries = _glob(prefix, (str(Path(folder, library)) for folder in search["libraries"]))
            if libraries and (version or not spec.macros) and versions.matches(version, wanted):
                headers = header.parents[spec.header.count("/")]
                files = (*header.parent.glob(f"{header.name[:5]}*"), *libraries)
                yield Part(prefix, version, headers, libraries[0].parent, files)


def matching(paths: Sequence[Path], cuda: str) -> list[Toolkit]:
    return [each for each in installed(paths) if versions.matches(each.version, cuda)]


def library_folders(paths: Sequence[Path], cuda: str) -> list[Path]:
    """Gives the folders that a wheel which was built with a local toolkit loads its libraries from."""
    toolkits = matching(paths, cuda)
    prefixes = [*(path for path in paths if not Toolkit.at(path)), *(each.root for each in toolkits)]
    found = [part.libraries for name in cuda_catalogue().parts for part in parts(name, prefixes)]
    return list(dict.fromkeys([*found, *(folder for each in toolkits for folder in each.library_folders())]))


def _glob(base: Path, patterns: Iterable[str]) -> list[Path]:
    return [path for pattern in patterns for path in sorted(base.glob(pattern))]


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


def _macro(header: Path, name: str) -> str:
    found = re.search(rf"#\s*define\s+{name}\s+(\d+)", _text(header))
    return found[1] if found else ""
