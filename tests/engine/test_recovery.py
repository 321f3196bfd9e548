import re
from dataclasses import replace
from types import SimpleNamespace

import pytest

from tests.engine.cells import artifact, calls, cell
from tfsmith import data
from tfsmith.commands.build import diagnose
from tfsmith.engine import recovery
from tfsmith.engine.buildlog import BuildLog
from tfsmith.errors import Failure
from tfsmith.toolchain.levers import Lever

KILLED = "echo 'gcc: fatal error: Killed signal terminated program cc1plus'; exit 1"


def run(user, bazel, fallbacks=None, **options):
    planned = replace(cell(user, artifact(user, "a"), bazel=bazel, **options), fallbacks=fallbacks or {})
    planned.workspace.tree.mkdir(parents=True, exist_ok=True)
    recovery.run_bazel(planned, planned.commands(planned.artifacts)[0], BuildLog("test"), diagnose)


def jobs(user):
    return [int(re.search(r"--jobs=(\d+)", call)[1]) for call in calls(user)]


def test_memory_kills_lower_the_jobs_until_a_build_succeeds(in_process, monkeypatch):
    monkeypatch.setattr(recovery, "fitting_jobs", lambda _: 6)
    with pytest.raises(Failure, match="even with one job"):
        run(in_process, KILLED, jobs=0)
    run(in_process, "", jobs=0)
    run(in_process, "[ $CALL != 6 ] || kill -9 $$", jobs=0)
    assert jobs(in_process) == [6, 4, 2, 1, 1, 6, 4]


@pytest.mark.parametrize(
    ("fault", "tries"), [("Unknown host: mirror.invalid", 3), ("Checksum was 12ab but wanted 34cd", 1)]
)
def test_only_a_flaky_download_is_tried_again(in_process, monkeypatch, fault, tries):
    monkeypatch.setattr(recovery, "time", SimpleNamespace(sleep=lambda _: None))
    message = f"ERROR: java.io.IOException: Error downloading [https://mirror.invalid/a.zip] to /a.zip: {fault}"
    with pytest.raises(Failure, match=fault):
        run(in_process, f'echo "{message}"; exit 1')
    assert len(calls(in_process)) == tries


def test_a_cache_that_is_down_is_dropped_once(in_process):
    with pytest.raises(Failure, match="Bazel failed"):
        run(in_process, "echo 'ERROR: Failed to query remote execution capabilities'; exit 34")
    assert ["--remote_cache=" in call for call in calls(in_process)] == [False, True]


def test_a_farm_that_is_full_gets_half_the_jobs(in_process):
    full = "ERROR: BUILD:7:1: Compiling exp.cc failed: (Exit 34): RESOURCE_EXHAUSTED: Concurrent RPC limit exceeded!"
    run(in_process, f"[ $CALL = 3 ] || {{ echo '{full}'; exit 34; }}", jobs=200)
    assert jobs(in_process) == [200, 100, 50]


def test_a_crash_is_tried_again_without_our_install_folder(in_process):
    run(in_process, "[ $CALL != 1 ] || exit 37", starter="#!/bin/sh")
    assert ["--install_base=" in call for call in calls(in_process)] == [True, False]


@pytest.mark.parametrize(("source", "tries"), [("external/XNNPACK/grouped/neon_0.c", 2), ("src/operator-run.c", 1)])
def test_only_a_compile_that_a_lever_changed_is_tried_once_without_it(in_process, source, tries):
    fallback = data.typed("levers", dict[str, Lever])["xnnpack-groups"].fallback
    with pytest.raises(Failure, match="Bazel failed"):
        run(in_process, f"echo 'ERROR: BUILD:4:6: Compiling {source} failed: (Exit 1)'; exit 1", {"it": fallback})
    assert [fallback.flag in call for call in calls(in_process)] == [False, True][:tries]


def test_an_interrupted_bazel_interrupts_us(in_process):
    with pytest.raises(KeyboardInterrupt):
        run(in_process, "exit 8")
