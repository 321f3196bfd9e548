"""Runs the plan's commands into one log, with progress and Bazel's action counts."""

import logging
import os
import re
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from tfsmith import home
from tfsmith.adapters import process
from tfsmith.adapters.process import Command
from tfsmith.redaction import redact

log = logging.getLogger(__name__)
_PROGRESS = re.compile(r"\[([\d,]+) / ([\d,]+)\] ?(.*)|(?:Loading|Analyzing|Computing main repo mapping):.*")
_REMOTE_TROUBLE = re.compile(r"^WARNING: (\w+ \w+ )?Remote Cache|Failed to query remote execution capabilities")
# With no worker, Bazel waits for ever and calls it progress.
_ALL_QUEUED = re.compile(r"\[Sched\] .*; (\d+)s(?: \.\.\. \(\d+ actions, 0 running\))?$")
STALL_SECONDS = 25
_SUMMARY = re.compile(r"INFO: \d+ process(?:es)?: (.*)\.")
# Around an action's name: its state, then how and how long it has run, and how many others there are.
_AROUND_ACTION = re.compile(r"^\[\w+\] | \[for (tool|host)\]|; \d+s\b.*| \.\.\. \(.*")
_HOW = {"disk cache hit": "from the cache", "remote cache hit": "from the remote cache", "remote": "run remotely"}


def last() -> Path:
    return home.area("logs") / "last.log"


def _plain_action(text: str) -> str:
    name = _AROUND_ACTION.sub("", text).replace("Executing genrule", "Generating")
    # The rest is bookkeeping, under such names as BazelWorkspaceStatusAction.
    return name if name.startswith(("Compiling", "Linking", "Generating", "Testing")) else ""


class BuildLog:
    def __init__(self, name: str) -> None:
        self.path = home.area("logs") / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}-{name}.log"
        self.started = time.monotonic()
        self.actions: dict[str, int] = {}
        self.remote_trouble = ""
        self.errors: list[str] = []  # Bazel's, of the latest command
        self.forecast: Callable[[int], str] | None = None  # words for how far it is, given the actions left
        self.offset = 0  # where the latest command's output starts

    def run(self, command: Command) -> int:
        with self.path.open("a", buffering=1, encoding="utf-8", errors="replace") as file:
            link = self.path.with_suffix(".link")
            link.symlink_to(self.path.name)
            link.replace(last())
            file.write(redact(f"$ {command}\n"))
            self.offset, self.errors = file.tell(), []

            def on_line(line: str) -> None:
                file.write(redact(line))
                self._watch(line)

            return process.stream(command, on_line)

    def summary(self) -> str:
        """Says how the actions were done, less those that are only Bazel's bookkeeping."""
        counts: Counter[str] = Counter()
        for how, count in self.actions.items():
            if how not in ("internal", "action cache hit"):
                counts[_HOW.get(how, "run here")] += count
        return ", ".join(f"{count} {how}" for how, count in counts.items()) or "all were up to date"

    def _how_far(self, done: str, total: str) -> str:
        actions = f"{done} of {total} actions"
        if self.forecast is None:
            return actions
        return f"{self.forecast(int(total.replace(',', '')) - int(done.replace(',', '')))}, {actions}"

    def _watch(self, line: str) -> None:
        progress = _PROGRESS.match(line)
        if progress:
            minutes, seconds = divmod(int(time.monotonic() - self.started), 60)
            text = "Reading the build files"
            if progress[1]:
                text = f"{self._how_far(progress[1], progress[2])}  {_plain_action(progress[3])}"
            queued = _ALL_QUEUED.search(line)
            if queued and int(queued[1]) > STALL_SECONDS:
                log.warning("actions have been queued for %s s and none runs: has the executor any workers?", queued[1])
            log.info("  %d:%02d  %s", minutes, seconds, text.strip()[:160], extra={"progress": True})
        elif summary := _SUMMARY.match(line):
            for count, how in re.findall(r"(\d+) ([^,]+)", summary[1]):
                self.actions[how] = self.actions.get(how, 0) + int(count)
        elif line.startswith("ERROR: ") and not _REMOTE_TROUBLE.search(line):
            self.errors.append(line)
        elif line.startswith("Another command"):
            log.info("Bazel: %s", line.strip())
        elif _REMOTE_TROUBLE.search(line) and not self.remote_trouble:
            self.remote_trouble = line.strip()[:300]
            log.warning("a cache or the remote service is not working: %s", self.remote_trouble)
