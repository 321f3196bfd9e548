"""What would stop a CUDA build, or keep its result from running here."""

import io
from collections.abc import Iterator
from pathlib import Path

from tfsmith import home
from tfsmith.adapters import process
from tfsmith.engine import bazelrc
from tfsmith.explain import diagnose
from tfsmith.projects.build import Build
from tfsmith.projects.problem import Problem
from tfsmith.toolchain.compiler import Compiler
from tfsmith.toolchain.cuda import compilers, fitness, gpus, local, versions
from tfsmith.toolchain.cuda.choice import Cuda
from tfsmith.toolchain.cuda.libraries import cudnn_for
from tfsmith.toolchain.cuda.rules import Rules

_KERNEL = "#include <cmath>\n__global__ void twice(float* x) { x[threadIdx.x] *= 2; }\n"


def problems(build: Build) -> Iterator[Problem]:
    cuda = build.toolchain.cuda
    if not cuda:
        return
    yield from _machine(cuda)
    yield from _untested(cuda, Rules(build.checkout))
    yield from _own_flags(cuda, build)
    if cuda.toolkit and cuda.compiler:
        yield from _trial(cuda, cuda.toolkit.root, cuda.compiler, build)


def _machine(cuda: Cuda) -> Iterator[Problem]:
    """These are only warnings: the build itself needs no GPU, and may be meant for another machine."""
    cause = gpus.trouble()
    if cause:
        yield Problem("warning", fitness.KIND, cause, "Until that is repaired, the wheel cannot be checked on a GPU.")
    for gpu in dict.fromkeys(gpus.present()):
        for obstacle in fitness.obstacles(gpu, cuda.version, cuda.capabilities):
            yield Problem("warning", *obstacle)


def _untested(cuda: Cuda, rules: Rules) -> Iterator[Problem]:
    name, tested = f"TensorFlow {rules.checkout.version}", rules.tested
    if not versions.matches(tested, cuda.version.partition(".")[0]) and not rules.version_configs(cuda.version):
        cause = f"{name} was written for CUDA {tested}, and may not compile with {cuda.version}"
        yield Problem("warning", "cuda-untested", cause, f"Pass --cuda {tested}, or another --ref.")
    elif cuda.device_compiler == "clang" and tested and versions.series(cuda.version) > versions.series(tested):
        cause = f"upstream compiles kernels with Clang against CUDA {tested}, not {cuda.version}"
        yield Problem("warning", "cuda-untested", cause, "Set cuda.compiler = nvcc.")
    if rules.hermetic and cuda.compiler and cuda.compiler.family == "gcc":
        cause = f"upstream does not test {name} with CUDA and GCC"
        yield Problem("warning", "cuda-untested", cause, "Set compiler = auto.")
    cudnn, (oldest, _) = cuda.tools.get("cudnn"), cudnn_for(cuda.version)
    if cudnn and versions.key(cudnn) < versions.key(oldest):
        cause = f"cuDNN {cudnn} is older than CUDA {cuda.version}, which calls for {oldest} or later"
        yield Problem("warning", local.KIND, cause, "Install a newer one, and name its folder in cuda.paths.")


def _own_flags(cuda: Cuda, build: Build) -> Iterator[Problem]:
    own = bazelrc.join_values(build.settings.bazel.flags)
    chosen = Rules(build.checkout).device_compiler(own)
    if chosen and chosen != cuda.device_compiler:
        cause = f"bazel.flags hands the kernels to {chosen}, but the rest is set up for {cuda.device_compiler}"
        fix = f"Take that flag out, and set cuda.compiler = {chosen}."
        sure = chosen == "clang" and cuda.compiler is not None and cuda.compiler.family == "gcc"
        yield Problem("error" if sure else "warning", compilers.MIXUP, cause, fix)
    pinned = bazelrc.repo_env(cuda.last_flags)
    for name, value in bazelrc.repo_env(own).items():
        if pinned.get(name, value) != value:
            cause = f"bazel.flags sets {name} to {value}, but the build uses {pinned[name]}"
            yield Problem("warning", "cuda-flag-ignored", cause, "Use --cuda and the cuda.* settings.")


def _trial(cuda: Cuda, root: Path, host: Compiler, build: Build) -> Iterator[Problem]:
    passed = home.fact_file("cuda trial", cuda.tools, build.toolchain.fingerprint)
    if home.load(passed, bool):
        return
    codes = [each.code for each in cuda.capabilities]
    argv: list[str | Path]
    if cuda.device_compiler == "clang":
        argv = [host.cc, f"--cuda-path={root}", "-c", *(f"--cuda-gpu-arch=sm_{code}" for code in codes)]
    else:
        # Upstream's script waives nvcc's version check for Clang.
        argv = [root / "bin/nvcc", f"--compiler-bindir={host.cc}", "-D_FORCE_INLINES", "-c"]
        if host.family == "clang":
            argv.append("-allow-unsupported-compiler")
        argv += [f"-gencode=arch=compute_{code},code=sm_{code}" for code in codes]
    with home.scratch() as scratch:
        (scratch / "trial.cu").write_text(_KERNEL)
        env = {**host.env, "TMPDIR": str(scratch)}
        result = process.attempt([*argv, "-std=c++17", "trial.cu"], cwd=scratch, env=env)
    if not result.code:
        home.save(passed, True)
        return
    output = result.err + result.out
    explanation = diagnose(io.BytesIO(output.encode()))
    finding = next(iter(explanation.findings), None)
    line = finding.line if finding else explanation.first_error or output.strip()[:300]
    # The user's own options may be there to get past just this.
    own = build.settings.copts or any("opt" in flag for flag in build.settings.bazel.flags)
    fallback = "nvcc-host-compiler" if cuda.device_compiler == "nvcc" else "compiler-too-old"
    yield Problem(
        "warning" if own or result.code < 0 else "error",
        finding.kind if finding else fallback,
        f"{cuda.device_compiler} cannot compile a small kernel with CUDA {cuda.version} and {host}: {line}",
        finding.fix if finding else "Try another compiler, cuda.compiler or --cuda.",
    )
