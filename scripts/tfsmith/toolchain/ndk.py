"""The user's Android NDK."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from tfsmith import home
from tfsmith.errors import BadInput
from tfsmith.settings.model import Android
from tfsmith.settings.target import Target
from tfsmith.source.checkout import Checkout
from tfsmith.toolchain.compiler import Compiler, probe

_KIND = "android-ndk"
_FIX = "Unpack Google's NDK, and name its folder in android.ndk or ANDROID_NDK_HOME."


@dataclass(frozen=True)
class Ndk:
    root: Path
    revision: str

    @property
    def major(self) -> int:
        return int(self.revision.partition(".")[0])

    def require_fit(self, checkout: Checkout, api: int) -> None:
        """Upstream's configure.py only warns about another release, and Bazel then fails in obscure ways."""
        supported = checkout.ndk_releases
        if supported and self.major not in supported:
            raise BadInput(
                f"{self.root} is NDK r{self.major}, which TensorFlow {checkout.version} does not support",
                f"It supports {', '.join(f'r{major}' for major in supported)}.",
                kind=_KIND,
            )
        listed = home.load(self.root / "meta/platforms.json", dict[str, Any])
        if listed and not listed["min"] <= api <= listed["max"]:
            fix = f"It has {listed['min']} to {listed['max']}."
            raise BadInput(f"android.api: NDK r{self.major} has no API level {api}", fix, kind=_KIND)

    def compiler(self, target: Target, api: int) -> Compiler:
        clang = self.root / "toolchains/llvm/prebuilt/linux-x86_64/bin/clang"
        found = probe(str(clang))
        if not found:
            raise BadInput(f"{clang} does not run", _FIX, kind=_KIND)
        return replace(found, flags=(f"--target={target.triplet}{api}",))


def find(android: Android) -> Ndk:
    named = android.ndk or os.environ.get("ANDROID_NDK_HOME")
    if not named:
        raise BadInput("an Android build needs the NDK, and none is named", _FIX, kind=_KIND)
    root = Path(named).resolve()
    properties = root / "source.properties"
    text = properties.read_text(errors="replace") if properties.is_file() else ""
    revision = re.search(r"Pkg\.Revision *= *(\d+\.\S+)", text)
    if not revision:
        raise BadInput(f"{root} is no Android NDK: it has no source.properties with a revision", _FIX, kind=_KIND)
    bad = re.search(r'["\\]', str(root))  # upstream pastes the path into Starlark
    if bad:
        raise BadInput(f"Bazel cannot use an NDK under {root}: the path contains {bad[0]}", kind=_KIND)
    return Ndk(root, revision[1])
