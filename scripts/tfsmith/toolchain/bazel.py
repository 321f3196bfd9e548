"""The Bazel that a checkout asks for."""

import logging
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from tfsmith import digests, home
from tfsmith.adapters import pip_config, process
from tfsmith.engine import install_base
from tfsmith.errors import Failure
from tfsmith.redaction import redact_word
from tfsmith.settings.model import Settings, Tools
from tfsmith.source.checkout import Checkout
from tfsmith.toolchain.install import install

log = logging.getLogger(__name__)
_PASSED_ON = re.compile(
    r"HOME|USER|TERM|JAVA_HOME|NETRC|XDG_CACHE_HOME|SSH_AUTH_SOCK|"
    r"(BAZELISK|SSL_CERT)_\w+|\w+_(proxy|PROXY|CA_BUNDLE)"
)

_PIP_ISOLATED = "RULES_PYTHON_PIP_ISOLATED"
_JVM_OPTION = "--host_jvm_args="


class Bazel(Struct, frozen=True):
    version: str
    argv: tuple[str, ...]
    download: bool

    @property
    def major(self) -> int:
        return numbers(self.version)[0]

    @property
    def env(self) -> dict[str, str]:
        return _environment(self.version, self.download)


def version_for(settings: Settings, checkout: Checkout) -> str:
    return settings.bazel.version or checkout.bazel_version


def find(wanted: str, tools: Tools) -> Bazel:
    probed = (_probe(name, wanted, tools) for name in (f"bazel-{wanted}", "bazel", "bazelisk"))
    system = list(filter(None, probed))
    later = [b for b in system if b.major == numbers(wanted)[0] and numbers(b.version) >= numbers(wanted)]
    nearest = min(later, key=lambda bazel: numbers(bazel.version), default=None)
    if nearest is None or (nearest.version != wanted and tools.download):
        try:
            nearest = from_conda(wanted, tools)
        except Failure as failure:
            if nearest is None:
                others = "".join(f" {bazel.argv[0]} is {bazel.version}." for bazel in system)
                raise Failure(failure.cause, f"Put Bazel {wanted} or Bazelisk on PATH.{others}") from None
    if nearest.version != wanted:
        log.info("Bazel %s is not to be had; using %s, the nearest later one", wanted, nearest.version)
    return nearest


def _environment(version: str, download: bool) -> dict[str, str]:
    """Gives little more than how to reach the network: CC, TF_* or PYTHONPATH would steer the build unseen."""
    kept = {name: value for name, value in os.environ.items() if _PASSED_ON.fullmatch(name)}
    offline = {} if download else {"BAZELISK_BASE_URL": "file:///dev/null"}
    own = {"LANG": "C.UTF-8", "USE_BAZEL_VERSION": version, "BAZELISK_SKIP_WRAPPER": "1"}
    return {**kept, **_for_pip(), **own, **offline}


def _for_pip() -> dict[str, str]:
    """Bazel's pip is isolated by default, and so would miss a company's index."""
    if _PIP_ISOLATED in os.environ:  # the user has chosen, and gets all of pip's settings or none
        return {name: value for name, value in os.environ.items() if name.startswith(("PIP_", _PIP_ISOLATED))}
    return {_PIP_ISOLATED: "0", "PIP_CONFIG_FILE": os.devnull, **pip_config.index_variables()}


def startup_options(options: Sequence[str]) -> Iterator[str]:
    """A JVM value that may be secret goes into a private file, since anyone can read Java's arguments."""
    for option in options:
        if not option.startswith(_JVM_OPTION) or redact_word(option) == option:
            yield option
            continue
        # Its name changes with its content, which makes Bazel start a new server.
        file = home.area("scratch") / "jvm-options" / digests.of_value(option)[:16]
        file.parent.mkdir(mode=0o700, exist_ok=True)
        escaped = re.sub(r'(["\\])', r"\\\1", option.removeprefix(_JVM_OPTION))
        with home.lock(file.parent):  # which also tells `clean` that the folder is ours
            home.write(file, f'"{escaped}"\n'.encode())
        yield f"{_JVM_OPTION}@{file}"


def numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:3]))


def argv_of(program: Path) -> tuple[str, ...]:
    real, root = program.resolve().with_name("bazel-real"), program.resolve().parents[1] / "share/bazel"
    # conda-forge's wrapper splits arguments at spaces, and its helpers run only from its own root.
    if not (real.exists() and (root / "install").is_dir()):
        return (str(program),)
    # It embeds no Java, and the one on PATH may be too old for it.
    java = root.parents[1] / "lib/jvm"
    argv = (str(real), f"--output_user_root={root}")
    return (*argv, f"--server_javabase={java}") if java.is_dir() else argv


def _probe(name: str, wanted: str, tools: Tools) -> Bazel | None:
    program = shutil.which(name)
    if not program:
        return None
    argv = argv_of(Path(program).absolute())
    env = {**_environment(wanted, tools.download), "PATH": os.environ["PATH"]}
    try:
        answer = process.attempt([argv[0], "--version"], env=env, cwd=Path("/"), peer=f"the download of {program}")
    except process.Stalled as stalled:  # Bazelisk downloads Bazel in order to answer
        log.warning("%s", stalled.cause)
        return None
    found = re.search(r"^bazel (\d+\.\d+\.\d+\w*)", answer.out, re.MULTILINE)
    return Bazel(found[1], argv, tools.download) if found else None


def from_conda(wanted: str, tools: Tools) -> Bazel:
    spec = f"bazel >={'.'.join(map(str, numbers(wanted)))},<{numbers(wanted)[0] + 1}"
    prefix, versions = install(tools, f"Bazel {wanted}", spec, lowest=True)
    for key in filter(install_base.is_due, prefix.glob("share/bazel/install/*/install_base_key")):
        others = [path for path in key.parent.rglob("*") if path.is_file() and path != key]
        install_base.postdate([*others, key])  # The key goes last, since it stands for them all.
    return Bazel(versions["bazel"], argv_of(prefix / "bin/bazel"), tools.download)
