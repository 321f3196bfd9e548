"""The checks of a wheel that was built with CUDA. Only the last needs a GPU."""

import json
import re
import shlex
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tfsmith import data
from tfsmith.checks import wheels
from tfsmith.checks.subject import Checks, NotRunnable, Subject, expect
from tfsmith.errors import Failure
from tfsmith.projects.tensorflow.build_info import WheelCuda
from tfsmith.projects.tensorflow.sdk import PROGRAMS, SQUARE
from tfsmith.settings.model import Settings
from tfsmith.toolchain.cuda import capabilities, fatbin, fitness, gpus, runtime, toolkit
from tfsmith.toolchain.cuda.capabilities import Capability
from tfsmith.toolchain.cuda.fatbin import Image

_WINDOW_SUMS = (12.0, 16.0)
_DOUBLED = (2.0, 4.0, 6.0, 8.0)
_COMPILED = (3.0, 6.0, 11.0, 18.0)
# TensorFlow registers no GPU without all of these. It opens the others only for a profile, or for several GPUs.
_ESSENTIAL = ("CudaRuntime", "Cublas", "CublasLt", "Cufft", "Cusolver", "Cusparse", "Cudnn")
_OPTIONAL = ("Cupti", "Nccl", "Nvshmem")


def packages_of_bare_wheel(cuda: WheelCuda, settings: Settings) -> tuple[str, ...]:
    """Gives those that a build would have named, unless cuda.paths says where its libraries are."""
    cudnn = re.search(r"^Requires-Dist: nvidia-cudnn-cu\d+ *\(?([<>=\d., ]*)", cuda.metadata, re.MULTILINE)
    if settings.cuda.paths or not cudnn:
        return ()
    return runtime.packages(cuda.version, cudnn[1].strip(), cuda.metadata)


