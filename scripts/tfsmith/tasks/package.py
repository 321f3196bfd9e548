import os
from collections.abc import Sequence
from pathlib import Path

from tfsmith.errors import BadInput
from tfsmith.tasks.command import Call, command


@command(
    format="rpm, deb or tar.",
    wheel="Package this wheel, and not what dist/ holds.",
    build="The build's folder in dist/, where there are several.",
    variant="The selective build to package: what follows `tflite-` in its folder's name.",
    tuned="Accept a build that is tuned to a CPU, and mark it in the release.",
    spec="Only write a spec file that builds from source through tfsmith.",
    buildroot="For that spec file: lay the files out in this folder, and list them in ./PART.files.",
)
def package(
    call: Call,
    format: str | None = None,
    wheel: str | None = None,
    build: str | None = None,
    variant: str | None = None,
    tuned: bool = False,
    spec: bool = False,
    buildroot: str | None = None,
) -> int:
    """Make RPM, deb or tar packages of a finished build, or of a wheel."""
    from tfsmith.commands.build import repack
    from tfsmith.commands.package import inputs, packer
    from tfsmith.engine import preview

    sources = {"--wheel": wheel, "--build": build, "--spec": spec or None}
    given = [name for name, value in sources.items() if value is not None]
    if len(given) > 1:
        raise BadInput(f"{' and '.join(given)} exclude each other")
    if variant and (wheel or spec):
        raise BadInput("--variant chooses among the builds in dist/, so it excludes --wheel and --spec")
    if "" in (wheel, build, buildroot):
        raise BadInput("--wheel, --build and --buildroot each need a path")
    if (spec or buildroot) and format not in (None, "rpm"):
        raise BadInput(f"--spec and --buildroot are for rpm, not for {format}")
    settings = call.load().settings
    if spec:
        return _write_spec(call, tuned)
    if not format:
        raise BadInput("no format was given", "Pass --format rpm, deb or tar.")
    packer.require(format)
    if wheel:
        chosen = inputs.from_wheel(Path(wheel).expanduser(), settings)
    else:
        chosen = inputs.from_dist(settings, build, {flag.key for flag in call.flags}, variant=variant, tuned=tuned)
    identity = chosen.identity
    if not tuned:
        identity.require_portable()
    artifact = packer.plan(chosen, format, settings)
    if call.dry:
        release, folder = f"{identity.version}-{identity.release}", buildroot or artifact.folder
        parts = [f"pack {identity.package(part)} {release} into {folder}" for part in chosen.parts]
        steps = [] if buildroot else list(map(preview.show, artifact.steps))
        call.show(parts, "\n".join([*(f"# {part}" for part in parts), *steps]))
        return 0
    if buildroot:
        packer.install(chosen, Path(buildroot), settings.tools)
        return _show_files(call, [Path(buildroot)])
    outcome = repack(artifact, settings)
    return outcome.exit_code or _show_files(call, [outcome.folder / name for name in outcome.manifest.files])


def _write_spec(call: Call, tuned: bool) -> int:
    from tfsmith.commands.package import spec

    loaded = call.load()
    if call.dry:
        step = f"sync the source, and write a spec file below {loaded.settings.out / 'packages'}"
        call.show([step], f"# {step}")
        return 0
    return _show_files(call, [spec.write(loaded, tuned)])


def _show_files(call: Call, paths: Sequence[Path]) -> int:
    call.show(paths, "\n".join(map(os.path.relpath, paths)))
    return 0
