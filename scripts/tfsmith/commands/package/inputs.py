"""Chooses what to package: one cell's products in dist/, or a wheel."""

import re
import zipfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from packaging.utils import parse_wheel_filename

from tfsmith import digests
from tfsmith.checks import wheels
from tfsmith.commands.package import naming
from tfsmith.commands.package.naming import DISTRIBUTIONS, Identity
from tfsmith.engine import manifest
from tfsmith.engine.manifest import Manifest
from tfsmith.errors import BadInput
from tfsmith.projects import table
from tfsmith.projects.build import cell_id
from tfsmith.settings.model import Settings
from tfsmith.settings.target import HOST
from tfsmith.toolchain import glibc

_CHOOSE = "Choose one with --build FOLDER, --target, --variant, --python and --cuda."


@dataclass(frozen=True)
class Inputs:
    identity: Identity
    products: dict[str, Path]  # a wheel, or an SDK's folder
    python: str
    label: str  # names the output folder, and differs between builds

    @property
    def parts(self) -> list[str]:
        return parts_of(self.products)


def parts_of(products: Collection[str]) -> list[str]:
    held = {part for name, product in table.products().items() if name in products for part in product.parts}
    return sorted(held, key=list(DISTRIBUTIONS.summaries).index)


def _manifests(folders: Iterable[Path]) -> dict[Path, Manifest]:
    return {folder: made for folder in sorted(folders) if (made := manifest.read(folder))}


def _architecture(platform: str, subject: Path) -> str:
    """`platform` is a wheel's tag or a target's name, which both end with the architecture."""
    known = [arch for arch in DISTRIBUTIONS.architectures if platform.endswith(arch)]
    if "linux" not in platform:
        raise BadInput(f"cannot package {subject}: it is for {platform}, not Linux")
    if not known:
        fix = f"Packages are made for {', '.join(DISTRIBUTIONS.architectures)}."
        raise BadInput(f"cannot package {subject}: it is for {platform}", fix)
    return known[0]


def _identify(made: list[Manifest], settings: Settings) -> Identity:
    first = made[0]
    tuning = max(naming.tuning(each.cpu.target, each.flags) for each in made)
    cuda = min(each.cuda for each in made)  # a number before "none"
    return Identity(
        settings.package,
        first.version,
        first.source_time,
        naming.revision(first.source),
        cuda,
        tuning,
        arch=first.arch,
        glibc=first.glibc,
        variant=first.variant,
        operators=first.operators,
    )


def from_dist(settings: Settings, build: str | None, flagged: set[str], *, variant: str | None, tuned: bool) -> Inputs:
    """`flagged` holds the settings given on the command line; only those choose among builds."""

    def wanted(made: Manifest) -> bool:
        cudas = {cell_id("", version) for version in settings.cuda.version}
        if not table.owner(made.product).has_cuda:
            cudas.add("cpu")
        choices = {
            "profile": made.profile == settings.profile,
            "source.ref": made.source.ref == settings.source.ref,
            "source.path": made.source.location == str(settings.source.path),
            "cpu": settings.cpu in ("auto", made.cpu.target),
            "glibc": settings.glibc in ("auto", made.glibc or glibc.SYSTEM),
            "python": made.python in ("", *settings.python),
            "cuda.version": not cudas.isdisjoint({"auto", cell_id("", made.cuda)}),
        }
        if made.settings.get("mode", "release") != settings.mode:
            return False
        return made.target == settings.target and all(fits for key, fits in choices.items() if key in flagged)

    everything = _manifests(Path(build).glob("*/*") if build else settings.out.glob("*/*/*"))
    found = {folder: made for folder, made in everything.items() if parts_of([made.product]) and wanted(made)}
    found = _of_variant(found, variant, settings.selective.models)
    if not everything:
        raise BadInput(f"{build or settings.out} holds no build to package", "Run `inv build`, or pass --wheel FILE.")
    if not found:
        raise BadInput(
            f"{build or settings.out} holds no such build to package. It has:{_listing(everything)}", _CHOOSE
        )
    if not tuned:  # with no portable build, the caller says why a tuned one is refused
        portable = {folder.parents[1] for folder, made in found.items() if made.cpu.target == "portable"}
        found = {folder: made for folder, made in found.items() if folder.parents[1] in portable} or found
    _require_one_build(found)
    for folder, made in found.items():
        _architecture(f"linux-{made.arch}" if made.target == HOST else made.target, folder)
        damaged = manifest.damaged(folder, made)
        if damaged:
            raise BadInput(f"{folder / damaged[0]} is not as it was built", "Build it again.")
    products = {made.product: manifest.wheel(folder, made) if made.python else folder for folder, made in found.items()}
    python, identity = max(made.python for made in found.values()), _identify(list(found.values()), settings)
    top, cell = min(found).absolute().parents[1].name, cell_id(python, identity.cuda, settings.target)
    return Inputs(identity, products, python, f"{top}/{cell}")


