"""Each hazard of a shared header, with a real Clang: the program is the one that the plain command makes."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from tfsmith.headers import GUIDE, JOURNAL, room
from tfsmith.settings import layers
from tfsmith.toolchain import compiler, sharing

START = "from tfsmith.headers.launcher import main; main()"
SHARED = """#pragma once
#include <stdlib.h>
#ifndef SCALE
#define SCALE 1
#endif
struct Pair { char small; int large; };
inline int scaled(int value) { return value * SCALE; }
inline int kind(long) { return 1; }
template <class T> int width() { return sizeof(T); }
inline int int_width() { return width<int>(); }
"""


@dataclass
class Project:
    folder: Path
    clang: Path

    def write(self, **files):
        for name, text in files.items():
            (self.folder / name.replace("_", ".")).write_text(text)

    def guide(self, *chain, edited=(), store="store"):
        groups = []
        for header in reversed(chain):
            groups = [([header], groups)]
        (self.folder / store).mkdir(exist_ok=True)
        (self.folder / store / GUIDE).write_bytes(sharing.guide(groups, {self.folder / name for name in edited}))

    def compile(self, source, *flags, store="store"):
        """Compiles `source` through the launcher, or plainly where `store` is None."""
        (self.folder / "main.cc").write_text(source)
        argv = [self.clang, "-O1", "-iquote.", *flags, "-MD", "-MF", "main.d", "-c", "main.cc", "-o", "main.o"]
        launcher = [sys.executable, "-c", START, self.folder / store] if store else []
        return subprocess.run([*launcher, *argv], cwd=self.folder, capture_output=True, text=True)

    def result(self, includes, expression, *flags):
        """Returns the expression's value and how it was compiled, once the plain command agrees."""
        values = set()
        for store in (None, "store"):
            compiled = self.compile(f"{includes}\nint main() {{ return {expression}; }}\n", *flags, store=store)
            assert compiled.returncode == 0, compiled.stderr
            subprocess.run(["g++", "main.o", "-o", "main"], cwd=self.folder, check=True)
            code = subprocess.run([self.folder / "main"]).returncode
            values.add((code, (self.folder / "main.d").read_text()))
        [(value, _)] = values
        return value, self.outcome().split()[0]

    def outcome(self):
        return (self.folder / "store" / JOURNAL).read_text().splitlines()[-1]


@pytest.fixture
def project(in_process, tmp_path):
    made = Project(tmp_path, compiler.install_clang(20, layers.load([]).settings.tools).cc)
    made.write(shared_h=SHARED)
    made.guide("shared.h")
    return made


def include(*names):
    return "".join(f'#include "{name}"\n' for name in names)


def test_two_compiles_share_one_precompiled_header(project):
    project.write(own_h="#include <stdio.h>\n#include <limits.h>\ninline int own() { return 4; }\n")
    assert project.result(include("shared.h"), "scaled(3)") == (3, "served")
    assert project.result(include("own.h", "shared.h"), "scaled(own())", "-DUNREAD") == (4, "served")
    assert len(list(project.folder.glob("store/*/pch"))) == 1


def test_unused_headers_make_room_and_are_made_again_with_the_same_result(project, monkeypatch):
    project.write(more_h='#include "shared.h"\ninline int more() { return scaled(6); }\n')
    project.guide("shared.h", "more.h")
    store = project.folder / "store"
    assert project.result(include("more.h"), "more()", "-O2") == (6, "served")
    first, old = (project.folder / "main.o").read_bytes(), set(store.rglob("pch"))
    assert project.result(include("more.h"), "more()") == (6, "served")
    in_use = set(store.rglob("pch")) - old
    assert (len(old), len(in_use)) == (2, 2)

    os.utime(min(old, key=lambda path: len(path.parts)), (0, 0))
    room.make_room(str(store))
    assert set(store.rglob("pch")) == old | in_use
    monkeypatch.setattr(room, "MOST_BYTES", 1)
    room.make_room(str(store))
    assert set(store.rglob("pch")) == in_use

    assert project.result(include("more.h"), "more()", "-O2") == (6, "served")
    assert (project.folder / "main.o").read_bytes() == first


def test_a_macro_keeps_its_effect_wherever_it_is_set(project):
    project.write(configures_h="#define SCALE 7\n")
    assert project.result(include("shared.h"), "scaled(1)") == (1, "served")
    assert project.result(include("shared.h"), "scaled(1)", "-DSCALE=3") == (3, "served")
    assert project.result("#define SCALE 5\n" + include("shared.h"), "scaled(1)") == (5, "served")
    assert project.result(include("configures.h", "shared.h"), "scaled(1)") == (7, "plain")
    assert project.result(include("shared.h") + "#undef SCALE\n#define SCALE 9\n", "scaled(SCALE)") == (9, "served")


def test_a_header_that_is_read_first_does_not_see_the_shared_macros(project):
    project.write(asks_h="#ifdef SCALE\nconst int saw = 1;\n#else\nconst int saw = 2;\n#endif\n")
    assert project.result(include("asks.h", "shared.h"), "saw") == (2, "served")


def test_a_files_own_flags_get_their_own_header(project):
    assert project.result(include("shared.h"), "sizeof(Pair)") == (8, "served")
    assert project.result(include("shared.h"), "sizeof(Pair)", "-fpack-struct") == (5, "served")
    assert project.result(include("shared.h"), "sizeof(Pair)", "-g") == (8, "plain")


