"""The files that the workspace has in place of the checkout's, or besides them."""

import shlex
import sys
from pathlib import Path

from tfsmith.engine.workspace import Shadows
from tfsmith.projects.build import Build
from tfsmith.projects.materials import listing
from tfsmith.projects.tf_tree import flags, local_toolchain, system


def of(build: Build, for_products: Shadows) -> Shadows:
    ours = Path(sys.executable).resolve()
    python = build.python.interpreter if build.python.local else ours
    shadows: Shadows = {
        ".bazelversion": f"{build.bazel.version}\n",
        "tools/python_bin_path.sh": f"export PYTHON_BIN_PATH={shlex.quote(str(python))}\n",
        f"{flags.HELPERS}/python3": ours,
        f"{flags.HELPERS}/python": ours,
        **system.python_shadows(build),
        **local_toolchain.shadows(build),
        **build.toolchain.levers.shadows,
        **for_products,
        **(build.toolchain.cross.shadows if build.toolchain.cross else {}),
        **(build.toolchain.farm.shadows if build.toolchain.farm else {}),
        **(build.toolchain.cuda.shadows if build.toolchain.cuda else {}),
    }
    return listing.with_archives(shadows, build.checkout)
