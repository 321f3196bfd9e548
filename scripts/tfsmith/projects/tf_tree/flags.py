"""The lines of the rc file. Bazel lets the last value win, so their order matters."""

import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from tfsmith import data, digests, home
from tfsmith.adapters import host
from tfsmith.adapters.process import SYSTEM_PATH
from tfsmith.engine import bazelrc, caches
from tfsmith.engine.bazelrc import Line
from tfsmith.errors import BadInput, unknown
from tfsmith.projects.build import Build
from tfsmith.projects.tf_tree import local_toolchain, system, upstream
from tfsmith.settings.model import Remote, Settings
from tfsmith.source.checkout import upstream_name
from tfsmith.toolchain import own_flags
from tfsmith.toolchain.compiler import Compiler
from tfsmith.toolchain.knowledge import known

log = logging.getLogger(__name__)
HELPERS = "tfsmith/bin"  # in the workspace
_line = bazelrc.build


class Switch(Struct, frozen=True):
    mark: str
    on: list[str]
    off: list[str]
    on_aarch64: list[str] = []
    readers: list[str] = []
    still_built: str = ""
    built_in: bool = False
    instead: str = ""


class Switches(Struct, frozen=True):
    cloud_readers: list[str]
    features: dict[str, Switch]


def machine(settings: Settings) -> list[Line]:
    """No artifact depends on these, so no manifest holds them."""
    remote, bundle = settings.remote, settings.tools.bundle
    return [
        _line("--noannounce_rc", "--color=no", "--curses=no", "--show_progress_rate_limit=1"),
        # Bazel takes a generated file that it has put into this cache for one that the workers have.
        _line(f"--disk_cache={'' if remote.executor else caches.actions()}"),
        # Or Bazel 7 leaves the generated headers of an SDK in the cache.
        _line("--remote_download_outputs=all"),
        _line(f"--repository_cache={bundle / 'bazel' if bundle else caches.downloads()}"),
        *(_offline(bundle) if bundle else ()),
        *(_remote(remote) if remote.cache or remote.executor else ()),
    ]


def _offline(bundle: Path) -> Iterator[Line]:
    yield _line("--experimental_repository_disable_download")
    yield _line("--repo_env=PIP_NO_INDEX=1", f"--repo_env=PIP_FIND_LINKS={(bundle / 'wheels').as_uri()}")
    yield _line("--repo_env=RULES_PYTHON_PIP_ISOLATED=0")  # or its pip ignores those two


def _remote(remote: Remote) -> Iterator[Line]:
    if remote.cache:
        yield _line(f"--remote_cache={remote.cache}")
    yield _line(f"--remote_upload_local_results={str(remote.upload).lower()}")
    if remote.executor:
        # Generators and linkers stay here, since they use tools of this machine that no cache key holds.
        strategies = ("--spawn_strategy=local", "--strategy=CppCompile=remote,local")
        yield _line(f"--remote_executor={remote.executor}", *strategies)
    if remote.instance:
        yield _line(f"--remote_instance_name={remote.instance}")
    yield _line(*(f"--remote_default_exec_properties={pair}" for pair in remote.properties))
    yield from (_line(f"--remote_header={header}") for header in remote.headers)


def shared(build: Build, own: Iterable[Line], for_compiler: Iterable[Line] = ()) -> list[Line]:
    """Gives the lines that decide the C++ compiles, with the project's `own` and those `for_compiler` in place."""
    settings, cuda, cross = build.settings, build.toolchain.cuda, build.toolchain.cross
    system.require_libs(build)
    lines = [
        *upstream.lines(build),
        *_environment(build),
        *_compiler(build, for_compiler),
        _line(*(cuda.flags if cuda else ())),
        # --copt leaves the build's own tools alone, so that they run wherever they are cached.
        _line(*(f"--copt={flag}" for flag in build.toolchain.cpu.flags)),
        *own,
        *_levers(build),
        _line(*(cross.flags if cross else ())),
        *_switches(build),
        *own_flags.lines(settings, build.toolchain.target.arch),
        _line(*(cuda.last_flags if cuda else ())),
    ]
    _require_configs(lines, build)
    return lines


def python(build: Build) -> list[Line]:
    """The Python is named in --repo_env, which reaches only what depends on it."""
    variables = dict.fromkeys(("TF_PYTHON_VERSION", "HERMETIC_PYTHON_VERSION"), upstream_name(build.python.version))
    if build.python.local:
        packages = build.python.interpreter.parents[1] / f"lib/python{build.python.version}/site-packages"
        variables |= {"PYTHON_BIN_PATH": str(build.python.interpreter), "PYTHON_LIB_PATH": str(packages)}
    return [_line(*(f"--repo_env={name}={value}" for name, value in variables.items()))]


def _for_all_actions(name: str, value: str) -> Line:
    return _line(f"--action_env={name}={value}", f"--host_action_env={name}={value}")


