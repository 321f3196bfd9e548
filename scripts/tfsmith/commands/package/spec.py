"""A spec file that builds from source through tfsmith."""

import logging
from pathlib import Path

from tfsmith.commands.package import inputs, naming, rpm
from tfsmith.commands.package.naming import DISTRIBUTIONS, Identity
from tfsmith.engine.publish import publish_file
from tfsmith.errors import BadInput
from tfsmith.projects import table
from tfsmith.projects.build import cell_id
from tfsmith.settings import secrets, writer
from tfsmith.settings.layers import Loaded
from tfsmith.settings.target import HOST
from tfsmith.source.sync import source_time, sync
from tfsmith.toolchain import glibc

log = logging.getLogger(__name__)
# About this machine, secret, in no package, or already applied to the source archive.
_LEFT_OUT = (
    *("profile", "out", "jobs", "python", "source.", "remote.", "cache.", "matrix.", "tools.bundle", "tools.pins"),
    *("android.", "selective.", "mace."),
)


def write(loaded: Loaded, tuned: bool) -> Path:
    settings = loaded.settings
    if len(settings.python) > 1 or len(settings.cuda.version) > 1:
        raise BadInput("a spec file builds one cell", "Pass one --python and one --cuda.")
    if settings.target != HOST:
        raise BadInput(f"a spec file builds for the machine that runs it, not for target = {settings.target}")
    if settings.selective.models and "tflite" in settings.products:
        fix = "Build the library and pack it with --format, or pass --set selective.models=[]."
        raise BadInput("selective.models is set, and a spec file holds no models", fix)
    parts = inputs.parts_of(settings.products)
    if not parts:
        raise BadInput(f"no package holds {', '.join(settings.products)}")
    # `auto` would describe whichever machine happens to build it.
    cpu = "portable" if settings.cpu == "auto" else settings.cpu
    cuda = next((version for version in settings.cuda.version if version != "auto"), "none")
    source = sync(settings, table.owner(settings.products[0]).recognise)
    tuning = naming.tuning(cpu, (*settings.copts, *settings.bazel.flags))
    revision, time = naming.revision(source.provenance), source_time(source, settings)
    identity = Identity(settings.package, source.checkout.version, time, revision, cuda, tuning)
    if not tuned:
        identity.require_portable()
    carried = {
        key: value
        for key, value in loaded.values.items()
        if loaded.origin(key) != "default" and (key == "source.regenerate_flatbuffers" or not key.startswith(_LEFT_OUT))
    }
    if settings.glibc == "auto" and "glibc" in table.owner(settings.products[0]).reads:
        carried["glibc"] = glibc.SYSTEM  # A distribution's package is built against its own libraries.
    carried, notes = _without_secrets(carried | {"cpu": cpu, "cuda.version": (cuda,)})
    lines = [*notes, *writer.dumps(carried, lambda _: "").split("\n")]
    weak = DISTRIBUTIONS.weak if "wheel" in settings.products else []
    cell = cell_id("".join(settings.python), cuda)
    text = rpm.render(
        "source.spec",
        identity,
        parts,
        [f"Recommends: python3dist({name})" for name in weak],
        settings=[line.rstrip(" #") for line in lines if line],
        python="".join(settings.python),
        archive=f"{identity.name}-{identity.version}-{revision}.tar.gz",
    )
    path = settings.out / "packages" / f"{settings.profile}-{source.label}" / cell / f"{identity.name}.spec"
    publish_file(text.encode(), path)
    return path


def _without_secrets(values: dict[str, object]) -> tuple[dict[str, object], list[str]]:
    """A spec is made to be uploaded. Returns what it may hold, and a comment on each thing that it may not."""
    kept: dict[str, object] = {}
    notes = []
    for key, value in values.items():
        items = value if isinstance(value, tuple) else (value,)
        harmless = tuple(item for item in items if secrets.hidden(key, item) == item)
        if isinstance(value, tuple):
            kept[key] = harmless
        elif harmless:
            kept[key] = value
        for item in (item for item in items if item not in harmless):
            variable = f"TFSMITH_{key.upper().replace('.', '_')}"
            note = f"{secrets.hidden(key, item)} may be secret and is left out. Give it to rpmbuild in {variable}."
            log.warning("%s", note)
            notes.append(f"# {note}")
    return kept, notes
