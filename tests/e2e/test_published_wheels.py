"""`verify` and `build-cc --wheel` on the wheels that upstream publishes."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import TOOLS_HOME, published_wheel, rewritten

pytestmark = pytest.mark.e2e
OLD, CURRENT = "2.14.1", "2.21.0"
SAVE_MODEL = """
import sys, tensorflow as tf
model = tf.Module()
model.weight = tf.Variable(21.0)
serve = tf.function(lambda x: {"y": model.weight * x}, input_signature=[tf.TensorSpec([], tf.float32, "x")])
tf.saved_model.save(model, sys.argv[1], serve)
"""


def failures(user, wheel):
    [result] = user.json("verify", wheel, code=1)
    return "\n".join(f"{check['name']}: {check['detail']}" for check in result["checks"] if check["status"] == "failed")


@pytest.mark.parametrize("version", [OLD, CURRENT])
def test_verify_passes(user, version):
    [result] = user.json("verify", published_wheel("tensorflow-cpu", version), "--python", "3.11", "--cuda", "none")
    assert [check["status"] for check in result["checks"]] == ["passed"] * 4


def test_verify_fails_without_a_library(user, tmp_path):
    library = "tensorflow/libtensorflow_cc.so.2"
    found = failures(user, rewritten(published_wheel("tensorflow-cpu", OLD), tmp_path, {library: None}))
    assert f"{library} is in its RECORD but not in the wheel" in found
    assert "libtensorflow_cc.so.2: cannot open shared object file" in found


def test_verify_fails_with_the_wrong_python_tag(user, tmp_path):
    wheel = published_wheel("tensorflow-cpu", OLD)
    (renamed := tmp_path / wheel.name.replace("cp311", "cp310")).symlink_to(wheel)
    found = failures(user, renamed)
    assert "its file name says cp310, but its WHEEL file says cp311" in found
    assert "imports in a clean environment" in found


@pytest.mark.parametrize("version", [OLD, CURRENT])
def test_the_sdk_serves_programs_after_being_moved(in_process, version):
    user, wheel, source = in_process, published_wheel("tensorflow-cpu", version), []
    if version == OLD:
        source = ["--source", user.root / "source"]
        user.run("sync", "--profile", "lite-debian", "--to", source[1])

    made = user.run("build-cc", "--wheel", wheel, *source, "--json")

    sdk = Path(shutil.move(json.loads(made.stdout)[0]["folder"], user.root / "moved"))
    checks = {check["name"]: check["status"] for check in json.loads((sdk / "manifest.json").read_text())["checks"]}
    assert {name: status for name, status in checks.items() if "built through" in name} == {
        "saved_model.cc runs, built through find_package": "passed",
        "client_session.cc runs, built through pkg-config": "passed",
        "c_api.c runs, built through find_package": "passed",
        "c_api.c runs, built through pkg-config": "passed",
    }
    assert (sdk / "include/tensorflow/cc/saved_model/tag_constants.h").exists() == bool(source)
    assert ("tag_constants.h" in made.stderr) != bool(source)

    python = [sys.executable, "-m", "uv", "run", "--no-project", "--python=3.11", f"--with={wheel}", "python"]
    env = {**user.env, "UV_CACHE_DIR": str(TOOLS_HOME / "downloads/uv")}
    subprocess.run([*python, "-c", SAVE_MODEL, "model"], env=env, check=True)
    query = ["pkg-config", "--cflags", "--libs", sdk / "lib/pkgconfig/tensorflow_cc.pc"]
    flags = [*shlex.split(subprocess.check_output(query, text=True)), f"-Wl,-rpath,{sdk}/lib"]
    subprocess.run(["c++", "-std=c++17", "-w", Path(__file__).with_name("sdk_user.cc"), *flags], check=True)
    assert subprocess.check_output(["./a.out", "model"], text=True) == "42 7 8 needs a feed\n"
    assert "libpython" not in subprocess.check_output(["ldd", "a.out"], text=True)
