"""Real TensorFlow Lite, compiled by two workers that cannot see the client's files."""

import json
import time
from contextlib import ExitStack

import psutil
import pytest

from tests.remote.conftest import worker_running
from tests.support import User

pytestmark = pytest.mark.remote
BINARIES = ("libtensorflowlite.so", "libtensorflowlite_c.so", "libtensorflowlite_c.a", "benchmark_model", "*.whl")


def compiles_done(log):
    return log.read_text().count("Runner exited with code 0")


def is_compiling(folder):
    processes = psutil.process_iter(["name", "cwd"])
    return any("x86_64-linux-gn" in each.info["name"] and str(folder) in (each.info["cwd"] or "") for each in processes)


def binaries(folder):
    return {path.name: path.read_bytes() for name in BINARIES for path in folder.rglob(name)}


@pytest.fixture
def client(tmp_path):
    user = User(tmp_path / "client", patience=3600)
    (user.folder / "tfsmith.toml").write_text('profile = "lite-debian"\npython = "3.11"\n')
    yield user
    user.stop_servers()


def test_a_farm_that_loses_a_worker_gives_the_bytes_of_a_local_build(client, grid, remote, tmp_path):
    with worker_running(grid, tmp_path, "lasting", hidden=[client.root]) as lasting, ExitStack() as until_killed:
        doomed = until_killed.enter_context(worker_running(grid, tmp_path, "doomed", hidden=[client.root]))
        with client.start("build", "--json", **remote) as child:
            while compiles_done(doomed) < 100 or not is_compiling(tmp_path / "doomed"):
                assert child.poll() is None, child.stderr.read()
                time.sleep(0.5)
            until_killed.close()
            printed, progress = child.communicate(timeout=client.patience)
    assert child.returncode == 0, progress
    actions = json.loads(printed)[0]["actions"]
    assert compiles_done(lasting) + compiles_done(doomed) >= actions["remote"] > 400
    assert [line.split()[1] for line in progress.splitlines() if "lever is off" in line] == ["headers"]

    client.run("build", "--set", "speed.levers=clang,flatc,xnnpack-groups", "--out", tmp_path / "local")
    farmed, local = binaries(client.dist), binaries(tmp_path / "local")
    assert len(farmed) >= 4
    assert [name for name in local if farmed[name] != local[name]] == []
