"""The real benchmark_model, real wheels, a real adbd and a real browser. No test depends on how long a run takes."""

import os
import platform
import shutil
import subprocess
import sys
import time

import psutil
import pytest

from tests.e2e import adb_rig
from tests.e2e.sdks import NEEDS_CUSTOM_OPS
from tests.support import TOOLS_HOME, script

pytestmark = pytest.mark.e2e
BRIEFLY = ("--runs", "2", "--warmup", "1")


@pytest.fixture
def program(lite_debian):
    return next(lite_debian.dist.glob("*/*/benchmark/benchmark_model"))


@pytest.fixture
def face(mediapipe_models):
    return next(path for path in mediapipe_models if path.stem == "face_detection_short_range")


@pytest.fixture(scope="session")
def adbd():
    """Unpacked from the backports of this machine's Debian. Installing it would start it as a service."""
    folder = TOOLS_HOME / "adbd"
    if not (folder / "complete").exists():
        suite = platform.freedesktop_os_release()["VERSION_CODENAME"]
        asking = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)", f"Release: {suite}"]
        mirror = subprocess.check_output(asking, text=True).split()[0]
        (folder / "lists/partial").mkdir(parents=True, exist_ok=True)
        (folder / "sources.list").write_text(f"deb {mirror} {suite}-backports main\n")
        private = {"Etc::sourcelist": "sources.list", "Etc::sourceparts": "none", "State::lists": "lists", "Cache": ""}
        apt = ["apt-get", *(f"-oDir::{name}={folder / path}" for name, path in private.items())]
        packages = ["adbd", *(f"android-lib{name}" for name in ("base", "boringssl", "cutils", "log"))]
        subprocess.run([*apt, "update"], check=True)
        subprocess.run([*apt, "download", "-t", f"{suite}-backports", *packages], cwd=folder, check=True)
        for package in folder.glob("*.deb"):
            subprocess.run(["dpkg", "-x", package, folder / "root"], check=True)
        (folder / "complete").touch()
    return folder / "root"


@pytest.fixture
def device(user, adbd):
    """The rig's process. The user's `adb` is the real one, run in the rig's network."""
    if os.geteuid():
        pytest.skip("the namespaces that confine adbd need root")
    (user.root / "device").mkdir()
    quiet = dict.fromkeys(("ADB_MDNS", "ADB_EMU", "ADB_USB"), "0")
    env = {"PATH": os.environ["PATH"], "HOME": str(user.root), "TMPDIR": str(user.root / "device"), **quiet}
    confined = ["unshare", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*confined, sys.executable, adb_rig.__file__, adbd], env=env, **pipes) as rig:
        assert rig.stdout.readline() == b"ready\n"
        client = script(user.root / "bin/adb", f'exec nsenter --net=/proc/{rig.pid}/ns/net {shutil.which("adb")} "$@"')
        user.env |= {"PATH": f"{client.parent}:{user.env['PATH']}", **quiet}
        yield psutil.Process(rig.pid)


def test_times_every_production_model(user, program, mediapipe_models):
    models = [word for path in mediapipe_models for word in ("--model", path)]
    found = user.json("benchmark", "--program", program, *models, *BRIEFLY, "--ops", code=1)
    assert {text.partition(".")[0] for text in found["failures"] if "custom op" in text} == NEEDS_CUSTOM_OPS
    assert len(found["timings"]) == 11
    for timing in found["timings"]:
        assert (timing["runs"], timing["delegate"]) == (2, "XNNPACK")
        assert 0 < timing["min_us"] <= timing["mean_us"] * 1.001
        assert timing["memory_mb"] > 0
        assert timing["operators"]
    assert found["builds"][0]["manifest"]["profile"] == "lite-debian"