@dataclass(frozen=True)
class CudaChecks:
    subject: Subject
    cuda: WheelCuda
    interpreter: Callable[[], Path]  # of a clean environment with the wheel and its packages

    def all(self) -> Checks:
        return {
            "holds code for each capability": self.holds_code,
            "loads its CUDA libraries": self.loads_libraries,
            "runs a matmul, a convolution, an addition and an XLA function on the GPU": self.runs_on_gpu,
        }

    @property
    def packages(self) -> tuple[str, ...]:
        """Gives none where the libraries are those of a local toolkit."""
        return self.subject.runtime_packages

    @property
    def install_line(self) -> str:
        return shlex.join(["pip", "install", wheels.the_wheel(self.subject.folder).name, *self.packages])

    @property
    def environment(self) -> Path:
        return self.interpreter().parents[1].resolve()

    @property
    def targets(self) -> tuple[Capability, ...]:
        asked = self.subject.made.tools.get("capabilities") if self.subject.made else ""
        return capabilities.parse(asked.split(",")) if asked else self.cuda.capabilities

    def holds_code(self) -> str:
        if not self.targets:
            raise NotRunnable("the wheel does not say which capabilities it is for")
        bundles = self._bundles()
        wanted = {f"{each}": Image("sm", each.number) for each in self.targets}
        newest = capabilities.with_ptx(self.targets)
        wanted[f"{newest} as PTX"] = Image("compute", newest.number)
        counts = {name: sum(image in bundle for bundle in bundles) for name, image in wanted.items()}
        lacking = [name for name, count in counts.items() if not count]
        if lacking:
            raise Failure(f"none of its {len(bundles)} GPU modules has code for capability {', '.join(lacking)}")
        return f"of {len(bundles)} GPU modules, " + ", ".join(f"{count} for {name}" for name, count in counts.items())

    def _bundles(self) -> list[set[Image]]:
        wheel, folder, found = wheels.the_wheel(self.subject.folder), self.subject.new_folder(), []
        try:
            with zipfile.ZipFile(wheel) as archive:
                for name in archive.namelist():
                    if re.search(r"\.so[.\d]*$", name):
                        library = Path(archive.extract(name, folder))
                        found += fatbin.bundles(library)
                        library.unlink()
        except wheels.UNREADABLE as error:
            raise Failure(f"{wheel.name} is damaged: {error}") from None
        return found

    def loads_libraries(self) -> str:
        local = self._local_folders()
        if not (self.packages or local):
            raise NotRunnable(f"it needs a local CUDA {self.cuda.version}, and cuda.paths names none")
        opened = self._open(local)
        if not opened:
            raise NotRunnable("its libtensorflow_framework does not export the functions that open them")
        lacking = self._lacking(opened)
        source = "the packages named" if self.packages else _search_path(local)
        shortfall = f"it cannot load {', '.join(lacking)} from {source}"
        if set(lacking) & set(_ESSENTIAL):
            raise Failure(f"{shortfall}, so it would find no GPU", self._remedy(lacking))
        if lacking:
            return f"all that one GPU needs. For profiles or several GPUs, {shortfall}. {self._remedy(lacking)}"
        if self.packages:
            return f"{len(opened)} libraries, after: {self.install_line}"
        return f"{len(opened)} libraries, with LD_LIBRARY_PATH={source}"

    def _lacking(self, opened: dict[str, str]) -> list[str]:
        """One that comes from outside the packages would be missing on the next machine."""
        allowed = self.environment if self.packages else Path("/")
        return [name for name, path in opened.items() if not Path(path).is_relative_to(allowed)]

    def _open(self, folders: Sequence[Path]) -> dict[str, str]:
        """Gives the file that TensorFlow's own code opens for each library, or nothing for one that it cannot."""
        named = [name for name in _OPTIONAL if name.lower() in " ".join(self.packages)]
        return dict(json.loads(self._run("open_cuda.py", folders, *_ESSENTIAL, *named).splitlines()[-1]))

    def _remedy(self, lacking: Sequence[str]) -> str:
        """Suggests a search path only after trying it."""
        opened = self._open(sorted(self.environment.glob("lib/*/site-packages/nvidia/*/lib")))
        if not self.packages or self._lacking(opened):
            return "Check that its libraries are installed, and are of the versions that it was built with."
        folders = {f"$VIRTUAL_ENV/{Path(opened[name]).parent.relative_to(self.environment)}" for name in lacking}
        line = f'{self.install_line} && export LD_LIBRARY_PATH="{":".join(sorted(folders))}"'
        return f"It lacks a run path, which a build by tfsmith adds. As it is, it loads them after: {line}"

    def runs_on_gpu(self) -> str:
        present, why_not = gpus.survey()
        if not present:
            raise NotRunnable(f"no NVIDIA GPU was found ({why_not})")
        obstacles = fitness.obstacles(present[0], self.cuda.version, self.targets) if self.targets else ()
        causes = [obstacle.cause for obstacle in obstacles]
        if causes:
            raise NotRunnable("; ".join(causes))
        expect(self._run("on_gpu.py", self._local_folders()), SQUARE + _WINDOW_SUMS + _DOUBLED + _COMPILED)
        return str(present[0])

    def _local_folders(self) -> list[Path]:
        if not self.packages:
            return toolkit.library_folders(self.subject.settings.cuda.paths, self.cuda.version)
        if not self.subject.tools.download:
            raise NotRunnable("it needs NVIDIA's packages, and tools.download is false")
        return []

    def _run(self, program: str, folders: Sequence[Path], *arguments: str) -> str:
        variables = {"CUDA_DEVICE_ORDER": "PCI_BUS_ID"}  # so that the first GPU is nvidia-smi's first
        if folders:
            variables["LD_LIBRARY_PATH"] = _search_path(folders)
        if not self.packages:  # XLA runs the toolkit's ptxas and reads its libdevice
            for each in toolkit.matching(self.subject.settings.cuda.paths, self.cuda.version)[:1]:
                variables["XLA_FLAGS"] = f"--xla_gpu_cuda_data_dir={each.root}"
        script = data.TEMPLATES / PROGRAMS / program
        return self.subject.run(self.interpreter(), "-I", script, *arguments, **variables).out


def _search_path(folders: Sequence[Path]) -> str:
    return ":".join(map(str, folders))
