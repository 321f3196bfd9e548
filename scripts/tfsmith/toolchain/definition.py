"""Describes a compiler to Bazel, in a package of our workspace."""

import os
import re

from tfsmith import data
from tfsmith.settings.model import Settings
from tfsmith.source.checkout import Checkout
from tfsmith.toolchain.compiler import Compiler


def files(package: str, **arguments: object) -> dict[str, str]:
    """config/templates/toolchain.bzl explains the arguments."""
    lines = "".join(f"    {name} = {value!r},\n" for name, value in arguments.items())
    return {
        f"{package}/toolchain.bzl": (data.TEMPLATES / "toolchain.bzl").read_text(),
        f"{package}/BUILD": f'load(":toolchain.bzl", "toolchain")\n\ntoolchain(\n{lines})\n',
    }


def is_possible(settings: Settings, checkout: Checkout) -> bool:
    """Bazel 8 and later have no --crosstool_top."""
    return bool(re.match(r"[567]\.", settings.bazel.version or checkout.bazel_version))


def flags(package: str) -> list[str]:
    return [f"--crosstool_top=//{package}:toolchain", "--noincompatible_enable_cc_toolchain_resolution"]


def include_folders(found: Compiler) -> list[str]:
    """Bazel compares them by name with the headers that a compile reports."""
    listed = found.include_folders(found.attempt("-xc++", "-v", "-E", "-").err)
    return sorted({form(folder) for folder in listed for form in (os.path.normpath, os.path.realpath)})
