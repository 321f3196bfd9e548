import logging
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import msgspec

from tfsmith.tasks import console
from tfsmith.tasks.command import Call, command

if TYPE_CHECKING:
    from tfsmith.plan.model import Cell
    from tfsmith.plan.runner import Outcome
    from tfsmith.settings.model import Settings

log = logging.getLogger(__name__)
FRESH = "Ignore every earlier result and cache."


@command(install="Install the wheel into the active environment.", fresh=FRESH)
def build(call: Call, install: bool = False, fresh: bool = False) -> int:
    """Build, check and publish the profile's products; by default the TensorFlow wheel."""
    return run(call, call.load().settings, install=install, fresh=fresh)


@command(fresh=FRESH)
def build_tflite(call: Call, fresh: bool = False) -> int:
    """Build the TensorFlow Lite C and C++ libraries, with their headers."""
    return run(call, call.load("tflite").settings, fresh=fresh)


@command(fresh=FRESH)
def plan(call: Call, fresh: bool = False) -> None:
    """Print every command that `build` would run, and the Bazel rc text."""
    show_plan(call, resolve(call.load().settings), fresh)


def resolve(settings: "Settings") -> list["Cell"]:
    from tfsmith.features import planner

    return planner.cells(settings)


def run(call: Call, settings: "Settings", *, install: bool = False, fresh: bool = False) -> int:
    from tfsmith.features import building

    environment = building.active_environment() if install else None
    if environment and not settings.python:
        settings = msgspec.structs.replace(settings, python=(environment[1],))
    cells = resolve(settings)
    chosen = building.wheel_for(environment[1], cells) if environment else None
    if call.dry:
        show_plan(call, cells, fresh)
        return 0
    outcomes = building.run(cells, settings, fresh=fresh)
    show_outcomes(call, outcomes)
    for outcome in outcomes:
        if environment and outcome.folder == chosen and outcome.status != "failed":
            building.install(outcome, environment[0], settings)
            log.info("Installed into %s", environment[0].parents[1])
    return int(any(outcome.status == "failed" for outcome in outcomes))


def show_outcomes(call: Call, outcomes: Sequence["Outcome"]) -> None:
    from tfsmith.features import building

    for outcome in outcomes:
        for check in outcome.manifest.checks:
            if check.status == "not runnable":
                log.warning("%s: not checked here (%s): %s", outcome.manifest.product, check.name, check.detail)
    rows: list[dict[str, Any]] = [
        {
            "product": outcome.manifest.product,
            "cell": outcome.manifest.cell,
            "status": outcome.status,
            "bytes": sum((outcome.folder / name).lstat().st_size for name in outcome.manifest.files),
            "seconds": round(outcome.seconds, 1),
            "folder": outcome.folder,
            "reason": outcome.reason,
            "actions": outcome.manifest.actions if outcome.seconds else {},
        }
        for outcome in outcomes
    ]
    if call.json:
        console.show_json(rows)
        return
    console.show_table(
        ["Product", "Cell", "Status", "Size", "Time", "Folder"],
        (
            [row["product"], row["cell"], row["status"]]
            + [console.size(row["bytes"]), f"{row['seconds']:.0f} s", os.path.relpath(row["folder"])]
            * (row["status"] != "failed")
            for row in rows
        ),
    )
    if lines := [building.install_line(outcome) for outcome in outcomes if building.requirements(outcome)]:
        console.show("\n" + "\n".join(lines))


def show_plan(call: Call, cells: Sequence["Cell"], fresh: bool) -> None:
    from tfsmith.plan import preview

    previews = preview.describe(cells, fresh)
    if call.json:
        console.show_json(previews)
    else:
        console.show("\n".join(map(str, previews)))
