"""What a tree says about itself. Nothing here depends on release numbers, and a missing file says nothing."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tfsmith.engine import bazelrc
from tfsmith.errors import BadInput

PIP_PACKAGE = "tensorflow/tools/pip_package"
Recognise = Callable[[Path], "Checkout"]  # A project reads a tree's version with this, or refuses the tree.


@dataclass(frozen=True)
class Checkout:
    root: Path
    version: str = ""  # as its project reads it

    def text(self, name: str) -> str:
        """Reads a file, or gives nothing if there is none."""
        path = self.root / name
        return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""

    def find(self, name: str, pattern: str) -> list[str]:
        return re.findall(pattern, self.text(name), re.MULTILINE)

    @cached_property
    def bazel_version(self) -> str:
        found = self.find(".bazelversion", r"\A\s*(\d+\.\d+\.\d+\S*)")
        if not found:
            raise BadInput(f"{self.root}/.bazelversion names no Bazel version", "Set bazel.version.")
        return found[0]

    @cached_property
    def configs(self) -> dict[str, list[str]]:
        """Gives each `--config`'s build flags, unexpanded. The flags that always apply are under ""."""
        configs: dict[str, list[str]] = {"": []}
        rc = self.root / ".bazelrc"
        lines = list(bazelrc.read(rc, self.root)) if rc.is_file() else []
        for wanted in ("common", "build"):  # Bazel's order, whatever the file's
            for line in lines:
                command, _, name = line.command.partition(":")
                if command == wanted:
                    configs.setdefault(name, []).extend(line.flags)
        return configs

    def expand(self, flags: Iterable[str], within: tuple[str, ...] = ()) -> Iterator[str]:
        for flag in flags:
            name = flag.removeprefix("--config=")
            if name != flag and name in self.configs and name not in within:
                yield from self.expand(self.configs[name], (*within, name))
            else:
                yield flag

    def effective(self, flags: Iterable[str], *, android: bool) -> list[str]:
        """Puts the checkout's own flags before `flags`, and expands each `--config`."""
        platform = [] if android else self.configs.get("linux", [])
        return list(self.expand([*self.configs[""], *platform, *flags]))

    def repo_env(self, *flags: str) -> dict[str, str]:
        """Gives the variables that repository rules see by default, or with `flags` added."""
        return bazelrc.repo_env(self.expand([*self.configs[""], *flags]))

    @cached_property
    def hermetic_python(self) -> bool:
        return bool(self.find("WORKSPACE", r"^\s*(python_register_toolchains|python_init_repositories)\("))

    @cached_property
    def pythons(self) -> tuple[str, ...]:
        locks = (re.fullmatch(r"requirements_lock_3_(\d+)\.txt", path.name) for path in self.root.iterdir())
        minors = [lock[1] for lock in locks if lock]
        minors = minors or self.find(f"{PIP_PACKAGE}/setup.py", r"Programming Language :: Python :: 3\.(\d+)")
        return tuple(f"3.{minor}" for minor in sorted(set(minors), key=int))

    def lock_file(self, python: str) -> Path:
        return self.root / f"requirements_lock_{re.sub('[.-]', '_', upstream_name(python))}.txt"

    def locked(self, python: str) -> dict[str, str]:
        """Gives the versions in that Python's lock file, by the name that Bazel gives each package."""
        lock = self.text(self.lock_file(python).name)
        pins = re.findall(r"^([\w.-]+)(?:\[.*\])?==(\S+)", lock, re.MULTILINE)
        return {re.sub(r"[.-]", "_", name.lower()): version for name, version in pins}

    def numpy(self, python: str) -> str:
        """Gives the NumPy requirement of an extension that is built here for that Python."""
        locked = python if self.lock_file(python).is_file() or not self.pythons else self.pythons[-1]
        major = int(self.locked(locked).get("numpy", "1").split(".")[0])
        if int(python.removesuffix("t").partition(".")[2]) >= 13:  # NumPy 1 ends with Python 3.12.
            major = max(major, 2)
        floor = self.find("tensorflow/lite/tools/pip_package/setup_with_binary.py", r"numpy ?>= ?([\d.]+)")
        # An extension built with NumPy N loads in N and earlier, but not in N+1.
        return f"numpy{f'>={floor[0]},' if floor else ''}<{major + 1}"

    @cached_property
    def wheel_rule(self) -> bool:
        """Tells whether it has the `:wheel` target, and not only the `build_pip_package` script."""
        return bool(self.find(f"{PIP_PACKAGE}/BUILD", r'^\s*name = "wheel"'))

    @cached_property
    def hermetic_compiler(self) -> bool:
        return self.repo_env().get("USE_HERMETIC_CC_TOOLCHAIN") == "1"

    @cached_property
    def tested_clang(self) -> int:
        """Gives the newest Clang that upstream's own build names; 0 where it still uses GCC."""
        pattern = r"/usr/lib/llvm-(\d+)/bin/clang"
        return max(map(int, self.find("configure.py", pattern) + self.find(".bazelrc", pattern)), default=0)

    @property
    def is_full_size(self) -> bool:
        """Tells the real tree, whose build takes hours and many gigabytes, from a small one of its shape."""
        return (self.root / "tensorflow/compiler").is_dir()

    @cached_property
    def builds_flex(self) -> bool:
        """Tells whether it has the Flex delegate, and the dependencies of full TensorFlow for it."""
        has_rules = self.text("tensorflow/lite/delegates/flex/build_def.bzl")
        return bool(has_rules and self.find("WORKSPACE", r"tensorflow:workspace\d\.bzl"))

    @cached_property
    def needs_clang(self) -> bool:
        """Tells whether XLA has the compiler write LLVM's own format, as it does from 2.21."""
        return "-emit-llvm" in self.text("third_party/xla/xla/codegen/intrinsic/cpp/cc_to_llvm_ir.bzl")

    @cached_property
    def ndk_releases(self) -> tuple[int, ...]:
        lists = self.find("configure.py", r"^_SUPPORTED_ANDROID_NDK_VERSIONS = \[([^\]]*)")
        return tuple(map(int, re.findall(r"\d+", "".join(lists))))

    @cached_property
    def system_libs(self) -> tuple[str, ...]:
        for folder in ("third_party", "third_party/xla/third_party"):
            lists = self.find(f"{folder}/systemlibs/syslibs_configure.bzl", r"^VALID_LIBS = \[([^\]]*)")
            if lists:
                return tuple(re.findall(r'"(\w+)"', lists[0]))
        return ()


def upstream_name(python: str) -> str:
    """Upstream calls Python 3.14t `3.14-freethreaded`."""
    return python.replace("t", "-freethreaded")
