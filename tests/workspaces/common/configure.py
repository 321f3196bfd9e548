"""Asks what upstream's script asks, and fails where that one would prompt."""

import argparse
import os
import subprocess
from pathlib import Path

_SUPPORTED_ANDROID_NDK_VERSIONS = [19, 20, 21]

parser = argparse.ArgumentParser()
parser.add_argument("--workspace", type=Path, default=Path(__file__).parent)
workspace = parser.parse_args().workspace
subprocess.run(["bazel", "--version"], check=True)

answer = os.environ
lines = [f'build --action_env {name}="{answer[name]}"' for name in ("PYTHON_BIN_PATH", "PYTHON_LIB_PATH")]
lines.append(f'build --python_path="{answer["PYTHON_BIN_PATH"]}"')
if answer["TF_NEED_CUDA"] == "0" and answer["TF_NEED_CLANG"] == "1":
    lines.append(f"build --repo_env=CC={answer['CLANG_COMPILER_PATH']}")
if "TF_SYSTEM_LIBS" in answer:
    lines.append(f'build --action_env TF_SYSTEM_LIBS="{answer["TF_SYSTEM_LIBS"]}"')
lines.append(f"build:opt --copt={answer['CC_OPT_FLAGS']}")
(workspace / ".tf_configure.bazelrc").write_text("\n".join(lines) + "\n")
(workspace / "tools/python_bin_path.sh").write_text(f'export PYTHON_BIN_PATH="{answer["PYTHON_BIN_PATH"]}"')
