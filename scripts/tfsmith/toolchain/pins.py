"""The exact package files that each tool was installed from, so that it is installed from the same ones again."""

from collections.abc import Callable

from msgspec import Struct

from tfsmith import digests, home
from tfsmith.adapters import host
from tfsmith.engine import manifest
from tfsmith.errors import BadInput, Failure
from tfsmith.redaction import without_user
from tfsmith.settings.model import Tools

Files = dict[str, str]  # a package file's name: its SHA-256
FOLDER = "pins"  # in TFSMITH_HOME. It is no cache, so `clean` leaves it.

_in_use: dict[str, Callable[[], Files]] = {}


class _Manifest(Struct):
    pins: dict[str, Files]


def given(tools: Tools) -> dict[str, Files]:
    """Gives the pins of the manifest that tools.pins names, by request."""
    if not tools.pins:
        return {}
    try:
        return manifest.read_named(tools.pins, _Manifest).pins
    except BadInput as error:
        raise BadInput(f"tools.pins: {error.cause}", error.fix) from None


def folder_suffix(tools: Tools, request: str) -> str:
    """Keeps what is installed from a manifest's pins apart from this machine's own choice, if the two differ."""
    files = given(tools).get(request)
    if not files:
        return ""
    records = (home.load(path, dict[str, Files]) or {} for path in (home.root() / FOLDER).glob("*.json"))
    own = [record[request] for record in records if request in record]
    return "" if own and all(each == files for each in own) else f"-{digests.of_value(files)[:6]}"


def install(tools: Tools, request: str, supplier: str, work: Callable[[Files], Files]) -> None:
    """`work` installs the files that it is given, or chooses some if given none, and returns what it installed."""
    files = given(tools).get(request)
    if files:
        work(files)
        return
    record = home.root() / FOLDER / f"{digests.of_value(request, host.ARCH, without_user(supplier))[:16]}.json"
    files = (home.load(record, dict[str, Files]) or {}).get(request, {})
    try:
        home.save(record, {request: work(files)})
    except Failure as failure:
        if not files:
            raise
        fix = f"{failure.fix} Its builds are pinned in {record}. If they have been withdrawn, delete that file."
        raise Failure(failure.cause, fix.strip()) from None


def note_use(request: str, files: Callable[[], Files]) -> None:
    """`files` is called only for a manifest, so that a build with nothing to do reads none."""
    _in_use[request] = files


def used() -> dict[str, Files]:
    """Says what the tools that this run has used so far were installed from."""
    return {request: files() for request, files in sorted(_in_use.items())}
