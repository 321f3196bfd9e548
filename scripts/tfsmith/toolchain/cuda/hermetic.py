"""For checkouts whose rules download CUDA, by the exact keys of a table, unless cuda.paths holds it."""

import logging
from collections.abc import Mapping, Sequence

from tfsmith.errors import BadInput
from tfsmith.settings.model import Settings
from tfsmith.toolchain.cuda import capabilities, layout, local, runtime, toolkit, versions
from tfsmith.toolchain.cuda.capabilities import Capability
from tfsmith.toolchain.cuda.catalogue import cuda_catalogue
from tfsmith.toolchain.cuda.libraries import Libraries, cudnn_for
from tfsmith.toolchain.cuda.rules import Rules
from tfsmith.toolchain.cuda.toolkit import Part, Toolkit

log = logging.getLogger(__name__)
KIND = "hermetic-cuda-version"
_NAMES = {"CUDA": "CUDA", "CUDNN": "cuDNN"}


def select(wanted: str, needed: Sequence[Capability], settings: Settings, rules: Rules) -> Libraries:
    has_toolkit = any(map(Toolkit.at, settings.cuda.paths))
    kit = local.choose_toolkit(wanted, needed, settings, rules) if has_toolkit else None
    parts = local.find_parts(kit, settings, rules)
    _require_all_used(settings, parts)
    cuda = kit.version if kit else _cuda(wanted, needed, rules)
    configs = rules.version_configs(cuda)
    if "cuDNN" in parts:
        cudnn = parts["cuDNN"].version
    else:
        cudnn = _cudnn(cuda, settings.cuda.cudnn, rules.default("CUDNN", *configs), rules)
        _warn_if_unsure("CUDNN", cudnn, rules.default("CUDNN", *configs), rules)
    answers = {"HERMETIC_CUDA_VERSION": cuda, "HERMETIC_CUDNN_VERSION": cudnn}
    tools, flags, folders = {"cudnn": cudnn}, [*configs, runtime.run_path_flag(cuda)], {}
    if kit or parts:
        files = [path for part in parts.values() for path in part.files]
        fingerprint = kit.fingerprint(parts.values()) if kit else toolkit.fingerprint(cuda, files)
        folders = _local_folders(kit, parts, fingerprint, rules)
        tools |= {name.lower(): part.version for name, part in parts.items() if part.version}
        tools["cuda-toolkit"] = fingerprint
        flags += local.cache_flags(fingerprint)
    packages = () if kit else runtime.packages(cuda, f"=={cudnn}.*", rules.requirements)
    return Libraries(cuda, tools, answers, answers | folders, tuple(flags), kit, packages)


def _require_all_used(settings: Settings, parts: Mapping[str, Part]) -> None:
    used = {part.prefix for part in parts.values()}
    for path in settings.cuda.paths:
        holds_any = any(next(toolkit.parts(name, [path]), None) for name in cuda_catalogue().parts)
        if not (Toolkit.at(path) or holds_any):
            fix = "A toolkit has bin/nvcc and include/cuda.h. A library needs its headers as well."
            raise BadInput(f"cuda.paths: {path} holds no toolkit and none of NVIDIA's libraries", fix, kind=local.KIND)
        if not (Toolkit.at(path) or path in used):
            log.warning("cuda.paths: this build takes nothing from %s", path)


def _local_folders(kit: Toolkit | None, parts: Mapping[str, Part], fingerprint: str, rules: Rules) -> dict[str, str]:
    """Gives the variables that turn each download off."""
    folders = {}
    if kit:
        own = [part for part in parts.values() if not part.version]
        folders["CUDA"] = layout.of_toolkit(kit, own, fingerprint, with_cccl=not rules.downloads_cccl)
    for name, part in parts.items():
        if part.version:
            log.info("Using %s %s in %s", name, part.version, part.prefix)
            folders[name.upper()] = layout.of_library(name, part, fingerprint)
    return {f"LOCAL_{name}_PATH": str(folder) for name, folder in folders.items()}


def _cuda(wanted: str, needed: Sequence[Capability], rules: Rules) -> str:
    candidates = _matching("CUDA", wanted, rules.tested, rules)
    if not wanted:  # the code has moved on from earlier major versions
        candidates = [version for version in candidates if versions.key(version) >= versions.key(rules.tested)[:1]]
    cuda = capabilities.first_fitting(needed, candidates, _on_offer("CUDA", rules.tested, rules))
    _warn_if_unsure("CUDA", cuda, rules.default("CUDA", *rules.version_configs(cuda)), rules)
    return cuda


def _warn_if_unsure(product: str, version: str, default: str, rules: Rules) -> None:
    if version not in (*(rules.downloads(product) or cuda_catalogue().external[product].sure), default):
        message = "This checkout may not know %s %s. If not, Bazel lists what it does before compiling."
        log.warning(message, _NAMES[product], version)


def _on_offer(product: str, default: str, rules: Rules) -> list[str]:
    guess = cuda_catalogue().external[product]
    listed = rules.downloads(product) or [*guess.sure, *guess.later, *filter(None, [default])]
    return sorted(set(listed), key=versions.key)


def _matching(product: str, wanted: str, default: str, rules: Rules) -> list[str]:
    """Lists the best first."""
    on_offer = _on_offer(product, default, rules)
    found = [version for version in on_offer if versions.matches(version, wanted)]
    if found:
        return versions.by_preference(found, wanted if wanted in found else default)
    if not rules.downloads(product) and len(versions.key(wanted)) > 2:
        return [wanted]  # the table is out of our sight, and may be newer than we are
    raise BadInput(
        f"TensorFlow {rules.checkout.version} has no download of {_NAMES[product]} {wanted}",
        f"Choose from {', '.join(on_offer)}."
        + ("" if rules.downloads(product) else " A newer one needs its exact key."),
        kind=KIND,
    )


def _cudnn(cuda: str, wanted: str, default: str, rules: Rules) -> str:
    oldest, good = cudnn_for(cuda)

    def suitable(candidates: list[str]) -> list[str]:
        return [version for version in candidates if versions.key(version) >= versions.key(oldest)]

    found = suitable(_matching("CUDNN", wanted, default if suitable([default]) and default else good, rules))
    if found:
        return found[0]
    others = ", ".join(suitable(_on_offer("CUDNN", default, rules)))
    raise BadInput(
        f"CUDA {cuda} needs cuDNN {oldest} or later" + (f", not {wanted}" if others else ", which this checkout lacks"),
        f"Unset cuda.cudnn, or choose from {others}." if others else "Pass an older --cuda or a newer --ref.",
        kind=KIND,
    )
