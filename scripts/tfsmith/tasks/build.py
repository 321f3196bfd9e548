import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from tfsmith.errors import BadInput
from tfsmith.tasks import console
from tfsmith.tasks.command import Call, command

if TYPE_CHECKING:
    from tfsmith.commands.summary import Row
    from tfsmith.engine.manifest import Manifest
    from tfsmith.engine.model import Cell
    from tfsmith.engine.runner import Outcome
    from tfsmith.settings.model import Settings

log = logging.getLogger(__name__)
FRESH = "Ignore every earlier result and cache."
MODEL = "For Lite: hold only what this .tflite file, folder of them or list of operators needs. Repeatable."
CUSTOM_OP = "A source file, or a folder of them, for the models' custom operators. Repeatable."


@command(
    repeatable=("model", "custom_op"),
    model=MODEL,
    custom_op=CUSTOM_OP,
    install="Install the wheel into the active environment.",
    fresh=FRESH,
    from_="Make again what this manifest describes, or each one below this folder, and compare the bytes.",
    inexact="With --from: build even if the source, flags or tools are not the same here.",
)
def build(
    call: Call,
    model: Sequence[str] = (),
    custom_op: Sequence[str] = (),
    install: bool = False,
    fresh: bool = False,
    from_: str | None = None,
    inexact: bool = False,
) -> int:
    """Build, check and publish the profile's products; by default the TensorFlow wheel."""
    call = _for_models(call, model, custom_op)
    if from_ is None:
        if inexact:
            raise BadInput("--inexact needs --from")
        return run(call, call.settings_for(), install=install, fresh=fresh)
    if not from_:
        raise BadInput("--from has an empty value")
    if install:
        raise BadInput("--from and --install exclude each other", "The build prints the line that installs its wheel.")
    return _rebuild(call, Path(from_).expanduser(), inexact=inexact, fresh=fresh)


def _rebuild(call: Call, path: Path, *, inexact: bool, fresh: bool) -> int:
    from tfsmith.commands import rebuild

    rebuilds = rebuild.plan(path, call.flags, inexact=inexact)
    if call.dry:
        show_plan(call, [cell for each in rebuilds for cell in each.cells], fresh)
        return 0
    results = [(each, each.run(fresh=fresh)) for each in rebuilds]
    code = show_outcomes(call, [outcome for _, outcomes in results for outcome in outcomes])
    same = [each.report(outcomes) for each, outcomes in results]
    return code or int(not (all(same) or inexact))


@command(
    repeatable=("model", "custom_op"),
    model=MODEL,
    custom_op=CUSTOM_OP,
    static="Also make the C library as one self-contained archive.",
    fresh=FRESH,
)
def build_tflite(
    call: Call, model: Sequence[str] = (), custom_op: Sequence[str] = (), static: bool = False, fresh: bool = False
) -> int:
    """Build the TensorFlow Lite C and C++ libraries, with their headers."""
    from tfsmith.settings.layers import with_flag

    call = _for_models(call, model, custom_op)
    call = replace(call, flags=with_flag(call.flags, "--static", "sdk.static", "true" if static else ""))
    return run(call, call.settings_for("tflite"), fresh=fresh)


def _for_models(call: Call, models: Sequence[str], custom_ops: Sequence[str]) -> Call:
    from tfsmith.settings.layers import with_flag

    flags = with_flag(call.flags, "--model", "selective.models", models)
    return replace(call, flags=with_flag(flags, "--custom-op", "selective.custom_ops", custom_ops))


@command(
    wheel="Make the SDK of this wheel, compiling nothing. --source or --ref fills in the headers that it lacks.",
    fresh=FRESH,
)
def build_cc(call: Call, wheel: str | None = None, fresh: bool = False) -> int:
    """Build the TensorFlow C and C++ SDK: libraries, headers, a CMake package and pkg-config files."""
    settings = call.settings_for("cc", compiles=wheel is None)
    if wheel is None:
        return run(call, settings, fresh=fresh)
    from tfsmith.commands import wheel_sdk
    from tfsmith.commands.build import repack

    with_source = bool(settings.source.path) or any(flag.key == "source.ref" for flag in call.flags)
    artifact = wheel_sdk.plan(Path(wheel).expanduser().absolute(), settings, with_source=with_source)
    if call.dry:
        console.show(f"{artifact.folder}: {artifact.reason(fresh) or 'current'}")
        return 0
    return show_outcomes(call, [repack(artifact, settings, fresh=fresh)])


