"""Looks for what would stop a resolved build: too little memory or disk, an edited source, the project's problems."""

import logging
import shutil
from collections.abc import Iterator
from pathlib import Path

from tfsmith import home
from tfsmith.adapters import host
from tfsmith.engine.recovery import BAZEL_MEMORY
from tfsmith.errors import Failure
from tfsmith.planning.resolve import Resolved
from tfsmith.projects.problem import Problem
from tfsmith.projects.protocol import Project
from tfsmith.settings.model import Settings
from tfsmith.source.managed import edited_file

log = logging.getLogger(__name__)
GB = 2**30
NO_BUILD_FITS = 50 * 2**20


def require(resolved: Resolved) -> None:
    found = [*of_machine(resolved.project, resolved.build.settings, resolved), *of_build(resolved)]
    for warning in (problem for problem in found if problem.severity == "warning"):
        log.warning("%s", warning)
    errors = [str(problem) for problem in found if problem.severity == "error"]
    if errors:
        raise Failure("this build cannot succeed:\n" + "\n".join(errors))


def of_build(resolved: Resolved) -> Iterator[Problem]:
    source = resolved.build.source
    path = edited_file(source.checkout.root) if source.managed else None
    if path:
        fix = f"To keep the edits, move {source.checkout.root} elsewhere and pass it as --source. Else delete it."
        yield Problem("error", "source", f"{path} was edited, but a managed copy must match its pins", fix)
    yield from resolved.project.problems(resolved.build, resolved.workspace)


def of_machine(project: Project, settings: Settings, resolved: Resolved | None) -> Iterator[Problem]:
    memory = host.available_memory()
    count = 1 if settings.remote.executor else settings.jobs or 1
    wanted = BAZEL_MEMORY + count * project.job_memory_gb * GB
    if memory < wanted:
        jobs = f"{count} jobs" if count > 1 else "even one job"
        cause = f"{memory / GB:.1f} GB of memory is available, and {jobs} may need {wanted / GB:.0f} GB"
        yield Problem("warning", "out-of-memory", cause, "Leave jobs at 0, close other programs or add swap.")

    # Temporary files go beside the output base, so a small /tmp does not matter.
    started = resolved is not None and resolved.workspace.output_base.exists()
    shares = {home.area("workspaces"): 0.2 if started else 0.6, home.area("cache"): 0.3, settings.out: 0.1}
    disks: dict[int, tuple[Path, float]] = {}
    for folder, share in shares.items():
        existing = next(path for path in (folder, *folder.parents) if path.exists())
        first, total = disks.get(existing.stat().st_dev, (existing, 0.0))
        disks[existing.stat().st_dev] = (first, total + share * project.disk_gb * GB)
    full_size = resolved is not None and resolved.build.checkout.is_full_size
    for folder, total in disks.values():
        free = shutil.disk_usage(folder).free
        if free < total:
            hopeless = free < NO_BUILD_FITS or (full_size and not started and free < total / 5)
            yield Problem(
                "error" if hopeless else "warning",
                "disk-full",
                f"{folder} has {free / GB:.1f} GB free, and this build needs about {total / GB:.1f} GB there",
                "Run `inv clean`, or move TFSMITH_HOME or --out to a larger disk.",
            )