def _of_variant(found: dict[Path, Manifest], name: str | None, models: Sequence[Path]) -> dict[Path, Manifest]:
    """Where neither a name nor models ask for a selective build, a full one is taken before it."""

    def is_for_the_models(made: Manifest) -> bool:
        return all(any(map(Path(model).is_relative_to, models)) for model in made.models)

    selective = {folder: made for folder, made in found.items() if made.variant}
    if name:
        return {folder: made for folder, made in selective.items() if made.variant == name}
    if models:
        return {folder: made for folder, made in selective.items() if is_for_the_models(made)}
    return {folder: made for folder, made in found.items() if not made.variant} or selective


def _listing(folders: Iterable[Path]) -> str:
    return "".join(f"\n  {folder}" for folder in folders)


def _require_one_build(found: Mapping[Path, Manifest]) -> None:
    made, listing = found.values(), _listing(found)
    choices = (
        {folder.parents[1] for folder in found},
        {each.python for each in made if each.python},
        {each.variant for each in made},
        {each.cuda for each in made if each.cuda != "none" or table.owner(each.product).has_cuda},
    )
    if any(len(values) > 1 for values in choices) or len({each.product for each in made}) < len(made):
        raise BadInput(f"there are several builds:{listing}", _CHOOSE)
    sources = {(each.version, naming.revision(each.source), *each.patches.values()) for each in made}
    named_files = {item for each in made for item in each.named_files.items()}
    if len({each.glibc for each in made}) > 1:
        raise BadInput(f"these were built for different glibcs:{listing}", "Build them again, or remove the stale.")
    if len(sources) > 1 or len(dict(named_files)) < len(named_files):
        raise BadInput(f"these were built from different sources:{listing}", "Build them again, or remove the stale.")


def from_wheel(wheel: Path, settings: Settings) -> Inputs:
    if not wheel.is_file():
        raise BadInput(f"--wheel {wheel} is not a file")
    product, digest = table.product_of(wheel).name, digests.of_file(wheel)
    _, version, _, tags = parse_wheel_filename(wheel.name)
    platform = min(tag.platform for tag in tags)
    arch = _architecture(platform, wheel)
    # A copy of a wheel that we built is still that build.
    known = _manifests([wheel.parent, *settings.out.glob("*/*/*")]).values()
    ours = [made for made in known if digest in made.files.values()]
    if ours:
        identity = _identify(ours, settings)
    else:
        try:
            with zipfile.ZipFile(wheel) as archive:
                newest = datetime(*max(entry.date_time for entry in archive.infolist()), tzinfo=UTC)
                info = b"".join(archive.read(name) for name in archive.namelist() if name.endswith("/build_info.py"))
        except (ValueError, *wheels.UNREADABLE) as error:
            raise BadInput(f"{wheel} is damaged: {error}") from None
        cuda = re.search(r"cuda_version\W+(\d+\.\d+)", info.decode(errors="replace"))
        tuning = "" if platform.startswith("manylinux") else naming.UNKNOWN_CPU
        time, revision = int(newest.timestamp()), f"whl{digest[:8]}"
        identity = Identity(settings.package, str(version), time, revision, cuda[1] if cuda else "none", tuning, arch)
    return Inputs(identity, {product: wheel}, wheels.python_of(wheel), f"{wheel.stem}-{digest[:8]}")