@command(repeatable=("model", "custom_op"), model=MODEL, custom_op=CUSTOM_OP, fresh=FRESH)
def plan(call: Call, model: Sequence[str] = (), custom_op: Sequence[str] = (), fresh: bool = False) -> None:
    """Print every command that `build` would run, and the Bazel rc text."""
    call = _for_models(call, model, custom_op)
    run(replace(call, dry=True), call.settings_for(), fresh=fresh)


def run(call: Call, settings: "Settings", *, install: bool = False, fresh: bool = False) -> int:
    from tfsmith.commands import build as building
    from tfsmith.commands import install as installing

    environment = installing.active_environment() if install else None
    if environment and not settings.python:
        settings = msgspec.structs.replace(settings, python=(environment.version,))
    cells = building.plan(settings)
    chosen = installing.wheel_for(environment.version, cells) if environment else None
    if call.dry:
        show_plan(call, cells, fresh)
        return 0
    outcomes = building.run(cells, settings, fresh=fresh)
    code = show_outcomes(call, outcomes)
    for outcome in outcomes:
        if environment and outcome.folder == chosen and outcome.status != "failed":
            installing.install(outcome, environment.python, settings)
            log.info("Installed into %s", environment.python.parents[1])
    return code


def show_outcomes(call: Call, outcomes: Sequence["Outcome"]) -> int:
    """Returns the exit code."""
    from tfsmith.commands import install, summary

    for outcome in outcomes:
        _warn_of_skipped_checks(outcome.manifest)
    rows = list(map(summary.row, outcomes))
    if call.json:
        console.show_json(rows)
    else:
        _show_rows(rows)
        for line in summary.needs_lines(outcomes):
            console.show(line)
        for cpu in dict.fromkeys(outcome.manifest.cpu for outcome in outcomes if outcome.status != "failed"):
            if cpu.needs:
                console.show(console.wrapped(f"Runs only on a CPU with {_some(cpu.needs)} (built for {cpu.target})."))
        lines = [install.install_line(outcome) for outcome in outcomes if install.requirements(outcome)]
        if lines:
            console.show("\n" + "\n".join(lines))
    return int(any(outcome.status == "failed" for outcome in outcomes))


def _warn_of_skipped_checks(made: "Manifest") -> None:
    skipped = [check for check in made.checks if check.status == "not runnable"]
    for reason in dict.fromkeys(check.detail for check in skipped):
        first, *others = (check.name for check in skipped if check.detail == reason)
        names = f"{first}, and {len(others)} more" if others else first
        log.warning("%s: not checked here (%s): %s", made.product, names, reason)


def _show_rows(rows: Sequence["Row"]) -> None:
    table = []
    for row in rows:
        table.append([row.product, row.cell, row.status])
        if row.status != "failed":
            table[-1] += [console.size(row.bytes), f"{row.seconds:.0f} s"]
    console.show_table(["Product", "Cell", "Status", "Size", "Time"], table, keys=2)
    folders = [os.path.relpath(row.folder) for row in rows if row.status != "failed"]
    if folders:
        console.show("\n".join(["", *folders]))
    for name, sizes in (item for row in rows for item in row.libraries.items()):
        line = f"{name}: {console.size(sizes.bytes)}"
        if sizes.full:
            line += f", {sizes.bytes / sizes.full:.0%} of the full library's {console.size(sizes.full)}"
        console.show(f"{line} (from other settings)" if sizes.settings_differ else line)


def _some(names: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(names[:most])
    return f"{shown} and {len(names) - most} more, which the manifest lists" if len(names) > most else shown


def show_plan(call: Call, cells: Sequence["Cell"], fresh: bool) -> None:
    from tfsmith.engine import preview

    previews = preview.describe(cells, fresh)
    call.show(previews, "\n".join(map(str, previews)))
