"""Debian packages, packed by dpkg-deb."""

import gzip
import hashlib
from collections.abc import Iterator
from email.utils import format_datetime
from pathlib import Path

from tfsmith import data, home
from tfsmith.adapters import elf, host, process
from tfsmith.adapters.process import Command
from tfsmith.commands.package import requirements, stage
from tfsmith.commands.package.naming import DISTRIBUTIONS
from tfsmith.commands.package.stage import Tree
from tfsmith.engine import needs
from tfsmith.projects import files
from tfsmith.projects.package_tree import Layout

PROGRAMS = ("dpkg-deb", "dpkg-shlibdeps")


def layout(python: str, arch: str) -> Layout:
    triplet = DISTRIBUTIONS.architectures[arch]["triplet"]
    return Layout("usr", f"lib/{triplet}", "lib/python3/dist-packages", "share/doc", library_mode=0o644)


def describe(tree: Tree) -> None:
    identity = tree.inputs.identity
    version = f"{identity.version}-{identity.release.replace('_', '.')}"
    for part in tree.inputs.parts:
        _describe_part(tree, part, version)
    stage.seal(tree)


def commands(tree: Tree, out: Path) -> Iterator[Command]:
    for part in tree.inputs.parts:
        options = ["--root-owner-group", "-Zgzip", "-z3"]
        yield Command(["dpkg-deb", *options, "--build", tree.folder / part, out], env=tree.environment)


def _describe_part(tree: Tree, part: str, version: str) -> None:
    identity, root, documents = tree.inputs.identity, tree.folder / part, tree.licences(part)
    values = {"identity": identity, "package": identity.package(part), "version": version}
    files.write(documents / "copyright", data.render("package/copyright", **values))
    changelog = data.render("package/changelog", date=format_datetime(identity.date), **values)
    (documents / "changelog.Debian.gz").write_bytes(gzip.compress(changelog.encode(), mtime=0))

    relations = {"Depends": _libraries(tree, part), "Conflicts": identity.conflicts(part)}
    if part == "main":
        relations["Depends"] += [*_python(tree), *_modules(tree, False), *requirements.cuda_packages(identity)]
        relations["Recommends"] = list(_modules(tree, True))
    if part == "devel":
        relations["Depends"] += [f"{identity.package(p)} (= {version})" for p in tree.inputs.parts if p != part]
    contents = sorted(path for path in root.rglob("*") if path.is_file() and not path.is_symlink())
    control = data.render(
        "package/control",
        part=part,
        summary=DISTRIBUTIONS.summaries[part],
        architecture=DISTRIBUTIONS.architectures[identity.arch]["debian"],
        kilobytes=sum(path.stat().st_size // 1024 + 1 for path in contents),
        relations=relations,
        **values,
    )
    files.write(root / "DEBIAN/control", control)
    files.write(root / "DEBIAN/md5sums", "".join(f"{_md5(path)}  {path.relative_to(root)}\n" for path in contents))
    libraries = sorted(tree.at(part, tree.layout.lib).glob("*.so*"))
    if libraries:
        files.write(root / "DEBIAN/triggers", "activate-noawait ldconfig\n")
        names = [path.name.partition(".so.") for path in libraries]
        lines = [f"{name} {major} {values['package']} (= {version})\n" for name, _, major in names if major.isdigit()]
        if lines:
            files.write(root / "DEBIAN/shlibs", "".join(lines))


def _md5(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def _libraries(tree: Tree, part: str) -> list[str]:
    binaries = elf.binaries(tree.folder / part)
    if not binaries:
        return []
    if tree.inputs.identity.glibc or tree.inputs.identity.arch != host.ARCH:
        return _from_symbol_versions(tree.folder / part)
    with home.scratch() as scratch:
        files.write(scratch / "debian/control", "")  # it insists on one
        own = sorted({f"-l{binary.parent}" for binary in binaries})
        argv: process.Argv = ["dpkg-shlibdeps", "-O", "--ignore-missing-info", "--warnings=0", *own, *binaries]
        found = process.run(argv, cwd=scratch, env=tree.environment).strip().removeprefix("shlibs:Depends=")
    return found.split(", ") if found else []


def _from_symbol_versions(folder: Path) -> list[str]:
    """dpkg-shlibdeps knows only this machine's libraries."""
    found = needs.of(folder)
    packages = [f"libc6 (>= {found['glibc']})"] if "glibc" in found else []
    if "libstdc++" in found:
        release = DISTRIBUTIONS.debian["libstdcxx"].get(found["libstdc++"])
        packages.append(f"libstdc++6 (>= {release})" if release else "libstdc++6")
    return packages


def _python(tree: Tree) -> list[str]:
    python = tree.inputs.python
    return [f"python3 (>= {python}~)", f"python3 (<< 3.{int(python[2:]) + 1}~)"] if python else []


def _modules(tree: Tree, weak: bool) -> Iterator[str]:
    for need in (need for need in tree.needs() if need.weak == weak):
        name = DISTRIBUTIONS.debian["names"].get(need.name, f"python3-{need.name}")
        epoch = DISTRIBUTIONS.debian["epochs"].get(need.name, "")
        yield from [f"{name} ({sign.replace('<', '<<')} {epoch}{limit})" for sign, limit in need.bounds] or [name]