def test_the_real_program_takes_our_flags_and_refuses_mistakes(user, program, face):
    (user.folder / "in: put").write_bytes(bytes(4 * 128 * 128 * 3))
    asking = ("benchmark", "--program", program, "--model", face, *BRIEFLY)
    inputs = ("--input", "input=1,128,128,3", "--input-file", "input=in: put")
    [timing] = user.json(*asking, *inputs, "--delegate", "none", "--ops", "--cpus", min(os.sched_getaffinity(0)))[
        "timings"
    ]
    assert {op["name"]: op["nodes"] for op in timing["operators"]}["CONV_2D"] == 21
    assert "unknown or repeated flag: --run_dealy=1" in user.refused(*asking, "--flag=--run_dealy=1")
    assert "bad value in --run_delay=x" in user.refused(*asking, "--flag=--run_delay=x")
    assert "the model's input is input" in user.refused(*asking, "--input", "image=1,128,128,3")
    assert "gpu was asked for" in user.refused(*asking, "--delegate", "gpu", code=1)


def test_a_browser_shows_names_as_text(user, program, face):
    model = shutil.copy(face, user.folder / "<img src=x onerror=document.write(1)>.tflite")
    user.run("benchmark", "--program", program, "--model", model, *BRIEFLY, "--ops", "--report", "r.html")
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server"]
    browser = ["chromium", "--headless", "--no-sandbox", f"--user-data-dir={user.root / 'browser'}", *offline]
    page = subprocess.check_output([*browser, "--dump-dom", (user.folder / "r.html").as_uri()], text=True)
    assert "<h3>&lt;img src=x onerror=document.write(1)&gt;.tflite, 1 thread</h3>" in page
    assert "<img" not in page


def test_our_wheel_agrees_with_the_published_one(user, lite_debian, face):
    wheel = next(lite_debian.dist.glob("*/*/tflite-wheel/*.whl"))
    found = user.json("benchmark", "--wheel", wheel, "--against", "stock", "--model", face, "--rounds", "6", *BRIEFLY)
    assert found["builds"][1]["name"] == "tflite-runtime 2.14.0 (published)"
    [comparison] = found["comparisons"]
    assert comparison["low"] <= comparison["ratio"] <= comparison["high"]
    assert not comparison["disagreement"]


def test_two_published_tensorflow_wheels_agree(user):
    folder, versions = TOOLS_HOME / "wheels", ("2.14.1", "2.21.0")
    for version in (version for version in versions if not any(folder.glob(f"tensorflow_cpu-{version}-cp311-*"))):
        download = ["download", "--quiet", "--no-deps", "--only-binary=:all:", "--python-version=3.11", "-d", folder]
        subprocess.run(
            [sys.executable, "-m", "uv", "tool", "run", "pip", *download, f"tensorflow-cpu=={version}"], check=True
        )
    old, new = (next(folder.glob(f"tensorflow_cpu-{version}-cp311-*")) for version in versions)
    found = user.json("benchmark", "--wheel", new, "--against", old, "--rounds", "6", *BRIEFLY)
    assert [(one["model"], one["disagreement"]) for one in found["comparisons"]] == [
        (name, "") for name in ("matmul", "convolution", "training step")
    ]


def test_runs_through_adb(user, device, program, face):
    model = shutil.copy(face, user.folder / "it's $(a) model;.tflite")
    asking = ("benchmark", "--program", program, "--model", model, "--device", adb_rig.SERIAL, *BRIEFLY)
    assert user.run(*asking, "--keep").stderr.count("Pushing") == 2
    done = user.run(*asking, "--ops", "--cpus", min(os.sched_getaffinity(0)))
    assert "Pushing" not in done.stderr
    assert "Convolution" in done.stdout
    assert not (user.root / "device/tfsmith-benchmark").exists()
    assert "flag: --a='b c' $HOME;" in user.refused(*asking, "--flag=--a='b c' $HOME;")
    (user.folder / "short").write_bytes(b"1234")  # the program aborts on it
    assert "crashed" in user.refused(*asking, "--input", "input=1,128,128,3", "--input-file", "input=short", code=1)


def test_notices_when_adbd_dies(user, device, program):
    child = user.start("benchmark", "--program", program, "--device", "auto", "--flag=--run_delay=600")

    def inside(name):
        return [
            process
            for process in psutil.process_iter(["name"])
            if process.info["name"] == name and device in process.parents()
        ]

    while not inside("benchmark_model"):
        assert child.poll() is None, child.communicate()
        time.sleep(0.2)
    inside("adbd")[0].kill()
    assert f"lost the connection to {adb_rig.SERIAL}" in child.communicate(timeout=user.patience)[1]
    assert child.returncode == 1
