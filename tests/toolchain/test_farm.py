"""What remote execution is told, and what its compiler driver accepts. tests/remote has the real farm."""

import subprocess
from pathlib import Path

import pytest

from tests.planning.test_planner import settings_for
from tests.support import make_tree
from tfsmith.errors import BadInput
from tfsmith.planning import planner
from tfsmith.planning.resolve import resolve

FARM = ("profile=lite", "remote.executor=grpc://127.0.0.1:1")


@pytest.fixture
def tree(in_process, tmp_path):
    return make_tree(tmp_path / "tree")


def cell_for(checkout, *changes):
    return planner.plan(resolve(settings_for(checkout, *FARM, *changes)))[0]


def test_jobs_fit_a_farm_unless_they_are_set(tree):
    assert (cell_for(tree).jobs, cell_for(tree, "jobs=7").jobs) == (64, 7)


def test_a_compiler_that_cannot_be_checked_needs_the_users_word(tree):
    own = "bazel.flags=--crosstool_top=//mine"
    with pytest.raises(BadInput, match=r"(?s)your flags choose the toolchain.*remote.trust_workers"):
        cell_for(tree, own)
    assert "tfsmith/farm" not in cell_for(tree, own, "remote.trust_workers=true").workspace.rc


def test_the_driver_compiles_only_where_the_clients_headers_are(tree):
    workspace = cell_for(tree).workspace
    workspace.lay_out()
    package = workspace.tree / "tfsmith/farm"

    def preprocess():
        argv = ["tfsmith/farm/driver", "-E", "-P", "-xc", "-DTWO=2", "-"]
        return subprocess.run(argv, cwd=workspace.tree, input="TWO", text=True, capture_output=True)

    assert preprocess().stdout.strip() == "2"
    header = "/usr/include/stdio.h"
    size = Path(header).stat().st_size
    expected = (package / "expected").read_text()
    (package / "expected").write_text(expected.replace(f" {size} {header}", f" {size + 1} {header}"))
    refused = preprocess()
    assert (refused.returncode, refused.stdout) == (1, "")
    assert header in refused.stderr
