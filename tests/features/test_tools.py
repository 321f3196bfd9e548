import os
import shutil
import subprocess
from pathlib import Path

import pytest
from msgspec.structs import replace

from tests.support import replace_in, script
from tfsmith.errors import BadInput, Failure
from tfsmith.facts.target import Target
from tfsmith.features.tools import bazel, compiler, cpu, python
from tfsmith.settings.model import Tools

pytestmark = pytest.mark.usefixtures("in_process")
ONLINE = Tools(download=True, channel="conda-forge", bundle=None)
SYSTEM = replace(ONLINE, download=False)


@pytest.fixture
def on_path(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    return tmp_path / "bin"


HERE = Target.named("host")


def test_a_bazel_that_is_not_offered_becomes_the_nearest_later_one_and_is_recorded(lite):
    result = lite.run("plan", "--set", "bazel.version=6.4.0")
    assert "Bazel 6.4.0 is not to be had; using 6.5.0" in result.stderr
    assert "cannot install bazel >=6.99.0,<7" in lite.refused("plan", "--set", "bazel.version=6.99.0", code=1)


def test_the_systems_bazel_is_used_only_if_it_fits(on_path):
    installed = Path(bazel.find("6.5.0", ONLINE).argv[0])
    with pytest.raises(Failure, match=r"tools\.download is false"):
        bazel.find("6.5.0", SYSTEM)
    on_path.mkdir()
    (on_path / "bazel").symlink_to(installed.with_name("bazel"))
    assert bazel.find("6.1.0", SYSTEM).argv[0] == str(installed)  # not conda's wrapper
    with pytest.raises(Failure, match=r"is 6\.5\.0"):
        bazel.find("7.4.1", SYSTEM)


def test_bazelisk_is_told_the_version(on_path):
    bazelisk = script(on_path / "bazelisk", 'echo "bazel $USE_BAZEL_VERSION"')
    found = bazel.find("6.1.0", ONLINE)
    assert (found.argv, found.env["USE_BAZEL_VERSION"]) == ((str(bazelisk),), "6.1.0")


def test_a_python_is_the_exact_minor_or_an_error(on_path):
    script(on_path / "python3.9", f'exec {shutil.which("python3")} "$@"')  # another version under that name
    assert subprocess.check_output([python.find("3.9", ONLINE), "-V"], text=True).startswith("Python 3.9.")
    with pytest.raises(Failure, match=r"Python 3\.4 was not found"):
        python.find("3.4", SYSTEM)


def test_ccache_is_looked_past(on_path, tmp_path):
    real = compiler.find("gcc", SYSTEM)
    on_path.mkdir()
    (on_path / "gcc").symlink_to(script(tmp_path / "ccache", "exit 1"))
    assert compiler.find("auto", SYSTEM) == compiler.find(str(on_path / "gcc"), SYSTEM) == real


def test_the_fingerprint_follows_the_compiler_and_its_system_headers(tmp_path):
    (header := tmp_path / "include/extra.h").parent.mkdir()
    header.write_text("#define A 1\n")
    wrapper = script(tmp_path / "cc", f'exec gcc -isystem {header.parent} "$@"')
    seen = [compiler.fingerprint(compiler.probe(str(wrapper))) for _ in range(2)]
    for path, old, new in ((header, "1", "2"), (wrapper, "gcc", "gcc -O1")):
        replace_in(path, old, new)
        seen.append(compiler.fingerprint(compiler.probe(str(wrapper))))
    assert seen[0] == seen[1]
    assert len(set(seen)) == 3


def test_native_becomes_flags_that_mean_the_same():
    gcc = compiler.find("gcc", SYSTEM)
    flags = cpu.resolve("auto", gcc, HERE, lite=True).flags
    macros = [set(gcc.attempt(*f, "-dM", "-E", "-xc", "-").out.splitlines()) for f in (flags, ["-march=native"])]
    assert macros[0] == macros[1]
    assert "native" not in " ".join(flags)
    with pytest.raises(BadInput, match="does not know the CPU 'pentium9'"):
        cpu.resolve("pentium9", gcc, HERE, lite=True)


@pytest.mark.parametrize(("without", "level"), [("", "x86-64-v3"), ("avx2", "x86-64-v2"), ("sse4_2", "portable")])
def test_full_tensorflow_gets_the_hosts_level_capped_at_v3(monkeypatch, without, level):
    features = "cx16 lahf_lm popcnt pni sse4_1 sse4_2 ssse3 abm avx avx2 bmi1 bmi2 f16c fma movbe xsave avx512f"
    monkeypatch.setattr("tfsmith.facts.host.cpu_features", lambda: set(features.split()) - {without})
    assert cpu.resolve("auto", None, HERE, lite=False).target == level
