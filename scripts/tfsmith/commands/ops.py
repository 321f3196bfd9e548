"""Lists the operators of models, and writes the code or the options that select just those."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tfsmith.engine.publish import publish_file
from tfsmith.errors import BadInput
from tfsmith.models import finding, header, lite, nd4j, reading
from tfsmith.models.operators import Op

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Query:
    models: Sequence[str]
    runtime: str | None
    names: Path | None
    header: Path | None
    includes: Sequence[Path]
    out: Path | None


def run(query: Query, *, dry: bool) -> tuple[list[Op], dict[str, str]]:
    """Gives the operators, and each text that selects them."""
    files, out = finding.find(query.models, ".tflite", ".fb"), query.out
    sources = [path.resolve() for path in (*files.values(), query.header, query.names) if path]
    if out and ((out.exists() and not out.is_file()) or out in sources):
        raise BadInput(f"--out: {out} is no plain file, or is one of the inputs")
    found = reading.read(files, query.runtime, reading.names(query.names) if query.names else ())
    texts, preprocessor = {}, None
    if query.runtime == "tflite":
        texts = {"registration": lite.registration(found)}
    elif query.runtime == "libnd4j":
        chosen = _select(found)
        texts = {"option": nd4j.build_option(chosen), "list": ";".join(chosen)}
        preprocessor = header.command(query.header, query.includes, chosen) if query.header else None
    if out and dry:
        log.info("Would write %s%s", out, f" with: {preprocessor}" if preprocessor else "")
    elif out:
        text = "\n".join(texts.values()).rstrip("\n") + "\n"
        publish_file(header.preprocess(preprocessor) if preprocessor else text.encode(), out)
        log.info("Wrote %s", out)
    return found, texts


def _select(found: Sequence[Op]) -> list[str]:
    unnamed = [op.name for op in found if op.kind == "unnamed"]
    if unnamed:
        raise BadInput(f"cannot name {', '.join(unnamed)}", "Pass libnd4j's operator names with --names FILE.")
    for op in found:
        if not nd4j.selectable(op):
            log.warning("%r (in %s) is no legal macro name, so no option selects it", op.name, finding.few(op.models))
    chosen = sorted({op.name for op in found if nd4j.selectable(op)})
    if not chosen:
        log.warning("no operator is selected; libnd4j's build takes an empty list to mean all")
    return chosen