@pytest.mark.parametrize(
    ("wrapper", "expression", "value"),
    [
        ('#pragma pack(push, 1)\n#include "shared.h"\n#pragma pack(pop)\n', "sizeof(Pair)", 5),
        ('#pragma pack(2)\n#include "shared.h"\n', "sizeof(Pair)", 6),
        (
            '#include <stdlib.h>\nnamespace inner {\n#include "shared.h"\n}\nint scaled(int) { return 6; }',
            "scaled(1)",
            6,
        ),
    ],
)
def test_a_header_stays_inside_what_surrounds_it(project, wrapper, expression, value):
    project.write(wrapper_h=wrapper)
    assert project.result(include("wrapper.h"), expression) == (value, "plain")


def test_a_header_stays_behind_the_sources_own_code(project):
    project.write(shared_h=SHARED + "inline int kind_of_int() { return kind(0); }\n")
    assert project.result("inline int kind(int) { return 2; }\n" + include("shared.h"), "kind_of_int()") == (2, "plain")


def test_a_file_that_is_read_twice_stays_with_each_reader(project):
    project.write(list_def="ITEM(1) ITEM(2)\n")
    project.write(shared_h='#define ITEM(n) + n\nconst int sum = 0\n#include "list.def"\n;\n')
    assert project.result(include("shared.h"), f"sum\n{include('list.def')}") == (6, "served")


def test_a_header_of_only_includes_carries_a_file_that_it_reads_twice(project):
    project.write(list_def="const int NAME = 3;\n#undef NAME\n")
    project.write(shared_h='#define NAME first\n#include "list.def"\n#define NAME second\n#include "list.def"\n')
    assert project.result(include("shared.h"), "first + second") == (6, "served")


def test_a_header_is_the_same_by_a_relative_path(project):
    (project.folder / "inner").mkdir()
    assert project.result(include("inner/../shared.h"), "scaled(3)") == (3, "served")


def test_a_missing_include_is_still_an_error(project):
    assert project.result(include("shared.h"), "scaled(1)") == (1, "served")
    failed = project.compile("int main() { return scaled(1); }")
    assert failed.returncode == 1
    assert failed.stderr.count("undeclared identifier 'scaled'") == 1


@pytest.mark.parametrize("edited", ["own.h", "main.cc"])
def test_a_later_include_does_not_mend_an_edited_file(project, edited):
    project.write(own_h="inline int own() { return scaled(2); }\n")
    project.guide("shared.h", edited=[edited])
    assert "undeclared identifier 'scaled'" in project.compile(include("own.h", "shared.h")).stderr


def test_headers_before_an_edited_one_are_still_shared(project):
    project.write(own_h="inline int own() { return scaled(2); }\n")
    project.guide("shared.h", edited=["own.h"])
    assert project.result(include("shared.h", "own.h"), "own()") == (2, "served")


def test_an_edited_file_of_the_same_name_elsewhere_does_not_count(project):
    project.guide("shared.h", edited=["other/shared.h"])
    assert project.result(include("shared.h"), "scaled(2)") == (2, "served")


def test_a_compile_that_fails_only_with_the_shared_header_runs_plainly(project):
    project.write(special_h="template <class T> int width();\ntemplate <> inline int width<int>() { return 9; }\n")
    assert project.result(include("special.h", "shared.h"), "int_width()") == (9, "plain")
    assert "fails with shared headers" in project.outcome()


def test_a_layer_that_does_not_compile_alone_is_left_out(project):
    project.write(first_h="const int first = 3;\n", second_h="const int second = first;\n")
    project.guide("shared.h", "second.h")
    assert project.result(include("shared.h", "first.h", "second.h"), "second") == (3, "served")
    assert "1 of 2 layers" in project.outcome()


@pytest.mark.parametrize("damaged", ["*/pch", "*.layers", GUIDE])
def test_a_damaged_store_fails_no_compile(project, damaged):
    assert project.result(include("shared.h"), "scaled(2)") == (2, "served")
    next(project.folder.glob(f"store/{damaged}")).write_text("damaged")
    assert project.result(include("shared.h"), "scaled(2)") == (2, "plain")


def test_a_header_that_changes_during_the_build_is_not_stale(project):
    assert project.result(include("shared.h"), "scaled(2)")[0] == 2
    project.write(shared_h=SHARED.replace("value * SCALE", "value + SCALE"))
    assert project.result(include("shared.h"), "scaled(2)")[0] == 3


def test_a_warning_that_is_an_error_stays_one(project):
    source = include("shared.h") + "int main() { int unused; }"
    assert "unused variable" in project.compile(source, "-Werror=unused-variable").stderr


def test_every_overload_is_found_through_many_layers(project):
    names = [f"layer{number}.h" for number in range(9)]
    for number, name in enumerate(names):
        earlier = "".join(f" + value(Tag{each}())" for each in range(number))
        text = f"namespace n {{ struct Tag{number} {{}}; inline int value(Tag{number}) {{ return 1{earlier}; }} }}\n"
        (project.folder / name).write_text(text)
    project.guide(*names)
    assert project.result(include(*names), "value(n::Tag8()) - value(n::Tag6())") == (192, "served")
    assert "9 of 9 layers" in project.outcome()


def test_the_object_does_not_depend_on_which_compile_made_the_header(project):
    project.write(own_h="#include <string>\n", shared_h=f"#include <vector>\n{SHARED}")
    source = include("shared.h") + "int f() { return std::vector<int>(scaled(3)).size() + width<long>(); }"
    objects = []
    for store, before in (("one", source), ("other", include("own.h", "shared.h"))):
        project.guide("shared.h", store=store)
        for text in (before, source):
            project.compile(text, store=store)
        assert (project.folder / store / JOURNAL).read_text().count("served") == 2
        objects.append((project.folder / "main.o").read_bytes())
    assert objects[0] == objects[1]
