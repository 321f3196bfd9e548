"""The Bazel flags that come word for word from the settings."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from tfsmith.engine import bazelrc
from tfsmith.engine.bazelrc import Line
from tfsmith.errors import BadInput
from tfsmith.settings.model import Settings

_OTHER_ACCELERATOR = re.compile(r"--(config=|repo_env=TF_NEED_(?=\w+=1)|define=using_(?=\w+=true))(rocm|sycl)", re.I)
_OTHER_SYSTEM = re.compile(r"--config=(macos|ios|windows|win)(_\w+)?$|--cpu=(darwin|ios|x64_windows)")
_CUDA = re.compile(r"--config=cuda(_clang|_nvcc)?$|--repo_env=TF_NEED_CUDA=1$")


def lines(settings: Settings, arch: str) -> list[Line]:
    return [
        *(_from_environment() if settings.environment_flags else ()),
        bazelrc.build(
            *(f"--copt={flag}" for flag in settings.copts),
            *(f"--linkopt={flag}" for flag in settings.linkopts),
        ),
        bazelrc.build(*bazelrc.join_values(settings.bazel.flags + getattr(settings.bazel, arch, ()))),
    ]


def flags(settings: Settings, arch: str, root: Path) -> list[str]:
    return [*from_rc_files(settings, root), *bazelrc.build_flags(lines(settings, arch))]


def from_rc_files(settings: Settings, root: Path) -> list[str]:
    """Lists the build flags of the rc files that bazel.startup names. Bazel reads them before ours."""
    startup = bazelrc.join_values(settings.bazel.startup)
    files = [root / flag.removeprefix("--bazelrc=") for flag in startup if flag.startswith("--bazelrc=")]
    return [flag for file in files if file.is_file() for flag in bazelrc.build_flags(bazelrc.read(file, root))]


def require_supported(given: Iterable[str], *, with_cuda: bool) -> None:
    """Refuses a flag that would make another kind of build than its folder and manifest say."""
    for flag in given:
        if _OTHER_ACCELERATOR.match(flag):
            raise BadInput(f"{flag}: ROCm and SYCL are not supported", "tfsmith builds for CPUs and NVIDIA GPUs.")
        if _OTHER_SYSTEM.match(flag):
            raise BadInput(f"{flag}: that system is not supported", "tfsmith builds for Linux and Android.")
        if _CUDA.match(flag) and not with_cuda:
            raise BadInput(f"{flag} would put CUDA into a build for the CPU", "Drop it, and pass --cuda VERSION.")


def _from_environment() -> Iterator[Line]:
    # A distribution that sets only CFLAGS means them for C++ too.
    split = "CXXFLAGS" in os.environ
    options = {
        "CPPFLAGS": "copt",
        "CFLAGS": "conlyopt" if split else "copt",
        "CXXFLAGS": "cxxopt",
        "LDFLAGS": "linkopt",
    }
    for name, option in options.items():
        try:
            yield bazelrc.build(*(f"--{option}={flag}" for flag in shlex.split(os.environ.get(name, ""))))
        except ValueError as error:
            raise BadInput(f"{name}: {error}") from None
    epoch = os.environ.get("SOURCE_DATE_EPOCH")
    if epoch:
        yield bazelrc.build(f"--action_env=SOURCE_DATE_EPOCH={epoch}")
