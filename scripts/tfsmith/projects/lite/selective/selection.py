"""From models to the Bazel package that builds just their operators."""

import logging
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from tfsmith import data, digests
from tfsmith.engine.workspace import Shadows
from tfsmith.errors import BadInput
from tfsmith.models import finding, lite, reading
from tfsmith.models.operators import Op
from tfsmith.projects.build import Recipe
from tfsmith.projects.lite.selective import PACKAGE, custom, data_types, package
from tfsmith.projects.lite.selective.kernels import Registration
from tfsmith.settings.model import Settings
from tfsmith.source.checkout import Checkout
from tfsmith.source.sync import label_of

log = logging.getLogger(__name__)
_IF_DELEGATED = "If a delegate supplies it, name it in selective.delegated_ops."


def select(settings: Settings, checkout: Checkout, made_of: tuple[str, ...], no_flex: str = "") -> Recipe:
    """Each of upstream's targets in `made_of` has a namesake in our package. `no_flex` names what cannot hold Flex."""
    files = finding.find([str(path) for path in settings.selective.models], ".tflite")
    ops = reading.read(files, "tflite")
    runnable = {name: path for name, path in files.items() if reading.is_tflite(path)}
    odd = [finding.printable(path) for path in runnable.values() if finding.printable(path) != str(path)]
    if odd:
        raise BadInput(f"the name of {odd[0]} is not UTF-8, so no manifest can hold it", "Rename it.")
    if not ops:
        raise BadInput(f"there is no operator in {', '.join(files)}")
    sources = custom.gather(settings.selective.custom_ops)
    texts = [path.read_text(errors="replace") for path in sources.values()]
    own = [op for op in ops if op.kind == "custom" and _is_defined(op, texts)]
    delegated = [op for op in ops if lite.is_delegated(op, settings.selective.delegated_ops)]
    upstreams = [op for op in ops if op not in own and op not in delegated]
    problems = list(_problems(upstreams, runnable, checkout, no_flex))
    if problems:
        causes, fixes = zip(*problems, strict=True)
        kind = "flex-ops" if any("Flex delegate" in cause for cause in causes) else "missing-op"
        raise BadInput("\n".join(causes), "\n".join(dict.fromkeys("\n".join(fixes).splitlines())), kind=kind)

    types = data_types.needed(files) | set(settings.selective.keep_types)
    contents = package.contents(package.Choice(upstreams, own, sources, texts, types), settings, checkout)
    targets = tuple(f"//{PACKAGE}:{label.partition(':')[2]}" for label in made_of)
    flex = {name for op in upstreams if op.kind == "flex" for name in op.models}
    if flex:
        targets += (f"//{PACKAGE}/flex:libtensorflowlite_flex.so",)
        log.warning("the Flex delegate compiles much of full TensorFlow, which takes hours")
        contents["flex/BUILD"] = (data.TEMPLATES / "selective/flex.BUILD").read_text()
        # Upstream reads the operators from models. Given none, it takes them all.
        if flex <= runnable.keys():
            contents |= {f"flex/{at}.tflite": files[name] for at, name in enumerate(sorted(flex))}
    operators = tuple(op.name for op in ops)
    name = label_of(min(path.stem for path in files.values()), (*operators, *sorted(types)), usual=False)
    shadows = {f"{PACKAGE}/{path}": content for path, content in contents.items()}
    models = tuple(runnable.values())
    inputs = {"models": _inputs(shadows, models)}
    return Recipe(targets, bool(flex), made_of, name, shadows, operators=operators, models=models, inputs=inputs)


def _inputs(shadows: Shadows, models: Sequence[Path]) -> object:
    """A model may be huge, and only has to be run again when it changes, so its date stands for it."""
    texts = {name: text for name, text in shadows.items() if isinstance(text, str)}
    linked = {name: file for name, file in shadows.items() if isinstance(file, Path) and file not in models}
    dates = [(path, path.stat().st_ctime_ns) for path in models]
    return texts, {name: digests.of_file(file) for name, file in linked.items()}, dates


def _is_defined(op: Op, texts: Sequence[str]) -> bool:
    return any(custom.defines(text, lite.function(op)) for text in texts) if lite.is_nameable(op) else False


def _problems(
    ops: Sequence[Op], runnable: Collection[str], checkout: Checkout, no_flex: str
) -> Iterator[tuple[str, str]]:
    known, release = Registration.of(checkout).versions(), f"TensorFlow Lite {checkout.version}"
    for op in ops:
        which = f"{op.name} (in {finding.few(op.models)})"
        if op.kind == "flex":
            # A workspace without upstream's own list of dependencies has only those of Lite.
            if not checkout.builds_flex:
                fix = "Use --profile lite, or convert the model to builtin operators."
                yield f"{which} needs the Flex delegate, which this profile's source cannot build", fix
            elif no_flex:
                fix = "Only the shared libraries can, as `build-tflite` makes them."
                yield f"{which} needs the Flex delegate, which {no_flex} cannot hold", fix
        elif versions := known.get((op.name, op.kind)):
            listed = any(name not in runnable for name in op.models)  # which stands for version 1
            stated = op.versions[1:] if listed else op.versions
            unknown = [version for version in stated if version not in versions]
            if unknown:
                yield (
                    f"{which} has version {unknown[-1]}, and {release} has {versions[0]} to {versions[-1]}",
                    "Choose another --ref.",
                )
        elif op.kind != "custom":
            yield f"{which} is not an operator of {release}", "Choose a newer --ref."
        elif op.count and not lite.is_nameable(op):
            fix = f"{_IF_DELEGATED} Otherwise rename it in the model."
            yield f"no C++ function can be named for the custom operator {which}", fix
        elif op.count:
            fix = f"Pass --custom-op a source that defines tflite::ops::custom::{lite.function(op)}().\n"
            yield f"the custom operator {which} has no source", fix + _IF_DELEGATED
