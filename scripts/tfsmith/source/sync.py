"""Resolves the source settings to a tree on disk."""

import logging
import os
import re
from dataclasses import dataclass
from pathlib import Path

from msgspec import structs

from tfsmith import data, digests, home
from tfsmith.adapters import contents, git
from tfsmith.engine.manifest import Provenance
from tfsmith.engine.workspace import is_source
from tfsmith.errors import BadInput
from tfsmith.redaction import redact, without_user
from tfsmith.settings.model import Settings
from tfsmith.source import bundle, managed, prepare, repository
from tfsmith.source.checkout import Checkout, Recognise

log = logging.getLogger(__name__)
_PARTIAL = ".tfsmith-partial"


@dataclass(frozen=True)
class Source:
    checkout: Checkout
    provenance: Provenance
    label: str  # names its folder in dist/, and differs between sources
    key: str  # covers all of a managed tree's content
    patches: dict[str, str]

    @property
    def managed(self) -> bool:
        return self.provenance.kind != "checkout"

    def provenance_now(self) -> Provenance:
        """The user may edit their own checkout at any time."""
        return self.provenance if self.managed else own_provenance(self.checkout.root)


def sync(settings: Settings, recognise: Recognise, *, move: bool = False) -> Source:
    """Only `move` asks the remote again where a ref points."""
    if settings.tools.bundle:
        bundle.open_index(settings.tools.bundle)
        settings = structs.replace(settings, source=bundle.buildable_part(settings.source, settings.tools.bundle))
    wanted = settings.source
    if wanted.path:
        return _own_checkout(settings, recognise(wanted.path))
    dependencies = {redact(each.archive): each.sha256 for each in wanted.dependencies}
    if wanted.archive:
        provenance = Provenance("archive", redact(wanted.archive), sha256=wanted.sha256, dependencies=dependencies)
    else:
        ref = wanted.ref or "HEAD"
        url = prepare.git_url(wanted)
        commit = _commit(url, ref, move, settings.tools.bundle)
        provenance = Provenance("git", redact(url), ref, commit, dependencies=dependencies)

    changes = prepare.digests_of_changes(wanted)
    key = digests.of_value(provenance.commit or provenance.sha256, wanted.dependencies, list(changes.values()))
    tree = home.area("sources") / key[:16]
    managed.ensure(tree, lambda: prepare.fill(tree, settings, provenance.commit, recognise))
    checkout = recognise(tree)
    if wanted.archive:
        label = label_of(checkout.version, wanted.sha256, usual=wanted.archive.startswith(prepare.DEBIAN_POOL))
    else:
        upstream = provenance.location == data.table("defaults")["source"]["url"]
        label = label_of(provenance.ref, (without_user(url), provenance.ref), usual=upstream)
    return Source(checkout, provenance, label, key, changes)


def source_time(source: Source, settings: Settings) -> int:
    """Says when the commit was made. Without one, it gives the date of the tree's licence file."""
    commit = source.provenance.commit
    if not commit:
        return max((int(path.stat().st_mtime) for path in source.checkout.root.glob("LICENSE")), default=0)
    url = str(settings.tools.bundle / "git") if settings.tools.bundle else prepare.git_url(settings.source)
    return home.remember(("commit time", commit), int, lambda: git.commit_time(commit, url, settings.source.path))


def _commit(url: str, ref: str, move: bool, offline: Path | None) -> str:
    if offline:
        commits = bundle.open_index(offline).commits
        by_ref = commits.get(redact(url)) or commits.get(without_user(url), {})  # release 0.1 hid only the user
        bundled = by_ref.get(ref)
        if not bundled:
            raise bundle.lacks(offline, f"{ref} of {url}")
        return bundled
    pin = home.fact_file("commit", without_user(url), ref)
    commit = home.load(pin, str)
    if commit is None or move:
        log.info("Fetching %s from %s", ref, url)
        commit = git.fetch(url, ref)
        home.save(pin, commit)
    return commit


def _own_checkout(settings: Settings, checkout: Checkout) -> Source:
    path, wanted = checkout.root, settings.source
    if wanted.overlay or wanted.patches or wanted.edits or wanted.regenerate_flatbuffers:
        log.info("%s is built as it is: patches, edits and regenerated headers go only onto managed copies", path)
    label = label_of(f"local-{path.name}", os.fsencode(path).hex(), usual=False)
    return Source(checkout, own_provenance(path), label, "", {})


def own_provenance(path: Path) -> Provenance:
    """Describes the user's checkout as it is now, edits included."""
    commit, tag = git.describe(path)
    if commit:
        changed = [path / name for name in git.changed_files(path) if is_source(name.partition("/")[0])]
    else:
        changed = [entry for entry in path.iterdir() if is_source(entry.name) and entry.name != ".git"]
    files = []
    for entry in changed:
        name = str(entry.relative_to(path))
        if entry.is_dir():  # for git, a submodule or a link
            files += [(f"{name}/{inner}", file.path) for inner, file in digests.walk(entry, {".git", str(home.root())})]
        else:
            files.append((name, str(entry)))
    return Provenance("checkout", str(path), tag, commit, edits=contents.of_files(path, files) if changed else "")


def require_outside(settings: Settings) -> None:
    if settings.source.path and settings.out.is_relative_to(settings.source.path):
        raise BadInput(f"{settings.out} is inside --source, which is never written to", "Pass --out another folder.")


def label_of(name: str, identity: object, *, usual: bool) -> str:
    slug = re.sub(r"[^A-Za-z0-9._-]+", "-", name)[:48]
    return slug if usual and slug == name else f"{slug}-{digests.of_value(identity)[:6]}"


def export(source: Source, settings: Settings, folder: Path) -> None:
    """Copies a managed tree, as a git repository with one commit."""
    if not source.managed:
        raise BadInput("--to exports a managed source, and --source is your own tree already")
    if folder.exists() and (not folder.is_dir() or any(path.name != _PARTIAL for path in folder.iterdir())):
        raise BadInput(f"{folder} is not an empty folder", "tfsmith never overwrites your work. Name a new one.")
    if folder.is_relative_to(source.checkout.root):
        raise BadInput(f"{folder} is inside the managed copy", "Name a folder of your own.")
    # A folder that exists is filled and not replaced, since a shell may be in it.
    existed = folder.exists()
    partial = folder / _PARTIAL if existed else folder.with_name(f".{folder.name}{_PARTIAL}")
    try:
        home.remove(partial)
        home.copy_tree(source.checkout.root, partial)
        repository.create(partial, f"Import {source.label}", source_time(source, settings))
        if existed:
            for path in list(partial.iterdir()):
                path.rename(folder / path.name)
        else:
            partial.rename(folder)
    finally:
        home.remove(partial)
