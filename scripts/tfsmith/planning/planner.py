"""Makes every plan and every manifest. It starts no process and writes no file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from tfsmith import __version__, digests
from tfsmith.adapters import host
from tfsmith.checks import rehearsal, running
from tfsmith.checks.running import ChecksOf
from tfsmith.engine.manifest import Cpu, Manifest, Provenance
from tfsmith.engine.model import Artifact, Cell, Step
from tfsmith.planning import health
from tfsmith.planning.resolve import Resolved
from tfsmith.projects import table
from tfsmith.projects.build import cell_id
from tfsmith.projects.protocol import Product
from tfsmith.redaction import redact
from tfsmith.settings import record
from tfsmith.settings.model import Settings
from tfsmith.toolchain import farm
from tfsmith.toolchain.python import Python


@dataclass(frozen=True)
class Repack:
    """An artifact of this kind is made of finished files, with no Bazel."""

    name: str
    version: str
    cuda: str
    source: Provenance
    folder: Path
    staging: Path
    steps: Sequence[Step]
    inputs: Mapping[str, object]
    checks: ChecksOf | None = None  # Without any, its files are published loose.


def plan(resolved: Sequence[Resolved]) -> list[Cell]:
    return [_cell(each) for each in resolved]


def plan_repack(repack: Repack, settings: Settings) -> Artifact:
    planned = _manifest(repack.name, settings, repack.version, repack.cuda, repack.source, repack.inputs)
    check = partial(running.check_built, repack.checks or (lambda _: {}), repack.staging, settings)
    return Artifact(planned, repack.folder, repack.staging, (), tuple(repack.steps), check, loose=not repack.checks)


def _cell(resolved: Resolved) -> Cell:
    project, build = resolved.project, resolved.build
    return Cell(
        id=build.cell(build.per_python),
        workspace=resolved.workspace,
        prepare=(_python_step(build.python),) if build.needs_python else (),
        preflight=partial(health.require, resolved),
        artifacts=tuple(_artifact(resolved, table.products()[name]) for name in build.recipes),
        analyse_first=build.heavy,
        jobs=build.settings.jobs or (farm.JOBS if build.settings.remote.executor else 0),
        memory_per_job=int(project.job_memory_gb * 2**30),
        source_now=build.source.provenance_now,
        estimate=resolved.estimate,
        companion_commands=partial(project.companion_commands, build, resolved.workspace),
        companion=partial(project.companion, build, resolved.workspace),
        fallbacks=build.toolchain.levers.fallbacks,
        first_sources=build.toolchain.cuda.first_kernels if build.toolchain.cuda and build.heavy else (),
    )


def _python_step(python: Python) -> Step:
    if python.is_systems:
        return Step(f"find the system's Python {python.version}", python.get)
    purpose = f"with {', '.join(python.packages)}" if python.local else "for the checks"
    return Step(f"get Python {python.version} {purpose}", python.get)


def _artifact(resolved: Resolved, product: Product) -> Artifact:
    build, planned = resolved.build, _compiled_manifest(resolved, product)
    top = f"{build.name}-{planned.cpu.label}" if planned.cpu.label else build.name
    path = Path(top, planned.cell, f"{product.name}-{planned.variant}" if planned.variant else product.name)
    staging = resolved.staging / path
    return Artifact(
        manifest=planned,
        folder=build.settings.out / path,
        staging=staging,
        targets=build.recipes[product.name].targets,
        steps=tuple(product.steps(build, resolved.workspace, staging)),
        check=partial(running.check_built, product.checks, staging, build.settings),
        check_commands=partial(rehearsal.commands, product.checks, build.settings, planned, product.stand_in(build)),
        left_to_bazel=resolved.configuration.named.left_to_bazel,
    )


def _compiled_manifest(resolved: Resolved, product: Product) -> Manifest:
    build, configuration = resolved.build, resolved.configuration
    settings, source, toolchain, recipe = build.settings, build.source, build.toolchain, build.recipes[product.name]
    python = build.python.version if product.per_python else ""
    tools = {"tfsmith": __version__, "bazel": build.bazel.version, **toolchain.tools}
    lines = [str(line) for line in configuration.lines]
    inputs = {
        "source": (source.key, source.provenance),
        "compiler": toolchain.fingerprint,
        "tools": tools,
        "flags": (lines, settings.bazel.startup),
        "named files": configuration.named.digests,
        "cpu": configuration.cpu.needs,
        "python": python,
        **resolved.inputs,
        **recipe.inputs,
    }
    cuda = toolchain.cuda.version if toolchain.cuda else "none"
    return replace(
        _manifest(product.name, settings, build.checkout.version, cuda, source.provenance, inputs),
        variant=recipe.variant,
        cell=build.cell(product.per_python),
        arch=toolchain.target.arch,
        target=toolchain.target.name,
        python=python,
        cpu=configuration.cpu,
        glibc=toolchain.glibc,
        source_time=resolved.source_time,
        patches=source.patches,
        settings=record.of(replace(settings, python=settings.python or (build.python.version,))),
        tools=tools,
        flags=tuple(map(redact, lines)),
        named_files=configuration.named.digests,
        operators=recipe.operators,
        models=tuple(map(str, recipe.models)),
        runtime_packages=toolchain.cuda.runtime_packages if toolchain.cuda else (),
    )


def _manifest(
    product: str, settings: Settings, version: str, cuda: str, source: Provenance, inputs: Mapping[str, object]
) -> Manifest:
    """States what is known of any artifact, whoever compiled it."""
    return Manifest(
        product=product,
        profile=settings.profile,
        cell=cell_id("", cuda),
        version=version,
        arch=host.ARCH,
        python="",
        cuda=cuda,
        cpu=Cpu("unknown", ()),
        source=source,
        patches={},
        tools={"tfsmith": __version__},
        flags=(),
        inputs={name: digests.of_value(value)[:16] for name, value in inputs.items()},
    )
