"""Real TensorFlow Lite for aarch64, under qemu-user."""

import json

import numpy as np
import pytest

from tests.e2e.sdks import NEEDS_CUSTOM_OPS, compile_outputs, outputs
from tests.support import User, script

pytestmark = pytest.mark.cross
QEMU = ("/usr/bin/qemu-aarch64", "-L", "/usr/aarch64-linux-gnu")


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    made = User(tmp_path_factory.mktemp("cross"), patience=3600)
    (made.folder / "tfsmith.toml").write_text('profile = "lite-debian"\n')
    yield made
    made.stop_servers()


def test_the_libraries_give_this_machines_values(user, mediapipe_models, tmp_path):
    models = {path.stem: path for path in mediapipe_models if path.stem not in NEEDS_CUSTOM_OPS}
    face = models["face_detection_short_range"]
    user.run("build-tflite")
    user.run("build-tflite", "--target", "linux-aarch64")
    user.run("build-tflite", "--target", "linux-aarch64", "--model", face)
    [here], [arm, small] = user.dist.glob("*/cpu/tflite"), sorted(user.dist.glob("*/linux-aarch64/tflite*"))
    for sdk in (arm, small):
        assert {check["status"] for check in json.loads((sdk / "manifest.json").read_text())["checks"]} == {"passed"}

    native, foreign = (
        compile_outputs(here, tmp_path / "here"),
        compile_outputs(arm, tmp_path / "arm", "aarch64-linux-gnu-gcc"),
    )
    runs = [(arm, model, ["xnnpack"]) for model in models.values()] + [(arm, face, []), (small, face, ["xnnpack"])]
    for sdk, model, delegate in runs:
        wanted = np.frombuffer(outputs(here, native, model).stdout, np.float32)
        found = np.frombuffer(outputs(sdk, *QEMU, foreign, model, *delegate).stdout, np.float32)
        np.testing.assert_allclose(found, wanted, atol=1e-3 * max(1, abs(wanted).max()), err_msg=model.stem)


def test_benchmark_builds_for_an_arm_device(phone):
    script(phone.root / "bin/uname", "echo aarch64")
    found = phone.json("benchmark", "--device", "auto", "--runs", "2", "--warmup", "1", LOADER=" ".join(QEMU))
    assert found["builds"][0]["manifest"]["target"] == "linux-aarch64"
    assert [(timing["runs"], timing["delegate"]) for timing in found["timings"]] == [(2, "XNNPACK")]
