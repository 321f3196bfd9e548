"""Who compiles the kernels, nvcc or Clang, and who the rest."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tfsmith.errors import BadInput
from tfsmith.settings.model import Settings
from tfsmith.toolchain import compiler
from tfsmith.toolchain.compiler import Compiler
from tfsmith.toolchain.cuda import capabilities, versions
from tfsmith.toolchain.cuda.capabilities import Capability
from tfsmith.toolchain.cuda.libraries import Libraries
from tfsmith.toolchain.cuda.rules import Rules
from tfsmith.toolchain.cuda.toolkit import Toolkit
from tfsmith.toolchain.knowledge import known

MIXUP = "cuda-compiler-mixup"
_CROSSTOOL = "--crosstool_top=@local_config_cuda//crosstool:toolchain"
Usual = Callable[[], Compiler | None]  # finds the compiler that a CPU build would use


@dataclass(frozen=True)
class Compilers:
    device: str  # nvcc or clang
    host: Compiler | None  # None for upstream's downloaded Clang
    flags: tuple[str, ...]


def pair(
    libraries: Libraries, targets: Sequence[Capability], settings: Settings, rules: Rules, usual: Usual
) -> Compilers:
    device, toolkit = settings.cuda.compiler, libraries.toolkit
    # Clang trails NVIDIA by a year or more, so it compiles kernels only where upstream has tried it.
    tried_cuda = versions.series(libraries.version) <= versions.series(rules.tested)
    as_released = rules.releases_with_clang and tried_cuda and not _beyond(rules.checkout.tested_clang, targets)
    host = _host(toolkit, as_released, settings, rules, usual)
    clang = _clang_major(host, rules)
    nvcc_configs = [f"--config={name}" for name in ("cuda_nvcc", "nvcc_clang") if name in rules.checkout.configs]
    beyond = _beyond(clang, targets)
    if device == "auto":
        suits = rules.releases_with_clang and tried_cuda and not beyond
        device = "clang" if clang and (suits or not nvcc_configs) else "nvcc"

    if host and clang and rules.clangs and clang not in rules.clangs:
        cause = f"this checkout's CUDA rules take Clang {min(rules.clangs)} to {max(rules.clangs)}, not {clang}"
        raise BadInput(cause, "Set compiler = auto.", kind=MIXUP)
    paths = _host_flags(host, rules) if host and (clang or rules.hermetic) else []
    if device == "clang":
        _require_clang(clang, host, beyond)
        return Compilers(device, host, ("--config=cuda_clang", *paths))
    if host and not clang:
        flags = _nvcc_with_gcc(host, toolkit, rules)
    elif nvcc_configs or not host:
        # Upstream lays nvcc over cuda_clang, of which only these options are about the host.
        options = [flag for flag in rules.checkout.configs.get("cuda_clang", []) if re.match(r"--\w*opt=", flag)]
        flags = [*options, *nvcc_configs[:1]]
    else:
        cause = f"TensorFlow {rules.checkout.version} cannot pair nvcc with Clang"
        raise BadInput(cause, "Set compiler = gcc, or cuda.compiler = clang.", kind=MIXUP)
    return Compilers(device, host, (*flags, *paths))


def _beyond(clang: int, targets: Sequence[Capability]) -> list[Capability]:
    """Lists those that this major version of Clang may not know."""
    return [each for each in targets if each.needs.clang > clang or not each.known]


def _clang_major(host: Compiler | None, rules: Rules) -> int:
    """Gives 0 for GCC."""
    if host is None:
        return rules.checkout.tested_clang
    return host.major if host.family == "clang" else 0


def _host_flags(host: Compiler, rules: Rules) -> list[str]:
    flags = [f"--repo_env=CLANG_CUDA_COMPILER_PATH={host.cc}"]
    # Where the compiler is downloaded by default, --config=cuda no longer names the toolchain for a local one.
    if rules.checkout.hermetic_compiler and _CROSSTOOL not in rules.checkout.expand(["--config=cuda"]):
        flags.append(_CROSSTOOL)
    return flags


def _host(
    toolkit: Toolkit | None, as_released: bool, settings: Settings, rules: Rules, usual: Usual
) -> Compiler | None:
    request, device = settings.compiler.lower(), settings.cuda.compiler
    all_clang = device == "clang" or (device == request == "auto" and as_released and settings.tools.download)
    if toolkit and not all_clang and request in (("gcc",) if rules.hermetic else ("auto", "gcc")):
        return compiler.find("gcc", settings.tools, ["gcc"], _gcc_majors(toolkit, settings, rules))
    host = usual()
    if request != "auto" or host is None or host.family == "clang":
        return host
    tested = rules.checkout.tested_clang
    majors = range(tested, tested + 1) if tested and settings.tools.download else compiler.ANY_MAJOR
    return compiler.find("clang", settings.tools, majors=majors)


def _gcc_majors(toolkit: Toolkit, settings: Settings, rules: Rules) -> range:
    """Gives those that this nvcc takes, less those known to fail on this checkout if others can be had."""
    taken = range(9, (toolkit.newest_host("gcc") or 99) + 1)
    fit = [major for major in taken if not known().failures("gcc", major, rules.checkout.tested_clang)]
    return range(fit[0], fit[-1] + 1) if fit and settings.tools.download else taken or compiler.ANY_MAJOR


def _require_clang(major: int, host: Compiler | None, beyond: Sequence[Capability]) -> None:
    if not major:
        cause = f"cuda.compiler = clang needs a Clang, but the compiler is {host or 'hermetic'}"
        raise BadInput(cause, "Set cuda.compiler = nvcc, or compiler = auto.", kind=MIXUP)
    needed = max((each.needs.clang for each in beyond), default=0)
    if needed > major:
        raise BadInput(
            f"Clang {major} cannot compile for capability {', '.join(map(str, beyond))}",
            f"Set cuda.compiler = nvcc, or compiler = clang-{needed}.",
            kind=capabilities.KIND,
        )


def _nvcc_with_gcc(host: Compiler, toolkit: Toolkit | None, rules: Rules) -> list[str]:
    newest = toolkit.newest_host("gcc") if toolkit else None
    if toolkit and newest and host.major > newest:
        raise BadInput(
            f"the nvcc of CUDA {toolkit.version} takes GCC up to {newest}, not {host.version}",
            f"Set compiler = auto or gcc-{newest}, or pass a newer --cuda.",
            kind="nvcc-host-compiler",
        )
    if not rules.hermetic:
        return []
    rule = rules.text("cuda_configure.bzl")
    if rule and '"CUDA_NVCC"' not in rule:
        cause = f"TensorFlow {rules.checkout.version} builds with CUDA only under Clang, not {host}"
        raise BadInput(cause, "Set compiler = auto. Clang can still leave the kernels to nvcc.", kind=MIXUP)
    return ["--repo_env=CUDA_NVCC=1", "--@local_config_cuda//:cuda_compiler=nvcc"]