def _environment(build: Build) -> Iterator[Line]:
    yield _line("--incompatible_strict_action_env")
    # Actions start in the execution root, so this finds our helpers with no machine's path in the key.
    # It climbs out to the tree, since Bazel 6 links in only the top-level folders that the targets use.
    yield _for_all_actions("PATH", f"{SYSTEM_PATH}:/proc/self/cwd/../../../tree/{HELPERS}")
    # The workspace links to the checkout, where Python would leave its bytecode.
    yield _for_all_actions("PYTHONDONTWRITEBYTECODE", "1")
    untracked = list(filter(None, map(build.checkout.text, known().untracked_headers)))
    if untracked:
        yield _line(f"--action_env=TFSMITH_UNTRACKED_HEADERS={digests.of_value(untracked)[:16]}")


def _compiler(build: Build, own: Iterable[Line]) -> Iterator[Line]:
    compiler, fingerprint = build.toolchain.compiler, build.toolchain.fingerprint
    if not compiler:
        return
    if build.checkout.hermetic_compiler:
        yield _line("--config=clang_local", *local_toolchain.flags(build))  # for GCC too, despite its name
    # Bazel detects the toolchain again when BAZEL_HOST_SYSTEM changes, and has no other use for it.
    yield _line(f"--repo_env=CC={compiler.cc}", f"--repo_env=BAZEL_HOST_SYSTEM={fingerprint}")
    yield _for_all_actions("TFSMITH_TOOLCHAIN", fingerprint)
    # Bazel does not link again for a changed environment alone. No such folder exists.
    yield _line(*(f"--{option}=-L/tfsmith/{fingerprint}" for option in ("linkopt", "host_linkopt")))
    compiler = build.toolchain.target_compiler or compiler
    if compiler.family == "clang":  # module maps leak between compiles outside a sandbox
        scopes = ("features", "host_features") if build.bazel.major > 6 else ("features",)
        yield _line(*(f"--{scope}=-layering_check" for scope in scopes))
    yield from own
    if compiler.family == "gcc" and compiler.major >= 13 and build.checkout.tested_clang <= 16:
        # Such trees count on other standard headers to include this one.
        yield _line(*(f"--{option}=-includecstdint" for option in ("cxxopt", "host_cxxopt")))
    if not build.toolchain.target.android and home.remember(("lld", fingerprint), bool, lambda: _has_lld(compiler)):
        # Older trees' version scripts name symbols that they lack, which lld 17 and later refuse.
        yield _line(*(f"--{option}=-Wl,--undefined-version" for option in ("linkopt", "host_linkopt")))
    sets = known().xnnpack.get(build.toolchain.target.arch, {})
    lacking = home.remember(("xnnpack", fingerprint, sets), list[str], lambda: _lacking_sets(compiler, sets))
    yield _line(*(f"--define=xnn_enable_{name}=false" for name in lacking))


def _has_lld(compiler: Compiler) -> bool:
    """Bazel links with lld wherever the compiler finds one."""
    return "LLD" in compiler.attempt("-fuse-ld=lld", "-Wl,--undefined-version", "-Wl,--version").out


def _lacking_sets(compiler: Compiler, sets: dict[str, list[str]]) -> list[str]:
    return [
        name
        for name, (flag, instruction) in sets.items()
        if compiler.attempt(flag, "-c", "-xc", "-", "-o", os.devnull, source=f'__asm__("{instruction}");').code
    ]


def _levers(build: Build) -> Iterator[Line]:
    levers = build.toolchain.levers
    if levers.names:
        yield _line(f"--repo_env=TFSMITH_LEVERS={','.join([*levers.names, levers.digest])}", *levers.flags)


def _switches(build: Build) -> Iterator[Line]:
    in_rc = " ".join(flag for flags in build.checkout.configs.values() for flag in flags)
    switches = data.typed("switches", Switches)
    for name, switch in switches.features.items():
        wanted = getattr(build.settings.features, name)
        if wanted is None:
            continue
        readers = switches.cloud_readers if switch.instead else switch.readers
        texts = map(build.checkout.text, readers) if readers else [in_rc]
        if any(switch.mark in text for text in texts):
            on = switch.on_aarch64 if switch.on_aarch64 and host.ARCH == "aarch64" else switch.on
            yield _line(*(on if wanted else switch.off))
            if not wanted and switch.still_built:
                log.info("features.%s = false saves no build time: %s", name, switch.still_built)
            continue
        gone = f"features.{name}: TensorFlow {build.checkout.version} no longer has this switch"
        if wanted and not switch.built_in:
            raise BadInput(gone, f"{switch.instead} Unset it.".strip())
        log.warning("%s, so it is not passed on. %s", gone, switch.instead)


def _require_configs(lines: list[Line], build: Build) -> None:
    defined = {*build.checkout.configs, *(line.command.partition(":")[2] for line in lines)} - {""}
    for flag in (flag for line in lines for flag in line.flags):
        name = flag.removeprefix("--config=")
        if flag.startswith("--config=") and name not in defined:
            raise unknown("--config", name, defined, f"the .bazelrc of TensorFlow {build.checkout.version}")
