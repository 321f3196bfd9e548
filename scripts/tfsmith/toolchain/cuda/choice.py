"""Resolves a CUDA request."""

import logging
from dataclasses import dataclass

from tfsmith.errors import BadInput, Failure
from tfsmith.settings.model import Settings
from tfsmith.source.checkout import Checkout
from tfsmith.toolchain.compiler import Compiler
from tfsmith.toolchain.cuda import breaks, capabilities, compilers, fitness, gpus, hermetic, local
from tfsmith.toolchain.cuda.capabilities import Capability
from tfsmith.toolchain.cuda.catalogue import cuda_catalogue
from tfsmith.toolchain.cuda.rules import Rules
from tfsmith.toolchain.cuda.toolkit import Toolkit

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Cuda:
    version: str  # exact, such as 12.8.1
    compiler: Compiler | None  # None for upstream's downloaded one
    answers: dict[str, str]  # for configure.py
    flags: tuple[str, ...]  # follow configure's output
    last_flags: tuple[str, ...]  # follow every --config, the user's included
    tools: dict[str, str]  # for the manifest; a change calls for a rebuild
    runtime_packages: tuple[str, ...]
    capabilities: tuple[Capability, ...]
    device_compiler: str  # nvcc or clang
    toolkit: Toolkit | None  # None where Bazel downloads it
    shadows: dict[str, str]  # repaired files, which replace the checkout's in the workspace
    first_kernels: tuple[str, ...]  # sources to compile before all else


def announce(settings: Settings) -> None:
    """Says what `auto` stands for. It needs no checkout, so that it can come first."""
    found, why_none = gpus.survey()
    named = capabilities.parse(settings.cuda.capabilities)
    if named:
        log.info("Building with CUDA for capability %s, as cuda.capabilities asks", ", ".join(map(str, named)))
    elif found:
        log.info("Building with CUDA for %s", ", ".join(dict.fromkeys(map(str, found))))
    else:
        _require_no_gpu()
        log.info("Building for the CPU: no NVIDIA GPU was found (%s)", why_none)


def _require_no_gpu() -> None:
    """Hours later, a CPU wheel would be a bad way to learn that the driver is broken."""
    cause = gpus.trouble()
    if cause:
        fix = (
            "Repair the driver: after an update, that takes a reboot. "
            "Or set cuda.capabilities to build for the GPU regardless, or pass --cuda none for the CPU."
        )
        raise Failure(cause, fix, kind=fitness.KIND)


def choose(request: str, settings: Settings, checkout: Checkout, usual: compilers.Usual) -> Cuda | None:
    """`request` is auto, none or a version. None means a CPU build."""
    if request == "none":
        return None
    rules = Rules(checkout)
    needed = _needed(settings, rules)
    if request == "auto" and not needed:
        _require_no_gpu()
        return None
    if "cuda" not in checkout.configs:
        raise BadInput(f"the .bazelrc of TensorFlow {checkout.version} has no CUDA configuration", "Pass --cuda none.")
    if settings.cuda.tensorrt and (rules.hermetic or "TF_NEED_TENSORRT" not in checkout.text("configure.py")):
        cause = f"cuda.tensorrt: TensorFlow {checkout.version} no longer supports TensorRT"
        raise BadInput(cause, "Unset it, or build 2.17 or earlier.", kind=local.KIND)
    absent = [path for path in settings.cuda.paths if not path.is_dir()]
    if absent:
        raise BadInput(f"cuda.paths: {absent[0]} is not a folder", kind=local.KIND)
    libraries = (hermetic if rules.hermetic else local).select(request.removeprefix("auto"), needed, settings, rules)
    targets = needed or _upstreams(libraries.version, rules)
    mends = breaks.mend(libraries.version, checkout, own_source=bool(settings.source.path))
    pair = compilers.pair(libraries, targets, settings, rules, usual)
    spelled = capabilities.spell(targets)
    listed = {f"{'HERMETIC' if rules.hermetic else 'TF'}_CUDA_COMPUTE_CAPABILITIES": spelled}
    tools = {"cuda": libraries.version, **libraries.tools, "cuda-compiler": pair.device, "capabilities": spelled}
    if mends.names:
        tools["cuda-mends"] = ",".join(mends.names)
    log.info("Using CUDA %s with %s, for %s", libraries.toolkit or libraries.version, pair.device, spelled)
    return Cuda(
        version=libraries.version,
        compiler=pair.host,
        answers={
            "TF_NEED_CUDA": "1",
            # The flags choose the compiler. To be told of Clang, configure.py would need one on this machine.
            "TF_CUDA_CLANG": "0",
            "GCC_HOST_COMPILER_PATH": str(pair.host.cc) if pair.host else "/dev/null",
            **libraries.answers,
            **listed,
        },
        flags=(*pair.flags, *libraries.flags),
        last_flags=(
            *(["--config=cuda_wheel"] if "cuda_wheel" in checkout.configs else []),
            *(f"--repo_env={name}={value}" for name, value in (libraries.pinned | listed).items()),
        ),
        tools=tools,
        runtime_packages=libraries.runtime_packages,
        capabilities=targets,
        device_compiler=pair.device,
        toolkit=libraries.toolkit,
        shadows=rules.repairs | mends.texts,
        first_kernels=tuple(name for name in cuda_catalogue().first_kernels if (checkout.root / name).is_file()),
    )


def _needed(settings: Settings, rules: Rules) -> tuple[Capability, ...]:
    """Gives those that are set, or else those of the GPUs present."""
    names = list(settings.cuda.capabilities) or [gpu.capability for gpu in gpus.present()]
    if not all(names):
        driver = f"NVIDIA driver {gpus.present()[0].driver}".strip()
        cause = f"{driver} does not tell the GPU's compute capability"
        raise BadInput(cause, "Set cuda.capabilities, update the driver, or pass --cuda none.", kind=capabilities.KIND)
    needed = capabilities.parse(names)
    for each in needed:
        if each.suffix and not rules.takes_suffixes:
            cause = f"TensorFlow {rules.checkout.version} cannot compile for {each}: it takes capabilities for integers"
            raise BadInput(cause, f"Name {Capability(each.number)} in cuda.capabilities.", kind=capabilities.KIND)
        if not rules.accepts(each):
            raise BadInput(
                f"the CUDA rules of TensorFlow {rules.checkout.version} do not accept capability {each}",
                "Build --ref v2.20.0 or later, or set cuda.capabilities = 9.0, whose PTX newer GPUs compile at start.",
                kind=capabilities.KIND,
            )
        if not each.known:
            log.warning("tfsmith does not know capability %s, and cannot tell which CUDA it needs", each)
    return needed


def _upstreams(cuda: str, rules: Rules) -> tuple[Capability, ...]:
    listed = rules.capabilities(cuda)
    usable = tuple(each for each in listed if each.fits(cuda))
    if not usable:
        cause = f"CUDA {cuda} compiles for none of this checkout's capabilities, {', '.join(map(str, listed))}"
        raise BadInput(cause, "Set cuda.capabilities.", kind=capabilities.KIND)
    return usable
