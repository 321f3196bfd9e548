"""Real BuildGrid on PostgreSQL and real buildbox workers, all on loopback."""

import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support import TOOLS_HOME, script, wait_for

INSTANCE = "farm"
SERVER = """
server: [!channel {{address: "127.0.0.1:{port}", insecure-mode: true}}]
connections: [&sql !sql-connection {{connection-string: "{database}"}}]
storages: [&store !disk-storage {{path: "{folder}/store"}}]
caches: [&results !lru-action-cache {{storage: *store, max-cached-refs: 1000}}]
schedulers:
  - &queue !sql-scheduler {{sql: *sql, storage: *store, action-cache: *results, bot-session-keepalive-timeout: 20}}
instances:
  - name: {instance}
    services:
      - !action-cache {{cache: *results}}
      - !execution {{scheduler: *queue}}
      - !cas {{storage: *store}}
      - !bytestream {{storage: *store}}
thread-pool-size: 100
"""
INSTALL_BUILDGRID = """
from tfsmith.toolchain import python
from tfsmith.settings.model import Tools
tools = Tools(download=True, channel="conda-forge", bundle=None)
print(python.environment("3.13", ["buildgrid[database]==0.9.1"], tools))
"""


def install_buildgrid():
    env = {**os.environ, "TFSMITH_HOME": str(TOOLS_HOME / "buildgrid")}
    return Path(subprocess.check_output([sys.executable, "-c", INSTALL_BUILDGRID], env=env, text=True).strip()).parent


def unpack_buildbox():
    """Only Debian sid has the worker, so it runs on sid's own libraries. Nothing is installed."""
    folder = TOOLS_HOME / "buildbox"
    if not (folder / "complete").exists():
        listing = ["apt-get", "indextargets", "--no-release-info", "--format=$(REPO_URI)"]
        mirror = next(uri for uri in subprocess.check_output(listing, text=True).split() if uri.endswith("/debian/"))
        for name in ("lists/partial", "archives/partial"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        (folder / "status").touch()
        keyring = "/usr/share/keyrings/debian-archive-keyring.gpg"
        (folder / "sid.list").write_text(f"deb [signed-by={keyring}] {mirror} sid main\n")
        places = {"Etc::SourceList": "sid.list", "Etc::SourceParts": "none", "State::status": "status"}
        places |= {"State": "", "Cache": ""}
        apt = ["apt-get", "-qq", *(f"-oDir::{key}={folder / name}" for key, name in places.items())]
        subprocess.run([*apt, "-oAcquire::Languages=none", "update"], check=True)
        subprocess.run([*apt, "install", "--download-only", "--no-install-recommends", "buildbox"], check=True)
        for package in folder.glob("archives/*.deb"):
            subprocess.run(["dpkg", "-x", package, folder], check=True)
        [loader] = folder.glob("usr/lib/*-linux-gnu/ld-linux*")
        for name in ("casd", "worker", "run-hosttools"):
            script(folder / name, f'exec {loader} --library-path {loader.parent} {folder}/usr/bin/buildbox-{name} "$@"')
        (folder / "complete").touch()
    return folder


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running(*argv, ready=lambda: True, stop=signal.SIGKILL, **options):
    def started():
        assert child.poll() is None, argv
        return ready()

    with subprocess.Popen(list(map(str, argv)), start_new_session=True, **options) as child:
        try:
            wait_for(started)
            yield
        finally:
            if child.poll() is None:
                os.killpg(child.pid, stop)


def listening(port):
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))


@contextmanager
def postgres():
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    owner = {"user": "postgres" if os.geteuid() == 0 else None, "cwd": "/"}  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, owner["user"] or os.geteuid())
        subprocess.run([programs / "initdb", "--no-sync", "-A", "trust", "-U", "grid", folder], check=True, **owner)
        address = ["-h", "127.0.0.1", "-p", str(port := free_port())]

        def ready():
            return not subprocess.call([programs / "pg_isready", "--quiet", *address])

        server = [programs / "postgres", "-F", "-D", folder, "-k", folder, *address]
        with running(*server, ready=ready, stop=signal.SIGQUIT, **owner):
            yield f"postgresql+psycopg://grid@127.0.0.1:{port}/postgres"


@pytest.fixture(scope="session")
def grid(tmp_path_factory):
    """The executor's port."""
    folder, bgd, port = tmp_path_factory.mktemp("grid"), install_buildgrid() / "bgd", free_port()
    with postgres() as database:
        subprocess.run([bgd, "migrate", "apply", database], check=True)
        (folder / "grid.yml").write_text(SERVER.format(port=port, database=database, folder=folder, instance=INSTANCE))
        with running(bgd, "server", "start", folder / "grid.yml", ready=lambda: listening(port)):
            yield port


@pytest.fixture
def remote(grid):
    """Variables that point tfsmith at it."""
    return {
        "TFSMITH_REMOTE_EXECUTOR": f"grpc://127.0.0.1:{grid}",
        "TFSMITH_REMOTE_INSTANCE": INSTANCE,
        "TFSMITH_REMOTE_PROPERTIES": "OSFamily=linux",
        "TFSMITH_REMOTE_HEADERS": "authorization=Bearer open-sesame",
    }


@contextmanager
def worker_running(grid, folder, name, *, hidden=(), replaced=None):
    """It takes only actions for Linux, sees nothing in the `hidden` folders, and has other `replaced` files."""
    buildbox, port, server = unpack_buildbox(), free_port(), f"http://127.0.0.1:{grid}"
    store = [f"--cas-remote={server}", f"--cas-instance={INSTANCE}", f"--proxy-instance={INSTANCE}"]
    store += [f"--bind=127.0.0.1:{port}", folder / name]
    work = [f"--bots-remote={server}", f"--cas-remote=http://127.0.0.1:{port}", f"--instance={INSTANCE}"]
    work += [f"--buildbox-run={buildbox}/run-hosttools", "--request-timeout=5", "--concurrent-jobs=1"]
    work += ["--platform", "OSFamily=linux"]
    mounts = [
        ["mount", "-t", "tmpfs", "none", path] for path in (TOOLS_HOME / "tools", TOOLS_HOME / "downloads", *hidden)
    ]
    mounts += [["mount", "--bind", stand_in, path] for path, stand_in in (replaced or {}).items()]
    setup = " && ".join(shlex.join(map(str, mount)) for mount in mounts)
    # Its own process namespace ends the running compiles with it, as a machine's failure would.
    apart = ["unshare", "--map-root-user", "--mount", "--pid", "--mount-proc", "--kill-child"]
    apart += ["sh", "-c", f'{setup} && exec "$@"', "sh"]
    with (
        (folder / f"{name}.log").open("w") as log,
        running(buildbox / "casd", *store, ready=lambda: listening(port), stderr=subprocess.DEVNULL),
        running(*apart, buildbox / "worker", *work, "--log-level=info", name, stdout=log, stderr=log),
    ):
        yield Path(log.name)


@pytest.fixture
def worker(grid, user, tmp_path_factory):
    with worker_running(grid, tmp_path_factory.mktemp("worker"), "one", hidden=[user.root]):
        yield
