"""Fills a managed tree: sources, then the overlay, the patches and the edits."""

import logging
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tfsmith import digests, home
from tfsmith.adapters import archive, git
from tfsmith.errors import BadInput, Failure
from tfsmith.settings.model import Dependency, Edit, Settings, SourceSection
from tfsmith.source import bundle, flatbuffers
from tfsmith.source.checkout import Recognise

log = logging.getLogger(__name__)
DEBIAN_POOL = "pool/"
PARALLEL_ARCHIVES = 4


def git_url(source: SourceSection) -> str:
    local = os.path.expanduser(source.url)  # noqa: PTH111 - Path's raises on an unknown user
    return os.path.realpath(local) if os.path.exists(local) else source.url  # noqa: PTH110


def digests_of_changes(source: SourceSection) -> dict[str, str]:
    """Says what is done to the pinned sources, by name and in order."""
    for path in (source.overlay, *source.patches):
        if path and not (path.is_dir() if path == source.overlay else path.is_file()):
            raise BadInput(f"{path} does not exist", "Correct source.patches or source.overlay.")
    changes = [("overlay", digests.of_value(digests.of_tree(source.overlay)))] if source.overlay else []
    changes += [(patch.name, digests.of_file(patch)) for patch in source.patches]
    changes += [(f"edit of {edit.files}", digests.of_value(edit)) for edit in source.edits]
    if source.regenerate_flatbuffers:
        flatc = flatbuffers.version()
        changes.append((f"headers from {flatc}", digests.of_value(flatc)))
    return {f"{number}. {name}": digest for number, (name, digest) in enumerate(changes, 1)}


def download(name: str, sha256: str, settings: Settings) -> Path:
    def urls() -> list[str]:
        mirrors, offline = settings.source.mirrors, settings.tools.bundle
        if offline:
            if not bundle.archive(offline, sha256).exists():
                raise bundle.lacks(offline, name)
            return [str(bundle.archive(offline, sha256))]
        if "://" in name or Path(name).expanduser().exists():
            first = name if "://" in name else str(Path(name).expanduser())
            return [first, *(f"{mirror.rstrip('/')}/{name.rpartition('/')[2]}" for mirror in mirrors)]
        if not (mirrors or name.startswith(DEBIAN_POOL)):
            raise BadInput(f"the archive {name} does not exist")
        found = mirrors or archive.debian_mirrors()
        if not found:
            raise BadInput(
                f"no mirror to get {name} from: this machine's apt names no Debian archive",
                "Set source.mirrors to a Debian mirror's URL, or use --profile lite, which needs none.",
            )
        return [f"{mirror.rstrip('/')}/{name}" for mirror in found]

    return archive.download(sha256, urls)


def fill(tree: Path, settings: Settings, commit: str, recognise: Recognise) -> None:
    source = settings.source
    url = str(settings.tools.bundle / "git") if settings.tools.bundle else git_url(source)
    log.info("Preparing the source in %s", tree)

    with home.scratch() as scratch:
        parts = {scratch / str(number): each for number, each in enumerate(source.dependencies)}
        main = {tree: Dependency(".", source.archive, source.sha256)} if source.archive else {}
        _unpack(main | parts, settings)
        if not source.archive:
            git.export(url, commit, tree)
        for folder, dependency in parts.items():
            folder.replace(_writable(tree, dependency.folder))

    for name in digests.of_tree(source.overlay) if source.overlay else ():
        shutil.copy(Path(source.overlay or "", name), _writable(tree, name))
    recognise(tree)  # refuse a wrong tree before blaming a patch
    for patch in source.patches:
        git.apply(patch, tree)
    for edit in source.edits:
        _edit(tree, edit)
    if source.regenerate_flatbuffers:
        flatbuffers.regenerate(tree)


def _unpack(archives: dict[Path, Dependency], settings: Settings) -> None:
    """Unpacks each archive into its folder while later ones still download."""
    from multiprocessing.pool import ThreadPool

    # Ctrl-C does not wait for a ThreadPool's threads, as it does for an executor's, which write into the tree.
    with ThreadPool(PARALLEL_ARCHIVES) as downloader, ThreadPoolExecutor(PARALLEL_ARCHIVES) as unpacker:
        files = downloader.imap(lambda each: download(each.archive, each.sha256, settings), archives.values())
        jobs = [
            unpacker.submit(archive.unpack, file, each.archive, folder)
            for (folder, each), file in zip(archives.items(), files, strict=True)
        ]
        for job in jobs:
            job.result()


def _writable(tree: Path, name: str) -> Path:
    """A link in an archive or a repository must not lead a later write out of the tree."""
    path = tree / name
    if not path.resolve().is_relative_to(tree):
        raise Failure(f"{name} is a link that leads out of the source tree")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _edit(tree: Path, edit: Edit) -> None:
    matches = 0
    for path in sorted(path for path in tree.glob(edit.files) if path.is_file()):
        try:
            text, count = re.subn(edit.pattern, edit.replace, os.fsdecode(path.read_bytes()), flags=re.MULTILINE)
        except (re.error, IndexError) as error:
            raise BadInput(f"source.edits: {edit.pattern!r} or its replacement is invalid: {error}") from None
        if count:
            _writable(tree, str(path.relative_to(tree))).write_bytes(os.fsencode(text))
            matches += count
    if not matches:
        raise Failure(f"source.edits: {edit.pattern!r} matches nothing in {edit.files}", "Correct the edit or drop it.")
