"""Says how long a build will take: roughly before it starts, and from its own pace while it runs."""

import re
import time
from collections import deque
from pathlib import Path

import msgspec
from msgspec import Struct

from tfsmith import data
from tfsmith.engine.recovery import fitting_jobs
from tfsmith.projects.build import Build

STARTED_ACTIONS = "actions.log"  # Bazel's --explain file, in the workspace's folder
COMPILED = (".c", ".cc", ".cpp")
PACE_SECONDS = 1200  # The pace is that of this much recent time, which forgets a start from the cache.
SETTLING_SECONDS = 20
_COMPILE = re.compile(rb"^Executing action 'Compiling (\S+?)(?: \[for \w+\])?'", re.MULTILINE)


class CpuHours(Struct, frozen=True, forbid_unknown_fields=True):
    plain: float
    shared_headers: float
    critical_path: float


class CompileSeconds(Struct, frozen=True, forbid_unknown_fields=True):
    c: float
    cxx: dict[str, float] = msgspec.field(name="c++")  # by folder


class Costs(Struct, frozen=True, forbid_unknown_fields=True):
    slow_core: float
    cpu_hours: CpuHours
    seconds: CompileSeconds


def is_long(build: Build) -> bool:
    return build.heavy and build.checkout.is_full_size


def estimate(build: Build, job_memory_gb: float, disk_gb: float) -> str:
    if not is_long(build):
        return ""
    costs = data.typed("costs", Costs)
    hours = costs.cpu_hours.shared_headers if build.toolchain.levers.share_headers else costs.cpu_hours.plain
    if build.settings.remote.executor:  # Nobody says how large the farm is.
        seconds, where = hours * 3600, "of the farm's CPU time"
    else:
        jobs = build.settings.jobs or fitting_jobs(int(job_memory_gb * 2**30))
        seconds, where = max(hours / jobs, costs.cpu_hours.critical_path) * 3600, f"with {jobs} jobs"
    span = f"{duration(seconds)} to {duration(seconds * costs.slow_core)}"
    text = f"With nothing cached, expect {span} {where}, and {disk_gb:.0f} GB of disk."
    return f"{text} CUDA adds to both." if build.toolchain.cuda else text


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def cost(source: str) -> float:
    table = data.typed("costs", Costs).seconds
    if source.endswith(".c"):
        return table.c
    return next(seconds for folder, seconds in table.cxx.items() if folder in f"/{source}")


class Forecast:
    def __init__(self, workspace_folder: Path, total_cost: float, compiles: int) -> None:
        self._log = workspace_folder / STARTED_ACTIONS
        self._log.unlink(missing_ok=True)
        self._offset = 0
        self._seen: set[str] = set()
        self._done = 0.0
        self._unseen_cost = total_cost
        self._compiles = compiles
        self._history: deque[tuple[float, float]] = deque()

    def describe(self, actions_left: int) -> str:
        self._read_log()
        # Bazel says nothing of what is up to date, so no more compiles can remain than actions.
        unseen = max(self._compiles - len(self._seen), 1)
        left = max(self._unseen_cost, 0) * min(actions_left / unseen, 1)
        percent = f"{int(100 * self._done / (self._done + left)) if self._done else 0}%"
        now = time.monotonic()
        self._history.append((now, self._done))
        while now - self._history[0][0] > PACE_SECONDS:
            self._history.popleft()
        then, done_then = self._history[0]
        if now - then < SETTLING_SECONDS or self._done == done_then:
            return percent
        return f"{percent}, about {duration(left * (now - then) / (self._done - done_then))} left"

    def _read_log(self) -> None:
        if not self._log.exists():
            return
        with self._log.open("rb") as file:
            file.seek(self._offset)
            lines = file.read().rpartition(b"\n")[0]
        self._offset += len(lines)
        for source in map(bytes.decode, _COMPILE.findall(lines)):
            self._done += cost(source)
            if source not in self._seen:  # A source may be compiled again for the build's own tools.
                self._seen.add(source)
                self._unseen_cost -= cost(source)
