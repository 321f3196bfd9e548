"""What ELF binaries are called and what they need."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tfsmith.adapters import process
from tfsmith.errors import BadInput, Failure

if TYPE_CHECKING:
    from elftools.elf.elffile import ELFFile


def binaries(folder: Path) -> list[Path]:
    def is_elf(path: Path) -> bool:
        with path.open("rb") as file:
            return file.read(4) == b"\x7fELF"

    return sorted(path for path in folder.rglob("*") if path.is_file() and not path.is_symlink() and is_elf(path))


def symbol_names(library: Path) -> bytes:
    """Gives the names, still mangled, of all that it exports and imports, each ended by a zero byte."""
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    with library.open("rb") as file, suppress(ELFError):
        section = ELFFile(file).get_section_by_name(".dynstr")
        if section:
            return bytes(section.data())
    raise Failure(f"{library.name} is not a Linux shared library")


def machine(binary: Path) -> tuple[str, bool]:
    """Gives the header's name for its processor, and whether Android's loader starts it."""
    with _opened(binary) as elf:
        return elf["e_machine"], any(part.data().startswith(b"/system/") for part in elf.iter_segments("PT_INTERP"))


class Imports(NamedTuple):
    libraries: list[str]
    versions: list[str]  # of the symbols that it takes from them, such as GLIBC_2.17


def imports(binary: Path) -> Imports:
    """Reads them from the file, so it may be for any machine."""
    from elftools.elf.dynamic import DynamicSection
    from elftools.elf.gnuversions import GNUVerNeedSection

    found = Imports([], [])
    with _opened(binary) as elf:
        for section in elf.iter_sections():
            if isinstance(section, DynamicSection):
                needed = section.iter_tags("DT_NEEDED")
                found.libraries.extend(tag.needed for tag in needed)  # type: ignore[attr-defined]
            elif isinstance(section, GNUVerNeedSection):
                found.versions.extend(version.name for _, versions in section.iter_versions() for version in versions)
    return found


def page_size(binary: Path) -> int:
    """Gives the largest memory page with which it can be loaded."""
    with _opened(binary) as elf:
        return min((int(segment["p_align"]) for segment in elf.iter_segments("PT_LOAD")), default=0)


@contextmanager
def _opened(binary: Path) -> Iterator["ELFFile"]:
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    try:
        with binary.open("rb") as file:
            yield ELFFile(file)
    except ELFError as error:
        raise BadInput(f"{binary} is not a compiled program: {error}") from None


def resolve(binary: Path) -> tuple[dict[str, Path | None], list[str]]:
    """Says where the host's loader finds each needed library, and the symbol versions that it lacks."""
    result = process.attempt(["ldd", binary], env={"PATH": process.SYSTEM_PATH})
    found = re.findall(r"^\s*(\S+) => (?:not found|(.+) \(0x\w+\))$", result.out, re.MULTILINE)
    versions = re.findall(r"version `(\S+)' not found", result.out + result.err)
    return {name: Path(path).resolve() if path else None for name, path in found}, sorted(set(versions))
