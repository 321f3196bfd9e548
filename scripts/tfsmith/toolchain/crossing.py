"""Tells Bazel to build TensorFlow Lite for another ABI, or for an older glibc."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from tfsmith.engine import bazelrc
from tfsmith.errors import BadInput
from tfsmith.settings.model import Settings
from tfsmith.settings.target import Target
from tfsmith.source.checkout import Checkout
from tfsmith.toolchain import compiler, cross, definition, ndk, sysroot
from tfsmith.toolchain.compiler import Compiler

_PACKAGE = "tfsmith/cross"
_ONLY_FOR_GCC = "-mfp16-format=ieee"  # Clang has no other format, and refuses the flag.


@dataclass(frozen=True)
class Cross:
    compiler: Compiler
    fingerprint: str
    flags: tuple[str, ...]
    shadows: Mapping[str, str | Path] = field(default_factory=dict)
    tools: dict[str, str] = field(default_factory=dict)  # for the manifest
    glibc: str = ""  # the floor, if it builds against a sysroot


def resolve(target: Target, glibc: str, settings: Settings, checkout: Checkout, local: Compiler | None) -> Cross | None:
    if glibc:
        return _with_sysroot(target, glibc, settings, checkout)
    if target.android:
        return _with_ndk(target, settings, checkout)
    if target.foreign:
        return _with_installed_compiler(target, cross.find(target, settings, local), checkout)
    return None


def _with_ndk(target: Target, settings: Settings, checkout: Checkout) -> Cross:
    if settings.compiler != "auto":
        raise BadInput(f"compiler = {settings.compiler}: Android builds use the NDK's", "Set compiler = auto.")
    kit = ndk.find(settings.android)
    kit.require_fit(checkout, settings.android.api)
    found = kit.compiler(target, settings.android.api)
    variables = {"HOME": kit.root, "VERSION": kit.major, "API_LEVEL": settings.android.api}
    environment = [f"--repo_env=ANDROID_NDK_{name}={value}" for name, value in variables.items()]
    flags = (f"--config={target.config}", *environment, *page_flags(target))
    return Cross(found, compiler.fingerprint(found, cross=True), flags, tools={"ndk": kit.revision})


def _with_installed_compiler(target: Target, found: Compiler, checkout: Checkout) -> Cross:
    names = ("ar", "ld", "nm", "objcopy", "strip")
    programs = {name: found.attempt(f"-print-prog-name={name}").out.strip() for name in names}
    shadows = definition.files(
        _PACKAGE,
        cpu=target.bazel_cpu,
        family=found.family,
        driver=str(found.cc),
        driver_flags=list(found.flags),
        include_folders=definition.include_folders(found),
        tools={name: str(Path(path).resolve()) for name, path in programs.items() if Path(path).is_absolute()},
    )
    return Cross(found, compiler.fingerprint(found, cross=True), _linux_flags(target, found, checkout), shadows)


def _with_sysroot(target: Target, glibc: str, settings: Settings, checkout: Checkout) -> Cross:
    """Names every file by a path inside the workspace, so that no cache key holds TFSMITH_HOME."""
    root = sysroot.get(target, glibc, settings.tools)
    driver, libc, gcc = f"llvm/bin/{root.clang.cc.name}", f"root/{root.libc_folder}", f"root/{root.gcc_folder}"
    programs = {name: sysroot.llvm_program(name, settings.tools) for name in ("ar", "nm", "objcopy", "strip")}
    tools = {name: f"llvm/bin/{path.name}" for name, path in programs.items()}
    includes = ["llvm/lib/clang", f"{gcc}/include", f"{libc}/usr/include"]
    files = definition.files(
        _PACKAGE,
        cpu=target.bazel_cpu,
        family="clang",
        driver=driver,
        driver_flags=root.flags(f"{_PACKAGE}/root"),
        include_folders=[f"%workspace%/{_PACKAGE}/{folder}" for folder in includes],
        files=[driver, *tools.values()],
        patterns=[f"{folder}/**" for folder in includes],
        link_patterns=["llvm/bin/ld.lld", f"{gcc}/*.*", f"{libc}/lib*/*.*", f"{libc}/usr/lib*/*.*"],
        tools=tools,
        linker="lld",
        # The C++ library goes in whole and hidden, so that it cannot clash with the one of the user's program.
        link_libs=["-l:libstdc++.a", "-Wl,--exclude-libs,libstdc++.a", "-static-libgcc", "-lm", "-lpthread", "-ldl"],
    )
    shadows: dict[str, str | Path] = {**files, f"{_PACKAGE}/llvm": root.llvm, f"{_PACKAGE}/root": root.prefix}
    flags = (*_linux_flags(target, root.clang, checkout), *(f"--cxxopt=-include{name}" for name in _prelude(glibc)))
    return Cross(root.compiler, root.fingerprint, flags, shadows, {"libstdc++": root.gcc_version}, glibc)


def _prelude(glibc: str) -> list[str]:
    """Lists the standard headers that every C++ compile reads first."""
    # Older trees count on other headers to include this one, which this C++ library's do not.
    headers = ["cstdint"]
    if glibc == "2.17":
        # It reads these in pieces that depend on the order of a file's includes, so compiles could not share them.
        headers += ["cstdio", "cwchar", "ctime"]
    return headers


def _linux_flags(target: Target, found: Compiler, checkout: Checkout) -> tuple[str, ...]:
    # Our toolchain takes the place of the one that the config downloads.
    return (*_config(target, found, checkout), *definition.flags(_PACKAGE), *page_flags(target))


def _config(target: Target, found: Compiler, checkout: Checkout) -> list[str]:
    """The checkout's config brings the CPU and the platform that its BUILD files select on."""
    if not target.foreign:
        return ["--host_crosstool_top=@bazel_tools//tools/cpp:toolchain"]  # The build's own tools run here.
    flags = bazelrc.join_values(checkout.configs.get(target.config, []))
    if found.family == "clang" and f"--copt={_ONLY_FOR_GCC}" in flags:
        return [flag for flag in flags if flag != f"--copt={_ONLY_FOR_GCC}"]
    return [f"--config={target.config}"]


def page_flags(target: Target) -> list[str]:
    """The linkers of NDK r22 and earlier need both."""
    names = ("max-page-size", "common-page-size") if target.page_kb else ()
    return [f"--linkopt=-Wl,-z,{name}={target.page_kb * 1024}" for name in names]
