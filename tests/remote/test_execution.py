"""The small workspace, built by a real remote executor."""

import json
import signal
from pathlib import Path

import psutil
import pytest

from tests.remote.conftest import free_port, worker_running
from tests.support import User, compiled, neg_of_one, replace_in
from tests.toolchain.test_levers import SHARED, sharing_tree

pytestmark = pytest.mark.remote
BENCHMARK = ("build", "--set", "products=benchmark")
SECRET = "open-sesame"


@pytest.fixture
def other(lite, tmp_path):
    """A second home with the same settings."""
    made = User(tmp_path / "other")
    (made.folder / "tfsmith.toml").write_text((lite.folder / "tfsmith.toml").read_text())
    yield made
    made.stop_servers()


def test_one_home_compiles_remotely_and_a_second_gets_hits(lite, other, remote, worker):
    result = lite.run(*BENCHMARK, "--json", **remote)
    [row] = json.loads(result.stdout)
    manifest = Path(row["folder"], "manifest.json").read_text()
    assert (row["actions"]["remote"], compiled(row)) == (3, 1)  # the compiles there, and the link here
    assert json.loads(manifest)["actions"] == row["actions"]
    assert "3 run remotely" in result.stderr
    assert neg_of_one(row["folder"]) == -1

    [row] = other.json(*BENCHMARK, **remote)
    assert row["actions"]["remote cache hit"] == 3
    assert neg_of_one(row["folder"]) == -1

    shown = [lite.run(*task, **remote).stdout for task in (["plan"], ["plan", "--json"], ["config"])]
    logs = [path.read_text() for path in lite.home.glob("logs/*.log")]
    assert "--remote_header=authorization=***" in shown[0]
    assert SECRET not in "".join([*shown, *logs, manifest, result.stdout, result.stderr])


def test_no_worker_is_said_aloud_and_ctrl_c_ends_the_wait(lite, remote):
    with lite.start(*BENCHMARK, **remote | {"TFSMITH_REMOTE_PROPERTIES": "OSFamily=macos"}) as child:
        try:
            assert any("has the executor any workers?" in line for line in child.stderr)
            arguments = [" ".join(each.info["cmdline"] or ()) for each in psutil.process_iter(["cmdline"])]
        finally:
            child.send_signal(signal.SIGINT)
        child.communicate(timeout=lite.patience)
    assert child.returncode == 130
    ours = [line for line in arguments if str(lite.home) in line]
    assert len(ours) >= 2, "Bazel's client and server"
    assert SECRET not in "".join(ours)


def test_an_executor_that_is_down_fails_the_build(lite):
    message = lite.refused(*BENCHMARK, "--set", f"remote.executor=grpc://127.0.0.1:{free_port()}", code=1)
    assert "remote service is not working" in message


def test_an_edited_header_reaches_the_workers(lite, other, remote, worker, tmp_path):
    tree = sharing_tree(tmp_path / "tree")
    flags = ["--source", tree, "--set", "compiler=clang-16"]

    def build(user, **variables):
        [row] = user.json(*BENCHMARK, *flags, **variables)
        return compiled(row) > 1, "remote" in row["actions"], neg_of_one(row["folder"])

    assert build(lite, **remote) == (False, True, 16)
    assert build(other, **remote) == (False, False, 16)
    replace_in(tree / SHARED, "return 1 *", "return 5 *")
    assert build(lite, **remote) == (False, True, 20)
    replace_in(tree / "tensorflow/lite/kernels/neg.cc", "-value", "value")
    assert build(other, **remote) == (False, True, 22)
    assert build(lite) == (True, False, 22)


@pytest.mark.parametrize("compiler", ["gcc", "clang-20"])
def test_a_worker_with_other_headers_fails_and_leaves_nothing_in_the_cache(lite, grid, remote, tmp_path, compiler):
    header = Path("/usr/include/stdio.h")
    (tmp_path / "stdio.h").write_text(f"{header.read_text()}\n#define OFFSET 100\n")
    arguments = [*BENCHMARK, "--set", f"compiler={compiler}", "--set", "copts=-DNOT_YET_CACHED"]
    with worker_running(grid, tmp_path, "stale", replaced={header: tmp_path / "stdio.h"}):
        message = lite.refused(*arguments, code=1, **remote)
    assert "choose matching workers" in message
    assert str(header) in (lite.home / "logs/last.log").read_text()
    with worker_running(grid, tmp_path, "sound", hidden=[lite.root]):
        [row] = lite.json(*arguments, **remote)
    assert (row["actions"]["remote"], neg_of_one(row["folder"])) == (3, -1)
