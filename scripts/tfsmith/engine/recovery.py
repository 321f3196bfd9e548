"""Runs Bazel with a job count that fits, and carries on after failures that need no person."""

import logging
import re
import signal
import socket
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from tfsmith import home
from tfsmith.adapters import host
from tfsmith.adapters.process import Command
from tfsmith.engine.buildlog import BuildLog
from tfsmith.engine.model import Cell
from tfsmith.errors import Failure

log = logging.getLogger(__name__)

Diagnose = Callable[[BinaryIO], tuple[str, str]]  # a log's likeliest kind of failure, and the text to show
DOWNLOAD_ATTEMPTS = 3
BAZEL_MEMORY = 1 << 30
_OUT_OF_MEMORY = (-signal.SIGKILL, 33)  # the client was killed; the server filled its heap
_INTERRUPTED = 8
_FARM_IS_FULL = "RESOURCE_EXHAUSTED"
_BAZEL_BROKE = (36, 37)  # a fault in its own environment; a crash


def _limit_file(cell: Cell) -> Path:
    products = sorted((artifact.manifest.product, artifact.manifest.cuda) for artifact in cell.artifacts)
    return home.fact_file("jobs", socket.gethostname(), products)


def fitting_jobs(memory_per_job: int) -> int:
    return max(1, min(host.cores(), (host.available_memory() - BAZEL_MEMORY) // memory_per_job))


def jobs(cell: Cell) -> int:
    fitting = fitting_jobs(cell.memory_per_job)
    return cell.jobs or min(fitting, home.load(_limit_file(cell), int) or fitting)


def with_flag(command: Command, flag: str) -> Command:
    at = list(command.argv).index("--")
    return replace(command, argv=[*command.argv[:at], flag, *command.argv[at:]])


def explain(title: str, buildlog: BuildLog, diagnose: Diagnose) -> tuple[str, Failure]:
    with buildlog.path.open("rb") as file:
        file.seek(buildlog.offset)
        kind, text = diagnose(file)
    return kind, Failure(f"{title} failed\n{text}".strip(), f"The full log is {buildlog.path}")


def run_bazel(cell: Cell, command: Command, buildlog: BuildLog, diagnose: Diagnose) -> None:
    count, downloads = jobs(cell), 1
    if not cell.jobs and count < fitting_jobs(cell.memory_per_job):
        log.info("Running %d at a time, since the last attempt at this build was killed for memory", count)
    own_install = f"--install_base={cell.workspace.install}"
    while True:
        code = buildlog.run(with_flag(command, f"--jobs={count}"))
        if code == 0:
            break
        if code == _INTERRUPTED:
            raise KeyboardInterrupt
        kind, failure = explain("Bazel", buildlog, diagnose)
        suspect = _suspect(cell, command, buildlog)
        if kind == "out-of-memory" or (not kind and code in _OUT_OF_MEMORY):
            if count == 1:
                raise Failure(f"out of memory even with one job. Add memory or swap.\n{failure}")
            count = min(count * 2 // 3, count - 1)
            home.save(_limit_file(cell), count)
            log.warning("killed for memory; carrying on with %d %s", count, "jobs" if count > 1 else "job")
        elif kind == "download-network" and downloads < DOWNLOAD_ATTEMPTS:
            downloads += 1
            log.warning("a download failed; attempt %d of %d", downloads, DOWNLOAD_ATTEMPTS)
            time.sleep(downloads)
        elif "capabilities" in buildlog.remote_trouble and _can_drop_remote_cache(cell, command):
            log.warning("carrying on without the remote cache")
            command = with_flag(command, "--remote_cache=")
        elif count > 1 and _FARM_IS_FULL in "".join(buildlog.errors):
            count //= 2
            log.warning("the remote service takes no more requests; carrying on with %d at a time", count)
        elif suspect:
            log.warning("a compile failed with %s; carrying on without it", suspect)
            command = with_flag(command, cell.fallbacks[suspect].flag)
        elif code in _BAZEL_BROKE and own_install in command.argv:
            log.warning("Bazel itself failed; trying again without shared headers")
            command = replace(command, argv=[word for word in command.argv if word != own_install])
        else:
            raise failure
    if "--nobuild" not in command.argv:  # The next build compiles other files, on a machine that may be less busy.
        home.remove(_limit_file(cell))


def _suspect(cell: Cell, command: Command, buildlog: BuildLog) -> str:
    """Names a fallback that fits the failure and is still untried."""
    for name, fallback in cell.fallbacks.items():
        if fallback.flag not in command.argv and re.search(fallback.error, "".join(buildlog.errors)):
            return name
    return ""


def _can_drop_remote_cache(cell: Cell, command: Command) -> bool:
    """Bazel does without an HTTP cache that is down, but not without a gRPC one."""
    return "--remote_cache=" not in command.argv and "--remote_executor=" not in cell.workspace.rc
