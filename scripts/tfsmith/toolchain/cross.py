"""The compiler and the emulator for a Linux machine of another architecture."""

import shutil
from pathlib import Path

from msgspec.structs import replace

from tfsmith.errors import BadInput, Failure
from tfsmith.settings.model import Settings
from tfsmith.settings.target import Target
from tfsmith.toolchain import compiler
from tfsmith.toolchain.compiler import Compiler


def find(target: Target, settings: Settings, local: Compiler | None = None) -> Compiler:
    """Where the choice is open it takes `local`, if that is a Clang, which compiles for any machine."""
    request = settings.compiler
    name = request.lower()
    if not (request == "auto" or (compiler.NAME.fullmatch(name) and name.startswith("gcc"))):
        found: Compiler | None = compiler.find(request, settings.tools)
    elif request == "auto" and local and local.family == "clang":
        found = local
    else:
        found = compiler.probe(f"{target.triplet}-{name.replace('auto', 'gcc')}")
    if found and found.family == "clang":
        found = replace(found, flags=(f"--target={target.triplet}",))
    fix = f"Install g++-{target.triplet}, or set compiler to the path of a cross compiler's gcc."
    machine = found.attempt("-dumpmachine").out.strip() if found else ""
    if found and not machine.startswith(target.triplet.partition("-")[0]):
        raise BadInput(f"{found.cc} compiles for {machine}, not for {target.name}", fix)
    if not (found and found.library("libstdc++.so")):  # Clang takes it from the cross GCC
        raise Failure(f"no C++ compiler and library for {target.name} was found", fix)
    return found


def emulator(target: Target, *, oldest_cpu: bool) -> list[str]:
    """Gives what to put before a program for that machine; nothing if qemu is not installed."""
    qemu = shutil.which(target.qemu) or shutil.which(f"{target.qemu}-static")
    if not qemu:
        return []
    return [qemu, "-cpu", target.oldest_cpu if oldest_cpu else "max"]


def library_options(built_by: Compiler) -> list[str | Path]:
    """Gives the options with which qemu finds that compiler's C and C++ libraries."""
    libc, cxx = built_by.library("libc.so.6"), built_by.library("libstdc++.so")
    return ["-L", libc.parents[1], "-E", f"LD_LIBRARY_PATH={cxx.parent}:{libc.parent}"] if libc and cxx else []
