"""The levers that change a fetched dependency, under real Bazel and with the real flatc."""

import pytest

from tests.support import make_repository, replace_in

RULE = """
def _tf_http_archive_impl(ctx):
    ctx.execute(["cp", "-r", "%s/vendor/%s/." % (ctx.workspace_root, ctx.name), "."])

archive = repository_rule(
    implementation = _tf_http_archive_impl,
    attrs = {"patch_file": attr.string_list()},
    local = True,
)
"""
REPOSITORIES = """
load("//third_party:repo.bzl", "archive")
archive(name = "flatbuffers", patch_file = ["//third_party:flatbuffers.patch"])
archive(name = "XNNPACK")
"""
VERSION = "#define VERSION_MAJOR 23\n#define VERSION_MINOR 5\n#define VERSION_REVISION 26\n"
BASE = "vendor/flatbuffers/include/flatbuffers/base.h"
# Each of the last three pairs, put in one file, would not compile or would give another number.
KERNELS = {
    "one": "void one(int* out) { *out += 1; }\n",
    "two": "void two(int* out) { *out += 2; }\n",
    "narrow": '#include "simd/narrow.h"\nvoid narrow(int* out) { *out += lanes; }\n',
    "wide": '#include "simd/wide.h"\nvoid wide(int* out) { *out += lanes; }\n',
    "left": "static int step = 16;\nvoid left(int* out) { *out += step; }\n",
    "right": "static int step = 32;\nvoid right(int* out) { *out += step; }\n",
    "sets": "#define EXTRA 64\nvoid sets(int* out) { *out += EXTRA; }\n",
    "asks": "void asks(int* out) {\n#ifndef EXTRA\n  *out += 128;\n#endif\n}\n",
}
CALLS = "".join(f"void {name}(int*); {name}(&sum);" for name in KERNELS)
FILES = {
    "third_party/repo.bzl": RULE,
    "third_party/flatbuffers.patch": "+++ b/BUILD.bazel\n",
    "tensorflow/lite/acceleration/configuration/configuration_generated.h": VERSION,
    BASE: VERSION,
    "vendor/flatbuffers/BUILD.bazel": 'cc_binary(\n    name = "flatc",\n    srcs = ["main.c"],\n)\n',
    "vendor/flatbuffers/main.c": "",
    "vendor/XNNPACK/list.bzl": f"def prod_c_srcs_for_arch(arch):\n    return {[f'src/{name}.c' for name in KERNELS]}\n",
    "vendor/XNNPACK/BUILD.bazel": 'load(":list.bzl", "prod_c_srcs_for_arch")\narch = "any"\n'
    'cc_binary(name = "sum", includes = ["src"], srcs = prod_c_srcs_for_arch(arch) + glob(["main.c", "**/*.h"]))\n',
    "vendor/XNNPACK/main.c": f'#include <stdio.h>\nint main() {{ int sum = 0; {CALLS} printf("%d", sum); }}\n',
    "vendor/XNNPACK/src/simd/narrow.h": "enum { lanes = 4 };\n",
    "vendor/XNNPACK/src/simd/wide.h": "enum { lanes = 8 };\n",
    **{f"vendor/XNNPACK/src/{name}.c": text for name, text in KERNELS.items()},
}


@pytest.mark.e2e
def test_dependencies_are_changed_only_where_that_keeps_their_meaning(user, tmp_path):
    tree = make_repository(tmp_path / "tree")
    for name, text in FILES.items():
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_text(text)
    with (tree / "WORKSPACE").open("a") as workspace:
        workspace.write(REPOSITORIES)
    user.settings(f'profile = "lite"\nsource.path = "{tree}"')

    def bazel(*arguments):
        return user.run("bazel", "--", *arguments).stdout

    def flatc():
        bazel("sync", "--only=flatbuffers")
        return bazel("query", "--output=label_kind", "@flatbuffers//:flatc").split()[0]

    assert bazel("run", "@XNNPACK//:sum") == "255"
    assert "CppCompile: 7" in bazel("aquery", "--output=summary", "@XNNPACK//:sum"), "three of nine share a file"
    assert "CppCompile: 9" in bazel("aquery", "--define=tfsmith_groups=off", "--output=summary", "@XNNPACK//:sum")
    assert "flatc version 23.5.26" in bazel("run", "@flatbuffers//:flatc", "--", "--version")

    replace_in(tree / BASE, "REVISION 26", "REVISION 260")
    assert flatc() == "cc_binary"
    replace_in(tree / BASE, "REVISION 260", "REVISION 26")
    assert flatc() == "alias"
    replace_in(tree / "third_party/flatbuffers.patch", "BUILD.bazel", "src/flatc.cpp")
    assert flatc() == "cc_binary"
