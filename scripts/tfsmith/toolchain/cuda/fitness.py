"""Whether a GPU and its driver can run what a build makes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tfsmith.toolchain.cuda import capabilities, versions
from tfsmith.toolchain.cuda.capabilities import Capability
from tfsmith.toolchain.cuda.catalogue import cuda_catalogue
from tfsmith.toolchain.cuda.gpus import Gpu

KIND = "cuda-driver"


class Obstacle(NamedTuple):
    kind: str
    cause: str
    fix: str


def obstacles(gpu: Gpu, cuda: str, targets: Sequence[Capability]) -> Iterator[Obstacle]:
    """Lists what keeps kernels of that CUDA, made for `targets`, from running on the GPU."""
    major = cuda.partition(".")[0]
    needed = _missing_driver(gpu, f"{major}.0")
    if needed:
        cause = f"NVIDIA driver {gpu.driver} cannot run CUDA {cuda}, which needs {needed} or later"
        yield Obstacle(KIND, cause, "Update the driver, or pass an older --cuda.")
    if not gpu.capability:
        return
    own, add_it = Capability.parse(gpu.capability), f"add {gpu.capability} to cuda.capabilities"
    needed = _missing_driver(gpu, own.needs.first)
    if needed:
        cause = f"NVIDIA driver {gpu.driver} is too old for {gpu}, which needs {needed} or later"
        yield Obstacle(KIND, cause, "Update the driver.")
    if not capabilities.run_on(targets, own):
        cause = f"kernels for {capabilities.spell(targets)} do not run on this machine's {gpu}"
        yield Obstacle(capabilities.KIND, cause, f"To use it, {add_it}.")
    elif not capabilities.have_machine_code(targets, own) and (needed := _missing_driver(gpu, cuda)):
        cause = f"{gpu} gets only PTX, and driver {gpu.driver} cannot compile that of CUDA {cuda}"
        yield Obstacle(KIND, cause, f"Update the driver to {needed} or later, or {add_it}.")


def _missing_driver(gpu: Gpu, cuda: str) -> str:
    """Gives the driver that came out with that CUDA, if the GPU's is older."""
    table = cuda_catalogue().drivers
    earlier = [driver for since, driver in table.items() if versions.series(since) <= versions.series(cuda)]
    if gpu.driver and earlier and versions.key(gpu.driver) < versions.key(earlier[-1]):
        return earlier[-1]
    return ""
